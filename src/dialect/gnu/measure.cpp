#include "dialect/gnu/measure.h"

namespace tenon::gnu {

std::span<const LineCache::Line> measure_lines(const char* text, const char* end, std::span<LineCache::Line> room) {
    auto breaks_at = [&](int at) { return bits_of(load<ByteVector>(text + at) == '\n'); };
    auto labels_at = [&](int at) {
        return bits_of((load<ByteVector>(text + at) == '.') & (load<ByteVector>(text + at + 1) == 'L'));
    };
    LineCache::Line *line = room.data(), *last = line + room.size() - lines_fetched_ahead;
    for (; line != last && text < end; ++line) {
        __builtin_prefetch(text + 2048); // The processor's own fetching stops at the end of each page.
        uint64_t breaks = breaks_at(0) | breaks_at(16) << 16, labels = labels_at(0) | labels_at(16) << 16;
        size_t size = 0, key_size = 0;
        uint16_t hash = 0;
        if (breaks) [[likely]] {
            size = std::countr_zero(breaks) + 1;
            key_size = std::countr_zero(breaks | labels << 1) + 1;
            LineCache::Key key(text, key_size);
            key.parts[2] = WordVector(); // It is anyway, and now the compiler knows.
            hash = key.hash();
        } else {
            breaks = breaks_at(32) | breaks_at(48) << 16;
            size = (breaks ? 32 + std::countr_zero(breaks) : std::string_view(text, end).find('\n')) + 1;
            if (size - 1 >= UINT32_MAX)
                break;
            key_size = labels ? std::countr_zero(labels) + 2 : std::min(size, LineCache::longest_key);
            hash = LineCache::Key(text, key_size).hash();
        }
        if (size > static_cast<size_t>(end - text)) [[unlikely]]
            break;
        *line = {static_cast<uint32_t>(size), hash, static_cast<uint8_t>(key_size)};
        text += size;
    }
    std::fill_n(line, lines_fetched_ahead, LineCache::Line());
    return {room.data(), line};
}

} // namespace tenon::gnu
