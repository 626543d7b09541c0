// Turns the types of a call's operands into a plan, and their values into bytes and references to labels.
#pragma once

#include "tenon/detail/x64_writer.h"
#include "tenon/x86_typed.h"

#include <utility>

namespace tenon::x64::planning {

/// All integers become one type, so that they share their code.
template <typename T>
constexpr auto plain(T operand) {
    if constexpr (detail::Number<T>)
        return detail::to_number(operand);
    else
        return operand;
}

template <typename T>
inline constexpr Shape shape_of = {detail::Number<T>                    ? Shape::number
                                   : std::same_as<T, CodeLabel>         ? Shape::label
                                   : detail::Untyped<T, Target::x86_64> ? Shape::untyped
                                                                        : Shape::wrong};
template <x86::Bank bank, unsigned end, unsigned first>
inline constexpr Shape shape_of<Reg<bank, end, first>> = {Shape::reg, bank, uint32_t(low_mask(end) & ~low_mask(first))};
template <x86::Size size>
inline constexpr Shape shape_of<Memory<size>> = {Shape::memory, size};

template <x86::Bank bank, unsigned end, unsigned first>
constexpr Given given_of(Reg<bank, end, first> reg) {
    return {reg.number()};
}
template <x86::Size size>
constexpr Given given_of(Memory<size> memory) {
    return {0, memory.address.displacement, memory.address};
}
constexpr Given given_of(int64_t constant) { return {0, constant}; }
constexpr Given given_of(CodeLabel label) { return {0, 0, {Address::at_label, 0, 0, 0, 0, label}}; }
constexpr Given given_of(Register) { return {}; }
constexpr Given given_of(const Operand&) { return {}; }

/// For the general encoder. A label's address becomes `[rip]`.
constexpr Operand operand_of(Shape shape, const Given& given) {
    const Address& address = given.address;
    if (shape.kind != Shape::memory)
        return shape.kind == Shape::reg ? x86::reg({shape.detail, given.number}) : x86::imm(given.constant);
    Register index = address.kind == Address::indexed ? x86::r64_of(address.index) : Register{};
    return x86::sized(x86::Size(shape.detail),
                      address.kind == Address::at_label
                          ? x86::mem(x86::rip)
                          : x86::mem(x86::r64_of(address.base), index, 1u << address.scale_shift, given.constant));
}
template <typename T>
constexpr Operand operand_of(const T& operand) {
    if constexpr (std::same_as<T, Operand>)
        return operand;
    else if constexpr (std::derived_from<T, RegisterFields>)
        return x86::reg(operand);
    else
        return operand_of(shape_of<T>, given_of(operand));
}

template <typename... Operands>
inline constexpr Signature signature_of = {0, sizeof...(Operands), {{shape_of<Operands>...}}};
template <uint64_t flag, typename... Operands>
inline constexpr Signature signature_of<Prefix<flag>, Operands...> = {
    flag, sizeof...(Operands), {{shape_of<Operands>...}}};

template <unsigned row>
inline constexpr auto forms_of = [] {
    std::array<Form, detail::form_count<Form>(rows[row].forms())> forms;
    for (size_t i = 0; i < forms.size(); ++i)
        forms[i] = detail::form_at<Form>(rows[row].forms(), i);
    return forms;
}();

template <unsigned row, Signature signature>
inline constexpr Plan plan_of = plan_for({forms_of<row>, operand_types, rows[row].suffix != 0}, signature);

/// Whether some form of the mnemonic takes operands of these types.
template <unsigned row, typename... Operands>
concept has_a_form_for = sizeof...(Operands) <= Form::max_operands&& plan_of<row, signature_of<Operands...>>.way
                         != Way::refused;

class Encoder : public CodeBuffer {
protected:
    Encoder() : CodeBuffer(Target::x86_64) {}

    template <unsigned row, uint64_t flag, typename... Operands>
    TENON_INLINE void put(unsigned condition, Prefix<flag>, Operands... operands) {
        encode<row, signature_of<Prefix<flag>, Operands...>>(condition, plain(operands)...);
    }
    template <unsigned row, typename... Operands>
    TENON_INLINE void put(unsigned condition, Operands... operands) {
        encode<row, signature_of<Operands...>>(condition, plain(operands)...);
    }

    /// False if the values do not suit the choice.
    TENON_INLINE bool try_choice(uint8_t* start, const Choice& choice, const Signature& signature, const Given* given,
                                 unsigned condition) {
        const Form& form = choice.form;
        uint8_t* end = write(start, choice, signature, given, condition);
        if (!end)
            return false;
        if (form.flags & Form::relaxes) {
            add_jump(given[0].address.label, start);
        } else if (form.flags & Form::relative_target) {
            int size = form.immediate_size;
            refer(given[form.immediate].address.label, end - size, size == 1 ? rel8 : rel32, -size);
        } else if (form.rm != Form::absent && given[form.rm].address.kind == Address::at_label) [[unlikely]] {
            refer_from_address(given[form.rm].address, end, 4 + tail_size(choice));
        }
        commit(end);
        return true;
    }

    [[gnu::noinline]] void put_generally(const Instruction& instruction, const Given* given) {
        std::span<const uint8_t> bytes = encode_generally(instruction);
        uint8_t *start = room(), *end = start + bytes.size();
        std::memcpy(start, bytes.data(), bytes.size());
        for (unsigned i = 0; i < instruction.operand_count; ++i)
            if (given[i].address.kind == Address::at_label)
                refer_from_address(given[i].address, end,
                                   int64_t(bytes_from_displacement(instruction, i, {start, end})));
        commit(end);
    }

private:
    template <typename... Operands>
    [[noreturn, gnu::cold, gnu::noinline]] static void refuse(const char* name, Operands... operands) {
        detail::refuse_values(
            name,
            {shape_of<Operands>.kind == Shape::number ? std::optional(given_of(operands).constant) : std::nullopt...});
    }

    [[gnu::noinline]] void refer_from_address(Address address, const uint8_t* end, int64_t back) {
        refer(address.label, end - back, rel32, address.displacement - back);
    }

    template <unsigned row, Signature signature, size_t... choices>
    TENON_INLINE bool try_choices(const Given* given, unsigned condition, std::index_sequence<choices...>) {
        uint8_t* start = room();
        return (try_choice(start, plan_of<row, signature>.choices[choices], signature, given, condition) || ...);
    }

    template <unsigned row, Signature signature, typename... Operands>
    [[gnu::flatten]] void encode(unsigned condition, Operands... operands) {
        constexpr detail::TypedRow about = rows[row];
        constexpr unsigned choice_count = plan_of<row, signature>.count;
        const Given given[] = {given_of(operands)..., {}};
        if constexpr (plan_of<row, signature>.way == Way::general)
            put_generally({about.mnemonic,
                           sizeof...(Operands),
                           uint8_t(condition),
                           signature.prefix | about.suffix,
                           nullptr,
                           {operand_of(operands)...}},
                          given);
        else if (!try_choices<row, signature>(given, condition, std::make_index_sequence<choice_count>())) [[unlikely]]
            refuse(about.name, operands...);
    }
};

} // namespace tenon::x64::planning
