// What the architecture asks of several operands together, such as registers that must differ.
#include "arch/arm/forms.h"

namespace tenon::arm {
namespace {

// The core registers that the operands from `first` on name. With `pair`, a lone register stands for two.
uint32_t named_registers(const Instruction& instruction, unsigned first, bool pair) {
    uint32_t set = 0;
    unsigned count = 0;
    for (unsigned i = first; i + 1 < instruction.operand_count; ++i, ++count)
        set |= uint32_t{bool(instruction.operands[i].reg)} << instruction.operands[i].reg.number;
    return pair && count == 1 ? set * 3 : set;
}

bool moves_pair(const Instruction& instruction) {
    auto mnemonic = Mnemonic(instruction.mnemonic);
    return mnemonic == Mnemonic::ldrd || mnemonic == Mnemonic::strd || mnemonic == Mnemonic::strexd ||
           mnemonic == Mnemonic::stlexd;
}

// MVE writes part of a result before it has read all of its sources. Gives the objection, if there is one.
const char* overlap_in(const Instruction& instruction, uint64_t rules) {
    const Operand* operands = instruction.operands;
    const Operand& last = operands[instruction.operand_count - 1];
    Register first = operands[0].reg;
    if ((rules & rule::apart_from_sources && first == operands[1].reg) ||
        (rules & (rule::apart_from_sources | rule::apart_from_last_source) && instruction.operand_count > 2 &&
         first == operands[2].reg))
        return "the result is unpredictable, since the destination is also a source";
    if (rules & rule::apart_from_address && (first == last.reg || first == last.index))
        return "the destination must differ from the Q register of the address";
    if (rules & rule::amount_apart && named_registers(instruction, 0, false) >> last.reg.number & 1)
        return "the amount must be in another register than the number";
    return nullptr;
}

} // namespace

// Where the architecture leaves the result open but old processors are known to do something, GNU as only warns.
[[gnu::noinline]] bool passes_checks(const Instruction& instruction, bool thumb, Match& match) {
    uint64_t rules = match.form->rules;
    const Operand &first = instruction.operands[0], &last = instruction.operands[instruction.operand_count - 1];
    auto object = [&](const char* why, bool refuse) {
        match.remark = why;
        return !refuse;
    };
    if (rules >= rule::apart_from_sources) [[unlikely]] {
        if (const char* why = overlap_in(instruction, rules))
            return object(why, rules & (rule::apart_from_address | rule::amount_apart));
        if (rules & rule::loses_t)
            return object("no unprivileged load is relative to pc, so this is a plain one: drop the `t`", false);
        if (rules & rule::unpredictable || (rules & rule::keeps_sp && last.reg == sp && last.flags))
            return object("the architecture does not define what this instruction does with these operands", false);
        return true;
    }
    uint32_t base = 1u << (last.reg.number & 15);
    if (rules & rule::transfers && last.flags & (writes_back | post_index) &&
        base & named_registers(instruction, 0, moves_pair(instruction)))
        return object("the base register is written back, so it must not also be transferred",
                      thumb && !moves_pair(instruction));
    if (rules & rule::transfers && first.reg == pc && last.reg == pc && !last.index && last.value.constant & 3 &&
        Mnemonic(instruction.mnemonic) == Mnemonic::ldr)
        return object("a load of pc must be from an aligned address", true);
    if (rules & rule::transfers && last.index && Mnemonic(instruction.mnemonic) == Mnemonic::ldrd &&
        named_registers(instruction, 0, true) >> last.index.number & 1)
        return object("the index register must not also be loaded", false);
    if (rules & rule::distinct) {
        bool is_coprocessor = instruction.operand_count == 5;
        const Operand* pair = instruction.operands + 2 * is_coprocessor;
        if (pair[1].kind == OperandKind::reg && pair[0].reg == pair[1].reg)
            return object("the two destinations must be different registers", is_coprocessor);
    }
    if (rules & rule::status_apart &&
        (base | named_registers(instruction, 1, moves_pair(instruction))) >> first.reg.number & 1)
        return object("the status register must differ from the data and the base", true);
    if (rules & rule::apart_from_base && base & named_registers(instruction, 0, false))
        return object("the base register must differ from the other two", true);
    if (rules & rule::pc_only_in_a32 && thumb)
        for (const Operand& operand : std::span(instruction.operands, instruction.operand_count))
            if ((operand.reg == pc && operand.kind != OperandKind::list) || match.pending)
                return object("in Thumb, this instruction cannot use pc", true);
    if (last.kind != OperandKind::list || last.reg.bank != core_bank)
        return true;

    auto list = uint32_t(last.value.constant);
    base = &first == &last ? 1 << 13 : 1 << first.reg.number;
    bool listed = list & base, updated = &first == &last || first.flags & writes_back;
    if (rules & rule::base_listed && !listed)
        return object("the narrow form writes the base back unless it is in the list: add `!`", true);
    if (rules & (rule::base_not_listed | rule::loads_list) && listed && updated)
        return object("the base register is written back, so it must not be in the list",
                      thumb && !(rules & rule::divided));
    if (rules & rule::stores_list && listed && updated && list & (base - 1))
        return object("the base register is written back, so in the list it must be the lowest", false);
    if (rules & rule::loads_list && thumb && (list & 0xc000) == 0xc000)
        return object("the list must not hold both lr and pc", true);
    if (last.flags & user_bank && updated && !(rules & rule::loads_list && list & 0x8000) && &first != &last)
        return object("a transfer of the user registers must not write its base back", false);
    return true;
}

} // namespace tenon::arm
