// Most instructions have no prefix, mask or unusual address. They are encoded here, by code that is compiled once for
// each pattern of operand kinds. Whatever it is not sure of, errors included, it leaves to `encode_any`.
#include "target/x86/tables.h"
#include "target/x86/x86_encoder.h"

namespace tenon::x86 {
namespace {

constexpr OperandKind R = OperandKind::reg, M = OperandKind::memory, I = OperandKind::immediate;

/// What the operands so far have shown.
struct Findings {
    FormSet forms;
    /// Not 0 if the instruction needs the long way.
    uint64_t unusual;
    /// A byte for each operand: its register's number.
    uint64_t numbers = 0;
    unsigned byte_rules = 0;
    bool symbolic = false;

    unsigned number_at(uint8_t position) const { return uint8_t(numbers >> 8 * position); }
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

template <OperandKind kind>
[[gnu::always_inline]] inline void examine(const Instruction& instruction, unsigned position, const MnemonicRow& row,
                                           const UsualSettings& usual, Findings& found) {
    const Operand& operand = instruction.operands[position];
    unsigned its_class;
    found.unusual |= operand.flags;
    if constexpr (kind == R) {
        its_class = register_class(operand.reg, *usual.classes);
        found.byte_rules |= its_class;
        found.numbers |= uint64_t{operand.reg.number} << 8 * position;
        its_class &= class_bits;
    } else if constexpr (kind == I) {
        its_class = immediate_class(operand.value);
        found.unusual |= operand.shape;
        found.symbolic |= !operand.value.is_constant();
    } else {
        its_class = is_usual_address(operand, usual) ? unsigned{is_memory} + operand.shape : unsigned{invalid_class};
        if (!operand.value.is_constant()) {
            found.symbolic = true;
            found.unusual |= operand.value.modifier == at_tlscall;
        }
    }
    found.forms &= column_at(row.columns[position])[its_class];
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

} // namespace

template <OperandKind... kinds>
[[gnu::noinline]] void X86Encoder::encode_usual(const Instruction& instruction) {
    constexpr int memory_at = position_of<kinds...>(M), immediate_at = position_of<kinds...>(I);
    const MnemonicRow& row = mnemonic_rows[instruction.mnemonic];
    const FormSet* filters = column_at(row.filters);
    uint64_t suffix = instruction.flags;
    Findings found{filters[usual_.dialect_filter] & filters[by_count + sizeof...(kinds)] &
                       filters[suffix ? by_suffix + suffix : usual_.default_filter],
                   0};
    [[maybe_unused]] unsigned position = 0;
    (examine<kinds>(instruction, position++, row, usual_, found), ...);
    if (found.unusual || !found.forms) [[unlikely]]
        return encode_any(instruction);

    const Form& form = forms[row.first_form + std::countr_zero(found.forms)];
    const Operand& memory = instruction.operands[std::max(memory_at, 0)];
    uint32_t opcode = form.opcode_bytes;
    if (form.flags & (Form::irregular | Form::ambiguous | Form::adds_condition | Form::relative_target)) {
        bool unsure = form.flags & Form::ambiguous && !suffix && (memory_at < 0 ? !form.memory_size : !memory.shape);
        if (form.flags & Form::irregular || unsure || instruction.condition > 15) [[unlikely]]
            return encode_any(instruction);
        if (immediate_at == 0 && form.flags & Form::relaxes)
            return add_jump(form, instruction);
        if (form.flags & Form::adds_condition)
            opcode += instruction.condition << 8 * (form.opcode_size - 1);
        found.symbolic |= immediate_at == 0 && form.flags & Form::relative_target;
    }

    unsigned reg = found.number_at(form.reg), rm = found.number_at(form.rm);
    ModRM modrm = memory_at < 0 ? register_modrm(rm) : usual_modrm(memory, form.displacement_shift);
    ByteBuffer& code = as.code();
    uint8_t* out = code.tail();
    unsigned rex = 0;
    if (form.encoding == Encoding::legacy) [[likely]] {
        rex = form.w | modrm.extension | (reg >> 1 & rex_r) | (found.byte_rules & needs_rex);
        if (found.byte_rules & forbids_rex && rex) [[unlikely]]
            return encode_any(instruction);
        if (form.flags & Form::prefixed)
            out = put_mandatory_prefix(put_if(out, form.operand_size == 2, 0x66), form);
        out = put_if(out, rex, rex | 0x40);
    } else {
        unsigned extension = form.w | modrm.extension | reg_extension(reg), vvvv = found.number_at(form.vvvv);
        out = form.encoding == Encoding::evex ? put_evex(out, form, extension, vvvv, form.length << 5)
                                              : put_vex(out, form, extension, vvvv, false);
    }
    store(out, opcode);
    out += form.opcode_size;
    if (memory_at >= 0 || form.flags & Form::has_modrm) {
        store(out, modrm.bytes | form.modrm | (reg & 7) << 3);
        out += modrm.size;
    } else {
        out[-1] += rm & 7;
    }
    if constexpr (immediate_at >= 0) {
        store(out, instruction.operands[immediate_at].value.constant);
        out += form.immediate_size;
    }
    if (found.symbolic)
        return commit_usual(form, instruction, out, rex);
    code.commit(out);
}

// The immediate is last, and a displacement that is not known has four bytes before it.
void X86Encoder::commit_usual(const Form& form, const Instruction& instruction, uint8_t* end, bool has_rex) {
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

void X86Encoder::encode(const Instruction& instruction) {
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
