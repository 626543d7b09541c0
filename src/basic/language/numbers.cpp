#include "basic/language/numbers.h"

#include "basic/language/arithmetic.h"
#include "support/text.h"

#include <algorithm>
#include <charconv>

namespace tenon::basic {
namespace {

constexpr int all_digits = 17;
constexpr int64_t str_flag = 1 << 24, comma_flag = 1 << 23;

size_t count_digits(std::string_view text, size_t from) {
    size_t end = from;
    while (end < text.size() && is_digit(text[end]))
        ++end;
    return end - from;
}

// BASIC writes 1E9 and 1E-5 where C writes 1e+09 and 1e-05.
void append_respelt(std::string& text, std::string_view number) {
    size_t mark = number.find('e');
    text += number.substr(0, mark);
    if (mark == number.npos)
        return;
    text += number[mark + 1] == '-' ? "E-" : "E";
    text += number.substr(mark + (number[mark + 2] == '0' ? 3 : 2));
}

} // namespace

NumberFormat::NumberFormat(int64_t word)
    : width(bits(word, 0, 8)), digits(int(bits(word, 8, 8))),
      style(bits(word, 16, 7) <= 2 ? Style(bits(word, 16, 7)) : Style::general), decimal_comma(word & comma_flag),
      applies_to_str(bits(word, 24, 8) != 0) {}

void append_number(std::string& text, Datum number, NumberFormat format) {
    using Style = NumberFormat::Style;
    char buffer[640];
    char* end = std::end(buffer);
    if (number.is_integer() && format.style == Style::general) {
        std::string_view whole(buffer, std::to_chars(buffer, end, number.integer()).ptr);
        if (format.digits == 0 || int(whole.size() - (whole[0] == '-')) <= format.digits) {
            text += whole;
            return;
        }
    }
    double real = number.real() + 0.0; // No negative zero.
    int digits = format.digits == 0 ? all_digits : std::min(format.digits, all_digits);
    if (format.style == Style::fixed)
        end = std::to_chars(buffer, end, real, std::chars_format::fixed, format.digits).ptr;
    else if (format.style == Style::exponent)
        end = std::to_chars(buffer, end, real, std::chars_format::scientific, std::max(digits - 1, 1)).ptr;
    else
        end = std::to_chars(buffer, end, real, std::chars_format::general, digits).ptr;
    if (format.decimal_comma)
        std::replace(buffer, end, '.', ',');
    append_respelt(text, {buffer, end});
}

void append_hexadecimal(std::string& text, Datum number) { append(text, "{:X}", uint64_t(number.integer())); }

int64_t parse_format(std::string_view text, int64_t current) {
    if (text.empty())
        return Variables::default_format;
    auto take = [&](char wanted) {
        bool found = !text.empty() && to_lower(text[0]) == wanted;
        text.remove_prefix(found);
        return found;
    };
    auto set_byte = [&](unsigned shift, int64_t value) {
        current = (current & ~(int64_t{0xff} << shift)) | (value & 0xff) << shift;
    };
    current = (current & ~str_flag) | (take('+') ? str_flag : 0);
    if (int style = take('g') ? 0 : take('e') ? 1 : take('f') ? 2 : -1; style >= 0)
        set_byte(16, style);
    if (size_t size = count_digits(text, 0)) {
        set_byte(0, leading_number(text.substr(0, size)).integer());
        text.remove_prefix(size);
    }
    bool comma = take(',');
    if (comma || take('.')) {
        current = (current & ~comma_flag) | (comma ? comma_flag : 0);
        if (count_digits(text, 0))
            set_byte(8, take_decimal(text).integer());
    }
    return current;
}

Datum take_decimal(std::string_view& text) {
    size_t whole = count_digits(text, 0), size = whole;
    if (size < text.size() && text[size] == '.')
        size += 1 + count_digits(text, size + 1);
    if (size > 0 && size + 1 < text.size() && to_lower(text[size]) == 'e') {
        size_t sign = text[size + 1] == '-' || text[size + 1] == '+';
        if (size_t exponent = count_digits(text, size + 1 + sign))
            size += 1 + sign + exponent;
    }
    std::string_view digits = text.substr(0, size);
    text.remove_prefix(size);
    int64_t integer = 0;
    if (size == 0 || (size == whole && std::from_chars(digits.begin(), digits.end(), integer).ec == std::errc()))
        return Datum::of(integer);
    return finite(std::strtod(std::string(digits).c_str(), nullptr));
}

Datum leading_number(std::string_view text) {
    text = trim(text);
    bool negative = text.starts_with('-');
    text.remove_prefix(negative || text.starts_with('+'));
    Datum number = take_decimal(text);
    return negative ? combine_numbers<Op::subtract>(Datum::zero(Type::integer), number) : number;
}

} // namespace tenon::basic
