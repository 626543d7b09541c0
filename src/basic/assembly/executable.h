// Small Linux programs whose parts have fixed addresses: the runner, and what SAVE writes.
#pragma once

#include "tenon/target.h"

#include <map>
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

/// The names in the C library whose addresses the loader is to store, by where.
using Imports = std::map<int64_t, std::string>;

/// The segments share no page unless they are of one kind. With `imports`, the program is a dynamic one.
std::vector<uint8_t> link_segments(Target target, std::vector<Segment> segments, int64_t entry, int64_t page_size,
                                   const Imports& imports = {});

} // namespace tenon::basic
