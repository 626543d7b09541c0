// Writes an instruction as GNU syntax.
#include "arch/aarch64/encoder.h"
#include "arch/aarch64/matrix.h"
#include "arch/aarch64/modifiers.h"
#include "arch/aarch64/relocations.h"
#include "tenon/aarch64.h"

namespace tenon::aarch64 {
namespace {

// The names are looked up for instructions that `encode` has yet to check.
template <size_t count>
std::string_view name_at(const std::string_view (&names)[count], size_t index) {
    return index < count ? names[index] : "?";
}

void print_value(Value value, PrintContext& context) {
    if (value.modifier)
        append(context.out, ":{}:", name_of(static_cast<Modifier>(value.modifier)));
    value.modifier = 0;
    if (!value.is_constant())
        context.value(value);
    else if (fits_signed(value.constant, 17))
        append(context.out, "{}", value.constant);
    else
        append(context.out, "{:#x}", static_cast<uint64_t>(value.constant));
}

void print_immediate(Value value, PrintContext& context) {
    context.out += value.modifier ? "" : "#";
    print_value(value, context);
}

void print_address(const Operand& operand, PrintContext& context) {
    std::string& out = context.out;
    auto print_part = [&](Register reg) {
        print_register(out, reg, bank_of(reg) == Bank::z ? shape_of(operand) : Shape::none);
    };
    out += '[';
    print_part(operand.reg);
    if (operand.index) {
        out += ", ";
        print_part(operand.index);
    } else if (operand.value != Value{} || operand.shift || operand.flags & write_back) {
        out += ", ";
        print_immediate(operand.value, context);
    }
    bool with_amount = operand.amount || operand.flags & has_amount;
    if (operand.shift && (with_amount || shift_of(operand) != Shift::lsl))
        append(out, ", {}", name_at(shift_names, operand.shift));
    if (operand.shift && with_amount)
        append(out, " #{}", operand.amount);
    out += operand.flags & write_back ? "]!" : "]";
}

void print_vector(const Operand& operand, PrintContext& context) {
    std::string& out = context.out;
    bool is_list = operand.kind == OperandKind::list;
    if (is_list && bank_of(operand.reg) == Bank::za)
        return print_tiles(out, operand.value.constant);
    out += is_list ? "{" : "";
    if (is_list && bank_of(operand.reg) <= Bank::p) {
        unsigned step = operand.flags & is_strided && operand.amount ? 16 / operand.amount : 1;
        unsigned count = bank_of(operand.reg) == Bank::p ? 16 : 32;
        for (unsigned i = 0; i < operand.amount; ++i) {
            out += i ? ", " : "";
            print_register(out, make_register(bank_of(operand.reg), (operand.reg.number + i * step) % count),
                           shape_of(operand));
        }
    } else {
        print_register(out, operand.reg, shape_of(operand));
    }
    if (operand.flags & is_slice)
        print_slice(operand, context);
    out += is_list ? "}" : "";
    if (operand.flags & has_lane) {
        out += '[';
        print_value(operand.value, context);
        out += operand.flags & counts_vectors ? ", mul vl]" : "]";
    }
    out += operand.flags & write_back ? "!" : "";
}

void print_keyword(const Operand& operand, std::string& out) {
    uint64_t number = operand.value.constant;
    const isa::Keyword* keyword = keyword_of(operand);
    // Any assembler knows a register by its number.
    if (keyword && !(keyword->traits & trait::recent && KeywordSet{operand.shape} == KeywordSet::system_register))
        out += keyword->name;
    else
        append(out, "s{}_{}_c{}_c{}_{}", number >> 14, bits(number, 11, 3), bits(number, 7, 4), bits(number, 3, 4),
               number & 7);
}

void print_operand(const Operand& operand, const Slot* slot, PrintContext& context) {
    std::string& out = context.out;
    Role role = slot ? slot->details.role : Role::number;
    switch (operand.kind) {
    case OperandKind::memory:
        if (role != Role::updated_base)
            return print_address(operand, context);
        out += '[';
        print_register(out, operand.reg);
        out += "]!";
        return;
    case OperandKind::immediate:
        if (operand.flags & float_bits && operand.value.is_constant())
            return append(out, "#{:#x}", static_cast<uint64_t>(operand.value.constant));
        if (role >= Role::float8 && operand.value.is_constant())
            return append(out, "#{}.0", operand.value.constant);
        if (role != Role::label && !(operand.flags & in_pool))
            return print_immediate(operand.value, context);
        if (role == Role::literal && slot->details.amount > 8 && operand.value.is_constant())
            return append(out, "={:#x}{:016x}", high_half_of(operand), static_cast<uint64_t>(operand.value.constant));
        out += operand.flags & in_pool ? "=" : "";
        return print_value(operand.value, context);
    case OperandKind::real: return append(out, "#{:#}", std::bit_cast<double>(operand.value.constant));
    case OperandKind::shift:
        append(out, "{} ", name_at(shift_names, operand.shift));
        return print_immediate(operand.value, context);
    case OperandKind::condition: out += condition_names[operand.value.constant & 15].name; return;
    case OperandKind::keyword: return print_keyword(operand, out);
    default: return print_vector(operand, context);
    }
}

} // namespace

void print_register(std::string& out, Register reg, Shape shape) {
    char letter = reg.bank < bank_letters.size() ? bank_letters[reg.bank] : '?';
    if (bank_of(reg) >= Bank::pn && bank_of(reg) <= Bank::zt)
        print_matrix_register(out, reg);
    else if (is_general(reg) && reg.number == stack_pointer)
        out += bank_of(reg) == Bank::w ? "wsp" : "sp";
    else if (is_general(reg) && reg.number == zero_register)
        append(out, "{}zr", letter);
    else
        append(out, "{}{}", letter, reg.number);
    out += name_at(shape_names, static_cast<size_t>(shape));
}

void A64Encoder::announce_extensions(const Form& first, const Instruction& instruction, std::string& out) {
    // No form fits yet if a number is defined further down.
    const Form* form = isa::match<Isa>(instruction, context_).form;
    for (const Form* next = &first; !form && next->key == first.key; ++next)
        form = context_.features.has_all(Isa::needs[next->needs]) ? next : nullptr;
    for (FeatureSet wanted; form && (wanted = needs_of(*form, instruction) & unannounced_);) {
        const isa::FeatureRow& extension = feature_table.first_of(wanted);
        append(out, ".arch_extension {}\n\t", extension.name);
        unannounced_ -= extension.own;
    }
}

void A64Encoder::print(const Instruction& instruction, PrintContext& context) {
    if (instruction.mnemonic >= mnemonic_count || instruction.operand_count > Instruction::max_operands)
        return;
    const Form* form = first_form_of(instruction);
    std::string_view name = Isa::mnemonics[instruction.mnemonic].name;

    if (form && unannounced_)
        announce_extensions(*form, instruction, context.out);

    // GNU syntax has no way to say that the code's address is fixed, so what follows from that is worked out here.
    Match match;
    bool at_address = form && as->origin() &&
                      fitting_operands(*form, instruction, match) == instruction.operand_count && match.pending &&
                      !literal_size(*form) && !match.pending->value.plus;
    bool is_distance = at_address && !match.pending->value.modifier && match.relocation != R_AARCH64_ADR_PREL_PG_HI21;
    if (at_address && !is_distance) {
        try {
            if (insert_known_target(match, match.pending->value, as->offset()))
                return append(context.out, ".inst {:#010x}", match.word);
        } catch (const Error&) {
            return; // `encode` reports it.
        }
    }

    if (const isa::Keyword* operation = keyword_of(instruction.operands[0]);
        form && operation && operation->traits & trait::recent && (name == "at" || name == "dc")) {
        // GNU as has no extension that enables these names.
        uint32_t number = operation->number;
        append(context.out, "sys #{}, c{}, c{}, #{}, ", number >> 11, bits(number, 7, 4), bits(number, 3, 4),
               number & 7);
        return print_register(context.out, instruction.operands[1].reg);
    }
    if (name == "dfb" && context_.features.has_all(feature::v8_5 | feature::v8_r))
        context.out += "dsb #12"; // The preamble cannot give GNU as both profiles.
    else if (name.ends_with(".cond"))
        append(context.out, "{}{}", name.substr(0, name.size() - 4), condition_names[instruction.condition & 15].name);
    else
        context.out += name;
    for (unsigned i = 0; i < instruction.operand_count; ++i) {
        const Operand& operand = instruction.operands[i];
        context.out += i ? ", " : " ";
        if (is_distance && &operand == match.pending)
            append(context.out, ".{:+}",
                   wrapping_subtract(operand.value.constant, static_cast<int64_t>(*as->origin() + as->offset())));
        else
            print_operand(operand, form ? &slot_at(*form, i) : nullptr, context);
    }
    if (instruction.operand_count == 3 &&
        static_cast<Modifier>(instruction.operands[2].value.modifier) == Modifier::dtprel_hi12)
        context.out += ", lsl #12";
}

void A64Encoder::print_directive(std::string_view name, std::string_view operands, PrintContext& context) {
    if (name != ".unreq" && name != fasmarm::classes_directive) // Registers are printed by their own names.
        Encoder::print_directive(name, operands, context);
}

// An older GNU as takes the text, unless it has an instruction that is too new.
std::string A64Encoder::print_preamble(bool) {
    unannounced_ = initial_features_ - groups::established;
    return fmt::format("\t.arch {}\n", architecture_text(initial_features_ & groups::established));
}

} // namespace tenon::aarch64
