#include "dialect/gnu/measure.h"

namespace tenon::gnu {
namespace {

using MeasuredLine = LineCache::Line;

constexpr size_t half_window = 32, window = 2 * half_window, longest_line = 1 << 22;

// A bit for each of 32 bytes.
[[gnu::always_inline]] inline uint64_t bits_where(const char* text, auto test) {
    return bits_of(test(text)) | bits_of(test(text + 16)) << 16;
}

[[gnu::always_inline]] inline ByteVector bytes_at(const char* text) { return load<ByteVector>(text); }

// The first line break from `at` on, or else some place from `end` on.
[[gnu::always_inline]] inline const char* find_break(const char* at, const char* end) {
    auto is_break = [](const char* text) { return bytes_at(text) == '\n'; };
    for (; at < end; at += window)
        if (uint64_t breaks = bits_where(at, is_break) | bits_where(at + half_window, is_break) << half_window)
            return at + std::countr_zero(breaks);
    return at;
}

[[gnu::always_inline]] inline size_t size_without_blanks(const char* text, size_t size) {
    auto is_blank = [](const char* at) { return (bytes_at(at) == ' ') | (bytes_at(at) == '\t'); };
    uint64_t blanks = bits_where(text, is_blank) | bits_where(text + half_window, is_blank) << half_window;
    return std::bit_width((~blanks & ((uint64_t{1} << size) - 1)) << 1 | 1) - 1;
}

// `labels` has a bit for each `.L` in the first half of the window.
[[gnu::always_inline]] inline MeasuredLine keyed(const char* text, size_t size, size_t text_size, uint64_t labels) {
    size_t key_size = std::min<size_t>(text_size, std::countr_zero(labels | uint64_t{1} << 63) + 2);
    uint64_t mark = labels & (labels - 1) ? MeasuredLine::unknown : (labels != 0) * MeasuredLine::before_label;
    if (key_size > LineCache::longest_key)
        key_size = LineCache::longest_key, mark = MeasuredLine::unknown;
    return MeasuredLine::of(size, text_size, LineCache::Key(text, key_size).hash(), key_size, mark);
}

} // namespace

std::span<const LineCache::Line> measure_lines(const char* text, const char* end, CommentMarks comments,
                                               LineRoom& room) {
    const char mark = comments.anywhere;
    auto is_stop = [=](const char* at) { return (bytes_at(at) == '\n') | (bytes_at(at) == uint8_t(mark)); };
    auto is_label = [](const char* at) { return (bytes_at(at) == '.') & (bytes_at(at + 1) == 'L'); };
    MeasuredLine *line = room.data(), *last = line + room.size() - lines_fetched_ahead;
    while (line != last && text < end) {
        __builtin_prefetch(text + 2048); // The processor's own fetching stops at the end of each page.
        uint64_t stops = bits_where(text, is_stop), labels = bits_where(text, is_label);
        size_t stop = std::countr_zero(stops | uint64_t{1} << (half_window - 1));
        if (text[stop] == '\n' && stop && text + stop < end) [[likely]] {
            *line++ = keyed(text, stop + 1, stop % half_window, labels & (stops ^ (stops - 1)));
            text += stop + 1;
            continue;
        }
        stops |= bits_where(text + half_window, is_stop) << half_window;
        stop = std::countr_zero(stops | uint64_t{1} << (window - 1));
        const char* line_break = text[stop] == '\n' ? text + stop : find_break(text + stop, end);
        size_t size = line_break + 1 - text;
        if (line_break >= end || size > longest_line)
            break;
        bool has_comment =
            text[stop] == mark &&
            (mark != '/' || (text[stop + 1] == '/' && comments.slashes == CommentMarks::Slashes::doubled));
        size_t text_size = has_comment ? size_without_blanks(text, stop) : size - 1;
        // A line with nothing to do joins the one before. A `#` in the first column may name a source line.
        if (!text_size && *text != '#' && line != room.data() && line[-1].size < longest_line)
            line[-1].size += size;
        else if (text_size > UINT8_MAX)
            *line++ = MeasuredLine::of(size, 0, 0, 0, MeasuredLine::unknown);
        else
            *line++ = keyed(text, size, text_size, labels & (stops ^ (stops - 1)));
        text += size;
    }
    std::fill_n(line, lines_fetched_ahead, MeasuredLine());
    return {room.data(), line};
}

} // namespace tenon::gnu
