// What can be wrong with a finished layout: a full region, or sections that overlap.
#include "link/passes.h"

#include <algorithm>

namespace tenon::linker {
namespace {

void check_regions(Link& link) {
    for (const MemoryRegion& region : link.script.regions)
        if (const OutputSection* section = region.overflowed_by)
            link.complain(
                {section->span,
                 fmt::format("the region {} is full: it has {} bytes and needs {} more, from `{}` on", region.name,
                             region.length, region.end - region.origin - region.length, section->name),
                 fmt::format("{} is defined here", region.name), region.span});
}

void check_overlaps(Link& link, uint64_t OutputSection::*start, std::string_view what) {
    bool is_loaded = start == &OutputSection::load_address;
    std::vector<const OutputSection*> sections;
    for (const OutputSection* section : link.outputs) {
        if (!section->is_allocated() || !section->memory_size() || (is_loaded && !section->has_bytes()))
            continue;
        if (link.word_size == 4 && (section->*start > UINT32_MAX || section->size - 1 > UINT32_MAX - section->*start))
            fail(section->span, "`{}` at {:#x}, with {} bytes, does not fit in 32-bit addresses", section->name,
                 section->*start, section->size);
        sections.push_back(section);
    }
    std::stable_sort(sections.begin(), sections.end(), [&](auto* a, auto* b) { return a->*start < b->*start; });
    // Sections that start together share their memory on purpose, and with them GNU ld allows any overlap.
    bool shares_memory =
        !is_loaded && link.script.replaces_default && std::ranges::adjacent_find(sections, {}, start) != sections.end();
    for (size_t i = 1; i < sections.size() && link.options.check_overlaps; ++i) {
        const OutputSection &a = *sections[i - 1], &b = *sections[i];
        bool is_overlay = !is_loaded && a.address == b.address && a.load_address != b.load_address;
        if (b.*start - a.*start < a.size && !is_overlay)
            link.report(shares_memory ? LinkOptions::Report::warning : LinkOptions::Report::error,
                        {b.span, fmt::format("`{}` ({:#x} to {:#x}) overlaps `{}` ({:#x} to {:#x}) {}", b.name,
                                             b.*start, b.*start + b.size, a.name, a.*start, a.*start + a.size, what)});
    }
}

} // namespace

void check_layout(Link& link) {
    check_header_symbol(link);
    check_regions(link);
    if (!link.diagnostics.has_errors())
        link.diagnostics.attempt([&] {
            check_overlaps(link, &OutputSection::address, "in memory");
            if (!link.diagnostics.has_errors())
                check_overlaps(link, &OutputSection::load_address, "where they are loaded");
        });
    if (link.diagnostics.has_errors()) // The map shows what took the room.
        write_reports(link);
}

} // namespace tenon::linker
