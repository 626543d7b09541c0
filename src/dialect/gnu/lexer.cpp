#include "dialect/gnu/lexer.h"

#include <algorithm>

namespace tenon::gnu {
namespace {

// The first quote, backslash or line break from `at` on, or else `end`.
const char* end_of_plain_text(const char* at, const char* end) {
    for (; at < end; at += 16) {
        ByteVector bytes = load<ByteVector>(at);
        if (uint32_t found = bits_of((bytes == '"') | (bytes == '\\') | (bytes == '\n')))
            return std::min(at + std::countr_zero(found), end);
    }
    return end;
}

// `at` is just past the backslash.
uint8_t read_escape(const char*& at, const char* end) {
    char first = *at++;
    unsigned code = 0;
    if (is_digit(first)) {
        const char* stop = std::min(at + 2, end);
        for (code = first - '0'; at < stop && is_digit(*at);)
            code = 8 * code + (*at++ - '0');
        return code;
    }
    if (to_lower(first) == 'x') {
        while (at < end && digit_value(*at) < 16)
            code = 16 * code + digit_value(*at++);
        return code;
    }
    constexpr std::string_view letters = "btnvfr";
    size_t letter = letters.find(first);
    return letter == letters.npos ? first : '\b' + letter;
}

} // namespace

const char* Lexer::line_end(const char* from) const {
    const void* found = std::memchr(from, '\n', end - from);
    return found ? static_cast<const char*>(found) : end;
}

const char* Lexer::after_block_comment(const char* start) {
    size_t close = std::string_view(start, end - start).find("*/", 2);
    if (close == std::string_view::npos) {
        at = end;
        fail(std::string_view(start, 2), "this comment is never closed");
    }
    return start + close + 2;
}

// A string that is not closed ends with its line, and whoever reads it says so.
const char* Lexer::after_quote(const char* quote) const {
    const char* next = quote + 1;
    auto more = [&] { return next < end && *next != '\n'; };
    if (*quote == '\'') {
        next += more() && *next == '\\';
        next += more();
        return next + (more() && *next == '\'');
    }
    while ((next = end_of_plain_text(next, end)) < end && *next == '\\')
        next += 1 + (next + 1 < end);
    return next + more();
}

// `# 12 "file.S" 2`, as the C preprocessor writes it.
void Lexer::read_line_marker(const char* hash, const char* stop) {
    Scanner text(hash + 1, stop);
    text.accept_name("line");
    std::string_view digits = text.word();
    if (digits.empty() || digits.size() > 9 || !std::all_of(digits.begin(), digits.end(), is_digit) ||
        text.peek() != '"' || after_quote(text.at)[-1] != '"' || after_quote(text.at) == text.at + 1)
        return;
    uint32_t line = 0;
    for (char digit : digits)
        line = 10 * line + (digit - '0');
    std::string file;
    read_string(text, file);
    sources_.set_line(stop + 1, sources_.arena.copy(file), line);
}

Lexer::Statement Lexer::next_with_marks(const char* begin) {
    while (begin + 1 < end && begin[0] == '/' && begin[1] == '*')
        for (begin = after_block_comment(begin); begin < end && is_space(*begin);)
            ++begin;
    bool leading_slash = comments_.slashes == CommentMarks::Slashes::leading;
    if (begin >= end || *begin == '#' || (*begin == '/' && leading_slash)) {
        const char* stop = begin < end ? line_end(begin) : end;
        bool is_marker = begin == at && *begin == '#' && stop < end;
        at = stop + 1;
        if (is_marker)
            read_line_marker(begin, stop);
        return {stop, stop, true};
    }

    bool has_comment = false;
    const char* stop = begin;
    for (bool is_first = true; (stop = find_mark(stop, end, comments_.anywhere)) < end; is_first = false) {
        char c = *stop;
        if (c == '\n' || c == ';')
            break;
        if (c == '"' || c == '\'') {
            stop = after_quote(stop);
        } else if (c == '/' && stop[1] == '*') {
            const char* after = after_block_comment(stop);
            if (leading_slash && std::find(stop, after, '\n') < after) {
                at = after;
                return has_comment ? without_comments(begin, stop) : Statement{begin, stop, false};
            }
            stop = after;
            has_comment = true;
        } else if (c == '/'
                       ? stop[1] == '/' && comments_.slashes == CommentMarks::Slashes::doubled
                       : c == comments_.anywhere && (stop == begin || stop[-1] != '\\')) { // `\@` is a macro's counter.
            at = line_end(stop) + 1;
            return has_comment ? without_comments(begin, stop) : Statement{begin, stop, is_first};
        } else if (c == ':' && std::all_of(begin, stop, is_name_char) && stop > begin) {
            at = stop + 1;
            return {begin, at, false};
        } else {
            ++stop;
        }
    }
    stop = std::min(stop, end);
    at = (semicolon_starts_comment ? line_end(stop) : stop) + 1;
    return has_comment ? without_comments(begin, stop) : Statement{begin, stop, false};
}

// A copy with blanks for the comments. It keeps its indent, so that columns in messages stay true.
Lexer::Statement Lexer::without_comments(const char* begin, const char* stop) {
    const char* indent = begin;
    while (indent > start_ && is_space(indent[-1]))
        --indent;
    std::string_view copy = sources_.arena.copy({indent, static_cast<size_t>(stop - indent)});
    sources_.add_expansion(copy, indent);
    char* text = const_cast<char*>(copy.data());
    for (const char* next = begin; next < stop;) {
        if (*next == '"' || *next == '\'') {
            next = after_quote(next);
        } else if (next[0] == '/' && next[1] == '*') {
            const char* after = after_block_comment(next);
            std::fill(text + (next - indent), text + (after - indent), ' ');
            next = after;
        } else {
            ++next;
        }
    }
    return {text + (begin - indent), text + copy.size(), false};
}

void read_string(Scanner& text, std::string& out) {
    Location start = text.location();
    if (!text.accept('"'))
        text.fail_expected("a string in double quotes");
    const char* at = text.at;
    for (;;) {
        const char* run = at;
        while ((at = end_of_plain_text(at, text.end)) < text.end && *at == '\n')
            ++at;
        if (at != run)
            out.append(run, at - run);
        if (at >= text.end || (*at == '\\' && at + 1 >= text.end))
            fail(start, "this string has no closing quote");
        if (*at++ == '"')
            break;
        if (at[0] == '\n' || (at[0] == '\r' && at[1] == '\n')) // The string goes on in the next line.
            at += 1 + (at[0] == '\r');
        else
            out += static_cast<char>(read_escape(at, text.end));
    }
    text.at = at;
}

uint8_t read_character(Scanner& text) {
    const char* at = text.at + 1;
    if (at >= text.end || (*at == '\\' && at + 1 >= text.end))
        fail(text.at, "expected a character after `'`");
    // GNU as takes no octal or hexadecimal escapes here: `'\0` is the digit.
    uint8_t code = *at++;
    if (code == '\\')
        code = is_digit(*at) || to_lower(*at) == 'x' ? *at++ : read_escape(at, text.end);
    text.at = at + (at < text.end && *at == '\'');
    return code;
}

} // namespace tenon::gnu
