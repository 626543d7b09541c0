#pragma once

#include "tenon/target.h"

#include <string>
#include <string_view>
#include <vector>

namespace tenon {

/// The words that start qemu-user for a target's programs. Without a `cpu`, it has all the extensions that it can.
std::vector<std::string> emulator_command(Target target, std::string_view cpu = {});

} // namespace tenon
