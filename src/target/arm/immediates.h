// The ways in which ARM squeezes a constant into an instruction.
#pragma once

#include "support/bits.h"
#include "target/float_immediate.h"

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

/// Twelve bits as Thumb-2 scatters them, `i:imm3:imm8`, with the first halfword in the upper half.
constexpr uint32_t thumb_immediate12(uint32_t value) {
    return (value & 0x800) << 15 | (value & 0x700) << 4 | (value & 0xff);
}

/// A wide Thumb instruction is stored as two halfwords, the upper one first.
constexpr uint32_t swap_halves(uint32_t word) { return std::rotl(word, 16); }

} // namespace tenon::arm
