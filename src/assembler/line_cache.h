// Remembers the bytes of instructions by their text. A compiler repeats most of its lines, and comparing a line is
// several times cheaper than parsing and encoding it. An entry is one cache line, and a new one replaces the old.
#pragma once

#include "support/name_map.h"

#include <array>
#include <utility>
#include <vector>

namespace tenon {

class LineCache {
public:
    static constexpr size_t longest_text = 40, longest_code = 15;

    /// The text, padded with zeros.
    struct Key {
        uint64_t words[longest_text / 8];

        Key() = default;
        explicit Key(std::string_view text) {
            const uint8_t* mask = masks.data() + longest_text - text.size();
            for (size_t i = 0; i < longest_text / 8; ++i)
                words[i] = load<uint64_t>(text.data() + 8 * i) & load<uint64_t>(mask + 8 * i);
        }
        bool operator==(const Key& other) const {
            uint64_t difference = 0;
            for (size_t i = 0; i < longest_text / 8; ++i)
                difference |= words[i] ^ other.words[i];
            return difference == 0;
        }
    };

    struct alignas(64) Entry {
        Key key;
        uint32_t state_before, state_after;
        uint8_t code[longest_code];
        uint8_t size;
    };

    /// The only entry that can hold this line.
    Entry& entry_for(const Key& key, uint32_t state) {
        const uint64_t* words = key.words;
        return entries_[(hash_mix(words[0] + state, words[1]) + hash_mix(words[2] + words[4], words[3])) & mask_];
    }

    /// Call after filling an entry. The table grows with the source, so that a short one touches little memory.
    void count_addition() {
        if (++additions_ > mask_ && entries_.size() < most_entries) [[unlikely]]
            grow();
    }

private:
    static constexpr size_t first_entries = 32, most_entries = 8192;
    static constexpr std::array<uint8_t, 2 * longest_text> masks = [] {
        std::array<uint8_t, 2 * longest_text> bytes{};
        for (size_t i = 0; i < longest_text; ++i)
            bytes[i] = 0xff;
        return bytes;
    }();

    void grow() {
        std::vector<Entry> old = std::exchange(entries_, std::vector<Entry>(16 * entries_.size()));
        mask_ = entries_.size() - 1;
        for (const Entry& entry : old)
            entry_for(entry.key, entry.state_before) = entry;
    }

    std::vector<Entry> entries_ = std::vector<Entry>(first_entries);
    size_t mask_ = first_entries - 1;
    size_t additions_ = 0;
};

} // namespace tenon
