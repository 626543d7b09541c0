#pragma once

#include "tenon/detail/bits.h"

#include <optional>

namespace tenon {

/// The eight bits in which ARM and AArch64 hold a constant: a sign, three bits of exponent and four of fraction.
constexpr std::optional<uint32_t> float_immediate(double value) {
    uint64_t pattern = std::bit_cast<uint64_t>(value);
    uint64_t exponent = bits(pattern, 52, 11);
    if (bits(pattern, 0, 48) || exponent < 1020 || exponent > 1027)
        return std::nullopt;
    return bits(pattern, 63, 1) << 7 | bits(pattern, 48, 7);
}

/// The constant again.
constexpr double float_immediate_value(uint32_t stored) {
    uint64_t high_exponent = stored & 0x40 ? 0x7f : 0x80;
    return std::bit_cast<double>(bits(stored, 7, 1) << 63 | high_exponent << 55 | bits(stored, 0, 7) << 48);
}

} // namespace tenon
