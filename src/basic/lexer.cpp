#include "basic/lexer.h"

#include "basic/numbers.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::basic {
namespace {

bool continues_name(char c) { return is_word_char(c) || c == '`'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

struct Unsupported {
    std::string_view what;
    /// Each has a blank on both sides.
    std::string_view keywords;
};

constexpr Unsupported unsupported_keywords[] = {
    {"graphics", " circle clg draw ellipse fill gcol line mouse move origin plot point rectangle tint "},
    {"sound", " adval beat beats envelope sound stereo tempo voice voices "},
    {"Acorn's operating system", " himem lomem overlay page sys top trace "},
};

} // namespace

void refuse_if_unsupported(std::string_view word) {
    for (const Unsupported& group : unsupported_keywords)
        if (group.keywords.find(' ' + to_lower(word) + ' ') != std::string_view::npos)
            fault_at(word, Fault::unsupported, "{} needs {}, which this BASIC does not have", word, group.what);
}

bool Word::is(std::string_view keyword) const { return is_keyword && equal_ignoring_case(text, keyword); }

bool Word::is_any(std::initializer_list<std::string_view> keywords) const {
    return std::any_of(keywords.begin(), keywords.end(), [this](std::string_view keyword) { return is(keyword); });
}

Location Lexer::location() {
    while (at < end && is_space(*at))
        ++at;
    return at;
}

std::string_view Lexer::since(Location start) const { return trim({start, at}); }

bool Lexer::accept(char sign) {
    if (done() || *at != sign)
        return false;
    ++at;
    return true;
}

bool Lexer::accept(std::string_view signs) {
    if (!rest().starts_with(signs))
        return false;
    at += signs.size();
    return true;
}

void Lexer::expect(char sign) {
    if (accept(sign))
        return;
    Fault number = sign == ')'   ? Fault::missing_bracket
                   : sign == ',' ? Fault::missing_comma
                   : sign == '#' ? Fault::missing_hash
                   : sign == '=' ? Fault::mistake
                                 : Fault::syntax;
    fail_expected(number, std::string{'`', sign, '`'});
}

std::string_view Lexer::peek_name() {
    std::string_view text = rest();
    if (text.starts_with("@%"))
        return text.substr(0, 2);
    if (text.empty() || is_digit(text[0]))
        return text.substr(0, 0);
    size_t size = std::find_if_not(text.begin(), text.end(), continues_name) - text.begin();
    if (size > 0 && size < text.size() && (text[size] == '%' || text[size] == '$'))
        ++size;
    return text.substr(0, size);
}

// How much of a word that is not itself a keyword is one.
size_t Lexer::keyword_prefix(std::string_view name) {
    for (std::string_view prefix : {"PROC", "FN"}) {
        if (name.starts_with(prefix))
            return prefix.size();
        if (name.starts_with("DEF") && name.substr(3).starts_with(prefix))
            return 3;
    }
    size_t letters = std::find_if_not(name.begin(), name.end(), is_letter) - name.begin();
    if (letters == name.size() || !is_keyword(name.substr(0, letters)))
        return 0;
    Location after = name.data() + name.size();
    if (letters + 1 == name.size() && !is_word_char(name.back())) {
        // PRINT$buffer and AND%101, but not count% or DATA$.
        bool operand_follows = after < end && (name.back() == '$' ? is_letter(*after) : is_digit(*after));
        return operand_follows && std::all_of(name.begin(), name.end() - 1, is_capital) ? letters : 0;
    }
    if (!is_digit(name[letters]) || name.back() == '%' || name.back() == '$')
        return 0;
    if (variables_) {
        const Variable* variable = variables_->find(std::string(name) + (after < end && *after == '(' ? "(" : ""));
        if (variable && variable->is_declared)
            return 0;
    }
    split_words.push_back({name.data(), name.size() + (after < end && *after == '(')});
    return letters;
}

Word Lexer::peek_word() {
    if (location() == last_word_.text.data())
        return last_word_;
    std::string_view name = peek_name();
    if (name.empty() || is_keyword(name))
        return last_word_ = {name, !name.empty()};
    size_t prefix = keyword_prefix(name);
    return last_word_ = {prefix ? name.substr(0, prefix) : name, prefix != 0};
}

bool Lexer::accept_keyword(std::string_view keyword) {
    Word word = peek_word();
    if (!word.is(keyword))
        return false;
    skip(word.text);
    return true;
}

std::string_view Lexer::routine_name() {
    Location start = location();
    at = std::find_if_not(at, end, continues_name);
    if (at == start)
        fail_expected(Fault::bad_call, "a name");
    if (at < end && (*at == '%' || *at == '$'))
        ++at;
    return {start, at};
}

Datum Lexer::digits_in_base(unsigned shift) {
    Location start = at;
    uint64_t value = 0;
    for (; at < end && digit_value(*at) < 1u << shift; ++at) {
        if (value >> (64 - shift))
            fault_at(start, Fault::bad_constant, "This constant has more than 64 bits");
        value = value << shift | digit_value(*at);
    }
    if (at == start)
        fail_expected(Fault::bad_constant, shift == 4 ? "a hexadecimal digit" : "a binary digit");
    return Datum::of(int64_t(value));
}

Datum Lexer::number() {
    if (accept('&'))
        return digits_in_base(4);
    if (accept('%'))
        return digits_in_base(1);
    std::string_view text = rest();
    Datum value = take_decimal(text);
    at = text.data();
    return value;
}

std::string Lexer::quoted_string() {
    Location start = location();
    std::string text;
    do {
        if (at != start)
            text += '"';
        Location close = std::find(++at, end, '"');
        if (close == end) {
            at = end;
            fault_at(since(start), Fault::missing_quote, "This string has no closing quote");
        }
        text.append(at, close);
        at = close + 1;
    } while (at < end && *at == '"');
    return text;
}

void Lexer::skip_token() {
    if (Word word = peek_word(); !word.text.empty())
        return skip(word.text);
    if (accept('"'))
        at = std::find(at, end, '"');
    at += at < end;
}

bool Lexer::at_statement_end() { return done() || *at == ':' || peek_word().is("ELSE"); }

void Lexer::fail_expected(Fault number, std::string_view what) {
    if (done())
        fault_at(at, number, "Expected {} before the end of the line", what);
    Word word = peek_word();
    if (word.is_keyword)
        fault_at(word.text, number, "Expected {}, found the keyword `{}`", what, word.text);
    Location start = at, after = word.text.empty() ? at + 1 : at + word.text.size();
    while (after < end && (*after & 0xc0) == 0x80)
        ++after;
    std::string_view found(start, after);
    if (found == "\xc2\xa0" || uint8_t(found[0]) < ' ')
        fault_at(found, number, "Expected {}, found {}", what,
                 found.size() > 1 ? "a no-break space" : "a control character");
    fault_at(found, number, "Expected {}, found `{}`", what, found);
}

std::vector<std::string_view> split_at_commas(std::string_view text) {
    std::vector<std::string_view> items;
    Lexer lexer(text);
    do {
        Location start = lexer.location();
        while (lexer.peek() == '"')
            lexer.skip_token();
        lexer.at = std::find(lexer.at, lexer.end, ',');
        items.emplace_back(start, lexer.at);
    } while (lexer.accept(','));
    return items;
}

std::string unquoted(std::string_view item) {
    return item.starts_with('"') ? Lexer(item).quoted_string() : std::string(item);
}

} // namespace tenon::basic
