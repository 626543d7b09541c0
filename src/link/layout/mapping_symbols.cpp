#include "link/layout/mapping_symbols.h"

#include <algorithm>

namespace tenon::linker {

std::vector<MappingSymbols::Mark> MappingSymbols::marks_of(const ObjectFile& file) {
    std::vector<Mark> marks;
    for (const Symbol& symbol : file.locals)
        if (symbol.section && symbol.name.size() >= 2 && symbol.name[0] == '$' &&
            (symbol.name.size() == 2 || symbol.name[2] == '.'))
            marks.push_back({symbol.section, symbol.value, symbol.name[1]});
    std::stable_sort(marks.begin(), marks.end(), [](const Mark& a, const Mark& b) {
        return std::pair(a.section, a.offset) < std::pair(b.section, b.offset);
    });
    return marks;
}

void MappingSymbols::read(Link& link) {
    by_file_.resize(link.objects.size());
    link.workers.run(by_file_.size(), [&](size_t i) { by_file_[i] = marks_of(*link.objects[i]); });
}

char MappingSymbols::at(const InputSection& section, uint64_t offset) const {
    if (section.file->order >= by_file_.size())
        return 0;
    const std::vector<Mark>& marks = by_file_[section.file->order];
    auto after = std::partition_point(marks.begin(), marks.end(), [&](const Mark& mark) {
        return std::pair(mark.section, mark.offset) <= std::pair(&section, offset);
    });
    return after != marks.begin() && after[-1].section == &section ? after[-1].letter : 0;
}

std::vector<MappingSymbols::Stretch> MappingSymbols::stretches_of(const InputSection& section) const {
    std::vector<Stretch> stretches;
    const std::vector<Mark>& marks = by_file_[section.file->order];
    for (const Mark& mark : std::span(std::ranges::lower_bound(marks, &section, {}, &Mark::section),
                                      std::ranges::upper_bound(marks, &section, {}, &Mark::section))) {
        if (mark.offset >= section.bytes().size() || (!stretches.empty() && stretches.back().letter == mark.letter))
            continue;
        if (!stretches.empty())
            stretches.back().end = mark.offset;
        stretches.push_back({mark.offset, section.bytes().size(), mark.letter});
    }
    return stretches;
}

uint64_t MappingSymbols::first_code(const InputSection& section) {
    for (const Mark& mark : marks_of(*section.file))
        if (mark.section == &section && mark.letter != 'd')
            return mark.offset;
    return 0;
}

} // namespace tenon::linker
