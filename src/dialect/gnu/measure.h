// Lines are measured and hashed some at a time, so that their entries in the line cache can be fetched ahead.
#pragma once

#include "assembler/line_cache.h"

namespace tenon::gnu {

/// Measured lines are followed by this many more that can be read, though they mean nothing.
inline constexpr size_t lines_fetched_ahead = 8;

/// Gives as many lines from `text` on as `room` holds. Text that has no line break after it is left.
std::span<const LineCache::Line> measure_lines(const char* text, const char* end, std::span<LineCache::Line> room);

inline void prefetch_first(std::span<const LineCache::Line> lines, const LineCache& cache) {
    for (size_t i = 0; i < lines_fetched_ahead; ++i)
        cache.prefetch(lines.data()[i]);
}

} // namespace tenon::gnu
