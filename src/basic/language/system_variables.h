// What programs from other BBC BASICs expect the system to tell them.
#pragma once

#include "basic/language/program.h"

#include <optional>

namespace tenon::basic {

/// What `@lib$` is. INSTALL takes a name that starts with it for one of the built-in libraries.
inline constexpr std::string_view library_folder = "@lib$/";

/// Such as `@dir$`.
std::string system_variable(std::string_view name, const Program& program);

/// PAGE, TOP, LOMEM and HIMEM, in capitals. A program may set them, which changes nothing else.
std::optional<int64_t> memory_bound(std::string_view name);

} // namespace tenon::basic
