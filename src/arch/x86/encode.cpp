// Encodes an instruction. Selection and Writer are compiled here for each of the usual patterns, and for anything.
#include "arch/statements.h"
#include "arch/targets.h"
#include "arch/x86/encoder.h"
#include "arch/x86/forms.h"
#include "arch/x86/selection.h"
#include "arch/x86/writer.h"

namespace tenon::x86 {
namespace {

// The SSE instructions that are slow after AVX code.
bool has_avx_twin(const Form& form) {
    uint64_t classes = 0;
    for (unsigned i = 0; i < form.operand_count; ++i)
        classes |= type_of(form, i).classes;
    return form.encoding == Encoding::legacy && classes >> is_xmm & 1 && !(classes >> is_mm & 1) &&
           !needs_of(form).has_any(feature::sse4a);
}

} // namespace

template <typename... Patterns>
void X86Encoder::encode_by_kinds(const Instruction& instruction) const {
    if (!((Patterns::has_kinds(instruction) && (encode_usual<Patterns>(instruction), true)) || ...))
        encode_any(instruction);
}

template <typename Pattern>
[[gnu::noinline, gnu::flatten]] void X86Encoder::encode_usual(const Instruction& instruction) const {
    Pattern given{instruction, settings_, usual_};
    const Form* form = given.holds() ? Selection(given).choose().form : nullptr;
    if (!form) [[unlikely]]
        return encode_any(instruction);
    if (given.flags_of(*form) & Form::relaxes) // With no prefixes, all of it is left for later.
        return add_jump(*form, instruction);
    if (form->encoding == Encoding::legacy)
        return write_usual<Pattern>(*form, instruction);
    // Apart, so that the other instructions do not pay for the registers that it needs.
    [](const X86Encoder& self, const Form& form, const Instruction& instruction) __attribute__((noinline, flatten)) {
        self.write_usual<Pattern>(form, instruction);
    }
    (*this, *form, instruction);
}

template <typename Pattern>
void X86Encoder::write_usual(const Form& form, const Instruction& instruction) const {
    Holes holes;
    uint8_t* end = Writer(form, Pattern{instruction, settings_, usual_}, holes).write(line.tail());
    if (holes.count)
        return commit(form, holes, end);
    line.commit(end);
}

[[gnu::flatten]] void X86Encoder::encode(const Instruction& instruction) const {
    constexpr OperandKind R = OperandKind::reg, M = OperandKind::memory, I = OperandKind::immediate;
    if (instruction.flags >= usual_.flags_limit || instruction.mnemonic >= mnemonic_count) [[unlikely]]
        return encode_any(instruction);
    encode_by_kinds<Usual<R, R>, Usual<R, M>, Usual<R, I>, Usual<M, R>, Usual<M, I>, Usual<I>, Usual<R>, Usual<M>,
                    Usual<>, Usual<R, R, R>, Usual<R, R, M>, Usual<R, R, I>, Usual<R, M, I>, Usual<R, R, R, I>>(
        instruction);
}

Choice X86Encoder::choose(Instruction& instruction) const {
    try {
        return choose_form(instruction, settings_);
    } catch (Error& error) {
        if (settings_.syntax == Syntax::intel && !settings_.naked_registers)
            for (const Operand& operand : instruction.operands)
                if (SymbolId id = operand.value.plus;
                    id < as->symbol_count() && find_bare_register(as[id].name(), settings_))
                    error.note =
                        fmt::format("`{0}` is a symbol here; write `%{0}`, or `.intel_syntax noprefix`", as[id].name());
        throw;
    }
}

void X86Encoder::doubt(Check check, Location location, std::string message) const {
    if (check == Check::error)
        throw Error{location, std::move(message)};
    if (check == Check::warning)
        as->warn(location, std::move(message));
}

[[gnu::noinline]] void X86Encoder::encode_any(const Instruction& given) const {
    Instruction instruction = given;
    Choice choice = choose(instruction);
    const Form& form = *choice.form;
    Holes holes;
    uint8_t* end = Writer(form, Anything{instruction, settings_}, holes).write(line.tail());
    if (choice.guessed_size)
        doubt(settings_.operand_check, instruction.location,
              fmt::format("nothing gives the operand size, so this is `{}{}`", name_of(instruction),
                          suffix_names[form.suffix]));
    if (settings_.sse_check != Check::none && has_avx_twin(form))
        doubt(settings_.sse_check, instruction.location,
              fmt::format("`{}` is an SSE instruction", name_of(instruction)));
    commit(form, holes, end);
    if (form.flags & Form::relaxes)
        add_jump(form, instruction);
}

[[gnu::noinline]] void X86Encoder::commit(const Form& form, const Holes& holes, uint8_t* end) const {
    const uint8_t* start = line.tail();
    auto fixup_at = [&](unsigned i) { return fixup_for(holes.items[i], form, holes.rex_size, start, end, settings_); };
    if (holes.count == 1) {
        Fixup fixup = fixup_at(0);
        line.commit(end);
        if (fixup.value.modifier)
            note_modifier(fixup.value);
        return line.fixup(fixup.type, fixup.value, end - start - fixup.offset, fixup.location, fixup.flags);
    }
    Fixup fixups[std::size(Holes{}.items)];
    for (unsigned i = 0; i < holes.count; ++i)
        fixups[i] = fixup_at(i);
    line.commit(end);
    for (const Fixup& fixup : std::span(fixups, holes.count)) {
        note_modifier(fixup.value);
        line.fixup(fixup.type, fixup.value, end - start - fixup.offset, fixup.location, fixup.flags);
    }
}

void X86Encoder::emit_exit(SymbolId exit) {
    auto emit = [&](Mnemonic mnemonic, std::initializer_list<Operand> operands) {
        as->instruction(make_instruction(mnemonic, operands));
    };
    constexpr int exit_group64 = 231, exit_group32 = 252;
    if (exit) {
        emit(Mnemonic::and_, {reg(settings_.in_64_bit_mode() ? rsp : esp), imm(-16)});
        if (!settings_.in_64_bit_mode()) {
            emit(Mnemonic::sub, {reg(esp), imm(12)});
            emit(Mnemonic::push, {reg(ebx)});
        }
        emit(Mnemonic::call, {imm(as->use(exit))});
    } else if (settings_.in_64_bit_mode()) {
        emit(Mnemonic::mov, {reg(eax), imm(exit_group64)});
        emit(Mnemonic::syscall, {});
    } else {
        emit(Mnemonic::mov, {reg(eax), imm(exit_group32)});
        emit(Mnemonic::int_, {imm(0x80)});
    }
}

std::unique_ptr<Encoder> make_encoder(AssemblerCore& assembler) { return std::make_unique<X86Encoder>(assembler); }

} // namespace tenon::x86
