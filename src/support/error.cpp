#include "support/error.h"

namespace tenon {

void throw_error(Span span, fmt::string_view format, fmt::format_args arguments) {
    throw Error{span, fmt::vformat(format, arguments)};
}

void fail_range(Span span, std::string_view what, int64_t value, int64_t low, int64_t high) {
    fail(span, "{} must be between {} and {}, not {}", what, low, high, value);
}

} // namespace tenon
