#include "dialect/nasm/lexer.h"

#include "support/name_table.h"

namespace tenon::nasm {
namespace {

struct SizeKeyword {
    std::string_view name;
    unsigned size;
};

constexpr SizeKeyword size_keywords[] = {{"byte", 1},   {"word", 2},   {"dword", 4},  {"qword", 8},
                                         {"tword", 10}, {"oword", 16}, {"yword", 32}, {"zword", 64}};
constexpr NameTable size_keyword_table(size_keywords);

constexpr std::string_view escape_letters = "abtnvfre", escape_values = "\a\b\t\n\v\f\r\x1b";

void append_utf8(std::string& text, uint32_t code) {
    int more = code < 0x80 ? 0 : (std::bit_width(code) - 2) / 5;
    text += static_cast<char>(more ? 0xff80 >> more | uint64_t{code} >> 6 * more : code);
    while (more-- > 0)
        text += static_cast<char>(0x80 | (code >> 6 * more & 0x3f));
}

// Appends what the escape at the start of `rest`, after its backslash, stands for.
void take_escape(std::string_view& rest, std::string& text) {
    char letter = rest[0];
    bool octal = digit_value(letter) < 8;
    unsigned base = octal ? 8 : 16;
    size_t most = octal ? 3 : to_lower(letter) == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    rest.remove_prefix(!octal);
    uint32_t code = 0;
    size_t count = 0;
    for (; count < most && count < rest.size() && digit_value(rest[count]) < base; ++count)
        code = code * base + digit_value(rest[count]);
    rest.remove_prefix(count);
    if (size_t named = escape_letters.find(letter); !count)
        text += named == escape_letters.npos ? letter : escape_values[named];
    else if (most > 3)
        append_utf8(text, code);
    else
        text += static_cast<char>(code);
}

} // namespace

std::string_view take_field(Scanner& text) {
    Location start = text.location();
    while (text.at < text.end && !is_space(*text.at))
        ++text.at;
    return text.since(start);
}

NumberText scan_number(const char* at, bool bare_point_is_real) {
    const char* start = at;
    bool hexadecimal = *at == '$', real = false, exponent = false;
    for (++at;; ++at) {
        if (is_digit(*at))
            continue;
        char c = to_lower(*at);
        bool sign_follows = at[1] == '+' || at[1] == '-';
        if (c == 'p' || (c == 'e' && !hexadecimal)) {
            (c == 'p' || sign_follows ? real : exponent) = true;
            at += sign_follows;
        } else if (c == 'h' || c == 'x') {
            hexadecimal = true;
        } else if (c == '.') {
            const char* next = at + 1;
            while (*next == '_')
                ++next;
            char after = to_lower(*next);
            if (!bare_point_is_real && digit_value(after) >= (hexadecimal ? 16 : 10) && after != 'e' && after != 'p')
                break;
            real = true;
        } else if (!is_word_char(c)) {
            break;
        }
    }
    return {{start, static_cast<size_t>(at - start)}, real || (exponent && !hexadecimal)};
}

unsigned radix_of(char letter) {
    switch (to_lower(letter)) {
    case 'b':
    case 'y': return 2;
    case 'o':
    case 'q': return 8;
    case 'd':
    case 't': return 10;
    case 'h':
    case 'x': return 16;
    default: return 0;
    }
}

Integer parse_integer(std::string_view text) {
    // `0b1h` has a mark at each end. The larger base wins, since the other mark is one of its digits.
    unsigned by_prefix = text[0] == '$' ? 16 : text.size() > 2 && text[0] == '0' ? radix_of(text[1]) : 0;
    unsigned by_suffix = radix_of(text.back()), base = 10;
    if (by_prefix > by_suffix) {
        base = by_prefix;
        text.remove_prefix(text[0] == '$' ? 1 : 2);
    } else if (by_suffix > by_prefix) {
        base = by_suffix;
        text.remove_suffix(1);
    }
    Integer result;
    for (char c : text) {
        if (c == '_')
            continue;
        if (digit_value(c) >= base)
            return result;
        result.overflows |= __builtin_mul_overflow(result.value, base, &result.value);
        result.overflows |= __builtin_add_overflow(result.value, digit_value(c), &result.value);
    }
    result.valid = true;
    return result;
}

const char* string_end(const char* at, const char* end) {
    char mark = *at;
    for (++at; at < end; ++at) {
        if (*at == mark)
            return at + 1;
        at += mark == '`' && *at == '\\';
    }
    return nullptr;
}

std::string unquote(std::string_view quoted) {
    std::string_view rest = quoted.substr(1, quoted.size() - 2);
    if (quoted[0] != '`')
        return std::string(rest);
    std::string text;
    while (!rest.empty()) {
        char c = rest[0];
        rest.remove_prefix(1);
        if (c == '\\' && !rest.empty())
            take_escape(rest, text);
        else
            text += c;
    }
    return text;
}

std::string quote(std::string_view contents) {
    auto is_control = [](char c) { return uint8_t(c) < ' ' || c == 0x7f; };
    bool printable = true;
    for (char c : contents)
        printable &= !is_control(c);
    for (char mark : {'\'', '"'})
        if (printable && contents.find(mark) == contents.npos)
            return mark + std::string(contents) + mark;
    std::string text = "`";
    for (char c : contents) {
        if (size_t named = escape_values.find(c); named != escape_values.npos)
            append(text, "\\{}", escape_letters[named]);
        else if (is_control(c))
            append(text, "\\{:03o}", unsigned{uint8_t(c)});
        else
            append(text, "{}{}", c == '`' || c == '\\' ? "\\" : "", c);
    }
    return text + '`';
}

std::string take_string(Scanner& text) {
    if (!is_quote(text.peek()))
        text.fail_expected("a quoted string");
    const char *start = text.at, *end = string_end(start, text.end);
    if (!end)
        fail(text.rest(), "this string has no closing {}", *start);
    text.at = end;
    return unquote({start, static_cast<size_t>(end - start)});
}

BinaryOperator find_operator(const char* at) {
    using Found = BinaryOperator;
    bool doubled = at[1] == at[0];
    switch (at[0]) {
    case '|': return doubled ? Found{Op::logical_or, 1, 2} : Found{Op::bit_or, 5, 1};
    case '^': return doubled ? Found{Op::logical_xor, 2, 2} : Found{Op::bit_xor, 6, 1};
    case '&': return doubled ? Found{Op::logical_and, 3, 2} : Found{Op::bit_and, 7, 1};
    case '=': return {Op::equal, 4, uint8_t(1 + doubled)};
    case '!': return at[1] == '=' ? Found{Op::not_equal, 4, 2} : Found{};
    case '<':
        if (doubled)
            return {Op::shift_left, 8, uint8_t(2 + (at[2] == '<'))};
        if (at[1] == '=')
            return at[2] == '>' ? Found{Op::compare, 4, 3} : Found{Op::less_equal, 4, 2};
        return at[1] == '>' ? Found{Op::not_equal, 4, 2} : Found{Op::less, 4, 1};
    case '>':
        if (doubled)
            return at[2] == '>' ? Found{Op::shift_right_signed, 8, 3} : Found{Op::shift_right, 8, 2};
        return at[1] == '=' ? Found{Op::greater_equal, 4, 2} : Found{Op::greater, 4, 1};
    case '+': return {Op::add, 9, 1};
    case '-': return {Op::subtract, 9, 1};
    case '*': return {Op::multiply, 10, 1};
    case '/': return doubled ? Found{Op::divide_signed, 10, 2} : Found{Op::divide, 10, 1};
    case '%': return doubled ? Found{Op::remainder_signed, 10, 2} : Found{Op::remainder, 10, 1};
    default: return {};
    }
}

unsigned size_named(std::string_view keyword) {
    const SizeKeyword* row = size_keyword_table.find(keyword);
    return row ? row->size : 0;
}

} // namespace tenon::nasm
