// What each kind of slot does with its operand.
#pragma once

#include "target/arm/immediates.h"
#include "target/arm/match.h"
#include "target/arm/relocations.h"
#include "target/arm/vector_constants.h"

namespace tenon::arm {

struct ModifiedType {
    uint16_t family;
    uint8_t modifier;
    uint16_t type;
};

// clang-format off
inline constexpr ModifiedType modified_types[] = {
    {R_ARM_MOVW_ABS_NC,     lower16, R_ARM_MOVW_ABS_NC},      {R_ARM_MOVT_ABS,     upper16, R_ARM_MOVT_ABS},
    {R_ARM_THM_MOVW_ABS_NC, lower16, R_ARM_THM_MOVW_ABS_NC},  {R_ARM_THM_MOVT_ABS, upper16, R_ARM_THM_MOVT_ABS},
    {R_ARM_CALL,       plt, R_ARM_CALL},              {R_ARM_JUMP24,     plt, R_ARM_JUMP24},
    {R_ARM_THM_CALL,   plt, R_ARM_THM_CALL},          {R_ARM_THM_JUMP24, plt, R_ARM_THM_JUMP24},
    {R_ARM_THM_JUMP19, plt, R_ARM_THM_JUMP19},        {R_ARM_THM_JUMP11, plt, R_ARM_THM_JUMP11},
    {R_ARM_THM_JUMP8,  plt, R_ARM_THM_JUMP8},
    {R_ARM_CALL,       tlscall, R_ARM_TLS_CALL},      {R_ARM_THM_CALL,   tlscall, R_ARM_THM_TLS_CALL},
    {R_ARM_THM_ALU_ABS_G0_NC, lower0_7, R_ARM_THM_ALU_ABS_G0_NC}, {R_ARM_THM_ALU_ABS_G0_NC, lower8_15, R_ARM_THM_ALU_ABS_G1_NC},
    {R_ARM_THM_ALU_ABS_G0_NC, upper0_7, R_ARM_THM_ALU_ABS_G2_NC}, {R_ARM_THM_ALU_ABS_G0_NC, upper8_15, R_ARM_THM_ALU_ABS_G3},
    {R_ARM_ALU_PC_G0,  pc_g0_nc, R_ARM_ALU_PC_G0_NC}, {R_ARM_ALU_PC_G0,  sb_g0_nc, R_ARM_ALU_SB_G0_NC},
    {R_ARM_ALU_PC_G0,  pc_g1_nc, R_ARM_ALU_PC_G1_NC}, {R_ARM_ALU_PC_G0,  sb_g1_nc, R_ARM_ALU_SB_G1_NC},
    {R_ARM_ALU_PC_G0,  pc_g0, R_ARM_ALU_PC_G0},       {R_ARM_ALU_PC_G0,  sb_g0, R_ARM_ALU_SB_G0},
    {R_ARM_ALU_PC_G0,  pc_g1, R_ARM_ALU_PC_G1},       {R_ARM_ALU_PC_G0,  sb_g1, R_ARM_ALU_SB_G1},
    {R_ARM_ALU_PC_G0,  pc_g2, R_ARM_ALU_PC_G2},       {R_ARM_ALU_PC_G0,  sb_g2, R_ARM_ALU_SB_G2},
    {R_ARM_LDR_PC_G0,  pc_g0, R_ARM_LDR_PC_G0},       {R_ARM_LDR_PC_G0,  sb_g0, R_ARM_LDR_SB_G0},
    {R_ARM_LDR_PC_G0,  pc_g1, R_ARM_LDR_PC_G1},       {R_ARM_LDR_PC_G0,  sb_g1, R_ARM_LDR_SB_G1},
    {R_ARM_LDR_PC_G0,  pc_g2, R_ARM_LDR_PC_G2},       {R_ARM_LDR_PC_G0,  sb_g2, R_ARM_LDR_SB_G2},
    {R_ARM_LDRS_PC_G0, pc_g0, R_ARM_LDRS_PC_G0},      {R_ARM_LDRS_PC_G0, sb_g0, R_ARM_LDRS_SB_G0},
    {R_ARM_LDRS_PC_G0, pc_g1, R_ARM_LDRS_PC_G1},      {R_ARM_LDRS_PC_G0, sb_g1, R_ARM_LDRS_SB_G1},
    {R_ARM_LDRS_PC_G0, pc_g2, R_ARM_LDRS_PC_G2},      {R_ARM_LDRS_PC_G0, sb_g2, R_ARM_LDRS_SB_G2},
    {R_ARM_LDC_PC_G0,  pc_g0, R_ARM_LDC_PC_G0},       {R_ARM_LDC_PC_G0,  sb_g0, R_ARM_LDC_SB_G0},
    {R_ARM_LDC_PC_G0,  pc_g1, R_ARM_LDC_PC_G1},       {R_ARM_LDC_PC_G0,  sb_g1, R_ARM_LDC_SB_G1},
    {R_ARM_LDC_PC_G0,  pc_g2, R_ARM_LDC_PC_G2},       {R_ARM_LDC_PC_G0,  sb_g2, R_ARM_LDC_SB_G2},
};
// clang-format on

// The M profile has only the application's part of the status register, and its GE bits only with DSP.
inline Features keyword_needs(Keyword group, uint32_t number, bool thumb) {
    constexpr uint32_t apsr = 0x28, flags_field = 8, ge_field = 4, abort_mask = 4;
    switch (group) {
    case Keyword::barrier: return (number & 3) == 1 ? feature::v8 : 0;
    case Keyword::interrupts: return number & abort_mask ? feature::not_m : 0;
    case Keyword::special: return number & ge_field << 8 ? feature::dsp : 0;
    case Keyword::status:
        if (number != apsr && number & ~(flags_field | ge_field))
            return feature::not_m;
        return thumb && number & ge_field ? feature::dsp : 0;
    default: return 0;
    }
}

class Packer {
public:
    /// `operand` is number `index` of the instruction, or a copy of that.
    Packer(const Slot& slot, const Instruction& instruction, unsigned index, const Operand& operand, Match& match)
        : slot_(slot), instruction_(instruction), index_(index), operand_(operand), match_(match) {}

    /// For the kinds of slot that mostly take this kind of operand, `pack` without the code for the others.
    template <OperandKind kind>
    std::optional<Misfit> pack_usual() {
        if (kind == OperandKind::reg && slot_.kind == SlotKind::core)
            return core();
        if (kind == OperandKind::reg && slot_.kind == SlotKind::same)
            return same();
        if (kind == OperandKind::reg && slot_.kind == SlotKind::shifted)
            return shifted(operand_.reg.number, slot_.registers);
        if (kind == OperandKind::immediate && slot_.kind >= SlotKind::number && slot_.kind <= SlotKind::modified)
            return constant();
        if (kind == OperandKind::memory && (slot_.kind == SlotKind::offset || slot_.kind == SlotKind::indexed))
            return slot_.kind == SlotKind::offset ? offset() : indexed();
        return std::nullopt;
    }

    Misfit pack() {
        unsigned number = operand_.reg.number;
        switch (slot_.kind) {
        case SlotKind::core: return core();
        case SlotKind::vector: return vector();
        case SlotKind::same: return same();
        case SlotKind::successor:
            return number == previous().reg.number + 1u ? Misfit::none : refuse("this must be the next register");
        case SlotKind::base: return base();
        case SlotKind::shifted: return shifted(operand_.reg.number, slot_.registers);
        case SlotKind::shifted_by_register: return shifted_by_register();
        case SlotKind::extended: return extended();
        case SlotKind::offset: return offset();
        case SlotKind::indexed: return indexed();
        case SlotKind::elements: return elements();
        case SlotKind::label:
        case SlotKind::branch: return label();
        case SlotKind::core_list:
        case SlotKind::only_register: return core_list();
        case SlotKind::float_list: return float_list();
        case SlotKind::vectors: return vectors();
        case SlotKind::lane: return lane();
        case SlotKind::real: return real();
        case SlotKind::fpa_constant: return fpa_constant();
        case SlotKind::vector_move:
        case SlotKind::vector_logic: return vector_constant();
        case SlotKind::keyword: return keyword();
        case SlotKind::it_condition: return it_condition();
        default: return constant();
        }
    }

private:
    const Operand& previous() const { return instruction_.operands[index_ - 1]; }

    Misfit put(uint32_t number) {
        match_.bits |= scatter(slot_, number);
        return Misfit::none;
    }
    Misfit put(std::optional<uint32_t> number) { return number ? put(*number) : Misfit::value; }
    void put_at(uint8_t at, uint32_t number) { match_.bits |= uint32_t(uint64_t{number} << at); }

    Misfit refuse(const char* why = nullptr) {
        match_.remark = why;
        return Misfit::shape;
    }

    bool allows(uint16_t registers, unsigned number) {
        if (registers != general_registers || number != 13)
            return registers >> number & 1;
        match_.needs |= feature::v8;
        return true;
    }

    void note_double(unsigned number) { match_.needs |= number > 15 ? feature::d32 : 0; }

    // A value that is not a plain constant becomes a relocation, or has the instruction encoded again later.
    Misfit unknown() {
        if (operand_.flags & is_literal)
            return Misfit::value;
        if (!operand_.value.modifier) {
            match_.postponed = true;
            return Misfit::none;
        }
        for (const ModifiedType& row : modified_types) {
            if (row.family == slot_.relocation && row.modifier == operand_.value.modifier) {
                match_.target = &operand_;
                match_.relocation = row.type;
                return Misfit::none;
            }
        }
        return refuse("this instruction does not take that relocation operator");
    }

    Misfit in_range(int64_t value) {
        if (value < slot_.low || value > slot_.high)
            return Misfit::value;
        auto magnitude = uint32_t(value < 0 ? -value : value) - slot_.bias;
        if (slot_.scale == 1)
            return put(magnitude);
        return magnitude % slot_.scale ? Misfit::value : put(magnitude / slot_.scale);
    }

    // Only a constant that goes to a register is a pattern of bits. Any other number must be in its range.
    bool is_complemented_mask() const {
        bool is_word = slot_.kind == SlotKind::rotated || slot_.kind == SlotKind::modified || slot_.high == 0xffff;
        return is_word && fits_with_complement(operand_.value.constant, 32);
    }

    Misfit constant() {
        if (operand_.kind == OperandKind::reg)
            return operand_.reg.bank == coprocessor_bank ? put(operand_.reg.number) : refuse("expected a number");
        if (operand_.kind == OperandKind::real)
            return slot_.kind == SlotKind::zero && !operand_.value.constant ? Misfit::none : Misfit::value;
        put_at(slot_.back_at, operand_.flags & writes_back);
        if (!operand_.value.is_constant())
            return unknown();
        if (!fits_either(operand_.value.constant, 32) && !is_complemented_mask())
            return Misfit::value;
        auto word = uint32_t(operand_.value.constant);
        word = slot_.modes & negated_mode ? -word : slot_.modes & inverted_mode ? ~word : word;
        int64_t value = int32_t(word), element = match_.form->element;
        switch (slot_.kind) {
        case SlotKind::rotated:
            return slot_.high && (value < slot_.low || operand_.value.constant > 0) ? Misfit::value
                                                                                    : put(rotated_immediate(word));
        case SlotKind::modified: return put(modified_immediate(word));
        case SlotKind::complement:
            return value < slot_.low || value > slot_.high ? Misfit::value : put(slot_.bias - word);
        case SlotKind::left_shift:
            return value < 0 || value >= element ? Misfit::value : put(uint32_t(element + value));
        case SlotKind::right_shift:
            return value < 1 || value > element ? Misfit::value : put(uint32_t(2 * element - value));
        case SlotKind::width:
        case SlotKind::last_bit: {
            int64_t start = previous().value.is_constant() ? previous().value.constant : 0;
            if (value < 1 || start + value > 32)
                return Misfit::value;
            return put(uint32_t(value - 1 + (slot_.kind == SlotKind::last_bit ? start : 0)));
        }
        default: return in_range(value);
        }
    }

    Misfit core() {
        unsigned number = operand_.reg.number;
        return allows(slot_.registers, number) ? put(number * slot_.scale + slot_.bias) : refuse();
    }

    Misfit same() {
        return operand_.reg == instruction_.operands[0].reg ? put(operand_.reg.number)
                                                            : refuse("this must be the same as the first register");
    }

    Misfit vector() {
        unsigned number = operand_.reg.number;
        if (operand_.reg.bank == double_bank || operand_.reg.bank == quad_bank)
            note_double(operand_.reg.bank == quad_bank ? 2 * number : number);
        else if (operand_.reg.bank >= coprocessor_register_bank &&
                 (operand_.reg.bank != slot_.bank || !(slot_.registers >> number & 1)))
            return refuse();
        return put(number * slot_.scale);
    }

    Misfit base() {
        bool updated = operand_.flags & writes_back;
        if (operand_.kind != OperandKind::reg || !allows(slot_.registers, operand_.reg.number))
            return refuse();
        if (!(slot_.modes & (updated ? pre_mode : plain_mode)))
            return refuse("this form always writes its base back: add `!`");
        if (updated && operand_.reg == pc)
            return refuse("pc cannot be written back");
        put_at(slot_.back_at, updated);
        return put(operand_.reg.number);
    }

    Misfit shifted(unsigned number, uint16_t registers) {
        if (!allows(registers, number))
            return refuse();
        auto shift = Shift(operand_.shift);
        if (shift == Shift::none)
            return slot_.low ? refuse("expected a shift after the register") : put(number);
        if (shift > Shift::rrx || !(slot_.shifts >> std::min(operand_.shift, uint8_t(Shift::ror)) & 1))
            return refuse("this kind of shift is not available here");
        if (shift == Shift::rrx)
            return put(number | 3 << 4);
        if (!operand_.value.is_constant())
            return unknown() == Misfit::none ? put(number) : Misfit::shape;
        int64_t amount = operand_.value.constant;
        if (amount < slot_.low || amount > slot_.high || (amount == 32 && shift != Shift::lsr && shift != Shift::asr))
            return Misfit::value;
        // An amount of 0 would mean 32, or `rrx`, so any shift by nothing is `lsl`.
        return put(amount ? number | (operand_.shift - 1) << 4 | uint32_t(amount & 31) << 6 : number);
    }

    Misfit shifted_by_register() {
        if (!allows(slot_.registers, operand_.reg.number) || !allows(slot_.indexes, operand_.index.number))
            return refuse();
        if (operand_.shift > uint8_t(Shift::ror) || !(slot_.shifts >> operand_.shift & 1))
            return refuse("this kind of shift is not available here");
        if (operand_.reg == pc || operand_.index == pc || previous().reg == pc || instruction_.operands[0].reg == pc)
            match_.remark = "with a shift by a register, the effect of pc is unpredictable";
        if (slot_.modes & in_place_mode && operand_.reg != instruction_.operands[0].reg)
            return refuse("this must be the same as the first register");
        return put(operand_.reg.number | (operand_.shift - 1u) << 4 | operand_.index.number << 6);
    }

    Misfit extended() {
        int64_t amount = operand_.value.constant;
        if (!allows(slot_.registers, operand_.reg.number))
            return refuse();
        if (operand_.shift && (Shift(operand_.shift) != Shift::ror || !operand_.value.is_constant() || amount & ~24))
            return refuse("the rotation must be `ror` by 0, 8, 16 or 24");
        amount = operand_.shift ? amount : 0;
        return amount > slot_.high ? Misfit::value : put(operand_.reg.number | uint32_t(amount) << 1);
    }

    // The base register, and whether the offset applies before or after the access.
    Misfit addressing() {
        bool after = operand_.flags & post_index, updated = after || operand_.flags & writes_back;
        bool bare = slot_.modes & bare_mode && !updated && operand_.value == Value() && !operand_.index;
        if (!allows(slot_.registers, operand_.reg.number))
            return refuse();
        if (operand_.amount)
            return refuse("only NEON structures take an alignment");
        if (!bare && !(slot_.modes & (after ? post_mode : updated ? pre_mode : plain_mode)))
            return refuse(updated && !(slot_.modes & post_mode) ? "this instruction cannot write its base back"
                                                                : "the offset must follow the bracket: `[r0], #4`");
        if (updated && operand_.reg == pc)
            return refuse("pc cannot be written back");
        put_at(slot_.base_at, operand_.reg.number);
        put_at(slot_.pre_at, !after);
        put_at(slot_.back_at, updated && (!after || slot_.modes & post_back_mode));
        return Misfit::none;
    }

    Misfit offset() {
        if (operand_.index || (operand_.flags & has_option && !(slot_.modes & option_mode)))
            return refuse("the offset must be a constant");
        int64_t value = operand_.value.constant;
        if (operand_.flags & has_option) {
            if (!operand_.value.is_constant() || !fits_unsigned(value, 8))
                return refuse("the option must be between 0 and 255");
            put_at(slot_.base_at, operand_.reg.number);
            put_at(slot_.up_at, 1);
            return put(uint32_t(value));
        }
        if (Misfit misfit = addressing(); misfit != Misfit::none)
            return misfit;
        if (!operand_.value.is_constant()) {
            put_at(slot_.up_at, 1);
            return unknown();
        }
        value = fits_unsigned(value, 32) ? int32_t(value) : value;
        // In Thumb, GNU as takes `#-0` as a plain zero that asks for a wide instruction.
        bool minus_zero = value == 0 && operand_.flags & subtracted;
        if (minus_zero && match_.form->size == 2)
            return refuse("a narrow instruction cannot subtract its offset");
        put_at(slot_.up_at, value >= 0 && (!minus_zero || match_.form->set == FormSet::thumb));
        return in_range(value);
    }

    Misfit indexed() {
        if (!operand_.index)
            return refuse("the offset must be a register");
        if (operand_.flags & subtracted && slot_.up_at == Slot::nowhere)
            return refuse("Thumb cannot subtract an index register");
        if (Misfit misfit = addressing(); misfit != Misfit::none)
            return misfit;
        put_at(slot_.up_at, !(operand_.flags & subtracted));
        return shifted(operand_.index.number, slot_.indexes);
    }

    Misfit elements() {
        bool by_register = bool(operand_.index);
        if (operand_.reg == pc || operand_.index == pc || operand_.index == sp)
            return refuse("the base cannot be pc, and the step cannot be sp or pc");
        if (operand_.value != Value() || operand_.shift ||
            (by_register ? operand_.flags != post_index : operand_.flags & ~writes_back))
            return refuse("the address must be `[r0]`, `[r0]!` or `[r0], r1`");
        if (unsigned bytes = operand_.amount) {
            bool possible = bytes > 1 && std::has_single_bit(bytes);
            uint32_t code = possible ? bits(slot_.high, 4 * std::countr_zero(bytes / 2), 4) : 0;
            if (!code)
                return Misfit::value;
            put_at(4, code);
        }
        put_at(16, operand_.reg.number);
        put_at(0, by_register ? operand_.index.number : operand_.flags ? 13 : 15);
        return Misfit::none;
    }

    Misfit label() {
        if (operand_.value.modifier && !(operand_.flags & is_literal))
            return slot_.kind == SlotKind::branch ? unknown() : refuse("expected a label");
        match_.target = &operand_;
        match_.relocation = slot_.relocation;
        return Misfit::none;
    }

    Misfit core_list() {
        auto list = uint64_t(operand_.value.constant);
        if (bool(operand_.flags & user_bank) != bool(slot_.modes & user_mode))
            return refuse("only A32 can transfer the user registers");
        if (!list || list & ~uint64_t{slot_.registers})
            return refuse();
        if (slot_.kind == SlotKind::core_list)
            return put(uint32_t(list));
        return std::has_single_bit(list) ? put(uint32_t(std::countr_zero(list))) : refuse();
    }

    Misfit float_list() {
        auto list = uint32_t(operand_.value.constant);
        int first = std::countr_zero(list), count = std::popcount(list);
        if (operand_.reg.bank != slot_.bank || operand_.flags || !list || operand_.value.constant >> 32)
            return refuse(slot_.bank == single_bank ? "expected a list of S registers"
                                                    : "expected a list of D registers");
        if (list >> first != low_mask(count))
            return refuse("the registers of the list must be consecutive");
        if (count < slot_.low || count > slot_.high)
            return Misfit::value;
        if (slot_.bank == double_bank)
            note_double(first + count - 1);
        put_at(0, count * slot_.scale);
        return put(uint32_t(first));
    }

    Misfit vectors() {
        Operand registers = operand_.kind == OperandKind::list ? operand_ : list({operand_.reg});
        auto set = uint64_t(registers.value.constant);
        uint64_t pattern = (slot_.scale == 1 ? 0xf : 0x55) & low_mask(slot_.low * slot_.scale);
        int first = std::countr_zero(set);
        uint64_t lanes = slot_.modes & one_lane_mode    ? has_lane
                         : slot_.modes & all_lanes_mode ? has_all_lanes
                                                        : OperandFlag{};
        if (registers.reg.bank != double_bank || !set || set >> 32 || set >> first != pattern ||
            operand_.flags != lanes)
            return refuse("this instruction has no form for such a list of D registers");
        if (lanes == has_lane) {
            if (operand_.amount >= 64 / match_.form->element)
                return Misfit::value;
            put_at(5, operand_.amount * match_.form->element / 8);
        }
        return put(uint32_t(first));
    }

    Misfit lane() {
        if (operand_.reg.bank != slot_.bank || !(operand_.flags & has_lane))
            return refuse("expected one lane of a register, such as `d0[1]`");
        if (operand_.reg.number >> slot_.bias)
            return refuse(slot_.bias == 3 ? "with elements of this size, only the first 8 registers have lanes here"
                                          : "with elements of this size, only the first 16 registers have lanes here");
        if (slot_.bank == double_bank)
            note_double(operand_.reg.number);
        return operand_.amount > slot_.high ? Misfit::value
                                            : put(operand_.reg.number | uint32_t(operand_.amount) << slot_.bias);
    }

    // A small integer stands for itself, and a large one or a literal for the bits of the number.
    Misfit real() {
        int64_t pattern = operand_.value.constant;
        if (!operand_.value.is_constant())
            return Misfit::value;
        if (operand_.kind == OperandKind::real || (operand_.flags & is_literal && match_.form->element == 64))
            return put(float_immediate(std::bit_cast<double>(pattern)));
        if (fits_signed(pattern, 8) && !(operand_.flags & is_literal))
            return put(float_immediate(double(pattern)));
        return fits_either(pattern, 32) ? put(float_immediate(std::bit_cast<float>(uint32_t(pattern)))) : Misfit::value;
    }

    Misfit fpa_constant() {
        constexpr double constants[] = {0, 1, 2, 3, 4, 5, 0.5, 10};
        if (!operand_.value.is_constant())
            return unknown();
        int64_t pattern = operand_.value.constant;
        pattern = operand_.kind == OperandKind::real ? pattern : std::bit_cast<int64_t>(double(pattern));
        for (uint32_t code = 0; code < std::size(constants); ++code)
            if (std::bit_cast<int64_t>(constants[code]) == pattern)
                return put(code);
        return Misfit::value;
    }

    Misfit vector_constant() {
        if (!operand_.value.is_constant())
            return unknown();
        unsigned element = match_.form->element;
        bool is_float = match_.form->types[0] == 1u << int(Type::f32), is_real = operand_.kind == OperandKind::real;
        bool inverts = match_.bits & 0x20;
        auto value = uint64_t(operand_.value.constant);
        if (is_real && !(operand_.flags & is_literal)) {
            if (!is_float)
                return refuse("a number with a point needs the type `.f32`");
            value = std::bit_cast<uint32_t>(float(std::bit_cast<double>(value)));
        } else if (is_float && slot_.kind == SlotKind::vector_move && value) {
            return refuse("with `.f32`, write the number with a point");
        }
        if (!fits_with_complement(int64_t(value), element))
            return Misfit::value;
        value = (slot_.modes & inverted_mode ? ~value : value) & low_mask(element);
        std::optional<uint32_t> field = slot_.kind == SlotKind::vector_logic
                                            ? logic_constant(value, element, inverts)
                                            : move_constant(value, element, inverts, is_float);
        if (!field)
            return Misfit::value;
        match_.bits = (match_.bits & ~0x20) | *field;
        return Misfit::none;
    }

    Misfit keyword() {
        if (operand_.kind != OperandKind::keyword || operand_.shape != slot_.bias ||
            operand_.value.constant < slot_.low || operand_.value.constant > slot_.high)
            return refuse("this name is not available here");
        auto number = uint32_t(operand_.value.constant);
        match_.needs |= keyword_needs(Keyword(slot_.bias), number, match_.form->set == FormSet::thumb);
        return put(number);
    }

    // With no field of its own, it is that of `it`. In the mask, "then" is the condition's own last bit.
    Misfit it_condition() {
        if (operand_.kind != OperandKind::condition || operand_.value.constant < eq || operand_.value.constant > al)
            return refuse("expected a condition");
        uint32_t code = condition_code(operand_.value.constant), mask = match_.bits & 15;
        if (slot_.runs[0].width)
            return operand_.value.constant == al ? refuse("this needs a condition other than `al`") : put(code);
        if (operand_.value.constant == al && !std::has_single_bit(mask))
            return refuse("`al` has no opposite, so its block cannot have an `e`");
        match_.bits ^= code << 4 | (code & 1 ? -(mask & -mask) << 1 & 15 : 0);
        return Misfit::none;
    }

    const Slot& slot_;
    const Instruction& instruction_;
    unsigned index_;
    const Operand& operand_;
    Match& match_;
};

} // namespace tenon::arm
