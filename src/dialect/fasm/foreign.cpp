#include "dialect/fasm/foreign.h"

#include "support/name_table.h"

namespace tenon::fasm {
namespace {

constexpr std::string_view nasm_words[] = {"global", "extern", "bits", "default", "cpu",    "absolute", "incbin",
                                           "resb",   "resw",   "resd", "resq",    "istruc", "endstruc", "alignb"};
constexpr std::string_view gnu_words[] = {
    ".text", ".data", ".bss",   ".section", ".globl", ".global",  ".file",   ".type",  ".intel_syntax", ".syntax",
    ".arch", ".cpu",  ".thumb", ".arm",     ".align", ".p2align", ".balign", ".macro", ".include",      ".equ",
    ".set",  ".byte", ".word",  ".long",    ".quad",  ".ascii",   ".asciz",  ".string"};
constexpr NameTable nasm_table(nasm_words);
constexpr NameTable gnu_table(gnu_words);

// The name that `--dialect` has for the statement's dialect, or empty.
std::string_view dialect_of(std::string_view statement, Encoder& encoder) {
    Scanner text(statement);
    char mark = text.peek();
    if (mark == '#' || mark == '/')
        return "gnu";
    if (text.accept('%') || text.accept('['))
        return is_letter(*text.at) ? "nasm" : "";
    std::string_view first = text.name();
    if (gnu_table.find(first))
        return "gnu";
    bool is_section = equal_ignoring_case(first, "section") || equal_ignoring_case(first, "segment");
    std::string_view second = text.name();
    if (nasm_table.find(first) || (is_section && second.starts_with('.')) ||
        (second.starts_with("res") && nasm_table.find(second)))
        return "nasm";
    size_t percent = statement.find('%');
    if (percent != statement.npos && encoder.find_register(Scanner(statement.substr(percent + 1)).word()))
        return "gnu";
    return {};
}

} // namespace

void report_unless_foreign(Assembler& assembler, Error error, std::string_view statement) {
    std::string_view dialect = dialect_of(statement, assembler.encoder());
    if (dialect.empty())
        return assembler.report(std::move(error));
    throw FatalError{{trim(statement),
                      fmt::format("this looks like {} source, not fasm", dialect == "gnu" ? "GNU" : "NASM"),
                      fmt::format("assemble it with `tenon --dialect {}`", dialect)}};
}

} // namespace tenon::fasm
