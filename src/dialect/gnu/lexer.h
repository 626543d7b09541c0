// Cuts GNU source into statements, and takes out the comments.
#pragma once

#include "assembler/comment_marks.h"
#include "support/scanner.h"
#include "support/sources.h"

#include <algorithm>

namespace tenon::gnu {

/// A mark is a byte that makes a line more than a plain instruction or directive: it may end the statement, start a
/// comment or string, or belong to a label or assignment.
/// Gives the first one from `at` on. If there is none before `end`, some place from `end` on.
inline const char* find_mark(const char* at, const char* end, char comment) {
    auto marks_in = [&](const char* from) {
        ByteVector bytes = load<ByteVector>(from);
        return bits_of((bytes == '\n') | (bytes == uint8_t(comment)) | (bytes == '"') | ((bytes | 8) == '/') |
                       are_between(bytes, ':', '='));
    };
    for (; at < end; at += 32)
        if (uint32_t marks = marks_in(at) | marks_in(at + 16) << 16)
            return at + std::countr_zero(marks);
    return at;
}

class Lexer {
public:
    Lexer(std::string_view text, CommentMarks comments, Sources& sources)
        : at(text.data()), end(text.data() + text.size()), start_(at), comments_(comments), sources_(sources) {}

    struct Statement {
        const char* begin;
        const char* end;
        /// No labels, strings or assignment.
        bool plain;
    };

    /// Call while `at < end`. The statement may be empty. A label may come as a statement of its own.
    [[gnu::always_inline]] Statement next() {
        const char* begin = at + (*at == '\t');
        // A compiler indents with one tab, and people mostly with up to eight blanks.
        if (is_space(*begin))
            for (begin = std::min(begin + std::countr_zero(~bits_of(load<ByteVector>(begin) == ' ')), end);
                 is_space(*begin) && begin < end;)
                ++begin;
        const char* mark = find_mark(begin, end, comments_.anywhere);
        if (*mark == '\n' && mark < end && *begin != '#') [[likely]] {
            at = mark + 1;
            return {begin, mark, true};
        }
        if (*mark == ':' && mark[1] == '\n' && mark + 1 < end && *begin != '#') {
            at = mark + 2;
            return {begin, mark + 1, false};
        }
        // Field by field, so that the usual statement can stay in registers.
        Statement other = next_with_marks(begin);
        return {other.begin, other.end, other.plain};
    }

    CommentMarks comments() const { return comments_; }

    const char* at;
    const char* end;
    bool semicolon_starts_comment = false;

private:
    Statement next_with_marks(const char* begin);
    const char* line_end(const char* from) const;
    const char* after_block_comment(const char* start);
    const char* after_quote(const char* quote) const;
    void read_line_marker(const char* hash, const char* stop);
    Statement without_comments(const char* begin, const char* stop);

    const char* start_;
    CommentMarks comments_;
    Sources& sources_;
};

/// Reads a quoted string, and appends its bytes to `out`.
void read_string(Scanner& text, std::string& out);
/// Reads a character constant, from its `'` on.
uint8_t read_character(Scanner& text);

} // namespace tenon::gnu
