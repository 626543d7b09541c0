#include "link/layout/gnu_order.h"

#include <algorithm>

namespace tenon::linker {

uint32_t gnu_rank(std::string_view key, size_t count) {
    // When it is three quarters full, the table grows to the last prime before a power of two.
    constexpr uint64_t sizes[] = {4051, 4093, 8191, 16381, 32749, 65521, 131071};
    uint64_t buckets = *std::find_if(sizes, std::end(sizes) - 1, [&](uint64_t size) { return count <= size * 3 / 4; });
    uint64_t hash = 0;
    auto mix = [&](uint64_t value) {
        hash += value * 0x20001;
        hash ^= hash >> 2;
    };
    for (uint8_t letter : key)
        mix(letter);
    mix(key.size());
    return hash % buckets;
}

void sort_like_gnu(const Link& link, std::vector<Symbol*>& symbols) {
    std::ranges::reverse(symbols);
    std::ranges::stable_sort(symbols, {},
                             [&](const Symbol* s) { return gnu_rank(s->name, link.symbols.all().size()); });
}

// Groups count as sections, and stand first. So do a file's common symbols, and its being offered to a plugin.
GnuNumbers::GnuNumbers(const Link& link, uint32_t first) {
    uint32_t next = first, next_file = 2;
    std::string_view archive;
    for (const ObjectFile* file : link.objects) {
        next_file += std::exchange(archive, file->archive) != file->archive && !archive.empty();
        FileNumbers& numbers = files_.emplace_back(FileNumbers{next_file++, {}});
        next += file->object.groups.size();
        for (const Object::Section& section : file->object.sections) {
            numbers.sections.push_back(next);
            next += section.type != SectionKind::none;
        }
        next += std::ranges::count(file->object.symbols, Object::Symbol::common, &Object::Symbol::section) != 0;
        next += !link.options.plugins.empty();
    }
}

uint32_t GnuNumbers::of(const InputSection& section) const {
    const ObjectFile& file = *section.file;
    if (file.order >= files_.size())
        return 0;
    const std::vector<uint32_t>& numbers = files_[file.order].sections;
    size_t index = &section - file.sections.data();
    return index < numbers.size() ? numbers[index] : 0;
}

} // namespace tenon::linker
