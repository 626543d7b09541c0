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
#pragma GCC unroll 5
            for (size_t i = 0; i < longest_text / 8; ++i)
                words[i] = load<uint64_t>(text.data() + 8 * i) & load<uint64_t>(mask + 8 * i);
        }
        bool operator==(const Key& other) const {
            uint64_t difference = 0;
#pragma GCC unroll 5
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

    static uint64_t hash(const Key& key, uint32_t state) {
        const uint64_t* words = key.words;
        return hash_mix(words[0] + state, words[1]) + hash_mix(words[2] + words[4], words[3]);
    }

    /// The small table of tags answers most misses, so that they do not wait for memory.
    const Entry* find(uint64_t hashed, const Key& key, uint32_t state) const {
        const Entry& entry = entries_[hashed & mask_];
        return tags_[hashed & mask_] == uint8_t(hashed >> 56) && entry.key == key && entry.state_before == state
                   ? &entry
                   : nullptr;
    }

    /// Gives the entry to fill. The table grows with the source, so that a short one touches little memory.
    Entry& add(uint64_t hashed) {
        if (++additions_ > mask_ && entries_.size() < most_entries) [[unlikely]]
            grow();
        tags_[hashed & mask_] = hashed >> 56;
        return entries_[hashed & mask_];
    }

private:
    static constexpr size_t first_entries = 32, most_entries = 16384;
    static constexpr std::array<uint8_t, 2 * longest_text> masks = [] {
        std::array<uint8_t, 2 * longest_text> bytes{};
        for (size_t i = 0; i < longest_text; ++i)
            bytes[i] = 0xff;
        return bytes;
    }();

    void grow() {
        std::vector<Entry> old = std::exchange(entries_, std::vector<Entry>(8 * entries_.size()));
        mask_ = entries_.size() - 1;
        tags_.assign(entries_.size(), 0);
        additions_ = 0;
        for (const Entry& entry : old)
            add(hash(entry.key, entry.state_before)) = entry;
    }

    std::vector<Entry> entries_ = std::vector<Entry>(first_entries);
    std::vector<uint8_t> tags_ = std::vector<uint8_t>(first_entries);
    size_t mask_ = first_entries - 1;
    size_t additions_ = 0;
};

} // namespace tenon
