#pragma once

#include "tenon/object.h"

#include <optional>

namespace tenon::jit {

/// RISC-V code has the most padding that each alignment could need, and whoever places it removes the rest.
/// Gives the object with that done, or nothing if there is nothing to do. The result views `object`. Throws an Error.
std::optional<Object> without_spare_padding(const Object& object);

} // namespace tenon::jit
