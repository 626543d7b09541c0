#include "link/input/attributes.h"

#include "link/site.h"

namespace tenon::linker {

std::vector<FileAttributes> take_attributes(Link& link, const AttributeScheme& scheme) {
    std::vector<FileAttributes> all(link.objects.size());
    link.workers.for_each(link.objects, [&](ObjectFile* file) {
        all[file->order].file = file;
        for (InputSection& section : file->sections)
            if (section.header->type == scheme.section_kind && std::exchange(section.live, false) &&
                !scheme.read(section.bytes(), all[file->order].by_tag))
                fail_corrupt(section, "a list of attributes runs past its end");
    });
    std::erase_if(all, [](const FileAttributes& attributes) { return attributes.by_tag.empty(); });
    return all;
}

void put_attributes(Link& link, const AttributeScheme& scheme, const Attributes& merged) {
    if (!merged.empty())
        Link::fill(link.make_section(scheme.section_name, scheme.section_kind, 0, 1), scheme.write(merged).span());
}

} // namespace tenon::linker
