#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace tenon {

template <typename T>
[[gnu::noinline]] void grow_ahead(std::vector<T>& values) {
    // Room that is never touched costs nothing only where it spans whole huge pages.
    size_t size = values.size(), factor = size < 1 << 9 ? 4 : size < 1 << 15 || size >= 1 << 20 ? 2 : 16;
    values.reserve(std::max<size_t>(2, factor * size));
}

/// `emplace_back()` for a vector that may get long. It grows in larger steps, since each copy touches new memory.
///
/// The caller sets the fields in place. An element that is put together first is stored in parts and then loaded whole,
/// which stalls the processor for longer than all the rest takes.
template <typename T>
[[gnu::always_inline]] inline T& push_new(std::vector<T>& values) {
    if (values.size() == values.capacity()) [[unlikely]]
        grow_ahead(values);
    if (values.size() == values.capacity())
        __builtin_unreachable();
    return values.emplace_back();
}

/// The memory that the vector has and has not used yet.
template <typename T>
std::span<const std::byte> spare_room(const std::vector<T>& values) {
    return std::as_bytes(std::span(values.data() + values.size(), values.capacity() - values.size()));
}

} // namespace tenon
