// The map of what went where. Size tools parse it, so it has GNU ld's lines and columns.
#pragma once

#include "link/context.h"

#include <unordered_map>

namespace tenon::linker {

class MapText {
public:
    explicit MapText(Link& given);

    std::string address(uint64_t value) const;
    /// `left`, and then blanks up to `column`. What is too long for that gets a line of its own.
    void pad(std::string_view left, size_t column);
    /// The start of a section's line.
    void extent(std::string_view name, uint64_t start, uint64_t size);
    std::string_view name_of(const File& file) const;

    Link& link;
    std::string text;

private:
    std::unordered_map<const File*, std::string> thin_paths_;
};

/// Why files were linked, the common symbols, what was discarded, and the memory regions.
void write_map_summary(MapText& map);
/// The script, with what each command placed.
void write_map_layout(MapText& map);

/// Such as `puts@@GLIBC_2.2.5`.
std::string name_with_version(const Link& link, const Symbol& symbol);

} // namespace tenon::linker
