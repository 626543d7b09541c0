// Build attributes: what an object says about the processor and the conventions that it was made for.
#pragma once

#include "link/context.h"

#include <map>

namespace tenon::linker {

struct Attribute {
    uint64_t number = 0;
    std::string text = {};
};

struct Attributes {
    const ObjectFile* file = nullptr;
    std::map<uint64_t, Attribute> by_tag = {};

    uint64_t number(uint64_t tag) const { return by_tag.contains(tag) ? by_tag.at(tag).number : 0; }
};

struct AttributeScheme {
    SectionKind section_type;
    std::string_view section_name, vendor;
    bool (*has_text)(uint64_t tag);
    bool (*has_number)(uint64_t tag);
};

/// The attributes of each object that has any. Their sections are dropped.
std::vector<Attributes> take_attributes(Link& link, const AttributeScheme& scheme);
/// Adds the one section that the output has instead.
void put_attributes(Link& link, const AttributeScheme& scheme, const Attributes& merged);

} // namespace tenon::linker
