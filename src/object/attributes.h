// Build attributes: what an object says about the processor and the conventions that it was made for. Each vendor
// keeps its own in a section, as a list of tags and values.
#pragma once

#include "support/byte_buffer.h"
#include "tenon/object.h"

#include <map>

namespace tenon {

struct Attribute {
    uint64_t number = 0;
    std::string text = {};
};

/// By tag.
using Attributes = std::map<uint64_t, Attribute>;

struct AttributeScheme {
    /// The only tag that can have both a number and a text.
    static constexpr uint64_t compatibility_tag = 32;

    std::string_view section_name;
    SectionKind section_kind;
    std::string_view vendor;
    bool (*has_text)(uint64_t tag) = [](uint64_t tag) { return tag % 2 == 1; };
    /// A tag that means something by being there, even with no value.
    uint64_t marker_tag = 0;
    /// The tags that say how the rest is to be read, and so come first.
    std::span<const uint8_t> leading_tags = {};

    bool has_number(uint64_t tag) const { return tag == compatibility_tag || !has_text(tag); }

    /// Removes those that say no more than their absence would.
    void drop_defaults(Attributes& attributes) const;
    /// The section's bytes.
    ByteBuffer write(Attributes attributes) const;
    /// Adds what the section says of the whole file. False if it is corrupt.
    bool read(std::span<const uint8_t> section, Attributes& attributes) const;
};

} // namespace tenon
