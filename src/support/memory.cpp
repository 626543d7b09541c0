// The slow paths of the containers, kept out of their headers.
#include "support/arena.h"
#include "support/byte_buffer.h"
#include "support/name_map.h"

#include <algorithm>

namespace tenon {

void ByteBuffer::grow(size_t extra) {
    size_t used = size();
    size_t capacity = std::max({used + extra, used < (1 << 20) ? 4 * used : 2 * used, size_t{32}});
    auto* memory = static_cast<uint8_t*>(::operator new(capacity + slack));
    if (used)
        std::memcpy(memory, begin_, used);
    ::operator delete(begin_);
    begin_ = memory;
    end_ = memory + used;
    limit_ = memory + capacity;
}

void Arena::add_block(size_t size) {
    size = std::max(size, size_t{1024} << std::min<size_t>(blocks_.size(), 8));
    blocks_.push_back(std::make_unique_for_overwrite<char[]>(size + text_padding));
    next_ = blocks_.back().get();
    limit_ = next_ + size;
}

void HashIndex::rehash(size_t slot_count) {
    std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(std::bit_ceil(std::max<size_t>(slot_count, 16))));
    mask_ = slots_.size() - 1;
    for (Slot slot : old)
        if (slot.entry)
            slots_[probe(slot.hash, [](uint32_t) { return false; })] = slot;
}

} // namespace tenon
