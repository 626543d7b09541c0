// Reads instructions. RISC-V marks neither registers nor numbers, so `f1` or `time` means what the mnemonic can take
// at that place: `call f1` calls a function.
#include "arch/riscv/csrs.h"
#include "arch/riscv/encoder.h"
#include "arch/riscv/names.h"
#include "arch/statements.h"

#include <algorithm>

namespace tenon::riscv {
namespace {

// Takes `(register)` if that comes next.
Register accept_base(Scanner& text) {
    if (text.end - text.at >= 4 && text.at[0] == '(' && text.at[3] == ')')
        if (Register base = short_register(text.at + 1)) {
            text.at += 4;
            return base;
        }
    Scanner ahead = text;
    if (!ahead.accept('('))
        return {};
    Register base = register_named(ahead.name());
    if (base.bank != x_bank || !ahead.accept(')'))
        return {};
    text = ahead;
    return base;
}

// The parts are the width, the group size, and the policies for the tail and for the mask. Each is optional.
unsigned read_vector_type(Scanner& text) {
    unsigned type = 0;
    int last_part = -1;
    do {
        std::string_view name = text.name();
        std::optional<unsigned> setting = keyword_named(Keyword::vector_type, name);
        if (!setting)
            fail(name.data(), "expected a part of a vector type, such as `e32`, `m1`, `ta` or `ma`");
        char letter = to_lower(name[0]);
        int part = letter == 'e' ? 0 : letter == 't' ? 2 : is_digit(name.back()) ? 1 : 3;
        if (part <= last_part)
            fail(name, "a vector type has its width, group size, tail policy and mask policy once each, in that order");
        last_part = part;
        type |= *setting;
    } while (text.accept(','));
    return type;
}

} // namespace

bool RiscvEncoder::parse(Scanner& text, Instruction& instruction) const {
    std::string_view name = text.name();
    const isa::MnemonicRow* row = Isa::find_mnemonic(name);
    if (!row || row - Isa::mnemonics >= Isa::mnemonic_count) [[unlikely]] {
        if (name.empty())
            text.fail_expected("an instruction");
        throw Error{name, fmt::format("unknown instruction `{}`", name), Isa::suggest_mnemonic(name)};
    }
    instruction.mnemonic = uint16_t(row - Isa::mnemonics);
    instruction.location = name.data();
    parse_operands(text, *row, instruction);
    return true;
}

void RiscvEncoder::parse_operands(Scanner& text, const isa::MnemonicRow& row, Instruction& instruction) const {
    if (text.done())
        return;
    unsigned count = 0;
    do {
        if (count == Instruction::max_operands) [[unlikely]]
            fail(text.location(), "too many operands");
        parse_operand(text, Isa::hints[row.hints].syntax[count], instruction.operands[count]);
        ++count;
    } while (text.accept(','));
    instruction.operand_count = uint8_t(count);
    if (!text.done()) [[unlikely]]
        text.fail_expected("`,` or the end of the instruction");
}

inline void RiscvEncoder::parse_operand(Scanner& text, const uint32_t (&syntax)[2], Operand& operand) const {
    char first = text.peek();
    operand.location = text.at;
    if (Register reg = short_register(text.at)) {
        bool last = text.at + 2 == text.end;
        if ((last || text.at[2] == ',') && syntax[last] & takes_x) {
            operand.kind = OperandKind::reg;
            operand.reg = reg;
            text.at += 2;
            return;
        }
    }
    if (is_letter(first) && parse_name(text, syntax, operand))
        return;
    operand.kind = OperandKind::memory;
    if (first == '(' && !brackets_a_symbol(text) && (operand.reg = accept_base(text)))
        return;
    operand.value = parse_value(text);
    if (text.peek() != '(') {
        operand.kind = OperandKind::immediate;
    } else if (!(operand.reg = accept_base(text))) [[unlikely]] {
        text.expect('(');
        if (register_named(Scanner(text).name()).bank != x_bank)
            text.fail_expected("an integer register");
        text.name();
        text.expect(')');
    }
}

// GNU as knows registers in lower case only, so `RA` or `MSTATUS` may well be a constant that the source defines.
bool RiscvEncoder::names_a_symbol(std::string_view name) const {
    if (std::none_of(name.begin(), name.end(), [](char c) { return c != to_lower(c); }))
        return false;
    return is_defined_symbol(*as, name);
}

// Macros put their arguments in brackets, as in `(SP)` or `(s1) + 4`.
bool RiscvEncoder::brackets_a_symbol(Scanner text) const {
    text.accept('(');
    return names_a_symbol(text.name()) || !text.accept(')') || !(text.done() || text.peek() == ',');
}

// Takes an operand that is just a register or a keyword.
inline bool RiscvEncoder::parse_name(Scanner& text, const uint32_t (&syntax)[2], Operand& operand) const {
    Scanner ahead = text;
    std::string_view name = ahead.name();
    bool last = ahead.done();
    if (!last && *ahead.at != ',')
        return false;
    unsigned wanted = syntax[last];
    if (wanted & takes_number && names_a_symbol(name))
        return false;
    if (Register reg = register_named(name)) {
        // A register that is out of place is still read as one, for the message, unless it can be a symbol.
        unsigned could_be_symbol = reg.bank == x_bank ? takes_label : takes_number;
        if (!(wanted & 1 << (reg.bank - x_bank)) &&
            (wanted & could_be_symbol || (wanted & takes_number && is_defined_symbol(*as, name))))
            return false;
        operand.kind = OperandKind::reg;
        operand.reg = reg;
        text.at = ahead.at;
        return true;
    }
    // A vector type has commas of its own.
    auto kind = Keyword((wanted ? wanted : syntax[!last]) >> syntax_keyword_shift);
    std::optional<unsigned> number = kind == Keyword::none ? std::nullopt : keyword_named(kind, name);
    if (!number)
        return false;
    if (kind == Keyword::vector_type)
        number = read_vector_type(text);
    else
        text.at = ahead.at;
    operand.kind = OperandKind::keyword;
    operand.shape = uint8_t(kind);
    operand.value = *number;
    return true;
}

// An operator applies to the whole expression after it, so `%lo(x)+4` is `%lo(x+4)`.
inline Value RiscvEncoder::parse_value(Scanner& text) const {
    text.accept('#');
    Scanner ahead = text;
    unsigned brackets = 0;
    while (ahead.accept('('))
        ++brackets;
    Modifier modifier = Modifier::none;
    if (*ahead.at == '%' && ahead.at < ahead.end && is_letter(ahead.at[1])) [[unlikely]] {
        ++ahead.at;
        std::string_view name = ahead.word();
        modifier = modifier_named(name);
        if (modifier == Modifier::none)
            throw Error{name, fmt::format("unknown relocation operator `%{}`", name), suggest_modifier(name)};
        text = ahead;
    }
    Value value = line.reader().expression(text);
    if (value.minus || (value.plus && as[value.plus].kind == SymbolKind::expression)) [[unlikely]]
        value = settled(value);
    if (modifier != Modifier::none) {
        for (; brackets; --brackets)
            text.expect(')');
        return modified(modifier, value);
    }
    if (!text.accept('@'))
        return value;
    if (!text.accept_name("plt"))
        text.fail_expected("`plt`");
    return modified(Modifier::plt, value);
}

bool RiscvEncoder::is_mnemonic(std::string_view word) const {
    const isa::MnemonicRow* row = Isa::find_mnemonic(word);
    return row && row - Isa::mnemonics < Isa::mnemonic_count;
}

Register RiscvEncoder::find_register(std::string_view name) const { return register_named(name); }

unsigned RiscvEncoder::dwarf_register(Scanner& text) const {
    constexpr unsigned first_of_bank[] = {0, 0, 32, 96}, first_csr = 4096;
    std::string_view name = text.name();
    if (Register reg = register_named(name))
        return first_of_bank[reg.bank] + reg.number;
    if (std::optional<unsigned> number = csr_named(name))
        return first_csr + *number;
    fail(name, "expected a register");
}

} // namespace tenon::riscv
