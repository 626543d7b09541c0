#include "target/aarch64/fields.h"

#include "target/aarch64/immediates.h"
#include "target/aarch64/modifiers.h"

namespace tenon::aarch64 {
namespace {

Modifier modifier_of(const Operand& operand) { return static_cast<Modifier>(operand.value.modifier); }

uint32_t scattered(const Field& field, uint64_t number) {
    uint32_t word = 0;
    for (Field::Run run : field.runs) {
        word |= (number & ((1u << run.width) - 1)) << run.at;
        number >>= run.width;
    }
    return word;
}

bool pack_number(const Field& field, const Value& value, uint32_t& word) {
    if (!value.is_constant())
        return false;
    if (field.mask)
        return pack_masked(field, value.constant, word);
    if (value.constant < field.low || value.constant > field.high)
        return false;
    auto number = static_cast<int32_t>(field.reversed ? field.bias - value.constant : value.constant - field.bias);
    word |= scattered(field, number / field.step);
    return number % field.step == 0;
}

bool pack_reference(const Operand& operand, Use use, Packing& packing) {
    packing.target = &operand;
    packing.relocation = relocation_for(modifier_of(operand), use);
    return packing.relocation != 0;
}

bool pack_optional(std::optional<uint32_t> number, unsigned at, uint32_t& word) {
    word |= number.value_or(0) << at;
    return number.has_value();
}

bool pack_optional(std::optional<uint32_t> number, const Field& field, uint32_t& word) {
    word |= scattered(field, number.value_or(0));
    return number.has_value();
}

// The amount of the `lsl` after an immediate, which packs it: none if there is no shift, and -1 for a wrong one.
std::optional<int64_t> following_shift(const Instruction& instruction, unsigned position) {
    if (position + 1 >= instruction.operand_count)
        return std::nullopt;
    const Operand& next = instruction.operands[position + 1];
    return shift_of(next) == Shift::lsl && next.value.is_constant() ? next.value.constant : -1;
}

// A negative value turns `add` into `sub`, and the other way round.
bool pack_arithmetic(const Operand& operand, std::optional<int64_t> shift, Packing& packing) {
    constexpr uint32_t subtracts = 1 << 30, sets_flags = 1 << 29;
    if (shift && *shift != 0 && *shift != 12)
        return false;
    if (shift == 12)
        packing.word |= shift_by_12;
    if (Modifier modifier = modifier_of(operand); modifier != Modifier::none) {
        if (modifier == Modifier::tprel_hi12)
            packing.word |= shift_by_12;
        return !(packing.word & (subtracts | sets_flags)) && pack_reference(operand, Use::add, packing);
    }
    uint64_t number = operand.value.constant;
    if (operand.value.constant < 0) {
        number = -number;
        packing.word ^= subtracts;
    }
    if (!shift && number > 0xfff && !(number & 0xfff)) {
        number >>= 12;
        packing.word |= shift_by_12;
    }
    packing.word |= (number & 0xfff) << 10;
    return operand.value.is_constant() && number <= 0xfff;
}

bool pack_wide(const Field& field, const Operand& operand, Packing& packing) {
    if (!operand.value.modifier) {
        packing.word |= (operand.value.constant & 0xffff) << 5;
        return operand.value.is_constant() && fits_unsigned(operand.value.constant, 16);
    }
    if (!pack_reference(operand, bits(packing.word, 29, 2) == 3 ? Use::movk : Use::movz, packing))
        return false;
    unsigned halfword = halfword_of(modifier_of(operand));
    packing.word |= halfword << 21;
    return halfword < 2 || field.detail == 3;
}

// Eight bits, which elements wider than a byte may shift left by eight. The value wraps at the size of the element.
bool pack_sve_byte(const Field& field, int64_t number, std::optional<int64_t> shift, uint32_t& word) {
    int64_t amount = shift.value_or(0);
    if (amount != 0 && (amount != 8 || field.detail == 0))
        return false;
    if (amount == 0 && field.detail != 0 && number != 0 && (number & 0xff) == 0) {
        amount = 8;
        number >>= 8;
    }
    unsigned width = (8 << field.detail) - static_cast<unsigned>(amount);
    std::optional<uint64_t> element = narrowed(number, width);
    word |= (amount ? 1 << 13 : 0) | (number & 0xff) << 5;
    return element &&
           (field.codec == Codec::sve_signed ? fits_signed(sign_extend(*element, width), 8) : *element <= 0xff);
}

bool pack_bit_field(const Field& field, int64_t number, int64_t position, uint32_t& word) {
    int64_t width = 8 << field.detail;
    if (field.codec == Codec::insert_position) {
        word |= (-static_cast<uint64_t>(number) & (width - 1)) << 16;
        return number >= 0 && number < width;
    }
    if (number < 1 || number > width - position)
        return false;
    word |= (number - 1 + (field.codec == Codec::extract_width ? position : 0)) << 10;
    return true;
}

bool pack_float(const Field& field, const Operand& operand, uint32_t& word) {
    int64_t number = operand.value.constant;
    auto value = static_cast<double>(number);
    if (operand.kind == OperandKind::real || (operand.flags & float_bits && field.detail == 3))
        value = std::bit_cast<double>(number);
    else if (operand.flags & float_bits && fits_unsigned(number, 32))
        value = std::bit_cast<float>(static_cast<uint32_t>(number));
    auto pattern = std::bit_cast<uint64_t>(value);
    if (field.codec == Codec::float8)
        return pack_optional(float_immediate(std::bit_cast<double>(pattern)), field, word);
    if (field.codec == Codec::float_zero)
        return pattern == 0;
    bool is_second = value == (field.codec == Codec::half_or_two ? 2 : 1);
    word |= is_second << 5;
    return is_second || (field.codec == Codec::zero_or_one ? pattern == 0 : value == 0.5);
}

// Those of the immediates that must be constants.
bool pack_constant(const Field& field, const Instruction& instruction, unsigned position, uint32_t& word) {
    const Operand& operand = instruction.operands[position];
    int64_t number = operand.value.constant;
    unsigned width = 8 << field.detail;
    switch (field.codec) {
    case Codec::bitmask:
    case Codec::inverted_bitmask: {
        std::optional<uint64_t> value = narrowed(field.codec == Codec::bitmask ? number : ~number, width);
        return value && pack_optional(bitmask_immediate(*value, width), field, word);
    }
    case Codec::move_mask: {
        std::optional<uint64_t> value = narrowed(number, width);
        return value && !is_duplicated_byte(*value, width) &&
               pack_optional(bitmask_immediate(*value, width), field, word);
    }
    case Codec::move_wide:
    case Codec::move_inverted: {
        std::optional<uint64_t> value = narrowed(field.codec == Codec::move_wide ? number : ~number, width);
        return value && pack_optional(wide_immediate(*value), 5, word);
    }
    case Codec::byte_mask: return pack_optional(byte_mask_immediate(number), field, word);
    case Codec::sve_unsigned:
    case Codec::sve_signed: return pack_sve_byte(field, number, following_shift(instruction, position), word);
    case Codec::condition: return pack_condition(field, number, word);
    case Codec::left_shift: return pack_left_shift(field, number, word);
    case Codec::insert_position:
    case Codec::insert_width:
    case Codec::extract_width:
        return pack_bit_field(field, number, instruction.operands[position - 1].value.constant, word);
    default: return pack_float(field, operand, word);
    }
}

// `lsl` stands for the extension that changes nothing, where the stack pointer rules out the shifted form.
bool pack_extension(const Field& field, const Instruction& instruction, const Operand& operand, uint32_t& word) {
    Shift kind = shift_of(operand);
    if (kind == Shift::lsl &&
        (instruction.operands[0].reg.number == stack_pointer || instruction.operands[1].reg.number == stack_pointer))
        kind = field.detail == 3 ? Shift::uxtx : Shift::uxtw;
    word |= (static_cast<unsigned>(kind) & 7) << 13 | (operand.value.constant & 7) << 10;
    return kind >= Shift::uxtb && kind <= Shift::sxtx && operand.value.is_constant() &&
           static_cast<uint64_t>(operand.value.constant) <= 4;
}

bool pack_indexed(const Field& field, const Operand& operand, uint32_t& word) {
    Shift kind = shift_of(operand);
    word |= (operand.index.number & 31) << 16;
    if (!pack_base(operand.reg, word) || !is_allowed(field, operand.index.number) || (!operand.shift && operand.amount))
        return false;
    bool is_plain = kind == Shift::none || kind == Shift::lsl,
         extends_word = kind == Shift::uxtw || kind == Shift::sxtw;
    switch (field.codec) {
    case Codec::index: {
        bool scaled = field.detail == 0 ? operand.flags & has_amount : operand.amount != 0;
        word |= (static_cast<unsigned>(is_plain ? Shift::uxtx : kind) & 7) << 13 | scaled << 12;
        bool extension_fits = bank_of(operand.index) == Bank::w ? extends_word : is_plain || kind == Shift::sxtx;
        return extension_fits && (operand.amount == 0 || operand.amount == field.detail);
    }
    case Codec::exact_index:
        return is_plain && operand.amount == field.detail && !(operand.shift && bank_of(operand.reg) == Bank::z);
    case Codec::extended_index:
        word |= (kind == Shift::sxtw) << field.runs[0].at;
        return extends_word && operand.amount == field.detail;
    default:
        return (is_plain ? Shift::lsl : kind) == static_cast<Shift>(field.detail) &&
               pack_number(field, operand.amount, word);
    }
}

bool pack_keyword(const Field& field, const Operand& operand, Packing& packing) {
    auto set = static_cast<KeywordSet>(field.detail);
    if (operand.shape != field.detail || !operand.value.is_constant())
        return false;
    packing.word |= scattered(field, operand.value.constant);
    const Keyword* keyword = operand.flags & by_number ? nullptr : find_keyword(set, operand.value.constant);
    if (!keyword)
        return set == KeywordSet::system_register && fits_unsigned(operand.value.constant, 16);
    packing.needs |= keyword->needs;
    return (keyword->traits & field.allowed) == field.allowed;
}

bool pack_field(const Field& field, const Instruction& instruction, unsigned position, Packing& packing) {
    const Operand& operand = instruction.operands[position];
    uint32_t& word = packing.word;
    switch (field.codec) {
    case Codec::reg: return pack_register(field, operand.reg, word);
    case Codec::tied: return operand.reg.number == instruction.operands[field.detail].reg.number + field.bias;
    case Codec::list:
        if (operand.amount != field.detail)
            return false;
        [[fallthrough]];
    case Codec::lane: return pack_register(field, operand.reg, word) && pack_number(field, operand.value, word);
    case Codec::offset:
        if (operand.value.modifier)
            return pack_base(operand.reg, word) && pack_reference(operand, static_cast<Use>(field.detail), packing);
        return pack_base(operand.reg, word) && pack_number(field, operand.value, word);
    case Codec::index:
    case Codec::exact_index:
    case Codec::extended_index:
    case Codec::vector_index: return pack_indexed(field, operand, word);
    case Codec::updated_base: return pack_register(field, operand.reg, word) && operand.value == Value{};
    case Codec::number: return pack_number(field, operand.value, word);
    case Codec::shift: return pack_shift_kind(field, operand, word) && pack_number(field, operand.value, word);
    case Codec::extend: return pack_extension(field, instruction, operand, word);
    case Codec::absorbed: return true;
    case Codec::keyword: return pack_keyword(field, operand, packing);
    case Codec::label: return pack_reference(operand, static_cast<Use>(field.detail), packing);
    case Codec::literal:
        packing.literal_size = field.detail;
        return !operand.value.modifier && pack_reference(operand, Use::load_literal, packing);
    case Codec::arithmetic: return pack_arithmetic(operand, following_shift(instruction, position), packing);
    case Codec::wide: return pack_wide(field, operand, packing);
    default: return operand.value.is_constant() && pack_constant(field, instruction, position, word);
    }
}

} // namespace

uint64_t key_of(const Instruction& instruction) {
    uint64_t key = instruction.mnemonic;
    for (unsigned i = 0; i < instruction.operand_count; ++i)
        key = key_with(key, i, class_of(instruction.operands[i]));
    return key;
}

unsigned pack_fields(const Form& form, const Instruction& instruction, Packing& packing) {
    packing = {.word = form.bits, .needs = form.needs};
    unsigned position = 0;
    while (position < instruction.operand_count &&
           pack_field(field_table[form.fields[position]], instruction, position, packing))
        ++position;
    return position;
}

} // namespace tenon::aarch64
