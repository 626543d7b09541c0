// Hash tables keyed by names that the input chooses. They keep views, not copies, and allocate only to grow.
#pragma once

#include "support/bits.h"

#include <string_view>
#include <vector>

namespace tenon {

inline uint64_t hash_mix(uint64_t a, uint64_t b) {
    __uint128_t product = __uint128_t{a ^ 0x9e3779b97f4a7c15} * (b ^ 0xd1b54a32d192ed03);
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

/// Names are short, so this is inline and reads words that may overlap instead of single bytes.
inline uint64_t hash_name(std::string_view name) {
    const char* text = name.data();
    size_t size = name.size();
    if (size >= 8) {
        uint64_t state = size;
        for (size_t at = 0; at + 16 < size; at += 16)
            state = hash_mix(load<uint64_t>(text + at), load<uint64_t>(text + at + 8) + state);
        return hash_mix(load<uint64_t>(text + (size > 16 ? size - 16 : 0)), load<uint64_t>(text + size - 8) + state);
    }
    if (size >= 4)
        return hash_mix(load<uint32_t>(text), uint64_t{load<uint32_t>(text + size - 4)} << 8 | size);
    return size ? hash_mix(uint8_t(text[0]) | uint8_t(text[size / 2]) << 8 | uint8_t(text[size - 1]) << 16, size) : 0;
}

/// `a == b`, without a call for the short names that are the rule.
inline bool same_text(std::string_view a, std::string_view b) {
    size_t size = a.size();
    if (size != b.size())
        return false;
    auto same = [&]<typename T>(T, size_t at) { return load<T>(a.data() + at) == load<T>(b.data() + at); };
    if (size >= 4 && size <= 8)
        return same(uint32_t{}, 0) && same(uint32_t{}, size - 4);
    return size > 8 && size <= 16 ? same(uint64_t{}, 0) && same(uint64_t{}, size - 8) : a == b;
}

/// Maps a hash to the number, from 1, of an entry that the owner stores.
class HashIndex {
public:
    /// The number of the entry for which `matches(number)` holds, or 0.
    template <typename Matches>
    uint32_t find(uint32_t hash, Matches matches) const {
        return slots_.empty() ? 0 : slots_[probe(hash, matches)].entry;
    }

    /// Like `find`, but gives the slot. If that holds 0, the caller stores a new entry's number there.
    template <typename Matches>
    uint32_t& claim(uint32_t hash, Matches matches) {
        if (2 * used_ >= slots_.size()) [[unlikely]]
            rehash(4 * used_);
        Slot& slot = slots_[probe(hash, matches)];
        used_ += slot.entry == 0;
        slot.hash = hash;
        return slot.entry;
    }

    void reserve(size_t count) {
        if (2 * count > slots_.size())
            rehash(2 * count);
    }

private:
    struct Slot {
        uint32_t hash = 0;
        uint32_t entry = 0;
    };

    template <typename Matches>
    size_t probe(uint32_t hash, Matches matches) const {
        size_t at = hash & mask_;
        while (slots_[at].entry && !(slots_[at].hash == hash && matches(slots_[at].entry)))
            at = (at + 1) & mask_;
        return at;
    }
    void rehash(size_t slot_count);

    std::vector<Slot> slots_;
    size_t mask_ = 0;
    size_t used_ = 0;
};

/// Names to values, in order of insertion. A name's text must outlive the map. Inserting moves the values.
template <typename T>
class NameMap {
public:
    struct Entry {
        std::string_view name;
        T value;
    };

    const T* find(std::string_view name) const {
        uint32_t entry =
            index_.find(hash_name(name), [&](uint32_t at) { return same_text(entries_[at - 1].name, name); });
        return entry ? &entries_[entry - 1].value : nullptr;
    }
    T* find(std::string_view name) { return const_cast<T*>(static_cast<const NameMap*>(this)->find(name)); }

    T& operator[](std::string_view name) {
        uint32_t& entry =
            index_.claim(hash_name(name), [&](uint32_t at) { return same_text(entries_[at - 1].name, name); });
        if (!entry) {
            entries_.push_back({name, T()});
            entry = static_cast<uint32_t>(entries_.size());
        }
        return entries_[entry - 1].value;
    }

    bool empty() const { return entries_.empty(); }
    size_t size() const { return entries_.size(); }
    auto begin() { return entries_.begin(); }
    auto end() { return entries_.end(); }
    auto begin() const { return entries_.begin(); }
    auto end() const { return entries_.end(); }

private:
    HashIndex index_;
    std::vector<Entry> entries_;
};

} // namespace tenon
