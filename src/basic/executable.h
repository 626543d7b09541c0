// Small Linux programs whose parts have fixed addresses: the runner, and what SAVE writes.
#pragma once

#include "tenon/target.h"

#include <span>
#include <string>
#include <vector>

namespace tenon::basic {

struct Segment {
    int64_t address;
    bool is_code;
    std::span<const uint8_t> bytes;
    /// Instead of bytes.
    int64_t zeros = 0;
};

/// Assembles GNU source that needs no relocations.
std::vector<uint8_t> assemble_text(Target target, const std::string& source);

/// The segments are in rising order, and share no page unless they are of one kind.
std::vector<uint8_t> link_segments(Target target, std::span<const Segment> segments, int64_t entry, int64_t page_size);

} // namespace tenon::basic
