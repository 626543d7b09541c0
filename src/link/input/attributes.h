// A target merges the objects' build attributes by its own rules. These take them out, and put the result in.
#pragma once

#include "link/context.h"
#include "object/attributes.h"

namespace tenon::linker {

struct FileAttributes {
    const ObjectFile* file = nullptr;
    Attributes by_tag = {};

    uint64_t number(uint64_t tag) const { return by_tag.contains(tag) ? by_tag.at(tag).number : 0; }
};

/// The attributes of each object that has any. Their sections are dropped.
std::vector<FileAttributes> take_attributes(Link& link, const AttributeScheme& scheme);
/// Adds the one section that the output has instead.
void put_attributes(Link& link, const AttributeScheme& scheme, const Attributes& merged);

} // namespace tenon::linker
