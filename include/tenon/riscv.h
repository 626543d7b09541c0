// RISC-V's registers and operands, for RV32 and RV64. Operands come in the order of GNU syntax, and a suffix such as
// `.aq` or `.vv` is part of the mnemonic. `Instruction::condition` and `flags` are not used.
#pragma once

#include "tenon/instruction.h"
#include "tenon/riscv_mnemonics.h"

namespace tenon::riscv {

enum Bank : uint8_t { x_bank = 1, f_bank, v_bank };

using NamedRegister = RegisterOf<Target::riscv32>;

constexpr NamedRegister x(uint8_t number) { return {x_bank, number}; }
constexpr NamedRegister f(uint8_t number) { return {f_bank, number}; }
constexpr NamedRegister v(uint8_t number) { return {v_bank, number}; }

inline constexpr NamedRegister zero = x(0), ra = x(1), sp = x(2), gp = x(3), tp = x(4), t0 = x(5), t1 = x(6), t2 = x(7),
                               s0 = x(8), s1 = x(9), a0 = x(10), a1 = x(11), a2 = x(12), a3 = x(13), a4 = x(14),
                               a5 = x(15), a6 = x(16), a7 = x(17), s2 = x(18), s3 = x(19), s4 = x(20), s5 = x(21),
                               s6 = x(22), s7 = x(23), s8 = x(24), s9 = x(25), s10 = x(26), s11 = x(27), t3 = x(28),
                               t4 = x(29), t5 = x(30), t6 = x(31);
inline constexpr NamedRegister fp = s0;
inline constexpr NamedRegister ft0 = f(0), ft1 = f(1), ft2 = f(2), ft3 = f(3), ft4 = f(4), ft5 = f(5), ft6 = f(6),
                               ft7 = f(7), fs0 = f(8), fs1 = f(9), fa0 = f(10), fa1 = f(11), fa2 = f(12), fa3 = f(13),
                               fa4 = f(14), fa5 = f(15), fa6 = f(16), fa7 = f(17), fs2 = f(18), fs3 = f(19),
                               fs4 = f(20), fs5 = f(21), fs6 = f(22), fs7 = f(23), fs8 = f(24), fs9 = f(25),
                               fs10 = f(26), fs11 = f(27), ft8 = f(28), ft9 = f(29), ft10 = f(30), ft11 = f(31);
inline constexpr NamedRegister v0 = v(0), v1 = v(1), v2 = v(2), v3 = v(3), v4 = v(4), v5 = v(5), v6 = v(6), v7 = v(7),
                               v8 = v(8), v9 = v(9), v10 = v(10), v11 = v(11), v12 = v(12), v13 = v(13), v14 = v(14),
                               v15 = v(15), v16 = v(16), v17 = v(17), v18 = v(18), v19 = v(19), v20 = v(20),
                               v21 = v(21), v22 = v(22), v23 = v(23), v24 = v(24), v25 = v(25), v26 = v(26),
                               v27 = v(27), v28 = v(28), v29 = v(29), v30 = v(30), v31 = v(31);

/// The relocation operators, for `Value::modifier`.
enum class Modifier : uint8_t {
    none,
    hi,
    lo,
    pcrel_hi,
    pcrel_lo,
    got_pcrel_hi,
    tprel_hi,
    tprel_lo,
    tprel_add,
    tls_ie_pcrel_hi,
    tls_gd_pcrel_hi,
    tlsdesc_hi,
    tlsdesc_load_lo,
    tlsdesc_add_lo,
    tlsdesc_call,
    plt,
};

/// `%hi(value)` and the like.
constexpr Value modified(Modifier modifier, Value value) {
    value.modifier = static_cast<uint8_t>(modifier);
    return value;
}

/// `offset(base)`.
constexpr Operand memory(Register base, Value offset = 0) {
    return {.kind = OperandKind::memory, .reg = base, .value = offset};
}

/// `index(base)`, which only CORE-V has.
constexpr Operand indexed(Register base, Register index) {
    return {.kind = OperandKind::memory, .reg = base, .index = index};
}

/// The `shape` of a keyword operand, whose number is in `value.constant`.
enum class Keyword : uint8_t {
    none,
    rounding,
    csr,
    fence,
    vector_type,
    mask,
    float_constant,
    register_list,
    thead_vector_type
};

constexpr Operand keyword(Keyword kind, int64_t number) {
    return {.kind = OperandKind::keyword, .shape = static_cast<uint8_t>(kind), .value = number};
}

inline constexpr Operand rne = keyword(Keyword::rounding, 0), rtz = keyword(Keyword::rounding, 1),
                         rdn = keyword(Keyword::rounding, 2), rup = keyword(Keyword::rounding, 3),
                         rmm = keyword(Keyword::rounding, 4), dyn = keyword(Keyword::rounding, 7);

constexpr Operand csr(unsigned number) { return keyword(Keyword::csr, number); }

enum Access : uint8_t { writes = 1, reads = 2, outputs = 4, inputs = 8 };
/// One side of a `fence`: `accesses(reads | writes)` is `rw`.
constexpr Operand accesses(unsigned set) { return keyword(Keyword::fence, set); }

enum VectorType : uint8_t {
    m1 = 0,
    m2 = 1,
    m4 = 2,
    m8 = 3,
    mf8 = 5,
    mf4 = 6,
    mf2 = 7,
    e8 = 0,
    e16 = 1 << 3,
    e32 = 2 << 3,
    e64 = 3 << 3,
    ta = 1 << 6,
    ma = 1 << 7,
};
/// The last operand of `vsetvli`, such as `vector_type(e32 | m2 | ta | ma)`.
constexpr Operand vector_type(unsigned settings) { return keyword(Keyword::vector_type, settings); }

/// `v0.t`.
inline constexpr Operand masked = keyword(Keyword::mask, 0);

/// What `fli` can load. The 0 stands for `min`, the format's smallest normal number, and the last is not a number.
inline constexpr double float_constants[32] = {-1,
                                               0,
                                               0x1p-16,
                                               0x1p-15,
                                               0x1p-8,
                                               0x1p-7,
                                               0.0625,
                                               0.125,
                                               0.25,
                                               0.3125,
                                               0.375,
                                               0.4375,
                                               0.5,
                                               0.625,
                                               0.75,
                                               0.875,
                                               1,
                                               1.25,
                                               1.5,
                                               1.75,
                                               2,
                                               2.5,
                                               3,
                                               4,
                                               8,
                                               16,
                                               128,
                                               256,
                                               32768,
                                               65536,
                                               __builtin_inf(),
                                               __builtin_nan("")};
inline constexpr Operand smallest_normal = keyword(Keyword::float_constant, 1);
/// The last operand of `fli`. Any other number gives an operand that is refused.
constexpr Operand float_constant(double number) {
    int index = __builtin_isnan(number) ? 31 : number == 0 ? 32 : 0;
    while (index < 32 && float_constants[index] != number && !__builtin_isnan(number))
        ++index;
    return keyword(Keyword::float_constant, index);
}

/// The list of `cm.push` and `cm.pop`: `ra`, and `count` registers from `s0`. That is up to 10, or all 12.
constexpr Operand saved_registers(unsigned count) {
    return keyword(Keyword::register_list, count <= 10 ? 4 + count : count == 12 ? 15 : 0);
}

} // namespace tenon::riscv
