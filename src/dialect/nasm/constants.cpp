#include "dialect/nasm/constants.h"

#include "support/name_table.h"

#include <utility>

namespace tenon::nasm {
namespace {

struct SpecialReal {
    std::string_view name;
    /// Which bit of the fraction is set.
    enum { none, highest, lowest } bit;
};

constexpr SpecialReal special_reals[] = {{"__?infinity?__", SpecialReal::none},
                                         {"__?nan?__", SpecialReal::highest},
                                         {"__?qnan?__", SpecialReal::highest},
                                         {"__?snan?__", SpecialReal::lowest}};
constexpr NameTable special_real_table(special_reals);

struct UnicodeEncoding {
    std::string_view name;
    unsigned size;
    bool big_endian;
};

constexpr UnicodeEncoding unicode_encodings[] = {
    {"__?utf16?__", 2, false}, {"__?utf16le?__", 2, false}, {"__?utf16be?__", 2, true},
    {"__?utf32?__", 4, false}, {"__?utf32le?__", 4, false}, {"__?utf32be?__", 4, true},
};
constexpr NameTable unicode_encoding_table(unicode_encodings);

RealBytes packed_decimal(Real real, std::string_view digits, FloatFormat format) {
    if (format.size != 10)
        fail(real.text, "a packed decimal number takes ten bytes, so it needs `dt`");
    RealBytes result;
    for (size_t i = 0; i < digits.size(); ++i) {
        char digit = digits[digits.size() - 1 - i];
        if (!is_digit(digit) || i == 18)
            fail(real.text, "a packed decimal number has up to 18 decimal digits");
        result.bytes[i / 2] |= (digit - '0') << 4 * (i % 2);
    }
    result.bytes[9] = real.negative << 7;
    return result;
}

// Respells binary or octal digits in hexadecimal. The point goes into the exponent.
std::string as_hexadecimal(std::string_view number, unsigned base, Span whole) {
    size_t mark = std::min(number.find('p'), number.size());
    int64_t width = std::countr_zero(base), exponent = 0;
    if (mark < number.size()) {
        std::string_view power = number.substr(mark + 1);
        bool negative = power.starts_with('-');
        power.remove_prefix(negative || power.starts_with('+'));
        Integer integer = power.empty() ? Integer() : parse_integer(power);
        if (!integer.valid)
            fail(whole, "this number's exponent is not a number");
        exponent = int64_t(std::min<uint64_t>(integer.value, INT32_MAX)) * (negative ? -1 : 1);
    }
    std::string text = "0x";
    unsigned pending = 0, count = 0;
    bool fraction = false;
    for (char c : number.substr(0, mark)) {
        if (c == '.' && !std::exchange(fraction, true))
            continue;
        if (digit_value(c) >= base)
            fail(whole, "`{}` is not a digit in base {}", c, base);
        pending = pending << width | digit_value(c);
        exponent -= fraction * width;
        if ((count += width) >= 4)
            append(text, "{:x}", pending >> (count -= 4) & 15);
    }
    append(text, "{:x}p{}", pending << (4 - count) & 15, exponent - (4 - count));
    return text;
}

} // namespace

std::optional<Real> take_real(Scanner& text) {
    Scanner ahead = text;
    Real real;
    for (char sign; (sign = ahead.peek()) == '-' || sign == '+'; ++ahead.at)
        real.negative ^= sign == '-';
    if (!ahead.done() && starts_number(ahead.at)) {
        NumberText number = scan_number(ahead.at, true);
        if (!number.is_real)
            return std::nullopt;
        real.text = number.text;
    } else if (ahead.peek() != '_' || !special_real_table.find(real.text = take_identifier(ahead))) {
        return std::nullopt;
    }
    text.at = real.text.data() + real.text.size();
    return real;
}

RealBytes encode_real(Real real, FloatFormat format, FloatMode mode) {
    auto infinity = [&] { return *encode_float(real.negative ? "-inf" : "inf", format); };
    if (const SpecialReal* special = special_real_table.find(real.text)) {
        RealBytes result{infinity()};
        unsigned bit = special->bit == SpecialReal::highest ? format.significand_bits - 2 : 0;
        result.bytes[bit / 8] |= (special->bit != SpecialReal::none) << bit % 8;
        return result;
    }

    std::string spelling = to_lower(real.text);
    std::erase(spelling, '_');
    std::string_view number = spelling;
    if (number.starts_with("0p") || number.ends_with('p'))
        return packed_decimal(real, number.ends_with('p') ? number.substr(0, number.size() - 1) : number.substr(2),
                              format);
    unsigned base = number[0] == '$' ? 16 : number[0] == '0' ? radix_of(number[1]) : 0;
    number.remove_prefix(number[0] == '$' ? 1 : base ? 2 : 0);
    std::string usual = real.negative ? "-" : "";
    usual += base == 2 || base == 8 ? as_hexadecimal(number, base, real.text)
                                    : (base == 16 ? "0x" : "") + std::string(number);
    if (float_length(usual) != usual.size())
        fail(real.text, "`{}` is not a number", real.text);

    using Direction = FloatMode::Direction;
    Rounding rounding = mode.direction == Direction::near                                     ? Rounding::nearest
                        : mode.direction == (real.negative ? Direction::down : Direction::up) ? Rounding::away_from_zero
                                                                                              : Rounding::toward_zero;
    std::optional<std::array<uint8_t, 16>> bytes = encode_float(usual, format, rounding);
    if (!bytes)
        return {infinity(), true};
    auto bits = std::bit_cast<__uint128_t>(*bytes), sign = __uint128_t{1} << (8 * format.size - 1);
    if (mode.flushes_denormals && (bits & ~sign) < sign >> format.exponent_bits)
        bits &= sign;
    return {std::bit_cast<std::array<uint8_t, 16>>(bits)};
}

std::optional<std::string> take_unicode_string(Scanner& text) {
    Scanner ahead = text;
    const UnicodeEncoding* encoding =
        ahead.peek() == '_' ? unicode_encoding_table.find(take_identifier(ahead)) : nullptr;
    if (!encoding)
        return std::nullopt;
    text = ahead;
    bool bracketed = text.accept('(');
    Location start = text.location();
    std::string utf8 = take_string(text), result;
    auto put = [&](uint32_t unit) {
        for (unsigned i = 0; i < encoding->size; ++i)
            result += static_cast<char>(unit >> 8 * (encoding->big_endian ? encoding->size - 1 - i : i));
    };
    for (size_t at = 0; at < utf8.size();) {
        int length = std::countl_one(uint8_t(utf8[at]));
        uint32_t code = uint8_t(utf8[at++]) & 0x7f >> length;
        bool valid = length != 1 && length <= 4;
        for (int i = 1; i < length && valid; ++i) {
            valid = at < utf8.size() && (utf8[at] & 0xc0) == 0x80;
            code = code << 6 | (utf8[at++] & 0x3f);
        }
        constexpr uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
        if (!valid || code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
            fail(text.since(start), "this string is not valid UTF-8");
        if (code > 0xffff && encoding->size == 2) {
            put(0xd800 | (code - 0x10000) >> 10);
            code = 0xdc00 | (code & 0x3ff);
        }
        put(code);
    }
    if (bracketed)
        text.expect(')');
    return result;
}

} // namespace tenon::nasm
