// Runs the script to give everything its address, again and again until nothing moves: a script may look ahead, and
// addresses decide which branches need veneers and which code can shrink.
#include "link/passes.h"
#include "link/script/evaluator.h"

#include <algorithm>
#include <unordered_map>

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

// A section that names no place to be loaded goes where the one before it goes, if they share their region.
void find_named_regions(Link& link) {
    const OutputSection* before = nullptr;
    for (Command& command : link.script.commands) {
        OutputSection* section = command.section;
        if (!section)
            continue;
        // Vendors' scripts have sections for memory that only some of their chips have.
        auto named = [&](std::string_view name) -> MemoryRegion* {
            bool is_idle = !section->has_contents && !link.script.regions_by_name.find(name);
            return name.empty() || is_idle ? nullptr : find_region(link, name);
        };
        section->named_region = named(section->region_name);
        section->load_region = named(section->load_region_name);
        if (before && !section->load_region && !section->load_address_given && !section->address_given &&
            section->named_region == before->named_region)
            section->load_region = before->load_region;
        before = section;
    }
}

/// While no section changes its size, a rule that starts where it did before ends where it did.
struct PlacedRule {
    std::array<uint64_t, 3> given;
    std::optional<uint64_t> end;
};
using PlacedRules = std::unordered_map<const InputRule*, PlacedRule>;

class LayoutPass {
public:
    LayoutPass(Link& link, Hindsight earlier, PlacedRules& placed)
        : link_(link), placed_(placed), script(link, std::move(earlier)) {}

    void run() {
        link_.relro_end = 0;
        link_.reserved_header.reset();
        script.measure_regions();
        for (const MemoryRegion& region : link_.script.regions)
            state.insert(state.end(), {region.origin, region.length});
        for (Command& command : link_.script.commands) {
            script.ahead = {&command + 1, link_.script.commands.data() + link_.script.commands.size()};
            if (!command.section)
                execute_between_sections(command);
            else if (!command.section->is_discard())
                place(*command.section);
        }
        for (const Boundary& boundary : link_.boundaries)
            set_boundary(boundary);
        if (!link_.is_relocatable())
            make_segments(link_, script);
        state.push_back(link_.header_size);
        state.push_back(script.relro.size + script.relro.alignment);
    }

private:
    void set_boundary(const Boundary& boundary) {
        OutputSection** found = link_.outputs_by_name.find(boundary.section);
        if (!found || ((*found)->inert && !(*found)->has_contents))
            return;
        OutputSection& section = **found;
        bool is_size = boundary.part == Boundary::Part::size;
        boundary.symbol->section = is_size ? nullptr : &section.anchor;
        boundary.symbol->value =
            (is_size ? 0 : section.address) + (boundary.part == Boundary::Part::start ? 0 : section.size);
        state.push_back(boundary.symbol->value);
    }

    // A script may write a high address of a 32-bit target with 64 bits, or as a negative number.
    uint64_t narrowed(uint64_t address) const {
        return link_.word_size == 4 && address >> 32 == UINT32_MAX ? uint32_t(address) : address;
    }

    uint64_t evaluate_for_placing(const Expression& expression) {
        uint64_t dot = std::exchange(script.dot, placing_dot_);
        uint64_t value = narrowed(script.evaluate(expression).value);
        script.dot = dot;
        return value;
    }

    void execute_between_sections(Command& command) {
        if (command.kind == Command::Kind::move_dot) {
            bool is_apart = placing_dot_ != script.dot;
            script.read_size_of_headers = false;
            command.result = script.dot = narrowed(script.evaluate(*command.value).value);
            placing_dot_ = is_apart ? evaluate_for_placing(*command.value) : script.dot;
            if (script.read_size_of_headers && !script.previous && script.dot >= link_.header_size)
                link_.reserved_header = script.dot - link_.header_size;
        } else {
            execute(command);
        }
        elsewhere_.next = placing_dot_;
    }

    void execute(Command& command) {
        if (command.kind == Command::Kind::check) {
            command.result = script.evaluate(*command.value).value;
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

    std::optional<uint64_t> address_from_option(const OutputSection& section) const {
        for (const LinkOptions::SectionStart& start : link_.options.section_starts)
            if (start.name == section.name && !start.name.empty())
                return start.address;
        return std::nullopt;
    }

    std::optional<uint64_t> address_from_script(const OutputSection& section) {
        if (link_.is_relocatable() || (section.is_orphan && !section.is_allocated()))
            return 0;
        return section.address_given ? std::optional(evaluate_for_placing(*section.address_given)) : std::nullopt;
    }

    // With no contents, a section is nothing until `.` moves in it.
    static bool takes_memory(const OutputSection& section) {
        return section.is_allocated() ? section.has_contents || section.size : section.is_copy_of_loaded;
    }

    MemoryRegion* region_for(const OutputSection& section, bool has_address) {
        if (section.named_region || has_address || !takes_memory(section) || link_.script.regions.empty())
            return section.named_region;
        for (MemoryRegion& region : link_.script.regions)
            if (suits(region, section))
                return &region;
        if (section.is_orphan && script.previous)
            return script.previous->region;
        if (section.memory_size() && link_.options.check_overlaps && link_.script.replaces_default)
            script.fault({section.span, fmt::format("`{}` has no region, and none has its attributes", section.name),
                          fmt::format("name one after its `}}`, as in `> {}`", link_.script.regions[0].name)});
        return nullptr;
    }

    // Without an `AT`, a section is loaded at the same distance from its address as the one before it in its region.
    uint64_t load_address_of(const OutputSection& section, const OutputSection* before, uint64_t padding,
                             uint64_t alignment, uint64_t own_alignment) {
        if (section.load_address_given)
            return narrowed(script.evaluate(*section.load_address_given).value);
        if (const MemoryRegion* region = section.load_region)
            return section.align_with_input
                       ? region->next + padding
                       : align_up(region->next, region == section.region ? alignment : own_alignment);
        if (!before || !takes_memory(section) || !section.is_allocated() ||
            (section.size && section.address + section.size <= before->address))
            return section.address;
        if (section.overlay && section.overlay != &section)
            return align_up(before->load_address + before->size, alignment);
        return align_up(section.address + (before->load_address - before->address), alignment);
    }

    void occupy(MemoryRegion& region, const OutputSection& section, uint64_t start, uint64_t size) {
        region.next = section.overlay ? std::max(region.next, start + size) : start + size;
        region.end = std::max(region.end, size ? start + size : 0);
        if (!size || &region == &elsewhere_)
            return;
        if (start < region.origin ||
            (start - region.origin > region.length && !region.overflowed_by && section.address_given))
            script.fault(
                {section.span, fmt::format("`{}` at {:#x} is outside the region {} ({:#x} to {:#x})", section.name,
                                           start, region.name, region.origin, region.origin + region.length)});
        else if (start + size - region.origin > region.length && !region.overflowed_by)
            region.overflowed_by = &section;
    }

    void place(OutputSection& section) {
        std::optional<uint64_t> from_option = address_from_option(section);
        std::optional<uint64_t> given = from_option ? from_option : address_from_script(section);
        section.region = region_for(section, given.has_value());
        MemoryRegion& region = section.region ? *section.region : elsewhere_;
        uint64_t own_alignment = alignment_of(section.alignment_given), dot_before = script.dot;
        section.alignment = std::max(section.alignment, own_alignment);
        if (section.input_alignment_given && section.has_contents)
            section.alignment = std::max(section.alignment, alignment_of(section.input_alignment_given));
        section.type = SectionKind(script.number(section.type_given, uint32_t(section.type)));
        uint64_t start = given.value_or(region.next), alignment = given ? own_alignment : section.alignment;
        // Each part of a thread's block needs offsets of its own, though the zeros take no room here.
        if (!given && section.memory_size() != section.size && script.previous &&
            script.previous->flags & SectionFlag::per_thread)
            start = std::max(start, script.previous->address + script.previous->size);
        uint64_t address = align_up(start, alignment);
        // Debug information is read by offsets, so it lies at 0 even where it moves `.`.
        bool is_at_zero = !given && !section.is_allocated() && section.name.starts_with(".debug");
        section.address = is_at_zero ? 0 : address;
        section.load_address = load_address_of(section, region.last, address - start, alignment, own_alignment);

        script.current = &section;
        script.dot = section.address;
        fill_section(section);
        script.current = nullptr;
        section.size = script.dot - section.address;
        section.relro = script.relro.open;
        script.relro.is_scattered |= section.relro && from_option;
        state.insert(state.end(), {section.address, section.load_address, section.size});

        bool is_thread_zeros = section.flags & SectionFlag::per_thread && !section.has_bytes();
        bool sets_distance =
            takes_memory(section) && section.is_allocated() && !is_thread_zeros &&
            (section.size || (region.last ? address >= region.last->address : address != section.load_address));
        if ((sets_distance || section.overlay == &section) && !section.load_region)
            region.last = &section;
        // With the default script, `-Tdata` moves what follows even if `.data` is empty. With `--emit-relocs`, any
        // section that has inputs does.
        if (section.inert && !(link_.options.emit_relocations && section.has_contents) &&
            (link_.script.replaces_default || !from_option)) {
            script.dot = dot_before;
            placing_dot_ = given && link_.script.replaces_default ? *given : placing_dot_;
            return;
        }
        placing_dot_ = script.dot = address + section.memory_size();
        if (section.is_allocated() && !section.inert) {
            script.previous = &section;
            if (section.relro)
                script.relro.alignment = std::max(script.relro.alignment, section.alignment);
        }
        if (!takes_memory(section) && !from_option)
            return;
        occupy(region, section, address, section.memory_size());
        if (section.load_region && section.load_region != section.region &&
            (section.has_bytes() || section.align_with_input))
            occupy(*section.load_region, section, section.load_address, section.memory_size());
    }

    // A section may end with the address space, where `.` comes round to 0.
    void advance(const OutputSection& section, uint64_t to) {
        if (to - section.address < script.dot - section.address || (to && to < section.address))
            script.fault({section.span, fmt::format("`{}` runs past the end of the address space", section.name)});
        else
            script.dot = to;
    }

    void move_dot(const OutputSection& section, const Command& command) {
        uint64_t to = narrowed(script.address(*command.value).value);
        if (to < script.dot)
            script.fault(
                {command.span, fmt::format("`.` cannot move back from {:#x} to {:#x}: `{}` holds {} bytes too many",
                                           script.dot, to, section.name, script.dot - to)});
        script.dot = std::max(script.dot, to);
    }

    void place_inputs(const OutputSection& section, const InputRule& rule, uint64_t forced_alignment) {
        if (rule.sections.empty())
            return;
        PlacedRule& placed = placed_[&rule];
        std::array given = {script.dot, section.address, forced_alignment};
        if (placed.end && placed.given == given && !link_.target->watches_placing) {
            script.dot = *placed.end;
            return;
        }
        size_t faults = script.faults.size();
        for_each_fetched(rule.sections, [&](InputSection* input) {
            if (link_.target->watches_placing)
                link_.target->before_placing(*input);
            input->address = align_up(script.dot, forced_alignment ? forced_alignment : input->header->alignment);
            if (section.inert || (!input->size && input->file == &link_.own))
                input->address = script.dot;
            advance(section, input->address + input->size);
        });
        placed = {given, script.faults.size() == faults ? std::optional(script.dot) : std::nullopt};
    }

    void fill_section(OutputSection& section) {
        uint64_t forced_alignment = section.input_alignment_given ? alignment_of(section.input_alignment_given) : 0;
        section.fills.clear();
        section.moves.clear();
        for (Command& command : section.commands) {
            if (command.rule) {
                place_inputs(section, *command.rule, forced_alignment);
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
                section.moves.push_back(script.dot - section.address);
            } else {
                execute(command);
            }
        }
    }

    Link& link_;
    PlacedRules& placed_;
    /// Stands for the addresses outside all regions.
    MemoryRegion elsewhere_;
    /// It differs from `.` after an empty section that has an address: that moves later sections, but not symbols.
    uint64_t placing_dot_ = 0;

public:
    Evaluator script;
    /// All that the next pass could read.
    std::vector<uint64_t> state;
};

void list_members(OutputSection& section) {
    for (const Command& command : section.commands) {
        if (command.rule)
            section.members.insert(section.members.end(), command.rule->sections.begin(), command.rule->sections.end());
        else if (command.data)
            section.members.push_back(command.data);
    }
}

// Gives the faults of the last pass.
std::vector<Error> settle(Link& link, Hindsight& hindsight, std::vector<uint64_t>& state) {
    PlacedRules placed;
    for (unsigned count = 0; count < most_script_passes; ++count) {
        LayoutPass pass(link, std::move(hindsight), placed);
        pass.run();
        std::vector<Error> faults = std::move(pass.script.faults);
        hindsight = std::move(pass.script).hindsight();
        if (pass.state == state)
            return faults;
        state = std::move(pass.state);
    }
    fail({}, "the script's addresses never settle: something in it depends on its own value");
}

} // namespace

void lay_out(Link& link) {
    find_named_regions(link);
    Hindsight hindsight;
    std::vector<uint64_t> state;
    std::vector<Error> faults = settle(link, hindsight, state);
    if (!link.is_relocatable()) {
        while (link.options.non_contiguous_regions && spill_overflow(link))
            faults = settle(link, hindsight, state);
        if (sort_by_link_order(link))
            faults = settle(link, hindsight, state);
        for (unsigned pass = 0; link.target->adjust_layout(pass) || pack_relative_relocations(link); ++pass) {
            if (pass == most_target_passes)
                fail({}, "the layout never settles: veneers or relaxation keep moving the code");
            faults = settle(link, hindsight, state);
        }
        link.target->finish_layout();
    }
    for (Error& fault : faults)
        link.diagnostics.error(std::move(fault));
    for (OutputSection* section : link.outputs)
        list_members(*section);
    // The `AT` of a segment decides where its bytes go, though LOADADDR does not see it.
    for (const Segment& segment : link.segments)
        for (OutputSection* section : segment.sections)
            if (segment.type == PT_LOAD && segment.load_address_given)
                section->load_address = segment.load_address + (section->address - segment.address);
    if (!link.is_relocatable())
        check_layout(link);
}

} // namespace tenon::linker
