#include "dialect/fasm/literals.h"

#include "support/bits.h"
#include "support/floats.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::fasm {
namespace {

bool is_decimal(std::string_view text) { return !text.empty() && std::all_of(text.begin(), text.end(), is_digit); }

} // namespace

std::optional<uint64_t> integer_literal(std::string_view text) {
    std::string_view digits = text;
    unsigned radix = 16;
    if (text.starts_with('$') || text.starts_with("0x")) {
        digits.remove_prefix(text[0] == '$' ? 1 : 2);
    } else {
        char suffix = to_lower(text.back());
        radix = suffix == 'h' ? 16 : suffix == 'b' ? 2 : suffix == 'o' || suffix == 'q' ? 8 : 10;
        digits.remove_suffix(radix != 10 || suffix == 'd');
    }
    uint64_t value = 0;
    bool too_large = false;
    for (char c : digits) {
        if (unsigned digit = digit_value(c); digit < radix)
            too_large |= __builtin_mul_overflow(value, radix, &value) || __builtin_add_overflow(value, digit, &value);
        else if (c != '_' && c != '\'')
            return std::nullopt;
    }
    if (too_large)
        fail(text, "this number needs more than 64 bits");
    return value;
}

uint64_t string_value(std::string_view contents, Span location) {
    if (contents.size() > 8)
        fail(location, "a string that stands for a number may have at most 8 characters, not {}", contents.size());
    return load_sized(contents.data(), contents.size());
}

bool is_real_literal(std::string_view text) {
    text.remove_suffix(to_lower(text.back()) == 'f');
    size_t exponent = std::min(text.find_first_of("eE"), text.size()), point = std::min(text.find('.'), exponent);
    return is_decimal(text.substr(0, point)) &&
           (point == exponent || is_decimal(text.substr(point + 1, exponent - point - 1))) &&
           (exponent + 1 >= text.size() || is_decimal(text.substr(exponent + 1)));
}

// fasm rounds a tie away from zero, so the number is taken at a higher precision first.
std::array<uint8_t, 16> real_bytes(std::string_view text, bool negative, unsigned size, bool no_infinity) {
    if (size != 2 && size != 4 && size != 8 && size != 10)
        fail(text, "a floating-point number has 2, 4, 8 or 10 bytes, not {}", size);
    FloatFormat format = size == 2 ? float16 : size == 4 ? float32 : size == 8 ? float64 : float80;
    std::string plain(text);
    std::erase_if(plain, [](char c) { return is_space(c) || to_lower(c) == 'f'; });
    std::optional<std::array<uint8_t, 16>> precise = encode_float(plain, float128);
    if (!precise)
        fail(text, "this number is too large for {} bytes", size);

    __uint128_t bits = std::bit_cast<__uint128_t>(*precise), result = 0;
    if (bits) {
        constexpr int precise_fraction = float128.significand_bits - 1;
        __uint128_t precise_one = __uint128_t{1} << precise_fraction;
        int64_t precise_exponent = static_cast<int64_t>(bits >> precise_fraction);
        __uint128_t significand = bits % precise_one + (precise_exponent ? precise_one : 0);
        int64_t exponent = std::max<int64_t>(precise_exponent, 1) - int64_t(low_mask(float128.exponent_bits - 1)) +
                           int64_t(low_mask(format.exponent_bits - 1));
        int64_t dropped = float128.significand_bits - format.significand_bits + std::max<int64_t>(1 - exponent, 0);
        significand = dropped > 127 ? 0 : ((significand >> (dropped - 1)) + 1) / 2;
        __uint128_t one = __uint128_t{1} << (format.significand_bits - 1);
        result = std::max<int64_t>(exponent - 1, 0) * one + significand;
        if (!result || result >= (low_mask(format.exponent_bits) + no_infinity) * one)
            fail(text, "this number is too {} for {} bytes", result ? "large" : "small", size);
        if (format.explicit_one && result >= one)
            result = result / one * 2 * one | one | result % one;
    }
    return std::bit_cast<std::array<uint8_t, 16>>(result | __uint128_t{negative} << (8 * size - 1));
}

} // namespace tenon::fasm
