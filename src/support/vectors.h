// Looks at sixteen bytes of text at once, where a loop over them would mispredict its end.
#pragma once

#include "support/bits.h"

#include <array>
#include <cstddef>

#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace tenon {

using ByteVector = uint8_t __attribute__((vector_size(16)));
using WordVector = uint64_t __attribute__((vector_size(16)));

/// A bit for each byte of a comparison's result.
inline uint32_t bits_of(decltype(ByteVector() == 0) found) {
#if defined(__SSE2__)
    return static_cast<uint32_t>(_mm_movemask_epi8(__m128i(found)));
#elif defined(__aarch64__)
    uint8x16_t weighted = uint8x16_t(found) & uint8x16_t{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    return uint32_t{vaddv_u8(vget_low_u8(weighted))} | uint32_t{vaddv_u8(vget_high_u8(weighted))} << 8;
#else
    uint32_t set = 0;
    for (int i = 0; i < 16; ++i)
        set |= (found[i] & 1) << i;
    return set;
#endif
}

/// Which bytes are from `low` to `high`. It is put as a signed comparison, which is one instruction everywhere.
inline auto are_between(ByteVector bytes, uint8_t low, uint8_t high) {
    using Signed = int8_t __attribute__((vector_size(16)));
    return Signed(bytes + uint8_t(127 - high)) > int8_t(126 - (high - low));
}

inline constexpr std::array<uint8_t, 96> ones_then_zeros = [] {
    std::array<uint8_t, 96> bytes{};
    for (size_t i = 0; i < 48; ++i)
        bytes[i] = 0xff;
    return bytes;
}();

/// Points to `count` bytes of ones, followed by zeros up to 48 bytes.
inline const uint8_t* mask_of_first(size_t count) { return ones_then_zeros.data() + 48 - count; }

/// The number that one to eight decimal digits spell. Eight bytes from `digits` must be readable.
inline uint32_t short_decimal(const char* digits, size_t count) {
    // Neighbouring digits are joined into pairs, then fours, then one number.
    uint64_t values = (load<uint64_t>(digits) << (64 - 8 * count)) & 0x0f0f0f0f0f0f0f0f;
    values = (values * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ff;
    values = (values * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
    return values * (uint64_t{10'000} << 32 | 1) >> 32;
}

} // namespace tenon
