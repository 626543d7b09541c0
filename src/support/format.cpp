#include "support/format.h"

#include <fmt/format-inl.h>

namespace tenon {

void append_formatted(std::string& text, fmt::string_view format, fmt::format_args arguments) {
    text += fmt::vformat(format, arguments);
}

} // namespace tenon
