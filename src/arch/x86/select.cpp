#include "arch/x86/select.h"

#include "arch/x86/selection.h"

namespace tenon::x86 {
namespace {

Choice select(const Instruction& instruction, const Settings& settings) {
    return Selection(Anything{instruction, settings}).choose();
}

void repeat_destination(Instruction& instruction) {
    for (unsigned i = instruction.operand_count++; i > 0; --i)
        instruction.operands[i] = instruction.operands[i - 1];
    instruction.operands[1].flags = 0;
}

// NASM lets `vaddps xmm0, xmm1` stand for `vaddps xmm0, xmm0, xmm1`.
Choice with_repeated_destination(Instruction& instruction, const Settings& settings) {
    if (instruction.operand_count == 0 || instruction.operand_count >= Form::max_operands ||
        instruction.operands[0].kind != OperandKind::reg)
        return {};
    repeat_destination(instruction);
    Choice choice = select(instruction, settings);
    if (choice.form && choice.form->flags & Form::sets_nd)
        return {};
    return choice.form && (choice.form->vvvv <= 1 || choice.form->encoding == Encoding::xop) ? choice : Choice{};
}

// NASM and fasm take -2^n, the complement of a full mask, for 0 in n bits.
Choice with_empty_mask(Instruction& instruction, const Settings& settings) {
    Operand& last = instruction.operands[std::max(instruction.operand_count - 1, 0)];
    if (last.kind != OperandKind::immediate || !last.value.is_constant())
        return {};
    int64_t given = std::exchange(last.value.constant, 0);
    Choice choice = select(instruction, settings);
    unsigned size = choice.form ? choice.form->operand_size : 0;
    return size && size < 8 && given == -(int64_t{1} << 8 * size) ? choice : Choice{};
}

// GNU as takes 0xffffffff for -1, unless the operation has 64 bits.
Choice with_wrapped_constants(Instruction& instruction, const Settings& settings) {
    for (Operand& operand : std::span(instruction.operands, instruction.operand_count))
        if (fits_unsigned(operand.value.constant, 32))
            operand.value.constant = sign_extend(operand.value.constant, 32);
    Choice choice = select(instruction, settings);
    bool narrow = !settings.in_64_bit_mode() || (choice.form && choice.form->operand_size - 1u < 2);
    return narrow ? choice : Choice{};
}

// Under `-msse2avx`: the VEX form of an instruction on xmm registers, if it has one.
Choice as_avx(Instruction& instruction, const Form& form, const Settings& settings) {
    bool uses_xmm = form.opcode == 0xae && form.memory_size == dword && !form.prefix;
    for (const Operand& operand : std::span(instruction.operands, instruction.operand_count))
        uses_xmm |= operand.kind == OperandKind::reg && operand.reg.bank == xmm_bank;
    const Spelling* twin = find_spelling("v" + std::string(name_of(instruction)), Syntax::att);
    if (!twin || form.encoding != Encoding::legacy || !(uses_xmm || form.prefix >= 2))
        return {};
    instruction.mnemonic = twin->mnemonic;
    if (std::none_of(instruction.operands, instruction.operands + instruction.operand_count, apx_register_in))
        instruction.flags |= flag::vex;
    if (form.rm != Form::absent && instruction.operands[form.rm].kind == OperandKind::memory)
        instruction.operands[form.rm].shape = form.memory_size;
    if (form.map == 2 && form.opcode >= 0x10 && form.opcode <= 0x15) {
        instruction.operands[2] = reg(xmm0);
        instruction.operand_count = 3;
    } else if (Choice choice = select(instruction, settings); choice.form) {
        return choice;
    }
    return with_repeated_destination(instruction, settings);
}

} // namespace

constexpr RegisterClasses register_classes[2] = {make_register_classes(false), make_register_classes(true)};

Choice choose_form(Instruction& instruction, const Settings& settings) {
    if (instruction.mnemonic >= mnemonic_count || instruction.operand_count > Instruction::max_operands)
        fail(instruction.location, "this is not an x86 instruction");
    // Outside 64-bit mode GNU as counts in 32 bits, where -0xffffffff is 1.
    for (Operand& operand : std::span(instruction.operands, instruction.operand_count))
        if (operand.kind == OperandKind::immediate && immediate_class(operand.value) == is_negative32 &&
            is_gnu(settings.syntax) && !settings.in_64_bit_mode())
            operand.value.constant = uint32_t(operand.value.constant);
    if (Choice choice = select(instruction, settings); choice.form) {
        if (settings.sse_as_avx) {
            Instruction twin = instruction;
            if (Choice vex = as_avx(twin, *choice.form, settings); vex.form)
                return instruction = twin, vex;
        }
        return choice;
    }
    Instruction other = instruction;
    Choice choice = settings.syntax == Syntax::nasm ? with_repeated_destination(other, settings)
                    : is_gnu(settings.syntax)       ? with_wrapped_constants(other, settings)
                                                    : Choice{};
    if (!choice.form && !is_gnu(settings.syntax))
        choice = with_empty_mask(other = instruction, settings);
    if (!choice.form)
        fail_to_match(instruction, settings);
    instruction = other;
    return choice;
}

} // namespace tenon::x86
