#include "jit/heap/heap.h"
#include "jit/heap/host_code.h"

#include <cstring>

namespace tenon::jit {
namespace {

std::array<size_t, zone_count + 1> bounds_for(const ByZone<size_t>& sizes) {
    std::array<size_t, zone_count + 1> bounds = {Chunk::stub_area_size};
    for (int zone = 0; zone < zone_count; ++zone)
        bounds[zone + 1] = (bounds[zone] + sizes[zone] + page_size() - 1) & -page_size();
    return bounds;
}

} // namespace

Chunk::Chunk(const Request& request, Pages::Writing writing)
    : is_shared_(!needs_own_chunk(request)), wanted_near_(request.near),
      bounds_(bounds_for(is_shared_ ? shared_sizes : request.sizes)),
      pages({bounds_[constant_zone], bounds_[variable_zone], bounds_[zone_count] + (is_shared_ ? unwind_area_size : 0)},
            writing, request.near) {
    for (int zone = 0; is_shared_ && zone < zone_count; ++zone)
        zones_[zone] = Occupancy(shared_sizes[zone]);
}

bool Chunk::needs_own_chunk(const Request& request) {
    for (int zone = 0; zone < zone_count; ++zone)
        if (request.sizes[zone] > shared_sizes[zone] / 2)
            return true;
    return false;
}

bool Chunk::lies_near(uintptr_t address) const {
    auto reaches = [&](uintptr_t to) {
        return uintptr_t(pages.data()) - (to - near_reach) <= 2 * near_reach - pages.size();
    };
    return reaches(address) ||
           (wanted_near_ && wanted_near_ / near_reach == address / near_reach && !reaches(wanted_near_));
}

bool Chunk::protects(const uint8_t* start, size_t size) const {
    return start >= start_of(code_zone) && uintptr_t(start) + size <= uintptr_t(start_of(variable_zone));
}

bool Chunk::take(const Request& request, Room& room) {
    ByZone<size_t> offsets = {};
    for (int zone = 0; is_shared_ && zone < zone_count; ++zone)
        if (request.sizes[zone] &&
            (offsets[zone] = zones_[zone].find(request.sizes[zone], request.alignments[zone])) == Occupancy::no_room)
            return false;
    for (int zone = 0; zone < zone_count; ++zone) {
        room.starts[zone] = start_of(Zone(zone)) + offsets[zone];
        if (is_shared_ && request.sizes[zone])
            zones_[zone].take(offsets[zone], request.sizes[zone]);
    }
    if (is_shared_ && request.sizes[variable_zone])
        std::memset(room.starts[variable_zone], 0, request.sizes[variable_zone]);
    room.chunk = this;
    room.sizes = request.sizes;
    ++room_count_;
    return true;
}

void Chunk::give_back(const Room& room) {
    for (int zone = 0; is_shared_ && zone < zone_count; ++zone)
        if (room.sizes[zone])
            zones_[zone].give_back(room.starts[zone] - start_of(Zone(zone)), room.sizes[zone]);
    --room_count_;
}

void Chunk::shrink_code(uint8_t* start, size_t size, size_t new_size) {
    size_t kept = Occupancy::granules(new_size) * Occupancy::granule;
    if (is_shared_ && kept < size)
        zones_[code_zone].give_back(start + kept - start_of(code_zone), size - kept);
}

const uint8_t* Chunk::stub_for(uintptr_t destination) {
    if (auto found = stubs_.find(destination); found != stubs_.end())
        return found->second;
    if ((stubs_.size() + 1) * sizeof(Stub) > stub_area_size)
        refuse("the branches in this part of the code heap have had too many distant destinations");
    uint8_t* stub = pages.data() + stubs_.size() * sizeof(Stub);
    pages.write(stub, bytes_of(stub_to(destination)));
    return stubs_[destination] = stub;
}

} // namespace tenon::jit
