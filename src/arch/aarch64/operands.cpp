// Reads instructions. A name such as `lo`, `all` or `p1` is a condition, keyword or register only in a position where
// some form of the mnemonic has one, so that compilers can use any name for a symbol.
#include "arch/aarch64/modifiers.h"
#include "arch/aarch64/operand_parser.h"
#include "arch/statements.h"
#include "support/floats.h"
#include "support/name_table.h"
#include "tenon/aarch64.h"

namespace tenon::aarch64 {
namespace {

struct RegisterName {
    std::string_view name;
    Register reg;
};
constexpr RegisterName special_registers[] = {{"sp", sp}, {"wsp", wsp}, {"xzr", xzr}, {"wzr", wzr},
                                              {"fp", fp}, {"lr", lr},   {"ip0", x16}, {"ip1", x17}};
constexpr NameTable special_register_index(special_registers);
constexpr NameTable condition_index(condition_names);
constexpr NameTable shift_index(shift_names);
constexpr NameTable shape_index(shape_names);

struct BankLetter {
    Bank bank = Bank::none;
    uint8_t count = 0;
};
constexpr std::array<BankLetter, 256> banks_by_letter = [] {
    std::array<BankLetter, 256> table{};
    for (uint8_t i = 1; i < uint8_t(bank_letters.size()); ++i) {
        auto bank = static_cast<Bank>(i);
        uint8_t count = bank <= Bank::x ? 31 : bank == Bank::p ? 16 : 32;
        table[bank_letters[i]] = table[bank_letters[i] - 'a' + 'A'] = {bank, count};
    }
    return table;
}();

// A letter and a number, such as `x12`. Moves `at` past it, though more of a name may follow.
[[gnu::always_inline]] inline Register numbered_register(const char*& at) {
    BankLetter letter = banks_by_letter[static_cast<uint8_t>(at[0])];
    unsigned number = static_cast<uint8_t>(at[1] - '0'), second = static_cast<uint8_t>(at[2] - '0');
    if (number > 9)
        return {};
    bool two_digits = second < 10 && number != 0;
    number = two_digits ? 10 * number + second : number;
    if (number >= letter.count)
        return {};
    at += 2 + two_digits;
    return make_register(letter.bank, number);
}

bool is_numbered_vector(const char* at) { return to_lower(at[0]) == 'z' && is_digit(at[1]); }

// Half of all operands are a scalar register with a comma or the end right after it. Moves `at` to there.
[[gnu::always_inline]] inline bool read_plain_register(const char*& at, const char* end, const Operand& first,
                                                       Operand& operand) {
    const char *start = at + (*at == ' '), *next = start;
    Register reg = numbered_register(next);
    if (!reg || (bank_of(reg) > Bank::x && (bank_of(reg) >= Bank::v || is_general(first.reg))) || next > end ||
        (next != end && *next != ','))
        return false;
    operand.kind = OperandKind::reg;
    operand.reg = reg;
    operand.location = start;
    at = next;
    return true;
}

// `s3_1_c15_c2_0`
std::optional<unsigned> numbered_system_register(std::string_view name) {
    constexpr std::pair<std::string_view, unsigned> parts[] = {{"s", 2}, {"_", 3}, {"_c", 4}, {"_c", 4}, {"_", 3}};
    unsigned result = 0;
    for (auto [prefix, width] : parts) {
        if (!equal_ignoring_case(name.substr(0, prefix.size()), prefix))
            return std::nullopt;
        name.remove_prefix(prefix.size());
        unsigned number = 0, digits = 0;
        for (; digits < name.size() && is_digit(name[digits]) && number < 16; ++digits)
            number = 10 * number + (name[digits] - '0');
        if (!digits || number >> width)
            return std::nullopt;
        name.remove_prefix(digits);
        result = result << width | number;
    }
    return name.empty() ? std::optional(result) : std::nullopt;
}

// `NzCv`, in which a capital is a flag that is set.
std::optional<unsigned> flags_named(std::string_view name) {
    if (!equal_ignoring_case(name, "nzcv"))
        return std::nullopt;
    unsigned flags = 0;
    for (char letter : name)
        flags = 2 * flags + (letter != to_lower(letter));
    return flags;
}

bool has_mixed_case(std::string_view name) {
    return std::ranges::any_of(name, [](char c) { return c != to_lower(c); }) &&
           std::ranges::any_of(name, [](char c) { return is_letter(c) && c == to_lower(c); });
}

// `b.eq`, `bc.eq` or `beq`.
struct BranchName {
    char text[10] = {};
    uint8_t size = 0, condition = 0;
    Mnemonic mnemonic = Mnemonic::b_cond;

    constexpr operator std::string_view() const { return {text, size}; }
};
constexpr auto branch_names = [] {
    constexpr size_t without_dot = 16;
    std::array<BranchName, 2 * std::size(condition_names) + without_dot> names;
    BranchName* next = names.data();
    for (auto [suffix, condition] : condition_names)
        for (std::string_view stem : {"b.", "bc.", "b"}) {
            if (stem == "b" && (suffix.size() != 2 || suffix == "ul" || condition >= static_cast<int>(Condition::al)))
                continue;
            *next = {{},
                     uint8_t(stem.size() + suffix.size()),
                     condition,
                     stem == "bc." ? Mnemonic::bc_cond : Mnemonic::b_cond};
            std::ranges::copy(suffix, std::ranges::copy(stem, next++->text).out);
        }
    return names;
}();
constexpr NameTable branch_index(branch_names);

bool is_recent(const isa::MnemonicRow& row) {
    return std::ranges::none_of(isa::forms_of<Isa>(row),
                                [](const Form& form) { return groups::established.has_all(Isa::needs[form.needs]); });
}

[[noreturn, gnu::cold]] void refuse_mnemonic(std::string_view name, Scanner& text) {
    if (name.empty())
        text.fail_expected("an instruction");
    NearestName nearest(name);
    for (const isa::MnemonicRow& row : std::span(Isa::mnemonics, Isa::mnemonic_count))
        nearest.consider(row.name);
    for (std::string_view branch : branch_names)
        nearest.consider(branch);
    throw Error{name, fmt::format("unknown instruction `{}`", name), nearest.note()};
}

} // namespace

[[gnu::noinline]] void OperandParser::read(Instruction& instruction, Operand& operand, unsigned syntax) {
    operand.location = text_.location();
    char first = text_.peek();
    if (syntax & syntax_register && !is_digit(first) && first != '#' &&
        read_register(operand, syntax, is_general(instruction.operands[0].reg)))
        return;
    if (first == '[')
        return read_address(operand, syntax);
    if (first == '{')
        return read_list(operand, syntax);
    if (syntax & syntax_matrix && is_letter(first) && read_matrix_register(operand, syntax, instruction))
        return;
    if (syntax & ~(syntax_register | syntax_number | syntax_address | syntax_matrix) && is_letter(first) &&
        read_name(operand, syntax))
        return;
    if (syntax & syntax_real && read_real(operand))
        return;
    if (!(syntax & (syntax_number | syntax_real)) && read_register(operand, syntax_bare_sve_register))
        return;
    operand.kind = OperandKind::immediate;
    if (first == '=') {
        ++text_.at;
        operand.flags = in_pool;
        if (&operand == &instruction.operands[1] && bank_of(instruction.operands[0].reg) == Bank::q)
            return read_long_literal(operand, instruction.operands[2]);
    }
    operand.value = read_value();
}

/// Takes nothing unless the name is a register's.
[[gnu::always_inline]] inline Register OperandParser::take_register() {
    const char* next = text_.location();
    Register reg = numbered_register(next);
    if (!reg || is_word_char(*next)) {
        if (!is_letter(*text_.at) && *text_.at != '_')
            return {};
        Scanner ahead = text_;
        std::string_view name = ahead.word();
        reg = encoder_.find_register(name);
        // To GNU as, `Fp` is no register.
        if (reg && is_mixed_case_symbol(name)) [[unlikely]]
            return {};
        next = ahead.at;
    }
    // BASIC's variables end in `%` or `$`.
    bool name_goes_on = *next == '.' ? bank_of(reg) < Bank::v : is_name_char(*next) || *next == '%';
    if (!reg || name_goes_on || next > text_.end)
        return {};
    text_.at = next;
    return reg;
}

bool OperandParser::is_mixed_case_symbol(std::string_view name) const {
    return has_mixed_case(name) && special_register_index.find(name) && is_defined_symbol(*encoder_.as, name);
}

void OperandParser::read_long_literal(Operand& literal, Operand& high_half) {
    if (std::array<uint8_t, 16> bytes = {}; take_long_number(text_, bytes)) {
        literal.value = load<int64_t>(bytes.data());
        high_half.value = load<int64_t>(bytes.data() + 8);
        literal.flags |= is_long;
        return;
    }
    Scanner ahead = text_;
    while (ahead.accept('(')) {
    }
    // Only a sign, or a symbol, makes a number negative beyond its 64 bits.
    if (is_digit(ahead.peek()) || ahead.peek() == '~')
        literal.flags |= is_long;
    literal.value = read_value();
}

Value OperandParser::read_value() {
    text_.accept('#');
    if (!text_.accept(':')) [[likely]]
        return line_.reader().expression(text_);
    Modifier modifier = modifier_named(text_.word());
    text_.expect(':');
    return modified(modifier, line_.reader().expression(text_));
}

uint8_t OperandParser::read_shape(Register reg) {
    if (bank_of(reg) >= Bank::p && text_.accept('/')) {
        bool zeroing = text_.accept_name("z");
        if (!zeroing && !text_.accept_name("m"))
            text_.fail_expected("`z` or `m`");
        return static_cast<uint8_t>(zeroing ? Shape::zeroing : Shape::merging);
    }
    if (*text_.at != '.')
        return 0;
    std::string_view name = text_.name();
    const std::string_view* found = shape_index.find(name);
    if (!found)
        throw Error{name, fmt::format("unknown arrangement `{}`", name),
                    "vectors have .8b, .16b, .4h, .8h, .2s, .4s, .1d or .2d, and elements .b, .h, .s, .d or .q"};
    return static_cast<uint8_t>(found - shape_names);
}

[[gnu::always_inline]] inline void OperandParser::read_lane(Operand& operand) {
    if (!text_.accept('['))
        return;
    if (bank_of(operand.reg) >= Bank::p) [[unlikely]]
        return read_slice(operand);
    operand.flags |= has_lane;
    operand.value = read_value();
    text_.expect(']');
    // Outside a list, `v0.4s[1]` is an old way to write `v0.s[1]`.
    if (Shape shape = shape_of(operand); operand.kind != OperandKind::list && shape >= Shape::b8 && shape <= Shape::d2)
        operand.shape = static_cast<uint8_t>(Shape::b) + (operand.shape - static_cast<uint8_t>(Shape::b8)) / 2;
}

// Next to general registers, a name such as `s2` is a symbol wherever a number can stand.
bool OperandParser::read_register(Operand& operand, unsigned syntax, bool among_general) {
    const char* start = text_.location();
    Register reg = take_register();
    if (!reg)
        return false;
    if (is_scalar_or_vector(reg) && among_general && *text_.at != '.' &&
        (syntax & (syntax_number | syntax_real)) == syntax_number && line_.preferences().vector_names_can_be_symbols)
        [[unlikely]] {
        text_.at = start;
        return false;
    }
    if (bank_of(reg) >= Bank::v) {
        operand.shape = read_shape(reg);
        if (!operand.shape && bank_of(reg) != Bank::v && syntax & syntax_number &&
            !(syntax & syntax_bare_sve_register)) {
            text_.at = start;
            return false;
        }
        operand.reg = reg;
        read_lane(operand);
    } else if (*text_.at != ',' && text_.accept('!')) {
        operand.flags = write_back;
    }
    operand.kind = OperandKind::reg;
    operand.reg = reg;
    return true;
}

void OperandParser::read_list(Operand& list, unsigned syntax) {
    text_.expect('{');
    list.kind = OperandKind::list;
    if (syntax & syntax_matrix && !is_numbered_vector(text_.location()) && read_matrix_list(list))
        return text_.expect('}');
    unsigned stride = 1;
    bool is_range = false;
    do {
        Location start = text_.location();
        Register reg = take_register();
        if (bank_of(reg) < Bank::v || bank_of(reg) > Bank::p)
            fail(start, "a list holds `v`, `z` or `p` registers");
        uint8_t shape = read_shape(reg);
        if (!list.amount) {
            list.reg = reg;
            list.shape = shape;
        }
        if (reg.bank != list.reg.bank || shape != list.shape)
            fail(start, "the registers of a list must have the same arrangement");
        unsigned distance = (reg.number - list.reg.number) & (bank_of(reg) == Bank::p ? 15 : 31);
        if (list.amount == 1 && !is_range && bank_of(reg) == Bank::z && (distance == 4 || distance == 8))
            stride = distance;
        if (is_range ? distance + 1 < list.amount || stride > 1 : distance != list.amount * stride)
            fail(start, "the registers of a list must be consecutive");
        unsigned count = is_range ? distance + 1 : list.amount + 1;
        if (count > 4)
            fail(start, "a list holds at most four registers");
        list.amount = static_cast<uint8_t>(count);
        is_range = text_.accept('-');
    } while (is_range || text_.accept(','));
    if (stride > 1 && stride * list.amount != 16)
        fail(list.location,
             "the registers of a list must be consecutive, or two that are 8 apart, or four that are 4 apart");
    list.flags = stride > 1 ? +is_strided : 0;
    text_.expect('}');
    read_lane(list);
}

// Takes nothing unless the name is a shift's. Its amount may follow without a blank, unless a symbol could be
// meant.
Shift OperandParser::take_shift(bool could_be_symbol) {
    const char *start = text_.location(), *end = start;
    while (is_letter(*end))
        ++end;
    const std::string_view* found = shift_index.find({start, static_cast<size_t>(end - start)});
    if (!found || end == start || (is_name_char(*end) && (could_be_symbol || !is_digit(*end))))
        return Shift::none;
    text_.at = end;
    auto kind = static_cast<Shift>(found - shift_names);
    return kind == Shift::mul && text_.accept_name("vl") ? Shift::mul_vl : kind;
}

bool OperandParser::amount_follows(Shift kind) {
    char next = text_.peek();
    bool follows = next && next != ']' && next != ',';
    if (!follows && kind < Shift::mul_vl)
        text_.fail_expected("the amount of the shift");
    return follows;
}

void OperandParser::read_address(Operand& operand, unsigned syntax) {
    text_.expect('[');
    operand.kind = OperandKind::memory;
    if (line_.preferences().names_hold_registers) [[unlikely]] {
        read_fasm_base(operand, syntax & syntax_address && syntax & syntax_number);
        if (operand.kind != OperandKind::memory)
            return text_.expect(']');
    } else if (!(operand.reg = take_register())) {
        throw Error{text_.location(), "an address starts with a base register",
                    "to load from a label, leave out the brackets"};
    }
    if (bank_of(operand.reg) == Bank::z)
        operand.shape = read_shape(operand.reg);
    if (text_.accept(','))
        read_offset(operand);
    text_.expect(']');
    if (text_.accept('!'))
        operand.flags |= write_back;
}

// fasmarm has `[label]` for a place relative to the instruction, and `[x1+8]`, where a name may stand for both
// terms.
void OperandParser::read_fasm_base(Operand& operand, bool takes_label) {
    Scanner start = text_;
    operand.reg = take_register();
    if (char next = text_.peek(); operand.reg && next != '+' && next != '-')
        return;
    text_ = start;
    LinearValue address = line_.reader().address(text_);
    if (address.term_count > 1 || (address.term_count == 1 && address.terms[0].scale != 1))
        fail(start.location(), "this address needs one base register, and any index after a comma");
    operand.reg = address.term_count ? address.terms[0].reg : Register();
    operand.value = address.value;
    if (!operand.reg && takes_label && text_.peek() == ']')
        operand.kind = OperandKind::immediate;
}

void OperandParser::read_offset(Operand& operand) {
    Operand index;
    Location start = text_.location();
    if (read_register(index, syntax_number, true)) {
        if (index.flags || (index.shape && operand.shape && index.shape != operand.shape))
            fail(start, "an index is a whole register, with elements of the same size as the base's");
        operand.index = index.reg;
        operand.shape |= index.shape;
    } else if (operand.value == Value{}) {
        operand.value = read_value();
    } else {
        operand.value = line_.combine(Operator::add, operand.value, read_value(), start);
    }
    if (!text_.accept(','))
        return;
    Shift kind = take_shift(false);
    if (kind == Shift::none)
        text_.fail_expected(operand.index ? "`lsl`, `uxtw`, `sxtw` or `sxtx`" : "`mul vl`");
    operand.shift = static_cast<uint8_t>(kind);
    if (kind != Shift::mul_vl && amount_follows(kind)) {
        text_.accept('#');
        start = text_.location();
        operand.amount = static_cast<uint8_t>(check_range(start, "the shift", line_.read_constant(text_), 0, 4));
        operand.flags |= has_amount;
    }
}

bool OperandParser::read_name(Operand& operand, unsigned syntax) {
    if (Shift kind = syntax & syntax_shift ? take_shift(syntax & syntax_number) : Shift::none; kind != Shift::none) {
        operand.kind = OperandKind::shift;
        operand.shift = static_cast<uint8_t>(kind);
        if (amount_follows(kind))
            operand.value = read_value();
        return true;
    }
    Scanner start = text_;
    std::string_view name = text_.name();
    if (const ConditionName* found = syntax & syntax_condition ? condition_index.find(name) : nullptr) {
        operand.kind = OperandKind::condition;
        operand.value = found->number;
        return true;
    }
    if (std::optional<unsigned> flags = syntax & syntax_flags ? flags_named(name) : std::nullopt) {
        operand.kind = OperandKind::immediate;
        operand.value = *flags;
        return true;
    }
    auto set = static_cast<KeywordSet>(syntax & syntax_keyword_set);
    if (set != KeywordSet::none && read_keyword(operand, set, name))
        return true;
    if (set != KeywordSet::none && !(syntax & syntax_number) && !encoder_.find_register(name)) {
        const char* what = set == KeywordSet::system_register ? "system register" : "operand";
        throw Error{name, fmt::format("unknown {} `{}`", what, name), keywords_of(set).suggest(name)};
    }
    text_ = start;
    return false;
}

bool OperandParser::read_keyword(Operand& operand, KeywordSet set, std::string_view name) {
    // `msr pan, #1` sets a field of PSTATE, and `msr pan, x0` writes a register.
    if (Scanner ahead = text_; set == KeywordSet::system_register && ahead.accept(',') &&
                               !OperandParser(encoder_, ahead).take_register() && keywords::pstate.find(name))
        set = KeywordSet::pstate;
    if (set == KeywordSet::barrier && keywords::barrier_nxs.find(name))
        set = KeywordSet::barrier_nxs;
    const isa::Keyword* found = keywords_of(set).find(name);
    std::optional<unsigned> number;
    if (found)
        number = found->number;
    else if (set == KeywordSet::system_register)
        number = numbered_system_register(name);
    if (!number)
        return false;
    operand.kind = OperandKind::keyword;
    operand.shape = static_cast<uint8_t>(set);
    operand.flags = found ? 0 : +by_number;
    operand.value = *number;
    return true;
}

// Anything but a lone number is left to the dialect, and most have only integers.
bool OperandParser::read_real(Operand& operand) {
    text_.accept('#');
    Scanner ahead = text_;
    std::string_view rest = ahead.rest(), number = rest.substr(0, float_length(rest));
    if (number.empty() || number.size() != rest.size()) {
        std::optional<double> computed = line_.reader().real(text_);
        if (computed) {
            operand.kind = OperandKind::real;
            operand.value = std::bit_cast<int64_t>(*computed);
        }
        return computed.has_value();
    }
    if (number.size() > 2 && to_lower(number[1]) == 'x' && number.find_first_of(".pP") == number.npos) {
        operand.flags = float_bits;
        return false;
    }
    auto bytes = encode_float(number, float64);
    if (!bytes)
        fail(number, "this number is too large");
    operand.kind = OperandKind::real;
    operand.value = load<int64_t>(bytes->data());
    text_ = ahead;
    return true;
}

bool A64Encoder::is_mnemonic(std::string_view word) const {
    const isa::MnemonicRow* row = Isa::find_mnemonic(word);
    return row ? !line.preferences().labels_need_no_colon || !is_recent(*row) : branch_index.find(word) != nullptr;
}

bool A64Encoder::is_recent_mnemonic(std::string_view word, bool has_operands) const {
    const isa::MnemonicRow* row = Isa::find_mnemonic(word);
    auto fits = [&](const Form& form) { return has_operands == (form.use_count > 0); };
    return row && is_recent(*row) && std::ranges::any_of(isa::forms_of<Isa>(*row), fits);
}

bool A64Encoder::parse(Scanner& text, Instruction& instruction) const {
    std::string_view name = text.name();
    if (text.peek() == '.' && text.accept_name(".req")) [[unlikely]] {
        edit(this).define_alias(name, text);
        return false;
    }
    instruction.condition = 0;
    if (const isa::MnemonicRow* row = Isa::find_mnemonic_in_text(name)) {
        instruction.mnemonic = static_cast<uint16_t>(row - Isa::mnemonics);
    } else if (const BranchName* branch = branch_index.find_in_text(name)) {
        instruction.mnemonic = static_cast<uint16_t>(branch->mnemonic);
        instruction.condition = branch->condition;
    } else {
        refuse_mnemonic(name, text);
    }
    instruction.location = name.data();
    if (text.done()) {
        if (classes_) [[unlikely]]
            respell_fasmarm(instruction);
        return true;
    }
    const isa::Hints& hints = Isa::hints[Isa::mnemonics[instruction.mnemonic].hints];
    unsigned count = 0;
    for (const char *at = text.at, *end = text.end;; ++at) {
        if (count == Instruction::max_operands) [[unlikely]]
            fail(at, "too many operands");
        Operand& operand = instruction.operands[count];
        unsigned syntax = hints.syntax_at(count++);
        if (!(syntax & syntax_register) || !read_plain_register(at, end, instruction.operands[0], operand)) {
            text.at = at;
            OperandParser(*this, text).read(instruction, operand, syntax);
            at = text.location();
        }
        if (at >= end || *at != ',') {
            text.at = at;
            break;
        }
    }
    instruction.operand_count = static_cast<uint8_t>(count);
    if (classes_) [[unlikely]]
        respell_fasmarm(instruction);
    return true;
}

Register A64Encoder::find_register(std::string_view name) const {
    if (name.size() == 2 || name.size() == 3) {
        const char padded[] = {name[0], name[1], name.size() == 3 ? name[2] : '\0'}, *end = padded;
        if (Register reg = numbered_register(end); end == padded + name.size())
            return reg;
        if (const RegisterName* special = special_register_index.find(name))
            return special->reg;
    }
    const Register* alias = aliases_.find(name);
    return alias ? *alias : Register();
}

unsigned A64Encoder::dwarf_register(Scanner& text) const {
    constexpr unsigned first_predicate = 48, first_vector = 64, first_scalable = 96;
    constexpr std::pair<std::string_view, unsigned> others[] = {{"ra_sign_state", 34}, {"vg", 46}, {"ffr", 47}};
    std::string_view name = text.word();
    Register reg = find_register(name);
    for (auto [other, number] : others)
        if (!reg && equal_ignoring_case(name, other))
            return number;
    Bank bank = bank_of(reg);
    if (!reg || bank > Bank::p || (bank <= Bank::x && reg.number == zero_register))
        fail(name, "`{}` is not a register that unwind tables describe", name);
    if (bank <= Bank::x)
        return reg.number & 31;
    return reg.number + (bank == Bank::p ? first_predicate : bank == Bank::z ? first_scalable : first_vector);
}

} // namespace tenon::aarch64
