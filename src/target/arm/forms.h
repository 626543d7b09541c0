// The tables that tools/arm_forms.cpp makes from forms/*.txt.
//
// A form is fixed bits and a slot for each operand. A slot turns its operand into one number, in the way that its kind
// says, and scatters that number's bits into the instruction. So the code knows a few kinds of operand, and only the
// tables know where anything goes.
#pragma once

#include "target/arm/features.h"

#include <span>

namespace tenon::arm {

/// What an operand looks like, whatever its value. Bits 0 to 15 are the plain core registers.
inline constexpr uint32_t core_class = 0xffff;
inline constexpr uint32_t updated_class = 1 << 16; ///< A register or number with `!`.
inline constexpr uint32_t shifted_class = 1 << 17;
inline constexpr uint32_t shifted_by_register_class = 1 << 18;
inline constexpr uint32_t single_class = 1 << 19;
inline constexpr uint32_t double_class = 1 << 20;
inline constexpr uint32_t quad_class = 1 << 21;
inline constexpr uint32_t lane_class = 1 << 22;
inline constexpr uint32_t coprocessor_class = 1 << 23;
inline constexpr uint32_t coprocessor_register_class = 1 << 24;
inline constexpr uint32_t number_class = 1 << 25;
inline constexpr uint32_t real_class = 1 << 26;
inline constexpr uint32_t literal_class = 1 << 27;
inline constexpr uint32_t memory_class = 1 << 28;
inline constexpr uint32_t core_list_class = 1 << 29;
inline constexpr uint32_t vector_list_class = 1 << 30;
inline constexpr uint32_t keyword_class = 1u << 31;

/// All but sp and pc. Armv8-A lets sp in too.
inline constexpr uint16_t general_registers = 0x5fff;

enum class SlotKind : uint8_t {
    core,                ///< The register's number, times `scale`, plus `bias`.
    vector,              ///< The same for any other bank.
    same,                ///< The register of the first operand, again.
    successor,           ///< The register after that of the operand before.
    base,                ///< A core register that may have `!`.
    number,              ///< From `low` to `high`. Less `bias`, divided by `scale`.
    complement,          ///< `bias` less the number.
    mode,                ///< A number that may have `!`.
    rotated,             ///< A32's constant.
    modified,            ///< Thumb-2's constant.
    width,               ///< Of a bit field that starts at the operand before: the width less one.
    last_bit,            ///< The same, as the number of its last bit.
    shifted,             ///< Four bits of register, two of shift type and five of amount.
    shifted_by_register, ///< Four bits of register, two of shift type and four of the other register.
    extended,            ///< Four bits of register and two of rotation in bytes.
    offset,              ///< An address with an offset from `low` to `high`: its magnitude, divided by `scale`.
    indexed,             ///< An address with an index register, like `shifted`.
    elements,            ///< The address of a NEON structure. `high` has four bits for each alignment from 16.
    label,               ///< An address that the instruction reaches from the PC.
    branch,
    core_list,     ///< A bit for each register.
    only_register, ///< A list of one register: its number.
    float_list,    ///< The first register's number. The count, times `scale`, goes to bit 0.
    vectors,       ///< The first of `low` registers, `scale` apart.
    lane,          ///< `bias` bits of register, and then the index.
    left_shift,    ///< The element's size plus the amount.
    right_shift,   ///< Twice the element's size less the amount.
    real,          ///< VFP's constant.
    fpa_constant,  ///< One of FPA's eight.
    zero,          ///< `#0` or `#0.0`.
    vector_move,   ///< NEON's constant for `vmov` and `vmvn`.
    vector_logic,  ///< NEON's constant for `vorr` and `vbic`.
    keyword,       ///< Of the Keyword group in `bias`.
    it_condition,
};

/// The variants of an operand that a slot takes.
enum SlotMode : uint16_t {
    plain_mode = 1,
    pre_mode = 2,
    post_mode = 4,
    post_back_mode = 8, ///< Post-indexing sets the write-back bit.
    bare_mode = 16,     ///< `[r0]` stands for `[r0], #0`.
    option_mode = 32,
    user_mode = 64,
    one_lane_mode = 128,
    all_lanes_mode = 256,
    in_place_mode = 512, ///< The shifted register is the destination.
    negated_mode = 1024,
    inverted_mode = 2048,
};

struct Slot {
    /// A position that puts a bit nowhere.
    static constexpr uint8_t nowhere = 32;

    struct Run {
        uint8_t width = 0, at = 0;
    };

    uint32_t classes = 0;
    SlotKind kind = SlotKind::core;
    uint8_t bias = 0;
    /// A bit for each Shift.
    uint8_t shifts = 0;
    Run runs[4] = {};
    int32_t low = 0, high = 0;
    /// The registers that it takes, and those that may be an index or an amount.
    uint16_t registers = 0, indexes = 0;
    uint16_t scale = 1, modes = 0;
    /// For a label, the type of its fixup. For a number, the family of types that a modifier chooses from.
    uint16_t relocation = 0;
    /// Where an address keeps its base register, and its bits for pre-indexing, upward and write-back.
    uint8_t base_at = nowhere, pre_at = nowhere, up_at = nowhere, back_at = nowhere;
    /// The Bank of a lane, of a VFP list or of a coprocessor's register.
    uint8_t bank = 0;
};

// clang-format off
#define TENON_ARM_RULES(row)                                                                                           \
    /* Circumstances that must hold. */                                                                                \
    row(sets)            /* There is an `s` suffix. */                                                                 \
    row(keeps)           /* There is none. */                                                                          \
    row(natural)         /* There is one outside an IT block, or none inside. */                                       \
    row(narrow)          /* No `.w`. */                                                                                \
    row(wide)            /* No `.n`. */                                                                                \
    row(unrestricted)    /* Not GNU's divided syntax, which has no wide twins of narrow instructions. */               \
    row(thrifty)         /* Narrow is demanded, or the convention wants the smallest encoding. */                      \
    row(outside)         /* Of any IT block. */                                                                        \
    row(divided) row(unified) row(fasm)                                                                                \
    row(own_condition)   /* There is a condition, and no IT block. */                                                  \
    row(other_condition) /* The opposite. */                                                                           \
    /* Properties. */                                                                                                  \
    row(s)               /* Bit 20 is the `s` suffix. */                                                               \
    row(conditional)     /* In A32, the top four bits are the condition. */                                            \
    row(always)          /* It takes no condition, and only a neutral one may be in an IT block. */                    \
    row(neutral)         /* In an IT block, it need not spell out the condition. */                                    \
    row(last)            /* It must end its IT block. */                                                               \
    row(jumps)           /* It must if it writes the PC. */                                                            \
    row(opens_block)                                                                                                   \
    row(shorthand)       /* The second operand may be left out if it is the first. */                                  \
    row(relaxes)         /* Layout chooses between this and a wide form. */                                            \
    row(marks_bx)        /* A linker for Armv4 may have to replace it. */                                              \
    /* Checks across operands. */                                                                                      \
    row(distinct) row(transfers) row(status_apart) row(apart_from_base) row(pc_only_in_a32)                            \
    row(loads_list) row(stores_list) row(base_listed) row(base_not_listed)
// clang-format on

namespace rule {
#define TENON_INDEX(name) name,
enum class Index { TENON_ARM_RULES(TENON_INDEX) };
#undef TENON_INDEX
#define TENON_BIT(name) inline constexpr uint32_t name = 1u << int(Index::name);
TENON_ARM_RULES(TENON_BIT)
#undef TENON_BIT

inline constexpr uint32_t circumstances = s - 1, checks = ~(distinct - 1);
} // namespace rule

/// The table that a form is from. Thumb shares the last three with A32.
enum class FormSet : uint8_t { a32, coprocessor, vfp, neon, thumb };

struct Form {
    Features needs;
    uint32_t bits;
    uint32_t rules;
    /// The classes of the first and the last slot, which dismiss most forms without a look at the slots.
    uint32_t outer_classes[2];
    /// A bit for each Type that the first and the second suffix may be.
    uint32_t types[2];
    uint16_t slots[6];
    uint8_t operand_count;
    /// In bytes.
    uint8_t size;
    /// The bits in an element of a vector.
    uint8_t element;
    FormSet set;
};

struct MnemonicRow {
    char text[11];
    uint8_t length;
    /// Every class that any of its operands may have. This tells the parser whether `s1` is a register or a label.
    uint32_t classes;
    /// Its forms for A32 and for Thumb, as ranges that overlap in the shared ones.
    uint16_t begin[2], end[2];
    /// A bit for each Keyword group that it takes.
    uint16_t keywords;
    /// How many operands, from the first, may be registers.
    uint8_t register_operands;
    bool takes_s;

    constexpr operator std::string_view() const { return {text, length}; }
};

extern const Slot slot_table[];
extern const Form form_table[];
/// In the order of Mnemonic.
extern const MnemonicRow mnemonic_table[];
extern const uint16_t mnemonic_count;

/// Takes a name without suffixes, in any case, in padded text.
const MnemonicRow* find_mnemonic(std::string_view name);

inline std::span<const Form> forms_of(const MnemonicRow& row, bool thumb) {
    return {form_table + row.begin[thumb], form_table + row.end[thumb]};
}

} // namespace tenon::arm
