// Runs the script to give everything its address, again and again until nothing moves: a script may look ahead, and
// addresses decide which branches need veneers and which code can shrink.
#include "link/passes.h"
#include "link/script/evaluator.h"

#include <algorithm>

namespace tenon::linker {
namespace {

// A script that is this far from settling defines something in terms of itself.
constexpr unsigned most_script_passes = 64, most_target_passes = 200;

bool suits(const MemoryRegion& region, const OutputSection& section) {
    auto has = [&](char attribute) -> bool {
        switch (attribute) {
        case 'r': return !(section.flags & SectionFlag::writable);
        case 'w': return section.flags & SectionFlag::writable;
        case 'x': return section.flags & SectionFlag::code;
        case 'a': return true;
        default: return section.has_bytes();
        }
    };
    return std::any_of(region.attributes.begin(), region.attributes.end(), has) &&
           std::none_of(region.not_attributes.begin(), region.not_attributes.end(), has);
}

class LayoutPass {
public:
    LayoutPass(Link& link, RelroSpan relro) : link_(link), script(link, relro) {}

    void run() {
        link_.relro_end = 0;
        link_.reserved_header.reset();
        for (MemoryRegion& region : link_.script.regions) {
            region.next = region.end = region.origin;
            region.last = region.overflowed_by = nullptr;
        }
        for (Command& command : link_.script.commands) {
            if (command.section && !command.section->is_discard()) {
                place(*command.section);
            } else if (command.kind == Command::Kind::move_dot) {
                script.read_size_of_headers = false;
                command.result = script.dot = script.evaluate(*command.value).value;
                if (script.read_size_of_headers && !script.previous && script.dot >= link_.header_size)
                    link_.reserved_header = script.dot - link_.header_size;
            } else if (!command.section) {
                execute(command);
            }
        }
        for (const Boundary& boundary : link_.boundaries) {
            if (OutputSection** found = link_.outputs_by_name.find(boundary.section); found && !(*found)->inert) {
                boundary.symbol->section = &(*found)->anchor;
                boundary.symbol->value = (*found)->address + (boundary.at_end ? (*found)->size : 0);
            }
        }
        if (!link_.is_relocatable())
            make_segments(link_, script);
        state.push_back(link_.header_size);
        state.push_back(script.relro.size + script.relro.alignment);
    }

private:
    // Where it stands in the script, so that DEFINED sees the assignments before it.
    void measure_region(MemoryRegion& region) {
        uint64_t before = std::exchange(region.origin, script.number(region.origin_given, 0));
        region.length = script.number(region.length_given, 0);
        if (region.end == before)
            region.next = region.end = region.origin;
        state.insert(state.end(), {region.origin, region.length});
    }

    void execute(Command& command) {
        if (command.kind == Command::Kind::check) {
            command.result = script.evaluate(*command.value).value;
        } else if (command.region) {
            measure_region(*command.region);
        } else if (command.symbol) {
            script.assign(*command.symbol, *command.value);
            state.push_back(command.result = command.symbol->value);
        }
    }

    uint64_t alignment_of(const Expression* given) {
        uint64_t alignment = std::max<uint64_t>(script.number(given, 1), 1);
        if (std::has_single_bit(alignment))
            return alignment;
        script.fault({given->span, fmt::format("an alignment must be a power of two, not {}", alignment)});
        return 1;
    }

    std::optional<uint64_t> given_address(const OutputSection& section) {
        for (const LinkOptions::SectionStart& start : link_.options.section_starts)
            if (start.name == section.name)
                return start.address;
        if (link_.is_relocatable())
            return 0;
        return section.address_given ? std::optional(script.evaluate(*section.address_given).value) : std::nullopt;
    }

    void choose_regions(OutputSection& section, bool has_address) {
        section.region = section.region_name.empty() ? nullptr : find_region(link_, section.region_name);
        section.load_region = section.load_region_name.empty() ? nullptr : find_region(link_, section.load_region_name);
        for (MemoryRegion& region : link_.script.regions)
            if (!section.region && !has_address && section.is_allocated() && suits(region, section))
                section.region = &region;
    }

    // Without an `AT`, a section is loaded at the same distance from its address as the one before it in its region.
    void choose_load_address(OutputSection& section, bool has_address, uint64_t unaligned, uint64_t alignment) {
        const OutputSection* before = section.region ? section.region->last : last_outside_regions_;
        if (!section.load_address_given && !section.load_region && !has_address && before && section.region &&
            before->load_region != section.region)
            section.load_region = before->load_region;
        if (section.load_address_given)
            section.load_address = script.evaluate(*section.load_address_given).value;
        else if (!section.is_allocated() || (section.load_region && section.load_region == section.region))
            section.load_address = section.address;
        else if (section.load_region && section.align_with_input)
            section.load_address = section.load_region->next + (section.address - unaligned);
        else if (section.load_region)
            section.load_address = align_up(section.load_region->next, alignment);
        else if (before && !has_address && before->in_overlay)
            section.load_address = align_up(before->load_address + before->size, section.alignment);
        else
            section.load_address =
                section.address + (before && !has_address ? before->load_address - before->address : 0);
    }

    void occupy(MemoryRegion& region, const OutputSection& section, uint64_t start, uint64_t size) {
        region.next = section.in_overlay ? std::max(region.next, start + size) : start + size;
        region.end = std::max(region.end, size ? start + size : 0);
        if (size && (start < region.origin ||
                     (start - region.origin > region.length && !region.overflowed_by && section.address_given)))
            script.fault(
                {section.span, fmt::format("`{}` at {:#x} is outside the region {} ({:#x} to {:#x})", section.name,
                                           start, region.name, region.origin, region.origin + region.length)});
        else if (size && start + size - region.origin > region.length && !region.overflowed_by)
            region.overflowed_by = &section;
    }

    void place(OutputSection& section) {
        std::optional<uint64_t> given = given_address(section);
        choose_regions(section, given.has_value());
        uint64_t own_alignment = alignment_of(section.alignment_given), dot_before = script.dot;
        section.alignment = std::max(section.alignment, own_alignment);
        if (section.input_alignment_given)
            section.alignment = std::max(section.alignment, alignment_of(section.input_alignment_given));
        section.type = SectionKind(script.number(section.type_given, uint32_t(section.type)));
        bool is_thread_zeros = section.flags & SectionFlag::per_thread && !section.has_bytes();
        uint64_t start = section.region ? section.region->next : section.is_allocated() ? script.dot : 0;
        if (is_thread_zeros && script.previous && script.previous->flags & SectionFlag::per_thread)
            start = script.previous->address + script.previous->size;
        section.address =
            given ? align_up(*given, own_alignment) : align_up(start, section.inert ? 1 : section.alignment);
        choose_load_address(section, given.has_value(), start, own_alignment);

        script.current = &section;
        script.dot = section.address;
        fill_section(section);
        script.current = nullptr;
        section.size = script.dot - section.address;
        section.relro = script.relro.open;
        state.insert(state.end(), {section.address, section.load_address, section.size});

        // An address from the command line moves what follows even if the section is empty, as `-Tdata` must.
        bool takes_room =
            section.is_allocated() && !is_thread_zeros && (!section.inert || (given && !section.address_given));
        if (!takes_room)
            script.dot = dot_before;
        if (section.is_allocated() && !section.inert) {
            script.previous = &section;
            if (section.relro)
                script.relro.alignment = std::max(script.relro.alignment, section.alignment);
        }
        if (!takes_room)
            return;
        (section.region ? section.region->last : last_outside_regions_) = &section;
        if (section.region)
            occupy(*section.region, section, section.address, section.size);
        if (section.load_region && section.load_region != section.region && section.has_bytes())
            occupy(*section.load_region, section, section.load_address, section.size);
    }

    void advance(const OutputSection& section, uint64_t to) {
        if (to < script.dot)
            script.fault({section.span, fmt::format("`{}` runs past the end of the address space", section.name)});
        script.dot = std::max(script.dot, to);
    }

    void move_dot(const OutputSection& section, const Command& command) {
        uint64_t to = script.address(*command.value, true).value;
        if (to < script.dot)
            script.fault(
                {command.span, fmt::format("`.` cannot move back from {:#x} to {:#x}: `{}` holds {} bytes too many",
                                           script.dot, to, section.name, script.dot - to)});
        script.dot = std::max(script.dot, to);
    }

    void fill_section(OutputSection& section) {
        uint64_t forced_alignment = section.input_alignment_given ? alignment_of(section.input_alignment_given) : 0;
        section.fills.clear();
        for (Command& command : section.commands) {
            if (command.rule) {
                for (InputSection* input : command.rule->sections) {
                    if (link_.target->watches_placing)
                        link_.target->before_placing(*input);
                    input->address =
                        align_up(script.dot, forced_alignment ? forced_alignment : input->header->alignment);
                    if (section.inert || (!input->size && input->file == &link_.own))
                        input->address = script.dot;
                    advance(section, input->address + input->size);
                }
            } else if (command.data) {
                command.result = script.number(command.value, 0);
                command.data->address = script.dot;
                advance(section, script.dot + command.data->size);
            } else if (command.kind == Command::Kind::fill) {
                uint32_t word = __builtin_bswap32(script.number(command.value, 0));
                section.fills.push_back(
                    {script.dot - section.address,
                     command.value ? std::string(reinterpret_cast<const char*>(&word), 4) : std::string(command.name)});
            } else if (command.kind == Command::Kind::move_dot) {
                move_dot(section, command);
                command.result = script.dot;
            } else {
                execute(command);
            }
        }
    }

    Link& link_;
    const OutputSection* last_outside_regions_ = nullptr;

public:
    Evaluator script;
    /// All that the next pass could read.
    std::vector<uint64_t> state;
};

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
    for (size_t i = 1; i < sections.size() && link.options.check_overlaps; ++i) {
        const OutputSection &a = *sections[i - 1], &b = *sections[i];
        // Sections that start together but are loaded apart are overlays.
        bool is_overlay = !is_loaded && a.address == b.address && a.load_address != b.load_address;
        if (b.*start - a.*start < a.size && !is_overlay)
            fail(b.span, "`{}` ({:#x} to {:#x}) overlaps `{}` ({:#x} to {:#x}) {}", b.name, b.*start, b.*start + b.size,
                 a.name, a.*start, a.*start + a.size, what);
    }
}

void list_members(OutputSection& section) {
    for (const Command& command : section.commands) {
        if (command.rule)
            section.members.insert(section.members.end(), command.rule->sections.begin(), command.rule->sections.end());
        else if (command.data)
            section.members.push_back(command.data);
    }
}

// Gives the faults of the last pass.
std::vector<Error> settle(Link& link, RelroSpan& relro, std::vector<uint64_t>& state) {
    for (unsigned count = 0; count < most_script_passes; ++count) {
        LayoutPass pass(link, relro);
        pass.run();
        relro = pass.script.relro;
        if (pass.state == state)
            return std::move(pass.script.faults);
        state = std::move(pass.state);
    }
    fail({}, "the script's addresses never settle: something in it depends on its own value");
}

} // namespace

void lay_out(Link& link) {
    RelroSpan relro;
    std::vector<uint64_t> state;
    std::vector<Error> faults = settle(link, relro, state);
    if (!link.is_relocatable()) {
        if (sort_by_link_order(link))
            faults = settle(link, relro, state);
        for (unsigned pass = 0; link.target->adjust_layout(pass) || pack_relative_relocations(link); ++pass) {
            if (pass == most_target_passes)
                fail({}, "the layout never settles: veneers or relaxation keep moving the code");
            faults = settle(link, relro, state);
        }
    }
    for (Error& fault : faults)
        link.diagnostics.error(std::move(fault));
    for (OutputSection* section : link.outputs)
        list_members(*section);
    if (link.is_relocatable())
        return;
    check_regions(link);
    if (!link.diagnostics.has_errors())
        link.diagnostics.attempt([&] {
            check_overlaps(link, &OutputSection::address, "in memory");
            check_overlaps(link, &OutputSection::load_address, "where they are loaded");
        });
    if (link.diagnostics.has_errors()) // The map shows what took the room.
        write_reports(link);
}

} // namespace tenon::linker
