#include "target/arm/match.h"

#include "target/arm/fasmarm.h"
#include "target/arm/packer.h"

namespace tenon::arm {
namespace {

uint32_t register_class(const Operand& operand) {
    unsigned number = operand.reg.number;
    if (operand.reg.bank == core_bank) {
        if (number > 15 || operand.flags & ~writes_back)
            return 0;
        if (operand.shift) {
            bool by_register = operand.index.bank == core_bank && operand.index.number < 16;
            return operand.flags ? 0 : by_register ? shifted_by_register_class : operand.index ? 0 : shifted_class;
        }
        return operand.flags ? updated_class : 1u << number;
    }
    bool has_lanes = operand.flags & (has_lane | has_all_lanes);
    if (operand.shift || operand.flags & ~(has_lane | has_all_lanes) || number > 31)
        return 0;
    switch (operand.reg.bank) {
    case single_bank: return has_lanes ? lane_class : single_class;
    case double_bank: return has_lanes ? lane_class : double_class;
    case quad_bank: return number > 15 || has_lanes ? 0 : quad_class;
    case coprocessor_bank: return number > 15 || has_lanes ? 0 : coprocessor_class;
    default: return number > 15 || has_lanes || !operand.reg ? 0 : coprocessor_register_class;
    }
}

// The core registers that the operands from `first` on name. With `pair`, a lone register stands for two.
uint32_t named_registers(const Instruction& instruction, unsigned first, bool pair) {
    uint32_t set = 0;
    unsigned count = 0;
    for (unsigned i = first; i + 1 < instruction.operand_count; ++i, ++count)
        set |= 1u << instruction.operands[i].reg.number;
    return pair && count == 1 ? set * 3 : set;
}

bool moves_pair(const Instruction& instruction) {
    auto mnemonic = Mnemonic(instruction.mnemonic);
    return mnemonic == Mnemonic::ldrd || mnemonic == Mnemonic::strd || mnemonic == Mnemonic::strexd ||
           mnemonic == Mnemonic::stlexd;
}

} // namespace

uint32_t class_of(const Operand& operand) {
    switch (operand.kind) {
    case OperandKind::reg: return register_class(operand);
    case OperandKind::immediate:
        return operand.flags & is_literal ? literal_class : operand.flags & writes_back ? updated_class : number_class;
    case OperandKind::real: return operand.flags & is_literal ? literal_class : real_class;
    case OperandKind::memory: {
        bool valid = operand.reg.bank == core_bank && operand.index.bank <= core_bank &&
                     (operand.reg.number | operand.index.number) < 16;
        return valid ? memory_class : 0;
    }
    case OperandKind::list: return operand.reg.bank == core_bank ? core_list_class : vector_list_class;
    case OperandKind::condition:
    case OperandKind::keyword: return keyword_class;
    default: return 0;
    }
}

// Where the architecture leaves the result open but old processors are known to do something, GNU as only warns.
[[gnu::noinline]] bool passes_checks(const Instruction& instruction, bool thumb, Match& match) {
    uint32_t rules = match.form->rules;
    const Operand &first = instruction.operands[0], &last = instruction.operands[instruction.operand_count - 1];
    auto object = [&](const char* why, bool refuse) {
        match.remark = why;
        return !refuse;
    };
    uint32_t base = 1u << (last.reg.number & 15);
    if (rules & rule::transfers && last.flags & (writes_back | post_index) &&
        base & named_registers(instruction, 0, moves_pair(instruction)))
        return object("the base register is written back, so it must not also be transferred", thumb);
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
            if ((operand.reg == pc && operand.kind != OperandKind::list) || match.target)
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

uint32_t circumstances_of(const Instruction& instruction, const Context& context) {
    uint32_t all = context.circumstances;
    bool sets = instruction.flags & set_flags;
    all |= sets ? rule::sets : rule::keeps;
    if (!context.thumb) {
        all |= instruction.condition ? 0 : rule::other_condition;
        return instruction.flags & (all & rule::fasm ? narrow : narrow | wide) ? all : all | rule::wide;
    }
    if (sets != context.in_block || (all & rule::divided && !context.in_block))
        all |= rule::natural;
    if (!(instruction.flags & wide))
        all |= rule::narrow;
    all |= instruction.flags & narrow ? rule::thrifty : rule::wide;
    if (!context.in_block)
        all |= rule::outside;
    return all | (!context.in_block && is_conditional(instruction) ? rule::own_condition : rule::other_condition);
}

[[gnu::noinline]] Misfit pack(const Slot& slot, const Instruction& instruction, unsigned index, Match& match) {
    return Packer(slot, instruction, index, instruction.operands[index], match).pack();
}

namespace {

// The search for a form is compiled once for any operands, and once for each usual pattern of them.

struct AnyOperands {
    const Instruction& instruction;

    unsigned count() const { return instruction.operand_count; }
    const Operand& operator[](unsigned index) const { return instruction.operands[index]; }
    Misfit pack_into(const Slot& slot, unsigned index, Match& match) const {
        return pack(slot, instruction, index, match);
    }
};

/// Plain core registers, constants, and addresses that are the one plus the other.
template <OperandKind... kinds>
struct UsualOperands {
    const Instruction& instruction;

    static constexpr unsigned count() { return sizeof...(kinds); }
    /// A copy, in which the compiler sees what it lacks.
    Operand operator[](unsigned index) const {
        const Operand& given = instruction.operands[index];
        OperandKind kind = std::array{kinds...}[index];
        return {.kind = kind,
                .reg = kind == OperandKind::immediate ? Register() : r(given.reg.number & 15),
                .value = kind == OperandKind::reg ? 0 : given.value.constant};
    }
    Misfit pack_into(const Slot& slot, unsigned index, Match& match) const {
        Operand operand = (*this)[index];
        Packer packer(slot, instruction, index, operand, match);
        std::optional<Misfit> misfit = operand.kind == OperandKind::reg ? packer.pack_usual<OperandKind::reg>()
                                       : operand.kind == OperandKind::immediate
                                           ? packer.pack_usual<OperandKind::immediate>()
                                           : packer.pack_usual<OperandKind::memory>();
        if (misfit) [[likely]]
            return *misfit;
        Match copy = match; // So that `match` can stay in registers.
        Misfit other = pack(slot, instruction, index, copy);
        match = copy;
        return other;
    }
};

/// The operand's kind if nothing else is special about it, and otherwise `none`.
[[gnu::always_inline]] inline OperandKind usual_kind(const Operand& operand) {
    constexpr uint64_t register_number = uint64_t{15} << 8 * (offsetof(Operand, reg) + 1);
    auto kind = static_cast<uint64_t>(operand.kind);
    uint64_t bank = operand.kind == OperandKind::immediate ? 0 : core_bank << 8 * offsetof(Operand, reg);
    uint64_t rest = (load<uint64_t>(&operand) & ~register_number) ^ (kind | bank);
    return !(rest | operand.flags) && operand.value.is_constant() ? operand.kind : OperandKind::none;
}

template <typename Operands>
[[gnu::flatten, gnu::noinline]] Match search(Operands operands, const Context& context, const Form* after) {
    const Instruction& instruction = operands.instruction;
    const unsigned count = operands.count();
    uint32_t classes[Instruction::max_operands];
    classes[0] = ~0u;
#pragma GCC unroll 3
    for (unsigned i = 0; i < count; ++i)
        classes[i] = class_of(operands[i]);
    uint32_t first_class = classes[0], last_class = classes[count - (count != 0)];
    uint32_t unmet = rule::circumstances & ~circumstances_of(instruction, context);
    bool outgrew_narrow = false;

    const MnemonicRow& row = row_of(instruction);
    const Form* end = form_table + row.end[context.thumb];
    for (const Form* form = after ? after + 1 : form_table + row.begin[context.thumb]; form != end; ++form) {
        if (!(form->outer_classes[1] & last_class) || form->rules & unmet || !(form->outer_classes[0] & first_class))
            continue;
        unsigned omitted = omitted_operands(*form, instruction);
        if (omitted > 1 || !takes_types(*form, instruction))
            continue;
        // The operand that is left out is the second, and the first stands in for it.
        auto slot_of = [&](unsigned i) -> const Slot& { return slot_table[form->slots[i ? i + omitted : 0]]; };
        bool fits = !omitted || slot_table[form->slots[1]].classes & first_class;
        for (unsigned i = 1; i + 1 < count; ++i)
            fits &= (slot_of(i).classes & classes[i]) != 0;
        if (!fits)
            continue;

        Match match{form, form->bits, form->needs};
        Misfit misfit = count ? operands.pack_into(slot_of(0), 0, match) : Misfit::none;
        if (omitted && misfit == Misfit::none)
            misfit = operands.pack_into(slot_table[form->slots[1]], 0, match);
#pragma GCC unroll 2
        for (unsigned i = 1; i < count; ++i)
            if (misfit == Misfit::none)
                misfit = operands.pack_into(slot_of(i), i, match);
        if (form->rules & rule::relaxes && (misfit == Misfit::value || match.postponed) &&
            !(unmet & (rule::wide | rule::unrestricted)) && context.features & feature::v6t2) {
            outgrew_narrow = true;
            continue;
        }
        if (misfit != Misfit::none || match.needs & ~context.features)
            continue;
        if (form->rules & rule::checks) {
            Match checked{.form = form, .target = match.target, .remark = match.remark};
            if (!passes_checks(instruction, context.thumb, checked))
                continue;
            match.remark = checked.remark;
        }
        if (form->rules & rule::s && instruction.flags & set_flags)
            match.bits |= 1 << 20;
        match.outgrew_narrow = outgrew_narrow && form->size == 4;
        return match;
    }
    return {};
}

} // namespace

Match find_form(const Instruction& instruction, const Context& context, const Form* after) {
    if (context.classes) [[unlikely]]
        return find_form_in_classes(instruction, context, after);
    constexpr OperandKind R = OperandKind::reg, I = OperandKind::immediate, M = OperandKind::memory;
    const Operand* operands = instruction.operands;
    unsigned count = instruction.operand_count;
    if (count - 2 < 2 && usual_kind(operands[0]) == R && context.shortcuts) {
        auto second = usual_kind(operands[1]);
        if (count == 2 && second == M)
            return search(UsualOperands<R, M>{instruction}, context, after);
        if (count == 2 && second == I)
            return search(UsualOperands<R, I>{instruction}, context, after);
        if (count == 2 && second == R)
            return search(UsualOperands<R, R>{instruction}, context, after);
        auto third = count == 3 && second == R ? usual_kind(operands[2]) : OperandKind::none;
        if (third == I)
            return search(UsualOperands<R, R, I>{instruction}, context, after);
        if (third == R)
            return search(UsualOperands<R, R, R>{instruction}, context, after);
        if (third == M)
            return search(UsualOperands<R, R, M>{instruction}, context, after);
    }
    return search(AnyOperands{instruction}, context, after);
}

} // namespace tenon::arm
