#include "dialect/mistakes.h"

#include "support/parts.h"

#include <algorithm>

namespace tenon {
namespace {

// In the order of Dialect.
struct DialectNames {
    std::string_view title, option;
    /// Words that start a statement in this dialect alone.
    std::string_view first_words;
};

constexpr DialectNames dialect_names[] = {
    {"GNU", "gnu",
     ".align .arch .arm .ascii .asciz .att_syntax .balign .bss .byte .cfi_startproc .cpu .data .equ .extern .file "
     ".global .globl .include .intel_syntax .long .macro .p2align .quad .section .set .string .syntax .text .thumb "
     ".type .word"},
    {"NASM", "nasm", "absolute alignb bits cpu default endstruc extern global incbin istruc resb resd resq resw"},
    {"fasm", "fasm", "code32 code64 entry extrn format include macro match processor public rept use32 use64 virtual"},
};

struct Habit {
    /// Empty for every dialect.
    std::optional<Dialect> in;
    /// With blanks between them.
    std::string_view spellings;
    std::string_view advice;
};

constexpr Habit habits[] = {
    {{}, "// #", "a comment starts with `;`"},
    {{}, "“ ” ‘ ’", "this is a typographic quote; a string needs `'` or `\"`"},
    {{}, "offset", "a label by itself is its address, so leave `offset` out"},
    {Dialect::nasm, "ptr", "write `dword [address]` without `ptr`, or allow it with `%use masm`"},
    {Dialect::nasm, "proc endp", "start a function with `name:`, or allow `proc` with `%use masm`"},
    {Dialect::nasm, "rip", "an address relative to the instruction is written `[rel name]`"},
    {Dialect::nasm, "=", "a constant is written `name equ 5` or `%define name 5`"},
    {Dialect::nasm, "org", "`org` is for flat binaries: use `tenon nasm -f bin`, or leave it out and give `--base`"},
    {Dialect::fasm, "== != && ||", "the operators of a condition are `=`, `<>`, `&`, `|` and `~`"},
    {Dialect::fasm, "<< >> & | ^ ~ %",
     "the operators on numbers are `shl`, `shr`, `and`, `or`, `xor`, `not` and `mod`"},
    {Dialect::fasm, "endif elseif", "write `end if` and `else if` as two words"},
    {Dialect::fasm, "rel", "a 64-bit address is relative to the instruction by itself, so leave `rel` out"},
    {Dialect::fasm, "proc endp struct ends invoke stdcall ccall",
     "this is no part of the language; include the file that defines it as a macro"},
};

template <typename Test>
bool any_spelling(std::string_view spellings, Test test) {
    for (std::string_view spelling : Parts(spellings, ' '))
        if (test(spelling))
            return true;
    return false;
}

bool is_first_word(std::string_view word, Dialect dialect) {
    return any_spelling(dialect_names[size_t(dialect)].first_words,
                        [&](std::string_view known) { return equal_ignoring_case(known, word); });
}

bool is_spelt_at(std::string_view statement, size_t at, std::string_view spelling) {
    if (at > statement.size() || !equal_ignoring_case(statement.substr(at, spelling.size()), spelling))
        return false;
    size_t end = at + spelling.size();
    return !is_letter(spelling.back()) ||
           !((at && is_name_char(statement[at - 1])) || (end < statement.size() && is_name_char(statement[end])));
}

// The statement from the place on, or all of it if the place lies elsewhere.
std::string_view from_place(std::string_view statement, Span place) {
    bool is_inside = place.begin >= statement.data() && place.begin < statement.data() + statement.size();
    return statement.substr(is_inside ? place.begin - statement.data() : 0);
}

std::optional<Dialect> dialect_by_marks(std::string_view statement) {
    Scanner text(trim(statement));
    if (text.peek() == '#' || trim(statement).starts_with("/*"))
        return Dialect::gnu;
    if (text.accept('%') || text.accept('['))
        return is_letter(*text.at) ? std::optional(Dialect::nasm) : std::nullopt;
    std::string first = to_lower(text.name());
    std::string_view second = text.name();
    if (((first == "section" || first == "segment") && second.starts_with('.')) ||
        (second.starts_with("res") && is_first_word(second, Dialect::nasm)))
        return Dialect::nasm;
    return std::nullopt;
}

std::optional<Dialect> dialect_of(std::string_view statement, const Encoder& encoder, Span place) {
    // `.type` and `entry` make fine labels, so such a word counts only where it is itself what went wrong.
    std::string_view rest = from_place(statement, place);
    std::string_view before = trim(statement.substr(0, statement.size() - rest.size()));
    Scanner text(rest);
    if (std::string_view word = text.name(); (before.empty() || before.ends_with(':')) && text.peek() != ':')
        for (Dialect dialect : {Dialect::gnu, Dialect::nasm, Dialect::fasm})
            if (is_first_word(word, dialect))
                return dialect;
    std::string_view marked = statement.substr(std::min(statement.find('%'), statement.size()));
    if (marked.size() > 1 && is_letter(marked[1]) && encoder.find_register(Scanner(marked.substr(1)).word()))
        return Dialect::gnu;
    return dialect_by_marks(statement);
}

} // namespace

std::string likely_cause(Dialect dialect, std::string_view statement, Span place) {
    if (statement.find(no_break_space) != statement.npos)
        return "this line has a no-break space (U+00A0), which is not a blank here; type a plain space instead";
    if (statement.find("\x1b[") != statement.npos)
        return "this line has a terminal's colour code; remove it";
    Scanner text(from_place(statement, place));
    size_t at = text.at - statement.data(), before = at;
    while (before && is_space(statement[before - 1]))
        --before;
    std::string_view word = text.word();
    size_t after = text.location() - statement.data();
    // The word that is at fault may be the one that is blamed, or its neighbour.
    auto is_near = [&](std::string_view spelling) {
        return std::ranges::any_of(std::array{at, at - 1, before - spelling.size(), after},
                                   [&](size_t start) { return is_spelt_at(statement, start, spelling); });
    };
    for (const Habit& habit : habits)
        if (habit.in.value_or(dialect) == dialect && any_spelling(habit.spellings, is_near))
            return std::string(habit.advice);
    if (word.size() > 2 && is_letter(word[0]) && to_lower(word.back()) == 'h' &&
        std::all_of(word.begin(), word.end() - 1, [](char c) { return digit_value(c) < 16; }))
        return fmt::format("a number starts with a digit, as in `0{}`", word);
    return {};
}

std::string other_dialect_advice(Dialect dialect, std::string_view statement, const Encoder& encoder) {
    std::optional<Dialect> other = dialect_of(statement, encoder, statement);
    if (!other || other == dialect || encoder.is_mnemonic(Scanner(statement).name()))
        return {};
    const DialectNames& theirs = dialect_names[size_t(*other)];
    return fmt::format("this looks like {} source; if it is, use `--dialect {}`", theirs.title, theirs.option);
}

void explain_mistake(Dialect dialect, std::string_view statement, const Encoder& encoder, Error& error) {
    if (std::optional<Dialect> other = dialect_of(statement, encoder, error.span); other && other != dialect) {
        const DialectNames &ours = dialect_names[size_t(dialect)], &theirs = dialect_names[size_t(*other)];
        bool needs_cpp = statement.starts_with("#include") || statement.starts_with("#define");
        throw FatalError{{trim(statement), fmt::format("this looks like {} source, not {}", theirs.title, ours.title),
                          needs_cpp ? "give the file the extension .S, so that the C preprocessor reads it first"
                                    : fmt::format("assemble it with `tenon --dialect {}`; as {}: {}", theirs.option,
                                                  ours.title, error.message)}};
    }
    // An error that points to a second place knows its cause.
    if (std::string cause = likely_cause(dialect, statement, error.span); !cause.empty() && !error.note_span.begin)
        error.note = std::move(cause);
}

} // namespace tenon
