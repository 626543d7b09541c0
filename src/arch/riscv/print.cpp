#include "arch/riscv/encoder.h"
#include "arch/riscv/names.h"

namespace tenon::riscv {
namespace {

void print_value(Value value, PrintContext& context) {
    auto modifier = Modifier(value.modifier);
    bool wraps = modifier != Modifier::none && modifier != Modifier::plt;
    if (wraps)
        append(context.out, "%{}(", name_of(modifier));
    context.value(value);
    context.out += wraps ? ")" : modifier == Modifier::plt ? "@plt" : "";
}

void print_operand(const Operand& operand, PrintContext& context) {
    if (operand.kind == OperandKind::reg)
        return append_register(context.out, operand.reg);
    if (operand.kind == OperandKind::keyword)
        return append_keyword(context.out, Keyword(operand.shape), unsigned(operand.value.constant));
    if (operand.index)
        append_register(context.out, operand.index);
    else
        print_value(operand.value, context);
    if (operand.kind == OperandKind::memory) {
        context.out += '(';
        append_register(context.out, operand.reg);
        context.out += ')';
    }
}

} // namespace

void RiscvEncoder::print(const Instruction& instruction, PrintContext& context) {
    if (instruction.mnemonic >= Isa::mnemonic_count)
        fail(instruction.location, "{} is not a RISC-V mnemonic", instruction.mnemonic);
    const isa::MnemonicRow& row = Isa::mnemonics[instruction.mnemonic];
    const Match found = choose(instruction);
    for (FeatureSet missing = Isa::needs[found.form->needs] - declared_; missing;
         missing -= feature_table.first_of(missing).own)
        append(context.out, ".option arch, +{}; ", extension_for(missing));
    // GNU as has no way to allow `c.` mnemonics without compressing all the others too.
    bool lone_compressed = !line.options().preferences.compress && size_of_word(found.word) == 2;
    if (lone_compressed) {
        // `.option norvc` has taken all the compressed extensions away.
        FeatureSet needed = Isa::needs[found.form->needs] & groups::compressed;
        std::string_view extension = extension_for(needed);
        if (extension == "c")
            context.out += ".option rvc; ";
        else
            append(context.out, ".option arch, +{}; ", extension);
    }
    context.out += row.name;
    for (unsigned i = 0; i < instruction.operand_count; ++i) {
        context.out += i ? ", " : " ";
        print_operand(instruction.operands[i], context);
    }
    if (lone_compressed)
        context.out += "; .option norvc";
}

std::string RiscvEncoder::print_preamble(bool /*intel_syntax*/) {
    std::string text;
    for (const std::string& flag : line.options().machine_flags)
        if (flag.starts_with("-march="))
            text = fmt::format(".option arch, {}\n", flag.substr(flag.find('=') + 1));
    if (!(declared_.has_any(feature::compress)))
        text += ".option norvc\n";
    if (!options_.relax)
        text += ".option norelax\n";
    if (options_.pic)
        text += ".option pic\n";
    return text;
}

} // namespace tenon::riscv
