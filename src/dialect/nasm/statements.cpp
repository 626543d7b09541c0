// The shape of a line: `label: times count instruction operands`, or a directive in brackets.
#include "dialect/nasm/translator.h"

#include "support/name_table.h"

#include <algorithm>

namespace tenon::nasm {

struct StatementTables {
    struct PseudoInstruction {
        std::string_view name;
        Translator::PseudoInstruction run;
        unsigned size;
    };
    struct Directive {
        std::string_view name;
        Translator::Directive run;
    };

    using T = Translator;
    // clang-format off
    static constexpr PseudoInstruction pseudo_instructions[] = {
        {"db", &T::data, 1},   {"resb", &T::reserve, 1},
        {"dw", &T::data, 2},   {"resw", &T::reserve, 2},
        {"dd", &T::data, 4},   {"resd", &T::reserve, 4},
        {"dq", &T::data, 8},   {"resq", &T::reserve, 8},
        {"dt", &T::data, 10},  {"rest", &T::reserve, 10},
        {"do", &T::data, 16},  {"reso", &T::reserve, 16},
        {"dy", &T::data, 32},  {"resy", &T::reserve, 32},
        {"dz", &T::data, 64},  {"resz", &T::reserve, 64},
        {"align", &T::align, false}, {"alignb", &T::align, true},
        {"incbin", &T::include_binary}, {"times", &T::times}, {"equ", &T::equ_without_name},
    };
    // clang-format on
    static constexpr Directive directives[] = {
        {"section", &T::section},
        {"segment", &T::section},
        {"absolute", &T::absolute},
        {"sectalign", &T::raise_alignment},
        {"org", &T::set_origin},
        {"map", &T::request_map},
        {"global", &T::declare_global},
        {"static", &T::declare_static},
        {"extern", &T::declare_external},
        {"required", &T::declare_required},
        {"common", &T::declare_common},
        {"bits", &T::set_bits},
        {"cpu", &T::set_cpu},
        {"default", &T::set_default},
        {"float", &T::set_float_mode},
        {"warning", &T::set_warning},
        {"osabi", &T::set_os_abi},
        {"pragma", &T::pragma},
        {"smartalign", &T::smart_align},
        {"alignmode", &T::set_align_mode},
        {"masm", &T::accept_masm},
        {"list", &T::ignore},
        {"debug", &T::ignore},
    };
};

namespace {

constexpr NameTable pseudo_instruction_table(StatementTables::pseudo_instructions);
constexpr NameTable bracket_directive_table(StatementTables::directives);

constexpr std::string_view no_break_space = "\xc2\xa0";

// Words that start a line in another dialect, and in no NASM source.
constexpr std::string_view fasm_words[] = {"format",  "public", "extrn", "macro",     "include", "entry",
                                           "virtual", "rept",   "match", "processor", "code32",  "code64"};
constexpr std::string_view gnu_words[] = {
    ".globl", ".global", ".section", ".type", ".file", ".intel_syntax",  ".att_syntax",
    ".ascii", ".asciz",  ".string",  ".byte", ".long", ".quad",          ".p2align",
    ".align", ".macro",  ".include", ".equ",  ".set",  ".cfi_startproc", ".extern"};
constexpr NameTable fasm_word_table(fasm_words);
constexpr NameTable gnu_word_table(gnu_words);

} // namespace

Translator::Translator(Assembler& assembler, const Settings& settings)
    : as_(assembler), settings_(settings), x86_(is_x86(assembler.options.target)), symbols_(assembler, settings.flat),
      reader_(assembler, symbols_, state_.warnings) {
    as_.reader = &reader_;
}

Translator::~Translator() { as_.reader = nullptr; }

void Translator::begin_pass() {
    state_ = {
        .warnings = settings_.warnings, .global_names = settings_.global_names, .local_names = settings_.local_names};
    symbols_.begin_pass();
    reader_.float_mode = {};
    reader_.bits = 8 * as_.address_size();
    enter_section(find_section(".text"));
    if (x86_ && settings_.flat)
        select_bits(16, {});
    if (x86_ && settings_.optimization < 2) {
        Scanner level(as_.diagnostics.sources.arena.copy(settings_.optimization ? "1" : "0"));
        pass_to_target("optimize", level);
    }
}

Outcome Translator::finish() {
    symbols_.add_affixes(state_.global_names, state_.local_names);
    return std::move(state_.outcome);
}

int64_t Translator::evaluate(std::string_view expression) {
    begin_statement(expression.data());
    Scanner text(expression);
    int64_t value = reader_.number(text);
    if (!text.done())
        reader_.warn(Warning::trailing, text.rest(), "what follows the expression is ignored");
    return value;
}

bool Translator::starts_statement(std::string_view word) {
    return as_.encoder().is_mnemonic(word) || pseudo_instruction_table.find(word);
}

bool Translator::line(std::string_view whole) {
    begin_statement(whole.data());
    Scanner text(whole), after = text;
    std::string_view word = take_identifier(after);
    try {
        if (word.empty() && text.peek() == '[') {
            directive(text);
        } else if (!word.empty() && after.accept(':')) {
            labelled(word, after);
        } else if (word.empty() || starts_statement(word)) {
            repeat(text, 1);
            return !state_.masm && !pseudo_instruction_table.find(word);
        } else if (Scanner operands = after;
                   !x86_ && word[0] == '.' && as_.target_directive(to_lower(word), operands)) {
            operands.expect_end();
        } else if (Scanner next = after;
                   after.done() || after.peek() == '{' || starts_statement(take_identifier(next))) {
            if (after.done())
                reader_.warn(Warning::label_orphan, word,
                             fmt::format("`{}` is taken as a label, but has no colon", word));
            labelled(word, after);
        } else {
            repeat(text, 1); // More likely a misspelt instruction than a label, and the target can say which.
        }
    } catch (Error& error) {
        explain(whole, error);
        throw;
    }
    return false;
}

// Looks for a likelier cause of the error, such as source in another dialect.
void Translator::explain(std::string_view line, Error& error) {
    if (line.find(no_break_space) != line.npos)
        error.note = "this line has a no-break space (U+00A0), which is not a blank here; type a plain space instead";
    Scanner text(line);
    std::string_view word = take_identifier(text);
    if (text.peek() == ':' || starts_statement(word))
        word = {};
    size_t percent = line.find('%');
    bool att_register = x86_ && percent != line.npos &&
                        as_.encoder().find_register(Scanner(line.substr(percent + 1)).word()) &&
                        line[percent + 1] != ' ';
    bool fasm = fasm_word_table.find(word);
    if (!fasm && !att_register && !gnu_word_table.find(word) && line[0] != '#' && !line.starts_with("/*"))
        return;
    if (line.starts_with("#include") || line.starts_with("#define"))
        throw FatalError{{line.data(), "this looks like GNU assembly for the C preprocessor, not NASM",
                          "give the file the extension .S"}};
    throw FatalError{
        {line.data(), fmt::format("this looks like {} source, not NASM", fasm ? "fasm" : "GNU"),
         fmt::format("assemble it with `tenon --dialect {}`; as NASM: {}", fasm ? "fasm" : "gnu", error.message)}};
}

void Translator::labelled(std::string_view label, Scanner& text) {
    if (label.find(no_break_space) != label.npos) // Or else an indented `ret` would become a label.
        fail(label, "this is neither an instruction nor a label");
    if (x86_ && as_.encoder().find_register(label))
        throw Error{label, fmt::format("`{}` is a register", label), fmt::format("`${}` can be a label", label)};
    if (to_lower(text.peek()) == 'e' && accept_keyword(text, "equ")) {
        Value value = reader_.value(text, false).value_or(0);
        text.expect_end();
        return define(symbols_.find(label), label, value);
    }
    SymbolId id = symbols_.find(label);
    if (label[label[0] == '$'] != '.')
        symbols_.open_scope(id);
    define(id, label, reader_.in_absolute ? std::optional(reader_.here) : std::nullopt);
    if (!text.done())
        repeat(text, 1);
}

// With no value, the name is a label of the current place.
void Translator::define(SymbolId id, std::string_view name, std::optional<Value> value) {
    if (symbols_.is_defined_by_now(id)) { // NASM allows that, if the value is the same.
        Value difference =
            as_.reduce(as_.combine(Operator::subtract, as_.use(id), value.value_or(reader_.here), name.data()));
        if (difference == Value())
            return;
    }
    if (value)
        as_.assign(id, *value, false, name);
    else
        as_.label(id, name);
    publish(id);
}

void Translator::repeat(Scanner& text, uint64_t count) {
    Scanner operands = text;
    if (const auto* pseudo = pseudo_instruction_table.find(take_identifier(operands))) {
        (this->*pseudo->run)(operands, pseudo->size, count);
        text = operands;
        return text.expect_end();
    }
    std::string_view instruction = state_.masm ? from_masm(text.rest()) : text.rest();
    if (count)
        require_section();
    count_turns(count);
    for (; count; --count)
        as_.cached_instruction(instruction);
}

void Translator::times(Scanner& text, unsigned, uint64_t count) {
    Location start = text.location();
    NestingGuard guard(depth_, as_.options.limits, start, "the nesting of `times`");
    int64_t more = reader_.number(text);
    // NASM keeps 32 bits of the count. Sources rely on that to have `>>` act as a signed shift, and on nothing else.
    if (!fits_signed(more, 32) && text.since(start).find(">>") != std::string_view::npos)
        more = sign_extend(more, 32);
    if (more < 0)
        fail(text.since(start), "the count of `times` is negative: {}", more);
    if (text.done())
        text.fail_expected("something to repeat");
    repeat(text, saturating_product(count, more));
}

void Translator::equ_without_name(Scanner&, unsigned, uint64_t) { fail({}, "`equ` needs a name before it"); }

void Translator::count_turns(uint64_t count) {
    uint64_t limit = as_.options.limits.repeats;
    if (count > 1 && (count > limit || (state_.turns += count) > limit))
        exceed_limit(as_.statement(), "the number of repetitions", "repeats", limit);
}

void Translator::require_section() {
    if (reader_.in_absolute)
        throw Error{{},
                    "`absolute` and `struc` only give names to places, and cannot hold code or data",
                    "reserve the space with `resb`, or go back to a `section`"};
}

void Translator::directive(Scanner& text) {
    text.expect('[');
    std::string_view name = take_identifier(text), rest = text.rest();
    size_t end = rest.rfind(']');
    if (end == rest.npos)
        text.fail_expected("`]` at the end of the directive");
    const auto* row = bracket_directive_table.find(name);
    if (!row)
        throw Error{name, fmt::format("there is no directive `{}`", name), bracket_directive_table.suggest(name)};
    Scanner operands(rest.substr(0, end));
    (this->*row->run)(operands);
    operands.expect_end();
}

// With `%use masm`, an operand `dword ptr flat:x` means `dword [x]`.
std::string_view Translator::from_masm(std::string_view instruction) {
    std::string rewritten;
    bool open = false;
    for (Scanner text(instruction); !text.done();) {
        rewritten.append(!rewritten.empty() && is_space(text.at[-1]), ' ');
        if (accept_keyword(text, "ptr")) {
            std::string_view rest = Scanner(text).rest();
            open = rest.substr(0, rest.find(',')).find('[') == rest.npos;
            rewritten.append(open, '[');
        } else if (accept_keyword(text, "flat")) {
            text.accept(':');
        } else if (std::string_view word = text.name(); !word.empty()) {
            rewritten += word;
        } else {
            rewritten.append(*text.at == ',' && std::exchange(open, false), ']') += *text.at;
            ++text.at;
        }
    }
    std::string_view copy = as_.diagnostics.sources.arena.copy(rewritten.append(open, ']'));
    as_.diagnostics.sources.add_expansion(copy, instruction.data());
    return copy;
}

} // namespace tenon::nasm
