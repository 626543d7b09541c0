// AArch64's registers, and builders for its other operands. An instruction has the operands that its text has, in the
// same order: `ldr x0, [x1], #8` is `reg(x0), mem(x1), imm(8)`, and `add x0, x1, x2, lsl #3` ends with `lsl(3)`.
#pragma once

#include "tenon/instruction.h"

#include <bit>

namespace tenon::aarch64 {

/// `Register::bank`. `tile` is `za1`, `tile_rows` is `za1h`, and `tile_columns` is `za1v`.
enum class Bank : uint8_t { none, w, x, b, h, s, d, q, v, z, p, pn, za, tile, tile_rows, tile_columns, zt };

/// In the banks `w` and `x`, these numbers follow the 31 general registers.
inline constexpr uint8_t zero_register = 31, stack_pointer = 63;

using NamedRegister = RegisterOf<Target::aarch64>;

constexpr NamedRegister make_register(Bank bank, unsigned number) {
    return {static_cast<uint8_t>(bank), static_cast<uint8_t>(number)};
}
constexpr Bank bank_of(Register reg) { return static_cast<Bank>(reg.bank); }

// clang-format off
#define TENON_ONE(bank, n) bank##n = make_register(Bank::bank, n)
#define TENON_FIVE(bank, i, j, k, l, m) \
    TENON_ONE(bank, i), TENON_ONE(bank, j), TENON_ONE(bank, k), TENON_ONE(bank, l), TENON_ONE(bank, m)
#define TENON_TO_15(bank) \
    TENON_ONE(bank, 0), TENON_FIVE(bank, 1, 2, 3, 4, 5), TENON_FIVE(bank, 6, 7, 8, 9, 10), TENON_FIVE(bank, 11, 12, 13, 14, 15)
#define TENON_TO_30(bank) \
    TENON_TO_15(bank), TENON_FIVE(bank, 16, 17, 18, 19, 20), TENON_FIVE(bank, 21, 22, 23, 24, 25), TENON_FIVE(bank, 26, 27, 28, 29, 30)
#define TENON_TO_31(bank) TENON_TO_30(bank), TENON_ONE(bank, 31)
inline constexpr NamedRegister TENON_TO_30(w), TENON_TO_30(x), TENON_TO_15(p);
inline constexpr NamedRegister TENON_TO_31(b), TENON_TO_31(h), TENON_TO_31(s), TENON_TO_31(d), TENON_TO_31(q);
inline constexpr NamedRegister TENON_TO_31(v), TENON_TO_31(z);
#undef TENON_ONE
#undef TENON_FIVE
#undef TENON_TO_15
#undef TENON_TO_30
#undef TENON_TO_31
// clang-format on
inline constexpr NamedRegister wzr = make_register(Bank::w, zero_register), xzr = make_register(Bank::x, zero_register),
                               wsp = make_register(Bank::w, stack_pointer), sp = make_register(Bank::x, stack_pointer),
                               fp = x29, lr = x30;

/// `Operand::shape`: what follows a vector or predicate register. `s4` is `.4s`, and `zeroing` is `/z`.
enum class Shape : uint8_t { none, b, h, s, d, q, b8, b16, h4, h8, s2, s4, d1, d2, q1, b4, h2, zeroing, merging, b2 };

/// `Operand::shift`.
enum class Shift : uint8_t {
    none,
    lsl,
    lsr,
    asr,
    ror,
    msl,
    mul,
    mul_vl,
    uxtb,
    uxth,
    uxtw,
    uxtx,
    sxtb,
    sxth,
    sxtw,
    sxtx
};

/// An operand, or `Instruction::condition` for the mnemonics `b_cond` and `bc_cond`.
enum class Condition : uint8_t { eq, ne, cs, cc, mi, pl, vs, vc, hi, ls, ge, lt, gt, le, al, nv, hs = cs, lo = cc };

constexpr Condition inverse(Condition condition) { return static_cast<Condition>(static_cast<uint8_t>(condition) ^ 1); }

/// `Operand::flags`.
enum OperandFlags : uint64_t {
    has_lane = 1,     ///< A register or list has an index, which is `value`.
    write_back = 2,   ///< `!`
    has_amount = 4,   ///< The shift of an address spells out its amount.
    in_pool = 8,      ///< `=value`
    float_bits = 16,  ///< An integer that stands for a floating-point number's bits.
    by_number = 32,   ///< A system register that is not given by name.
    is_long = 64,     ///< A literal of 128 bits, whose high half is the `value` of the unused operand after it.
    is_slice = 128,   ///< A register has `[index, value]`. `amount` counts the offsets, and `shift` is the N of `vgxN`.
    is_strided = 256, ///< A list's registers are spread evenly over 16.
    counts_vectors = 512, ///< A lane has `mul vl`.
};

/// `Value::modifier`: the relocation operators, such as `:lo12:`.
// clang-format off
enum class Modifier : uint8_t {
    none, lo12, pg_hi21, pg_hi21_nc,
    abs_g0, abs_g0_nc, abs_g0_s, abs_g1, abs_g1_nc, abs_g1_s, abs_g2, abs_g2_nc, abs_g2_s, abs_g3,
    prel_g0, prel_g0_nc, prel_g1, prel_g1_nc, prel_g2, prel_g2_nc, prel_g3,
    got, got_lo12, gotoff_g0_nc, gotoff_g1, gotoff_lo15, gotpage_lo15,
    tlsgd, tlsgd_lo12, tlsgd_g0_nc, tlsgd_g1, tlsdesc, tlsdesc_lo12, tlsdesc_off_g0_nc, tlsdesc_off_g1,
    tlsldm, tlsldm_lo12_nc,
    dtprel_lo12, dtprel_lo12_nc, dtprel_hi12, dtprel_g0, dtprel_g0_nc, dtprel_g1, dtprel_g1_nc, dtprel_g2,
    gottprel, gottprel_lo12, gottprel_g0_nc, gottprel_g1,
    tprel, tprel_lo12, tprel_lo12_nc, tprel_hi12, tprel_g0, tprel_g0_nc, tprel_g1, tprel_g1_nc, tprel_g2,
};
// clang-format on

constexpr Value modified(Modifier modifier, Value value) {
    value.modifier = static_cast<uint8_t>(modifier);
    return value;
}
constexpr Value lo12(Value value) { return modified(Modifier::lo12, value); }

constexpr Operand reg(Register r, Shape shape = Shape::none) {
    return {.kind = OperandKind::reg, .shape = static_cast<uint8_t>(shape), .reg = r};
}
/// `count` consecutive registers.
constexpr Operand list(Register first, unsigned count, Shape shape) {
    Operand operand = reg(first, shape);
    operand.kind = OperandKind::list;
    operand.amount = static_cast<uint8_t>(count > 4 ? 0 : count);
    return operand;
}
/// One element of a register or list: `lane(reg(v1, Shape::s), 2)` is `v1.s[2]`.
constexpr Operand lane(Operand vector, Value index) {
    vector.flags |= has_lane;
    vector.value = index;
    return vector;
}

/// `{z0.s, z8.s}` for a count of 2, and `{z0.s, z4.s, z8.s, z12.s}` for 4.
constexpr Operand strided(Register first, unsigned count, Shape shape) {
    Operand operand = list(first, count, shape);
    operand.flags = is_strided;
    return operand;
}

/// SME's registers. They have a namespace of their own, since programs use names such as `za`.
namespace sme {

/// A predicate as a counter.
constexpr Register pn(unsigned number) { return make_register(Bank::pn, number < 16 ? number : 16); }
/// `za1`, `za1h` and `za1v`.
constexpr Register tile(unsigned number) { return make_register(Bank::tile, number < 16 ? number : 16); }
constexpr Register rows(unsigned number) { return make_register(Bank::tile_rows, tile(number).number); }
constexpr Register columns(unsigned number) { return make_register(Bank::tile_columns, tile(number).number); }
inline constexpr Register za = make_register(Bank::za, 0), zt0 = make_register(Bank::zt, 0);

/// `slice(reg(za, Shape::s), w8, 2, 2, 4)` is `za.s[w8, 2:3, vgx4]`. A group of 0 leaves `vgx` out.
constexpr Operand slice(Operand whole, Register selector, Value offset, uint8_t count = 1, uint8_t group = 0) {
    whole.index = selector;
    whole.value = offset;
    whole.amount = count;
    whole.shift = group;
    whole.flags |= is_slice;
    return whole;
}
/// `{za0h.s[w12, 0]}` or `{zt0}`
constexpr Operand braced(Operand operand) {
    operand.kind = OperandKind::list;
    return operand;
}
/// The operand of `zero`, with a bit for each of `za0.d` to `za7.d`.
constexpr Operand tiles(unsigned mask) { return {.kind = OperandKind::list, .reg = za, .value = mask}; }
/// `zt0[count, mul vl]`
constexpr Operand zt0_vl(Value count) {
    return {.kind = OperandKind::reg, .reg = zt0, .flags = has_lane | counts_vectors, .value = count};
}

} // namespace sme

/// A number or a label. A number as a branch's target is a distance, unless the code has a fixed address.
constexpr Operand imm(Value value) { return {.kind = OperandKind::immediate, .value = value}; }
constexpr Operand real(double value) { return {.kind = OperandKind::real, .value = std::bit_cast<int64_t>(value)}; }
/// `=value`
constexpr Operand literal(Value value) { return {.kind = OperandKind::immediate, .flags = in_pool, .value = value}; }
constexpr Operand cond(Condition condition) {
    return {.kind = OperandKind::condition, .value = static_cast<int64_t>(condition)};
}

constexpr Operand shift(Shift kind, Value amount = 0) {
    return {.kind = OperandKind::shift, .shift = static_cast<uint8_t>(kind), .value = amount};
}
constexpr Operand lsl(Value amount) { return shift(Shift::lsl, amount); }
constexpr Operand lsr(Value amount) { return shift(Shift::lsr, amount); }
constexpr Operand asr(Value amount) { return shift(Shift::asr, amount); }
constexpr Operand ror(Value amount) { return shift(Shift::ror, amount); }

/// `[base, #offset]`
constexpr Operand mem(Register base, Value offset = 0) {
    return {.kind = OperandKind::memory, .reg = base, .value = offset};
}
/// `[base, index]` or `[base, index, sxtw]`
constexpr Operand mem(Register base, Register index, Shift extension = Shift::none) {
    return {.kind = OperandKind::memory, .reg = base, .index = index, .shift = static_cast<uint8_t>(extension)};
}
/// `[base, index, lsl #amount]`
constexpr Operand mem(Register base, Register index, Shift extension, unsigned amount) {
    Operand operand = mem(base, index, extension);
    operand.amount = static_cast<uint8_t>(amount > 255 ? 255 : amount);
    operand.flags = has_amount;
    return operand;
}
/// `[base, #offset]!`
constexpr Operand pre(Register base, Value offset) {
    return {.kind = OperandKind::memory, .reg = base, .flags = write_back, .value = offset};
}
/// `[base, #count, mul vl]`
constexpr Operand mem_vl(Register base, Value count) {
    return {.kind = OperandKind::memory, .reg = base, .shift = static_cast<uint8_t>(Shift::mul_vl), .value = count};
}
/// An address whose `z` registers have elements of this size.
constexpr Operand shaped(Operand address, Shape shape) {
    address.shape = static_cast<uint8_t>(shape);
    return address;
}

/// The `shape` of a keyword. Each set has an enum of the same name, and an overload of `keyword`.
// clang-format off
enum class KeywordSet : uint8_t {
    none, system_register, pstate, barrier, barrier_nxs, isb, prefetch, sve_prefetch, pattern, at, dc, ic, tlbi, bti,
    csync, rctx, control, svcr, vlx, dsync, retention, range_prefetch, brb,
};
// clang-format on

constexpr Operand keyword(KeywordSet set, unsigned number) {
    return {.kind = OperandKind::keyword, .shape = static_cast<uint8_t>(set), .value = number};
}

} // namespace tenon::aarch64
