// Bad input is reported by throwing. Whoever reads statements catches an Error, records it and goes on to the next
// statement, so the code in between needs no error paths.
#pragma once

#include "support/format.h"
#include "tenon/instruction.h"

#include <string>
#include <string_view>

namespace tenon {

/// The text that a message underlines. With size 0, that is the word or operand at `begin`.
struct Span {
    Location begin = nullptr;
    size_t size = 0;

    constexpr Span() = default;
    constexpr Span(Location place) : begin(place) {}
    constexpr Span(std::string_view text) : begin(text.data()), size(text.size()) {}
};

struct Error {
    Span span;
    std::string message;
    /// What to do about it, or empty.
    std::string note = {};
    /// Another place that the note is about.
    Span note_span = {};
};

/// An error after which going on is pointless: a limit was passed, or the source asked to stop.
/// It is not an Error, so the handlers for single statements let it through.
struct FatalError {
    Error error;
};

[[noreturn]] void throw_error(Span span, fmt::string_view format, fmt::format_args arguments);

/// Throws an Error. `span` may be `{}`: the current statement, or no place at all.
template <typename... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Span span, fmt::format_string<const Arguments&...> format,
                                                 const Arguments&... arguments) {
    throw_error(span, format, fmt::make_format_args(arguments...));
}

/// "`what` must be between `low` and `high`, not `value`".
[[noreturn, gnu::cold]] void fail_range(Span span, std::string_view what, int64_t value, int64_t low, int64_t high);

inline int64_t check_range(Span span, std::string_view what, int64_t value, int64_t low, int64_t high) {
    if (value < low || value > high) [[unlikely]]
        fail_range(span, what, value, low, high);
    return value;
}

} // namespace tenon
