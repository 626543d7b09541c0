// The program headers: which sections are loaded together, and where they lie in the file.
#include "link/passes.h"
#include "link/script/evaluator.h"

#include <algorithm>

namespace tenon::linker {
namespace {

uint32_t permissions_of(const OutputSection& section) {
    return PF_R | (section.flags & SectionFlag::writable ? PF_W : 0) | (section.flags & SectionFlag::code ? PF_X : 0);
}

void forbid_reading_pure_code(Segment& segment) {
    if (!segment.sections.empty() &&
        std::ranges::all_of(segment.sections, [](auto* s) { return s->flags & execute_only; }))
        segment.flags &= ~PF_R;
}

uint64_t end_in_memory(const OutputSection& section) { return section.address + section.memory_size(); }

std::vector<OutputSection*> loaded_sections(const Link& link) {
    std::vector<OutputSection*> sections;
    std::copy_if(link.outputs.begin(), link.outputs.end(), std::back_inserter(sections),
                 [](const OutputSection* section) { return section->is_allocated() && section->size; });
    return sections;
}

void set_header_address(Link& link, uint64_t address, const OutputSection* next) {
    link.headers.flags = SectionFlag::allocated;
    link.headers.size = link.header_size;
    link.header.address = link.headers.address = address & -link.max_page_size();
    link.headers.load_address = link.headers.address + (next ? next->load_address - next->address : 0);
}

// The loader and libc read the headers from memory. Firmware has no use for them, and no room.
bool loads_headers(Link& link, const std::vector<OutputSection*>& sections) {
    uint64_t page = link.max_page_size();
    if (link.options.paging != LinkOptions::Paging::paged || link.is_flat())
        return false;
    if (std::optional<uint64_t> start = link.reserved_header) {
        auto is_near = [&](uint64_t distance) {
            return [&, distance](const OutputSection* section) {
                return section->address < *start + distance && end_in_memory(*section) > *start;
            };
        };
        if (std::none_of(sections.begin(), sections.end(), is_near(link.header_size)) &&
            (link.options.section_starts.empty() || std::any_of(sections.begin(), sections.end(), is_near(page)))) {
            auto next = std::find_if(sections.begin(), sections.end(), is_near(page));
            set_header_address(link, *start, next == sections.end() ? nullptr : *next);
            return true;
        }
    }
    if (sections.empty() || !link.script.regions.empty())
        return false;
    const OutputSection* lowest =
        *std::min_element(sections.begin(), sections.end(), [](auto* a, auto* b) { return a->address < b->address; });
    if ((link.is_dynamic ? lowest->address : lowest->address % page) < link.header_size)
        return false;
    set_header_address(link, lowest->address - link.header_size, lowest);
    return true;
}

bool can_join(const Link& link, const Segment& segment, const OutputSection& section) {
    const OutputSection& last = *segment.sections.back();
    uint64_t end = end_in_memory(last), page = link.max_page_size();
    if (section.load_address - section.address != last.load_address - last.address || section.address < end)
        return false;
    // One page has one set of permissions.
    if (section.address / page == (end - 1) / page)
        return true;
    bool is_adjacent = section.address <= align_up(end, std::max(page, section.alignment));
    bool follows_zeros = !last.has_bytes() && section.has_bytes();
    bool shares_code = !link.options.separate_code.value_or(link.traits().separate_code) && section.address % page;
    bool is_one_segment = link.options.paging == LinkOptions::Paging::packed_writable;
    uint32_t difference = is_one_segment ? 0 : permissions_of(section) ^ segment.flags;
    return is_adjacent && !follows_zeros && !(difference & (shares_code ? PF_W : PF_W | PF_X));
}

void add_loads(Link& link, std::vector<OutputSection*> sections) {
    std::erase_if(sections, [](const OutputSection* section) { return !section->memory_size(); });
    if (loads_headers(link, sections))
        sections.insert(sections.begin(), &link.headers);
    std::stable_sort(sections.begin(), sections.end(), [](auto* a, auto* b) { return a->address < b->address; });
    for (OutputSection* section : sections) {
        if (link.segments.empty() || !can_join(link, link.segments.back(), *section))
            link.segments.emplace_back();
        link.segments.back().sections.push_back(section);
        link.segments.back().flags |= permissions_of(*section);
    }
    std::ranges::for_each(link.segments, forbid_reading_pure_code);
}

void add_automatic_segments(Link& link) {
    std::vector<OutputSection*> sections = loaded_sections(link);
    add_loads(link, sections);
    std::vector<Segment> loads = std::exchange(link.segments, {});
    auto add = [&](uint32_t type, const auto& condition) {
        Segment segment{type};
        std::copy_if(sections.begin(), sections.end(), std::back_inserter(segment.sections), condition);
        if (type == PT_DYNAMIC)
            segment.flags |= PF_W;
        if (!segment.sections.empty())
            link.segments.push_back(std::move(segment));
    };
    auto holding = [](const InputSection* table) {
        return [table](const OutputSection* section) { return table->size && section == table->output; };
    };
    if (link.headers.size && link.is_dynamic &&
        (!link.is_shared() || std::ranges::count(sections, ".interp", &OutputSection::name)))
        link.segments.push_back({PT_PHDR});
    // A library that can also be run brings its own.
    add(PT_INTERP, [&](const OutputSection* section) {
        return holding(link.tables.interpreter)(section) || section->name == ".interp";
    });
    link.segments.insert(link.segments.end(), loads.begin(), loads.end());
    add(PT_DYNAMIC, holding(link.tables.dynamic));
    for (size_t i = 0; i < sections.size(); ++i) {
        if (sections[i]->type != SectionKind::note)
            continue;
        if (i == 0 || sections[i - 1]->type != SectionKind::note ||
            sections[i - 1]->alignment != sections[i]->alignment ||
            end_in_memory(*sections[i - 1]) != sections[i]->address)
            link.segments.push_back({PT_NOTE});
        link.segments.back().sections.push_back(sections[i]);
    }
    add(PT_TLS, [](const OutputSection* section) { return section->flags & SectionFlag::per_thread; });
    add(PT_GNU_PROPERTY, [](const OutputSection* section) {
        return section->type == SectionKind::note && section->name == NOTE_GNU_PROPERTY_SECTION_NAME;
    });
    add(PT_GNU_EH_FRAME, holding(link.tables.frame_index));
    if (constexpr uint32_t pt_gnu_sframe = 0x6474e554; link.tables.stack_frames)
        add(pt_gnu_sframe, holding(link.tables.stack_frames));
    if (SectionKind type = link.traits().special_section_type; type != SectionKind::none)
        add(link.traits().special_segment_type, [&](const OutputSection* section) { return section->type == type; });
    link.segments.push_back(
        {PT_GNU_STACK, PF_R | PF_W | uint32_t(link.options.executable_stack.value_or(false) ? PF_X : 0)});
    if (link.relro_end)
        add(PT_GNU_RELRO, [](const OutputSection* section) { return section->relro && section->memory_size(); });
}

// A segment has one distance between where it runs and where it is loaded, so it ends where that changes.
void split_by_load_address(Link& link) {
    for (Segment& whole : std::exchange(link.segments, {})) {
        std::vector<OutputSection*> sections = std::exchange(whole.sections, {});
        link.segments.push_back(whole);
        for (OutputSection* section : sections) {
            const std::vector<OutputSection*>& before = link.segments.back().sections;
            if (whole.type == PT_LOAD && !whole.load_address_given && !before.empty() && section->has_bytes() &&
                section->load_address - section->address != before[0]->load_address - before[0]->address)
                link.segments.push_back(whole);
            link.segments.back().sections.push_back(section);
        }
    }
}

bool admits_orphan(uint64_t type, const OutputSection& section) {
    return type == PT_LOAD || (type == PT_TLS && section.flags & SectionFlag::per_thread) ||
           (type == PT_NOTE && section.type == SectionKind::note);
}

// A section that names no segment is in those of the section before it.
void add_scripted_segments(Link& link, Evaluator& script) {
    const std::vector<SegmentRule>& rules = link.script.segments;
    link.segments.resize(rules.size());
    const std::vector<std::string_view>* names = nullptr;
    for (const OutputSection* section : link.outputs)
        if (!names && !section->segment_names.empty())
            names = &section->segment_names;
    for (OutputSection* section : link.outputs) {
        names = section->segment_names.empty() ? names : &section->segment_names;
        for (size_t i = 0; names && i < names->size(); ++i) {
            std::string_view name = (*names)[i];
            auto rule = std::find_if(rules.begin(), rules.end(), [&](const SegmentRule& r) { return r.name == name; });
            if (rule == rules.end() && name != "NONE")
                fail(name, "PHDRS has no segment `{}`", name);
            if (rule != rules.end() && section->is_allocated() && section->size &&
                (!section->is_orphan || admits_orphan(script.number(rule->type, 0), *section)))
                link.segments[rule - rules.begin()].sections.push_back(section);
        }
    }
    bool has_plain_load = false;
    for (size_t i = 0; i < rules.size(); ++i) {
        Segment& segment = link.segments[i];
        segment.type = script.number(rules[i].type, 0);
        if (segment.type == PT_LOAD)
            std::erase_if(segment.sections, [](const OutputSection* section) { return !section->memory_size(); });
        std::stable_sort(segment.sections.begin(), segment.sections.end(),
                         [](auto* a, auto* b) { return a->address < b->address; });
        for (const OutputSection* section : segment.sections)
            segment.flags |= permissions_of(*section);
        if (!rules[i].has_headers)
            forbid_reading_pure_code(segment);
        segment.flags = script.number(rules[i].flags, segment.flags | (segment.type == PT_GNU_STACK ? PF_W : 0));
        if (rules[i].load_address)
            segment.load_address_given = script.number(rules[i].load_address, 0);
        has_plain_load |= segment.type == PT_LOAD && !rules[i].has_headers;
        if (!rules[i].has_headers || segment.type != PT_LOAD)
            continue;
        if (has_plain_load)
            fail(rules[i].name, "`{}` cannot hold the headers, since an earlier PT_LOAD does not", rules[i].name);
        const OutputSection* first = segment.sections.empty() ? nullptr : segment.sections[0];
        if (first && first->address < link.header_size)
            script.fault({rules[i].name, fmt::format("there is no room for the headers before `{}`", first->name),
                          "add SIZEOF_HEADERS to its address"});
        set_header_address(link, first ? first->address - link.header_size : link.reserved_header.value_or(0), first);
        segment.sections.insert(segment.sections.begin(), &link.headers);
    }
    split_by_load_address(link);
}

// Even a script with PHDRS gets it: GNU's `strip` and `objcopy` add a missing one, over the first section.
void add_attributes_segment(Link& link) {
    SectionKind type = link.traits().attributes_with_segment;
    if (type == SectionKind::none || std::ranges::count(link.segments, uint32_t(type), &Segment::type))
        return;
    auto found = std::ranges::find(link.outputs, type, &OutputSection::type);
    if (found == link.outputs.end() || !(*found)->size)
        return;
    auto place = std::ranges::find_if(link.segments, [](auto& s) { return s.type != PT_PHDR && s.type != PT_INTERP; });
    link.segments.insert(place, {.type = uint32_t(type), .file_size = (*found)->size, .unloaded = *found});
}

void measure(const Link& link, Segment& segment) {
    if (segment.type == PT_GNU_STACK) {
        segment.memory_size = link.options.stack_size;
        segment.alignment = 16;
    }
    if (segment.sections.empty())
        return;
    segment.address = segment.sections[0]->address;
    segment.load_address = segment.load_address_given.value_or(segment.sections[0]->load_address);
    // Where the script starts after the headers, the file can be mapped at no cost, even if it is not meant for paging.
    if (segment.type == PT_LOAD && (link.options.paging == LinkOptions::Paging::paged ||
                                    (link.reserved_header && link.options.section_starts.empty())))
        segment.alignment = link.max_page_size();
    for (const OutputSection* section : segment.sections) {
        segment.memory_size = std::max(segment.memory_size, section->address + section->size - segment.address);
        segment.file_size = section->has_bytes() ? segment.memory_size : segment.file_size;
        if (segment.type != PT_LOAD || link.is_position_independent() ||
            link.options.paging != LinkOptions::Paging::paged)
            segment.alignment = std::max(segment.alignment, section->alignment);
    }
    if (segment.type == PT_GNU_RELRO) {
        segment.memory_size = std::max(segment.memory_size, link.relro_end ? link.relro_end - segment.address : 0);
        segment.alignment = 1;
    }
}

void locate_thread_data(Link& link) {
    Segment data{PT_TLS};
    for (OutputSection* section : link.outputs)
        if (section->flags & SectionFlag::per_thread && section->size)
            data.sections.push_back(section);
    measure(link, data);
    bool below = link.traits().tls_below_pointer;
    link.tls_start = data.address;
    link.thread_pointer = below ? align_up(data.address + data.memory_size, data.alignment)
                                : data.address - align_up(link.traits().tls_control_block, data.alignment);
    // Where offsets in the module are turned into offsets from the thread pointer, the module's base must follow.
    if (link.tls_base && !data.sections.empty()) {
        link.tls_base->section = &data.sections[0]->anchor;
        link.tls_base->value = below && !link.is_shared() ? link.thread_pointer : link.tls_start;
    }
}

} // namespace

void make_segments(Link& link, Evaluator& script) {
    link.segments.clear();
    link.headers.size = 0;
    link.header.address = link.reserved_header.value_or(link.options.base.value_or(0));
    link.script.segments.empty() ? add_automatic_segments(link) : add_scripted_segments(link, script);
    add_attributes_segment(link);
    for (Segment& segment : link.segments)
        measure(link, segment);
    locate_thread_data(link);
    // The room only grows, since less of it could in turn call for more segments.
    uint64_t needed = link.records().headers_size(link.segments.size());
    link.header_size = link.is_flat() ? 0 : std::max(link.header_size, needed);
}

uint64_t assign_file_offsets(Link& link) {
    std::vector<Segment*> loads;
    for (Segment& segment : link.segments)
        if (segment.type == PT_LOAD && !segment.sections.empty())
            loads.insert(segment.sections[0] == &link.headers ? loads.begin() : loads.end(), &segment);
    uint64_t end = link.header_size;
    for (Segment* segment : loads) {
        // A page is mapped from the same offset in a page of the file.
        bool has_headers = segment->sections[0] == &link.headers;
        segment->file_offset = has_headers ? 0 : end + (segment->address - end) % segment->alignment;
        for (OutputSection* section : segment->sections)
            section->file_offset = segment->file_offset + (section->address - segment->address);
        if (segment->file_size)
            end = std::max(end, segment->file_offset + segment->file_size);
        else if (!has_headers)
            segment->file_offset %= segment->alignment;
    }
    const OutputSection* before = nullptr;
    for (OutputSection* section : loaded_sections(link)) {
        if (!section->file_offset && section->has_bytes()) {
            section->file_offset = align_up(end, std::min(section->alignment, link.max_page_size()));
            end = section->file_offset + section->size;
        } else if (!section->file_offset) {
            section->file_offset = before ? before->file_offset + (section->address - before->address) : end;
        }
        before = section;
    }
    for (Segment& segment : link.segments) {
        if (segment.type == PT_PHDR) {
            segment.file_offset = link.records().file_header_size();
            segment.address = link.headers.address + segment.file_offset;
            segment.load_address = link.headers.load_address + segment.file_offset;
            segment.file_size = segment.memory_size = link.segments.size() * link.records().segment_header_size();
            segment.alignment = link.word_size;
        } else if (segment.type != PT_LOAD && !segment.sections.empty()) {
            segment.file_offset = segment.sections[0]->file_offset;
        }
    }
    return end;
}

} // namespace tenon::linker
