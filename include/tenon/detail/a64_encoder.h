// Chooses the forms of an AArch64 instruction while a program is compiled, and packs its word. The slots are constants,
// so all that is left of this code in the program is the tests and shifts that its operands' values call for.
#pragma once

#include "tenon/detail/a64_operands.h"
#include "tenon/detail/aarch64_codecs.h"
#include "tenon/detail/aarch64_hazards.h"

#include <utility>

namespace tenon::a64::planning {

using detail::Way;
using detail::WordForm;
using isa::Misfit;

/// Beside the classes of the tables: a CodeLabel, an `Operand` or `Register`, and what is no operand at all.
inline constexpr OperandClass label_class{253}, untyped_class{254}, wrong_class{255};

struct Signature {
    unsigned count = 0;
    uint8_t classes[Instruction::max_operands] = {};
};

struct Plan {
    Way way = Way::refused;
    unsigned count = 0;
    /// The first whose slots all fit is used.
    WordForm forms[8] = {};
};

/// As `isa::Packing`, for the shared codecs.
struct Packing {
    struct Match {
        uint32_t word;
    };

    const Slot& slot;
    const Operand& operand;
    std::span<const Operand> operands;
    Match& match;

    TENON_INLINE Misfit put(uint64_t stored) const { return match.word |= slot.number.place(stored), Misfit::none; }
    TENON_INLINE Misfit put_number(int64_t number) const {
        return slot.number.fits(number) ? (match.word |= slot.number.insert(number), Misfit::none) : Misfit::value;
    }
};

// clang-format off
#define TENON_INLINE_CODECS(CODEC) \
    CODEC(arithmetic) CODEC(bitmask) CODEC(inverted_bitmask) CODEC(move_wide) CODEC(move_inverted) CODEC(byte_mask) \
    CODEC(shift) CODEC(extend) CODEC(inverse) CODEC(index) CODEC(list) CODEC(left_shift) CODEC(insert_position) \
    CODEC(width) CODEC(float8)
// clang-format on

constexpr bool is_inline(Codec codec) {
#define TENON_IS(name) || codec == Codec::name
    return codec == Codec::none || codec == Codec::label TENON_INLINE_CODECS(TENON_IS);
#undef TENON_IS
}

/// A label's field is left 0.
TENON_INLINE bool pack(const Slot& slot, const Operand& operand, std::span<const Operand> operands,
                       Packing::Match& match) {
    if ((slot.reg && !slot.reg.fits(operand.reg.number)) || (slot.index && !slot.index.fits(operand.index.number)) ||
        (slot.tie != Slot::untied && operand.reg.number != operands[slot.tie].reg.number + slot.tie_offset))
        return false;
    match.word |= (slot.reg ? slot.reg.insert(operand.reg.number) : 0) |
                  (slot.index ? slot.index.insert(operand.index.number) : 0);
    Packing packing{slot, operand, operands, match};
    switch (slot.codec) {
#define TENON_CASE(name)                                                                                               \
    case Codec::name: return aarch64::put_##name##_operand(packing) == Misfit::none;
        TENON_INLINE_CODECS(TENON_CASE)
#undef TENON_CASE
    case Codec::label: return true;
    default: return !slot.number || packing.put_number(operand.value.constant) == Misfit::none;
    }
}
#undef TENON_INLINE_CODECS

constexpr bool takes(const WordForm& form, const Signature& signature) {
    for (unsigned i = 0; i < form.operand_count; ++i)
        if (uint8_t given = signature.classes[i];
            given != untyped_class &&
            given != (slots[form.slots[i]].codec == Codec::label ? uint8_t{label_class} : form.classes[i]))
            return false;
    return form.operand_count == signature.count;
}

constexpr Plan plan_for(const detail::TypedRow& row, const Signature& signature) {
    Plan plan;
    bool is_general = false, has_label = false;
    for (size_t at = 0; at < detail::form_count<WordForm>(row.forms()); ++at) {
        auto form = detail::form_at<WordForm>(row.forms(), at);
        if (!takes(form, signature))
            continue;
        is_general |= form.checks & WordForm::general_rule || plan.count == std::size(plan.forms);
        for (unsigned i = 0; i < signature.count; ++i) {
            is_general |= signature.classes[i] == untyped_class || !is_inline(slots[form.slots[i]].codec);
            has_label |= signature.classes[i] == label_class;
        }
        if (!is_general)
            plan.forms[plan.count++] = form;
    }
    plan.way = is_general ? (has_label ? Way::refused : Way::general) : plan.count ? Way::inlined : Way::refused;
    return plan;
}

template <typename T>
constexpr uint8_t class_of() {
    if constexpr (requires { T::operand_class; })
        return T::operand_class;
    else
        return detail::Number<T>                     ? number_class
               : std::floating_point<T>              ? real_class
               : std::same_as<T, Condition>          ? condition_class
               : std::same_as<T, CodeLabel>          ? label_class
               : detail::Untyped<T, Target::aarch64> ? untyped_class
                                                     : wrong_class;
}

template <typename T>
TENON_INLINE Operand operand_of(const T& operand) {
    if constexpr (requires { T::operand_class; })
        return operand.operand();
    else if constexpr (detail::Number<T>)
        return aarch64::imm(detail::to_number(operand));
    else if constexpr (std::floating_point<T>)
        return aarch64::real(static_cast<double>(operand));
    else if constexpr (std::same_as<T, Condition>)
        return aarch64::cond(operand);
    else if constexpr (std::same_as<T, CodeLabel>)
        return aarch64::imm(static_cast<int64_t>(operand.id));
    else if constexpr (std::derived_from<T, RegisterFields>)
        return aarch64::reg(operand);
    else
        return operand;
}

/// The number, offset, lane or amount that a message shows.
template <typename T>
std::optional<int64_t> number_of(const T& given) {
    Operand operand = operand_of(given);
    bool has_none = std::same_as<T, CodeLabel> || operand.kind == OperandKind::real ||
                    operand.kind == OperandKind::condition || operand.index ||
                    (operand.reg && operand.kind != OperandKind::memory && !operand.flags);
    return has_none ? std::nullopt : std::optional(operand.value.constant);
}

template <unsigned row, typename... Operands>
inline constexpr Plan plan_of = plan_for(rows[row], {sizeof...(Operands), {class_of<Operands>()...}});

/// By itself, so that a program holds only the slots that it needs.
template <unsigned index>
inline constexpr Slot slot_at = slots[index];

/// Whether some form of the mnemonic takes operands of these types.
template <unsigned row, typename... Operands>
concept has_a_form_for = sizeof...(Operands) <= Instruction::max_operands&& plan_of<row, Operands...>.way
                         != Way::refused;

class Encoder : public CodeBuffer {
protected:
    Encoder() : CodeBuffer(Target::aarch64) {}

    /// `condition` is that of `b.cond`.
    template <unsigned row, typename... Operands>
    [[gnu::flatten]] void put(unsigned condition, Operands... given) {
        constexpr detail::TypedRow about = rows[row];
        constexpr Way way = plan_of<row, Operands...>.way;
        constexpr unsigned form_count = plan_of<row, Operands...>.count;
        if constexpr (way == Way::general) {
            raw(encode_generally(
                {about.mnemonic, sizeof...(Operands), uint8_t(condition), 0, nullptr, {operand_of(given)...}}));
        } else {
            const Operand operands[] = {operand_of(given)..., {}};
            if (!try_forms<plan_of<row, Operands...>>(condition, {operands, sizeof...(Operands)},
                                                      std::make_index_sequence<form_count>())) [[unlikely]]
                refuse(about.name, given...);
        }
    }

private:
    [[noreturn, gnu::cold, gnu::noinline]] static void refuse(const char* name, auto... given) {
        detail::refuse_values(name, {number_of(given)...});
    }

    template <const Plan& plan, size_t... forms>
    TENON_INLINE bool try_forms(unsigned condition, std::span<const Operand> operands, std::index_sequence<forms...>) {
        return (try_form<plan.forms[forms]>(condition, operands,
                                            std::make_index_sequence<plan.forms[forms].operand_count>()) ||
                ...);
    }

    template <WordForm form, size_t... at>
    TENON_INLINE bool try_form(unsigned condition, [[maybe_unused]] std::span<const Operand> operands,
                               std::index_sequence<at...>) {
        Packing::Match match{form.bits | condition};
        if (!(pack(slot_at<form.slots[at]>, operands[at], operands, match) && ...) ||
            aarch64::is_unpredictable(form.checks, operands))
            return false;
        uint8_t* place = room();
        (refer_if_label<form.slots[at]>(operands[at], place), ...);
        store(place, match.word);
        commit(place + 4);
        return true;
    }

    template <unsigned slot>
    TENON_INLINE void refer_if_label(const Operand& operand, const uint8_t* place) {
        if constexpr (slot_at<slot>.codec == Codec::label)
            refer({static_cast<uint64_t>(operand.value.constant)}, place, slot_at<slot>.number, 0);
    }
};

} // namespace tenon::a64::planning
