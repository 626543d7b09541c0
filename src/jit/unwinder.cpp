#include "jit/unwinder.h"

#include "support/bits.h"
#include "support/error.h"

// Both unwinders have these, for code that belongs to no loaded file.
extern "C" void __register_frame(const void* record);
extern "C" void __deregister_frame(const void* record);
extern "C" const void* _Unwind_Find_FDE(const void* address, void* bases);

namespace tenon::jit {
namespace {

/// A CIE with no rules, whose functions have absolute addresses.
struct PlainFamily {
    uint32_t length = 12, id = 0;
    uint8_t version = 1, augmentation = 0, code_unit = 1, data_unit = 1, return_column = 0, no_rules[3] = {};
};

/// An FDE with no rules.
struct Slot {
    void belong_to(const void* family) { to_family = int32_t(uintptr_t(&to_family) - uintptr_t(family)); }

    uint32_t length = 28;
    int32_t to_family = 0;
    uint64_t start = 0, size = 0;
    uint8_t extra_size = 7, handlers[7] = {};
};

template <size_t count>
struct SlotTable {
    /// The slots are empty, and this far apart.
    SlotTable(uintptr_t start, size_t step) {
        for (size_t i = 0; i < count; ++i) {
            slots[i].belong_to(&family);
            slots[i].start = start + i * step;
        }
    }

    PlainFamily family;
    Slot slots[count];
    uint32_t end = 0;
};

bool unwinder_knows(uintptr_t address) {
    void* bases[4];
    return _Unwind_Find_FDE(reinterpret_cast<void*>(address), bases);
}

enum class Unwinder { reads_tables_in_place, indexes_tables, takes_single_records };

// The symbols do not tell, least of all in a static program, so it is given a table and asked what it knows.
Unwinder identify_unwinder() {
    char pretended_code[32] = {};
    SlotTable<2> table(uintptr_t(pretended_code), 8);
    Slot& second = table.slots[1];
    table.slots[0].size = second.size = 8;
    __register_frame(table.slots);
    bool knows_second = unwinder_knows(second.start + 4);
    second.size = 24;
    bool sees_change = unwinder_knows(second.start + 20);
    second.size = 8;
    __deregister_frame(table.slots);
    return sees_change    ? Unwinder::reads_tables_in_place
           : knows_second ? Unwinder::indexes_tables
                          : Unwinder::takes_single_records;
}

Unwinder unwinder() {
    static const Unwinder kind = identify_unwinder();
    return kind;
}

/// A module owns one slot for each this many bytes of its code.
constexpr size_t code_per_slot = 64;

// Other threads search the row meanwhile, for functions of other modules. All that such a search needs from a
// module's slots is that each lies within the module's code.
class ChunkSlots {
public:
    explicit ChunkSlots(const Chunk& chunk)
        : code_(uintptr_t(chunk.start_of(code_zone))), table_(*new (chunk.unwind_area()) Table(code_, code_per_slot)) {
        landmark().size = 1;
        __register_frame(table_.slots);
        wait_for_searches(); // The first search sorts the table, which has to happen while it is in order.
    }
    ChunkSlots(const ChunkSlots&) = delete;
    ~ChunkSlots() { __deregister_frame(table_.slots); }

    static ChunkSlots& of(Chunk& chunk) {
        if (!chunk.unwind_index)
            chunk.unwind_index = std::make_shared<ChunkSlots>(chunk);
        return *static_cast<ChunkSlots*>(chunk.unwind_index.get());
    }

    /// `frames` are in order of address.
    void fill(const Room& room, std::span<const Frame> frames, std::span<const uint8_t* const> families) {
        std::span<Slot> slots = slots_of(room);
        for (size_t i = 0; i < slots.size(); ++i)
            slots[i].start =
                i < frames.size() ? frames[i].start : uintptr_t(room.starts[code_zone]) + room.sizes[code_zone];
        wait_for_searches();
        for (size_t i = 0; i < frames.size(); ++i) {
            slots[i].belong_to(families[i]);
            store(slots[i].handlers,
                  int32_t(frames[i].handlers ? frames[i].handlers - uintptr_t(slots[i].handlers) : 0));
            slots[i].size = frames[i].size;
        }
    }

    void clear(const Room& room) {
        for (Slot& slot : slots_of(room))
            slot.size = 0;
        wait_for_searches();
        for (Slot& slot : slots_of(room))
            slot.start = code_ + (&slot - table_.slots) * code_per_slot;
    }

private:
    static constexpr size_t slot_count = Chunk::shared_sizes[code_zone] / code_per_slot;
    using Table = SlotTable<slot_count + 1>;
    static_assert(sizeof(Table) <= Chunk::unwind_area_size);

    std::span<Slot> slots_of(const Room& room) {
        return {table_.slots + (uintptr_t(room.starts[code_zone]) - code_) / code_per_slot,
                room.sizes[code_zone] / code_per_slot};
    }
    /// A slot past the code, which a search always finds.
    Slot& landmark() { return table_.slots[slot_count]; }
    // Searches take turns, so after ours none can join a slot's old start to its new size.
    void wait_for_searches() { unwinder_knows(landmark().start); }

    uintptr_t code_;
    Table& table_;
};

// A CIE with all of a function's rules, and the encodings that a slot has.
void append_own_family(std::vector<uint8_t>& bytes, const Frame& frame) {
    const FrameFamily& family = frame.family;
    auto add = [&](std::span<const uint8_t> more) { bytes.insert(bytes.end(), more.begin(), more.end()); };
    std::string letters = "zR";
    std::vector<uint8_t> extra = {PointerEncoding::absolute};
    if (family.personality_encoding != PointerEncoding::omitted) {
        letters += 'P';
        extra.resize(10, family.personality_encoding & PointerEncoding::indirect);
        store(&extra[2], family.personality);
    }
    if (family.handlers_encoding != PointerEncoding::omitted) {
        letters += 'L';
        extra.push_back((family.handlers_encoding & PointerEncoding::indirect) | PointerEncoding::from_place |
                        PointerEncoding::signed32);
    }
    for (char mark : {'S', 'B', 'G'})
        letters.append(family.augmentation.find(mark) != std::string_view::npos, mark);

    size_t start = bytes.size();
    bytes.resize(start + 8);
    bytes.push_back(family.version);
    bytes.insert(bytes.end(), letters.c_str(), letters.c_str() + letters.size() + 1);
    add(family.units);
    bytes.push_back(uint8_t(extra.size()));
    add(extra);
    add(family.rules);
    add(frame.rules);
    bytes.resize(align_up(bytes.size(), 4));
    store(&bytes[start], uint32_t(bytes.size() - start - 4));
}

void fill_slots(const Room& room, std::vector<Frame>& frames, uint8_t* spare_constants) {
    std::ranges::sort(frames, {}, &Frame::start);
    std::vector<uint8_t> bytes;
    std::vector<const uint8_t*> families;
    for (const Frame& frame : frames) {
        if (frame.handlers && !fits_signed(int64_t(frame.handlers - frame.start), 31))
            fail({}, "a function's exception handlers lie outside its object");
        families.push_back(spare_constants + bytes.size());
        append_own_family(bytes, frame);
    }
    if (frames.size() > room.sizes[code_zone] / code_per_slot ||
        spare_constants + bytes.size() > room.starts[constant_zone] + room.sizes[constant_zone])
        fail({}, "relocations change the shape of section `.eh_frame`");
    LockedHeap heap;
    room.chunk->pages.write(spare_constants, bytes);
    ChunkSlots::of(*room.chunk).fill(room, frames, families);
}

} // namespace

size_t prepare_for_frames(Request& request, std::span<const Frame> frames) {
    if (frames.empty() || unwinder() != Unwinder::reads_tables_in_place || Chunk::needs_own_chunk(request))
        return 0;
    size_t &size = request.sizes[code_zone], &alignment = request.alignments[code_zone];
    size = std::max<size_t>(align_up(size, code_per_slot), frames.size() * code_per_slot);
    alignment = std::max(alignment, code_per_slot);
    std::vector<uint8_t> families;
    for (size_t i = 0; i < frames.size() && families.size() <= Chunk::shared_sizes[constant_zone]; ++i)
        append_own_family(families, frames[i]);
    return families.size();
}

UnwindRegistration::UnwindRegistration(const Room& room, std::span<const std::span<const uint8_t>> tables,
                                       uint8_t* spare_constants)
    : room_(room) {
    std::vector<Frame> frames;
    std::vector<const uint8_t*> records;
    for (std::span<const uint8_t> table : tables) {
        size_t first = frames.size();
        read_frames(table, frames);
        for (size_t i = first; i < frames.size(); ++i)
            if (i == first || unwinder() == Unwinder::takes_single_records)
                records.push_back(frames[i].record);
    }
    std::erase_if(frames, [](const Frame& frame) { return frame.size == 0; });
    for (const Frame& frame : frames)
        if (uint64_t offset = frame.start - uintptr_t(room.starts[code_zone]);
            offset > room.sizes[code_zone] || frame.size > room.sizes[code_zone] - offset)
            fail({}, "section `.eh_frame` has rules for something that is not this object's code");
    if (frames.empty())
        return;
    uses_slots_ = unwinder() == Unwinder::reads_tables_in_place && room.chunk->is_shared();
    if (uses_slots_)
        fill_slots(room, frames, spare_constants);
    else
        registered_ = std::move(records);
    for (const uint8_t* record : registered_)
        __register_frame(record);
}

UnwindRegistration::~UnwindRegistration() {
    for (const uint8_t* record : registered_)
        __deregister_frame(record);
    if (LockedHeap heap; uses_slots_)
        ChunkSlots::of(*room_.chunk).clear(room_);
}

} // namespace tenon::jit
