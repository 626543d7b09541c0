// x86-64's patterns. They use the typed layer's plans, made at run time here, and its writer, compiled once for each
// outline that an instruction can have.
#include "arch/x86/forms.h"
#include "emit/template_bytes.h"
#include "tenon/detail/x64_writer.h"

namespace tenon::emit {
namespace {

namespace planning = x64::planning;

/// A pattern has its operands in this order. `other` goes in VEX.vvvv, or is implied.
enum X86Part : uint8_t { rm_part, reg_part, other_part, constant_part, part_count };

struct X86Parts {
    planning::Choice choice;
    RegisterSource rm, reg, other, index;
    ConstantSource displacement, constant;
    uint8_t scale_shift = 0;
    /// All ones for a byte register.
    uint8_t rm_if_byte = 0, reg_if_byte = 0;
    /// Whether the form takes only some of the registers that its holes can have.
    bool is_picky = false;
};

struct Outline {
    enum Rm : uint8_t { in_opcode, direct, based, indexed } rm;
    /// `simple` has no prefix but REX, no byte register, and no demand on a register.
    enum Kind : uint8_t { simple, legacy, vex } kind;
    bool has_constant;
};

template <Outline outline>
struct X86Pattern final : BytePattern {
    explicit X86Pattern(const X86Parts& given) : parts(given) {}

    [[gnu::flatten]] uint8_t* write(uint8_t* out, const void* arguments) const override {
        using planning::Shape;
        constexpr bool has_memory = outline.rm >= Outline::based;
        constexpr Shape constant_shape{Shape::number};
        planning::Given given[part_count];
        if (outline.has_constant) {
            given[constant_part].constant = parts.constant.value(arguments);
            if (!planning::meets(parts.choice.demands[constant_part], constant_shape, given[constant_part]))
                return write_next(out, arguments);
        }
        uint8_t rm = given[rm_part].number = parts.rm.number(arguments);
        uint8_t reg = given[reg_part].number =
            outline.rm == Outline::in_opcode && outline.kind == Outline::simple ? 0 : parts.reg.number(arguments);
        uint8_t other = given[other_part].number = outline.kind == Outline::simple ? 0 : parts.other.number(arguments);
        uint8_t index = outline.rm == Outline::indexed ? parts.index.number(arguments) : 0;
        int64_t displacement = has_memory ? parts.displacement.value(arguments) : 0;
        if ((rm | reg | other | index) >= 16 || index == x86::rsp.number || !fits_signed(displacement, 32)) [[unlikely]]
            return nullptr;
        given[rm_part].address = {outline.rm == Outline::indexed ? x64::Address::indexed : x64::Address::based, rm,
                                  index, parts.scale_shift, int32_t(displacement)};

        // What the outline says replaces what the form says with constants, and the writer's other cases fold away.
        planning::Choice choice{parts.choice.form};
        planning::Signature signature{0, constant_part};
        x86::Form& form = choice.form;
        form.rm = rm_part, form.reg = reg_part, form.vvvv = other_part;
        form.immediate = outline.has_constant ? uint8_t{constant_part} : x86::Form::absent;
        form.flags = outline.rm == Outline::in_opcode ? 0u : x86::Form::has_modrm;
        form.encoding = outline.kind == Outline::vex ? x86::Encoding::vex : x86::Encoding::legacy;
        form.displacement_shift = 0;
        if (outline.kind != Outline::legacy)
            form.operand_size = 0;
        if (outline.kind == Outline::simple)
            form.prefix = 0;
        if (outline.kind != Outline::simple && parts.is_picky)
            for (unsigned part = has_memory; part < constant_part; ++part)
                if (!planning::meets(parts.choice.demands[part], {Shape::reg},
                                     {part == rm_part    ? rm
                                      : part == reg_part ? reg
                                                         : other}))
                    return write_next(out, arguments);
        // To the writer, one byte register stands for both: all that counts is whether either is above `bl`.
        if (outline.kind == Outline::legacy) {
            given[other_part].number = (rm & parts.rm_if_byte) | (reg & parts.reg_if_byte);
            signature.operands[other_part] = {Shape::reg, x86::gpr8};
        }
        if (has_memory)
            signature.operands[rm_part].kind = Shape::memory;
        return planning::write(out, choice, signature, given, 0);
    }

    X86Parts parts;
};

template <size_t... numbers>
std::unique_ptr<BytePattern> outlined(Outline wanted, const X86Parts& parts, std::index_sequence<numbers...>) {
    std::unique_ptr<BytePattern> pattern;
    auto make_if = [&]<Outline outline> {
        if (outline.rm == wanted.rm && outline.kind == wanted.kind && outline.has_constant == wanted.has_constant)
            pattern = std::make_unique<X86Pattern<outline>>(parts);
    };
    (make_if.template operator()<Outline{Outline::Rm(numbers % 4), Outline::Kind(numbers / 8), numbers / 4 % 2 != 0}>(),
     ...);
    return pattern;
}

// Empty for an operand that the typed layer has no type for. Registers past the 16th are left to the general encoder.
std::optional<planning::Shape> shape_of(const Operand& operand, const OperandSource& source) {
    using planning::Shape;
    if (operand.flags)
        return std::nullopt;
    if (operand.kind == OperandKind::memory) {
        bool is_usual = operand.reg.bank == x86::gpr64 &&
                        (!operand.index || (operand.index.bank == x86::gpr64 && operand.shift < 4));
        return is_usual ? std::optional(Shape{Shape::memory, operand.shape}) : std::nullopt;
    }
    if (operand.kind == OperandKind::immediate && !operand.shape)
        return Shape{source.label ? Shape::label : Shape::number};
    uint8_t bank = operand.reg.bank;
    bool has_sixteen = bank == x86::gpr8 || (bank >= x86::gpr16 && bank <= x86::gpr64) || bank == x86::xmm_bank ||
                       bank == x86::ymm_bank;
    if (operand.kind != OperandKind::reg || operand.shape || !has_sixteen || source.reg.fixed >= 16)
        return std::nullopt;
    return Shape{Shape::reg, bank, source.reg.mask ? 0xffffu : 1u << source.reg.fixed};
}

planning::Plan plan_for(const Instruction& instruction, const planning::Signature& signature) {
    using namespace x86;
    const FormSet* filters = column_at(mnemonic_rows[instruction.mnemonic].filters);
    std::vector<Form> in_mode;
    for (unsigned i = 0; Form form : forms_of(instruction.mnemonic)) {
        if (filters[by_default + unsigned(Mode::bits64)] >> i & 1)
            form.flags &= ~decltype(form.flags){Form::default_size};
        if (filters[by_dialect + 3 * unsigned(Syntax::intel) + unsigned(Mode::bits64)] >> i++ & 1)
            in_mode.push_back(form);
    }
    return planning::plan_for({in_mode, operand_types, false}, signature);
}

std::unique_ptr<BytePattern> pattern_for(const planning::Choice& choice, const planning::Signature& signature,
                                         const Instruction& instruction, OperandSources sources) {
    using x86::Form;
    const Form& form = choice.form;
    bool has_modrm = form.flags & Form::has_modrm;
    if (form.encoding > x86::Encoding::vex || planning::tail_size(choice) != form.immediate_size ||
        (has_modrm && form.rm == Form::absent))
        return nullptr;
    X86Parts parts{{form}};
    if (form.flags & Form::adds_condition)
        parts.choice.form.opcode_bytes += (instruction.condition & 15) << 8 * (form.opcode_size - 1);
    Outline outline{has_modrm ? Outline::direct : Outline::in_opcode};
    bool is_simple = form.operand_size != 2 && !form.prefix, has_other = false;
    for (unsigned i = 0; i < signature.count; ++i) {
        planning::Shape shape = signature.operands[i];
        auto put = [&](X86Part part, RegisterSource& source) {
            source = sources[i].reg;
            parts.choice.demands[part] = choice.demands[i];
        };
        if (shape.kind == planning::Shape::label) {
            int size = form.immediate_size;
            *sources[i].label = {form.flags & Form::relaxes ? nullptr
                                 : size == 1                ? &planning::rel8
                                                            : &planning::rel32,
                                 size, -size};
            parts.choice.form.immediate_size = std::max(size, 1);
        }
        if (shape.kind == planning::Shape::number || shape.kind == planning::Shape::label) {
            if (std::exchange(outline.has_constant, true))
                return nullptr;
            parts.constant = sources[i].constant;
            parts.choice.demands[constant_part] = choice.demands[i];
            continue;
        }
        parts.is_picky |= choice.demands[i].is_needed;
        uint8_t if_byte = shape.kind == planning::Shape::reg && shape.detail == x86::gpr8 ? 0xff : 0;
        if (i == form.rm)
            put(rm_part, parts.rm), parts.rm_if_byte = if_byte;
        if (i == form.reg)
            put(reg_part, parts.reg), parts.reg_if_byte = if_byte;
        if (i != form.rm && i != form.reg) {
            if (std::exchange(has_other, true) || (form.encoding == x86::Encoding::vex) != (i == form.vvvv))
                return nullptr;
            is_simple &= !sources[i].reg.mask;
            put(other_part, parts.other);
        }
        if (const Operand& operand = instruction.operands[i]; shape.kind == planning::Shape::memory) {
            outline.rm = operand.index ? Outline::indexed : Outline::based;
            parts.index = sources[i].index, parts.scale_shift = operand.shift, parts.displacement = sources[i].constant;
        }
    }
    is_simple &= !parts.is_picky && !parts.rm_if_byte && !parts.reg_if_byte;
    outline.kind = form.encoding == x86::Encoding::vex ? Outline::vex : is_simple ? Outline::simple : Outline::legacy;
    return outlined(outline, parts, std::make_index_sequence<24>());
}

} // namespace

std::unique_ptr<BytePattern> x86_64_pattern(const Instruction& instruction, OperandSources sources) {
    if (instruction.flags || instruction.operand_count > x86::Form::max_operands)
        return nullptr;
    planning::Signature signature{0, instruction.operand_count};
    for (unsigned i = 0; i < signature.count; ++i) {
        std::optional<planning::Shape> shape = shape_of(instruction.operands[i], sources[i]);
        if (!shape)
            return nullptr;
        signature.operands[i] = *shape;
    }
    const planning::Plan plan = plan_for(instruction, signature);
    std::unique_ptr<BytePattern> first, *link = &first;
    for (unsigned i = 0; plan.way == detail::Way::inlined && i < plan.count; ++i) {
        if (!(*link = pattern_for(plan.choices[i], signature, instruction, sources)))
            break;
        link = &(*link)->next;
    }
    return first;
}

} // namespace tenon::emit
