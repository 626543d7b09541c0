// The shape of the tables that tools/forms makes from forms/*.txt.
//
// A mnemonic has up to 64 forms, in order of preference. Every operand falls in exactly one Class. For each operand
// position, a column says which of the mnemonic's forms take each class, as a set of bits. So choosing a form is one
// AND per operand, whatever the number of forms, and the lowest bit that is left wins.
#pragma once

#include "tenon/detail/bits.h"

#include <string_view>

namespace tenon::x86 {

/// Whose spelling and choice of encodings is in force.
enum class Syntax : uint8_t { att, intel, nasm, fasm };
enum class Mode : uint8_t { bits16, bits32, bits64 };

constexpr bool is_gnu(Syntax syntax) { return syntax <= Syntax::intel; }

// clang-format off
enum Class : uint8_t {
    invalid_class,
    is_al, is_cl, is_r8, is_ax, is_dx, is_r16, is_eax, is_r32, is_rax, is_r64,
    is_segment, is_control, is_debug, is_test, is_st0, is_st, is_mm,
    is_xmm, is_xmm_high, is_ymm, is_ymm_high, is_zmm, is_mask, is_bound, is_tile,
    // In the order of Size.
    is_memory, is_m8, is_m16, is_m32, is_m48, is_m64, is_m80, is_m128, is_m256, is_m512,
    is_broadcast, is_xmm_indexed, is_ymm_indexed, is_zmm_indexed,
    // A constant is in the first of these that holds it. "Wrapped" ones are -128 to -1 once cut to 16 or 32 bits.
    // Negative ones reach down to 1 - 2^n, so that the complement of any n-bit mask but 0 has n bits.
    is_one, is_positive7, is_negative7, is_positive8, is_negative8, is_wrapped16, is_positive16, is_negative16,
    is_positive31, is_negative31, is_wrapped32, is_positive32, is_negative32, is_wide,
    is_size, ///< `name@SIZE`, which has no sign.
    is_symbolic,
    class_count,
};
// clang-format on

/// The entries of a mnemonic's column of filters.
enum Filter : uint8_t {
    by_dialect = 0,             ///< Plus 3 * Syntax + Mode.
    by_suffix = 12,             ///< Plus Suffix. Every form passes with none.
    by_default = 28,            ///< Plus Mode: the forms for when nothing gives a size.
    by_count = 31,              ///< Plus the number of operands.
    by_dialect_with_modrm = 38, ///< As `by_dialect`, less the forms whose address directly follows the opcode.
    with_evex = 50,
    filter_count,
};

using FormSet = uint64_t;

enum class Encoding : uint8_t { legacy, vex, xop, evex };

enum class Role : uint8_t {
    implied,
    reg,
    rm,
    vvvv,
    in_opcode,
    in_immediate, ///< A register in the top of the last byte.
    immediate,
    relative,
    offset,             ///< An address that directly follows the opcode.
    string_source,      ///< Memory that says only which segment and address size to use.
    string_destination, ///< The same, always in es.
};

struct OperandType {
    static constexpr uint8_t any = 0xff;

    uint64_t classes;
    Role role;
    /// The one register number, or constant, that it takes.
    uint8_t fixed;
    /// The bytes of an immediate.
    uint8_t size;
};

struct Form {
    static constexpr uint8_t absent = 7;
    static constexpr unsigned max_operands = 5;

    enum Flags : uint32_t {
        has_modrm = 1 << 0,
        adds_condition = 1 << 1,   ///< To the opcode.
        signed_immediate = 1 << 2, ///< The processor widens it.
        relaxes = 1 << 3,          ///< A jump that is short where it can be.
        ambiguous = 1 << 4,        ///< Only the size of its memory operand tells it from another form.
        irregular = 1 << 5,        ///< It needs more than classes to match, or more than the usual fields to write.
        lockable = 1 << 6,
        repeatable = 1 << 7,
        branches = 1 << 8,     ///< It takes `bnd`.
        default_size = 1 << 9, ///< With no size given, it is used only if it has the mode's size.
        uses_stack = 1 << 10,  ///< `.code16gcc` makes it 32 bits wide.
        waits = 1 << 11,       ///< `fwait` comes first.
        ends_in_condition = 1 << 12,
        ends_in_opcode = 1 << 13, ///< As in 3DNow!.
        no_opcode = 1 << 14,      ///< Prefixes on their own.
        maskable = 1 << 15,
        rounds = 1 << 16,
        suppresses = 1 << 17, ///< It takes `{sae}`.
        needs_vl = 1 << 18,
        reversible = 1 << 19,   ///< GNU as takes the store form where that allows a two-byte VEX prefix.
        optimization = 1 << 20, ///< NASM's shorter stand-in for a later form.
        needs_sib = 1 << 21,
        distinct_registers = 1 << 22,
        relative_target = 1 << 23, ///< Its immediate counts from the end of the instruction.
        exact_size = 1 << 24,      ///< In GNU's Intel syntax its memory has `memory_size`, or no size at all.
        // The rest are APX's.
        promoted = 1 << 25,        ///< EVEX for what is no vector: no mask, and no scaled displacement.
        sets_nd = 1 << 26,         ///< EVEX.ND: a new destination, or one whose upper bits are cleared.
        sets_nf = 1 << 27,         ///< EVEX.NF is part of the opcode.
        can_keep_flags = 1 << 28,  ///< It takes `{nf}`.
        tests_condition = 1 << 29, ///< EVEX holds a condition, and the flags for when that is false.
        always_true = 1 << 30,     ///< The same, with the condition that always holds.
        has_rex2 = 1u << 31,
    };

    /// Each of these makes a form `irregular`.
    static constexpr uint32_t only_if_irregular = waits | ends_in_condition | ends_in_opcode | no_opcode | reversible |
                                                  needs_sib | distinct_registers | exact_size | promoted | has_rex2;

    uint32_t flags;
    /// The opcode, after any escape bytes that the encoding spells out.
    uint32_t opcode_bytes;
    uint8_t opcode_size;
    Encoding encoding;
    /// As VEX numbers them: 1 is 0f, 2 is 0f38, 3 is 0f3a.
    uint8_t map;
    /// As VEX numbers them: 1 is 66, 2 is f3, 3 is f2.
    uint8_t prefix;
    uint8_t opcode;
    /// The bits of the ModRM byte that no operand gives.
    uint8_t modrm;
    /// 8 if it sets REX.W, VEX.W or EVEX.W.
    uint8_t w;
    /// In bytes, or 0 where no prefix ever changes it.
    uint8_t operand_size;
    /// 0 to 2 for vectors of 128 to 512 bits.
    uint8_t length;
    /// Which operand goes where, or `absent`. `rm` is also the register that is added to an opcode.
    uint8_t reg, rm, vvvv, immediate;
    uint8_t immediate_size;
    /// In bytes, or 0 if the operands decide.
    uint8_t address_size;
    /// A Size, and the bytes of one element of a broadcast.
    uint8_t memory_size, broadcast_size;
    /// EVEX scales a one-byte displacement by `1 << this`.
    uint8_t displacement_shift;
    /// The Suffix that names it exactly.
    uint8_t suffix;
    /// An index into `needed_features`.
    uint8_t needs;
    uint8_t operand_count;
    uint8_t types[max_operands];
};

struct MnemonicRow {
    uint16_t first_form;
    uint16_t first_spelling;
    /// Where its columns start in `form_sets`.
    uint16_t filters;
    uint16_t columns[Form::max_operands];
};

/// One way to write a mnemonic, with any condition and suffix.
struct Spelling {
    enum Flags : uint8_t {
        jumps = 1,       ///< A bare address is its target, not memory.
        intel_order = 2, ///< AT&T syntax does not reverse its operands.
        conditional = 4,
        has_default_flags = 8, ///< `{dfv=...}` may follow it.
    };

    /// Its PackedName.
    uint64_t head, tail;
    /// An offset into `spelling_text`.
    uint16_t text;
    uint16_t mnemonic;
    uint8_t size;
    uint8_t condition;
    uint8_t suffix : 4;
    /// A bit for each Syntax.
    uint8_t syntaxes : 4;
    uint8_t flags;
};

/// A bit for each of these classes.
constexpr uint64_t classes_from(Class first, Class last) { return low_mask(last + 1) & ~low_mask(first); }

inline constexpr unsigned spelling_slot_count = 1 << 14;

inline constexpr std::string_view suffix_names[] = {"",  "b", "w",  "l",  "q",  "s",  "t",  "x",
                                                    "y", "z", "bw", "bl", "bq", "wl", "wq", "lq"};
/// In the order of Size.
inline constexpr uint8_t size_bytes[] = {0, 1, 2, 4, 6, 8, 10, 16, 32, 64};

} // namespace tenon::x86
