// Reads instructions. RISC-V marks neither registers nor numbers, so `f1` or `time` means what the mnemonic can take
// at that place: `call f1` calls a function.
#include "arch/riscv/csrs.h"
#include "arch/riscv/encoder.h"
#include "arch/riscv/names.h"
#include "arch/statements.h"
#include "support/floats.h"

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
// T-Head's has a division in place of the policies.
unsigned read_vector_type(Scanner& text, Keyword kind) {
    unsigned type = 0;
    int last_part = -1;
    do {
        std::string_view name = text.name();
        std::optional<unsigned> setting = keyword_named(kind, name);
        if (!setting)
            fail(name.data(), "expected a part of a vector type, such as `e32`, `m1`{}",
                 kind == Keyword::vector_type ? ", `ta` or `ma`" : " or `d1`");
        char letter = to_lower(name[0]);
        int part = letter == 'e' ? 0 : letter == 't' || letter == 'd' ? 2 : is_digit(name.back()) ? 1 : 3;
        if (part <= last_part)
            fail(name, "a vector type has its width, group size, tail policy and mask policy once each, in that order");
        last_part = part;
        type |= *setting;
    } while (text.accept(','));
    return type;
}

// The operand is refused later if the number is not one of the 32.
Operand read_float_constant(Scanner& text) {
    Scanner ahead = text;
    if (std::optional<unsigned> named = keyword_named(Keyword::float_constant, ahead.name())) {
        text = ahead;
        return keyword(Keyword::float_constant, *named);
    }
    std::string_view number(text.at, text.end - text.at);
    number = number.substr(0, float_length(number));
    if (number.empty())
        text.fail_expected("a floating-point number, `min`, `inf` or `nan`");
    text.at += number.size();
    std::optional<std::array<uint8_t, 16>> bytes = encode_float(number, float64);
    return float_constant(bytes ? load<double>(bytes->data()) : 0);
}

// `{ra, s0-s3}` or `{x1, x8-x9, x18-x19}`. Any other set of registers is refused later.
Operand read_register_list(Scanner& text) {
    constexpr uint32_t savable = 0x0ffc0302;
    auto read_register = [&] {
        Location start = text.location();
        Register reg = register_named(text.name());
        if (reg.bank != x_bank || !(savable >> reg.number & 1))
            fail(start, "expected `ra`, or one of `s0` to `s11`");
        return reg.number;
    };
    uint64_t set = 0;
    text.expect('{');
    do {
        Location start = text.location();
        unsigned first = read_register(), last = text.accept('-') ? read_register() : first;
        uint64_t range = low_mask(last + 1) & ~low_mask(first);
        // By their ABI names, s1 and s2 are neighbours.
        if (last < first || (to_lower(*start) != 's' && range & ~savable))
            fail(text.since(start), "this range is backwards, or has registers other than `s0` to `s11`");
        set |= range & savable;
    } while (text.accept(','));
    text.expect('}');
    bool has_gap = set != (savable & low_mask(std::bit_width(set)));
    return has_gap ? keyword(Keyword::register_list, 0) : saved_registers(std::popcount(set) - 1);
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
    if (uint32_t either = syntax[0] | syntax[1]; either & takes_other) [[unlikely]]
        if (parse_other(text, Keyword(either >> syntax_keyword_shift), operand))
            return;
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

// Takes one of the few operands that are no register, name or expression.
bool RiscvEncoder::parse_other(Scanner& text, Keyword kind, Operand& operand) const {
    Location start = operand.location;
    if (kind != Keyword::none) {
        operand = kind == Keyword::float_constant ? read_float_constant(text) : read_register_list(text);
    } else {
        Scanner ahead = text;
        std::string_view name = ahead.name();
        Register index = register_named(name), base = accept_base(ahead);
        if (index.bank != x_bank || !base || names_a_symbol(name))
            return false;
        operand = indexed(base, index);
        text = ahead;
    }
    operand.location = start;
    return true;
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
    if (kind == Keyword::vector_type || kind == Keyword::thead_vector_type)
        number = read_vector_type(text, kind);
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
