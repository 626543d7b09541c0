// Writes an instruction as GNU syntax.
#include "arch/xtensa/encoder.h"

namespace tenon::xtensa {

std::string XtensaEncoder::print_preamble(bool /*intel_syntax*/) {
    return state & distances_are_final ? fmt::format("{}:\n", final_distances_label) : "";
}

void XtensaEncoder::print_modified(Value value, PrintContext& context) const {
    if (!value.modifier || value.modifier >= std::size(suffix_names))
        return context.value(value);
    // The suffix belongs to the symbol, so the addend comes after it.
    int64_t addend = std::exchange(value.constant, 0);
    context.value(value);
    append(context.out, "@{}", suffix_names[value.modifier]);
    if (addend)
        append(context.out, "{:+}", addend);
}

void XtensaEncoder::print(const Instruction& instruction, PrintContext& context) {
    const Form& form = checked_form(instruction);
    append(context.out, "{}{}", instruction.flags & verbatim ? "_" : "", name_of(form));
    for (unsigned i = 0; i < form.use_count; ++i) {
        const Operand& operand = instruction.operands[i];
        context.out += i ? ", " : " ";
        const isa::Keyword* named = nullptr;
        if (const isa::Keywords* names = i ? named_registers(form) : nullptr)
            for (const isa::Keyword& row : names->rows)
                if (operand.value == Value(row.number) && can_access(form, row) &&
                    flags_.features.has_all(Isa::needs[row.needs]))
                    named = &row;
        if (named)
            context.out += named->name;
        else if (operand.kind == OperandKind::reg)
            append(context.out, "{}{}", bank_letters[(operand.reg.bank - a_bank) % 4], operand.reg.number);
        else
            print_modified(operand.value, context);
    }
}

} // namespace tenon::xtensa
