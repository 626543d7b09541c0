// Checks operands against a form's fields, and packs them. Nothing here throws or says why: a form that does not fit
// is common, and explain.cpp works out the reason when none does.
#pragma once

#include "target/aarch64/features.h"
#include "target/aarch64/form.h"

namespace tenon::aarch64 {

struct Packing {
    uint32_t word = 0;
    /// For an operand that is a place: the relocation, and with `=value` the size of the literal.
    uint16_t relocation = 0;
    uint8_t literal_size = 0;
    const Operand* target = nullptr;
    /// What the operands need beyond the form.
    Features needs = 0;
};

inline bool is_allowed(const Field& field, unsigned number) { return number < 64 && field.allowed >> number & 1; }

inline uint32_t scattered(const Field& field, uint64_t number) {
    uint32_t word = 0;
    for (Field::Run run : field.runs) {
        word |= (number & ((1u << run.width) - 1)) << run.at;
        number >>= run.width;
    }
    return word;
}

inline bool pack_register(const Field& field, Register reg, uint32_t& word) {
    word |= (reg.number & 31) * field.spread;
    return is_allowed(field, reg.number);
}

inline bool pack_base(Register base, uint32_t& word) {
    word |= (base.number & 31) << 5;
    return base.number < 31 || base.number == (bank_of(base) == Bank::z ? 31 : stack_pointer);
}

inline bool pack_number(const Field& field, const Value& value, uint32_t& word) {
    if (!value.is_constant() || value.constant < field.low || value.constant > field.high)
        return false;
    int64_t number = field.reversed ? field.bias - value.constant : value.constant - field.bias;
    if (field.step & (field.step - 1)) [[unlikely]] {
        word |= scattered(field, number / field.step);
        return number % field.step == 0;
    }
    word |= scattered(field, number >> std::countr_zero(field.step));
    return !(number & (field.step - 1));
}

/// Any field at all.
bool pack_field(const Field& field, const Instruction& instruction, unsigned position, Packing& packing);

/// The number of operands that fit, from the first.
unsigned pack_fields(const Form& form, const Instruction& instruction, Packing& packing);

/// `instruction.operand_count` must be in range.
[[gnu::always_inline]] inline uint64_t key_of(const Instruction& instruction) {
    uint64_t key = instruction.mnemonic;
    for (unsigned i = 0; i < instruction.operand_count; ++i)
        key = key_with(key, i, class_of(instruction.operands[i]));
    return key;
}

} // namespace tenon::aarch64
