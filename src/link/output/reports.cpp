// Who uses each symbol and how full the memory regions are, in GNU ld's columns; and the facts for a listing.
#include "link/messages.h"
#include "link/output/map.h"
#include "link/output/output.h"
#include "link/passes.h"

#include <algorithm>
#include <unordered_map>

namespace tenon::linker {
namespace {

std::string size_with_unit(uint64_t size) {
    for (auto [shift, unit] : {std::pair{30, "GB"}, {20, "MB"}, {10, "KB"}})
        if (size && !(size & low_mask(shift)))
            return fmt::format("{} {}", size >> shift, unit);
    return fmt::format("{} B", size);
}

// For each symbol, the files that define it and then those that use it, the latest first.
void write_cross_references(MapText& map) {
    const Link& link = map.link;
    struct Mention {
        const File* file;
        /// A definition, a common symbol or a use.
        int rank;
    };
    std::unordered_map<const Symbol*, std::vector<Mention>> mentions;
    for (const ObjectFile* file : link.objects) {
        for (size_t i = file->object.first_global; i < file->symbols.size(); ++i) {
            uint32_t section = file->object.symbols[i].section;
            mentions[file->symbols[i]].push_back({file, section == Object::Symbol::undefined ? 2
                                                        : section == Object::Symbol::common  ? 1
                                                                                             : 0});
        }
    }
    for (const SharedFile* file : link.libraries)
        for (size_t i = 0; i < file->symbols.size() && file->needed; ++i)
            if (auto found = mentions.find(file->symbols[i]);
                found != mentions.end() && found->second.back().file != file)
                found->second.push_back({file, file->library.symbols[i].defined ? 0 : 2});
    std::vector<std::pair<std::string, std::vector<Mention>>> rows;
    for (const Symbol* symbol : link.symbols.all())
        if (auto found = mentions.find(symbol); found != mentions.end())
            rows.emplace_back(display_name(link, *symbol), std::move(found->second));
    std::ranges::stable_sort(rows, [](const auto& a, const auto& b) { return a.first < b.first; });
    append(map.text, "\nCross Reference Table\n\n{:49} File\n", "Symbol");
    for (auto& [name, files] : rows) {
        std::ranges::reverse(files);
        std::ranges::stable_sort(files, {}, &Mention::rank);
        for (const Mention& mention : files)
            append(map.text, "{:49} {}\n", std::exchange(name, {}), map.name_of(*mention.file));
    }
}

void report_memory_usage(Link& link) {
    link.result.report += "Memory region         Used Size  Region Size  %age Used\n";
    for (const MemoryRegion& region : link.script.regions) {
        uint64_t used = region.end - region.origin;
        append(link.result.report, "{:>16}: {:>13} {:>12} {:9.2f}%\n", region.name, size_with_unit(used),
               size_with_unit(region.length), region.length ? 100.0 * double(used) / double(region.length) : 0.0);
    }
}

} // namespace

void place_ranges(Link& link) {
    std::unordered_map<const OutputSection*, std::vector<uint8_t>> contents;
    for (auto [file, ranges] : link.watched_ranges) {
        for (PlacedRange& range : ranges) {
            const InputSection& section = file->sections[range.section];
            OutputSection* output = section.output;
            if (!range.address || !section.live || !output) {
                range = {};
            } else if (section.role != InputSection::Role::plain || !output->has_bytes()) {
                range.address = section.address_at(range.start); // Its pieces need not have stayed together.
            } else {
                auto [known, is_new] = contents.try_emplace(output);
                if (is_new)
                    known->second = std::move(render(link, {output})[0]);
                uint64_t address = section.address_at(range.start);
                range.place(address, known->second, address - output->address,
                            section.address_at(range.end) - output->address);
            }
        }
    }
    link.placed_errors.clear(); // Writing the output has given the same warnings.
}

void write_reports(Link& link) {
    if (link.options.print_relative_relocations)
        report_relative_relocations(link);
    const std::string& path = link.options.map_file;
    if (!path.empty() || link.options.cross_reference) {
        MapText map(link);
        if (!path.empty()) {
            write_map_summary(map);
            write_map_layout(map);
        }
        if (link.options.cross_reference)
            write_cross_references(map);
        if (path.empty() || path == "-")
            link.result.report += map.text;
        else
            write_file(path, map.text);
    }
    if (link.options.print_memory_usage)
        report_memory_usage(link);
}

} // namespace tenon::linker
