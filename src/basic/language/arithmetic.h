// The binary operators. Numbers are handled inline; strings, arrays and mistakes go the long way.
#pragma once

#include "basic/language/value.h"

#include <cmath>

namespace tenon::basic {

enum class Op : uint8_t {
    add,
    subtract,
    multiply,
    divide,
    quotient,
    remainder,
    power,
    matrix_product,
    bit_and,
    bit_or,
    bit_eor,
    shift_left,
    shift_right,
    shift_right_logical,
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
};

[[gnu::always_inline]] inline Datum finite(double number) {
    if (!std::isfinite(number)) [[unlikely]]
        fault(Fault::too_big, "Number too big");
    return Datum::of(number);
}

/// Any operator on any operands. A string or array result lives in `result`.
Datum combine(Op op, Datum left, Datum right, Storage& result);

/// For `=` and `<>` with a `!` word, which has no sign to tell -1 from &FFFFFFFF.
[[gnu::always_inline]] inline bool equals_word(int64_t word, Datum other) {
    int64_t without_sign = uint32_t(word);
    if (other.is_integer()) [[likely]]
        return other.integer() == word || other.integer() == without_sign;
    return other.real() == double(word) || other.real() == double(without_sign);
}

Datum negate(Datum value, Storage& result);
Datum raise_to_power(double base, double exponent);
/// `a() = value`, where the value is an array of the same shape or goes into every element.
void assign_array(Array& array, Datum value);

template <Op op, typename T>
bool compare(const T& left, const T& right) {
    switch (op) {
    case Op::equal: return left == right;
    case Op::not_equal: return left != right;
    case Op::less: return left < right;
    case Op::less_equal: return left <= right;
    case Op::greater: return left > right;
    default: return left >= right;
    }
}

template <Op op>
[[gnu::always_inline]] inline int64_t combine_integers(int64_t left, int64_t right) {
    if constexpr (op == Op::quotient || op == Op::remainder) {
        if (right == 0) [[unlikely]]
            fault(Fault::division_by_zero, "Division by zero");
        // Many processors divide 32 bits several times as fast as 64.
        if (uint64_t(left | right) >> 32 == 0)
            return op == Op::quotient ? uint32_t(left) / uint32_t(right) : uint32_t(left) % uint32_t(right);
        if (right == -1)
            return op == Op::quotient ? wrapping_subtract(0, left) : 0;
        return op == Op::quotient ? left / right : left % right;
    }
    bool all_out = uint64_t(right) > 63;
    switch (op) {
    case Op::bit_and: return left & right;
    case Op::bit_or: return left | right;
    case Op::bit_eor: return left ^ right;
    case Op::shift_left: return all_out ? 0 : int64_t(uint64_t(left) << right);
    case Op::shift_right: return left >> (all_out ? 63 : right);
    default: return all_out ? 0 : int64_t(uint64_t(left) >> right);
    }
}

/// An integer result that does not fit becomes a real.
template <Op op>
[[gnu::always_inline]] inline Datum combine_numbers(Datum left, Datum right) {
    if constexpr (op >= Op::equal) {
        if (left.is_integer() && right.is_integer())
            return Datum::truth(compare<op>(left.integer(), right.integer()));
        return Datum::truth(compare<op>(left.real(), right.real()));
    } else if constexpr (op <= Op::multiply) {
        if (left.is_integer() && right.is_integer()) {
            int64_t a = left.integer(), b = right.integer(), exact;
            bool overflows = op == Op::add        ? __builtin_add_overflow(a, b, &exact)
                             : op == Op::subtract ? __builtin_sub_overflow(a, b, &exact)
                                                  : __builtin_mul_overflow(a, b, &exact);
            if (!overflows) [[likely]]
                return Datum::of(exact);
        }
        double a = left.real(), b = right.real();
        return finite(op == Op::add ? a + b : op == Op::subtract ? a - b : a * b);
    } else if constexpr (op == Op::divide) {
        if (right.real() == 0) [[unlikely]]
            fault(Fault::division_by_zero, "Division by zero");
        return finite(left.real() / right.real());
    } else if constexpr (op == Op::power) {
        return raise_to_power(left.real(), right.real());
    } else if constexpr (op == Op::matrix_product) {
        fault(Fault::type_mismatch, "Type mismatch: `.` multiplies arrays");
    } else {
        return Datum::of(combine_integers<op>(left.integer(), right.integer()));
    }
}

template <Op op>
[[gnu::always_inline]] inline Datum combine(Datum left, Datum right, Storage& result) {
    // Each line inlines its own copy, which then knows the types.
    if (left.is_integer() && right.is_integer()) [[likely]]
        return combine_numbers<op>(left, right);
    if constexpr (op <= Op::divide || op >= Op::equal)
        if (left.is_real() && right.is_real())
            return combine_numbers<op>(left, right);
    if (left.is_number() && right.is_number())
        return combine_numbers<op>(left, right);
    if constexpr (op >= Op::equal)
        return Datum::truth(compare<op>(left.text(), right.text()));
    else
        return combine(op, left, right, result);
}

/// Calls `use.template operator()<op>()`, which makes a run-time operator a compile-time one.
template <Op candidate = Op::add, typename Use>
auto with_operator(Op op, Use use) {
    if constexpr (candidate != Op::greater_equal)
        if (op != candidate)
            return with_operator<static_cast<Op>(uint8_t(candidate) + 1)>(op, use);
    return use.template operator()<candidate>();
}

} // namespace tenon::basic
