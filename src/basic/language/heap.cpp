#include "basic/language/heap.h"

#include "basic/language/arithmetic.h"
#include "basic/language/code.h"
#include "support/text.h"

namespace tenon::basic {
namespace {

constexpr size_t heap_chunk_size = 1 << 20, smallest_block = 16;

// With few sizes, a block that is given back is likely to be wanted again.
size_t block_size(size_t size) { return align_up(size, std::max(smallest_block, std::bit_floor(size) / 8)); }

/// Calls `visit` with the offset of each string among `count` elements.
void for_each_text(Cell cell, const Layout* layout, size_t count, int64_t offset,
                   const std::function<void(int64_t)>& visit) {
    if (cell != Cell::text && !(layout && layout->has_text))
        return;
    for (; count > 0; --count, offset += int64_t(size_of(cell, layout))) {
        if (!layout)
            visit(offset);
        else
            for (const Layout::Member& member : layout->members)
                for_each_text(member.cell, member.layout, count_elements(member.extents, 1),
                              offset + int64_t(member.offset), visit);
    }
}

Place place_of_element(const Packing& packing, size_t index) {
    if (packing.layout)
        fault(Fault::type_mismatch, "Type mismatch: a structure is neither a number nor a string");
    return Place::at(*packing.memory, packing.cell, packing.address + int64_t(index * packing.stride()));
}

} // namespace

size_t size_of(Cell cell, const Layout* layout) {
    return layout ? layout->size : cell == Cell::byte ? 1 : cell == Cell::word ? 4 : 8;
}

size_t Packing::stride() const { return size_of(cell, layout); }

Array::Array(Packing where, std::vector<size_t> sizes)
    : type(Type::packed), extents(std::move(sizes)), count(count_elements(extents, where.stride())),
      packing(std::move(where)) {}

Type Array::packed_element() const {
    return packing.layout               ? Type::structure
           : packing.cell == Cell::text ? Type::string
           : packing.cell == Cell::real ? Type::real
                                        : Type::integer;
}

Datum Array::get_packed(size_t index) const { return place_of_element(packing, index).load(); }
void Array::set_packed(size_t index, Datum value) { place_of_element(packing, index).store(value); }

void assign_whole(Array& to, Datum value) {
    if (!to.packing.layout)
        return assign_array(to, value);
    const Array& from = value.array();
    if (from.packing.layout != to.packing.layout || from.extents != to.extents)
        fault(Fault::type_mismatch, "Type mismatch: these structures differ");
    to.packing.memory->heap->copy(to.packing, from.packing.address, to.size());
}

const Layout::Member* Layout::find(std::string_view name) const {
    const Member* found = nullptr;
    for (const Member& member : members)
        if (member.name == name || (!found && equal_ignoring_case(member.name, name)))
            found = &member;
    return found;
}

int64_t Heap::allocate(size_t size) {
    size = block_size(size);
    if (std::vector<int64_t>& blocks = free_blocks_[size]; !blocks.empty()) {
        int64_t address = blocks.back();
        blocks.pop_back();
        memory_.change(address, int64_t(size), [size](uint8_t* bytes) { std::memset(bytes, 0, size); });
        return address;
    }
    if (size > heap_chunk_size / 8)
        return memory_.allocate_through(int64_t(size) - 1);
    if (int64_t(size) > end_ - next_) {
        next_ = memory_.allocate_through(heap_chunk_size - 1);
        end_ = next_ + int64_t(heap_chunk_size);
    }
    return std::exchange(next_, next_ + int64_t(size));
}

std::shared_ptr<Array> Heap::make_array(Cell cell, const Layout* layout, std::vector<size_t> extents) {
    Packing block{&memory_, 0, cell, layout};
    size_t count = count_elements(extents, block.stride());
    block.address = allocate(count * block.stride());
    // An array may outlive the run that made it.
    block.owner = std::shared_ptr<void>(nullptr, [heap = weak_from_this(), block, count](void*) {
        if (std::shared_ptr<Heap> alive = heap.lock())
            alive->release(block, count);
    });
    return std::make_shared<Array>(std::move(block), std::move(extents));
}

void Heap::release(const Packing& block, size_t count) {
    for_each_text(block.cell, block.layout, count, block.address, [this](int64_t address) { set_text(address, {}); });
    free_blocks_[block_size(count * block.stride())].push_back(block.address);
}

const Layout& Heap::layout_of(std::vector<Layout::Member> members) {
    if (auto known = layouts_by_members_.find(members); known != layouts_by_members_.end())
        return *known->second;
    Layout layout{members};
    for (Layout::Member& member : layout.members) {
        size_t stride = size_of(member.cell, member.layout);
        member.offset = std::exchange(layout.size, layout.size + stride * count_elements(member.extents, stride));
        layout.has_text |= member.layout ? member.layout->has_text : member.cell == Cell::text;
        layout.depth = std::max(layout.depth, member.layout ? member.layout->depth + 1 : 1);
    }
    if (layout.size > max_array_bytes || layout.depth > max_depth)
        fault(Fault::no_room_for_dim, "No room for this DIM: a structure has at most {} bytes, and nests {} deep",
              max_array_bytes, max_depth);
    layout.number = uint32_t(layouts_.size() + first_number);
    return *(layouts_by_members_[std::move(members)] = &layouts_.emplace_back(std::move(layout)));
}

// The program can store any number in a cell, so none is trusted.
std::string_view Heap::text(int64_t address) {
    uint32_t number = memory_.read<uint32_t>(address);
    return texts_[number < texts_.size() ? number : 0];
}

void Heap::set_text(int64_t address, std::string_view text) {
    uint32_t number = memory_.read<uint64_t>(address) & UINT32_MAX;
    if (number >= texts_.size() || texts_[number].empty())
        number = 0;
    if (!number && !text.empty()) {
        if (free_texts_.empty()) {
            free_texts_.push_back(uint32_t(texts_.size()));
            texts_.emplace_back();
        }
        number = free_texts_.back();
        free_texts_.pop_back();
    }
    texts_[number] = text;
    if (number && text.empty())
        free_texts_.push_back(std::exchange(number, 0));
    memory_.write(address, number | uint64_t{text.size()} << 32);
}

void Heap::copy(const Packing& to, int64_t from, size_t count) {
    std::vector<std::pair<int64_t, std::string>> texts;
    for_each_text(to.cell, to.layout, count, 0,
                  [&](int64_t offset) { texts.emplace_back(offset, text(from + offset)); });
    for (const auto& each : texts)
        set_text(to.address + each.first, {});
    int64_t size = int64_t(count * to.stride());
    const uint8_t* bytes = memory_.readable(from, size);
    memory_.change(to.address, size, [&](uint8_t* place) { std::memmove(place, bytes, size); });
    for (const auto& [offset, string] : texts) {
        memory_.write(to.address + offset, uint64_t{0});
        set_text(to.address + offset, string);
    }
}

} // namespace tenon::basic
