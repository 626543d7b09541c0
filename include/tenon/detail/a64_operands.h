// The operands of `a64::Code`. Each type is of one class of the tables, and gives the Operand that the assembler has.
#pragma once

#include "tenon/aarch64.h"
#include "tenon/aarch64_typed.h"
#include "tenon/code.h"

namespace tenon::a64 {

using aarch64::Bank;
using aarch64::Condition;
using aarch64::Shape;
using aarch64::Shift;

/// One element of a register, or of each register of a list.
template <unsigned its_class>
struct Lane {
    static constexpr unsigned operand_class = its_class;

    Operand element;

    constexpr Operand operand() const { return element; }
};

/// One with no shape converts to a `Register`, so an Emitter takes it too.
template <Bank bank, Shape shape = Shape::none>
class Reg {
    static constexpr bool is_general = bank == Bank::w || bank == Bank::x;
    static constexpr unsigned first_class = bank == Bank::v   ? planning::v_none_class
                                            : bank == Bank::z ? planning::z_none_class
                                                              : planning::p_none_class;

public:
    static constexpr unsigned operand_class = shape == Shape::none ? unsigned(bank) : first_class + unsigned(shape);

    constexpr Reg() = default;
    /// For `W` and `X`, 31 is the zero register and 63 the stack pointer.
    constexpr explicit Reg(std::integral auto number) : number_(static_cast<uint8_t>(number)) {
        auto wide = static_cast<uint64_t>(number);
        if (wide >= (bank == Bank::p ? 16 : 32) && !(is_general && wide == aarch64::stack_pointer)) [[unlikely]]
            detail::refuse("there is no register {} of this kind", static_cast<int64_t>(number));
    }
    /// The register of this kind that has the other's number: `W(x0)` is `w0`.
    template <Bank other_bank, Shape other_shape>
    requires(is_general == (other_bank <= Bank::x) &&
             (bank == Bank::p) == (other_bank == Bank::p)) constexpr explicit Reg(Reg<other_bank, other_shape> other)
        : number_(other.number()) {}

    static constexpr Target family = Target::aarch64;

    constexpr uint8_t number() const { return number_; }
    constexpr operator Register() const requires(shape == Shape::none) { return operand().reg; }
    constexpr Operand operand() const { return aarch64::reg(aarch64::make_register(bank, number_), shape); }
    constexpr bool operator==(const Reg&) const = default;

    // `v0.s4()` is `v0.4s`, `z0.d()` is `z0.d`, and `p0.merging()` is `p0/m`.
#define TENON_SHAPE(name)                                                                                              \
    constexpr auto name() const requires(bank >= Bank::v) { return Reg<bank, Shape::name>(*this); }
    // clang-format off
    TENON_SHAPE(b) TENON_SHAPE(h) TENON_SHAPE(s) TENON_SHAPE(d) TENON_SHAPE(q) TENON_SHAPE(zeroing) TENON_SHAPE(merging)
    TENON_SHAPE(b4) TENON_SHAPE(b8) TENON_SHAPE(b16) TENON_SHAPE(h2) TENON_SHAPE(h4) TENON_SHAPE(h8)
    TENON_SHAPE(s2) TENON_SHAPE(s4) TENON_SHAPE(d1) TENON_SHAPE(d2) TENON_SHAPE(q1)
    // clang-format on
#undef TENON_SHAPE

        /// `v1.s()[2]` is `v1.s[2]`.
        constexpr auto
        operator[](int64_t index) const requires(bank == Bank::v || bank == Bank::z) {
        constexpr unsigned first = bank == Bank::v ? planning::v_none_lane_class : planning::z_none_lane_class;
        return Lane<first + unsigned(shape)>{aarch64::lane(operand(), index)};
    }

private:
    uint8_t number_ = 0;
};

using W = Reg<Bank::w>;
using X = Reg<Bank::x>;
using B = Reg<Bank::b>;
using H = Reg<Bank::h>;
using S = Reg<Bank::s>;
using D = Reg<Bank::d>;
using Q = Reg<Bank::q>;
using V = Reg<Bank::v>;
using Z = Reg<Bank::z>;
using P = Reg<Bank::p>;

// clang-format off
#define TENON_FIVE(name, a, b, c, d, e) name##a{a}, name##b{b}, name##c{c}, name##d{d}, name##e{e}
#define TENON_TO_15(name) name##0{0}, TENON_FIVE(name, 1, 2, 3, 4, 5), TENON_FIVE(name, 6, 7, 8, 9, 10), \
    TENON_FIVE(name, 11, 12, 13, 14, 15)
#define TENON_TO_30(name) TENON_TO_15(name), TENON_FIVE(name, 16, 17, 18, 19, 20), \
    TENON_FIVE(name, 21, 22, 23, 24, 25), TENON_FIVE(name, 26, 27, 28, 29, 30)
inline constexpr W TENON_TO_30(w), wzr{aarch64::zero_register}, wsp{aarch64::stack_pointer};
inline constexpr X TENON_TO_30(x), xzr{aarch64::zero_register}, sp{aarch64::stack_pointer}, fp = x29, lr = x30;
inline constexpr B TENON_TO_30(b), b31{31};
inline constexpr H TENON_TO_30(h), h31{31};
inline constexpr S TENON_TO_30(s), s31{31};
inline constexpr D TENON_TO_30(d), d31{31};
inline constexpr Q TENON_TO_30(q), q31{31};
inline constexpr V TENON_TO_30(v), v31{31};
inline constexpr Z TENON_TO_30(z), z31{31};
inline constexpr P TENON_TO_15(p);
#undef TENON_FIVE
#undef TENON_TO_15
#undef TENON_TO_30
// clang-format on

template <Bank bank, Shape shape>
struct List {
    static constexpr unsigned operand_class =
        (bank == Bank::v ? planning::v_none_list_class : planning::z_none_list_class) + unsigned(shape);

    Reg<bank, shape> first;
    unsigned count;

    constexpr Operand operand() const { return aarch64::list(first.operand().reg, count, shape); }
    constexpr auto operator[](int64_t index) const requires(bank == Bank::v) {
        return Lane<planning::v_none_list_lane_class + unsigned(shape)>{aarch64::lane(operand(), index)};
    }
};

/// `list(v0.s4(), 2)` is `{v0.4s, v1.4s}`.
template <Bank bank, Shape shape>
requires(bank == Bank::v || bank == Bank::z) constexpr List<bank, shape> list(Reg<bank, shape> first,
                                                                              unsigned count = 1) {
    return {first, count};
}

/// A shift or an extension that follows a register or a number.
struct Shifted {
    static constexpr unsigned operand_class = planning::shift_class;

    Shift kind;
    int64_t amount = 0;

    constexpr Operand operand() const { return aarch64::shift(kind, amount); }
};
constexpr Shifted shift(Shift kind, int64_t amount = 0) { return {kind, amount}; }
constexpr Shifted lsl(int64_t amount) { return {Shift::lsl, amount}; }
constexpr Shifted lsr(int64_t amount) { return {Shift::lsr, amount}; }
constexpr Shifted asr(int64_t amount) { return {Shift::asr, amount}; }
constexpr Shifted ror(int64_t amount) { return {Shift::ror, amount}; }

template <unsigned its_class>
struct Offset {
    static constexpr unsigned operand_class = its_class;

    X base;
    int64_t offset;

    constexpr Operand operand() const {
        return its_class == planning::x_offset_class      ? aarch64::mem(base, offset)
               : its_class == planning::x_offset_vl_class ? aarch64::mem_vl(base, offset)
                                                          : aarch64::pre(base, offset);
    }
};
using Mem = Offset<planning::x_offset_class>;

/// `[base, #offset]`. For `[base], #offset`, give the offset as the next operand.
constexpr Mem mem(X base, int64_t offset = 0) { return {base, offset}; }
/// `[base, #offset]!`
constexpr Offset<planning::x_offset_updated_class> pre(X base, int64_t offset) { return {base, offset}; }
/// `[base, #count, mul vl]`
constexpr Offset<planning::x_offset_vl_class> mem_vl(X base, int64_t count) { return {base, count}; }

template <Bank bank>
struct Indexed {
    static constexpr unsigned operand_class = bank == Bank::x ? planning::x_x_class : planning::x_w_class;

    X base;
    Reg<bank> index;
    Shift extension;
    bool has_amount;
    unsigned amount;

    constexpr Operand operand() const {
        return has_amount ? aarch64::mem(base, index, extension, amount) : aarch64::mem(base, index, extension);
    }
};

/// `[base, index]` or `[base, index, sxtw]`
template <Bank bank>
requires(bank <= Bank::x) constexpr Indexed<bank> mem(X base, Reg<bank> index, Shift extension = Shift::none) {
    return {base, index, extension, false, 0};
}
/// `[base, index, lsl #amount]`
template <Bank bank>
requires(bank <= Bank::x) constexpr Indexed<bank> mem(X base, Reg<bank> index, Shift extension, unsigned amount) {
    return {base, index, extension, true, amount};
}

} // namespace tenon::a64
