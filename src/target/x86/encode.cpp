// Most instructions have no prefix, mask or unusual address, and take a short way through here. Whatever that way
// is not sure of, errors included, it leaves to `encode_any`.
#include "target/targets.h"
#include "target/x86/select.h"
#include "target/x86/tables.h"
#include "target/x86/x86_encoder.h"

namespace tenon::x86 {
namespace {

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

Instruction instruction_of(Mnemonic mnemonic, std::initializer_list<Operand> operands) {
    Instruction instruction{.mnemonic = uint16_t(mnemonic)};
    for (const Operand& operand : operands)
        instruction.operands[instruction.operand_count++] = operand;
    return instruction;
}

} // namespace

void X86Encoder::encode(const Instruction& instruction) {
    unsigned count = instruction.operand_count;
    uint64_t suffix = instruction.flags;
    if (suffix > flag::suffix || instruction.mnemonic >= mnemonic_count || count > Form::max_operands) [[unlikely]]
        return encode_any(instruction);
    const MnemonicRow& row = mnemonic_rows[instruction.mnemonic];
    const Column& filters = columns[row.filters];
    FormSet set =
        filters[dialect_filter_] & filters[by_count + count] & filters[suffix ? by_suffix + suffix : default_filter_];

    uint64_t unusual = careful_;
    unsigned byte_rules = 0;
    const Operand* memory = nullptr;
    for (unsigned i = 0; i < count; ++i) {
        const Operand& operand = instruction.operands[i];
        unsigned found;
        unusual |= operand.flags;
        if (operand.kind == OperandKind::reg) {
            found = register_class(operand.reg, *classes_);
            byte_rules |= found;
            found &= class_bits;
        } else if (operand.kind == OperandKind::immediate) {
            found = immediate_class(operand.value);
            unusual |= operand.shape;
        } else {
            Register base = operand.reg, index = operand.index;
            bool usual = base.bank == address_bank_ && base.number < register_count_
                             ? !index || (index.bank == address_bank_ && index.number < register_count_ &&
                                          index.number != 4 && operand.shift < 4)
                             : base == rip && !index && address_bank_ == gpr64;
            if (!usual || operand.kind != OperandKind::memory || operand.shape >= size_count ||
                !fits_signed(operand.value.constant, 32) || operand.value.modifier == at_tlscall) [[unlikely]]
                return encode_any(instruction);
            memory = &operand;
            found = unsigned{is_memory} + operand.shape;
            set &= filters[with_modrm_address];
        }
        set &= columns[row.columns[i]][found];
    }
    if (unusual || !set) [[unlikely]]
        return encode_any(instruction);

    const Form& form = forms[row.first_form + std::countr_zero(set)];
    unsigned opcode = form.opcode;
    if (form.flags &
        (Form::irregular | Form::ambiguous | Form::relaxes | Form::adds_condition | Form::ends_in_condition)) {
        bool unsure = form.flags & Form::ambiguous && !suffix && (memory ? !memory->shape : !form.memory_size);
        if (form.flags & (Form::irregular | Form::ends_in_condition) || unsure || instruction.condition > 15)
            return encode_any(instruction);
        if (form.flags & Form::relaxes)
            return add_jump(form, instruction);
        opcode += form.flags & Form::adds_condition ? instruction.condition : 0;
    }

    auto number_at = [&](uint8_t position) -> unsigned {
        return position == Form::absent ? 0 : instruction.operands[position].reg.number;
    };
    unsigned reg = number_at(form.reg);
    ModRM modrm = memory ? usual_modrm(*memory, form.displacement_shift) : register_modrm(number_at(form.rm));
    unsigned extension = form.w | modrm.extension | reg_extension(reg);

    ByteBuffer& code = as.code();
    uint8_t* out = code.tail();
    Holes holes;
    holes.has_rex = false;
    if (form.encoding == Encoding::legacy) [[likely]] {
        unsigned rex = extension | (byte_rules & needs_rex);
        if (byte_rules & forbids_rex && rex) [[unlikely]]
            return encode_any(instruction);
        holes.has_rex = rex;
        out = put_if(out, form.operand_size == 2, 0x66);
        out = put_rex_and_escape(put_mandatory_prefix(out, form), form, rex);
    } else if (form.encoding == Encoding::evex) {
        out = put_evex(out, form, extension, number_at(form.vvvv), form.length << 5);
    } else {
        out = put_vex(out, form, extension, number_at(form.vvvv), false);
    }
    if (form.flags & Form::has_modrm) {
        uint64_t bytes = (form.rm == Form::absent ? 0 : modrm.bytes) | form.modrm | (reg & 7) << 3;
        store(out, opcode | bytes << 8);
        out += 1 + modrm.size;
        if (modrm.open) [[unlikely]]
            holes.add(*memory, out - 4, 4,
                      memory->reg.bank == pointer_bank ? Hole::relative
                      : address_bank_ == gpr64         ? Hole::signed_number
                                                       : Hole::number);
    } else {
        *out++ = opcode + (modrm.bytes & 7);
    }
    if (form.immediate != Form::absent)
        out = put_immediate(out, form, instruction.operands[form.immediate], form.immediate_size,
                            form.flags & Form::relative_target, holes);
    if (holes.count) [[unlikely]]
        return commit(form, holes, out);
    code.commit(out);
}

[[gnu::noinline]] void X86Encoder::encode_any(const Instruction& given) {
    Instruction instruction = given;
    Choice choice = choose_form(instruction, settings_);
    const Form& form = *choice.form;
    Holes holes;
    uint8_t* end = write_any(as.code().tail(), form, instruction, settings_, holes);
    if (choice.guessed_size) {
        as.warn(instruction.location, fmt::format("nothing gives the operand size, so this is `{}{}`",
                                                  name_of(instruction), suffix_names[form.suffix]));
        as.forbid_replay();
    }
    commit(form, holes, end);
    if (form.flags & Form::relaxes)
        add_jump(form, instruction);
}

void X86Encoder::commit(const Form& form, const Holes& holes, uint8_t* end) {
    const uint8_t* start = as.code().tail();
    auto fixup_at = [&](unsigned i) { return fixup_for(holes.items[i], form, holes.has_rex, start, end, settings_); };
    if (holes.count == 1) {
        Fixup fixup = fixup_at(0);
        as.code().commit(end);
        if (fixup.value.modifier)
            note_modifier(fixup.value);
        return as.fixup(fixup.type, fixup.value, end - start - fixup.offset, fixup.location, fixup.flags);
    }
    Fixup fixups[std::size(Holes{}.items)];
    for (unsigned i = 0; i < holes.count; ++i)
        fixups[i] = fixup_at(i);
    as.code().commit(end);
    for (const Fixup& fixup : std::span(fixups, holes.count)) {
        note_modifier(fixup.value);
        as.fixup(fixup.type, fixup.value, end - start - fixup.offset, fixup.location, fixup.flags);
    }
}

void X86Encoder::emit_exit(SymbolId exit) {
    auto emit = [&](Mnemonic mnemonic, std::initializer_list<Operand> operands) {
        as.instruction(instruction_of(mnemonic, operands));
    };
    constexpr int exit_group64 = 231, exit_group32 = 252;
    if (exit) {
        emit(Mnemonic::and_, {reg(settings_.in_64_bit_mode() ? rsp : esp), imm(-16)});
        if (!settings_.in_64_bit_mode()) {
            emit(Mnemonic::sub, {reg(esp), imm(12)});
            emit(Mnemonic::push, {reg(ebx)});
        }
        emit(Mnemonic::call, {imm(as.use(exit))});
    } else if (settings_.in_64_bit_mode()) {
        emit(Mnemonic::mov, {reg(eax), imm(exit_group64)});
        emit(Mnemonic::syscall, {});
    } else {
        emit(Mnemonic::mov, {reg(eax), imm(exit_group32)});
        emit(Mnemonic::int_, {imm(0x80)});
    }
}

std::unique_ptr<Encoder> make_encoder(Assembler& assembler) { return std::make_unique<X86Encoder>(assembler); }

} // namespace tenon::x86
