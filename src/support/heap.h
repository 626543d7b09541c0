#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <span>

namespace tenon {

/// For less source than this, clearing one huge page takes longer than the faults that it saves.
inline constexpr size_t smallest_source_for_huge_heap = 200 << 10;

/// For a program that takes much memory and soon exits, whose time would otherwise go largely into faulting that memory
/// in, 4 KiB at a time. Asks for the calling thread's heap in huge pages, and keeps the allocator from giving any back.
/// It changes the whole process, so only a command may ask for it.
void use_huge_heap();

/// Lets one thread take the page faults that another is about to meet in the huge heap.
class PageFetcher {
public:
    static constexpr size_t array_count = 4;

    /// In the thread that fills the arrays. Each span is the room that one has left.
    void expect(const std::array<std::span<const std::byte>, array_count>& spare);
    /// In the other thread. It changes no memory.
    void fetch();

private:
    std::atomic<const std::byte*> wanted_[array_count] = {};
    const std::byte* fetched_[array_count] = {};
};

} // namespace tenon
