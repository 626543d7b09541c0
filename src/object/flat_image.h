// Memory images with no container: plain bytes, and Intel HEX.
#pragma once

#include "support/limits.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tenon {

struct ImageChunk {
    uint64_t address = 0;
    std::span<const uint8_t> bytes;
    /// For messages, such as a section's name.
    std::string_view name = {};
};

/// The bytes from the lowest address to the highest, with zeros in the gaps. The chunks may be in any order.
/// Throws an Error that names both chunks if two overlap, or if a gap is wider than a 64th of the limit on
/// `section_size`, as that between flash and RAM is.
std::vector<uint8_t> flat_binary(std::span<const ImageChunk> chunks, const Limits& limits);

/// Intel HEX records, with a start address if there is one. Throws if chunks overlap or lie past 4 GiB.
std::string intel_hex(std::span<const ImageChunk> chunks, std::optional<uint64_t> entry = std::nullopt);

} // namespace tenon
