// The transformations that depend only on an instruction's own operands. None needs an option that the lx106 lacks.
#include "arch/statements.h"
#include "arch/xtensa/encoder.h"

namespace tenon::xtensa {

// False if the instruction stays as it is, which may mean that it is wrong.
bool XtensaEncoder::transformed(const Instruction& instruction, const Numbers& numbers) const {
    using enum Mnemonic;
    const auto mnemonic = Mnemonic(instruction.mnemonic);
    const Operand* operands = instruction.operands;
    // An instruction that is written narrow stays so where it can.
    if (size_of_word(form_of(mnemonic).bits) == 2 && mnemonic != beqz_n && mnemonic != bnez_n &&
        (mnemonic != movi_n || operands[1].value.is_constant()) && put_if_fits(mnemonic, numbers))
        return true;
    switch (mnemonic) {
    case add: return put_narrowest(add_n, add, numbers);
    case nop: return put_narrowest(nop_n, nop, numbers);
    case ret: return put_narrowest(ret_n, ret, numbers);
    case retw: return put_narrowest(retw_n, retw, numbers);
    case mov: return put_move(numbers[0], numbers[1]);
    case or_:
        return narrows_ && numbers[1] == numbers[2] &&
               (numbers[0] == numbers[1] ? put_if_fits(nop_n, {}) : put_move(numbers[0], numbers[1]));
    case slli: return numbers[2] == 0 && put_move(numbers[0], numbers[1]);
    case srli: return numbers[2] > 15 && put_if_fits(extui, {numbers[0], numbers[1], numbers[2], 32 - numbers[2]});
    case movi:
    case movi_n:
        if (!operands[1].value.is_constant())
            return put_literal_load(numbers[0], operands[1].value, operands[1].location);
        return put_narrowest(movi_n, movi, numbers) || put_literal_load(numbers[0], numbers[1], operands[1].location);
    case addi:
    case addi_n: return put_add(numbers, operands[2].location);
    case addmi: return (!narrows_ && put_if_fits(addmi, numbers)) || put_add(numbers, operands[2].location);
    case beqi: return put_zero_test(beqz, instruction, numbers);
    case bnei: return put_zero_test(bnez, instruction, numbers);
    case blti: return put_zero_test(bltz, instruction, numbers);
    case bgei: return put_zero_test(bgez, instruction, numbers);
    case s32i:
    case s32i_n: return put_narrowest(s32i_n, s32i, numbers);
    case l32i:
    case l32i_n: return put_far_load(l32i_n, l32i, numbers, operands[2].location);
    case l8ui:
    case l16ui:
    case l16si: return put_far_load(mnemonic, mnemonic, numbers, operands[2].location);
    default: return false;
    }
}

bool XtensaEncoder::put_if_fits(Mnemonic mnemonic, const Numbers& numbers) const {
    Packed packed = pack(form_of(mnemonic), numbers);
    if (!packed.misfit)
        put(packed.word);
    return !packed.misfit;
}

bool XtensaEncoder::put_narrowest(Mnemonic narrow, Mnemonic wide, const Numbers& numbers) const {
    return (narrows_ && put_if_fits(narrow, numbers)) || put_if_fits(wide, numbers);
}

bool XtensaEncoder::put_move(int64_t to, int64_t from) const {
    return put_narrowest(Mnemonic::mov_n, Mnemonic::mov, {to, from});
}

// 0 is not among the constants that a branch can hold, since there are branches just for that.
bool XtensaEncoder::put_zero_test(Mnemonic test, const Instruction& comparison, const Numbers& numbers) const {
    if (numbers[1] == 0)
        encode(make_instruction(test, {comparison.operands[0], comparison.operands[2]}, comparison.location));
    return numbers[1] == 0;
}

bool XtensaEncoder::put_literal_load(int64_t to, Value value, Location location) const {
    Value place = literals_->find_or_add(value, location);
    put_relative(pack(form_of(Mnemonic::l32r), {to}).word, place, location);
    return true;
}

bool XtensaEncoder::put_add(const Numbers& numbers, Location location) const {
    using enum Mnemonic;
    const auto [to, from, amount, unused] = numbers;
    if (amount == 0 && narrows_)
        return put_move(to, from);
    if (put_narrowest(addi_n, addi, numbers))
        return true;
    int64_t low = sign_extend(amount, 8);
    if (put_if_fits(addmi, {to, from, amount - low}))
        return low == 0 || put_narrowest(addi_n, addi, {to, to, low});
    if (to == from)
        throw Error{location, fmt::format("the immediate must be between -32896 and 32639, not {}", amount),
                    "a larger one is loaded into the destination, so that must differ from the source"};
    return put_literal_load(to, amount, location) && put_narrowest(add_n, add, {to, from, to});
}

// The destination holds the address for a moment. A store has no such register to spare.
bool XtensaEncoder::put_far_load(Mnemonic narrow, Mnemonic wide, const Numbers& numbers, Location location) const {
    if (put_narrowest(narrow, wide, numbers))
        return true;
    const auto [to, base, offset, unused] = numbers;
    bool is_multiple = !(offset & (slot_of(form_of(wide), 2).number.step - 1));
    if (is_multiple && put_if_fits(Mnemonic::addmi, {to, base, offset & ~0xff}))
        return put_narrowest(narrow, wide, {to, to, offset & 0xff});
    return to != base && put_add(numbers, location) && put_narrowest(narrow, wide, {to, to, 0});
}

} // namespace tenon::xtensa
