#include "dialect/fasm/number.h"

#include <algorithm>
#include <bit>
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

std::string to_text(Wide value) { return fmt::format("{}", value); }

} // namespace tenon::fasm
