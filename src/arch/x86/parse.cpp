// Reads prefixes and the mnemonic, and settles the mnemonics whose meaning depends on their operands.
#include "arch/x86/encoder.h"
#include "arch/x86/operands.h"
#include "arch/x86/prefixes.h"
#include "arch/x86/registers.h"

#include <algorithm>

namespace tenon::x86 {
namespace {

constexpr uint8_t gnu_prefix = 3, nasm_prefix = 4;
constexpr uint64_t segment_prefix(Register segment) { return uint64_t(segment.number + 1) << flag::segment_shift; }
constexpr uint64_t rex_prefix(unsigned bits) { return uint64_t(0x40 | bits) << flag::rex_shift; }

// clang-format off
constexpr Prefix prefix_rows[] = {
    {"{disp8}", flag::disp8},   {"{disp16}", flag::disp16}, {"{disp32}", flag::disp32}, {"{load}", flag::load},
    {"{store}", flag::store},   {"{vex}", flag::vex},       {"{vex3}", flag::vex3},     {"{evex}", flag::evex},
    {"{vex2}", flag::vex},      {"{rex}", rex_prefix(0)},   {"{nooptimize}", flag::no_optimize},
    {"{rex2}", flag::rex2},     {"{nf}", flag::no_flags},
    {"xacquire", flag::xacquire}, {"xrelease", flag::xrelease}, {"lock", flag::lock},   {"bnd", flag::bnd},
    {"rep", flag::rep},         {"repe", flag::rep},        {"repz", flag::rep},        {"repne", flag::repne},
    {"repnz", flag::repne},     {"notrack", flag::notrack, gnu_prefix},                 {"wait", flag::wait},
    {"es", segment_prefix(es)}, {"cs", segment_prefix(cs)}, {"ss", segment_prefix(ss)}, {"ds", segment_prefix(ds)},
    {"fs", segment_prefix(fs)}, {"gs", segment_prefix(gs)},
    {"ht", segment_prefix(ds), gnu_prefix},  {"hnt", segment_prefix(cs), gnu_prefix},
    {"data16", flag::o16, gnu_prefix},  {"data32", flag::o32, gnu_prefix}, {"word", flag::o16, gnu_prefix},
    {"dword", flag::o32, gnu_prefix},   {"addr16", flag::a16, gnu_prefix}, {"addr32", flag::a32, gnu_prefix},
    {"aword", flag::a16, gnu_prefix},   {"adword", flag::a32, gnu_prefix},
    {"o16", flag::o16, nasm_prefix},    {"o32", flag::o32, nasm_prefix},   {"o64", rex_prefix(rex_w), nasm_prefix},
    {"a16", flag::a16, nasm_prefix},    {"a32", flag::a32, nasm_prefix},   {"a64", flag::no_optimize, nasm_prefix},
    {"nobnd", flag::no_bnd, nasm_prefix},
    {"osp", flag::o16 | flag::o32, nasm_prefix}, {"asp", flag::a16 | flag::a32, nasm_prefix},
};
// clang-format on
constexpr NameTable prefix_table(prefix_rows);

// `rex.wrxb` or `rex64xyz`, with any of the letters, or 0.
uint64_t rex_named(std::string_view word) {
    std::string name = to_lower(word);
    if (!name.starts_with("rex") || name == "rex.")
        return 0;
    std::string_view rest = std::string_view(name).substr(3);
    bool dotted = rest.starts_with('.');
    constexpr std::string_view letters[2][4] = {{"64", "x", "y", "z"}, {"w", "r", "x", "b"}};
    rest.remove_prefix(dotted);
    unsigned bits = 0;
    for (std::string_view letter : letters[dotted]) {
        bits = bits << 1 | rest.starts_with(letter);
        rest.remove_prefix(bits & 1 ? letter.size() : 0);
    }
    return rest.empty() ? rex_prefix(bits) : 0;
}

// 0 if the word is no prefix.
uint64_t prefix_named(std::string_view word, Syntax syntax) {
    if (const Prefix* prefix = prefix_table.find(word))
        return prefix->syntaxes >> unsigned(syntax) & 1 ? prefix->flags : 0;
    return is_gnu(syntax) && word.size() <= 8 && to_lower(word[0]) == 'r' ? rex_named(word) : 0;
}

[[noreturn, gnu::cold]] void fail_mnemonic(std::string_view word, Syntax syntax) {
    bool in_att = syntax == Syntax::att;
    for (const Spelling& spelling : std::span(spellings, mnemonic_rows[mnemonic_count].first_spelling))
        if (equal_ignoring_case(text_of(spelling), word) && belongs_to(spelling, Syntax::att) != in_att)
            if (const Spelling* here = spelling_for(spelling.mnemonic, spelling.condition, 0, syntax))
                fail(word, "`{}` is {} syntax; here it is `{}{}`", word, in_att ? "Intel" : "AT&T", text_of(*here),
                     in_att ? suffix_names[spelling.suffix] : "");
    NearestName nearest(word);
    for (const Spelling& spelling : std::span(spellings, mnemonic_rows[mnemonic_count].first_spelling))
        if (belongs_to(spelling, syntax))
            nearest.consider(text_of(spelling));
    throw Error{word, fmt::format("unknown instruction `{}`", word), nearest.note()};
}

void add_prefix(Instruction& instruction, uint64_t prefix, std::string_view word, const Settings& settings) {
    if (prefix & (flag::rex | flag::rex2 | flag::no_flags) && !settings.in_64_bit_mode())
        fail(word, "`{}` exists only in 64-bit mode", word);
    if (is_gnu(settings.syntax) &&
        (prefix == (settings.mode == Mode::bits16 ? flag::o16 : flag::o32) ||
         (settings.mode != Mode::bits64 && prefix == (settings.mode == Mode::bits16 ? flag::a16 : flag::a32))))
        fail(word, "`{}` is the size that this mode has without a prefix", word);
    // `osp` and `asp` ask for whichever size the mode does not have.
    if (prefix == (flag::o16 | flag::o32))
        prefix = settings.mode == Mode::bits16 ? flag::o32 : flag::o16;
    if (prefix == (flag::a16 | flag::a32))
        prefix = settings.mode == Mode::bits32 ? flag::a16 : flag::a32;
    // Of pseudo-prefixes that disagree, the last counts.
    for (uint64_t group :
         {flag::disp8 | flag::disp16 | flag::disp32, flag::load | flag::store, flag::vex | flag::vex3 | flag::evex})
        instruction.flags &= prefix & group ? ~group : ~uint64_t{0};
    for (uint64_t group :
         {flag::segment, flag::lock, flag::rep | flag::repne, flag::o16 | flag::o32, flag::a16 | flag::a32})
        if (prefix & group && instruction.flags & group &&
            (is_gnu(settings.syntax) || (instruction.flags & group) != prefix))
            fail(word, "there is a prefix of this kind already");
    instruction.flags |= prefix;
}

// `jmp.d32` is the older way to write `{disp32} jmp`. Null if the word is nothing like that.
const Spelling* with_dotted_ending(std::string_view word, Instruction& instruction, Syntax syntax) {
    constexpr Prefix endings[] = {{".d8", flag::disp8}, {".d32", flag::disp32}, {".s", flag::swap}};
    size_t dot = std::min(word.rfind('.'), word.size());
    for (const Prefix& ending : endings)
        if (is_gnu(syntax) && equal_ignoring_case(word.substr(dot), ending.name)) {
            instruction.flags |= ending.flags;
            return find_spelling(word.substr(0, dot), syntax);
        }
    return nullptr;
}

// For a statement that does not simply start with its mnemonic. Null if it is nothing but prefixes.
const Spelling* read_prefixes(Scanner& text, Instruction& instruction, const Settings& settings) {
    do {
        Location start = text.location();
        bool braced = text.accept('{');
        std::string_view word = text.name();
        if (word.empty())
            text.fail_expected("an instruction");
        if (braced) {
            text.expect('}');
            word = text.since(start);
        }
        Scanner ahead = text;
        // A few names have a hyphen in them.
        if (*ahead.at == '-' && ahead.accept('-') && !ahead.word().empty())
            if (const Spelling* spelling = find_spelling(ahead.since(start), settings.syntax))
                return text = ahead, spelling;
        uint64_t prefix = prefix_named(word, settings.syntax);
        if (!prefix || (prefix == flag::wait && text.done())) {
            if (const Spelling* spelling = find_spelling(word, settings.syntax))
                return spelling;
            if (const Spelling* spelling = with_dotted_ending(word, instruction, settings.syntax))
                return spelling;
            fail_mnemonic(word, settings.syntax);
        }
        add_prefix(instruction, prefix, word, settings);
        if (is_gnu(settings.syntax))
            text.accept('/');
        if (braced && text.done())
            fail(word, "`{}` must come before an instruction, in the same statement", word);
    } while (!text.done());
    return nullptr;
}

// `je,pt` and `je,pn` say whether the jump is likely.
void read_hint(Scanner& text, Instruction& instruction) {
    text.expect(',');
    bool taken = text.accept_name("pt");
    if (!taken && !text.accept_name("pn"))
        text.fail_expected("`pt` or `pn`");
    instruction.flags |= segment_prefix(taken ? ds : cs);
}

bool has_vector_register(const Instruction& instruction) {
    for (unsigned i = 0; i < instruction.operand_count; ++i)
        if (const Operand& operand = instruction.operands[i];
            operand.reg.bank >= mmx_bank && operand.reg.bank <= zmm_bank)
            return true;
    return false;
}

void respell(Instruction& instruction, Mnemonic mnemonic, Suffix suffix) {
    instruction.mnemonic = unsigned(mnemonic);
    instruction.flags = (instruction.flags & ~flag::suffix) | flag::of(suffix);
}

// clang leaves out a count of 1. Without `{nf}`, `shl %ebx, %eax` is more likely a mistake for a count in `cl`.
[[gnu::cold]] void add_count_of_one(Instruction& instruction) {
    const Operand& second = instruction.operands[1];
    if (instruction.operand_count == 1 ||
        (instruction.operand_count == 2 && second.kind != OperandKind::immediate && second.reg != cl))
        instruction.operands[instruction.operand_count++] = imm(1);
}

void settle_mnemonic(Instruction& instruction, const Settings& settings) {
    Syntax syntax = settings.syntax;
    const Operand& first = instruction.operands[0];
    switch (Mnemonic(instruction.mnemonic)) {
    case Mnemonic::movq:
        if (is_gnu(syntax) && !has_vector_register(instruction))
            respell(instruction, Mnemonic::mov, Suffix::q);
        break;
    case Mnemonic::movd:
        if (syntax == Syntax::intel && !has_vector_register(instruction))
            respell(instruction, Mnemonic::mov, Suffix::l);
        break;
    case Mnemonic::movsd:
    case Mnemonic::cmpsd:
        if (!has_vector_register(instruction))
            respell(instruction, instruction.mnemonic == unsigned(Mnemonic::movsd) ? Mnemonic::movs : Mnemonic::cmps,
                    Suffix::l);
        break;
    case Mnemonic::movs:
        if (is_gnu(syntax) && instruction.operand_count == 2 && first.kind == OperandKind::reg &&
            instruction.flags & flag::suffix)
            instruction.mnemonic = unsigned(Mnemonic::movsx);
        break;
    case Mnemonic::pinsrb:
    case Mnemonic::vpinsrb:
    case Mnemonic::vpbroadcastb:
    case Mnemonic::kmovb:
        // NASM lets the low byte of a register stand for the register.
        for (Operand& operand : std::span(instruction.operands, syntax == Syntax::nasm ? instruction.operand_count : 0))
            if (operand.kind == OperandKind::reg && operand.reg.bank == gpr8)
                operand.reg.bank = gpr32;
        break;
    case Mnemonic::rol:
    case Mnemonic::ror:
    case Mnemonic::shl:
    case Mnemonic::shr:
    case Mnemonic::sar:
        if (instruction.flags & flag::no_flags)
            add_count_of_one(instruction);
        break;
    case Mnemonic::jmpabs:
        // In GNU's Intel syntax a bare symbol has been read as memory.
        if (syntax == Syntax::intel && first.kind == OperandKind::memory && *first.location != '[' && !first.reg &&
            !first.index && !first.shape && !first.flags)
            instruction.operands[0].kind = OperandKind::immediate;
        break;
    case Mnemonic::lgdt:
    case Mnemonic::lidt:
        if (syntax == Syntax::fasm && first.shape == fword && !settings.in_64_bit_mode())
            instruction.flags |= flag::of(Suffix::l);
        break;
    case Mnemonic::ret:
    case Mnemonic::retf:
    case Mnemonic::iret:
        if (settings.syntax != Syntax::fasm)
            break;
        if (instruction.operand_count == 1 && first.kind == OperandKind::immediate && first.value == Value() &&
            !first.shape)
            instruction.operand_count = 0;
        if (settings.in_64_bit_mode() && !(instruction.flags & flag::suffix))
            instruction.flags |= flag::of(Suffix::q);
        break;
    default: break;
    }
}

} // namespace

std::span<const Prefix> named_prefixes() { return prefix_rows; }

void swap_att_direction(Instruction& instruction) {
    using enum Mnemonic;
    constexpr Mnemonic pairs[][2] = {{fsubp, fsubrp}, {fdivp, fdivrp}, {fsub, fsubr}, {fdiv, fdivr}};
    const Operand& destination = instruction.operands[0];
    bool stores = instruction.flags & (flag::store | flag::swap) && instruction.operands[1].reg == st(0);
    bool into_other =
        instruction.operand_count == 0 || (instruction.operand_count == 2 && (destination.reg != st(0) || stores));
    for (const auto& pair : std::span(pairs, into_other ? 4 : 2))
        for (unsigned i : {0, 1})
            if (instruction.mnemonic == unsigned(pair[i]))
                return void(instruction.mnemonic = unsigned(pair[1 - i]));
}

bool X86Encoder::parse(Scanner& text, Instruction& instruction) const {
    Scanner start = text;
    instruction.location = text.location();
    std::string_view word = text.name();
    const Spelling* spelling = find_spelling(word, PackedName::in_text(word), settings_.syntax);
    if (!spelling || *text.at == '-' || spelling->mnemonic == unsigned(Mnemonic::fwait)) [[unlikely]] {
        text = start;
        if (!(spelling = read_prefixes(text, instruction, settings_))) {
            instruction.mnemonic = unsigned(Mnemonic::prefixes);
            return true;
        }
    }
    instruction.mnemonic = spelling->mnemonic;
    instruction.condition = spelling->condition;
    instruction.flags |= spelling->suffix;
    if (spelling->flags & (Spelling::jumps | Spelling::has_default_flags)) {
        if (!(spelling->flags & Spelling::jumps))
            instruction.flags |= read_default_flags(text);
        else if (*text.at == ',' && is_gnu(settings_.syntax))
            read_hint(text, instruction);
    }
    if (!text.done()) {
        if (settings_.syntax == Syntax::att)
            read_att_operands(text, instruction, *spelling, line, settings_);
        else if (!read_intel_operands(text, instruction, *spelling, line, settings_))
            return false;
    }
    settle_mnemonic(instruction, settings_);
    if (instruction.mnemonic >= unsigned(Mnemonic::fsub) && instruction.mnemonic <= unsigned(Mnemonic::fdivrp) &&
        settings_.syntax == Syntax::att && att_mnemonics_)
        swap_att_direction(instruction);
    return true;
}

bool X86Encoder::is_mnemonic(std::string_view word) const {
    if (word.empty())
        return false;
    const Spelling* spelling = find_spelling(word, settings_.syntax);
    return spelling ? is_gnu(settings_.syntax) || !is_recent(*spelling) : prefix_named(word, settings_.syntax) != 0;
}

bool X86Encoder::is_recent_mnemonic(std::string_view word, bool has_operands) const {
    const Spelling* spelling = word.empty() ? nullptr : find_spelling(word, settings_.syntax);
    return spelling && is_recent(*spelling) && has_operands == (forms_of(spelling->mnemonic)[0].operand_count > 0);
}

Register X86Encoder::find_register(std::string_view name) const {
    Register reg = find_bare_register(name, settings_);
    return reg || !settings_.aliases ? reg : find_unmarked_register(name, settings_);
}

Register X86Encoder::read_register(Scanner& text) const {
    Scanner ahead = text;
    // Each level of an expression asks again, so looking past all its brackets would be quadratic.
    size_t brackets = 0;
    while (brackets < 16 && ahead.accept('('))
        ++brackets;
    bool marked = ahead.accept('%');
    std::string_view name = ahead.name();
    Register reg = (marked ? find_bare_register : find_unmarked_register)(name, settings_);
    if (reg == st(0) && equal_ignoring_case(name, "st"))
        reg = read_stack_register(ahead, line);
    while (brackets && ahead.accept(')'))
        --brackets;
    return reg && !brackets ? (text = ahead, reg) : Register{};
}

unsigned X86Encoder::dwarf_register(Scanner& text) const {
    text.accept('%');
    std::string_view name = text.name();
    // Unwind rules can name a few registers that no instruction does.
    constexpr struct {
        std::string_view name;
        int in_32, in_64;
    } others[] = {{"eflags", 9, -1}, {"rflags", -1, 49}, {"fs.base", -1, 58}, {"gs.base", -1, 59}, {"tr", 48, 62},
                  {"ldtr", 49, 63},  {"mxcsr", 39, 64},  {"fcw", 37, 65},     {"fsw", 38, 66}};
    for (const auto& other : others)
        if (int number = settings_.elf64 ? other.in_64 : other.in_32;
            number >= 0 && equal_ignoring_case(name, other.name))
            return number;
    Register reg = register_in_text(name, settings_.syntax);
    reg = reg ? reg : find_register(name);
    int number =
        dwarf_number(reg.bank == x87_bank && name.size() == 2 ? read_stack_register(text, line) : reg, settings_.elf64);
    if (number < 0)
        fail(name, "unwind tables have no register `{}` on this target", name);
    return number;
}

} // namespace tenon::x86
