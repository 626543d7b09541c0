// Checks operands against a form's fields, and packs them. Nothing here throws or says why: a form that does not fit
// is common, and explain.cpp works out the reason when none does.
#pragma once

#include "target/aarch64/features.h"
#include "target/aarch64/form.h"

namespace tenon::aarch64 {

/// In `add` and `sub` with a number.
inline constexpr uint32_t shift_by_12 = 1 << 22;

/// The upper 64 bits of `=value` for a `q` register.
inline uint64_t high_half_of(const Operand& literal) {
    if (literal.flags & is_long)
        return (&literal)[1].value.constant;
    return literal.value.is_constant() ? literal.value.constant >> 63 : 0;
}

struct Packing {
    uint32_t word = 0;
    /// For an operand that is a place: the relocation, and with `=value` the size of the literal.
    uint16_t relocation = 0;
    uint8_t literal_size = 0;
    const Operand* target = nullptr;
    /// What the operands need beyond the form.
    Features needs = 0;
};

[[gnu::always_inline]] inline bool is_allowed(const Field& field, unsigned number) {
    return number < 64 && field.allowed >> number & 1;
}

[[gnu::always_inline]] inline bool pack_register(const Field& field, Register reg, uint32_t& word) {
    word |= (reg.number & 31) * field.spread;
    return is_allowed(field, reg.number);
}

[[gnu::always_inline]] inline bool pack_base(Register base, uint32_t& word) {
    word |= (base.number & 31) << 5;
    return base.number < 31 || base.number == (bank_of(base) == Bank::z ? 31 : stack_pointer);
}

/// For a field that has a mask.
[[gnu::always_inline]] inline bool pack_masked(const Field& field, int64_t number, uint32_t& word) {
    word |= std::rotl(static_cast<uint32_t>(number), field.rotation) & field.mask;
    return number >= field.low && number <= field.high && !(number & (field.step - 1));
}

[[gnu::always_inline]] inline bool pack_shift_kind(const Field& field, const Operand& operand, uint32_t& word) {
    word |= (operand.shift - static_cast<unsigned>(Shift::lsl)) * field.spread;
    return is_allowed(field, operand.shift);
}

/// `al` and `nv` have no opposite.
[[gnu::always_inline]] inline bool pack_condition(const Field& field, uint64_t condition, uint32_t& word) {
    word |= ((condition ^ field.reversed) & 15) << 12;
    return condition < (field.reversed ? 14 : 16);
}

[[gnu::always_inline]] inline bool pack_left_shift(const Field& field, uint64_t amount, uint32_t& word) {
    unsigned top = (8 << field.detail) - 1;
    word |= (-amount & top) << 16 | (~amount & top) << 10;
    return amount <= top;
}

/// The number of operands that fit, from the first.
unsigned pack_fields(const Form& form, const Instruction& instruction, Packing& packing);

/// The first form that fits and that the processor has, from `form` on. Null for none.
inline const Form* find_form(const Form* form, uint64_t key, const Instruction& instruction, Features features,
                             Packing& packing) {
    for (; form->key == key; ++form)
        if (pack_fields(*form, instruction, packing) == instruction.operand_count && !(packing.needs & ~features))
            return form;
    return nullptr;
}

/// `instruction.operand_count` must be in range.
uint64_t key_of(const Instruction& instruction);

} // namespace tenon::aarch64
