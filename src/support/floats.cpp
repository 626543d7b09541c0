// Converts text to any binary format exactly, as a ratio of two long integers. The C library has no half, bfloat or
// (on most hosts) 80-bit conversion, and going through a wider type would round twice.
#include "support/floats.h"

#include "support/bits.h"
#include "support/text.h"

#include <algorithm>
#include <vector>

namespace tenon {
namespace {

class LongInteger {
public:
    void multiply_add(uint32_t factor, uint64_t carry = 0) {
        for (uint32_t& limb : limbs_) {
            carry += uint64_t{limb} * factor;
            limb = static_cast<uint32_t>(carry);
            carry >>= 32;
        }
        if (carry)
            limbs_.push_back(static_cast<uint32_t>(carry));
    }
    void shift_left(int64_t count) {
        multiply_add(uint32_t{1} << count % 32);
        limbs_.insert(limbs_.begin(), count / 32, 0);
    }
    /// Does nothing, and says so, if `other` is larger.
    bool subtract(const LongInteger& other) {
        if (width() != other.width() ? width() < other.width()
                                     : std::lexicographical_compare(limbs_.rbegin(), limbs_.rend(),
                                                                    other.limbs_.rbegin(), other.limbs_.rend()))
            return false;
        int64_t borrow = 0;
        for (size_t i = 0; i < limbs_.size(); ++i) {
            borrow += int64_t{limbs_[i]} - (i < other.limbs_.size() ? other.limbs_[i] : 0);
            limbs_[i] = static_cast<uint32_t>(borrow);
            borrow >>= 32;
        }
        while (!limbs_.empty() && !limbs_.back())
            limbs_.pop_back();
        return true;
    }
    int64_t width() const { return limbs_.empty() ? 0 : 32 * int64_t(limbs_.size()) - std::countl_zero(limbs_.back()); }

private:
    std::vector<uint32_t> limbs_;
};

struct Number {
    enum class Kind { finite, infinity, quiet_nan, signalling_nan } kind = Kind::finite;
    bool negative = false;
    bool hexadecimal = false;
    std::string_view digits; ///< With the point, if there is one.
    int64_t exponent = 0;
    size_t length = 0;
};

Number scan_number(std::string_view text) {
    Number number;
    auto peek = [&](size_t at) { return at < text.size() ? to_lower(text[at]) : '\0'; };
    size_t at = peek(0) == '-' || peek(0) == '+';
    number.negative = peek(0) == '-';
    using Kind = Number::Kind;
    constexpr std::pair<std::string_view, Kind> names[] = {{"infinity", Kind::infinity},
                                                           {"inf", Kind::infinity},
                                                           {"nan", Kind::quiet_nan},
                                                           {"qnan", Kind::quiet_nan},
                                                           {"snan", Kind::signalling_nan}};
    for (auto [name, kind] : names)
        if (equal_ignoring_case(text.substr(at, name.size()), name)) {
            number.kind = kind;
            number.length = at + name.size();
            return number;
        }

    number.hexadecimal = peek(at) == '0' && peek(at + 1) == 'x';
    size_t start = at += 2 * number.hexadecimal;
    bool point = false;
    for (; digit_value(peek(at)) < (number.hexadecimal ? 16 : 10) || (peek(at) == '.' && !point); ++at)
        point |= peek(at) == '.';
    if (at == start + point)
        return number;
    number.digits = text.substr(start, at - start);
    size_t first_digit = at + 1 + (peek(at + 1) == '-' || peek(at + 1) == '+');
    if (peek(at) == (number.hexadecimal ? 'p' : 'e') && is_digit(peek(first_digit))) {
        for (at = first_digit; is_digit(peek(at)); ++at)
            number.exponent = std::min<int64_t>(10 * number.exponent + peek(at) - '0', int64_t{1} << 40);
        number.exponent *= peek(first_digit - 1) == '-' ? -1 : 1;
    }
    number.length = at;
    return number;
}

struct Ratio {
    LongInteger numerator, denominator;
    int64_t power_of_two = 0;
};

Ratio ratio_of(const Number& number) {
    // More digits than any halfway case has only matter by not being zero.
    constexpr int64_t most_digits = 12'000;
    uint32_t base = number.hexadecimal ? 16 : 10;
    Ratio ratio;
    int64_t scale = 0, kept = 0;
    bool fraction = false, dropped = false;
    for (char c : number.digits) {
        if (c == '.') {
            fraction = true;
        } else if (kept < most_digits) {
            ratio.numerator.multiply_add(base, digit_value(c));
            kept += ratio.numerator.width() != 0;
            scale -= fraction;
        } else {
            dropped |= c != '0';
            scale += !fraction;
        }
    }
    if (dropped) {
        ratio.numerator.multiply_add(base, 1);
        --scale;
    }
    ratio.denominator.multiply_add(1, 1);
    if (number.hexadecimal) {
        ratio.power_of_two = number.exponent + 4 * scale;
        return ratio;
    }
    // Past these bounds every format has overflowed or underflowed.
    ratio.power_of_two = std::clamp<int64_t>(number.exponent + scale, -5000 - kept, 5000);
    for (int64_t left = std::abs(ratio.power_of_two); left > 0; left -= left >= 13 ? 13 : 1)
        (ratio.power_of_two > 0 ? ratio.numerator : ratio.denominator).multiply_add(left >= 13 ? 1'220'703'125 : 5);
    return ratio;
}

// The exponent and fraction fields, with the leading one implied.
__uint128_t round_to_format(Ratio ratio, FloatFormat format, Rounding rounding) {
    auto& [numerator, denominator, exponent] = ratio;
    if (numerator.width() == 0)
        return 0;
    int64_t gap = numerator.width() - denominator.width();
    (gap < 0 ? numerator : denominator).shift_left(std::abs(gap));
    exponent += gap;
    if (!LongInteger(numerator).subtract(denominator)) {
        numerator.shift_left(1);
        --exponent;
    }
    // Now the ratio is from 1 to 2. A subnormal number has fewer bits of it.
    int64_t biased =
        std::min<int64_t>(exponent + int64_t(low_mask(format.exponent_bits - 1)), low_mask(format.exponent_bits));
    int64_t wanted = format.significand_bits + std::min<int64_t>(biased - 1, 0);
    __uint128_t significand = 0;
    for (int64_t bit = 0; bit <= wanted; ++bit) {
        significand = 2 * significand + numerator.subtract(denominator);
        numerator.multiply_add(2);
    }
    bool round_up = (significand & 1) && (numerator.width() || (significand & 2));
    if (rounding != Rounding::nearest)
        round_up = rounding == Rounding::away_from_zero && ((significand & 1) || numerator.width());
    return (__uint128_t(std::max<int64_t>(biased - 1, 0)) << (format.significand_bits - 1)) + significand / 2 +
           round_up;
}

} // namespace

size_t float_length(std::string_view text) { return scan_number(text).length; }

std::optional<std::array<uint8_t, 16>> encode_float(std::string_view text, FloatFormat format, Rounding rounding) {
    Number number = scan_number(text);
    __uint128_t one = __uint128_t{1} << (format.significand_bits - 1);
    __uint128_t infinity = low_mask(format.exponent_bits) * one, result = 0;
    if (!format.has_infinity && number.kind != Number::Kind::finite)
        return std::nullopt;
    switch (number.kind) {
    case Number::Kind::infinity: result = infinity; break;
    case Number::Kind::quiet_nan: result = infinity | (one - 1); break;
    case Number::Kind::signalling_nan: result = infinity | (one / 2 - 1); break;
    case Number::Kind::finite:
        result = round_to_format(ratio_of(number), format, rounding);
        if (result >= infinity + (format.has_infinity ? 0 : one))
            return std::nullopt;
    }
    if (format.explicit_one && result >= one)
        result = result / one * 2 * one | one | result % one;
    result |= __uint128_t{number.negative} << (8 * format.size - 1);
    return std::bit_cast<std::array<uint8_t, 16>>(result);
}

} // namespace tenon
