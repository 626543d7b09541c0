#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

namespace tenon {

/// Text has at least this many readable bytes after it, so that it can be scanned a vector at a time.
inline constexpr size_t text_padding = 64;

/// Copies padded text to a padded place, and gives the end. For a few bytes, that is quicker than a call of `memcpy`.
inline char* append_padded(char* out, std::string_view text) {
    constexpr size_t step = text_padding / 2;
    for (size_t at = 0; at < text.size(); at += step)
        __builtin_memmove(out + at, text.data() + at, step);
    return out + text.size();
}

/// Memory that never moves, and is freed all at once. `text_padding` bytes after any allocation are readable.
class Arena {
public:
    /// Aligned to 8, and not initialised.
    char* allocate(size_t size) {
        size = (size + 7) & ~size_t{7};
        if (size > static_cast<size_t>(limit_ - next_)) [[unlikely]]
            add_block(size);
        char* memory = next_;
        next_ += size;
        return memory;
    }

    /// The copy is followed by a zero byte.
    std::string_view copy(std::string_view text) {
        char* memory = allocate(text.size() + 1);
        memory[text.copy(memory, text.size())] = 0;
        return {memory, text.size()};
    }

private:
    void add_block(size_t size);

    char* next_ = nullptr;
    char* limit_ = nullptr;
    std::vector<std::unique_ptr<char[]>> blocks_;
};

} // namespace tenon
