// Works out, while a program is compiled, which forms an x86-64 instruction with operands of certain types may take,
// and what is left to ask of their values.
#pragma once

#include "tenon/detail/typed.h"
#include "tenon/detail/x86_classes.h"

#include <span>

namespace tenon::x64::planning {

using detail::Way;
using x86::Form;
using x86::Role;

/// What an operand's type says.
struct Shape {
    /// `untyped` is an `Operand` or a `Register`.
    enum Kind : uint8_t { wrong, reg, memory, number, label, untyped };

    Kind kind = wrong;
    /// A register's Bank, or the Size of an access.
    uint8_t detail = 0;
    /// A bit for each number that a register can have.
    uint32_t numbers = 0;
};

struct Signature {
    /// As in `Instruction::flags`.
    uint64_t prefix = 0;
    unsigned count = 0;
    std::array<Shape, Form::max_operands> operands = {};
};

/// What a form asks of one operand's value.
struct Demand {
    /// A bit for each register number that fits, or for each Class of a constant.
    uint64_t allowed = 0;
    /// Whether it can fail at all.
    bool is_needed = false;
    /// Any constant with this many bits and a sign fits, and `allowed` has only the other classes.
    uint8_t signed_width = 0;
    /// The one constant that fits.
    uint8_t fixed = x86::OperandType::any;
};

struct Choice {
    Form form = {};
    std::array<Demand, Form::max_operands> demands = {};
    /// The register that goes in the last byte.
    uint8_t in_immediate = Form::absent;
    /// Whether each operand goes where the inline writer can put it.
    bool has_plain_roles = true;
};

struct Plan {
    static constexpr unsigned most_choices = 6;

    Way way = Way::refused;
    unsigned count = 0;
    /// The first whose demands are met is used.
    std::array<Choice, most_choices> choices = {};
};

inline constexpr x86::RegisterClasses register_classes = x86::make_register_classes(true);

/// The classes of the constants that have this many bits with their sign. Each holds a power of two, or a neighbour.
constexpr uint64_t signed_classes(unsigned width) {
    uint64_t classes = 0;
    for (unsigned bit = 0; bit < width; ++bit) {
        auto highest = static_cast<int64_t>(low_mask(bit));
        for (int64_t constant : {highest, -highest, ~highest, highest / 2 + 1})
            classes |= uint64_t{1} << x86::constant_class(constant);
    }
    return classes;
}
inline constexpr uint64_t signed8 = signed_classes(8), signed32 = signed_classes(32), constants = signed_classes(64);

/// The values of such an operand that the type takes, as in `Demand::allowed`. 1 where there is nothing to tell apart.
constexpr uint64_t allowed_by(const Form& form, const x86::OperandType& type, Shape shape) {
    uint64_t allowed = 0;
    switch (shape.kind) {
    case Shape::reg:
        for (unsigned number = 0; number < 32; ++number)
            if (shape.numbers >> number & 1 && (type.fixed == type.any || type.fixed == number))
                allowed |= (type.classes >> (register_classes[number << 8 | shape.detail] & x86::class_bits) & 1)
                           << number;
        return allowed;
    case Shape::memory:
        if (type.role != Role::rm ||
            (form.flags & Form::exact_size && shape.detail && shape.detail != form.memory_size))
            return 0;
        return type.classes >> (x86::is_memory + shape.detail) & 1;
    case Shape::number: return type.role == Role::relative ? 0 : type.classes & constants;
    case Shape::label: return type.role == Role::relative;
    default: return shape.kind == Shape::untyped;
    }
}

/// False if the form takes no operands of these types.
constexpr bool fill_demands(Choice& choice, const Signature& signature, const x86::OperandType* operand_types) {
    const Form& form = choice.form;
    if (form.operand_count != signature.count)
        return false;
    for (uint8_t i = 0; i < signature.count; ++i) {
        const x86::OperandType& type = operand_types[form.types[i]];
        Shape shape = signature.operands[i];
        Demand& demand = choice.demands[i];
        if (!(demand.allowed = allowed_by(form, type, shape)))
            return false;
        demand.is_needed = demand.allowed != (shape.kind == Shape::reg      ? shape.numbers
                                              : shape.kind == Shape::number ? constants
                                                                            : 1);
        demand.fixed = shape.kind == Shape::number ? type.fixed : type.any;
        choice.in_immediate = type.role == Role::in_immediate ? i : choice.in_immediate;
        choice.has_plain_roles &= type.role == Role::implied ||
                                  (shape.kind == Shape::number ? i == form.immediate : type.role <= Role::relative);
    }
    if (signature.prefix == x86::flag::lock)
        return form.flags & Form::lockable && signature.operands[form.rm].kind != Shape::reg;
    return !signature.prefix || form.flags & Form::repeatable;
}

/// Whether the inline writer knows all that the form needs. What it has not heard of is left to the general encoder.
constexpr bool has_plain_encoding(const Form& form, const Signature& signature) {
    constexpr uint64_t known = Form::has_modrm | Form::adds_condition | Form::signed_immediate | Form::relaxes |
                               Form::ambiguous | Form::irregular | Form::lockable | Form::repeatable | Form::branches |
                               Form::default_size | Form::uses_stack | Form::ends_in_condition | Form::maskable |
                               Form::rounds | Form::suppresses | Form::needs_vl | Form::reversible |
                               Form::relative_target | Form::exact_size;
    bool is_promoted = form.encoding == x86::Encoding::evex && form.map == 4;
    return !(form.flags & ~known) && form.encoding <= x86::Encoding::evex && !is_promoted &&
           form.address_size % 8 == 0 && !(signature.prefix && form.prefix);
}

constexpr bool covers(const Choice& earlier, const Choice& later) {
    for (unsigned i = 0; i < Form::max_operands; ++i)
        if (later.demands[i].allowed & ~earlier.demands[i].allowed || earlier.demands[i].fixed != x86::OperandType::any)
            return false;
    return true;
}

constexpr void add_choice(Plan& plan, const Choice& choice, const Signature& signature) {
    for (unsigned i = 0; i < plan.count; ++i)
        if (covers(plan.choices[i], choice))
            return;
    if (plan.count == Plan::most_choices || !choice.has_plain_roles || !has_plain_encoding(choice.form, signature))
        plan.way = Way::general;
    else
        plan.choices[plan.count++] = choice;
}

/// The forms that take operands of these types, in order of preference.
struct Candidates {
    unsigned count = 0;
    std::array<Choice, 24> choices = {};
};

/// A mnemonic's forms in Intel syntax and 64-bit mode. `default_size` is left only on those that are not of the mode's
/// usual size.
struct Forms {
    std::span<const Form> all;
    const x86::OperandType* operand_types;
    /// The name gives the size.
    bool has_suffix;
};

constexpr Candidates candidates_for(const Forms& forms, const Signature& signature, bool with_unusual) {
    Candidates found;
    for (size_t i = 0; i < forms.all.size() && found.count < std::size(found.choices); ++i) {
        Choice choice{forms.all[i]};
        if ((with_unusual || !(choice.form.flags & Form::default_size)) &&
            fill_demands(choice, signature, forms.operand_types))
            found.choices[found.count++] = choice;
    }
    return found;
}

/// A two-byte VEX prefix can extend the register in the reg field but not the one in r/m, so a move from a high
/// register to a low one takes the form that stores.
constexpr void add_reversed(Plan& plan, const Form& load, const Candidates& found, const Signature& signature) {
    for (unsigned i = 0; i < found.count; ++i)
        if (Choice store = found.choices[i]; store.form.rm == 0 && store.form.encoding == load.encoding) {
            store.demands[load.rm] = {store.demands[load.rm].allowed & 0xff00, true};
            store.demands[load.reg] = {store.demands[load.reg].allowed & 0xff, true};
            return add_choice(plan, store, signature);
        }
}

constexpr Plan plan_for(const Forms& forms, const Signature& signature) {
    bool has_size = forms.has_suffix, has_memory = false, is_untyped = false, has_label = false;
    for (Shape shape : signature.operands) {
        has_memory |= shape.kind == Shape::memory;
        has_size |= shape.kind == Shape::memory && shape.detail;
        has_label |= shape.kind == Shape::label;
        is_untyped |= shape.kind == Shape::untyped;
    }
    Candidates found = candidates_for(forms, signature, false);
    if (!found.count && (has_size || is_untyped))
        found = candidates_for(forms, signature, true);
    if (!found.count || is_untyped)
        return {found.count && !has_label ? Way::general : Way::refused};

    Plan plan{Way::inlined};
    const Form& first = found.choices[0].form;
    bool needs_size = !has_size && first.flags & Form::ambiguous && (has_memory || !first.memory_size);
    for (unsigned i = 0; i < found.count; ++i) {
        const Form& form = found.choices[i].form;
        if (needs_size && (form.memory_size != first.memory_size || form.operand_size != first.operand_size))
            return {};
        if (form.flags & Form::reversible && form.encoding == x86::Encoding::vex && !has_memory)
            add_reversed(plan, form, found, signature);
        add_choice(plan, found.choices[i], signature);
    }
    // Most constants can be told by one comparison.
    for (Choice& choice : plan.choices)
        for (unsigned i = 0; i < signature.count; ++i)
            if (Demand& demand = choice.demands[i]; signature.operands[i].kind == Shape::number) {
                demand.signed_width = !(signed32 & ~demand.allowed) ? 32 : !(signed8 & ~demand.allowed) ? 8 : 0;
                demand.allowed &= ~(demand.signed_width == 32 ? signed32 : demand.signed_width ? signed8 : 0);
            }
    return plan.way == Way::general && has_label ? Plan{} : plan;
}

} // namespace tenon::x64::planning
