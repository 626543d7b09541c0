// AArch64's patterns: a word in which all that the text gave is packed already, and the fields that arguments fill.
#include "arch/aarch64/forms.h"
#include "emit/template_bytes.h"
#include "tenon/detail/aarch64_hazards.h"

namespace tenon::emit {
namespace {

using A64 = aarch64::Isa;

constexpr isa::Context any_processor{aarch64::every_feature};

struct A64Parts {
    struct RegisterPart {
        RegisterSource source;
        isa::RegisterField field;
    };

    uint32_t word = 0;
    unsigned register_count = 0;
    RegisterPart registers[4] = {};
    /// The one constant that an argument changes, if `slot` is set. Its operand is the first of `operands`.
    ConstantSource constant;
    const aarch64::Slot* slot = nullptr;
    unsigned operand_count = 0;
    Operand operands[2] = {};
};

enum class Constant : uint8_t { none, field, coded };

template <unsigned register_count, Constant constant>
struct A64Pattern final : BytePattern {
    explicit A64Pattern(const A64Parts& given) : parts(given) {}

    uint8_t* write(uint8_t* out, const void* arguments) const override {
        uint32_t word = parts.word;
        if (constant == Constant::field) {
            int64_t number = parts.constant.value(arguments);
            if (!parts.slot->number.fits(number))
                return write_next(out, arguments);
            word |= parts.slot->number.insert(number);
        } else if (constant == Constant::coded) {
            Operand operands[] = {parts.operands[0], parts.operands[1]};
            operands[0].value.constant = parts.constant.value(arguments);
            A64::Match match{.word = word};
            if (A64::codecs[parts.slot->codec].pack(
                    {*parts.slot, operands[0], {operands, parts.operand_count}, any_processor, match}) !=
                isa::Misfit::none)
                return write_next(out, arguments);
            word = match.word;
        }
#pragma GCC unroll 4
        for (unsigned i = 0; i != register_count; ++i) {
            const A64Parts::RegisterPart& part = parts.registers[i];
            unsigned number = part.source.number(arguments);
            if (!part.field.fits(number)) [[unlikely]]
                return write_next(out, arguments);
            word |= (number & part.field.mask) * part.field.spread;
        }
        store(out, word);
        return out + 4;
    }

    A64Parts parts;
};

/// For a form whose operands depend on each other. It packs them all again each time.
struct WholeFormPattern final : BytePattern {
    WholeFormPattern(const aarch64::Form& its_form, isa::Operands given, OperandSources given_sources)
        : form(its_form) {
        std::ranges::copy(given, operands);
        std::ranges::copy(given_sources, sources);
    }

    uint8_t* write(uint8_t* out, const void* arguments) const override {
        union Uninitialised {
            Uninitialised() {}
            Operand operands[Instruction::max_operands];
        } filled;
        for (unsigned i = 0; i < form.use_count; ++i) {
            Operand& operand = *std::construct_at(&filled.operands[i], operands[i]);
            operand.reg.number = sources[i].reg.number(arguments);
            operand.index.number = sources[i].index.number(arguments);
            operand.value.constant = sources[i].constant.value(arguments);
        }
        A64::Match match;
        if (isa::pack<A64>(form, {filled.operands, form.use_count}, any_processor, match).misfit != isa::Misfit::none)
            return write_next(out, arguments);
        store(out, match.word);
        return match.pending ? nullptr : out + 4;
    }

    const aarch64::Form& form;
    Operand operands[Instruction::max_operands];
    OperandSource sources[Instruction::max_operands];
};

/// Comes before the pattern of a pair or of a write-back. It gives up on any that could be unpredictable, whichever
/// of the two this one is, and leaves the exact rule to the general encoder.
struct HazardGuard final : BytePattern {
    HazardGuard(isa::Operands given, OperandSources sources) : count(aarch64::base_position(given) + 1) {
        std::copy_n(sources.begin(), std::size(registers), registers);
    }

    uint8_t* write(uint8_t* out, const void* arguments) const override {
        Operand operands[std::extent_v<decltype(registers)>];
        for (size_t i = 0; i < std::size(registers); ++i)
            operands[i].reg.number = registers[i].reg.number(arguments);
        operands[1].kind = count == 2 ? OperandKind::memory : OperandKind::reg;
        return aarch64::is_unpredictable(aarch64::checks_pair | aarch64::checks_base, operands)
                   ? nullptr
                   : write_next(out, arguments);
    }

    unsigned count;
    OperandSource registers[3];
};

bool can_be_guarded(aarch64::Hazard hazard) {
    using enum aarch64::Hazard;
    return hazard == load_pair || hazard == write_back || hazard == load_pair_write_back;
}

template <unsigned register_count = 0>
std::unique_ptr<BytePattern> counted(const A64Parts& parts) {
    if constexpr (register_count < std::extent_v<decltype(parts.registers)>)
        if (parts.register_count > register_count)
            return counted<register_count + 1>(parts);
    if (!parts.slot)
        return std::make_unique<A64Pattern<register_count, Constant::none>>(parts);
    if (parts.slot->codec)
        return std::make_unique<A64Pattern<register_count, Constant::coded>>(parts);
    return std::make_unique<A64Pattern<register_count, Constant::field>>(parts);
}

// These look at no register's number, and at no other operand but a shift that follows.
bool is_self_contained(const aarch64::Slot& slot) {
    using namespace aarch64;
    constexpr decltype(&pack_shift) packs[] = {pack_arithmetic, pack_bitmask,       pack_inverted_bitmask,
                                               pack_move_wide,  pack_move_inverted, pack_shift,
                                               pack_left_shift, pack_inverse,       pack_index,
                                               pack_list,       pack_float8};
    return !slot.codec || std::ranges::count(packs, A64::codecs[slot.codec].pack);
}

bool is_nearby_label(const aarch64::Slot& slot) {
    return slot.details.role == aarch64::Role::label && slot.details.use != aarch64::Use::adrp;
}

enum class Verdict : uint8_t { fits, never_fits, too_odd };

Verdict take_register(A64Parts& parts, const isa::RegisterField& field, RegisterSource source) {
    if (!source.mask) {
        parts.word |= field ? field.insert(source.fixed) : 0;
        return !field || field.fits(source.fixed) ? Verdict::fits : Verdict::never_fits;
    }
    if (!field.mask || parts.register_count == std::size(parts.registers))
        return Verdict::too_odd;
    parts.registers[parts.register_count++] = {source, field};
    return Verdict::fits;
}

Verdict take_constant(A64Parts& parts, const aarch64::Slot& slot, isa::Operands rest, ConstantSource source) {
    if (source.factor) {
        if (parts.slot || !(slot.codec || slot.number))
            return Verdict::too_odd;
        parts.slot = &slot, parts.constant = source, parts.operand_count = std::min<size_t>(rest.size(), 2);
        std::copy_n(rest.begin(), parts.operand_count, parts.operands);
        return Verdict::fits;
    }
    aarch64::Slot value_alone = slot;
    value_alone.reg = value_alone.index = {};
    A64::Match match{.word = parts.word};
    if (isa::pack_slot<A64>(value_alone, rest[0], rest, any_processor, match) != isa::Misfit::none)
        return Verdict::never_fits;
    parts.word = match.word;
    return match.pending ? Verdict::too_odd : Verdict::fits;
}

Verdict take_operands(A64Parts& parts, const aarch64::Form& form, isa::Operands operands, OperandSources sources) {
    if (form.rules || (form.details.hazard != aarch64::Hazard::none && !can_be_guarded(form.details.hazard)))
        return Verdict::too_odd;
    for (unsigned i = 0; i < operands.size(); ++i)
        if (const aarch64::Slot& slot = aarch64::slot_at(form, i);
            slot.tie != slot.untied || !(sources[i].label ? is_nearby_label(slot) : is_self_contained(slot)))
            return Verdict::too_odd;
    for (unsigned i = 0; i < operands.size(); ++i) {
        const aarch64::Slot& slot = aarch64::slot_at(form, i);
        if (sources[i].label) {
            *sources[i].label = {&slot.number, 4};
            continue;
        }
        if (slot.codec && i + 1 < operands.size() && operands[i + 1].kind == OperandKind::shift &&
            sources[i + 1].constant.factor)
            return Verdict::too_odd;
        for (Verdict verdict :
             {take_register(parts, slot.reg, sources[i].reg), take_register(parts, slot.index, sources[i].index),
              take_constant(parts, slot, operands.subspan(i), sources[i].constant)})
            if (verdict != Verdict::fits)
                return verdict;
    }
    return Verdict::fits;
}

} // namespace

std::unique_ptr<BytePattern> aarch64_pattern(const Instruction& instruction, OperandSources sources) {
    const aarch64::Form* form = instruction.flags ? nullptr : aarch64::first_form_of(instruction);
    std::unique_ptr<BytePattern> first, *link = &first;
    for (uint64_t key = form ? form->key : 0; form && form->key == key; ++form) {
        A64Parts parts{form->bits | instruction.condition};
        Verdict verdict = take_operands(parts, *form, isa::operands_of(instruction), sources);
        if (verdict == Verdict::too_odd) {
            if (form->rules || form->details.hazard != aarch64::Hazard::none || instruction.condition ||
                std::ranges::any_of(sources, &OperandSource::label))
                break;
            link = &(*link = std::make_unique<WholeFormPattern>(*form, isa::operands_of(instruction), sources))->next;
        }
        if (can_be_guarded(form->details.hazard))
            link = &(*link = std::make_unique<HazardGuard>(isa::operands_of(instruction), sources))->next;
        if (verdict == Verdict::fits)
            link = &(*link = counted(parts))->next;
    }
    return first;
}

} // namespace tenon::emit
