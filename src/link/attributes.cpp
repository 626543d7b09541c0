#include "link/attributes.h"

#include "link/byte_reader.h"
#include "link/site.h"

namespace tenon::linker {
namespace {

constexpr uint8_t attributes_version = 'A', whole_file_tag = 1;

void read_attributes(const InputSection& section, const AttributeScheme& scheme, Attributes& attributes) {
    ByteReader vendors(section.bytes());
    if (vendors.number(1) != attributes_version)
        return;
    while (!vendors.at_end()) {
        ByteReader scopes(vendors.take(vendors.number(4) - 4));
        bool is_ours = scopes.string() == scheme.vendor;
        while (is_ours && !scopes.at_end()) {
            uint64_t scope = scopes.number(1);
            ByteReader values(scopes.take(scopes.number(4) - 5));
            while (scope == whole_file_tag && !values.at_end()) {
                uint64_t tag = values.uleb(), number = scheme.has_number(tag) ? values.uleb() : 0;
                attributes.by_tag[tag] = {number, std::string(scheme.has_text(tag) ? values.string() : "")};
            }
        }
        if (vendors.failed() || scopes.failed())
            fail_corrupt(section, "a list of attributes runs past its end");
    }
}

} // namespace

std::vector<Attributes> take_attributes(Link& link, const AttributeScheme& scheme) {
    std::vector<Attributes> all(link.objects.size());
    link.workers.for_each(link.objects, [&](ObjectFile* file) {
        for (InputSection& section : file->sections) {
            if (section.header->type == scheme.section_type && std::exchange(section.live, false)) {
                all[file->order].file = file;
                read_attributes(section, scheme, all[file->order]);
            }
        }
    });
    std::erase_if(all, [](const Attributes& attributes) { return attributes.by_tag.empty(); });
    return all;
}

void put_attributes(Link& link, const AttributeScheme& scheme, const Attributes& merged) {
    if (merged.by_tag.empty())
        return;
    ByteBuffer values, bytes;
    for (const auto& [tag, value] : merged.by_tag) {
        values.put_uleb(tag);
        if (scheme.has_number(tag))
            values.put_uleb(value.number);
        if (scheme.has_text(tag))
            values.put_string(value.text);
    }
    bytes.put(attributes_version, 1);
    bytes.put(4 + scheme.vendor.size() + 1 + 5 + values.size(), 4);
    bytes.put_string(scheme.vendor);
    bytes.put(whole_file_tag, 1);
    bytes.put(5 + values.size(), 4);
    bytes.put(values.span());
    Link::fill(link.make_section(scheme.section_name, scheme.section_type, 0, 1), bytes.span());
}

} // namespace tenon::linker
