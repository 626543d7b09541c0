#include "support/heap.h"

#include <climits>
#include <cstdint>
#include <cstdlib>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

namespace tenon {

void use_huge_heap() {
    constexpr size_t page = 4096, huge_page = 2 << 20;
    // The heap of any thread but the first cannot be larger than 64 MiB. What is never touched costs nothing.
    size_t size = gettid() == getpid() ? 256 << 20 : 60 << 20;
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    char* block = static_cast<char*>(std::malloc(size));
    if (!block)
        return;
    uintptr_t address = reinterpret_cast<uintptr_t>(block);
    madvise(block - address % page, size, MADV_HUGEPAGE);
    std::free(block);
    // The part before the first huge page is taken out of use, for good.
    [[maybe_unused]] static thread_local void* volatile skipped = nullptr;
    skipped = std::malloc(-address % huge_page);
}

} // namespace tenon
