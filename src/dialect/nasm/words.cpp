#include "dialect/nasm/words.h"

#include <algorithm>
#include <charconv>

namespace tenon::nasm {
namespace {

struct Lexeme {
    const char* end;
    Kind kind;
};

const char* digits_end(const char* at) {
    while (is_digit(*at))
        ++at;
    return at;
}

// Just past the bracket that closes `%[`, or null.
const char* indirection_end(const char* at, const char* end) {
    for (size_t depth = 0; at && at < end;) {
        if (is_quote(*at)) {
            at = string_end(at, end);
            continue;
        }
        depth += at[0] == '%' && at[1] == '[';
        if (*at++ == ']' && --depth == 0)
            return at;
    }
    return nullptr;
}

// What follows a `%`, or stands in the braces of `%{...}`.
Lexeme scan_after_percent(const char* at, const char* end) {
    char c = at < end ? *at : '\0';
    if (is_digit(c)) {
        const char* stop = digits_end(at);
        return {stop, std::string_view(at, stop - at) == "00" ? Kind::call_label : Kind::parameter};
    }
    if ((c == '+' || c == '-') && is_digit(at[1]))
        return {digits_end(at + 1), Kind::condition_code};
    switch (c) {
    case '+': return {at + 1, Kind::paste};
    case ',': return {at + 1, Kind::conditional_comma};
    case '?': return {at + 1 + (at[1] == '?'), Kind::macro_name};
    case '*': return at[1] == '?' ? Lexeme{at + 2 + (at[2] == '?'), Kind::own_name} : Lexeme{at, Kind::punctuation};
    case '%': return {identifier_end(at + 1), continues_identifier(at[1]) ? Kind::macro_local : Kind::punctuation};
    case '$': return {identifier_end(at), Kind::context_local};
    case '!':
        if (const char* stop = is_quote(at[1]) ? string_end(at + 1, end) : identifier_end(at + 1); stop > at + 1)
            return {stop, Kind::environment};
        return {at, Kind::punctuation};
    default:
        return continues_identifier(c) ? Lexeme{identifier_end(at), Kind::percent_name} : Lexeme{at, Kind::punctuation};
    }
}

Lexeme scan_percent(const char* at, const char* end) {
    const char* stop = at[1] == '[' ? indirection_end(at, end) : nullptr;
    if (stop)
        return {stop, Kind::indirection};
    if (at[1] != '{' || (stop = std::find(at, end, '}')) == end)
        return scan_after_percent(at + 1, end);
    Lexeme inside = scan_after_percent(at + 2, stop);
    bool is_range = *inside.end == ':' && (inside.kind == Kind::parameter || inside.kind == Kind::condition_code);
    return {stop + 1, is_range ? Kind::parameter_range : inside.end == stop ? inside.kind : Kind::percent_name};
}

Lexeme scan_token(const char* at, const char* end) {
    if (starts_identifier(at[*at == '$'])) {
        const char* stop = identifier_end(at + 1);
        return {stop, *at == '?' && stop == at + 1 ? Kind::punctuation : Kind::identifier};
    }
    if (starts_number(at)) {
        NumberText number = scan_number(at, false);
        return {at + number.text.size(), number.is_real ? Kind::real : Kind::number};
    }
    if (*at == '%')
        return scan_percent(at, end);
    if (is_quote(*at)) {
        const char* stop = string_end(at, end);
        return stop ? Lexeme{stop, Kind::string} : Lexeme{end, Kind::punctuation};
    }
    return {at + std::max<int>(find_operator(at).length, at[0] == '$' && at[1] == '$' ? 2 : 1), Kind::punctuation};
}

} // namespace

std::string spell(TokenSpan tokens) {
    std::string text;
    for (Token token : tokens)
        text.append(token.spaced() && !text.empty(), ' ').append(token->text());
    return text;
}

Dictionary::Dictionary()
    : comma(word(",")), colon(word(":")), open(word("(")), close(word(")")), open_brace(word("{")),
      close_brace(word("}")), minus(word("-")) {}

std::string_view Dictionary::tokenize(std::string_view text, Tokens& out) {
    const char *at = text.data(), *end = at + text.size(), *last = at;
    for (;;) {
        while (at < end && is_space(*at))
            ++at;
        if (at >= end || *at == ';')
            return trim({text.data(), static_cast<size_t>(last - text.data())});
        Lexeme lexeme = scan_token(at, end);
        out.emplace_back(intern({at, static_cast<size_t>(lexeme.end - at)}, lexeme.kind), at != last);
        at = last = lexeme.end;
    }
}

Word* Dictionary::word(std::string_view text) {
    return intern(text, scan_token(text.data(), text.data() + text.size()).kind);
}

Word* Dictionary::intern(std::string_view text, Kind kind) {
    if (Word* known = text.size() == 1 ? characters_[uint8_t(text[0])] : nullptr)
        return known;
    uint32_t& entry = index_.claim(hash_name(text), [&](uint32_t at) { return words_[at - 1]->text() == text; });
    if (entry)
        return words_[entry - 1];

    // The spelling follows the Word, so that one cache line often holds both.
    Word* word = new (allocate<char>(sizeof(Word) + text.size() + 1)) Word;
    char* spelling = reinterpret_cast<char*>(word + 1);
    spelling[text.copy(spelling, text.size())] = 0;
    word->spelling = spelling;
    word->size = text.size();
    word->kind = kind;
    word->family = word;
    words_.push_back(word);
    entry = words_.size();
    if (text.size() == 1)
        characters_[uint8_t(text[0])] = word;
    describe(*word);
    return word;
}

void Dictionary::describe(Word& word) {
    std::string_view text = word.text();
    // What follows the `%`, without the braces of `%{...}`.
    std::string_view inside = text.starts_with("%{") ? text.substr(2, text.size() - 3) : text.substr(1);
    switch (word.kind) {
    case Kind::identifier:
    case Kind::percent_name:
        if (std::any_of(text.begin(), text.end(), [](char c) { return c != to_lower(c); }))
            word.family = intern(to_lower(text), word.kind);
        break;
    case Kind::number: {
        Integer integer = parse_integer(text);
        word.number = integer.value;
        word.has_value = integer.valid && !integer.overflows;
        break;
    }
    case Kind::string:
        if (std::string contents = unquote(text); contents.size() <= 8) {
            word.number = load_sized(contents.data(), contents.size());
            word.has_value = true;
        }
        break;
    case Kind::punctuation:
        if (BinaryOperator found = find_operator(word.spelling); found.length == text.size()) {
            word.op = found.op;
            word.precedence = found.precedence;
        }
        break;
    case Kind::parameter:
    case Kind::condition_code:
        inside.remove_prefix(inside[0] == '+');
        if (std::from_chars(inside.data(), inside.data() + inside.size(), word.number).ec != std::errc())
            word.number = INT64_MAX;
        break;
    case Kind::macro_name:
    case Kind::own_name: word.number = inside.ends_with("??"); break;
    case Kind::macro_local: word.name = intern("." + std::string(inside.substr(1)), Kind::identifier); break;
    case Kind::context_local:
        inside.remove_prefix(std::min(inside.find_first_not_of('$'), inside.size()));
        word.name = intern("." + std::string(inside), Kind::identifier);
        [[fallthrough]];
    case Kind::paste: word.family = &special; break;
    default: break;
    }
}

Word* Dictionary::number(uint64_t value) {
    bool small = value < small_numbers_.size();
    if (small && small_numbers_[value])
        return small_numbers_[value];
    char digits[20];
    Word* word =
        intern({digits, static_cast<size_t>(std::to_chars(digits, digits + 20, value).ptr - digits)}, Kind::number);
    return small ? small_numbers_[value] = word : word;
}

Word* Dictionary::argument(size_t index) {
    while (arguments_.size() <= index) {
        Word* word = new (allocate<Word>()) Word;
        word->spelling = "";
        word->family = word;
        word->kind = Kind::argument;
        word->number = arguments_.size();
        arguments_.push_back(word);
    }
    return arguments_[index];
}

std::span<Token> Dictionary::keep(TokenSpan tokens) {
    Token* kept = allocate<Token>(tokens.size());
    std::copy(tokens.begin(), tokens.end(), kept);
    return {kept, tokens.size()};
}

Word* Dictionary::join_text(Word* left, Word* right) {
    joined_.assign(left->text()).append(right->text());
    size_t size = joined_.size();
    joined_.append(2, '\0'); // The scanners look ahead.
    Lexeme lexeme = scan_token(joined_.data(), joined_.data() + size);
    return lexeme.end == joined_.data() + size ? intern({joined_.data(), size}, lexeme.kind) : nullptr;
}

void Dictionary::paste_text(Tokens& out, Word* right) {
    Token left = out.back();
    out.pop_back();
    std::string text = fmt::format("{}{}{}  ", left.spaced() ? " " : "", left->text(), right->text());
    tokenize({text.data(), text.size() - 2}, out);
}

} // namespace tenon::nasm
