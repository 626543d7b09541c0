#include "arch/arm/operands.h"

#include "arch/arm/names.h"
#include "support/floats.h"

#include <cmath>

namespace tenon::arm {
namespace {

// The operand classes in which a register of each bank can appear.
constexpr uint32_t classes_of_bank[] = {0,
                                        takes_core | takes_updated | takes_shifted,
                                        takes_single,
                                        takes_double | takes_lane,
                                        takes_quad,
                                        takes_coprocessor,
                                        takes_coprocessor_register};

[[gnu::always_inline]] inline const MnemonicRow* find_with_s(std::string_view word, uint64_t& flags) {
    if (const MnemonicRow* row = Isa::find_mnemonic_in_text(word))
        return row;
    if (word.empty() || to_lower(word.back()) != 's')
        return nullptr;
    const MnemonicRow* row = Isa::find_mnemonic_in_text(word.substr(0, word.size() - 1));
    if (!row || !syntaxes[row - Isa::mnemonics].takes_s)
        return nullptr;
    flags |= set_flags;
    return row;
}

// These two give the end of what they have read, or null.

// Every dialect reads these alike. `-0` is left out, since it is an offset of its own.
[[gnu::always_inline]] inline const char* read_short_decimal(const char* at, int64_t& number) {
    const char* digits = at + (*at == '-');
    size_t count = std::countr_one(bits_of(are_between(load<ByteVector>(digits), '0', '9')));
    if (count - 1 >= 8 || (*digits == '0' && digits + count != at + 1))
        return nullptr;
    number = short_decimal(digits, count);
    number = digits == at ? number : -number;
    return digits + count;
}

[[gnu::always_inline]] inline const char* read_core_register(const char* at, Register& reg) {
    if (at[0] == 'r' && is_digit(at[1])) [[likely]] {
        bool is_high = (at[1] == '1') & (uint8_t(at[2] - '0') <= 5);
        reg = r(at[1 + is_high] - '0' + 10 * is_high);
        return at + 2 + is_high;
    }
    reg = is_letter(at[0]) && is_letter(at[1]) ? standard_register({at, 2}) : Register();
    return reg ? at + 2 : nullptr;
}

// After a comma. No standard register starts with three letters, so most operands are dismissed here.
[[gnu::always_inline]] inline bool may_be_shift(const char* at) {
    return (at[0] != ' ') | (uint8_t(at[1]) <= ' ') | (int{is_letter(at[1])} & is_letter(at[2]) & is_letter(at[3]));
}

// Where each operand is given a type, the last one counts. Only a conversion needs both sides.
uint64_t deciding_types(const Instruction& instruction, Type first, Type last) {
    return name_of(instruction).find("cvt") != std::string_view::npos ? typed(first, last) : typed(last);
}

[[gnu::noinline]] const MnemonicRow* find_with_condition(std::string_view word, Instruction& instruction) {
    const MnemonicRow* row = nullptr;
    size_t size = word.size();
    // `cmppls` is `cmp`, `pl` and `s`. The 26-bit `cmpp` with `ls` is written `cmplsp`. Likewise `ldfple` has `pl`.
    auto hides_pl = [&] {
        return size == 6 && to_lower(word[0]) != 'v' &&
               (equal_ignoring_case(word.substr(3), "pls") || equal_ignoring_case(word.substr(2), "fple"));
    };
    if (size > 2 && !hides_pl() && (instruction.condition = find_condition(&word[size - 2])))
        row = find_with_s(word.substr(0, size - 2), instruction.flags);
    // In a VPT block, `t` or `e` stands where a condition would.
    if (char last = size > 3 ? to_lower(word.back()) : 0; !row && (last == 't' || last == 'e')) {
        row = Isa::find_mnemonic_in_text(word.substr(0, size - 1));
        row = row && syntaxes[row - Isa::mnemonics].is_predicable ? row : nullptr;
        instruction.condition = !row ? unconditional : last == 't' ? then_lanes : else_lanes;
    }
    // The divided syntax has the condition before the other suffixes: `ldreqb`, `ldmnefd`, `umulleqs`.
    for (size_t at = 3; !row && at + 2 < size && at <= 5 && size < 16; ++at) {
        if (!(instruction.condition = find_condition(&word[at])))
            continue;
        char joined[16] = {};
        word.copy(joined, at);
        word.copy(joined + at, size, at + 2);
        row = find_with_s({joined, size - 2}, instruction.flags);
    }
    // Early Thumb code left the `r` out of the signed loads.
    if (!row && (equal_ignoring_case(word, "ldsb") || equal_ignoring_case(word, "ldsh")))
        row = Isa::mnemonics + size_t(to_lower(word[3]) == 'b' ? Mnemonic::ldrsb : Mnemonic::ldrsh);
    // Early NEON code marked Q registers in the mnemonic too.
    if (!row && size > 4 && to_lower(word[0]) == 'v' && to_lower(word.back()) == 'q') {
        instruction.condition = unconditional;
        row = Isa::find_mnemonic_in_text(word.substr(0, size - 1));
    }
    return row;
}

} // namespace

// The longest mnemonic wins, so `teq`, `svc` and `lsls` have no condition. `bls` has one, since `bl` takes no `s`.
const MnemonicRow* split_mnemonic(std::string_view word, Instruction& instruction) {
    const MnemonicRow* row = find_with_s(word, instruction.flags);
    if (!row && !(row = find_with_condition(word, instruction)))
        return nullptr;
    instruction.mnemonic = uint16_t(row - Isa::mnemonics);
    return row;
}

void Parser::instruction(Syntax syntax, Instruction& instruction) {
    if (*text_.at == '.' && text_.at < text_.end)
        suffixes(instruction);
    if (text_.done())
        return;
    bool has_unusual = false;
    do {
        if (instruction.operand_count == Instruction::max_operands)
            fail(text_.location(), "no instruction has so many operands");
        if (!line_.options().shortcuts || !usual_operand(syntax, instruction)) {
            operand(syntax, instruction);
            has_unusual = true;
        }
    } while (text_.accept(','));
    text_.expect_end();

    // Types may sit on the registers instead.
    if (has_unusual && syntax.classes & (takes_single | takes_double | takes_quad | takes_vector_list) &&
        !(instruction.flags & typed(Type(31)))) {
        Type first = Type::none, last = Type::none;
        for (const Operand& operand : std::span(instruction.operands, instruction.operand_count)) {
            if (operand.kind != OperandKind::keyword && operand.shape) {
                last = Type(operand.shape);
                first = first == Type::none ? last : first;
            }
        }
        if (first != Type::none)
            instruction.flags |= deciding_types(instruction, first, last);
    }
}

void Parser::suffixes(Instruction& instruction) {
    Type first = Type::none, last = Type::none;
    while (*text_.at == '.' && text_.at < text_.end) {
        Location start = text_.at++;
        std::string_view word = text_.word();
        char letter = word.size() == 1 ? to_lower(word[0]) : 0;
        if ((letter == 'w' || letter == 'n') && !(instruction.flags & (wide | narrow)))
            instruction.flags |= letter == 'w' ? wide : narrow;
        else if (Type type = find_type(word); type != Type::none)
            (first == Type::none ? first : last) = type;
        else
            fail(text_.since(start), "`{}` is not a width or data type that fits here", text_.since(start));
    }
    instruction.flags |= last == Type::none ? typed(first) : deciding_types(instruction, first, last);
}

// A compiler's operands are mostly `r1`, `#2` or `[r1, #2]`, with nothing more to them. False for any other.
[[gnu::always_inline]] inline bool Parser::usual_operand(Syntax syntax, Instruction& instruction) {
    const char *start = text_.at + (*text_.at == ' '), *at = start;
    Operand& operand = instruction.operands[instruction.operand_count];
    OperandKind kind = OperandKind::memory;
    Register reg;
    int64_t number = 0;
    if (*at == '#') {
        kind = OperandKind::immediate;
        at = read_short_decimal(at + 1, number);
    } else if (*at != '[') {
        kind = OperandKind::reg;
        if (instruction.operand_count >= syntax.register_operands || !(syntax.classes & takes_core))
            return false;
        at = read_core_register(at, reg);
        if (at && at != text_.end && may_be_shift(at + 1))
            return false;
    } else if ((at = read_core_register(at + 1, reg))) {
        if (begins_with({at, text_padding}, ", #") && !(syntax.classes & takes_vector_list))
            at = read_short_decimal(at + 3, number);
        if (!at || *at++ != ']' || at != text_.end)
            return false;
    }
    if (!at || (at != text_.end && (*at != ',' || at > text_.end)))
        return false;
    ++instruction.operand_count;
    operand.kind = kind;
    operand.reg = reg;
    operand.value.constant = number;
    operand.location = start;
    text_.at = at;
    return true;
}

void Parser::operand(Syntax syntax, Instruction& instruction) {
    unsigned index = instruction.operand_count++;
    Operand& operand = instruction.operands[index];
    operand.location = text_.location();
    switch (text_.peek()) {
    case '#': return number(syntax, operand);
    case '[': return address(syntax, operand);
    case '=':
        ++text_.at;
        number(syntax, operand);
        operand.flags = is_literal;
        return;
    case '{':
        if (auto name = Mnemonic(instruction.mnemonic); name == Mnemonic::clrm || name == Mnemonic::vscclrm)
            return register_list(operand, ListKind::cleared);
        if (syntax.classes & (takes_core_list | takes_vector_list))
            return register_list(operand, line_.preferences().lists_have_any_order &&
                                                  first_form_of(instruction).details.set == FormSet::vfp
                                              ? ListKind::in_any_order
                                              : ListKind::usual);
        if (!(syntax.classes & takes_coprocessor) && Mnemonic(instruction.mnemonic) != Mnemonic::nop)
            fail(operand.location, "`{}` takes no list in braces", name_of(instruction));
        ++text_.at;
        number(syntax, operand);
        return text_.expect('}');
    default: break;
    }
    if (index < syntax.register_operands && accept_register(operand, syntax.classes)) {
        if (operand.reg.bank != core_bank)
            return;
        if (text_.accept('!'))
            operand.flags |= writes_back;
        else if (syntax.classes & takes_shifted && index > 0)
            shift(operand);
        return;
    }
    if (index < syntax.keyword_operands) {
        Scanner ahead = text_;
        if (std::optional<Operand> keyword = find_keyword(ahead.name(), syntax.keywords)) {
            keyword->location = operand.location;
            operand = *keyword;
            text_ = ahead;
            return;
        }
    }
    // A list may be given by its bits.
    if (syntax.classes & takes_core_list && index == syntax.register_operands &&
        line_.preferences().number_can_be_list) {
        operand = {.kind = OperandKind::list, .reg = r0, .value = list_bits(), .location = operand.location};
        return;
    }
    auto mnemonic = Mnemonic(instruction.mnemonic);
    if (!line_.preferences().names_hold_registers || index != 1 || text_.peek() == ':' ||
        (mnemonic != Mnemonic::mov && mnemonic != Mnemonic::adr))
        return number(syntax, operand);

    // In fasm a name can stand for a register plus an offset, whose address takes an addition.
    based_value(operand);
    if (operand.kind == OperandKind::memory) {
        instruction.mnemonic = uint16_t(Mnemonic::add);
        instruction.operands[instruction.operand_count++] = {
            .kind = OperandKind::immediate, .value = operand.value, .location = operand.location};
        operand = {.kind = OperandKind::reg, .reg = operand.reg, .location = operand.location};
    }
}

bool Parser::accept_register(Operand& operand, uint32_t classes) {
    Scanner ahead = text_;
    if (ahead.peek() == '%' && line_.preferences().has_sigils)
        ++ahead.at;
    Scanner start = ahead;
    std::string_view name = ahead.word();
    Register reg = standard_register(name);
    const Operand* alias = nullptr;
    if (!reg && !aliases_.empty() && !(alias = aliases_.find(name)))
        alias = aliases_.find((ahead = start).name());
    if (alias)
        reg = alias->reg;
    if (!reg && classes & takes_coprocessor_register)
        reg = old_unit_register(name), ahead.at = name.data() + name.size();
    if (!(classes_of_bank[std::min<uint8_t>(reg.bank, coprocessor_register_bank)] & classes))
        return false;
    Type type = alias ? Type(alias->shape) : Type::none;
    if (*ahead.at == '(') // Only a symbol can have an operator.
        return false;
    if (is_name_char(*ahead.at)) {
        // Either a type follows, or this is only the start of a symbol's name.
        if (*ahead.at++ != '.' || reg.bank == core_bank || (type = find_type(ahead.name())) == Type::none)
            return false;
    }
    text_ = ahead;
    operand.kind = OperandKind::reg;
    operand.reg = reg;
    operand.shape = uint8_t(type);
    if (alias)
        operand.flags |= alias->flags, operand.amount = alias->amount;
    if (reg.bank != core_bank && *text_.at != ',')
        lane(operand);
    return true;
}

Register Parser::core_register() {
    Operand operand;
    if (!accept_register(operand, takes_core))
        text_.fail_expected("a core register");
    return operand.reg;
}

void Parser::lane(Operand& operand) {
    if (!text_.accept('['))
        return;
    if (text_.accept(']')) {
        operand.flags |= has_all_lanes;
        return;
    }
    Location start = text_.location();
    operand.amount = check_range(start, "a lane", line_.constant(value(), start), 0, 15);
    operand.flags |= has_lane;
    text_.expect(']');
}

int64_t Parser::list_bits() {
    Location start = text_.location();
    Value bits = text_.done() || text_.peek() == '#' ? Value() : line_.reader().expression(text_);
    if (!bits.is_constant() || bits.constant < 1 || bits.constant > 0xffff)
        fail(start, "expected a list of registers in braces, such as `{{r4, lr}}`");
    return bits.constant;
}

// Lists can be joined: `{r0}+{r4}` or `{r0}|0xf0`.
bool Parser::list_goes_on(Operand& list) {
    if (text_.accept(','))
        return true;
    text_.expect('}');
    if (!text_.accept('+') && !text_.accept('|'))
        return false;
    if (list.reg.bank == core_bank && text_.peek() != '{') {
        list.value.constant |= list_bits();
        return false;
    }
    text_.expect('{');
    return true;
}

// `apsr` goes with core registers, and `vpr` with the others.
bool Parser::accept_status(Operand& list) {
    bool may_be_core = !list.reg || list.reg == r0;
    if (may_be_core && text_.accept_name("apsr"))
        list.reg = r0;
    else if (list.reg != r0 && text_.accept_name("vpr"))
        list.reg = list.reg ? list.reg : d(0);
    else
        return false;
    return true;
}

void Parser::register_list(Operand& operand, ListKind kind) {
    bool is_saved = kind == ListKind::saved;
    uint32_t listable =
        takes_core | takes_single | takes_double | takes_quad | (is_saved ? takes_coprocessor_register : 0);
    text_.expect('{');
    operand.kind = OperandKind::list;
    bool has_status = false;
    do {
        if (kind == ListKind::cleared && accept_status(operand)) {
            has_status = true;
            continue;
        }
        Location start = text_.location();
        Operand first, last;
        if (is_saved && text_.accept_name("ra_auth_code"))
            first = arm::operand(ip), lists_return_code_ = true;
        else if (!accept_register(first, listable))
            text_.fail_expected("a register");
        bool is_range = text_.accept('-');
        if (is_range && !accept_register(last, listable))
            text_.fail_expected("a register");
        if (is_range && (first.reg.bank != last.reg.bank || first.reg.number > last.reg.number))
            fail(text_.since(start), "a range must go upward within one kind of register");
        Operand part = range(first.reg, is_range ? last.reg : first.reg);
        range_ends_ |= uint32_t{is_range} << last.reg.number;
        const Operand& lanes = is_range && !first.flags ? last : first;
        if (!operand.reg) {
            operand.reg = part.reg, operand.shape = first.shape, operand.flags = lanes.flags,
            operand.amount = lanes.amount;
        } else if (operand.reg != part.reg || operand.flags != lanes.flags || operand.amount != lanes.amount) {
            fail(text_.since(start), "the registers of a list must be of one kind, with the same lane");
        } else if (part.reg.bank != core_bank && kind != ListKind::in_any_order &&
                   (part.value.constant & -part.value.constant) <= operand.value.constant) {
            fail(text_.since(start), "the registers of this list must be in rising order");
        }
        operand.value.constant |= part.value.constant;
    } while (list_goes_on(operand));
    if (has_status)
        operand.flags |= with_status;
    if (text_.accept('^'))
        operand.flags |= user_bank;
}

Value Parser::value() {
    if (char mark = text_.peek(); mark == '#' || (mark == '$' && line_.preferences().has_sigils))
        ++text_.at;

    int64_t number = 0;
    if (const char* next = read_short_decimal(text_.at, number);
        next && (next == text_.end || (next < text_.end && (*next == ',' || *next == ']')))) {
        text_.at = next;
        return number;
    }
    if (!text_.accept(':'))
        return line_.reader().expression(text_);
    std::string_view name = text_.word();
    Modifier modifier = find_modifier_name(name);
    if (!is_prefix(modifier))
        fail(name, "`:{}:` is not a relocation operator", name);
    text_.expect(':');
    text_.accept('#');
    Value operand = line_.reader().expression(text_);
    operand.modifier = modifier;
    return operand;
}

bool Parser::accept_real(Operand& operand) {
    Scanner ahead = text_;
    ahead.accept('#');
    // In GNU source, `0f` or `0e` before a digit says that a float follows.
    bool is_marked = ahead.peek() == '0' && (ahead.at[1] == 'f' || ahead.at[1] == 'e') && is_digit(ahead.at[2]) &&
                     line_.preferences().has_sigils;
    ahead.at += is_marked ? 2 : 0;
    std::string_view rest = ahead.rest(), digits = rest.substr(0, float_length(rest));
    if ((!is_marked && digits.find_first_of(".eE") == digits.npos) || digits.find_first_of("xX") != digits.npos ||
        is_name_char(*digits.end())) {
        // A dialect may work out a fraction. What is whole may be meant as an integer.
        (ahead = text_).accept('#');
        std::optional<double> computed = is_name_char(ahead.peek()) || ahead.peek() == '-' || ahead.peek() == '('
                                             ? line_.reader().real(ahead)
                                             : std::nullopt;
        if (!computed || *computed == std::trunc(*computed))
            return false;
        operand.kind = OperandKind::real;
        operand.value = std::bit_cast<int64_t>(*computed);
        text_ = ahead;
        return true;
    }
    auto bytes = encode_float(digits, float64);
    if (!bytes)
        fail(digits, "{} is too large for a floating-point number", digits);
    operand.kind = OperandKind::real;
    operand.value = load<int64_t>(bytes->data());
    text_.at = digits.data() + digits.size();
    return true;
}

void Parser::number(Syntax syntax, Operand& operand) {
    if (syntax.classes & (takes_single | takes_double | takes_real) && accept_real(operand))
        return;
    operand.kind = OperandKind::immediate;
    operand.value = value();
    if (syntax.classes & takes_updated && text_.accept('!'))
        operand.flags |= writes_back;
}

void Parser::shift(Operand& operand) {
    Scanner ahead = text_;
    if (!ahead.accept(','))
        return;
    // No standard register starts with three letters, so most operands are dismissed here.
    if (const char* next = ahead.location(); !is_letter(next[0]) || !is_letter(next[1]) || !is_letter(next[2]))
        return;
    Scanner name = ahead;
    Shift kind = find_shift(name.word());
    if (kind == Shift::none)
        return;
    text_ = name;
    operand.shift = uint8_t(kind);
    if (kind == Shift::rrx)
        return;
    if (Operand amount; operand.kind == OperandKind::reg && accept_register(amount, takes_core))
        operand.index = amount.reg;
    else
        operand.value = value();
}

// A label, or in fasm a name that is based on a register.
void Parser::based_value(Operand& operand) {
    Location start = text_.location();
    LinearValue sum = line_.reader().address(text_);
    operand.kind = sum.term_count ? OperandKind::memory : OperandKind::immediate;
    operand.value = sum.value;
    operand.reg = sum.terms[0].reg;
    if (sum.term_count > 1 || (sum.term_count && (sum.terms[0].scale != 1 || operand.reg.bank != core_bank)))
        fail(text_.since(start), "an address like this can add only one core register");
}

void Parser::address(Syntax syntax, Operand& operand) {
    text_.expect('[');
    Scanner inside = text_;
    bool takes_sum = line_.preferences().address_is_sum;
    uint32_t bases = takes_core | (syntax.classes & takes_vector_based ? takes_quad : 0);
    if (!accept_register(operand, bases) || (takes_sum && (text_.peek() == '+' || text_.peek() == '-'))) {
        if (!takes_sum)
            text_.fail_expected("a base register");
        text_ = inside;
        based_value(operand);
        if (operand.kind == OperandKind::immediate)
            return text_.expect(']');
    }
    operand.kind = OperandKind::memory;
    Value displacement = std::exchange(operand.value, {});
    bool has_offset = text_.accept(',');
    if (syntax.classes & takes_vector_list && text_.accept(':')) {
        Location start = text_.location();
        int64_t bits = line_.constant(value(), start);
        if (bits < 16 || bits > 256 || !std::has_single_bit(uint64_t(bits)))
            fail(start, "an alignment must be 16, 32, 64, 128 or 256 bits, not {}", bits);
        operand.amount = bits / 8;
    } else if (has_offset) {
        offset(syntax, operand);
    }
    text_.expect(']');
    if (text_.accept('!')) {
        operand.flags |= writes_back;
    } else if ((!has_offset || operand.amount) && displacement == Value() && text_.accept(',')) {
        bool is_option = text_.accept('{');
        operand.flags |= is_option ? has_option : post_index;
        offset(syntax, operand);
        if (is_option)
            text_.expect('}');
    }
    if (displacement != Value()) {
        if (operand.index)
            fail(operand.location, "an address cannot have both an offset and an index register");
        operand.value = line_.combine(Operator::add, displacement, operand.value, operand.location);
    }
}

bool Parser::accept_vector_index(Operand& operand) {
    Operand index;
    if (!accept_register(index, takes_quad))
        return false;
    operand.index = index.reg;
    operand.flags |= index.flags;
    if (!text_.accept(','))
        return true;
    if (!text_.accept_name("uxtw"))
        text_.fail_expected("`uxtw`");
    operand.shift = uint8_t(Shift::uxtw);
    operand.value = value();
    return true;
}

void Parser::offset(Syntax syntax, Operand& operand) {
    if (syntax.classes & takes_vector_indexed && accept_vector_index(operand))
        return;
    Scanner start = text_;
    bool is_marked = text_.accept('#'), negative = text_.accept('-');
    if (!is_marked && !negative)
        text_.accept('+');
    if (Operand index; !is_marked && accept_register(index, takes_core)) {
        operand.index = index.reg;
        operand.flags |= negative ? subtracted : OperandFlag{};
        return shift(operand);
    }
    text_ = start;
    operand.value = value();
    if (negative && operand.value == Value())
        operand.flags |= subtracted;
}

} // namespace tenon::arm
