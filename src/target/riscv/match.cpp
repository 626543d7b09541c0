#include "target/riscv/match.h"

#include "target/riscv/relocations.h"

namespace tenon::riscv {
namespace {

constexpr std::array<uint16_t, 32> number_classes = [] {
    std::array<uint16_t, 32> classes{};
    for (unsigned number = 0; number < 32; ++number)
        classes[number] =
            (number == 0 ? is_zero : not_zero) | (number == 2 ? is_sp : not_sp) | (number / 8 == 1 ? is_compact : 0);
    return classes;
}();
constexpr uint16_t bank_classes[] = {0, is_x | is_x_or_f, is_f | is_x_or_f, is_v};

// By Modifier, and then by role from `low_i` to `tprel_add`. 0 is a pair that makes no sense.
// clang-format off
constexpr uint16_t fixup_types[][4] = {
    /* none */            {r_immediate_i, r_immediate_s, r_immediate_u},
    /* hi */              {0, 0, R_RISCV_HI20},
    /* lo */              {R_RISCV_LO12_I, R_RISCV_LO12_S},
    /* pcrel_hi */        {0, 0, R_RISCV_PCREL_HI20},
    /* pcrel_lo */        {R_RISCV_PCREL_LO12_I, R_RISCV_PCREL_LO12_S},
    /* got_pcrel_hi */    {0, 0, R_RISCV_GOT_HI20},
    /* tprel_hi */        {0, 0, R_RISCV_TPREL_HI20},
    /* tprel_lo */        {R_RISCV_TPREL_LO12_I, R_RISCV_TPREL_LO12_S},
    /* tprel_add */       {0, 0, 0, R_RISCV_TPREL_ADD},
    /* tls_ie_pcrel_hi */ {0, 0, R_RISCV_TLS_GOT_HI20},
    /* tls_gd_pcrel_hi */ {0, 0, R_RISCV_TLS_GD_HI20},
};
// clang-format on

inline bool insert_number(const ValueType& type, int64_t number, uint32_t& word) {
    if (number < type.low || number > type.high || number & (type.step - 1))
        return false;
    number -= type.role == ValueRole::plus_one;
    for (BitRun run : type.runs) {
        if (!run.width)
            break;
        word |= (uint32_t(number) >> run.from & ((1u << run.width) - 1)) << run.to;
    }
    return true;
}

bool insert_symbolic(const ValueType& type, const Operand& operand, Match& match) {
    auto modifier = Modifier(operand.value.modifier);
    if (type.role >= ValueRole::constant) {
        match.pending = &operand;
        return type.role >= ValueRole::label &&
               (modifier == Modifier::none || (modifier == Modifier::plt && type.role == ValueRole::callee));
    }
    if (type.role < ValueRole::low_i || modifier >= Modifier::plt)
        return false;
    match.pending = &operand;
    match.fixup = fixup_types[size_t(modifier)][size_t(type.role) - size_t(ValueRole::low_i)];
    return match.fixup != 0;
}

[[gnu::always_inline]] inline bool insert_any(const ValueType& type, const Operand& operand, MatchContext context,
                                              Match& match) {
    if (operand.kind == OperandKind::keyword) [[unlikely]] {
        int64_t number = operand.value.constant;
        bool reserved = Keyword(operand.shape) == Keyword::rounding && (number == 5 || number == 6);
        return type.keyword && operand.shape == type.keyword && !reserved && insert_number(type, number, match.word);
    }
    if (!operand.value.is_constant())
        return insert_symbolic(type, operand, match);
    int64_t number = operand.value.constant;
    switch (type.role) {
    case ValueRole::low_i:
    case ValueRole::low_s: number = as_register_value(number, context.features); break;
    case ValueRole::nonzero:
        if (!number)
            return false;
        break;
    case ValueRole::shift:
        if (number >= 32 && context.features & rv32)
            return false;
        break;
    case ValueRole::upper6:
        if (!fits_signed(sign_extend(number, 20), 6))
            return false;
        break;
    case ValueRole::keyword:
    case ValueRole::tprel_add: return false;
    case ValueRole::absolute:
        if (context.has_origin)
            return false;
        [[fallthrough]];
    case ValueRole::constant:
    case ValueRole::label:
    case ValueRole::callee: match.pending = &operand; return true;
    default: break;
    }
    return insert_number(type, number, match.word);
}

[[gnu::always_inline]] inline unsigned classify(const Operand& operand, const Operand& first) {
    Register reg = operand.reg;
    if (operand.kind == OperandKind::reg)
        return reg.bank <= v_bank && reg.number < 32
                   ? bank_classes[reg.bank] | number_classes[reg.number] | (reg == first.reg ? is_first : 0)
                   : 0;
    if (operand.kind == OperandKind::memory)
        return reg.bank == x_bank && reg.number < 32 && !operand.index ? is_memory | number_classes[reg.number] : 0;
    return operand.kind == OperandKind::immediate || operand.kind == OperandKind::keyword ? is_value : 0;
}

bool uses_upper_registers(const Instruction& instruction) {
    for (unsigned i = 0; i < instruction.operand_count; ++i)
        if (instruction.operands[i].reg.bank == x_bank && instruction.operands[i].reg.number >= 16)
            return true;
    return false;
}

} // namespace

unsigned classes_of(const Operand& operand, const Operand& first) { return classify(operand, first); }

bool insert_value(const ValueType& type, const Operand& operand, MatchContext context, Match& match) {
    return insert_any(type, operand, context, match);
}

Match match(const MnemonicRow& row, const Instruction& instruction, MatchContext context) {
    const unsigned count = instruction.operand_count;
    const Operand* operands = instruction.operands;
    if (count > max_form_operands || (context.features & embedded && uses_upper_registers(instruction))) [[unlikely]]
        return {};
    uint64_t classes = 0;
    for (unsigned i = 0; i < count; ++i)
        classes |= uint64_t{classify(operands[i], operands[0])} << class_bits * i;
    for (const Form& form : forms_of(row)) {
        if ((form.classes & ~classes) | (form.needs & ~context.features) | (form.operand_count ^ count))
            continue;
        Match found{&form, form.bits};
        unsigned i = 0;
        for (; i < count; ++i) {
            const RegisterType& reg = register_types[form.registers[i]];
            found.word |= (operands[i].reg.number & reg.mask) * reg.places;
            if (form.values[i] && !insert_any(value_types[form.values[i]], operands[i], context, found))
                break;
        }
        if (i == count)
            return found;
    }
    return {};
}

} // namespace tenon::riscv
