// Cuts GNU source into statements, and takes out the comments.
#pragma once

#include "support/scanner.h"
#include "support/sources.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace tenon::gnu {

/// A mark is a byte that makes a line more than a plain instruction or directive: it may end the statement, start a
/// comment or string, or belong to a label or assignment.
constexpr bool is_mark(char c, char comment) {
    return c == '\n' || c == comment || c == '"' || c == '\'' || c == '/' || (c >= ':' && c <= '=');
}

#if defined(__SSE2__) || defined(__aarch64__)
#define TENON_SCANS_VECTORS
using Bytes = uint8_t __attribute__((vector_size(16)));

/// A bit for each byte of a comparison's result.
inline uint32_t bits_of(auto found) {
#if defined(__SSE2__)
    return static_cast<uint32_t>(_mm_movemask_epi8(__m128i(found)));
#else
    uint8x16_t weighted = uint8x16_t(found) & uint8x16_t{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    return uint32_t{vaddv_u8(vget_low_u8(weighted))} | uint32_t{vaddv_u8(vget_high_u8(weighted))} << 8;
#endif
}
#endif

/// `text.name()`, for a name that starts at `text.at`. A loop over bytes would mispredict its end.
inline std::string_view take_name(Scanner& text) {
#if defined(TENON_SCANS_VECTORS)
    for (const char* start = text.at;; text.at += 16) {
        Bytes bytes = load<Bytes>(text.at);
        uint32_t inside = bits_of((Bytes((bytes | 0x20) - 'a') < 26) | (Bytes(bytes - '0') < 10) | (bytes == '_') |
                                  (bytes == '.') | (bytes == '$') | (bytes > 0x7f));
        if (inside != 0xffff)
            return {start, text.at += std::countr_one(inside)};
    }
#else
    return text.name();
#endif
}

/// The first mark from `at` on. If there is none before `end`, some place from `end` on.
inline const char* find_mark(const char* at, const char* end, char comment) {
#if defined(TENON_SCANS_VECTORS)
    auto marks_in = [&](const char* from) {
        Bytes bytes = load<Bytes>(from);
        return bits_of((bytes == '\n') | (bytes == uint8_t(comment)) | (bytes == '"') | ((bytes | 8) == '/') |
                       (Bytes(bytes - ':') < 4));
    };
    for (; at < end; at += 32)
        if (uint32_t marks = marks_in(at) | marks_in(at + 16) << 16)
            return at + std::countr_zero(marks);
#else
    while (at < end && !is_mark(*at, comment))
        ++at;
#endif
    return at;
}

class Lexer {
public:
    Lexer(std::string_view text, std::string_view comment, Sources& sources)
        : at(text.data()), end(text.data() + text.size()), start_(at), comment_(comment[0]), sources_(sources) {}

    struct Statement {
        const char* begin;
        const char* end;
        /// No labels, strings or assignment.
        bool plain;
    };

    /// Call while `at < end`. The statement may be empty. A label may come as a statement of its own.
    Statement next() {
        const char* begin = at + (*at == '\t');
        while (is_space(*begin) && begin < end)
            ++begin;
        const char* mark = find_mark(begin, end, comment_);
        if (*mark == '\n' && mark < end && *begin != '#') [[likely]] {
            at = mark + 1;
            return {begin, mark, true};
        }
        if (*mark == ':' && mark[1] == '\n' && mark + 1 < end && *begin != '#') {
            at = mark + 2;
            return {begin, mark + 1, false};
        }
        return next_with_marks(begin);
    }

    const char* at;
    const char* end;

private:
    Statement next_with_marks(const char* begin);
    const char* line_end(const char* from) const;
    const char* after_block_comment(const char* start);
    const char* after_quote(const char* quote) const;
    void read_line_marker(const char* hash, const char* stop);
    Statement without_comments(const char* begin, const char* stop);

    const char* start_;
    char comment_;
    Sources& sources_;
};

/// Reads a quoted string, and appends its bytes to `out`.
void read_string(Scanner& text, std::string& out);
/// Reads a character constant, from its `'` on.
uint8_t read_character(Scanner& text);

} // namespace tenon::gnu
