// The ways in which ARM squeezes a constant into an instruction.
#pragma once

#include "support/bits.h"
#include "tenon/detail/float_immediate.h"

#include <cmath>
#include <optional>

namespace tenon::arm {

/// Expressions have 64 bits, in which the complement of a number such as 0xff000000 lies below the signed range.
constexpr bool fits_with_complement(int64_t value, unsigned bits) {
    return bits >= 64 || uint64_t(value >> bits) + 1 <= 1;
}

/// A32 has no room for a 32-bit constant, so it stores eight bits and an even rotation.
/// The smallest rotation wins, as the architecture requires.
constexpr std::optional<uint32_t> rotated_immediate(uint32_t value) {
    for (int rotation = 0; rotation < 16; ++rotation)
        if (uint32_t byte = std::rotl(value, 2 * rotation); byte <= 0xff)
            return rotation << 8 | byte;
    return std::nullopt;
}

constexpr uint32_t expand_rotated(uint32_t field) { return std::rotr(field & 0xff, 2 * int(bits(field, 8, 4))); }

/// Thumb-2 stores a byte that is repeated in a pattern, or shifted left by any amount.
constexpr std::optional<uint32_t> modified_immediate(uint32_t value) {
    if (value <= 0xff)
        return value;
    int shift = std::bit_width(value) - 8;
    if (std::countr_zero(value) >= shift)
        return (32 - shift) << 7 | (value >> shift & 0x7f);
    uint32_t low = value & 0xff, high = value >> 24;
    if (value == low * 0x00010001)
        return 0x100 | low;
    if (value == high * 0x01000100)
        return 0x200 | high;
    if (value == low * 0x01010101)
        return 0x300 | low;
    return std::nullopt;
}

constexpr uint32_t expand_modified(uint32_t field) {
    constexpr uint32_t patterns[] = {1, 0x00010001, 0x01000100, 0x01010101};
    return field >> 10 ? std::rotr((field & 0x7f) | 0x80, int(field >> 7)) : (field & 0xff) * patterns[field >> 8];
}

/// The reverse of `float_immediate`.
inline double expand_float(unsigned byte) {
    return std::ldexp((byte & 0x80 ? -1.0 : 1.0) * double(16 + (byte & 15)), int((byte >> 4 & 7) ^ 4) - 7);
}

/// Twelve bits as Thumb-2 scatters them, `i:imm3:imm8`, with the first halfword in the upper half.
constexpr uint32_t thumb_immediate12(uint32_t value) {
    return (value & 0x800) << 15 | (value & 0x700) << 4 | (value & 0xff);
}

/// A wide Thumb instruction is stored as two halfwords, the upper one first.
constexpr uint32_t swap_halves(uint32_t word) { return std::rotl(word, 16); }

} // namespace tenon::arm
