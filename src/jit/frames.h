// Reads an `.eh_frame` section: the rules by which an unwinder steps out of each function.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace tenon::jit {

/// How the table stores an address.
struct PointerEncoding {
    static constexpr uint8_t absolute = 0, signed32 = 0x0b, from_place = 0x10, indirect = 0x80, omitted = 0xff;
};

/// What functions have in common: DWARF's CIE.
struct FrameFamily {
    uint8_t version = 1;
    std::string_view augmentation;
    /// The units of code and of data, and the column of the return address.
    std::span<const uint8_t> units;
    uint8_t address_encoding = PointerEncoding::absolute, handlers_encoding = PointerEncoding::omitted,
            personality_encoding = PointerEncoding::omitted;
    uint64_t personality = 0;
    std::span<const uint8_t> rules;
};

/// One function: DWARF's FDE.
struct Frame {
    const uint8_t* record;
    FrameFamily family;
    uint64_t start = 0, size = 0;
    /// The address of the table of exception handlers, or 0.
    uint64_t handlers = 0;
    std::span<const uint8_t> rules = {};
};

/// Addresses mean something only if the table is relocated and in its place. Throws an Error.
void read_frames(std::span<const uint8_t> table, std::vector<Frame>& frames);

} // namespace tenon::jit
