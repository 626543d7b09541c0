#include "jit/heap/heap.h"

#include "jit/heap/host_code.h"

#include <pthread.h>
#include <utility>

namespace tenon::jit {

struct LockedHeap::State {
    std::mutex lock;
    bool aliases_work = host_can_run_code && Pages::aliases_work();
    size_t largest_alignment = page_size();
    /// In order of address.
    std::vector<std::unique_ptr<Chunk>> chunks;
    /// Where the next search for room starts.
    size_t current = 0;
    /// The chunk that became empty last is kept, so that adding and freeing one function makes no system calls.
    Chunk* spare = nullptr;

    auto first_after(const void* address) {
        return std::ranges::upper_bound(chunks, address, std::less<>(),
                                        [](const auto& chunk) -> const void* { return chunk->pages.data(); });
    }
};

// It is never destroyed, so code can be freed and run until the process ends.
LockedHeap::State& LockedHeap::state() {
    static State* const heap = [] {
        static State* const made = new State;
        auto before_fork = [] {
            made->lock.lock();
            for (const auto& chunk : made->chunks)
                chunk->pages.note_fork();
        };
        auto after_fork = [] { made->lock.unlock(); };
        if (pthread_atfork(before_fork, after_fork, after_fork) != 0)
            throw std::bad_alloc();
        return made;
    }();
    return *heap;
}

LockedHeap::LockedHeap() : state_(state()), lock_(state_.lock) {}

Room LockedHeap::allocate(const Request& request) {
    if (!host_can_run_code)
        refuse("code can be run only on x86-64, AArch64 and RISC-V 64 hosts");
    for (int zone = 0; zone < zone_count; ++zone) {
        if (request.sizes[zone] > size_t{1} << 31)
            refuse("code, constants and variables can each take at most 2 GiB");
        if (!std::has_single_bit(request.alignments[zone]) || request.alignments[zone] > state_.largest_alignment)
            refuse("an alignment must be a power of two, and at most the size of a page");
    }
    auto writing =
        state_.aliases_work && !request.is_observed ? Pages::Writing::through_alias : Pages::Writing::by_replacing;
    Room room;
    size_t count = Chunk::needs_own_chunk(request) ? 0 : state_.chunks.size();
    for (size_t tried = 0, &at = state_.current; tried < count; ++tried, ++at) {
        at = at < count ? at : 0;
        if (Chunk& chunk = *state_.chunks[at]; chunk.is_shared() && chunk.pages.writing() == writing &&
                                               (!request.near || chunk.lies_near(request.near)) &&
                                               chunk.take(request, room))
            return room;
    }
    add_chunk(request, writing).take(request, room);
    return room;
}

Chunk& LockedHeap::add_chunk(const Request& request, Pages::Writing writing) {
    auto chunk = std::make_unique<Chunk>(request, writing);
    auto place = state_.first_after(chunk->pages.data());
    state_.current = place - state_.chunks.begin();
    return **state_.chunks.insert(place, std::move(chunk));
}

void LockedHeap::release(const Room& room) noexcept {
    room.chunk->give_back(room);
    if (!room.chunk->is_empty() || room.chunk == state_.spare)
        return;
    Chunk* unwanted = room.chunk->is_shared() ? std::exchange(state_.spare, room.chunk) : room.chunk;
    if (unwanted && unwanted->is_empty())
        state_.chunks.erase(state_.first_after(unwanted->pages.data()) - 1);
}

Chunk* LockedHeap::chunk_at(const void* address) const {
    auto after = state_.first_after(address);
    Chunk* chunk = after == state_.chunks.begin() ? nullptr : after[-1].get();
    return chunk && uintptr_t(address) - uintptr_t(chunk->pages.data()) < chunk->pages.size() ? chunk : nullptr;
}

} // namespace tenon::jit
