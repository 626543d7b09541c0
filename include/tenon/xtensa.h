// Xtensa's registers and operands. Operands come in the order of GNU syntax, so an address is two of them, a register
// and an offset: `l32i a2, a1, 8`. `Instruction::condition` is not used.
#pragma once

#include "tenon/instruction.h"
#include "tenon/xtensa_mnemonics.h"

namespace tenon::xtensa {

/// Address, floating-point, boolean and MAC16 registers.
enum Bank : uint8_t { a_bank = 1, f_bank, b_bank, m_bank };

using NamedRegister = RegisterOf<Target::xtensa>;

constexpr NamedRegister a(uint8_t number) { return {a_bank, number}; }
constexpr NamedRegister f(uint8_t number) { return {f_bank, number}; }
constexpr NamedRegister b(uint8_t number) { return {b_bank, number}; }
constexpr NamedRegister m(uint8_t number) { return {m_bank, number}; }

inline constexpr NamedRegister a0 = a(0), a1 = a(1), a2 = a(2), a3 = a(3), a4 = a(4), a5 = a(5), a6 = a(6), a7 = a(7),
                               a8 = a(8), a9 = a(9), a10 = a(10), a11 = a(11), a12 = a(12), a13 = a(13), a14 = a(14),
                               a15 = a(15);
inline constexpr NamedRegister sp = a1;
inline constexpr NamedRegister f0 = f(0), f1 = f(1), f2 = f(2), f3 = f(3), f4 = f(4), f5 = f(5), f6 = f(6), f7 = f(7),
                               f8 = f(8), f9 = f(9), f10 = f(10), f11 = f(11), f12 = f(12), f13 = f(13), f14 = f(14),
                               f15 = f(15);
inline constexpr NamedRegister b0 = b(0), b1 = b(1), b2 = b(2), b3 = b(3), b4 = b(4), b5 = b(5), b6 = b(6), b7 = b(7),
                               b8 = b(8), b9 = b(9), b10 = b(10), b11 = b(11), b12 = b(12), b13 = b(13), b14 = b(14),
                               b15 = b(15);
inline constexpr NamedRegister m0 = m(0), m1 = m(1), m2 = m(2), m3 = m(3);

/// For `Instruction::flags`: exactly this instruction, as a `_` before the mnemonic asks. Otherwise it may be
/// narrowed, widened, or replaced by several when an operand is out of range.
inline constexpr uint64_t verbatim = 1;

/// The suffixes such as `@plt`, for `Value::modifier`. They go in literals and data.
enum class Modifier : uint8_t { none, plt, pcrel, tpoff, dtpoff, tlsfunc, tlsarg };

/// A special or user register, for `rsr`, `wsr`, `xsr`, `rur` and `wur`.
constexpr Operand special_register(unsigned number) { return {.kind = OperandKind::immediate, .value = number}; }

inline constexpr Operand lbeg = special_register(0), lend = special_register(1), lcount = special_register(2),
                         sar = special_register(3), scompare1 = special_register(12), ps = special_register(230),
                         ccount = special_register(234);

} // namespace tenon::xtensa
