// What the typed encoders of all targets share.
#pragma once

#include "tenon/detail/bits.h"
#include "tenon/instruction.h"

#include <array>
#include <concepts>
#include <optional>
#include <string_view>

namespace tenon::detail {

/// Each throws a Failure.
[[noreturn, gnu::cold]] void refuse(const char* message);
/// `message` has `{}` where the number goes.
[[noreturn, gnu::cold]] void refuse(const char* message, int64_t number);
/// For operands that are of the right types, but whose values fit no form. The message shows the numbers.
[[noreturn, gnu::cold]] void refuse_values(const char* mnemonic, std::initializer_list<std::optional<int64_t>> numbers);

/// What becomes of an instruction, given the types of its operands.
enum class Way : uint8_t { refused, inlined, general };

/// An operand as an Emitter takes it, whose type does not say what it is.
template <typename T, Target family>
concept Untyped = std::same_as<T, Operand> || std::same_as<T, Register> || std::same_as<T, RegisterOf<family>>;

/// An integer, or an address in this process.
template <typename T>
concept Number = std::integral<T> || std::is_pointer_v<T>;

template <Number T>
constexpr int64_t to_number(T value) {
    if constexpr (std::is_pointer_v<T>)
        return reinterpret_cast<intptr_t>(value);
    else
        return static_cast<int64_t>(value);
}

/// The generated tables hold their forms as text, two letters from `a` to `p` for a byte. That costs a compiler next to
/// nothing to read, and it takes apart only those that a program uses.
template <typename Form>
constexpr size_t form_count(std::string_view text) {
    return text.size() / (2 * sizeof(Form));
}

template <typename Form>
constexpr Form form_at(std::string_view text, size_t index) {
    struct {
        unsigned char bytes[sizeof(Form)];
    } form = {};
    const char* letters = text.data() + 2 * sizeof(Form) * index;
    for (unsigned char& byte : form.bytes) {
        byte = static_cast<unsigned char>((letters[0] - 'a') << 4 | (letters[1] - 'a'));
        letters += 2;
    }
    return std::bit_cast<Form>(form);
}

/// The forms that one function of a `Code` chooses from.
struct TypedRow {
    const char* name;
    const char* text;
    uint32_t text_size;
    uint16_t mnemonic;
    /// x86's, for a name such as `movsb`.
    uint8_t suffix;

    constexpr std::string_view forms() const { return {text, text_size}; }
};

/// A form, where instructions are words. It has no padding.
struct WordForm {
    uint32_t bits;
    uint16_t slots[6];
    uint8_t classes[6];
    uint8_t operand_count;
    /// The target's bits for the rules that it has. With `general_rule`, only the general encoder can check them.
    uint8_t checks;

    static constexpr uint8_t general_rule = 0x80;
};

} // namespace tenon::detail
