#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::cli {

/// With its dot, or empty.
std::string_view extension_of(std::string_view path);
/// `extension` has its dot, or is empty.
std::string with_extension(std::string_view path, std::string_view extension);

/// Each of `first` and then of `second`, once.
std::vector<std::string> distinct_paths(std::span<const std::string> first, std::span<const std::string> second);

} // namespace tenon::cli
