// Typed operands for 32-bit ARM, in both A32 and Thumb. They say what the numbers of an Instruction mean here.
//
//     add r0, r1, r2, lsl #3      Mnemonic::add with r0, r1, lsl(r2, 3)
//     ldr r0, [sp], #4            Mnemonic::ldr with r0, post_indexed(sp, 4)
//     vadd.f32 q0, q1, q2         Mnemonic::vadd, flags `typed(Type::f32)`, with q(0), q(1), q(2)
#pragma once

#include "tenon/arm_mnemonics.h"
#include "tenon/instruction.h"

#include <bit>
#include <initializer_list>

namespace tenon::arm {

enum Bank : uint8_t {
    core_bank = 1,
    single_bank,
    double_bank,
    quad_bank,
    coprocessor_bank,
    coprocessor_register_bank,
    // The old coprocessors' own names for their registers, such as `Register{wr_bank, 3}` for `wr3`.
    fpa_bank,
    acc_bank,
    wr_bank,
    wc_bank, ///< `wcid`, `wcon`, `wcssf` and `wcasf` are 0 to 3, and `wcgr0` is 8.
    mvf_bank,
    mvd_bank,
    mvfx_bank,
    mvdx_bank,
    mvax_bank,
    dspsc_bank,
};

using NamedRegister = RegisterOf<Target::arm>;

constexpr NamedRegister r(uint8_t number) { return {core_bank, number}; }
constexpr NamedRegister s(uint8_t number) { return {single_bank, number}; }
constexpr NamedRegister d(uint8_t number) { return {double_bank, number}; }
constexpr NamedRegister q(uint8_t number) { return {quad_bank, number}; }
constexpr NamedRegister p(uint8_t number) { return {coprocessor_bank, number}; }
constexpr NamedRegister cr(uint8_t number) { return {coprocessor_register_bank, number}; }

inline constexpr NamedRegister r0 = r(0), r1 = r(1), r2 = r(2), r3 = r(3), r4 = r(4), r5 = r(5), r6 = r(6), r7 = r(7),
                               r8 = r(8), r9 = r(9), r10 = r(10), r11 = r(11), r12 = r(12), fp = r11, ip = r12,
                               sp = r(13), lr = r(14), pc = r(15);

/// For `Instruction::condition`. Each is one more than the processor's code, so that 0 is no suffix.
enum Condition : uint8_t {
    unconditional,
    eq,
    ne,
    cs,
    cc,
    mi,
    pl,
    vs,
    vc,
    hi,
    ls,
    ge,
    lt,
    gt,
    le,
    al,
    then_lanes, ///< MVE's suffix `t`, in a VPT block.
    else_lanes, ///< Its suffix `e`.
    hs = cs,
    lo = cc
};

/// Of any condition from `eq` to `le`.
constexpr Condition opposite(Condition condition) { return Condition(((condition - 1) ^ 1) + 1); }

/// For `Instruction::flags`: the suffixes `s`, `.n` and `.w`.
enum InstructionFlag : uint64_t { set_flags = 1, narrow = 2, wide = 4 };

/// The data type of a VFP, NEON or MVE instruction. Each family has four sizes, whether or not instructions use them
/// all.
// clang-format off
enum class Type : uint8_t {
    none,
    any8, any16, any32, any64,
    i8, i16, i32, i64,
    s8, s16, s32, s64,
    u8, u16, u32, u64,
    p8, p16, p32, p64,
    f8, f16, f32, f64,
    bf8, bf16,
};
// clang-format on

/// For `Instruction::flags`: the types in the order that they are written.
constexpr uint64_t typed(Type first, Type second = Type::none) { return uint64_t(first) << 8 | uint64_t(second) << 16; }

/// For `Operand::shift`. The amount is in `value`, or for a register operand perhaps in the register `index`.
enum class Shift : uint8_t { none, lsl, lsr, asr, ror, rrx, uxtw };

/// For `Operand::flags`.
enum OperandFlag : uint64_t {
    writes_back = 1,    ///< `!`
    post_index = 2,     ///< `[r0], offset`
    subtracted = 4,     ///< `-r1` as an index, or the offset `#-0`.
    has_option = 8,     ///< `[r0], {value}`, for a coprocessor.
    user_bank = 16,     ///< `^` after a list.
    has_lane = 32,      ///< `d0[amount]`
    has_all_lanes = 64, ///< `d0[]`
    is_literal = 128,   ///< `=value`
    with_status = 256,  ///< The list of `clrm` ends in `apsr`, or that of `vscclrm` in `vpr`.
};

/// For `Value::modifier`.
// clang-format off
enum Modifier : uint8_t {
    no_modifier,
    // Before a value, as in `:lower16:name`.
    lower16, upper16, lower0_7, lower8_15, upper0_7, upper8_15,
    pc_g0_nc, pc_g0, pc_g1_nc, pc_g1, pc_g2, sb_g0_nc, sb_g0, sb_g1_nc, sb_g1, sb_g2,
    // After a symbol, as in `name(got)`.
    plt, got, gotoff, got_prel, target1, target2, sbrel, prel31, tlsgd, tlsldm, tlsldo, gottpoff, tpoff, tlsdesc, tlscall,
    tlsdescseq,
};
// clang-format on

/// For `Operand::shape`, where the operand is a keyword. Its number is in `value`.
enum class Keyword : uint8_t {
    condition,
    barrier,    ///< The option's four bits: `sy` is 15 and `ish` is 11.
    endian,     ///< `le` is 0 and `be` is 1.
    interrupts, ///< `a` is 4, `i` is 2 and `f` is 1.
    status,    ///< `cpsr` with its fields `fsxc` in bits 3 to 0. Bit 4 is for `spsr`, and bit 5 for the whole register.
    banked,    ///< `sp_usr` and the like: SYSm, and bit 5 for an `spsr`.
    special,   ///< A register of the M profile: SYSm, and the mask in bits 10 and 11.
    flags,     ///< `APSR_nzcv`
    fp_system, ///< `fpscr` is 1, `fpscr_nzcvqc` 2, `vpr` 12, `p0` 13, `fpcxtns` 14 and `fpcxts` 15.
    zero,      ///< `zr` is 15.
};

constexpr Operand operand(Register reg) { return {.kind = OperandKind::reg, .reg = reg}; }
/// A number or a label.
constexpr Operand immediate(Value value) { return {.kind = OperandKind::immediate, .value = value}; }
constexpr Operand real(double value) { return {.kind = OperandKind::real, .value = std::bit_cast<int64_t>(value)}; }
/// `=value`
constexpr Operand literal(Value value) { return {.kind = OperandKind::immediate, .flags = is_literal, .value = value}; }
constexpr Operand modified(Modifier modifier, Value value) {
    value.modifier = modifier;
    return immediate(value);
}
/// The operand of `it`, `csel` or `vpt`.
constexpr Operand operand(Condition condition) { return {.kind = OperandKind::condition, .value = int64_t{condition}}; }
constexpr Operand keyword(Keyword group, int64_t number) {
    return {.kind = OperandKind::keyword, .shape = uint8_t(group), .value = number};
}

/// Armv8.1-M's register that reads as zero.
inline constexpr Operand zr = keyword(Keyword::zero, 15);

constexpr Operand shifted(Register reg, Shift shift, int64_t amount = 0) {
    return {.kind = OperandKind::reg, .reg = reg, .shift = uint8_t(shift), .value = amount};
}
constexpr Operand shifted(Register reg, Shift shift, Register amount) {
    return {.kind = OperandKind::reg, .reg = reg, .index = amount, .shift = uint8_t(shift)};
}
constexpr Operand lsl(Register reg, auto amount) { return shifted(reg, Shift::lsl, amount); }
constexpr Operand lsr(Register reg, auto amount) { return shifted(reg, Shift::lsr, amount); }
constexpr Operand asr(Register reg, auto amount) { return shifted(reg, Shift::asr, amount); }
constexpr Operand ror(Register reg, auto amount) { return shifted(reg, Shift::ror, amount); }
constexpr Operand rrx(Register reg) { return shifted(reg, Shift::rrx); }

constexpr Operand with_flags(Operand operand, uint64_t flags) {
    operand.flags |= flags;
    return operand;
}

/// `[base, #offset]`. In MVE, a base or an index may be a Q register.
constexpr Operand memory(Register base, Value offset = {}) {
    return {.kind = OperandKind::memory, .reg = base, .value = offset};
}
/// `[base, index, shift #amount]`
constexpr Operand memory(Register base, Register index, Shift shift = Shift::none, int64_t amount = 0) {
    return {.kind = OperandKind::memory, .reg = base, .index = index, .shift = uint8_t(shift), .value = amount};
}
/// `[base, offset]!`
constexpr Operand pre_indexed(Register base, auto... offset) {
    return with_flags(memory(base, offset...), writes_back);
}
/// `[base], offset`
constexpr Operand post_indexed(Register base, auto... offset) {
    return with_flags(memory(base, offset...), post_index);
}
/// `[base:bits]`, for NEON. `amount` holds the alignment in bytes.
constexpr Operand aligned(Operand address, unsigned bits) {
    address.amount = uint8_t(bits / 8);
    return address;
}
/// `base!`
constexpr Operand updated(Register base) { return with_flags(operand(base), writes_back); }

/// A list has a bit in `value` for each of its registers, and their bank in `reg`. A Q register counts as two D.
constexpr Operand list(std::initializer_list<Register> registers) {
    Operand result{.kind = OperandKind::list, .reg = r0};
    for (Register reg : registers) {
        bool quad = reg.bank == quad_bank;
        result.reg.bank = quad ? uint8_t{double_bank} : reg.bank;
        result.value.constant |= int64_t{quad ? 3 : 1} << (reg.number << quad & 63);
    }
    return result;
}
/// `{first-last}`
constexpr Operand range(Register first, Register last) {
    Operand result = list({first});
    for (; first.number <= last.number && first.number < 32; ++first.number)
        result.value.constant |= list({first}).value.constant;
    return result;
}

/// `d0[index]`, or the same lane of each register in a list.
constexpr Operand lane(Operand vectors, uint8_t index) {
    vectors.amount = index;
    return with_flags(vectors, has_lane);
}
constexpr Operand lane(Register vector, uint8_t index) { return lane(operand(vector), index); }
constexpr Operand all_lanes(Operand vectors) { return with_flags(vectors, has_all_lanes); }

} // namespace tenon::arm
