#include "link/layout/cuts.h"

#include "link/site.h"

#include <algorithm>

namespace tenon::linker {

uint64_t CutContents::new_offset(uint64_t offset) const {
    auto after = std::ranges::partition_point(cuts_, [&](const Cut& cut) { return cut.moves(offset); });
    return after == cuts_.begin() ? offset : std::max<uint64_t>(offset, after[-1].end()) - after[-1].total;
}

uint64_t CutContents::new_end(uint64_t offset) const {
    uint64_t end = new_offset(offset);
    auto cut = std::ranges::lower_bound(cuts_, offset, {}, &Cut::offset);
    for (; cut != cuts_.end() && cut->offset == offset; ++cut)
        end += std::min(cut->size, 0);
    return end;
}

void CutContents::cut(uint32_t offset, int32_t size) {
    if (size)
        cuts_.push_back({offset, size, removed() + size});
}

void CutContents::write(Link& link, const InputSection& section, uint8_t* out) const {
    std::span<const uint8_t> bytes = section.bytes();
    uint8_t* to = out;
    uint32_t from = 0;
    for (const Cut& cut : cuts_) {
        to = std::copy(bytes.begin() + from, bytes.begin() + cut.offset, to);
        to = std::fill_n(to, std::max(-cut.size, 0), 0);
        from = cut.end();
    }
    std::copy(bytes.begin() + from, bytes.end(), to);
    patch(section, out);

    std::span<const Object::Relocation> relocations = section.relocations();
    size_t first = 0;
    int64_t shift = 0;
    for (const Cut& cut : cuts_) {
        size_t last = first;
        while (last < relocations.size() && !cut.moves(relocations[last].offset))
            ++last;
        relocate(link, section, out, std::exchange(first, last), last, std::exchange(shift, -cut.total));
    }
    relocate(link, section, out, first, relocations.size(), shift);
}

} // namespace tenon::linker
