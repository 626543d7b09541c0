// Instructions as text in GNU's unified syntax.
#include "arch/arm/encoder.h"
#include "arch/arm/fasmarm.h"
#include "arch/arm/names.h"

namespace tenon::arm {
namespace {

// What the preamble turns on, where the source has the whole instruction set. No one architecture has it all.
constexpr FeatureSet beyond_preamble = feature::before_v6 | feature::swap | feature::m_profile | feature::cmse;

// GNU as has these only in place of what the preamble selects.
constexpr FeatureSet borrowed = sets::old_units | feature::v8_1m;

class OperandPrinter {
public:
    explicit OperandPrinter(PrintContext& context) : context_(context), out_(context.out) {}

    void value(Value value) {
        if (is_prefix(value.modifier))
            append(out_, ":{}:(", modifier_name(value.modifier));
        if (!value.modifier || is_prefix(value.modifier)) {
            context_.value(value);
            out_ += value.modifier ? ")" : "";
            return;
        }
        // The operator goes right after the symbol.
        Value rest = value;
        rest.plus = 0, rest.modifier = 0;
        context_.value(Value::of(value.plus));
        append(out_, "({})", modifier_name(value.modifier));
        if (rest != Value()) {
            out_ += " + (";
            context_.value(rest);
            out_ += ')';
        }
    }

    void operand(const Operand& operand, bool is_unmarked, bool lists_quads) {
        switch (operand.kind) {
        case OperandKind::reg:
            out_ += register_name(operand.reg) + lanes(operand);
            shift(operand);
            break;
        case OperandKind::immediate:
            out_ += operand.flags & is_literal ? "=" : is_unmarked ? "" : "#";
            value(operand.value);
            break;
        case OperandKind::real: append(out_, "#{:#.17g}", std::bit_cast<double>(operand.value.constant)); break;
        case OperandKind::memory: address(operand); break;
        case OperandKind::list: list(operand, lists_quads); break;
        default: out_ += keyword_name(operand); break;
        }
        out_ += operand.flags & writes_back ? "!" : operand.flags & user_bank ? "^" : "";
    }

private:
    static std::string lanes(const Operand& operand) {
        return operand.flags & has_lane        ? fmt::format("[{}]", operand.amount)
               : operand.flags & has_all_lanes ? "[]"
                                               : "";
    }

    void shift(const Operand& operand) {
        auto kind = Shift(operand.shift);
        if (kind == Shift::none)
            return;
        append(out_, ", {}", shift_name(kind));
        if (operand.kind == OperandKind::reg && operand.index) {
            out_ += " " + register_name(operand.index);
        } else if (kind != Shift::rrx) {
            out_ += " #";
            value(operand.value);
        }
    }

    void address(const Operand& operand) {
        bool after = operand.flags & (post_index | has_option), minus = operand.flags & subtracted;
        out_ += "[" + register_name(operand.reg) + (operand.amount ? fmt::format(":{}", 8 * operand.amount) : "");
        out_ += after ? "]" : "";
        if (operand.index) {
            out_ += (minus ? ", -" : ", ") + register_name(operand.index);
            shift(operand);
        } else if (operand.flags & has_option) {
            append(out_, ", {{{}}}", operand.value.constant);
        } else if (operand.value != Value() || after || minus) {
            out_ += minus && operand.value == Value() ? ", #-" : ", #";
            value(operand.value);
        }
        out_ += after ? "" : "]";
    }

    void list(const Operand& operand, bool of_quads) {
        const char* separator = "{";
        for (uint8_t number = 0; number < 32; number += 1 + of_quads) {
            Register reg = of_quads ? q(number / 2) : Register{operand.reg.bank, number};
            if (operand.value.constant >> number & 1)
                out_ += std::exchange(separator, ", ") + register_name(reg) + lanes(operand);
        }
        if (operand.flags & with_status)
            append(out_, "{}{}", separator, operand.reg.bank == core_bank ? "APSR" : "VPR");
        out_ += '}';
    }

    PrintContext& context_;
    std::string& out_;
};

// Padded, so that a longer block can be written over a shorter one.
std::string it_text(uint16_t bits) {
    std::string name = "it";
    for (int bit = 3; bits & low_mask(bit); --bit)
        name += (bits >> bit ^ bits >> 4) & 1 ? 'e' : 't';
    return fmt::format("{:5} {}; ", name, condition_name((bits >> 4 & 15) + 1));
}

} // namespace

std::string ArmEncoder::print_preamble(bool) {
    std::string text = state & in_unified ? "\t.syntax unified\n" : "";
    if (line.options().preferences.whole_instruction_set)
        append(text, "\t{}\n\t.eabi_attribute Tag_ABI_VFP_args, 1\n", Processor::stand_ins);
    constexpr std::pair<std::string_view, std::string_view> twins[] = {
        {"-march=", ".arch"}, {"-mcpu=", ".cpu"}, {"-mfpu=", ".fpu"}};
    for (std::string_view flag : line.options().machine_flags) {
        for (auto [option, directive] : twins) {
            if (!flag.starts_with(option))
                continue;
            append(text, "\t{} ", directive);
            for (char letter : flag.substr(option.size()))
                text += letter == '+' ? "\n\t.arch_extension " : std::string(1, letter);
            text += '\n';
        }
    }
    return is_thumb() ? text + "\t.thumb\n" : text;
}

// fasmarm's classes match no architecture of GNU as, so the preamble's stays in force.
void ArmEncoder::print_directive(std::string_view name, std::string_view operands, PrintContext& context) {
    bool selects = name == ".arch" || name == ".cpu" || name == ".fpu" || name == ".arch_extension";
    if (name == fasmarm::classes_directive)
        return;
    if (name == ".unreq") // Registers are printed by their own names.
        return;
    if (selects && operands == "all")
        context.out += Processor::stand_ins;
    else
        Encoder::print_directive(name, operands, context);
}

void ArmEncoder::print_modified(Value value, PrintContext& context) const {
    const Symbol& symbol = as[value.plus];
    if (is_prefix(value.modifier) || symbol.kind != SymbolKind::expression || symbol.name_size)
        return OperandPrinter(context).value(value);
    Node sum = as->node_of(symbol);
    if (sum.op != Operator::add && sum.op != Operator::subtract)
        return OperandPrinter(context).value(value);
    // GNU as takes an operator only after the first symbol of a longer sum, as in clang's `x(tlsgd) - (a - b)`.
    sum.left.modifier = value.modifier;
    print_modified(sum.left, context);
    context.out += sum.op == Operator::add ? " + (" : " - (";
    context.value(sum.right);
    context.out += ") + (";
    value.plus = 0, value.modifier = 0;
    context.value(value);
    context.out += ')';
}

// The mask of an automatic `it` is known only at the end of its block, so the text is patched as the bytes are.
// GNU as has no `it al`, so that and the instruction after it are printed as bits.
void ArmEncoder::print_automatic_block(const Placement& placement, unsigned condition, std::string& out) {
    auto always_text = [](uint32_t bits) { return fmt::format(".inst.w {:#010x}", bits); };
    uint32_t code = condition_code(condition);
    if (placement.action == Placement::opens || placement.action == Placement::may_open) {
        printed_block_ = out.size();
        out += placement.action == Placement::opens ? it_text(code << 4 | 8) : always_text(placement.match.word);
    } else if (placement.action == Placement::joins || placement.action == Placement::confirms) {
        uint32_t own = block_->bits >> 4 & 15, always = condition_code(al);
        uint16_t bits = extended_block(block_->bits, code == always ? own : code);
        uint16_t first = block_->narrowed.value_or(load<uint16_t>(as->code().data() + block_->offset + 2));
        std::string text = own == always ? always_text(uint32_t{bits} << 16 | first) : it_text(bits);
        out.replace(printed_block_, text.size(), text);
    }
}

void ArmEncoder::print(const Instruction& original, PrintContext& printer) {
    if (original.mnemonic >= Isa::mnemonic_count || original.operand_count > Instruction::max_operands)
        return;
    std::string& out = printer.out;
    Instruction instruction = original;
    bool in_block = state & it_bits;
    Match match = find_form(original, context(in_block));
    if (is_thumb() && implicit_it_ && !in_block) {
        Placement placement = place(original);
        print_automatic_block(placement, instruction.condition, out);
        if (placement.action == Placement::may_open)
            return;
        match = placement.match;
        in_block = placement.action != Placement::outside && is_conditional(original);
    }

    // Where GNU as would choose other bits, or lacks the instruction, the bits themselves are printed.
    Context gnu = context(in_block);
    gnu.classes = 0;
    if (match.form && line.preferences().smallest_encodings) {
        gnu.circumstances = rule::unified | rule::unrestricted;
        if (is_thumb() && !(state & in_unified)) {
            out += ".syntax unified; ";
            instruction.flags |= match.form->rules & rule::natural && !in_block ? set_flags : InstructionFlag{};
        }
    }
    bool is_open = line.preferences().chooses_classes ||
                   (!processor_.architecture() && line.options().preferences.whole_instruction_set);
    if (is_open)
        gnu.features = with_requests_of(features_, every_feature - beyond_preamble);
    if (classes_ && match.pending && match.form->size == 4 && is_thumb()) // fasmarm's classes may lack the narrow form.
        instruction.flags |= find_form(instruction, gnu).form != match.form ? wide : InstructionFlag{};
    if (match.form && !match.pending && !match.postponed && find_form(instruction, gnu).form != match.form)
        return append(out, ".inst{} {:#x}",
                      !is_thumb()             ? ""
                      : match.form->size == 2 ? ".n"
                                              : ".w",
                      final_bits(instruction, match, is_thumb()));

    FeatureSet rare = (match.form ? match.needs() : needs_of(first_form_of(instruction))) & borrowed;
    bool borrows_processor = rare && is_open && !(features_ & feature::mve) &&
                             (line.preferences().chooses_classes || processor_.has_every_fpu());
    if (borrows_processor)
        append(out, "{}; ", feature_table.first_of(rare).advice);

    // The divided syntax would want the condition in the middle of these mnemonics.
    std::string_view name = name_of(instruction);
    bool has_suffix = instruction.flags & set_flags ||
                      (name.size() > 3 && (name.starts_with("ld") || name.starts_with("st") || name == "swpb"));
    bool borrows_unified = has_suffix && instruction.condition != unconditional && !is_thumb() && !(state & in_unified);
    out += borrows_unified ? ".syntax unified; " : "";
    if (rare & (feature::fpa | feature::fpa2) || name == "tstp" || name == "teqp" || name == "cmpp" || name == "cmnp")
        append(out, "{}{}{}", name.substr(0, 3), condition_name(instruction.condition), name.substr(3));
    else
        append(out, "{}{}{}", name, instruction.flags & set_flags ? "s" : "", condition_name(instruction.condition));
    out += !is_thumb() ? "" : instruction.flags & narrow ? ".n" : instruction.flags & wide ? ".w" : "";
    for (unsigned at : {8, 16})
        if (auto type = Type(instruction.flags >> at & 31); type != Type::none)
            out += "." + type_name(type);
    for (unsigned i = 0; i < instruction.operand_count; ++i) {
        const Operand& operand = instruction.operands[i];
        out += i ? ", " : " ";
        bool is_label = (match.pending == &original.operands[i] ||
                         (match.form && match.needs() & feature::v8_1m && operand.kind == OperandKind::immediate)) &&
                        !is_prefix(operand.value.modifier);
        bool is_coprocessor = i == 0 && syntaxes[instruction.mnemonic].classes & takes_coprocessor;
        std::optional<uint64_t> origin = as->origin();
        if (is_label && origin && operand.value.is_constant() && !(operand.flags & is_literal))
            append(out, ". + {}", int32_t(operand.value.constant - *origin - as->offset()));
        else if (Mnemonic(instruction.mnemonic) == Mnemonic::nop)
            append(out, "{{{}}}", operand.value.constant);
        else
            OperandPrinter(printer).operand(operand, is_label || is_coprocessor,
                                            match.form && match.form->details.set == FormSet::mve);
    }
    out += borrows_unified ? "; .syntax divided" : "";
    if (borrows_processor)
        append(out, "; {}", Processor::stand_ins);
}

} // namespace tenon::arm
