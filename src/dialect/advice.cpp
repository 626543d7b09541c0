#include "dialect/advice.h"

#include "dialect/dialect.h"
#include "dialect/mistakes.h"
#include "dialect/textbook.h"
#include "support/parts.h"

#include <algorithm>

namespace tenon {
namespace {

constexpr size_t most_errors_advised = 30, longest_line_advised = 400;
constexpr std::string_view intel_advice =
    "this is Intel syntax, and GNU source is read as AT&T's: give `--syntax intel`, "
    "or start the file with `.intel_syntax noprefix`";

/// What a family of targets lacks, though others have it.
struct Idiom {
    /// The first of the family.
    Target family;
    std::string_view mnemonics;
    /// A letter for each operand: `r` a register, `R` one of another size, `i` a constant, `m` memory, `s` a name.
    /// Blanks part the choices. Empty for any operands.
    std::string_view shapes;
    std::string_view advice;
};

constexpr std::string_view x86_arithmetic = "mov add sub adc sbb and or xor cmp test xchg";

// clang-format off
constexpr Idiom idioms[] = {
    {Target::x86_64,  x86_arithmetic,        "mm",        "only one operand can be in memory, so load the other into a register first"},
    {Target::x86_64,  x86_arithmetic,        "rR",        "the two registers must have the same size"},
    {Target::x86_64,  "mul",                 "ri ir rr i", "`mul` multiplies the accumulator by one register; `imul` takes two operands"},
    {Target::x86_64,  "div idiv",            "i ri ir rr", "the dividend is in edx and eax, and the one operand is a register that holds the divisor"},
    {Target::arm,     "ret",                 "",          "a function returns with `bx lr`"},
    {Target::arm,     "call",                "",          "a function is called with `bl`"},
    {Target::arm,     "mov add sub cmp",     "rm mr rrm", "only `ldr` and `str` reach memory"},
    {Target::arm,     "mul sdiv udiv",       "ri rri",    "this takes no constant, so put it into a register first"},
    {Target::arm,     "area entry export end dcd dcb equ", "", "this is for Arm's own assembler; GNU source has `.text`, `.globl`, `.word`, `.byte` and `.equ`"},
    {Target::aarch64, "push pop",            "",          "there is no such instruction: use `stp x29, x30, [sp, #-16]!` and `ldp x29, x30, [sp], #16`"},
    {Target::aarch64, "mov add sub cmp",     "rm mr rrm", "only `ldr`, `str` and their kind reach memory"},
    {Target::aarch64, "mov add sub and orr eor mul", "rR rRR rRr rrR", "the registers must have the same size: `xN` is 64 bits, and `wN` is 32"},
    {Target::aarch64, "mul sdiv udiv",       "rri",       "this takes no constant, so put it into a register first"},
    {Target::riscv32, "mov",                 "rr ri rs",  "`mv` copies a register, `li` loads a constant, and `la` an address"},
    {Target::riscv32, "syscall",             "",          "a system call is `ecall`, with its number in a7"},
    {Target::riscv32, "push pop",            "",          "there is no such instruction: move `sp` with `addi`, and store or load at `0(sp)`"},
    {Target::riscv32, "beq bne blt bge bgt ble bltu bgeu", "ris rii", "a branch compares two registers, so load the constant with `li` first"},
};
// clang-format on

Target family_of(Target target) {
    return target == Target::i386 ? Target::x86_64 : target == Target::riscv64 ? Target::riscv32 : target;
}

bool is_among(std::string_view word, std::string_view words) {
    for (std::string_view one : Parts(words, ' '))
        if (equal_ignoring_case(one, word))
            return true;
    return false;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    for (size_t at = 0; (at = text.find(from, at)) != text.npos; at += to.size())
        text.replace(at, from.size(), to);
    return text;
}

std::string preprocessor_advice(std::string_view source) {
    for (std::string_view line : Parts(source, '\n'))
        if (line.starts_with("#include") || line.starts_with("#define"))
            return "`#include` and `#define` are comments here: name the file .S, so that the C preprocessor reads it";
    return {};
}

/// Assembles one instruction by itself, as GNU source.
class Attempt {
public:
    Attempt(std::string_view text, AssemblerOptions options, EncoderFactory factory) {
        gnu::configure(options);
        bool succeeded = diagnostics_.attempt([&] {
            as_.emplace(options, factory, diagnostics_);
            text = diagnostics_.sources.add("", text);
            if (!as_->encoder().is_mnemonic(Scanner(text).name()))
                fail({}, "this is no instruction");
            gnu::assemble(*as_, text, {});
        });
        works = succeeded && diagnostics_.empty();
        for (SymbolId id = 1; works && id < as_->symbol_count(); ++id)
            works = !is_register((*as_)[id].name());
        for (Scanner words(text); works && !words.done() && !has_register;) {
            std::string_view word = words.word();
            has_register = is_register(word);
            words.at += word.empty();
        }
    }

    /// With no message, and with no register's name taken for a symbol.
    bool works = false;
    bool has_register = false;

private:
    bool is_register(std::string_view name) {
        return !name.empty() && as_->encoder().find_register(diagnostics_.sources.arena.copy(name));
    }

    Diagnostics diagnostics_;
    std::optional<Assembler> as_;
};

/// The statement in which an error lies. Each `..._advice` is empty if it does not apply.
class Advisor {
public:
    Advisor(Assembler& assembler, Dialect dialect, EncoderFactory (*factory_of)(Target), const SourcePosition& at,
            Error& error)
        : error_(error), options_(assembler.options), encoder_(assembler.encoder()), is_gnu_(dialect == Dialect::gnu),
          factory_of_(factory_of), line_(at.text), place_(std::min<size_t>(at.column - 1, at.text.size())) {
        size_t start = 0;
        for (size_t end; (end = start + find_unquoted(line_.substr(start), ";")) < place_;)
            start = end + 1;
        before_ = line_.substr(0, start);
        Scanner text(line_.substr(start, find_unquoted(line_.substr(start), ";")));
        for (Scanner ahead = text; !ahead.name().empty() && ahead.accept(':');)
            text = ahead;
        statement_ = Scanner(text).rest();
        word_ = text.name();
        std::string_view rest = rest_ = text.rest();
        for (size_t end, depth = 0; !rest.empty(); rest.remove_prefix(std::min(end + 1, rest.size()))) {
            for (end = 0; end < rest.size() && (depth || rest[end] != ','); ++end)
                depth += (rest[end] == '(' || rest[end] == '[') - (depth && (rest[end] == ')' || rest[end] == ']'));
            operands_.push_back(trim(rest.substr(0, end)));
        }
    }

    void advise() const {
        using Rule = std::string (Advisor::*)() const;
        // These outweigh whatever note the error has, while the others only replace a guess.
        constexpr Rule certain[] = {&Advisor::comment_advice, &Advisor::dialect_advice, &Advisor::syntax_advice};
        constexpr Rule likely[] = {&Advisor::spelling_advice, &Advisor::idiom_advice, &Advisor::repair_advice,
                                   &Advisor::target_advice};
        bool is_guess = error_.note.empty() || error_.note.starts_with("if another file") ||
                        (is_unknown() && error_.note.starts_with("did you mean"));
        for (std::span<const Rule> rules : {std::span<const Rule>(certain).first(is_gnu_ ? 3 : 0),
                                            std::span<const Rule>(likely).first(is_guess ? 4 : 0)})
            for (Rule rule : rules)
                if (std::string advice = (this->*rule)(); !advice.empty())
                    return void(error_.note = std::move(advice));
        if (is_gnu_ && is_unknown() && rest_.empty() && word_.data() == line_.data())
            append(error_.note, "{}if it is a label, it needs a colon: `{}:`", error_.note.empty() ? "" : " Or ",
                   word_);
    }

private:
    bool is_att() const { return is_gnu_ && is_x86(options_.target) && !options_.preferences.intel_syntax; }
    bool is_unknown() const { return !word_.empty() && error_.message.starts_with("unknown instruction"); }
    bool has_percent() const { return statement_.find('%') != statement_.npos; }
    std::string_view from_place() const { return line_.substr(place_); }

    Attempt attempt(std::string_view text, Target target, bool in_intel_syntax) const {
        AssemblerOptions options = target == options_.target ? options_ : AssemblerOptions{target};
        if (target != options_.target)
            options.preferences.use_own_defaults();
        options.preferences.intel_syntax = in_intel_syntax;
        return {text, options, factory_of_(target)};
    }
    bool works_here(std::string_view text) const { return attempt(text, options_.target, !is_att()).works; }

    std::string comment_advice() const {
        auto [own, slashes] = encoder_.traits.comment;
        std::string_view mark = own == '#' ? "#" : own == '@' ? "@" : "//";
        if (!before_.empty()) {
            Wording wording = wording_of(line_.substr(before_.size()), encoder_);
            bool stands_apart = before_.size() == 1 || is_space(before_.end()[-2]);
            if (wording == Wording::prose || (wording == Wording::doubtful && stands_apart))
                return fmt::format("`;` starts another statement here, and a comment starts with `{}`{}", mark,
                                   is_att() ? "; for a listing in Intel's style, give `--syntax intel`" : "");
        }
        if (std::string_view at = from_place(); at.starts_with("# ") || at.starts_with("@ "))
            return fmt::format("on this target, a comment after an instruction starts with `{}`", mark);
        std::string_view code = statement_.substr(0, find_unquoted(statement_, {&own, own != '/'}));
        if (slashes != CommentMarks::Slashes::doubled && code.substr(find_unquoted(code, "/")).starts_with("//"))
            return "`//` starts no comment here on this target: write `#` or `/* */`, or name the file .S, so that the "
                   "C preprocessor takes it out";
        if (Scanner comment(statement_.substr(code.size()));
            word_.starts_with('.') && trim(code).ends_with(',') && comment.accept('@') && is_letter(*comment.at))
            return fmt::format("`@` starts a comment on this target, so write `%{}`", comment.word());
        return {};
    }

    std::string dialect_advice() const { return other_dialect_advice(Dialect::gnu, statement_, encoder_); }

    std::string syntax_advice() const {
        if (!is_x86(options_.target) || has_percent() == is_att() || works_here(statement_))
            return {};
        Attempt other = attempt(statement_, options_.target, is_att());
        if (!other.works || !other.has_register)
            return {};
        return std::string(is_att() ? intel_advice : "this is AT&T syntax, but the source is being read as Intel's");
    }

    std::string spelling_advice() const {
        if (is_among(word_, ".model .stack .code assume"))
            return "this is for MASM; leave it out, and start the code with `section .text`";
        if (!is_gnu_)
            return {};
        std::string_view at = from_place(), token = Scanner(at.substr(at.starts_with('$'))).word();
        std::string_view next = Scanner(rest_).name();
        if (at.starts_with("“") || at.starts_with("‘"))
            return "this is a typographic quote; a string needs `\"`";
        if (token.size() > 1 && is_digit(token[0]) && to_lower(token.back()) == 'h')
            return fmt::format("a hexadecimal number is written `0x{}`", token.substr(0, token.size() - 1));
        if (!is_unknown())
            return {};
        if (is_among(word_, "db dw dd dq") || is_among(next, "db dw dd dq equ"))
            return "this is NASM's spelling: use `--dialect nasm`, or write `.byte`, `.ascii`, `.long` or `.equ`";
        if (is_among(word_, "globl text data bss ascii asciz string byte word long quad align balign"))
            return fmt::format("a directive starts with a dot: `.{}`", word_);
        if ((next.starts_with('.') && !next.starts_with(".L") && next.size() + 1 < rest_.size()) ||
            encoder_.is_mnemonic(next))
            return fmt::format("a label needs a colon: `{}:`", word_);
        return {};
    }

    std::string shape() const {
        std::string letters;
        Register first;
        for (std::string_view operand : operands_) {
            Register reg = encoder_.find_register(operand.substr(operand.starts_with('%')));
            first = first ? first : reg;
            bool is_memory = operand.ends_with(']') || (operand.ends_with(')') && operand.find("(%") != operand.npos);
            bool is_constant = operand.find_first_of("$#-0123456789") == 0;
            letters += reg ? (reg.bank == first.bank ? 'r' : 'R') : is_memory ? 'm' : is_constant ? 'i' : 's';
        }
        return letters;
    }

    std::string idiom_advice() const {
        std::string letters = shape();
        std::string_view stem = word_.substr(0, word_.size() - is_att()); // Without AT&T's letter for the size.
        for (const Idiom& idiom : idioms) {
            if (idiom.family != family_of(options_.target) ||
                !(is_among(word_, idiom.mnemonics) || is_among(stem, idiom.mnemonics)))
                continue;
            for (std::string_view choice : Parts(idiom.shapes, ' '))
                if (choice == letters)
                    return std::string(idiom.advice);
            if (idiom.shapes.empty())
                return std::string(idiom.advice);
        }
        return {};
    }

    template <typename Change>
    std::string with_operands(const Change& change) const {
        std::string text(word_);
        for (const std::string_view& operand : operands_)
            append(text, "{}{}", &operand == operands_.data() ? " " : ", ",
                   change(operand, &operand - operands_.data()));
        return text;
    }

    // Makes the usual slips good, one at a time. Only a line that then assembles is offered.
    std::string repair_advice() const {
        if (is_gnu_ && works_here(statement_)) // Then the cause lies in the lines around it.
            return {};
        std::string text(statement_), word(word_), rest(rest_), letters = shape();
        auto marked = [&](std::string_view operand, size_t) {
            return (operand.empty() || !is_digit(operand[0]) ? "" : "$") + std::string(operand);
        };
        auto reversed = [&](std::string_view, size_t i) { return operands_[operands_.size() - 1 - i]; };
        auto as_memory = [&](std::string_view operand, size_t i) {
            return fmt::format(fmt::runtime(letters[i] == 's' ? "[{}]" : "{}"), operand);
        };
        std::string in_parentheses = replaced(replaced(text, "[", "("), "]", ")");
        size_t blank = rest.find_first_of(" \t");
        Target family = family_of(options_.target);
        const std::tuple<bool, std::string, std::string_view> repairs[] = {
            {is_att(), with_operands(marked), "a constant starts with `$`, or it is an address"},
            {is_att(), replaced(text, "#", "$"), "`#` starts a comment, and a constant starts with `$`"},
            {is_att(), in_parentheses, "an address is in round brackets"},
            {is_x86(options_.target) && letters.size() == 2 && letters[is_att()] == 'i', with_operands(reversed),
             is_att() ? "in AT&T syntax the destination comes last" : "the destination comes first"},
            {is_x86(options_.target) && !is_gnu_ && error_.message.starts_with("this operand"),
             with_operands(as_memory), "a name by itself is an address, and what is stored there is in brackets"},
            {family >= Target::riscv32, replaced(text, "#", ""), "`#` starts a comment, and a constant needs no mark"},
            {family >= Target::riscv32, replaced(text, "$", ""), "a register has no `$`"},
            {family == Target::riscv32, replaced(replaced(text, "[", "0("), "]", ")"),
             "an address is written `offset(register)`"},
            {family >= Target::riscv32 && letters.ends_with('i'), word + "i " + rest,
             "the instruction for a constant ends in `i`"},
            {!is_x86(options_.target) && letters.size() == 2 && letters[0] != 'r' && word.starts_with('s'),
             with_operands(reversed), "in a store too, the register comes first"},
            {family == Target::arm, word + " {" + rest + "}", "a list of registers is in braces"},
            {family == Target::arm && letters == "rr",
             fmt::format("{} {}]", word, replaced(replaced(rest, " ", ""), ",", ", [")),
             "an address in a register is in brackets, and `mov` copies a register"},
            {letters.size() == 1 && blank != rest.npos,
             word + " " + std::string(rest).insert(std::min(blank, rest.size()), ","),
             "operands have a comma between them"},
        };
        for (const auto& [applies, repaired, reason] : repairs)
            if (applies && repaired != text && works_here(repaired))
                return fmt::format("{}: `{}`", reason, repaired);
        return {};
    }

    std::string target_advice() const {
        if (works_here(statement_))
            return {};
        std::string choices;
        for (Target other : all_targets) {
            bool is_twin = family_of(other) == family_of(options_.target);
            if (other == options_.target || (!is_twin && (other == Target::i386 || other == Target::riscv32)))
                continue;
            if (Attempt there = attempt(statement_, other, !has_percent()); there.works && there.has_register)
                append(choices, "{}`--target {}`", choices.empty() ? "" : " or ", target_name(other));
        }
        return choices.empty() ? ""
                               : fmt::format("this is not code for {}, but it would assemble with {}",
                                             target_name(options_.target), choices);
    }

    Error& error_;
    const AssemblerOptions& options_;
    const Encoder& encoder_;
    bool is_gnu_;
    EncoderFactory (*factory_of_)(Target);
    std::string_view line_;
    size_t place_;
    /// The line's earlier statements, with their `;`.
    std::string_view before_;
    /// Without its labels. It is `word_` and then `rest_`.
    std::string_view statement_, word_, rest_;
    std::vector<std::string_view> operands_;
};

} // namespace

void add_advice(Assembler& assembler, Dialect dialect, EncoderFactory (*factory_of)(Target)) {
    Diagnostics& diagnostics = assembler.diagnostics;
    for (Error* error : diagnostics.first_errors(most_errors_advised)) {
        std::optional<SourcePosition> at = diagnostics.sources.position(error->span.begin);
        // An error that points to a second place knows its cause.
        if (at && at->text.size() <= longest_line_advised && !error->note_span.begin)
            Advisor(assembler, dialect, factory_of, *at, *error).advise();
    }
}

std::string advice_for_undefined(std::string_view name, std::string_view source, Target target,
                                 EncoderFactory factory) {
    if (is_x86(target) && name.starts_with('$'))
        return "`$` marks a constant in AT&T syntax, but the source is being read as Intel's";
    Diagnostics unheard;
    Assembler assembler({target}, factory, unheard);
    if (!assembler.encoder().find_register(unheard.sources.arena.copy(name)))
        return preprocessor_advice(source);
    if (is_x86(target) && has_only_bare_registers(source, assembler.encoder()) && source.find('$') == source.npos)
        return std::string(intel_advice);
    if (is_x86(target))
        return fmt::format("a register starts with `%`: `%{}`", name);
    return fmt::format("`{}` is a register, but a label was expected there; an address in a register is written `{}`",
                       name,
                       family_of(target) == Target::riscv32 ? fmt::format("0({})", name) : fmt::format("[{}]", name));
}

} // namespace tenon
