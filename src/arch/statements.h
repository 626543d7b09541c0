// Statements that are the same on several targets.
#pragma once

#include "assembler/core.h"
#include "object/attributes.h"

#include <algorithm>

namespace tenon {

template <typename Mnemonic>
Instruction make_instruction(Mnemonic mnemonic, std::initializer_list<Operand> operands, Location location = nullptr) {
    Instruction instruction{.mnemonic = static_cast<uint16_t>(mnemonic),
                            .operand_count = static_cast<uint8_t>(operands.size()),
                            .location = location};
    std::copy(operands.begin(), operands.end(), instruction.operands);
    return instruction;
}

constexpr Operand register_operand(Register reg) { return {.kind = OperandKind::reg, .reg = reg}; }
constexpr Operand immediate_operand(Value value) { return {.kind = OperandKind::immediate, .value = value}; }

/// What a 32-bit register holds of a number. Only a sign may be lost, as it is of `~0x80000000`.
inline int64_t as_word(int64_t number, Span where) {
    if (!fits_signed(number, 33)) [[unlikely]]
        fail(where, "{:#x} does not fit in 32 bits", number);
    return sign_extend(number, 32);
}

inline bool is_defined_symbol(const AssemblerCore& as, std::string_view name) {
    return as[as.find_symbol(name)].is_defined();
}

/// Takes a hexadecimal number that is too long for an expression, and puts it into `bytes` from the lowest. They must
/// start as zeros. False if something else comes next.
inline bool take_long_number(Scanner& text, std::span<uint8_t> bytes) {
    Scanner ahead = text;
    std::string_view word = ahead.word();
    if (!equal_ignoring_case(word.substr(0, 2), "0x"))
        return false;
    std::string_view digits = word.substr(std::min(word.find_first_not_of('0', 2), word.size()));
    if (digits.size() <= 16 || std::ranges::any_of(digits, [](char digit) { return digit_value(digit) >= 16; }))
        return false;
    if (digits.size() > 2 * bytes.size())
        fail(word, "this number does not fit in {} bytes", bytes.size());
    for (size_t i = 0; i < digits.size(); ++i)
        bytes[i / 2] |= digit_value(digits[digits.size() - 1 - i]) << i % 2 * 4;
    text = ahead;
    return true;
}

/// Reads the name of a function that has a calling convention of its own, and tells the linker so.
inline void mark_variant_convention(AssemblerCore& as, Scanner& operands, uint8_t bit) {
    std::string_view name = as.reader->symbol_name(operands);
    if (name.empty())
        operands.fail_expected("the name of a symbol");
    Symbol& function = as[as.symbol_copying_name(name)];
    function.marks |= bit;
    function.flags |= Symbol::always_written;
}

inline void add_attributes_section(AssemblerCore& as, const AttributeScheme& scheme, Attributes attributes) {
    scheme.drop_defaults(attributes);
    as.switch_to(as.section({scheme.section_name, scheme.section_kind}));
    as.bytes(scheme.write(std::move(attributes)).span());
}

} // namespace tenon
