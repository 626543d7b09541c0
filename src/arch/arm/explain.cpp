// Says why an instruction fits no form. Every form is tried again, and the one that came closest gives the message.
#include "arch/arm/codecs.h"
#include "arch/arm/fasmarm.h"
#include "arch/arm/names.h"
#include "arch/wording.h"

#include <algorithm>
#include <vector>

namespace tenon::arm {
namespace {

/// Where a form failed, from the furthest miss to the nearest.
enum class Stage : uint8_t { count, classes, types, circumstances, features, shape, checks, value };

struct Attempt {
    const Form* form;
    Stage stage;
    const Slot* slot = nullptr;
    unsigned operand = 0;
    Match match = {};
    /// False if the form would be out of the question even with other operands.
    bool available = true;

    SlotKind kind() const { return slot->details.kind; }
    uint32_t classes() const { return classes_like(*slot, form->class_at(operand)); }

    // A form that lacks only a feature or a suffix tells more than one whose operands are of the wrong shape.
    unsigned rank() const {
        if (stage <= Stage::types)
            return 8 * unsigned(stage) + operand;
        if (stage == Stage::circumstances || stage == Stage::features)
            return 100 + unsigned(stage);
        if (!available)
            return 30 + operand;
        return stage == Stage::shape ? 40 + operand : 110 + 8 * unsigned(stage) + operand;
    }
};

// For an operand that is only like the slot's class. The registers' fields and ties have no remarks of their own.
Misfit try_slot(const Packing& packing) {
    const auto& [slot, operand, operands, context, match] = packing;
    SlotKind kind = slot.details.kind;
    bool has_option_in_vain = operand.flags & has_option && !(slot.details.modes & option_mode);
    if (kind == SlotKind::offset && (operand.index || has_option_in_vain))
        return refuse(packing, "the offset must be a constant");
    if (kind == SlotKind::indexed && !operand.index)
        return refuse(packing, "the offset must be a register");
    if (kind == SlotKind::vector && operand.reg.bank != slot.details.bank)
        return refuse(packing);
    bool is_beyond_mve = (operand.reg.bank == quad_bank && slot.reg && !slot.reg.fits(operand.reg.number)) ||
                         (operand.index.bank == quad_bank && !slot.index.fits(operand.index.number));
    if (is_beyond_mve && (kind != SlotKind::lane || slot.details.bank == quad_bank))
        return refuse(packing, "MVE has only q0 to q7");
    if (kind == SlotKind::vector && operand.reg.bank == coprocessor_bank && !slot.reg.fits(operand.reg.number))
        return refuse(packing, "CDE has only the coprocessors p0 to p7");
    if (kind == SlotKind::lane && slot.details.bank == quad_bank && slot.number.low == slot.number.high &&
        isa::pack_slot<Isa>(slot, operand, operands, context, match) != Misfit::none)
        return refuse(packing, "the lanes must be 2 and 0, or 3 and 1, of one Q register");
    if (kind == SlotKind::successor && operand.reg.number != operands[slot.tie].reg.number + 1)
        return refuse(packing, "this must be the next register");
    if (slot.tie == 0 && kind != SlotKind::successor && operand.reg != operands[0].reg)
        return refuse(packing, "this must be the same as the first register");
    if (kind == SlotKind::lane && pack_lane(packing) == Misfit::shape)
        return Misfit::shape;
    if (kind == SlotKind::lane && !slot.reg.fits(operand.reg.number))
        return refuse(packing, slot.reg.fits(8)
                                   ? "with elements of this size, only the first 16 registers have lanes here"
                                   : "with elements of this size, only the first 8 registers have lanes here");
    if (kind == SlotKind::offset && slot.reg.fits(operand.reg.number))
        return pack_offset(packing);
    if (kind == SlotKind::indexed && operand.flags & subtracted && slot.details.up == nowhere)
        return pack_indexed(packing);
    return isa::pack_slot<Isa>(slot, operand, operands, context, match);
}

Attempt attempt_form(const Form& form, const Instruction& instruction, const Context& context) {
    if (form.operand_count() != instruction.operand_count)
        return {&form, Stage::count};
    std::span uses(form.uses, form.use_count);
    for (isa::SlotUse use : uses) {
        Attempt attempt{&form, Stage::classes, &Isa::slots[use.slot], use.operand};
        const Operand& operand = instruction.operands[use.operand];
        unsigned given = Isa::class_of(operand);
        if (given == isa::invalid_class || !(attempt.classes() >> given & 1) ||
            (attempt.kind() == SlotKind::core && !attempt.slot->reg.fits(operand.reg.number)))
            return attempt;
    }
    if (!Isa::admits(form, instruction))
        return {&form, Stage::types};
    bool in_place = !(form.rules & unmet_rules(instruction, context));
    bool available = in_place && context.features.has_all(needs_of(form));
    Match match{{&form, form.bits}};
    for (isa::SlotUse use : uses) {
        const Slot& slot = Isa::slots[use.slot];
        Misfit misfit =
            try_slot({slot, instruction.operands[use.operand], isa::operands_of(instruction), context, match});
        if (misfit != Misfit::none)
            return {&form, misfit == Misfit::shape ? Stage::shape : Stage::value, &slot, use.operand, match, available};
    }
    note_registers(instruction, match);
    if (form.rules & rule::checks && !passes_checks(instruction, context.thumb, match))
        return {&form,   Stage::checks,
                nullptr, 0,
                match,   available && !(form.rules & rule::base_listed && context.features & feature::v6t2)};
    return {&form, in_place ? Stage::features : Stage::circumstances, nullptr, 0, match};
}

std::string describe_registers(uint32_t set) {
    if (set == 0x1555)
        return "an even register from r0 to r12";
    Alternatives parts;
    for (unsigned first = 0; first < 16; ++first) {
        if (!(set >> first & 1))
            continue;
        unsigned last = first < 13 ? std::min(first + std::countr_one(set >> first) - 1, 12u) : first;
        parts.add(register_name(r(first)) + (last > first ? " to " + register_name(r(last)) : ""));
        first = last;
    }
    return parts.text();
}

std::string describe_unit_registers(const Slot& slot) {
    auto name = [&](int number) { return register_name({slot.details.bank, uint8_t(number)}); };
    int first = std::countr_zero(registers_of(slot)), last = std::bit_width(registers_of(slot)) - 1;
    return first == last ? name(first) : name(first) + " to " + name(last);
}

int count_of(const FeatureSet& features) { return std::popcount(features.word(0)) + std::popcount(features.word(1)); }

std::string describe_classes(uint32_t classes, uint16_t core) {
    // clang-format off
    constexpr std::pair<uint32_t, const char*> names[] = {
        {takes_single, "an S register"}, {takes_double, "a D register"}, {takes_quad, "a Q register"},
        {takes_lane, "a lane"}, {takes_coprocessor, "a coprocessor"}, {takes_coprocessor_register, "a coprocessor register"},
        {takes_shifted, "a register shifted by a constant"}, {takes_number | takes_real, "a value"}, {takes_literal, "`=value`"},
        {takes_memory | takes_vector_indexed | takes_vector_based, "an address in brackets"}, {takes_core_list, "a list of core registers"},
        {takes_vector_list, "a list of S or D registers"}, {takes_keyword, "the name of an option or a system register"},
    };
    // clang-format on
    Alternatives parts;
    if (core)
        parts.add(core == 0xffff ? "a core register" : "a register (" + describe_registers(core) + ")");
    for (auto [mask, name] : names)
        if (classes & mask)
            parts.add(std::string(name));
    return parts.text();
}

class Explainer {
public:
    Explainer(const Instruction& instruction, const Context& context)
        : instruction_(instruction), context_(context), name_(name_of(instruction)) {}

    Error explain() {
        for (const Form& form : isa::forms_of<Isa>(Isa::mnemonics[instruction_.mnemonic])) {
            // Forms for another syntax or dialect could only mislead, and so could those that are no good.
            if (!is_for(form, context_.thumb) || form.rules & rule::unpredictable ||
                form.rules & (rule::fasm | rule::divided | rule::unified) & ~context_.circumstances)
                continue;
            Attempt attempt = attempt_form(form, instruction_, context_);
            if (is_of_other_vector_unit(attempt))
                continue;
            if (!closest_.empty() && attempt.rank() > closest_[0].rank())
                closest_.clear();
            if (closest_.empty() || attempt.rank() == closest_[0].rank())
                closest_.push_back(attempt);
        }
        std::ranges::stable_sort(closest_, {}, [](const Attempt& attempt) { return attempt.form->size; });
        if (closest_.empty() && first_form_of(instruction_).rules & rule::fasm & ~context_.circumstances)
            return {instruction_.location, fmt::format("only fasmarm has `{}`", name_)};
        if (closest_.empty())
            return {instruction_.location,
                    fmt::format("`{}` exists only in {}", name_, context_.thumb ? "A32" : "Thumb"),
                    fmt::format("switch with `{}`", context_.thumb ? ".arm" : ".thumb")};
        switch (closest_[0].stage) {
        case Stage::count: return wrong_count();
        case Stage::classes: return wrong_class();
        case Stage::types: return wrong_types();
        case Stage::circumstances: return wrong_circumstances();
        case Stage::features: return missing_feature();
        case Stage::checks: return {place(), closest_.back().match.remark};
        case Stage::shape: return wrong_shape();
        default: return wrong_value();
        }
    }

private:
    // Where a mnemonic has forms of both NEON and MVE, only those of the processor's own unit are worth telling of.
    // An instruction that is right for MVE alone does show what is meant.
    bool is_of_other_vector_unit(const Attempt& attempt) const {
        auto is_mve = [](const Form& form) { return needs_of(form).has_any(feature::mve); };
        if (context_.features & feature::mve ||
            (context_.features & feature::v8_1m && !(context_.features & feature::not_m)))
            return needs_of(*attempt.form) & feature::neon && context_.thumb &&
                   std::ranges::any_of(isa::forms_of<Isa>(Isa::mnemonics[instruction_.mnemonic]), is_mve);
        return is_mve(*attempt.form) && !is_mve(first_form_of(instruction_)) && attempt.stage != Stage::features;
    }

    const Operand& culprit() const { return instruction_.operands[closest_[0].operand]; }
    Span place() const { return culprit().location ? culprit().location : instruction_.location; }

    Error wrong_count() const {
        unsigned counts = 0;
        for (const Attempt& attempt : closest_)
            counts |= 1 << attempt.form->operand_count();
        Alternatives parts;
        for (unsigned count = 0; count <= Instruction::max_operands; ++count)
            if (counts >> count & 1)
                parts.add(std::to_string(count));
        return {instruction_.location, fmt::format("`{}` takes {} operand{}, not {}", name_, parts.text(),
                                                   counts == 2 ? "" : "s", instruction_.operand_count)};
    }

    Error wrong_class() const {
        // A slot that repeats a register says little, so it counts only where there is no other.
        bool only_same = std::ranges::all_of(closest_, [](const Attempt& one) { return one.kind() == SlotKind::same; });
        uint32_t classes = 0;
        uint16_t core = 0;
        for (const Attempt& attempt : closest_) {
            if (attempt.kind() == SlotKind::same && !only_same)
                continue;
            classes |= attempt.classes();
            if (attempt.classes() & takes_core)
                core |= attempt.kind() == SlotKind::core ? attempt.slot->reg.allowed : 0xffff;
        }
        if (classes == takes_coprocessor_register)
            return wrong_shape();
        return {place(), fmt::format("operand {} of `{}` must be {}", closest_[0].operand + 1, name_,
                                     describe_classes(classes, core))};
    }

    Error wrong_types() const {
        Alternatives parts;
        for (const Attempt& attempt : closest_) {
            std::string text;
            for (uint32_t types : {attempt.form->details.type, attempt.form->details.from})
                if (types > 1)
                    text += "." + type_name(Type(std::countr_zero(types & ~1u)));
            if (!text.empty())
                parts.add(text);
        }
        if (parts.empty())
            return {instruction_.location, fmt::format("`{}` takes no data type", name_)};
        return {instruction_.location, fmt::format("with these operands, `{}` needs the type {}", name_, parts.text())};
    }

    Error wrong_circumstances() const {
        uint32_t unmet = ~0u;
        for (const Attempt& attempt : closest_) {
            uint32_t own = attempt.form->rules & unmet_rules(instruction_, context_);
            unmet = std::popcount(own) < std::popcount(unmet) ? own : unmet;
        }
        Location at = instruction_.location;
        if (unmet & rule::wide)
            return {at,
                    context_.thumb ? "these operands have no narrow encoding" : "A32 has only one width of instruction",
                    "drop the suffix"};
        if (unmet & rule::narrow)
            return {at, "these operands have no wide encoding", "drop the `.w`"};
        if (unmet & (rule::unrestricted | rule::twin))
            return {at, "these operands need a wide encoding, which the divided syntax lacks", "add `.syntax unified`"};
        if (unmet & rule::natural)
            return {at, "the narrow encoding sets the flags outside an IT block, and only there",
                    instruction_.flags & set_flags ? "drop the `s`" : fmt::format("write `{}s`", name_)};
        return {at, fmt::format("with these operands, `{}` {} set the flags", name_,
                                unmet & rule::keeps ? "cannot" : "must")};
    }

    Error missing_feature() const {
        FeatureSet missing = every_feature;
        for (const Attempt& attempt : closest_) {
            FeatureSet own = attempt.match.needs() - context_.features;
            missing = count_of(own) < count_of(missing) && !(own & sets::preferences) ? own : missing;
        }
        if (FeatureSet carrier = context_.thumb ? feature::v6t2 : feature::a32;
            missing & (sets::any_fpu | feature::coprocessors) && !(context_.features & carrier))
            missing = carrier;
        const isa::FeatureRow& feature = feature_table.first_of(missing & feature::mve_fp ? feature::mve_fp : missing);
        if (missing == feature::v8 && !(needs_of(*closest_[0].form) & feature::v8))
            return {instruction_.location, fmt::format("before Armv8-A, Thumb's `{}` cannot use sp here", name_)};
        std::string note = fmt::format("enable it with `{}`", feature.advice);
        if (missing & sets::on_request &&
            !(context_.features & feature::v8_1m && !(context_.features & feature::not_m)))
            note = fmt::format("enable it with `.arch armv8.1-m.main` and `{}`, or with `.cpu cortex-m55`",
                               feature.advice);
        if (missing & feature::a32)
            note = "switch to Thumb with `.thumb`";
        Instruction setting = instruction_;
        setting.flags |= set_flags;
        if (find_form(setting, context_).form)
            note = fmt::format("`{}s`, which sets the flags, is available", name_);
        return {instruction_.location,
                fmt::format("`{}` with these operands needs {}, which the selected processor lacks", name_,
                            feature.description),
                note};
    }

    Error wrong_shape() const {
        if (closest_[0].classes() == takes_coprocessor_register) {
            Alternatives parts;
            for (const Attempt& attempt : closest_)
                parts.add(describe_unit_registers(*attempt.slot));
            return {place(),
                    fmt::format("operand {} of `{}` must be {}", closest_[0].operand + 1, name_, parts.text())};
        }
        // An address suits either the forms with an index or those without, and only its own say anything useful.
        const Attempt *best = nullptr, *fallback = &closest_.back();
        uint32_t registers = 0;
        for (const Attempt& attempt : closest_) {
            bool suits = attempt.kind() != (culprit().index ? SlotKind::offset : SlotKind::indexed) &&
                         attempt.kind() != SlotKind::only_register;
            bool takes_register =
                !registers_of(*attempt.slot) || registers_of(*attempt.slot) >> culprit().reg.number % 16 & 1;
            best = suits && takes_register ? &attempt : best;
            fallback = takes_register ? &attempt : fallback;
            registers |= suits ? registers_of(*attempt.slot) : 0;
        }
        best = best ? best : fallback;
        if (best->match.remark)
            return {place(), best->match.remark};
        bool is_index = culprit().index && registers >> culprit().reg.number & 1;
        const char* what = is_index                                ? "second register"
                           : culprit().kind == OperandKind::memory ? "base register"
                           : culprit().kind == OperandKind::list   ? "registers of the list"
                                                                   : "register";
        return {place(), fmt::format("the {} must be {}", what,
                                     describe_registers(is_index ? indexes_of(*best->slot) : registers))};
    }

    Error unencodable(std::string_view rule) const {
        int64_t value = culprit().value.constant;
        if (!fits_with_complement(value, 32))
            return {place(), fmt::format("{:#x} does not fit in 32 bits", value)};
        std::string target =
            register_name(Mnemonic(instruction_.mnemonic) == Mnemonic::mov ? instruction_.operands[0].reg : ip);
        std::string note = fmt::format("load it first, with `ldr {}, ={:#x}`", target, uint32_t(value));
        if (fits_unsigned(value, 16) && context_.features & feature::baseline)
            append(note, " or `movw {}, #{:#x}`", target, value);
        return {place(), fmt::format("{:#x} is not {}", uint32_t(value), rule), note};
    }

    std::pair<int64_t, int64_t> range_of(const Attempt& attempt) const {
        const Slot& slot = *attempt.slot;
        int64_t element = attempt.form->details.element();
        switch (slot.details.kind) {
        case SlotKind::left_shift: return {0, element - 1};
        case SlotKind::right_shift: return {1, element};
        case SlotKind::vectors: return {0, 64 / element - 1};
        case SlotKind::width:
        case SlotKind::last_bit: return {1, 32 - (&culprit())[-1].value.constant};
        case SlotKind::shifted:
        case SlotKind::indexed: {
            bool right = Shift(culprit().shift) == Shift::lsr || Shift(culprit().shift) == Shift::asr;
            return {slot.number.low, std::min(slot.number.high, right ? 32 : 31)};
        }
        default: return {slot.number.low, slot.number.high};
        }
    }

    Error wrong_value() const {
        int64_t low = INT64_MAX, high = INT64_MIN, step = 255;
        Alternatives single_values;
        bool has_range = false;
        for (const Attempt& attempt : closest_) {
            switch (attempt.kind()) {
            case SlotKind::rotated: return unencodable("an 8-bit value rotated by an even amount");
            case SlotKind::modified: return unencodable("a shifted 8-bit value or a repeated byte");
            case SlotKind::real:
                return {place(),
                        "a floating-point constant must be 16 to 31 sixteenths, times 1/8 to 16, of either sign",
                        "load any other from memory"};
            case SlotKind::fpa_constant:
                return {place(), "FPA's constants are 0, 0.5, 1, 2, 3, 4, 5 and 10", "load any other from memory"};
            case SlotKind::vector_move:
            case SlotKind::vector_logic:
                return {place(),
                        fmt::format("this constant has no {} encoding",
                                    attempt.form->details.set == FormSet::mve ? "MVE" : "NEON"),
                        "build it in a core register and use `vdup`"};
            case SlotKind::elements: return wrong_alignment(*attempt.slot);
            default: break;
            }
            auto [own_low, own_high] = range_of(attempt);
            single_values.add(std::to_string(own_low));
            has_range |= own_low != own_high;
            low = std::min(low, own_low), high = std::max(high, own_high);
            step = std::min<int64_t>(step, attempt.kind() == SlotKind::offset || attempt.kind() == SlotKind::number
                                               ? attempt.slot->number.step
                                               : 1);
        }
        SlotKind kind = closest_[0].kind();
        bool is_lane = kind == SlotKind::lane || kind == SlotKind::vectors, is_count = kind == SlotKind::float_list;
        int64_t value = is_lane    ? culprit().amount
                        : is_count ? std::popcount(uint64_t(culprit().value.constant))
                                   : culprit().value.constant;
        const char* what = is_lane                    ? "lane"
                           : is_count                 ? "number of registers"
                           : culprit().shift          ? "shift"
                           : kind == SlotKind::offset ? "offset"
                                                      : "value";
        if (!has_range)
            return {place(), fmt::format("the {} must be {}", what, single_values.text())};
        std::string multiple = step > 1 ? fmt::format("a multiple of {} ", step) : "";
        return {place(), fmt::format("the {} must be {}between {} and {}, not {}", what, multiple, low, high, value),
                Mnemonic(instruction_.mnemonic) == Mnemonic::mov ? unencodable("").note : ""};
    }

    Error wrong_alignment(const Slot& slot) const {
        Alternatives parts;
        for (unsigned i = 0; i < 5; ++i)
            if (slot.details.alignments >> 4 * i & 15)
                parts.add(std::to_string(16 << i));
        return {place(), parts.empty() ? "this form takes no alignment" : "the alignment must be " + parts.text()};
    }

    const Instruction& instruction_;
    const Context& context_;
    std::string_view name_;
    std::vector<Attempt> closest_;
};

} // namespace

void explain_mismatch(const Instruction& instruction, const Context& context) {
    if (context.classes)
        explain_mismatch_in_classes(instruction, context);
    throw Explainer(instruction, context).explain();
}

} // namespace tenon::arm
