// fasmarm's own spellings, and its classes of instructions.
#include "arch/aarch64/encoder.h"
#include "tenon/aarch64.h"

#include <algorithm>

namespace tenon::aarch64 {
namespace {

std::span<Operand> operands_of(Instruction& instruction) { return {instruction.operands, instruction.operand_count}; }

bool is_transfer(std::string_view name) { return name.starts_with("ld") || name.starts_with("st"); }

// Any of these will do.
fasmarm::Classes classes_of_instruction(Instruction& instruction, std::string_view name) {
    auto is_vector = [](const Operand& operand) { return bank_of(operand.reg) > Bank::x; };
    if (std::ranges::none_of(operands_of(instruction), is_vector))
        return name.starts_with("crc32") ? fasmarm::cpu64_crc : fasmarm::cpu64_v8;
    if (name.starts_with("aes") || name.starts_with("sha1") || name.starts_with("sha2") ||
        (name.starts_with("pmull") && Shape(instruction.operands[0].shape) == Shape::q1))
        return fasmarm::cpu64_crypto;
    if (name.starts_with('f') || fasmarm::is_listed(name, "scvtf ucvtf urecpe ursqrte"))
        return fasmarm::cpu64_fp;
    bool moves_whole_registers = is_transfer(name) && instruction.operands[0].kind == OperandKind::reg;
    return fasmarm::cpu64_simd | (moves_whole_registers ? fasmarm::cpu64_fp : 0);
}

// `movz x0,0x50000` is `movz x0,5,lsl 16`.
void find_wide_shift(Instruction& instruction) {
    Operand& number = instruction.operands[1];
    auto value = static_cast<uint64_t>(number.value.constant);
    if (instruction.operand_count != 2 || number.kind != OperandKind::immediate || !number.value.is_constant() ||
        !value)
        return;
    if (int amount = std::countr_zero(value) & ~15; amount && fits_unsigned(value >> amount, 16)) {
        number.value = static_cast<int64_t>(value >> amount);
        Operand& shift = instruction.operands[instruction.operand_count++] = lsl(amount);
        shift.location = number.location;
    }
}

// A byte or halfword that is not extended by its sign can be in an X register too.
void narrow_registers(Instruction& instruction, std::string_view name) {
    if (!is_transfer(name) || !(name.ends_with('b') || name.ends_with('h')) || name[name.size() - 2] != 'r')
        return;
    for (Operand& operand : operands_of(instruction))
        if (operand.kind == OperandKind::reg && bank_of(operand.reg) == Bank::x &&
            std::any_of(&operand, &instruction.operands[instruction.operand_count],
                        [](const Operand& later) { return later.kind == OperandKind::memory; }))
            operand.reg = make_register(Bank::w, operand.reg.number);
}

} // namespace

void A64Encoder::select_classes(fasmarm::Classes classes) {
    // Source that names no 64-bit class has them all, and the later extensions.
    bool names_any = classes & fasmarm::cpu64_all;
    context_.features = names_any ? architecture_features("armv8-a+crc+crypto", {}) : initial_features_;
    classes_ = names_any ? classes : classes | fasmarm::cpu64_all;
}

void A64Encoder::respell_fasmarm(Instruction& instruction) const {
    std::string_view name = Isa::mnemonics[instruction.mnemonic].name;
    if (fasmarm::Classes wanted = classes_of_instruction(instruction, name); !(wanted & classes_))
        throw fasmarm::missing_class(instruction.location, name, wanted);
    if (!instruction.operand_count)
        return;
    if (fasmarm::is_listed(name, "movz movn movk"))
        find_wide_shift(instruction);
    if (name == "rev64" && bank_of(instruction.operands[0].reg) == Bank::x)
        instruction.mnemonic = static_cast<uint16_t>(Mnemonic::rev);
    narrow_registers(instruction, name);

    // In an object, a number where a label could be is an offset in the section.
    Operand& last = operands_of(instruction).back();
    bool takes_label = Mnemonic(instruction.mnemonic) == Mnemonic::b_cond ||
                       fasmarm::is_listed(name, "b bl tbz tbnz adr") || name.starts_with("cb") ||
                       (instruction.operand_count == 2 && fasmarm::is_listed(name, "ldr ldrsw prfm"));
    if (takes_label && last.kind == OperandKind::immediate && !last.flags && last.value.is_constant() && !as->origin())
        last.value.plus = as->section_at(as->current_section()).symbol;
}

} // namespace tenon::aarch64
