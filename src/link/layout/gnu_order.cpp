#include "link/layout/gnu_order.h"

#include "link/input/inputs.h"

#include <algorithm>

namespace tenon::linker {
namespace {

// Groups count as sections, and stand first.
std::vector<uint32_t> number_sections(const Object& object, uint32_t& next) {
    std::vector<uint32_t> numbers;
    next += object.groups.size();
    for (const Object::Section& section : object.sections) {
        numbers.push_back(next);
        next += section.type != SectionKind::none;
    }
    return numbers;
}

std::optional<Object> read_if_object(std::span<const uint8_t> bytes) {
    try {
        return read_elf_object(bytes, {});
    } catch (const Error&) { // The link may have no use for this member.
        return std::nullopt;
    }
}

} // namespace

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

// A file's common symbols take a number after its sections, and so does its being offered to a plugin.
GnuNumbers::GnuNumbers(const Link& link, uint32_t first) {
    uint32_t next = first, next_file = 2;
    std::map<std::pair<std::string_view, std::string_view>, uint32_t> seen_members;
    auto glance = link.inputs->glances.begin();
    std::string_view archive;
    for (const ObjectFile* file : link.objects) {
        for (; glance != link.inputs->glances.end() && glance->objects_before <= file->order; ++glance) {
            const Archive& reader = glance->archive->reader;
            std::vector<uint64_t> offsets = reader.member_offsets();
            Archive::Member member = offsets.empty() ? Archive::Member() : reader.member_at(offsets[0]);
            if (std::optional<Object> object = read_if_object(member.bytes)) {
                seen_members[{glance->archive->path, member.name}] = next;
                number_sections(*object, next);
            }
        }
        next_file += std::exchange(archive, file->archive) != file->archive && !archive.empty();
        auto seen = seen_members.extract({file->archive, file->member});
        files_.push_back({next_file++, number_sections(file->object, seen ? seen.mapped() : next)});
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
