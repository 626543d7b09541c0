// Tells keywords from names. Listings run them together, as in `IFA>BTHEN`, and use keywords in lower case as names,
// so the answer depends on which names the program gives a value.
#include "basic/language/functions.h"
#include "basic/language/lexer.h"
#include "support/text.h"

#include <algorithm>
#include <cstring>

namespace tenon::basic {
namespace {

// No line on the BBC was longer.
constexpr size_t longest_keyword = 9, longest_joined_word = 255;

struct Unsupported {
    std::string_view what;
    /// Each has a blank on both sides.
    std::string_view keywords;
};

constexpr Unsupported unsupported_keywords[] = {
    {"graphics", " circle clg draw ellipse fill gcol line mouse move origin plot point rectangle tint "},
    {"sound", " adval beat beats envelope sound stereo tempo voice voices "},
    {"Acorn's operating system", " overlay "},
};

// An abbreviation means the first of these that it starts.
constexpr std::string_view abbreviated_keywords =
    " AND ABS ACS ADVAL ASC ATN BGET BPUT COLOUR CALL CASE CHAIN CHR$ CLEAR CLOSE COS COUNT CIRCLE DATA DEG DIV DRAW"
    " ENDPROC ENDWHILE ENDCASE ENDIF ENVELOPE ELSE ELLIPSE EVAL ERROR EOF EXP FOR FALSE FILL GOTO GET$ GOSUB GCOL"
    " INPUT INKEY$ INSTR LEFT$ LINE LIBRARY LOCAL MID$ MODE MOVE MOUSE NEXT OPENIN OPENOUT OPENUP OSCLI OTHERWISE PRINT"
    " PTR PLOT POINT PROC QUIT RETURN REPEAT REPORT READ RUN RAD RESTORE RIGHT$ RND RECTANGLE STEP SGN SIN SQR SPC STR$"
    " STRING$ SOUND STOP SUM SWAP SYS TAN THEN TIME TRACE TRUE UNTIL USR VDU VAL VPOS WHILE WHEN WAIT WIDTH ";

constexpr std::string_view channel_keywords[] = {"PRINT", "INPUT", "BPUT", "BGET", "CLOSE", "EOF", "EXT", "PTR"};
constexpr std::string_view keywords_before_operands[] = {"AND", "OR", "EOR", "DIV", "MOD", "TO", "STEP"};

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }

std::string_view keyword_abbreviated_to(std::string_view letters) {
    std::string start = " ";
    for (char c : letters)
        start += is_letter(c) ? char(c & ~0x20) : '?';
    for (size_t at = 0; (at = abbreviated_keywords.find(start, at)) != std::string_view::npos; ++at)
        if (size_t size = abbreviated_keywords.find(' ', at + 1) - at - 1; size > letters.size())
            return abbreviated_keywords.substr(at + 1, size);
    return {};
}

/// The size of the longest upper-case keyword that `word` starts with, or 0.
size_t leading_keyword(std::string_view word) {
    size_t size = 0;
    while (size < std::min(word.size(), longest_keyword) && (is_capital(word[size]) || word[size] == '$'))
        ++size;
    for (; size >= 2; --size)
        if (is_keyword(word.substr(0, size)) && (size == word.size() || word.substr(0, size) != "TAB"))
            return size;
    return 0;
}

} // namespace

bool is_upper_case(std::string_view word) {
    return std::none_of(word.begin(), word.end(), [](char c) { return c >= 'a' && c <= 'z'; });
}

void refuse_if_unsupported(std::string_view word) {
    for (const Unsupported& group : unsupported_keywords)
        if (group.keywords.find(' ' + to_lower(word) + ' ') != std::string_view::npos)
            fault_at(word, Fault::unsupported, "{} needs {}, which this BASIC does not have", word, group.what);
}

// `&` may also start a constant, and `#` a channel.
size_t Lexer::suffix_size(std::string_view stem) const {
    std::string_view after(stem.data() + stem.size(), end);
    if (after.starts_with("%%"))
        return after.size() > 2 && is_digit(after[2]) ? 1 : 2;
    if (after.starts_with('&')) {
        std::string_view keyword = after.substr(1, leading_keyword(after.substr(1)));
        bool is_constant = after.size() > 1 && digit_value(after[1]) < 16 && (keyword.empty() || keyword == "DEF");
        return !is_constant && !(is_upper_case(stem) && is_keyword(stem));
    }
    if (after.starts_with('#'))
        return takes_dots &&
               std::none_of(std::begin(channel_keywords), std::end(channel_keywords), [&](std::string_view keyword) {
                   return stem.ends_with(keyword) || equal_ignoring_case(stem, keyword);
               });
    return after.starts_with('%') || after.starts_with('$');
}

bool Lexer::member_follows(Location name_end) const {
    return end - name_end > 1 && *name_end == '.' && is_word_char(name_end[1]) && !is_digit(name_end[1]);
}

bool Lexer::is_declared(std::string_view name) const {
    Location after = name.data() + name.size();
    std::string key(name);
    if (after < end && (*after == '(' || *after == '{' || member_follows(after)))
        key += *after == '(' ? '(' : '{';
    const Variable* variable = variables_ ? variables_->find(key) : nullptr;
    return variable && variable->is_declared;
}

// How much of a word that is not itself a keyword is one.
size_t Lexer::keyword_prefix(std::string_view name) const {
    size_t size = leading_keyword(name);
    if (size && size + 1 == name.size() && !is_word_char(name.back())) {
        // PRINT$buffer and AND%101, but not COUNT% or DATA$.
        Location after = name.data() + name.size();
        bool starts_address =
            after < end && (is_letter(*after) || std::string_view("$!(&^").find(*after) != std::string_view::npos);
        return (name.back() == '$' ? starts_address : after < end && is_digit(*after)) ? size : 0;
    }
    if (size)
        return size;
    // In lower case, only a digit ends one.
    size = std::find_if_not(name.begin(), name.end(), is_letter) - name.begin();
    return size < name.size() && is_digit(name[size]) && is_word_char(name.back()) && is_keyword(name.substr(0, size))
               ? size
               : 0;
}

// The size of the longest declared name that the word starts with, and that a keyword follows.
size_t Lexer::name_prefix(std::string_view word, bool needs_operands) {
    for (size_t size = word.size(); size-- > 1;) {
        std::string_view keyword = word.substr(size, leading_keyword(word.substr(size)));
        has_doubts |= !keyword.empty();
        if (keyword.empty() || !is_declared(word.substr(0, size)))
            continue;
        if (!needs_operands ||
            !std::count(std::begin(keywords_before_operands), std::end(keywords_before_operands), keyword) ||
            starts_operand(word.substr(size + keyword.size())))
            return size;
    }
    return 0;
}

bool Lexer::starts_operand(std::string_view word) {
    return word.empty() || !is_word_char(word[0]) || is_digit(word[0]) || leading_keyword(word) || is_declared(word) ||
           name_prefix(word, false);
}

bool Lexer::operand_is_joined_to(Word keyword) {
    return keyword.is_abbreviation() || starts_operand(peek_name().substr(keyword.text.size()));
}

Word Lexer::classify(std::string_view name) {
    std::string_view after(name.data() + name.size(), end);
    bool is_whole_keyword = is_keyword(name);
    if (takes_dots && after.starts_with('.') && !(is_whole_keyword && after.size() > 1 && is_digit(after[1])) &&
        !(member_follows(after.data()) && is_declared(name)))
        if (std::string_view keyword = keyword_abbreviated_to(name); !keyword.empty()) {
            has_doubts = true;
            return {{name.data(), name.size() + 1}, keyword};
        }
    if (is_whole_keyword && is_upper_case(name))
        return {name, name};
    if (is_declared(name) || (after.starts_with("()") && is_whole_keyword))
        return {name};
    if (is_whole_keyword) {
        has_doubts = true;
        return {name, name};
    }
    std::string_view keyword = name.substr(0, keyword_prefix(name));
    if ((keyword == "FN" || keyword == "PROC" || keyword == "DEF") && !is_upper_case(name))
        return {keyword, keyword};
    if (name.size() > longest_joined_word)
        return {name};
    has_doubts |= !keyword.empty();
    // A name alone is no statement, so this is the variable in `READ ELSEWHERE`.
    if (char next = Lexer(after).peek(); keyword == "ELSE" && !leading_keyword(name.substr(4)) && !is_digit(name[4]) &&
                                         (!next || std::strchr(":,;)", next)))
        return {name};
    if (size_t size = name_prefix(name, true);
        size > keyword.size() || (size && !starts_operand(name.substr(keyword.size()))))
        return {name.substr(0, size)};
    if (keyword.empty())
        return {name};
    if (!find_built_in(keyword))
        split_words.push_back(name);
    return {keyword, keyword};
}

bool Lexer::accept_unreserved(std::string_view keyword) {
    std::string_view name = peek_name();
    if (Word word = peek_word(); word.is_abbreviation() && word.keyword == keyword)
        skip(word.text);
    else if (equal_ignoring_case(name, keyword) || (name.starts_with(keyword) && name.size() > keyword.size() &&
                                                    is_word_char(name[keyword.size()]) && !is_declared(name)))
        at += keyword.size();
    else
        return false;
    if (at < name.data() + name.size())
        split_words.push_back(name);
    return has_doubts = true;
}

} // namespace tenon::basic
