// The process's code heap. It is made of chunks, each with a zone for code, one for constants and one for variables.
// What belongs together gets its room from one chunk, so that even AArch64's `adr` reaches from one zone to another.
#pragma once

#include "jit/heap/occupancy.h"
#include "jit/heap/pages.h"

#include <array>
#include <map>
#include <memory>
#include <mutex>

namespace tenon::jit {

enum Zone { code_zone, constant_zone, variable_zone, zone_count };

template <typename T>
using ByZone = std::array<T, zone_count>;

struct Request {
    ByZone<size_t> sizes = {}, alignments = {1, 1, 1};
    /// An address to be near, or 0.
    uintptr_t near = 0;
    /// Whether a debugger or a profiler is to work on the code.
    bool is_observed = false;
};

struct Room {
    class Chunk* chunk = nullptr;
    ByZone<uint8_t*> starts = {};
    ByZone<size_t> sizes = {};
};

class Chunk {
public:
    /// The zones of a chunk that many share. With the stubs before them they make a megabyte.
    static constexpr ByZone<size_t> shared_sizes = {448 << 10, 256 << 10, 256 << 10};
    static constexpr size_t stub_area_size = 64 << 10, unwind_area_size = 256 << 10;

    /// A shared chunk, unless the request is large.
    Chunk(const Request& request, Pages::Writing writing);

    static bool needs_own_chunk(const Request& request);
    bool is_shared() const { return is_shared_; }
    bool is_empty() const { return room_count_ == 0; }
    /// Also true if it was meant to be, but there was no room: another chunk would do no better.
    bool lies_near(uintptr_t address) const;
    uint8_t* start_of(Zone zone) const { return pages.data() + bounds_[zone]; }
    /// Whether these bytes are in the zone of code or of constants.
    bool protects(const uint8_t* start, size_t size) const;
    /// Writable memory after a shared chunk's zones.
    uint8_t* unwind_area() const { return start_of(zone_count); }

    /// False if something does not fit.
    bool take(const Request& request, Room& room);
    void give_back(const Room& room);
    void shrink_code(uint8_t* start, size_t size, size_t new_size);
    /// Code that jumps to an address. It lasts as long as the chunk, since a thread may be in it at any time.
    const uint8_t* stub_for(uintptr_t destination);

private:
    bool is_shared_;
    uintptr_t wanted_near_;
    std::array<size_t, zone_count + 1> bounds_;
    ByZone<Occupancy> zones_;
    size_t room_count_ = 0;
    std::map<uintptr_t, const uint8_t*> stubs_;

public:
    Pages pages;
    /// Whatever has told the unwinder of `unwind_area`. It goes before the pages do.
    std::shared_ptr<void> unwind_index;
};

/// The heap, locked for as long as this object lives. Chunks may be used only meanwhile.
class LockedHeap {
public:
    LockedHeap();

    /// The variables are zero.
    Room allocate(const Request& request);
    void release(const Room& room) noexcept;
    /// Null if the heap does not have the address.
    Chunk* chunk_at(const void* address) const;

private:
    struct State;

    static State& state();
    Chunk& add_chunk(const Request& request, Pages::Writing writing);

    State& state_;
    std::lock_guard<std::mutex> lock_;
};

/// A Room that is given back with this object.
class OwnedRoom : public Room {
public:
    explicit OwnedRoom(const Request& request) : Room(LockedHeap().allocate(request)) {}
    OwnedRoom(OwnedRoom&& other) noexcept : Room(other) { other.chunk = nullptr; }
    ~OwnedRoom() {
        if (chunk)
            LockedHeap().release(*this);
    }
};

} // namespace tenon::jit
