#pragma once

#include <algorithm>
#include <vector>

namespace tenon {

template <typename T>
[[gnu::noinline]] void grow_ahead(std::vector<T>& values) {
    size_t size = values.size();
    values.reserve(std::max<size_t>(2, size * (size < 1 << 15 ? 4 : size < 1 << 20 ? 16 : 2)));
}

/// `emplace_back()` for a vector that may get long. It grows in larger steps, since memory that is never touched costs
/// nothing, while each copy touches new memory.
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

} // namespace tenon
