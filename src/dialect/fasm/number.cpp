#include "dialect/fasm/number.h"

#include "support/bits.h"
#include "support/floats.h"
#include "support/text.h"

#include <algorithm>
#include <utility>

namespace tenon::fasm {
namespace {

constexpr const char* overflow = "the result needs more than 64 bits and a sign";
constexpr const char* not_absolute = "this operator needs plain numbers, not a register or an address that moves";

const char* shift(Wide& value, Wide count) {
    if (count <= 0)
        value >>= static_cast<int>(std::min<Wide>(-count, 127));
    else if (value && (count > 64 || __builtin_mul_overflow(value, Wide{1} << count, &value)))
        return overflow;
    return nullptr;
}

void drop_cancelled_terms(Base& base) {
    Base::Term kept[std::size(Base().terms)] = {};
    uint8_t count = 0, scaled = 0;
    for (unsigned i = 0; i < base.term_count; ++i) {
        if (base.terms[i].scale) {
            scaled |= (base.scaled >> i & 1) << count;
            kept[count++] = base.terms[i];
        }
    }
    std::copy(std::begin(kept), std::end(kept), base.terms);
    base.term_count = count;
    base.scaled = scaled;
}

const char* set_scale(Base::Term& term, Wide scale) {
    term.scale = static_cast<int16_t>(scale);
    return term.scale == scale ? nullptr : "a register is multiplied by too much";
}

const char* add_symbol(SymbolId& same_side, SymbolId& other_side, SymbolId symbol) {
    if (!symbol)
        return nullptr;
    if (other_side == symbol)
        other_side = 0;
    else if (same_side)
        return "two addresses that move cannot be added";
    else
        same_side = symbol;
    return nullptr;
}

const char* add_base(Base& left, const Base& right, int sign) {
    if (const char* problem = add_symbol(left.plus, left.minus, sign > 0 ? right.plus : right.minus))
        return problem;
    if (const char* problem = add_symbol(left.minus, left.plus, sign > 0 ? right.minus : right.plus))
        return problem;
    left.modifier = left.plus ? left.modifier | right.modifier : 0;
    if (!right.term_count)
        return nullptr;
    for (unsigned i = 0; i < right.term_count; ++i) {
        unsigned at = 0;
        while (at < left.term_count && left.terms[at].reg != right.terms[i].reg)
            ++at;
        if (at == std::size(left.terms))
            return "an address has too many registers";
        left.term_count += at == left.term_count;
        left.terms[at].reg = right.terms[i].reg;
        left.scaled |= (right.scaled >> i & 1) << at;
        if (const char* problem = set_scale(left.terms[at], left.terms[at].scale + sign * right.terms[i].scale))
            return problem;
    }
    drop_cancelled_terms(left);
    return nullptr;
}

const char* scale_base(Base& base, Op op, Wide factor) {
    if ((base.plus || base.minus) && factor != 1)
        return "an address that moves cannot be multiplied or divided";
    for (unsigned i = 0; i < base.term_count; ++i) {
        Wide scale = base.terms[i].scale;
        if (op == Op::divide && (!factor || scale % factor))
            return "a register cannot be divided like this";
        if (const char* problem = set_scale(base.terms[i], op == Op::divide ? scale / factor : scale * factor))
            return problem;
        base.scaled |= 1 << i;
    }
    drop_cancelled_terms(base);
    return nullptr;
}

const char* combine_bases(Op op, Number& left, const Number& right) {
    Base& base = left;
    switch (op) {
    case Op::add: return add_base(base, right, 1);
    case Op::subtract: return add_base(base, right, -1);
    case Op::negate: return add_base(base, std::exchange(base, {}), -1);
    case Op::multiply:
        if (left.is_absolute())
            return scale_base(base = right, op, left.value);
        [[fallthrough]];
    case Op::divide: return right.is_absolute() ? scale_base(base, op, right.value) : not_absolute;
    default:
        if (op < Op::equal)
            return not_absolute;
        bool related = !add_base(base, right, -1) && base.is_absolute();
        base = {};
        return related ? nullptr : "these values differ by more than a constant, so they cannot be compared";
    }
}

bool is_decimal(std::string_view text) { return !text.empty() && std::all_of(text.begin(), text.end(), is_digit); }

} // namespace

const char* calculate(Op op, Wide& left, Wide right) {
    switch (op) {
    case Op::negate: left = -left; break;
    case Op::complement: left = ~left; break;
    case Op::truth: left = left != 0; break;
    case Op::logical_not: left = left == 0; break;
    case Op::lowest_bit:
        if (!left)
            return "`bsf` needs a value other than 0";
        left = std::countr_zero(static_cast<uint64_t>(left));
        break;
    case Op::highest_bit:
        if (left <= 0)
            return "`bsr` needs a positive value";
        left = std::bit_width(static_cast<uint64_t>(left)) - 1;
        break;
    case Op::add: left += right; break;
    case Op::subtract: left -= right; break;
    case Op::multiply:
        if (__builtin_mul_overflow(left, right, &left))
            return overflow;
        break;
    case Op::divide:
    case Op::remainder:
        if (!right)
            return "division by zero";
        left = op == Op::divide ? left / right : left % right;
        break;
    case Op::bit_and: left &= right; break;
    case Op::bit_or: left |= right; break;
    case Op::bit_xor: left ^= right; break;
    case Op::shift_left:
    case Op::shift_right:
        if (const char* problem = shift(left, op == Op::shift_left ? right : -right))
            return problem;
        break;
    case Op::equal: left = left == right; break;
    case Op::not_equal: left = left != right; break;
    case Op::less: left = left < right; break;
    case Op::less_equal: left = left <= right; break;
    case Op::greater: left = left > right; break;
    case Op::greater_equal: left = left >= right; break;
    case Op::relative_to: left = 1; break;
    default: return "this operator needs an address";
    }
    return fits_in(left, 8) ? nullptr : overflow;
}

const char* calculate(Op op, Number& left, const Number& right) {
    bool unknown = left.unknown || right.unknown;
    const char* problem = left.is_absolute() && right.is_absolute() ? nullptr : combine_bases(op, left, right);
    if (!problem)
        problem = calculate(op, left.value, right.value);
    if (problem)
        left = {};
    left.unknown = unknown;
    return op == Op::relative_to ? nullptr : problem;
}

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

std::string to_text(Wide value) { return fmt::format("{}", value); }

} // namespace tenon::fasm
