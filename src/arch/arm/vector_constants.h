// A NEON constant is one byte, and a `cmode` and an `op` that say how it fills an element.
// These functions give all three, placed as in an A32 instruction.
#pragma once

#include "arch/arm/immediates.h"

namespace tenon::arm {

constexpr uint32_t vector_fields(uint32_t byte, uint32_t cmode, bool op) {
    return (byte & 0x80) << 17 | (byte & 0x70) << 12 | (byte & 0xf) | cmode << 8 | op << 5;
}

/// With `op` each bit of the byte fills a byte of the element, and without it the byte itself does.
inline constexpr uint32_t byte_mode = 14;

constexpr uint64_t bytes_from_bits(uint32_t byte) {
    uint64_t mask = 0;
    for (unsigned bit = 0; bit < 8; ++bit)
        mask |= (byte >> bit & 1) * uint64_t{0xff} << 8 * bit;
    return mask;
}

/// The 64 bits that an instruction's constant stands for, before the instruction inverts any.
inline uint64_t expand_vector_constant(uint32_t word) {
    uint64_t byte = bits(word, 24, 1) << 7 | bits(word, 16, 3) << 4 | (word & 15), cmode = bits(word, 8, 4);
    if (cmode == byte_mode)
        return word & 0x20 ? bytes_from_bits(byte) : byte * 0x0101010101010101;
    if (cmode >> 2 == 2)
        return (byte << 4 * (cmode & 2)) * 0x0001000100010001;
    uint64_t half = cmode < 8    ? byte << 4 * (cmode & 6)
                    : cmode < 15 ? ((byte + 1) << 8 * (cmode - 11)) - 1
                                 : std::bit_cast<uint32_t>(float(expand_float(byte)));
    return half * 0x100000001;
}

/// Halves an element whose halves are equal.
constexpr bool fold_element(uint64_t& value, unsigned& element) {
    element /= 2;
    bool repeats = value >> element == (value & low_mask(element));
    value &= low_mask(element);
    return repeats;
}

/// One byte at any place in an element of 16 or 32 bits. The logical instructions have the odd modes.
constexpr std::optional<uint32_t> lone_byte(uint64_t value, unsigned element, bool op, bool logical) {
    for (unsigned byte = 0; byte < element / 8; ++byte)
        if (!(value & ~(uint64_t{0xff} << 8 * byte)))
            return vector_fields(uint32_t(value >> 8 * byte), (element == 16 ? 8 : 0) + 2 * byte + logical, op);
    return std::nullopt;
}

constexpr std::optional<uint32_t> logic_constant(uint64_t value, unsigned element, bool op) {
    if (element == 8)
        value *= 0x101, element = 16;
    do {
        if (std::optional<uint32_t> fields = element < 64 ? lone_byte(value, element, op, true) : std::nullopt)
            return fields;
    } while (element > 16 && fold_element(value, element));
    return std::nullopt;
}

/// The written size is tried first, and then each smaller one that gives the same bits.
constexpr std::optional<uint32_t> exact_move_constant(uint64_t value, unsigned element, bool op) {
    if (uint64_t ones = value & 0x0101010101010101; element == 64 && ones * 0xff == value)
        return op ? std::nullopt
                  : std::optional(vector_fields(uint32_t(ones * 0x0102040810204080 >> 56), byte_mode, true));
    for (; element > 8;) {
        if (std::optional<uint32_t> fields = element < 64 ? lone_byte(value, element, op, false) : std::nullopt)
            return fields;
        if (element == 32 && (value & 0xffff00ff) == 0xff)
            return vector_fields(uint32_t(value >> 8), 12, op);
        if (element == 32 && (value & 0xff00ffff) == 0xffff)
            return vector_fields(uint32_t(value >> 16), 13, op);
        if (!fold_element(value, element))
            return std::nullopt;
    }
    return op ? std::nullopt : std::optional(vector_fields(uint32_t(value), byte_mode, false));
}

/// `op` is set for `vmvn`. A constant that one of the two instructions lacks may fit the other.
constexpr std::optional<uint32_t> move_constant(uint64_t value, unsigned element, bool op, bool is_float) {
    if (is_float)
        if (std::optional<uint32_t> byte = float_immediate(std::bit_cast<float>(uint32_t(value))))
            return vector_fields(*byte, 15, false);
    if (std::optional<uint32_t> fields = exact_move_constant(value, element, op))
        return fields;
    return exact_move_constant(~value & low_mask(element), element, !op);
}

} // namespace tenon::arm
