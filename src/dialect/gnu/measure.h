// Lines are measured and hashed some at a time, so that their entries in the line cache can be fetched ahead.
#pragma once

#include "assembler/line_cache.h"
#include "dialect/gnu/lexer.h"

namespace tenon::gnu {

/// Measured lines are followed by this many more that can be read, though they mean nothing.
inline constexpr size_t lines_fetched_ahead = 8;

using LineRoom = std::array<LineCache::Line, 128>;

/// Gives some lines from `text` on. Text that has no line break after it is left.
///
/// Where a comment starts is a guess, since strings are not looked at. That is safe because a line is remembered only
/// if `is_all_of_line`, and the same text before the same mark is then always the same statement.
std::span<const LineCache::Line> measure_lines(const char* text, const char* end, CommentMarks comments,
                                               LineRoom& room);

inline bool is_all_of_line(const Lexer::Statement& statement, LineCache::Line line, const char* text) {
    return statement.plain && statement.begin < text + line.text_size && statement.begin < statement.end;
}

inline void prefetch_first(std::span<const LineCache::Line> lines, const LineCache& cache) {
    for (size_t i = 0; i < lines_fetched_ahead; ++i)
        cache.prefetch(lines.data()[i]);
}

} // namespace tenon::gnu
