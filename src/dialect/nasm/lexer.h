// How NASM spells names, numbers, strings and operators. The preprocessor and the statements both read by these rules.
#pragma once

#include "support/scanner.h"

#include <optional>
#include <string>

namespace tenon::nasm {

inline constexpr std::array<uint8_t, 256> identifier_classes = [] {
    std::array<uint8_t, 256> classes{};
    for (int i = 0; i < 256; ++i) {
        char c = static_cast<char>(i);
        bool starts = is_letter(c) || c == '_' || c == '.' || c == '?' || c == '@' || i >= 0x80;
        classes[i] = starts ? 2 : is_digit(c) || c == '$' || c == '#' || c == '~';
    }
    return classes;
}();

constexpr bool starts_identifier(char c) { return identifier_classes[uint8_t(c)] == 2; }
constexpr bool continues_identifier(char c) { return identifier_classes[uint8_t(c)]; }
constexpr bool is_quote(char c) { return c == '\'' || c == '"' || c == '`'; }
constexpr bool starts_number(const char* at) { return is_digit(at[0]) || (at[0] == '$' && is_digit(at[1])); }

inline const char* identifier_end(const char* at) {
    while (continues_identifier(*at))
        ++at;
    return at;
}

/// Takes an identifier, with the `$` that marks it as no keyword if it has one. Empty if none is next.
inline std::string_view take_identifier(Scanner& text) {
    const char* start = text.location();
    if (start < text.end && starts_identifier(start[*start == '$']))
        text.at = identifier_end(start + 1);
    return {start, static_cast<size_t>(text.at - start)};
}

/// Takes the next identifier if it is `keyword`, in any case.
inline bool accept_keyword(Scanner& text, std::string_view keyword) {
    Scanner ahead = text;
    if (!equal_ignoring_case(take_identifier(ahead), keyword))
        return false;
    text = ahead;
    return true;
}

/// Takes all up to the next blank.
std::string_view take_field(Scanner& text);

struct NumberText {
    std::string_view text;
    bool is_real = false;
};

/// The number that starts at `at`. To the preprocessor, a point with no digits after it starts a name instead.
NumberText scan_number(const char* at, bool bare_point_is_real);

/// The base that a letter such as the `x` of `0x1f` or the `h` of `1fh` stands for, or 0.
unsigned radix_of(char letter);

struct Integer {
    uint64_t value = 0;
    bool valid = false;
    bool overflows = false;
};

Integer parse_integer(std::string_view text);

/// Just past the quote that closes the string at `at`, or null if the text ends first.
const char* string_end(const char* at, const char* end);
/// The contents of a whole string.
std::string unquote(std::string_view quoted);
/// A string that has these contents.
std::string quote(std::string_view contents);
/// Takes a string, and gives its contents.
std::string take_string(Scanner& text);

enum class Op : uint8_t {
    none,
    logical_or,
    logical_xor,
    logical_and,
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
    compare,
    bit_or,
    bit_xor,
    bit_and,
    shift_left,
    shift_right,
    shift_right_signed,
    add,
    subtract,
    multiply,
    divide,
    divide_signed,
    remainder,
    remainder_signed,
};

struct BinaryOperator {
    Op op = Op::none;
    /// Higher binds tighter. 0 is no operator.
    uint8_t precedence = 0;
    uint8_t length = 0;
};

/// The operator that starts at `at`.
BinaryOperator find_operator(const char* at);

/// False on division by zero.
inline bool calculate(Op op, int64_t& left, int64_t right) {
    uint64_t a = left, b = right;
    if (op >= Op::divide && !b)
        return false;
    switch (op) {
    case Op::none: break;
    case Op::logical_or: left = a || b; break;
    case Op::logical_xor: left = !a != !b; break;
    case Op::logical_and: left = a && b; break;
    case Op::equal: left = a == b; break;
    case Op::not_equal: left = a != b; break;
    case Op::less: left = left < right; break;
    case Op::less_equal: left = left <= right; break;
    case Op::greater: left = left > right; break;
    case Op::greater_equal: left = left >= right; break;
    case Op::compare: left = (left > right) - (left < right); break;
    case Op::bit_or: left = a | b; break;
    case Op::bit_xor: left = a ^ b; break;
    case Op::bit_and: left = a & b; break;
    case Op::shift_left: left = a << (b & 63); break;
    case Op::shift_right: left = a >> (b & 63); break;
    case Op::shift_right_signed: left >>= b & 63; break;
    case Op::add: left = a + b; break;
    case Op::subtract: left = a - b; break;
    case Op::multiply: left = a * b; break;
    case Op::divide: left = a / b; break;
    case Op::divide_signed: left = right == -1 ? int64_t(0 - a) : left / right; break;
    case Op::remainder: left = a % b; break;
    case Op::remainder_signed: left = right == -1 ? 0 : left % right; break;
    }
    return true;
}

/// The bytes in a `byte`, `word` and so on up to `zword`, or 0 for any other name.
unsigned size_named(std::string_view keyword);

} // namespace tenon::nasm
