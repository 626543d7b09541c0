// Dependency files, for Make and Ninja.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tenon::cli {

/// A file's name as the target of a rule.
std::string make_target(std::string_view path);

/// A rule by which `target`, from `make_target`, depends on `inputs`. With `phony`, each of those gets an empty rule.
std::string dependency_rule(std::string_view target, std::span<const std::string> inputs, bool phony = false);

} // namespace tenon::cli
