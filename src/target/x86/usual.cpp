// Most instructions have no prefix, mask or unusual address. They are encoded here, by code that is compiled once for
// each pattern of operand kinds. Whatever it is not sure of, errors included, it leaves to `encode_any`.
#include "target/x86/encoder.h"
#include "target/x86/forms.h"

namespace tenon::x86 {
namespace {

constexpr OperandKind R = OperandKind::reg, M = OperandKind::memory, I = OperandKind::immediate;

/// What the operands so far have shown.
struct Findings {
    FormSet forms;
    /// Their registers' entries in the table of classes, joined.
    unsigned byte_rules = 0;
};

[[gnu::always_inline]] inline bool is_usual_address(const Operand& memory, const UsualSettings& usual) {
    // With the bank in the low byte, one comparison checks both the bank and the range of the number.
    auto is_usual = [&](Register reg) { return (load<uint16_t>(&reg) & usual.address_mask) == usual.address_bank; };
    if (memory.shape >= size_count || !fits_signed(memory.value.constant, 32)) [[unlikely]]
        return false;
    if (is_usual(memory.reg)) [[likely]]
        return !memory.index || (is_usual(memory.index) && memory.index.number != 4 && memory.shift < 4);
    return memory.reg == rip && !memory.index && usual.address_bank == gpr64;
}

// False if the operand is unusual.
template <OperandKind kind>
[[gnu::always_inline]] inline bool examine(const Operand& operand, size_t column, const UsualSettings& usual,
                                           Findings& found) {
    if (operand.flags) [[unlikely]]
        return false;
    size_t its_class;
    if constexpr (kind == R) {
        size_t bytes = load<uint16_t>(&operand.reg);
        if (bytes & 0xe0e0) [[unlikely]]
            return false;
        its_class = (*usual.classes)[bytes];
        found.byte_rules |= its_class;
        its_class &= class_bits;
    } else if constexpr (kind == I) {
        if (operand.shape) [[unlikely]]
            return false;
        its_class = immediate_class(operand.value);
        if (its_class == is_negative32) [[unlikely]]
            return false;
    } else {
        if (!is_usual_address(operand, usual) || operand.value.modifier == at_tlscall) [[unlikely]]
            return false;
        its_class = size_t{is_memory} + operand.shape;
    }
    found.forms &= form_sets[column + its_class];
    return true;
}

// The number of the register at a position, which can only be one where the pattern has a register. 0 if `absent`.
template <OperandKind... kinds>
[[gnu::always_inline]] inline unsigned number_at([[maybe_unused]] const Instruction& instruction,
                                                 [[maybe_unused]] unsigned position) {
    unsigned number = 0;
    [[maybe_unused]] unsigned at = 0;
    ((number = kinds == R && position == at ? instruction.operands[at].reg.number : number, ++at), ...);
    return number;
}

[[gnu::always_inline]] inline ModRM usual_modrm(const Operand& memory, unsigned displacement_shift) {
    ModRM modrm{5, 1};
    if (memory.reg.bank == pointer_bank) {
        add_displacement(modrm, memory.value, 4);
        return modrm;
    }
    unsigned base = memory.reg.number;
    modrm = based_modrm(base, memory.index.bank, memory.index.number, memory.shift);
    add_shortest_displacement(modrm, memory.value, (base & 7) == 5, displacement_shift, 4);
    return modrm;
}

/// -1 if there is none.
template <OperandKind... kinds>
constexpr int position_of(OperandKind wanted) {
    int position = 0;
    for (OperandKind kind : {kinds..., wanted}) {
        if (kind == wanted)
            break;
        ++position;
    }
    return position < int(sizeof...(kinds)) ? position : -1;
}

// `put_prefixes(extension, reg)` writes what comes before the opcode, and gives its end.
template <OperandKind... kinds>
[[gnu::always_inline]] inline uint8_t* put_instruction(const Form& form, const Instruction& instruction,
                                                       uint32_t opcode, unsigned displacement_shift,
                                                       auto put_prefixes) {
    constexpr int memory_at = position_of<kinds...>(M), immediate_at = position_of<kinds...>(I);
    unsigned reg = number_at<kinds...>(instruction, form.reg);
    ModRM modrm;
    if constexpr (memory_at >= 0)
        modrm = usual_modrm(instruction.operands[memory_at], displacement_shift);
    else
        modrm = register_modrm(number_at<kinds...>(instruction, form.rm));
    uint64_t tail = modrm.bytes | form.modrm | (reg & 7) << 3;
    uint8_t* out = put_prefixes(modrm.extension, reg);
    store(out, opcode);
    out += form.opcode_size;
    if (memory_at >= 0 || form.flags & Form::has_modrm) [[likely]] {
        store(out, tail);
        out += modrm.size;
    } else {
        out[-1] += tail & 7;
    }
    if constexpr (immediate_at >= 0) {
        store(out, instruction.operands[immediate_at].value.constant);
        out += form.immediate_size;
    }
    return out;
}

template <OperandKind... kinds>
[[gnu::always_inline]] inline bool has_symbol([[maybe_unused]] const Instruction& instruction) {
    [[maybe_unused]] unsigned at = 0;
    return ((++at, kinds != R && !instruction.operands[at - 1].value.is_constant()) || ...);
}

} // namespace

template <OperandKind... kinds>
[[gnu::noinline]] void X86Encoder::encode_usual(const Instruction& instruction) const {
    constexpr int memory_at = position_of<kinds...>(M), immediate_at = position_of<kinds...>(I);
    const MnemonicRow& row = mnemonic_rows[instruction.mnemonic];
    const FormSet* filters = column_at(row.filters);
    uint64_t suffix = instruction.flags;
    Findings found{filters[usual_.dialect_filter] & filters[by_count + sizeof...(kinds)] &
                   filters[suffix ? by_suffix + suffix : usual_.default_filter]};
    [[maybe_unused]] unsigned at = 0;
    if (!((++at, examine<kinds>(instruction.operands[at - 1], row.columns[at - 1], usual_, found)) && ...) ||
        !found.forms || found.byte_rules & forbids_rex) [[unlikely]]
        return encode_any(instruction);

    const Form& form = forms[row.first_form + unsigned(std::countr_zero(found.forms))];
    if (form.flags & Form::irregular) [[unlikely]]
        return encode_any(instruction);
    if constexpr (memory_at >= 0) {
        if (form.flags & Form::ambiguous && !instruction.flags && !instruction.operands[memory_at].shape) [[unlikely]]
            return encode_any(instruction);
    } else if constexpr (sizeof...(kinds) < 2) {
        if (form.flags & Form::ambiguous && !instruction.flags && !form.memory_size) [[unlikely]]
            return encode_any(instruction);
    }
    uint32_t opcode = form.opcode_bytes;
    if (form.flags & Form::adds_condition) {
        if (instruction.condition > 15) [[unlikely]]
            return encode_any(instruction);
        opcode += instruction.condition << 8 * (form.opcode_size - 1);
    }
    if (immediate_at == 0 && form.flags & Form::relaxes)
        return add_jump(form, instruction);

    // Apart, so that the other instructions do not pay for the registers that it needs.
    auto encode_vector = [](const X86Encoder& self, const Form& form, const Instruction& instruction, uint32_t opcode)
        __attribute__((noinline)) {
        Recorder code = self.line;
        uint8_t* end = put_instruction<kinds...>(
            form, instruction, opcode, form.displacement_shift, [&](unsigned extension, unsigned reg) {
                extension |= form.w | reg_extension(reg);
                unsigned vvvv = number_at<kinds...>(instruction, form.vvvv);
                return form.encoding == Encoding::evex ? put_evex(code.tail(), form, extension, vvvv, form.length << 5)
                                                       : put_vex(code.tail(), form, extension, vvvv, false);
            });
        return has_symbol<kinds...>(instruction) ? self.commit_usual(form, instruction, end, false) : code.commit(end);
    };
    if (form.encoding != Encoding::legacy)
        return encode_vector(*this, form, instruction, opcode);

    unsigned rex = form.w | (found.byte_rules & needs_rex);
    uint8_t* end = put_instruction<kinds...>(form, instruction, opcode, 0, [&](unsigned extension, unsigned reg) {
        rex |= extension | (reg >> 1 & rex_r);
        uint8_t* out = line.tail();
        if (form.flags & Form::prefixed)
            out = put_mandatory_prefix(put_if(out, form.operand_size == 2, 0x66), form);
        return put_if(out, rex, rex | 0x40);
    });
    if (has_symbol<kinds...>(instruction) || (immediate_at == 0 && form.flags & Form::relative_target))
        return commit_usual(form, instruction, end, rex);
    line.commit(end);
}

// The immediate is last, and a displacement that is not known has four bytes before it.
void X86Encoder::commit_usual(const Form& form, const Instruction& instruction, uint8_t* end, bool has_rex) const {
    Holes holes;
    holes.has_rex = has_rex;
    uint8_t* immediate = end - form.immediate_size;
    if (form.rm != Form::absent)
        if (const Operand& memory = instruction.operands[form.rm]; memory.kind == M && !memory.value.is_constant())
            holes.add(memory, immediate - 4, 4,
                      memory.reg.bank == pointer_bank ? Hole::relative
                      : memory.reg.bank == gpr64      ? Hole::signed_number
                                                      : Hole::number);
    if (form.immediate != Form::absent)
        put_immediate(immediate, form, instruction.operands[form.immediate], form.immediate_size,
                      form.flags & Form::relative_target, holes);
    commit(form, holes, end);
}

void X86Encoder::encode(const Instruction& instruction) const {
    if (instruction.flags >= usual_.flags_limit || instruction.mnemonic >= mnemonic_count) [[unlikely]]
        return encode_any(instruction);
    OperandKind first = instruction.operands[0].kind, second = instruction.operands[1].kind;
    unsigned count = instruction.operand_count;
    if (count == 2) [[likely]] {
        if (first == R) {
            if (second == R)
                return encode_usual<R, R>(instruction);
            if (second == M)
                return encode_usual<R, M>(instruction);
            if (second == I)
                return encode_usual<R, I>(instruction);
        } else if (first == M) {
            if (second == R)
                return encode_usual<M, R>(instruction);
            if (second == I)
                return encode_usual<M, I>(instruction);
        }
    } else if (count == 1) {
        if (first == I)
            return encode_usual<I>(instruction);
        if (first == R)
            return encode_usual<R>(instruction);
        if (first == M)
            return encode_usual<M>(instruction);
    } else if (count == 0) {
        return encode_usual<>(instruction);
    } else if (count <= 4 && first == R) {
        OperandKind third = instruction.operands[2].kind;
        if (count == 3 && third == I && (second == R || second == M))
            return second == R ? encode_usual<R, R, I>(instruction) : encode_usual<R, M, I>(instruction);
        if (count == 3 && second == R && (third == R || third == M))
            return third == R ? encode_usual<R, R, R>(instruction) : encode_usual<R, R, M>(instruction);
        if (count == 4 && second == R && third == R && instruction.operands[3].kind == I)
            return encode_usual<R, R, R, I>(instruction);
    }
    encode_any(instruction);
}

} // namespace tenon::x86
