// A section is a version, and then a part for each vendor. A vendor's part has a part for each scope. The size of
// a part counts its own header.
#include "object/attributes.h"

#include "support/byte_reader.h"

namespace tenon {
namespace {

constexpr uint8_t attributes_version = 'A', whole_file_scope = 1;
constexpr unsigned size_field = 4, scope_header = 1 + size_field;

} // namespace

void AttributeScheme::drop_defaults(Attributes& attributes) const {
    std::erase_if(attributes, [&](const auto& entry) {
        return entry.first != marker_tag && !entry.second.number && entry.second.text.empty();
    });
}

ByteBuffer AttributeScheme::write(Attributes attributes) const {
    ByteBuffer list, section;
    auto put = [&](uint64_t tag, const Attribute& value) {
        list.put_uleb(tag);
        if (has_number(tag))
            list.put_uleb(value.number);
        if (has_text(tag))
            list.put_string(value.text);
    };
    for (uint8_t tag : leading_tags)
        if (auto leading = attributes.extract(tag))
            put(tag, leading.mapped());
    for (const auto& [tag, value] : attributes)
        put(tag, value);
    section.put(attributes_version, 1);
    section.put(size_field + vendor.size() + 1 + scope_header + list.size(), size_field);
    section.put_string(vendor);
    section.put(whole_file_scope, 1);
    section.put(scope_header + list.size(), size_field);
    section.put(list.span());
    return section;
}

bool AttributeScheme::read(std::span<const uint8_t> section, Attributes& attributes) const {
    ByteReader vendors(section);
    if (vendors.number(1) != attributes_version)
        return true;
    while (!vendors.at_end()) {
        ByteReader scopes(vendors.take(vendors.number(size_field) - size_field));
        bool is_ours = scopes.string() == vendor;
        while (is_ours && !scopes.at_end()) {
            uint64_t scope = scopes.number(1);
            ByteReader list(scopes.take(scopes.number(size_field) - scope_header));
            while (scope == whole_file_scope && !list.at_end()) {
                uint64_t tag = list.uleb(), number = has_number(tag) ? list.uleb() : 0;
                attributes[tag] = {number, std::string(has_text(tag) ? list.string() : "")};
            }
        }
        if (vendors.failed() || scopes.failed())
            return false;
    }
    return true;
}

} // namespace tenon
