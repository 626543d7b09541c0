// Which bytes of a range are in use. The record is kept apart from them, so freeing code writes nothing near code.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace tenon::jit {

/// A bit for each granule. A search goes on from where the last one ended, so it usually succeeds at once.
class Occupancy {
public:
    static constexpr size_t granule = 16, no_room = SIZE_MAX;

    static constexpr size_t granules(size_t bytes) { return (bytes + granule - 1) / granule; }

    Occupancy() = default;
    explicit Occupancy(size_t bytes) : words_(bytes / granule / 64) {}

    /// The offset of enough free bytes, or `no_room`.
    size_t find(size_t bytes, size_t alignment) {
        size_t count = granules(bytes), step = granules(alignment);
        if (count >= refused_count_ && step >= refused_step_)
            return no_room;
        for (size_t from : {next_, size_t{0}})
            for (size_t at = (from + step - 1) & -step; at + count <= end();) {
                size_t obstacle = first(true, at, at + count);
                if (obstacle == at + count)
                    return at * granule;
                at = (first(false, obstacle, end()) + step - 1) & -step;
            }
        refused_count_ = count, refused_step_ = step, freed_since_ = 0;
        return no_room;
    }

    void take(size_t offset, size_t bytes) {
        flip(offset / granule, granules(bytes));
        next_ = offset / granule + granules(bytes);
    }

    void give_back(size_t offset, size_t bytes) {
        flip(offset / granule, granules(bytes));
        if (next_ == offset / granule + granules(bytes))
            next_ = offset / granule;
        // Searching a nearly full range after each small release would take longer than all else.
        if ((freed_since_ += granules(bytes)) >= end() / 16)
            refused_count_ = no_room;
    }

private:
    size_t end() const { return 64 * words_.size(); }

    size_t first(bool is_used, size_t at, size_t limit) const {
        for (; at < limit; at = (at | 63) + 1)
            if (uint64_t rest = (is_used ? words_[at / 64] : ~words_[at / 64]) >> at % 64)
                return std::min(limit, at + std::countr_zero(rest));
        return limit;
    }

    void flip(size_t at, size_t count) {
        for (size_t part; count; at += part, count -= part) {
            part = std::min(count, 64 - at % 64);
            words_[at / 64] ^= ~uint64_t{0} >> (64 - part) << at % 64;
        }
    }

    std::vector<uint64_t> words_;
    size_t next_ = 0;
    /// The last request that found no room, until enough has been given back.
    size_t refused_count_ = no_room, refused_step_ = 0, freed_since_ = 0;
};

} // namespace tenon::jit
