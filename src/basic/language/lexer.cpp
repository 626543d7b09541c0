#include "basic/language/lexer.h"

#include "basic/language/numbers.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::basic {
namespace {

bool continues_name(char c) { return is_word_char(c) || c == '`'; }

} // namespace

bool Word::is(std::string_view wanted) const { return equal_ignoring_case(keyword, wanted); }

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
    // Such as `@lib$`.
    bool is_system = text.size() > 1 && text[0] == '@' && is_letter(text[1]) && takes_dots;
    size_t size = std::find_if_not(text.begin() + is_system, text.end(), continues_name) - text.begin();
    return text.substr(0, size ? size + suffix_size(text.substr(0, size)) : 0);
}

Word Lexer::peek_word() {
    if (location() == last_word_.text.data())
        return last_word_;
    std::string_view name = peek_name();
    return last_word_ = name.empty() ? Word{name} : classify(name);
}

bool Lexer::accept_keyword(std::string_view keyword) {
    Word word = peek_word();
    // Where one of these can come, no name can.
    bool only_joins = keyword == "THEN" || keyword == "TO" || keyword == "STEP" || keyword == "OF";
    if (!word.is(keyword) && !(only_joins && equal_ignoring_case(word.text, keyword)))
        return false;
    skip(word.text);
    return true;
}

std::string_view Lexer::routine_name() {
    Location start = location();
    at = std::find_if_not(at, end, [](char c) { return continues_name(c) || c == '@'; });
    if (at == start)
        fail_expected(Fault::bad_call, "a name");
    at += suffix_size({start, at});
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
    if (!text.starts_with('#'))
        return value;
    ++at;
    return Datum::of(value.real());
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
    if (word.is_keyword())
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
