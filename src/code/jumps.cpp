// Gives a CodeBuffer's x86 jumps their shortest forms.
//
// They are all written short. One that must grow takes leeway from the short jumps that pass over it, and those are all
// within 128 bytes, so the work is linear. Padding counts as the most that it could be.
#include "arch/x86/nops.h"
#include "tenon/code.h"
#include "tenon/detail/typed.h"

namespace tenon {
namespace {

constexpr uint32_t short_size = 2;

} // namespace

void CodeBuffer::add_padding(uint32_t boundary) {
    if (items_.empty()) {
        size_t count = -size() & (boundary - 1);
        grow(count);
        x86::put_long_nops({end_, count});
        end_ += count;
    } else if (boundary > 1) {
        items_.push_back({.offset = place_of(end_).offset, .boundary = boundary});
    }
}

uint32_t CodeBuffer::most_growth(const Item& item) const {
    return item.boundary ? item.boundary - 1 : begin_[item.offset] == x86::short_jmp ? 3 : 4;
}

void CodeBuffer::spread_growth(uint32_t grown) {
    auto growth = static_cast<int32_t>(most_growth(items_[grown]));
    auto tell = [&](uint32_t index) {
        Item& jump = items_[index];
        if (jump.leeway < 0 || (index < grown) != (grown < labels_[jump.label].items_before))
            return;
        if ((jump.leeway -= growth) < 0)
            grown_.push_back(index);
    };
    // Padding takes no room yet, so its count must end the search too: 128 of them are too many to jump over.
    constexpr uint32_t reach = 128 + short_size, most_items = 2 * reach;
    uint32_t offset = items_[grown].offset, first = grown - std::min(grown, most_items);
    size_t last = std::min<size_t>(items_.size(), grown + most_items);
    for (uint32_t i = grown; i > first && offset - items_[i - 1].offset <= reach; --i)
        tell(i - 1);
    for (uint32_t i = grown + 1; i < last && items_[i].offset - offset <= reach; ++i)
        tell(i);
}

void CodeBuffer::size_jumps() {
    grown_.clear();
    for (uint32_t i = 0; Item & item : items_) {
        item.leeway = -1;
        if (!item.boundary) {
            auto distance = static_cast<int32_t>(labels_[item.label].offset - item.offset - short_size);
            item.leeway = distance < 0 ? distance - INT8_MIN : INT8_MAX - distance;
            begin_[item.offset + 1] = static_cast<uint8_t>(distance);
        }
        if (item.leeway < 0)
            grown_.push_back(i);
        ++i;
    }
    if (grown_.empty())
        return;
    for (size_t next = 0; next < grown_.size(); ++next)
        spread_growth(grown_[next]);
    make_room_for_items();
}

// From the end backwards, so that each byte moves once.
void CodeBuffer::make_room_for_items() {
    uint64_t shift = 0;
    for (Item& item : items_) {
        shift += item.boundary ? -(item.offset + shift) & (item.boundary - 1) : item.leeway < 0 ? most_growth(item) : 0;
        item.shift = static_cast<uint32_t>(shift);
    }
    grow(std::min<uint64_t>(shift, UINT32_MAX));
    auto unmoved_end = static_cast<uint32_t>(size());
    end_ += shift;
    // Short jumps between two items that grow move with the code round them, so they are filled in first.
    for (const Item& item : items_)
        if (item.leeway >= 0)
            begin_[item.offset + 1] =
                uint8_t(final_offset(labels_[item.label]) - item.offset - item.shift - short_size);
    for (size_t i = items_.size(); i-- > 0;) {
        const Item& item = items_[i];
        if (item.leeway >= 0)
            continue;
        uint32_t after = item.offset + (item.boundary ? 0 : short_size);
        uint8_t opcode = item.boundary ? 0 : begin_[item.offset];
        uint8_t *start = begin_ + item.offset + (i ? items_[i - 1].shift : 0), *end = begin_ + after + item.shift;
        std::memmove(end, begin_ + after, unmoved_end - after);
        unmoved_end = item.offset;
        if (item.boundary) {
            x86::put_long_nops({start, end});
        } else {
            store(start, x86::long_jump_opcode(opcode));
            store<uint32_t>(end - 4, final_offset(labels_[item.label]) - after - item.shift);
        }
    }
}

} // namespace tenon
