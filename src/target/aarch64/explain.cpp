// Says why no form fits an instruction. The forms that come nearest decide which operand is blamed, and the message
// lists what they would take there.
#include "target/aarch64/encoder.h"
#include "target/aarch64/modifiers.h"
#include "target/wording.h"
#include "tenon/aarch64.h"

#include <algorithm>

namespace tenon::aarch64 {
namespace {

std::string describe_class(unsigned operand_class) {
    // clang-format off
    constexpr std::string_view unshaped[] = {
        "a number or label", "a floating-point number", "`=value`", "a shift", "a condition", "a keyword", "xN!",
        "[xN, #offset]", "[xN, #offset]!", "[xN, #count, mul vl]", "[xN, wM, extension]", "[xN, xM]", "[xN, zM.s]",
        "[xN, zM.d]", "[zN.s, #offset]", "[zN.d, #offset]", "[zN.s, xM]", "[zN.d, xM]", "[zN.s, zM.s]", "[zN.d, zM.d]"};
    constexpr std::pair<std::string_view, std::string_view> shaped[] = {
        {"vN", ""}, {"zN", ""}, {"pN", ""}, {"vN", "[i]"}, {"zN", "[i]"}, {"{vN", "}"}, {"{zN", "}"}, {"{vN", "}[i]"}};
    // clang-format on
    static_assert(std::size(unshaped) == class_shaped - class_immediate);
    if (operand_class < class_immediate)
        return fmt::format("{}N", bank_letters[operand_class]);
    if (operand_class < class_shaped)
        return std::string(unshaped[operand_class - class_immediate]);
    auto [before, after] = shaped[(operand_class - class_shaped) / shape_count];
    return fmt::format("{}{}{}", before, shape_names[(operand_class - class_shaped) % shape_count], after);
}

std::string describe_range(const Field& field) {
    if (field.low == field.high)
        return fmt::format("{}", field.low);
    if (field.step > 1 && (field.high - field.low) / field.step < 4) {
        Alternatives values;
        for (int value = field.low; value <= field.high; value += field.step)
            values.add(fmt::format("{}", value));
        return values.text();
    }
    if (field.step > 1)
        return fmt::format("a multiple of {} from {} to {}", field.step, field.low, field.high);
    return fmt::format("from {} to {}", field.low, field.high);
}

std::string describe_registers(uint64_t allowed, Bank bank) {
    auto name = [&](unsigned number) {
        std::string text;
        print_register(text, make_register(bank, number));
        return text;
    };
    auto numbered = static_cast<uint32_t>(bank <= Bank::x ? allowed & low_mask(zero_register) : allowed);
    Alternatives choices;
    if (numbered)
        choices.add(fmt::format("{} {} to {}", numbered & 2 ? "one of" : "an even one of", name(0),
                                name(std::bit_width(numbered) - 1)));
    for (unsigned special : {zero_register, stack_pointer})
        if (bank <= Bank::x && allowed >> special & 1)
            choices.add(name(special));
    return choices.text();
}

std::string describe_index(const Field& field, const Operand& operand) {
    if (!is_allowed(field, operand.index.number))
        return "an address whose index is " + describe_registers(field.allowed, bank_of(operand.index));
    std::string amount = field.detail ? fmt::format(" #{}", field.detail) : "";
    switch (field.codec) {
    case Codec::index:
        return fmt::format("an address with {}, by 0{}",
                           bank_of(operand.index) == Bank::w ? "`uxtw` or `sxtw`" : "`lsl` or `sxtx`",
                           field.detail ? fmt::format(" or {}", field.detail) : "");
    case Codec::exact_index:
        return field.detail ? fmt::format("an address with `lsl{}`", amount) : "an address with no shift";
    case Codec::extended_index: return fmt::format("an address with `uxtw{0}` or `sxtw{0}`", amount);
    default: return fmt::format("an address with `{}` by 0 to 3", shift_names[field.detail]);
    }
}

std::string describe_shift(const Field& field) {
    Alternatives kinds;
    for (unsigned kind = 0; kind < std::size(shift_names); ++kind)
        if (is_allowed(field, kind))
            kinds.add(fmt::format("`{}`", shift_names[kind]));
    return fmt::format("{} with an amount that is {}", kinds.text(), describe_range(field));
}

std::string describe_keywords(const Field& field) {
    if (field.allowed & (Keyword::with_register | Keyword::alone))
        return field.allowed & Keyword::alone ? "an operation that takes no register"
                                              : "an operation that takes a register";
    if (static_cast<KeywordSet>(field.detail) == KeywordSet::system_register)
        return "a system register";
    Alternatives names;
    for (const Keyword& keyword : keywords_of(static_cast<KeywordSet>(field.detail)))
        if ((keyword.traits & field.allowed) == field.allowed)
            names.add(std::string(keyword.name));
    return names.text();
}

// What `operand` would have to be, to fit.
std::string describe_field(const Field& field, const Instruction& instruction, unsigned position) {
    const Operand& operand = instruction.operands[position];
    unsigned width = 8 << (field.detail & 3);
    if (uint32_t ignored = 0; operand.kind == OperandKind::memory && !pack_base(operand.reg, ignored))
        return "an address whose base is one of x0 to x30 or sp";
    switch (field.codec) {
    case Codec::list:
        if (operand.amount != field.detail)
            return fmt::format("a list of {}", field.detail);
        [[fallthrough]];
    case Codec::lane:
        if (is_allowed(field, operand.reg.number))
            return "an element with an index that is " + describe_range(field);
        [[fallthrough]];
    case Codec::reg: return describe_registers(field.allowed, bank_of(operand.reg));
    case Codec::updated_base: return "[xN]!, with one of x0 to x30";
    case Codec::tied:
        return fmt::format("the {} operand {}", field.bias ? "register after that of" : "same register as",
                           field.detail + 1);
    case Codec::offset:
        return field.high ? "an address whose offset is " + describe_range(field) : "an address with no offset";
    case Codec::index:
    case Codec::exact_index:
    case Codec::extended_index:
    case Codec::vector_index: return describe_index(field, operand);
    case Codec::shift: return describe_shift(field);
    case Codec::extend: return "an extension such as `uxtw` with an amount from 0 to 4 (which is `lsl` next to sp)";
    case Codec::condition: return "a condition other than `al` and `nv`";
    case Codec::keyword: return describe_keywords(field);
    case Codec::arithmetic: return "from -4095 to 4095, or that times 4096 (as with `lsl #12`)";
    case Codec::bitmask:
    case Codec::inverted_bitmask: return fmt::format("a {}-bit mask that repeats one rotated run of ones", width);
    case Codec::move_mask: return "a mask for `dupm` that no `dup` of smaller elements can make";
    case Codec::wide: return "from 0 to 65535";
    case Codec::move_wide: return fmt::format("a {}-bit value with all halfwords but one 0", width);
    case Codec::move_inverted: return "the inverse of one";
    case Codec::byte_mask: return "a 64-bit value whose bytes are each 0 or 0xff";
    case Codec::sve_unsigned:
        return field.detail ? "from 0 to 255, or that times 256 (as with `lsl #8`)" : "from 0 to 255";
    case Codec::sve_signed:
        return field.detail ? "from -128 to 127, or that times 256 (as with `lsl #8`)" : "from -128 to 255";
    case Codec::left_shift:
    case Codec::insert_position: return fmt::format("from 0 to {}", width - 1);
    case Codec::insert_width:
    case Codec::extract_width:
        return fmt::format("from 1 to {}", width - instruction.operands[position - 1].value.constant);
    case Codec::float8: return "16 to 31 sixteenths, times a power of two from 1/8 to 16, with either sign";
    case Codec::float_zero: return "0.0";
    case Codec::half_or_one: return "0.5 or 1.0";
    case Codec::half_or_two: return "0.5 or 2.0";
    case Codec::zero_or_one: return "0.0 or 1.0";
    default: return describe_range(field);
    }
}

std::string advice(Codec codec, const Operand& operand) {
    if (operand.kind == OperandKind::memory)
        return codec == Codec::offset && operand.value.constant
                   ? "add the offset to the base first, or put it in an index register"
                   : "";
    if (codec == Codec::float8)
        return "load other values from memory, and zero with `movi` or from `xzr`";
    if (codec == Codec::move_wide)
        return fmt::format("build it with `mov` and `movk`, or load it with `ldr` and `={:#x}`",
                           operand.value.constant);
    if (codec == Codec::arithmetic || codec == Codec::bitmask || codec == Codec::inverted_bitmask)
        return "put the value in a register first";
    return "";
}

std::string_view mnemonic_of(const Instruction& instruction) { return all_mnemonic_names()[instruction.mnemonic].name; }

Location place_of_operand(const Instruction& instruction, unsigned position) {
    bool exists = position < instruction.operand_count && instruction.operands[position].location;
    return exists ? instruction.operands[position].location : instruction.location;
}

Error wrong_operand(const Instruction& instruction, unsigned position, const Alternatives& expected) {
    return {place_of_operand(instruction, position),
            fmt::format("operand {} of `{}` must be {}", position + 1, mnemonic_of(instruction), expected.text())};
}

Error explain_classes(const Instruction& instruction, uint64_t key) {
    unsigned furthest = 0;
    Alternatives expected;
    for (const Form& form : all_forms()) {
        if (static_cast<uint16_t>(form.key) != instruction.mnemonic)
            continue;
        unsigned position = (std::countr_zero(form.key ^ key) - 16) / 8;
        if (position > furthest)
            expected.clear();
        furthest = std::max(furthest, position);
        if (position == furthest && class_in_key(form.key, position))
            expected.add(describe_class(class_in_key(form.key, position)));
    }
    if (expected.empty())
        return {place_of_operand(instruction, furthest),
                fmt::format("too many operands for `{}`", mnemonic_of(instruction))};
    if (furthest == instruction.operand_count)
        return {instruction.location,
                fmt::format("`{}` needs another operand: {}", mnemonic_of(instruction), expected.text())};
    return wrong_operand(instruction, furthest, expected);
}

} // namespace

Error explain_mismatch(const Instruction& instruction, Features features) {
    if (instruction.mnemonic >= mnemonic_count)
        return {instruction.location, "unknown instruction"};
    uint64_t key = key_of(instruction);
    if (first_form(key)->key != key)
        return explain_classes(instruction, key);

    unsigned furthest = 0;
    Alternatives expected;
    std::string note;
    for (const Form* form = first_form(key); form->key == key; ++form) {
        Packing packing;
        unsigned position = pack_fields(*form, instruction, packing);
        if (position == instruction.operand_count) {
            std::string_view operands = form->needs & ~features && position == 0 ? "" : " with these operands";
            return missing_feature(instruction.location, fmt::format("`{}`{}", mnemonic_of(instruction), operands),
                                   packing.needs & ~features);
        }
        if (position < furthest)
            continue;
        const Field& field = field_table[form->fields[position]];
        if (position > furthest)
            expected.clear();
        if (expected.empty())
            note = advice(field.codec, instruction.operands[position]);
        furthest = position;
        expected.add(describe_field(field, instruction, position));
    }
    if (auto modifier = static_cast<Modifier>(instruction.operands[furthest].value.modifier);
        modifier != Modifier::none)
        return {place_of_operand(instruction, furthest), fmt::format("`:{}:` cannot be used with this form of `{}`",
                                                                     name_of(modifier), mnemonic_of(instruction))};
    Error error = wrong_operand(instruction, furthest, expected);
    error.note = note;
    return error;
}

} // namespace tenon::aarch64
