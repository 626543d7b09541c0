// fmt's small core header. The rest of fmt is compiled once, in format.cpp, under a namespace of tenon's own, so
// that the program links statically and the library cannot clash with its user's copy.
#pragma once

#define FMT_BEGIN_NAMESPACE                                                                                            \
    namespace fmt {                                                                                                    \
    inline namespace in_tenon {
#define FMT_END_NAMESPACE                                                                                              \
    }                                                                                                                  \
    }
#define FMT_STATIC_THOUSANDS_SEPARATOR ','

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace tenon {

void append_formatted(std::string& text, fmt::string_view format, fmt::format_args arguments);

/// Formats onto the end of `text`.
template <typename... Arguments>
void append(std::string& text, fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
    append_formatted(text, format, fmt::make_format_args(arguments...));
}

} // namespace tenon
