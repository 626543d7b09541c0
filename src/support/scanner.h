#pragma once

#include "support/error.h"
#include "support/text.h"
#include "support/vectors.h"

#include <string_view>

namespace tenon {

/// Reads one statement, from which the dialect has taken comments and labels. Every call skips blanks first.
/// To look ahead, copy it.
///
/// The byte at `end` must not be a name character, and `text_padding` bytes from there must be readable.
/// Text from Sources or an Arena is like that.
struct Scanner {
    const char* at = nullptr;
    const char* end = nullptr;

    Scanner() = default;
    Scanner(const char* begin, const char* limit) : at(begin), end(limit) {}
    explicit Scanner(std::string_view text) : at(text.data()), end(text.data() + text.size()) {}

    [[gnu::always_inline]] void skip_space() {
        const char* next = at;
        while (uint8_t(*next) <= ' ' && is_space(*next) && next < end)
            ++next;
        at = next;
    }
    /// Where the next token starts.
    [[gnu::always_inline]] Location location() {
        skip_space();
        return at;
    }
    [[gnu::always_inline]] bool done() { return location() >= end; }
    /// The next character, or 0 at the end.
    [[gnu::always_inline]] char peek() { return done() ? '\0' : *at; }

    [[gnu::always_inline]] bool accept(char c) {
        if (peek() != c)
            return false;
        ++at;
        return true;
    }
    void expect(char c) {
        if (!accept(c)) [[unlikely]]
            fail_expected_char(c);
    }
    void expect_end() {
        if (!done()) [[unlikely]]
            fail_expected("the end of the statement");
    }

    /// Letters, digits and `_`. Empty if there are none.
    std::string_view word() { return take<false>(); }
    /// Like `word`, with `.`, `$` and UTF-8 too.
    std::string_view name() { return take<true>(); }
    /// The first byte from `start` on that cannot be in a name.
    static const char* end_of_name(const char* start) { return end_of<true>(start); }
    /// Takes the next name if it is `keyword`, in any case.
    bool accept_name(std::string_view keyword) {
        Scanner ahead = *this;
        if (!equal_ignoring_case(ahead.name(), keyword))
            return false;
        at = ahead.at;
        return true;
    }
    /// All that is left, without blanks around it.
    std::string_view rest() {
        std::string_view text = trim({at, static_cast<size_t>(end - at)});
        at = end;
        return text;
    }
    /// The text from `start` to here, for a message.
    std::string_view since(Location start) const { return trim({start, static_cast<size_t>(at - start)}); }

    /// "expected `what`, found ...".
    [[noreturn, gnu::cold]] void fail_expected(std::string_view what);

private:
    template <bool is_name>
    [[gnu::always_inline]] static const char* end_of(const char* next) {
        for (;; next += 16) {
            ByteVector bytes = load<ByteVector>(next);
            auto inside = are_between(bytes | 0x20, 'a', 'z') | are_between(bytes, '0', '9') | (bytes == '_');
            if constexpr (is_name)
                inside |= (bytes == '.') | (bytes == '$') | (bytes > 0x7f);
            if (uint32_t outside = bits_of(inside) ^ 0xffff) [[likely]]
                return next + std::countr_zero(outside);
        }
    }
    template <bool is_name>
    std::string_view take() {
        const char* start = location();
        return {start, at = end_of<is_name>(start)};
    }
    [[noreturn, gnu::cold]] void fail_expected_char(char c);
};

} // namespace tenon
