// The short way through `encode`. Most instructions have up to four operands that are registers, small numbers and
// plain addresses. For those, each count of operands has straight code with no calls, and encode.cpp takes over as
// soon as anything else turns up.
#include "target/aarch64/encoder.h"

namespace tenon::aarch64 {
namespace {

// False also for an operand that fits in some way that is not handled here.
[[gnu::always_inline]] inline bool pack_common(const Form& form, const Operand* operands, unsigned position,
                                               bool is_last, uint32_t& word) {
    const Operand& operand = operands[position];
    if (unsigned number = operand.reg.number, place = form.places[position]; ((number + 1) | place) < 32) [[likely]] {
        word |= number << place;
        return true;
    }
    const Field& field = field_table[form.fields[position]];
    if (field.codec == Codec::reg)
        return pack_register(field, operand.reg, word);
    if (!is_last || !operand.value.is_constant())
        return false;
    int64_t number = operand.value.constant;
    if (field.codec == Codec::offset)
        return field.mask && pack_base(operand.reg, word) && pack_masked(field, number, word);
    if (field.codec == Codec::arithmetic) {
        word |= static_cast<uint32_t>(number) << 10;
        return fits_unsigned(number, 12);
    }
    switch (field.codec) {
    case Codec::move_wide:
    case Codec::wide: word |= static_cast<uint32_t>(number) << 5; return fits_unsigned(number, 16);
    case Codec::shift:
        if (!pack_shift_kind(field, operand, word))
            return false;
        [[fallthrough]];
    case Codec::number: return field.mask && pack_masked(field, number, word);
    case Codec::condition: return pack_condition(field, number, word);
    case Codec::left_shift: return pack_left_shift(field, number, word);
    default: return false;
    }
}

} // namespace

template <unsigned... position>
[[gnu::noinline]] void A64Encoder::encode_common(const Instruction& instruction) const {
    const Operand* operands = instruction.operands;
    uint64_t key = instruction.mnemonic;
    unsigned found = 0;
    if ((operands[position].flags | ...) ||
        !((find_common_class(operands[position], found) && (key = key_with(key, position, found), true)) && ...))
        return encode_any(instruction);
    const Form* form = first_form(key);
    uint32_t word = form->bits;
    if (form->key != key || form->needs & ~features_ ||
        !(pack_common(*form, operands, position, position + 1 == sizeof...(position), word) && ...))
        return encode_from(instruction, form, key);
    if (form->hazard != Hazard::none)
        return put_with_hazard(instruction, form->hazard, word);
    line.put(word, 4);
}

void A64Encoder::encode(const Instruction& instruction) const {
    if (instruction.condition | instruction.flags | takes_general_path_) [[unlikely]]
        return encode_any(instruction);
    if (instruction.operand_count == 2)
        return encode_common<0, 1>(instruction);
    if (instruction.operand_count == 3)
        return encode_common<0, 1, 2>(instruction);
    if (instruction.operand_count == 4)
        return encode_common<0, 1, 2, 3>(instruction);
    encode_any(instruction);
}

} // namespace tenon::aarch64
