// What the generator makes of a target's tables, where instructions are words of a fixed width.
//
// Each operand falls into one class, such as "an x register" or "an address with an index". The mnemonic and the
// classes of its operands make a key, and one hash lookup finds the few forms that have this key. A form is fixed bits
// and a Slot for each operand. The first form whose slots all fit wins.
#pragma once

#include "isa/features.h"
#include "isa/keywords.h"
#include "tenon/detail/field.h"
#include "tenon/instruction.h"

namespace tenon::isa {

/// How one operand is kept in the word. `Details` are the target's own.
template <typename Details>
struct Slot {
    static constexpr uint8_t untied = 255;

    /// For the operand's `reg`, `value` and `index`.
    RegisterField reg;
    /// There is only `reg`, and it has a `mask`.
    bool is_plain_register = false;
    /// An index into the target's `codecs`, for an operand that is more than its fields. 0 is none.
    uint8_t codec = 0;
    /// The register's number must be that of this earlier operand, plus `tie_offset`.
    uint8_t tie = untied, tie_offset = 0;
    /// For a value that only a fixup can supply.
    uint16_t relocation = 0;
    Field number;
    RegisterField index;
    Details details;
};

/// Which slot takes which operand. A form that leaves an operand out may give another to two slots.
struct SlotUse {
    uint16_t slot : 13;
    uint16_t operand : 3;
    /// A short cut past the slot: a register whose number is below `plain_count` just goes to bit `place`.
    uint8_t plain_count, place;
};

/// A key starts as the mnemonic, and takes in the operands' classes one by one. Class 0 is no operand.
constexpr uint64_t key_with(uint64_t key, unsigned position, unsigned operand_class) {
    return key | uint64_t{operand_class} << (16 + 8 * position);
}
constexpr unsigned bucket_of(uint64_t key, unsigned bucket_bits) {
    return key * 0x9e3779b97f4a7c15 >> (64 - bucket_bits);
}
/// For an operand that no form takes.
inline constexpr uint8_t invalid_class = 255;

template <typename Details>
struct Form {
    uint64_t key = ~uint64_t{0};
    /// The target's own bits. Those that are `Context::unmet` rule the form out.
    uint64_t rules = 0;
    uint32_t bits = 0;
    /// An index into the target's `needs`.
    uint16_t needs = 0;
    /// In bytes.
    uint8_t size = 0;
    uint8_t use_count = 0;
    SlotUse uses[Instruction::max_operands] = {};
    Details details = {};

    constexpr uint16_t mnemonic() const { return uint16_t(key); }
    constexpr uint8_t class_at(unsigned position) const { return uint8_t(key >> (16 + 8 * position)); }
    constexpr unsigned operand_count() const { return (std::bit_width(key >> 16) + 7) / 8; }
};

/// What a mnemonic's forms have between them. It tells a parser whether `s1` is a register or a label.
struct Hints {
    /// By operand: the `syntax` of its slots, where another operand follows and where it is the last.
    uint32_t syntax[Instruction::max_operands][2];
    uint64_t rules;

    constexpr uint32_t syntax_at(unsigned position) const { return syntax[position][0] | syntax[position][1]; }
};

struct MnemonicRow {
    std::string_view name;
    uint16_t first_form, form_count;
    /// An index into the target's `hints`.
    uint16_t hints;
};

// The generated tables are made with these.

template <typename T, typename Member>
constexpr T with(T details, Member T::*member, auto value) {
    details.*member = static_cast<Member>(value);
    return details;
}

/// The usual operand of a class.
struct Example {
    OperandKind kind = OperandKind::none;
    uint8_t bank = 0, index_bank = 0, shape = 0, shift = 0;
    uint64_t flags = 0;

    constexpr Operand operand() const {
        return {.kind = kind,
                .shape = shape,
                .reg = Register(bank),
                .index = Register(index_bank),
                .shift = shift,
                .flags = flags};
    }
};

} // namespace tenon::isa
