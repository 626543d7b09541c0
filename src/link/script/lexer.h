// What a word is in a linker script depends on where it stands, so the parser asks for the kind that it expects.
#pragma once

#include "link/context.h"

namespace tenon::linker {

/// Of a binary operator or a function.
std::string_view spelling_of(Expression::Op op);

class ScriptLexer {
public:
    ScriptLexer(Link& link, std::string_view text) : link_(link), rest_(text) {}

    /// What is left of the current file, after spaces and comments. Empty only at the very end.
    std::string_view rest();
    bool at_end() { return rest().empty(); }
    Span here() { return rest().substr(0, 1); }
    void skip(size_t count) { rest_.remove_prefix(count); }
    /// Goes on in another text, and comes back when that ends.
    void include(std::string_view text, Span at);

    bool peek(std::string_view punctuation) { return rest().starts_with(punctuation); }
    bool accept(std::string_view punctuation);
    void expect(std::string_view punctuation);
    bool accept_keyword(std::string_view keyword);
    /// A keyword and the `(` after it.
    bool accept_call(std::string_view keyword);
    /// Takes `closer`, and fails at the end of the text.
    bool closes(std::string_view closer);

    /// These give an empty word, and take nothing, if there is none. All of them take a quoted string.
    std::string_view symbol();
    /// The name of a section or region, which ends at `:`.
    std::string_view name();
    /// A file's name or a pattern.
    std::string_view path();
    /// Fails if the word is empty.
    std::string_view require(std::string_view word, std::string_view what);
    [[noreturn]] void fail_expecting(std::string_view what);

    /// To look ahead within one file.
    void go_back(std::string_view earlier_rest) { rest_ = earlier_rest; }

    const Expression* expression();
    const Expression* bracketed_expression();
    const Expression* combine(Expression::Op op, const Expression* left, const Expression* right, Span span = {});

private:
    std::string_view word(std::string_view enders);
    const Expression* binary(int lowest_precedence);
    const Expression* primary();
    const Expression* call(std::string_view function);

    Link& link_;
    std::string_view rest_;
    std::vector<std::string_view> outer_;
    uint32_t depth_ = 0;
};

/// The version nodes up to the end of the text, or up to a `}`.
void parse_version_nodes(Link& link, ScriptLexer& lexer);

} // namespace tenon::linker
