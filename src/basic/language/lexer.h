// Splits a line into words, numbers, strings and signs, as the parser asks for them.
#pragma once

#include "basic/language/value.h"

namespace tenon::basic {

/// Whether a word, in any case, is reserved.
bool is_keyword(std::string_view word);

/// Raises an error if this is one of the BBC's keywords for graphics, sound or its operating system. They are not
/// reserved, so a variable may have such a name.
void refuse_if_unsupported(std::string_view word);

bool is_upper_case(std::string_view word);

struct Word {
    /// With any suffix, such as `%`. Empty if what comes next is no word.
    std::string_view text;
    /// Empty for a name. It differs from `text` only if that is an abbreviation.
    std::string_view keyword = {};

    bool is_keyword() const { return !keyword.empty(); }
    bool is_abbreviation() const { return text.ends_with('.'); }
    bool is(std::string_view wanted) const;
    bool is_any(std::initializer_list<std::string_view> keywords) const;
};

/// Every call skips blanks first.
class Lexer {
public:
    /// A word that is declared among `variables` is a name, even if it starts with a keyword.
    explicit Lexer(std::string_view text, const Variables* variables = nullptr) : variables_(variables) { start(text); }

    void start(std::string_view text) {
        at = text.data();
        end = at + text.size();
    }
    Location location();
    bool done() { return location() == end; }
    /// The next character, or 0 at the end.
    char peek() { return done() ? '\0' : *at; }
    std::string_view rest() { return {location(), end}; }
    std::string_view since(Location start) const;

    bool accept(char sign);
    bool accept(std::string_view signs);
    void expect(char sign);

    Word peek_word();
    /// The next word as a whole, even if it starts with a keyword or is one.
    std::string_view peek_name();
    void skip(std::string_view taken) { at = taken.data() + taken.size(); }
    bool accept_keyword(std::string_view keyword);
    /// For a keyword that is not reserved, at a place where it can be no name.
    bool accept_unreserved(std::string_view keyword);
    /// Whether what is run together with this keyword, which comes next, could start an operand.
    bool operand_is_joined_to(Word keyword);
    bool member_follows(Location name_end) const;
    /// What follows PROC or FN.
    std::string_view routine_name();

    /// A decimal, `&` or `%` constant.
    Datum number();
    Datum digits_in_base(unsigned shift);
    std::string quoted_string();
    /// Moves past a word, a string or one other character.
    void skip_token();

    bool at_statement_end();
    [[noreturn]] void fail_expected(Fault number, std::string_view what);

    const char* at = nullptr;
    const char* end = nullptr;
    /// Some word might be read in another way if more names were declared.
    bool has_doubts = false;
    /// The words that were taken for a keyword, other than a function, and something more.
    std::vector<std::string_view> split_words;
    /// Among an instruction's operands, a dot belongs to the target.
    bool takes_dots = true;

private:
    // words.cpp
    Word classify(std::string_view name);
    size_t suffix_size(std::string_view stem) const;
    bool is_declared(std::string_view name) const;
    size_t keyword_prefix(std::string_view name) const;
    size_t name_prefix(std::string_view word, bool needs_operands);
    bool starts_operand(std::string_view word);

    const Variables* variables_;
    Word last_word_;
};

/// The pieces of `text` between commas that are outside quotes, without blanks before them.
std::vector<std::string_view> split_at_commas(std::string_view text);
/// An item of DATA or INPUT as a string: what is in its quotes, or else all of it.
std::string unquoted(std::string_view item);

} // namespace tenon::basic
