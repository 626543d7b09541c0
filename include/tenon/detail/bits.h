// Bit fields and little-endian memory.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

/// For code that shrinks to little once its constant arguments are folded in. Unoptimised, it would only swell.
#ifdef __OPTIMIZE__
#define TENON_INLINE [[gnu::always_inline]] inline
#else
#define TENON_INLINE inline
#endif

namespace tenon {

static_assert(std::endian::native == std::endian::little, "tenon runs on little-endian hosts");

constexpr uint64_t low_mask(unsigned width) { return width >= 64 ? ~uint64_t{0} : (uint64_t{1} << width) - 1; }

/// The `width` bits of `value` that start at bit `from`.
constexpr uint64_t bits(uint64_t value, unsigned from, unsigned width) { return value >> from & low_mask(width); }

constexpr int64_t sign_extend(uint64_t value, unsigned width) {
    return static_cast<int64_t>(value << (64 - width)) >> (64 - width);
}

constexpr bool fits_signed(int64_t value, unsigned width) { return sign_extend(uint64_t(value), width) == value; }
constexpr bool fits_unsigned(int64_t value, unsigned width) { return (uint64_t(value) & ~low_mask(width)) == 0; }
constexpr bool fits_either(int64_t value, unsigned width) {
    return fits_signed(value, width) || fits_unsigned(value, width);
}

/// `alignment` is a power of two.
constexpr uint64_t align_up(uint64_t value, uint64_t alignment) { return (value + alignment - 1) & ~(alignment - 1); }

/// Source arithmetic wraps, as a processor's does.
constexpr int64_t wrapping_add(int64_t a, int64_t b) { return static_cast<int64_t>(uint64_t(a) + uint64_t(b)); }
constexpr int64_t wrapping_subtract(int64_t a, int64_t b) { return static_cast<int64_t>(uint64_t(a) - uint64_t(b)); }
constexpr int64_t wrapping_multiply(int64_t a, int64_t b) { return static_cast<int64_t>(uint64_t(a) * uint64_t(b)); }

template <typename T>
T load(const void* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <typename T>
void store(void* to, T value) {
    std::memcpy(to, &value, sizeof value);
}

/// `size` is 0 to 8.
inline uint64_t load_sized(const void* from, unsigned size) {
    if (size == 4)
        return load<uint32_t>(from);
    if (size == 8)
        return load<uint64_t>(from);
    if (size == 2)
        return load<uint16_t>(from);
    uint64_t value = 0;
    for (unsigned i = 0; i < size; ++i)
        value |= uint64_t{static_cast<const uint8_t*>(from)[i]} << 8 * i;
    return value;
}

inline void store_sized(void* to, uint64_t value, unsigned size) {
    if (size == 4)
        return store(to, static_cast<uint32_t>(value));
    if (size == 8)
        return store(to, value);
    if (size == 2)
        return store(to, static_cast<uint16_t>(value));
    for (unsigned i = 0; i < size; ++i)
        static_cast<uint8_t*>(to)[i] = static_cast<uint8_t>(value >> 8 * i);
}

} // namespace tenon
