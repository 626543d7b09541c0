// Assembly text with holes, and the values that fill them.
#pragma once

#include "tenon/instruction.h"

#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>

namespace tenon {

/// A comparison, for any target. The last four are unsigned.
enum class Condition : uint8_t { eq, ne, lt, ge, gt, le, below, above_equal, above, below_equal };

constexpr Condition opposite(Condition condition) { return Condition(uint8_t(condition) ^ 1); }

namespace detail {
/// In the Values that an emitter gives out, `minus` is this bit and the emitter's number.
inline constexpr uint32_t owner_mark = 1 << 27;
} // namespace detail

/// A place in the code. Get one from `Emitter::label`, and define it with `Emitter::bind` or `%:`.
struct Label {
    SymbolId symbol = 0;
    uint32_t owner = detail::owner_mark;

    constexpr operator Value() const {
        Value value = Value::of(symbol);
        value.minus = owner & (2 * detail::owner_mark - 1);
        return value;
    }
};

/// A symbol's address plus a constant.
constexpr Value operator+(Value value, std::integral auto offset) {
    value.constant = static_cast<int64_t>(uint64_t(value.constant) + uint64_t(offset));
    return value;
}

namespace x86 {
enum class Condition : uint8_t;
}
namespace aarch64 {
enum class Condition : uint8_t;
}
namespace arm {
enum Condition : uint8_t;
}

/// What fills one hole.
struct Argument {
    enum Kind : uint8_t { integer, symbol, reg, operand, condition, x86_condition, arm_condition };

    Kind kind;
    /// A register's bank, or a condition. For an integer, 1 if a branch takes it as an address and not as a distance.
    uint8_t detail = 0;
    uint8_t number = 0;
    /// Whose register it is, if its type says.
    std::optional<Target> family;
    const Operand* whole = nullptr;
    Value value = {};

    Argument(std::integral auto constant)
        : kind(integer), detail(static_cast<int64_t>(constant) != static_cast<int32_t>(constant)),
          value(static_cast<int64_t>(constant)) {}
    Argument(Value given) : kind(given.is_constant() ? integer : symbol), detail(given.is_constant()), value(given) {}
    Argument(Label label) : kind(symbol), value(label) {}
    Argument(Register given) : kind(reg), detail(given.bank), number(given.number) {}
    template <Target its_family>
    Argument(RegisterOf<its_family> given) : kind(reg), detail(given.bank), number(given.number), family(its_family) {}
    /// One of `x64` or `a64`.
    template <std::convertible_to<Register> Typed>
    requires requires(Typed typed) { typed.number(); }
    Argument(Typed given) : Argument(RegisterOf<Typed::family>(Register(given).bank, given.number())) {}
    Argument(const Operand& given) : kind(operand), whole(&given) {}
    Argument(Condition given) : kind(condition), detail(uint8_t(given)) {}
    Argument(x86::Condition given) : kind(x86_condition), detail(uint8_t(given)) {}
    Argument(aarch64::Condition given) : kind(arm_condition), detail(uint8_t(given) + 1) {}
    Argument(arm::Condition given) : kind(arm_condition), detail(given) {}

    /// A template is parsed once for each list of these.
    uint16_t shape() const { return static_cast<uint16_t>(kind | detail << 8); }
};

/// Whether a hole starts at `text[at]`: a `%` that has no letter after it. `%%` is a plain `%`.
constexpr bool is_hole(std::string_view text, size_t at) {
    char next = at + 1 < text.size() ? text[at + 1] : ' ';
    return text[at] == '%' && next != '%' && !((next | 0x20) >= 'a' && (next | 0x20) <= 'z');
}

constexpr size_t count_holes(std::string_view text) {
    size_t count = 0;
    for (size_t at = 0; at < text.size(); at += 1 + (text.substr(at, 2) == "%%"))
        count += is_hole(text, at);
    return count;
}

/// The text of a template that is a literal.
struct TemplateText {
    std::string_view text;
    uint64_t hash = 0xcbf29ce484222325;
};

/// Never defined. A call to it is how a wrong number of arguments fails to compile.
void template_has_a_different_number_of_holes_than_arguments();

template <size_t argument_count>
struct Template : TemplateText {
    consteval Template(const char* literal) : TemplateText{literal} {
        if (count_holes(text) != argument_count)
            template_has_a_different_number_of_holes_than_arguments();
        for (char c : text)
            hash = (hash ^ uint8_t(c)) * 0x100000001b3;
    }
};

} // namespace tenon
