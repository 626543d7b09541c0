// Finds GNU text with the same bytes as an instruction that may have come from any dialect. It restates the
// instruction as GNU syntax has it, and tries suffixes and pseudo-prefixes until encoding that gives those bytes.
#include "arch/x86/encoder.h"
#include "arch/x86/operands.h"
#include "arch/x86/registers.h"
#include "arch/x86/relocations.h"
#include "arch/x86/select.h"
#include "arch/x86/text.h"
#include "arch/x86/writer.h"

#include <algorithm>

namespace tenon::x86 {
namespace {

struct Code {
    const Form* form = nullptr;
    std::vector<uint8_t> bytes;
    std::vector<Fixup> fixups;
};

// Throws if the instruction is wrong. No form if its size is a guess.
Code code_of(Instruction& instruction, const Settings& settings, const X86Encoder& encoder, bool may_guess) {
    Choice choice = choose_form(instruction, settings);
    if (choice.guessed_size && !may_guess)
        return {};
    uint8_t buffer[instruction_room];
    Holes holes;
    uint8_t* end = Writer(*choice.form, Anything{instruction, settings}, holes).write(buffer);
    Code code{choice.form, {buffer, end}};
    for (const Hole& hole : std::span(holes.items, holes.count))
        code.fixups.push_back(encoder.fixup_for(hole, *choice.form, holes.rex_size, buffer, end, settings));
    return code;
}

// `skipped` bytes of prefixes at the start of `wanted` do not count.
bool same_code(const Code& wanted, const Code& found, size_t skipped) {
    auto same_fixup = [&](const Fixup& a, const Fixup& b) {
        // A linker treats the two alike for a branch.
        auto merged = [](uint16_t type) { return type == R_X86_64_PLT32 ? R_X86_64_PC32 : type; };
        return a.offset == b.offset + skipped && merged(a.type) == merged(b.type);
    };
    return found.form && (found.form->flags & Form::relaxes) == (wanted.form->flags & Form::relaxes) &&
           std::equal(wanted.bytes.begin() + skipped, wanted.bytes.end(), found.bytes.begin(), found.bytes.end()) &&
           std::equal(wanted.fixups.begin(), wanted.fixups.end(), found.fixups.begin(), found.fixups.end(), same_fixup);
}

uint8_t gnu_modifier(uint16_t type, bool elf64) {
    std::string_view name = operator_for(type, elf64);
    return name.empty() ? no_modifier : modifier_named(name, elf64);
}

constexpr uint64_t pins = flag::disp8 | flag::disp16 | flag::disp32 | flag::disp64 | flag::load | flag::store |
                          flag::swap | flag::vex | flag::vex3 | flag::evex | flag::no_optimize | flag::no_bnd;

// In Intel syntax the size of a jump's operand also says whether the jump is far, and GNU as confuses that of
// `movdir64b` with the address's. It takes none for the fixed address of `rmpread`.
bool size_would_mislead(const Form& form, const Settings& gnu) {
    bool far = form.opcode == 0xff && !form.map && (form.modrm == 3 << 3 || form.modrm == 5 << 3);
    bool has_fixed_address = form.map && form.memory_size && form.rm == Form::absent;
    return far || form.address_size || has_fixed_address ||
           (form.flags & Form::branches && form.memory_size == dword && gnu.mode == Mode::bits16);
}

void restate_operand(Operand& operand, const OperandType& type, const Code& code, const Settings& gnu) {
    const Form& form = *code.form;
    if (operand.value.modifier >= wrt_plt)
        operand.value.modifier =
            code.fixups.empty() ? uint8_t{at_plt} : gnu_modifier(code.fixups.front().type, gnu.elf64);
    operand.flags &= operand_flag::segment | operand_flag::mask | operand_flag::zeroing | operand_flag::broadcast;
    bool sized = gnu.syntax == Syntax::intel && operand.kind == OperandKind::memory &&
                 !(type.classes >> is_m8 & type.classes >> is_m512 & 1);
    operand.shape = sized && !size_would_mislead(form, gnu) ? form.memory_size : 0;
    if (operand.flags & operand_flag::broadcast) {
        uint64_t count = std::countr_zero(unsigned(size_bytes[form.memory_size] / form.broadcast_size));
        operand.flags = (operand.flags & ~operand_flag::broadcast) | count << operand_flag::broadcast_shift;
        operand.shape = !sized ? unsized : form.broadcast_size == 2 ? word : form.broadcast_size == 4 ? dword : qword;
    }
    // NASM has narrower and wider names for registers that GNU as knows by their 32-bit ones.
    if (operand.kind == OperandKind::reg &&
        ((form.flags & Form::optimization && operand.reg.bank == gpr64) ||
         (form.map && !form.operand_size && operand.reg.bank == gpr16 && form.opcode > 1) ||
         (form.encoding == Encoding::evex && !(form.flags & Form::promoted) && !form.w && operand.reg.bank == gpr64)))
        operand.reg.bank = gpr32;
    if (operand.index.bank == gpr16 && (operand.index == bx || operand.index == bp))
        std::swap(operand.reg, operand.index);
}

Instruction restated(Instruction instruction, const Code& code, const Settings& gnu) {
    const Form& form = *code.form;
    bool long_jump = instruction.flags & (flag::disp16 | flag::disp32);
    if (gnu.bnd_by_default && form.flags & Form::branches && !(instruction.flags & flag::no_bnd))
        instruction.flags |= flag::bnd;
    instruction.flags &= ~(pins | flag::suffix);
    for (unsigned i = 0; i < instruction.operand_count; ++i) {
        Operand& operand = instruction.operands[i];
        long_jump |= operand.flags & (operand_flag::near_jump | operand_flag::strict) || operand.shape > byte;
        restate_operand(operand, type_of(form, i), code, gnu);
        if (type_of(form, i).role == Role::offset && gnu.in_64_bit_mode() && !(instruction.flags & flag::a32))
            instruction.mnemonic = unsigned(Mnemonic::movabs);
        if (operand.kind == OperandKind::memory && (operand.reg || operand.index))
            instruction.flags &= ~(flag::a16 | flag::a32);
    }
    if (form.opcode == 0xde && !form.map && !form.operand_count && !name_of(instruction).ends_with('p'))
        instruction.mnemonic = find_spelling(std::string(name_of(instruction)) + "p", Syntax::att)->mnemonic;
    if (form.immediate_size == 8 && instruction.mnemonic == unsigned(Mnemonic::mov))
        instruction.mnemonic = unsigned(Mnemonic::movabs);
    if (form.flags & Form::relaxes && (long_jump || !gnu.shortens_jump(form.flags & Form::adds_condition)))
        instruction.flags |= gnu.mode == Mode::bits16 ? flag::disp16 : flag::disp32;
    if (gnu.mode != Mode::bits64)
        instruction.flags &= gnu.mode == Mode::bits16 ? ~(flag::o16 | flag::a16) : ~(flag::o32 | flag::a32);
    return instruction;
}

// Compilers give AT&T mnemonics a suffix even where a register makes it plain. GNU as wants one on a far return.
bool reads_better_with_suffix(const Form& form, Syntax syntax) {
    bool returns_far = !form.map && (form.opcode == 0xca || form.opcode == 0xcb || form.opcode == 0xcf);
    return returns_far ||
           (syntax == Syntax::att && form.operand_size &&
            !(form.flags & (Form::default_size | Form::adds_condition | Form::tests_condition | Form::branches)));
}

bool encodes_as(Instruction instruction, const Code& wanted, size_t skipped, const Settings& gnu,
                const X86Encoder& encoder) {
    try {
        return same_code(wanted, code_of(instruction, gnu, encoder, false), skipped);
    } catch (const Error&) {
        return false;
    }
}

// Adds to `instruction` whatever makes GNU as choose `wanted`. False if nothing does.
bool pin(Instruction& instruction, const Code& wanted, size_t skipped, const Settings& gnu, const X86Encoder& encoder) {
    const Form& form = *wanted.form;
    if (!(column_at(mnemonic_rows[instruction.mnemonic].filters)[gnu.dialect_filter()]))
        return false;
    bool leaves_kernel = form.map == 1 && (form.opcode == 0x07 || form.opcode == 0x35) && !form.operand_count;
    if (leaves_kernel && gnu.syntax == Syntax::intel && gnu.in_64_bit_mode())
        return false;
    // GNU as 2.40 lacks `salc`, and `ud0` and `ud1` without operands.
    if (!form.operand_count && (form.map == 1 ? form.opcode == 0xff || form.opcode == 0xb9 : form.opcode == 0xd6))
        return false;
    bool unspellable = form.suffix >= unsigned(Suffix::s) || (form.memory_size && size_would_mislead(form, gnu));
    uint64_t suffix = gnu.syntax == Syntax::intel && unspellable ? 0 : form.suffix;
    uint64_t preferred = reads_better_with_suffix(form, gnu.syntax) ? suffix : 0;
    uint64_t wide = gnu.mode == Mode::bits16 ? flag::disp16 : flag::disp32;
    uint64_t encoding = form.encoding == Encoding::evex ? flag::evex : form.encoding == Encoding::vex ? flag::vex : 0;
    uint64_t other_size = gnu.mode == Mode::bits16 ? flag::o32 : flag::o16;
    for (uint64_t displacement : {uint64_t{0}, flag::disp8, wide, wide ^ flag::disp16 ^ flag::disp32})
        for (uint64_t prefix : {uint64_t{0}, encoding, encoding == flag::vex ? flag::vex3 : encoding ? 0 : other_size})
            for (uint64_t direction :
                 {uint64_t{0},
                  form.reg == 0 || (form.flags & Form::sets_nd && form.reg == 1) ? flag::load : flag::store})
                for (uint64_t size : {preferred, suffix ^ preferred}) {
                    Instruction candidate = instruction;
                    candidate.flags |= displacement | prefix | direction | size;
                    if (encodes_as(candidate, wanted, skipped, gnu, encoder))
                        return instruction = candidate, true;
                }
    return false;
}

// NASM's `wrt ..gotpc` counts from the start of the section, and GNU's name for the GOT from the current statement.
Value from_here(Value value, const AssemblerCore& as) {
    if (value.modifier == wrt_gotpc) {
        value.modifier = 0;
        value.constant = wrapping_add(value.constant, as.offset());
    }
    return value;
}

void append_bytes(const Code& code, const Settings& settings, const RelocationTable& relocations,
                  PrintContext& context) {
    auto fixup = code.fixups.begin();
    bool in_bytes = false;
    for (size_t at = 0; at < code.bytes.size();) {
        const char* separator = at ? "; " : "";
        if (fixup == code.fixups.end() || fixup->offset != at) {
            append(context.out, "{}{:#04x}", in_bytes ? ", " : at ? "; .byte " : ".byte ", code.bytes[at]);
            ++at;
            in_bytes = true;
            continue;
        }
        const RelocationKind& kind = relocations[fixup->type];
        std::string_view name = operator_for(fixup->type, settings.elf64);
        Value value = fixup->value;
        unsigned size = kind.field->size;
        // No data directive gives the sign-extended relocation.
        bool spelt_out = settings.elf64 && fixup->type == R_X86_64_32S && !value.minus;
        append(context.out, "{}{}", separator,
               spelt_out   ? ".reloc ., R_X86_64_32S, "
               : size == 1 ? ".byte "
               : size == 2 ? ".short "
               : size == 4 ? ".long "
                           : ".quad ");
        append_value(value, name, context);
        context.out += spelt_out ? "; .long 0" : name.empty() && kind.formula.origin == Origin::place ? "-." : "";
        at += size;
        ++fixup;
        in_bytes = false;
    }
}

} // namespace

void X86Encoder::print(const Instruction& given, PrintContext& context) {
    Instruction instruction = given;
    for (Operand& operand : std::span(instruction.operands, instruction.operand_count))
        if (operand.reg.bank != pointer_bank)
            operand.value = from_here(operand.value, *as);
    Code code = code_of(instruction, settings_, *this, true);
    Settings gnu = settings_;
    gnu.syntax = context.intel_syntax ? Syntax::intel : Syntax::att;
    Instruction text = restated(instruction, code, gnu);
    gnu.optimization = 2;
    gnu.bnd_by_default = gnu.sse_as_avx = false;
    gnu.relaxable_got = true;
    gnu.missing = {};
    if (pin(text, code, 0, gnu, *this)) {
        // NASM's `cpu` is not printed, but GNU as must know it to keep the 386's long jumps out.
        bool is_old_jump = code.form->flags & Form::relaxes && settings_.lacks(feature::i386) &&
                           !is_gnu(settings_.syntax) && settings_.mode == Mode::bits16;
        context.out += is_old_jump ? ".arch push; .arch i286; " : "";
        append_instruction(text, context);
        context.out += is_old_jump ? "; .arch pop" : "";
        return;
    }

    // As statements of their own, prefixes go in any order, and before anything.
    Instruction prefixes{.mnemonic = unsigned(Mnemonic::prefixes)};
    size_t skipped = 0, start = context.out.size();
    for (uint64_t group : {flag::rep | flag::repne | flag::xacquire | flag::xrelease | flag::bnd, flag::lock}) {
        if (!(prefixes.flags = text.flags & group))
            continue;
        text.flags &= ~group;
        append_instruction(prefixes, context);
        context.out += "; ";
        ++skipped;
    }
    if (skipped && !is_gnu(settings_.syntax) && pin(text, code, skipped, gnu, *this))
        return append_instruction(text, context);
    context.out.resize(start);
    append_bytes(code, settings_, *traits.relocations, context);
    if (code.form->flags & Form::relaxes) {
        context.out += "; ";
        text.flags &= pins;
        append_instruction(text, context);
    }
}

std::string X86Encoder::print_preamble(bool intel_syntax) { return intel_syntax ? ".intel_syntax noprefix\n" : ""; }

// Instructions are printed as their syntax and their aliases have made them, so those directives are not.
void X86Encoder::print_directive(std::string_view name, std::string_view operands, PrintContext& context) {
    if (name.starts_with('.') && !name.ends_with("_syntax") && !name.ends_with("_mnemonic") &&
        name != ".register_alias")
        Encoder::print_directive(name, operands, context);
}

bool X86Encoder::is_reserved_word(std::string_view name, bool intel_syntax) const {
    return intel_syntax && (is_intel_keyword(name) || find_bare_register(name, {.syntax = Syntax::intel}));
}

void X86Encoder::print_modified(Value value, PrintContext& context) const {
    value = from_here(value, *as);
    std::string_view name = modifier_name(value.modifier);
    if (value.modifier >= wrt_plt)
        name = operator_for(modified_type(value, value.modifier == wrt_gotoff ? as->address_size() : 4, false, {}),
                            settings_.elf64);
    append_value(value, name, context);
}

} // namespace tenon::x86
