#pragma once

#include <cstddef>

namespace tenon {

/// For less source than this, clearing one huge page takes longer than the faults that it saves.
inline constexpr size_t smallest_source_for_huge_heap = 200 << 10;

/// For a program that takes much memory and soon exits, whose time would otherwise go largely into faulting that memory
/// in, 4 KiB at a time. Asks for the calling thread's heap in huge pages, and keeps the allocator from giving any back.
/// It changes the whole process, so only a command may ask for it.
void use_huge_heap();

} // namespace tenon
