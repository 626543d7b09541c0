#include "support/heap.h"

#include <climits>
#include <cstdint>
#include <cstdlib>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>

namespace tenon {

constexpr size_t base_page = 4096, huge_page = 2 << 20;

void use_huge_heap() {
    // The heap of any thread but the first cannot be larger than 64 MiB. What is never touched costs nothing.
    size_t size = gettid() == getpid() ? 256 << 20 : 60 << 20;
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    char* block = static_cast<char*>(std::malloc(size));
    if (!block)
        return;
    uintptr_t address = reinterpret_cast<uintptr_t>(block);
    madvise(block - address % base_page, size, MADV_HUGEPAGE);
    std::free(block);
    // The part before the first huge page is taken out of use, for good.
    [[maybe_unused]] static thread_local void* volatile skipped = nullptr;
    skipped = std::malloc(-address % huge_page);
}

void PageFetcher::expect(const std::array<std::span<const std::byte>, array_count>& spare) {
    constexpr size_t lead = 3 * huge_page / 4;
    for (size_t i = 0; i < array_count; ++i)
        if (spare[i].size() > lead + huge_page / 4) { // With less, the array is small, or will soon move.
            const std::byte* ahead = spare[i].data() + lead;
            wanted_[i].store(ahead - reinterpret_cast<uintptr_t>(ahead) % huge_page, std::memory_order_relaxed);
        }
}

void PageFetcher::fetch() {
    for (size_t i = 0; i < array_count; ++i)
        if (const std::byte* wanted = wanted_[i].load(std::memory_order_relaxed);
            std::exchange(fetched_[i], wanted) != wanted)
            madvise(const_cast<std::byte*>(wanted), huge_page, MADV_POPULATE_WRITE);
}

} // namespace tenon
