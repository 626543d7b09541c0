// Fills the script's rules with the sections that they matched, in order, and says what each output section is.
#include "link/passes.h"
#include "link/site.h"

#include <algorithm>
#include <charconv>

namespace tenon::linker {
namespace {

// `.ctors` runs backwards, so its numbers count down. A name with no number comes first, as it would by name.
std::pair<int64_t, std::string_view> init_priority(std::string_view name) {
    uint32_t number = 0;
    std::string_view digits = name.substr(name.rfind('.') + 1);
    auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc() || end != digits.data() + digits.size())
        return {INT64_MIN, name};
    return {name.starts_with(".ctors.") || name.starts_with(".dtors.") ? 65535 - int64_t{number} : number, name};
}

std::strong_ordering compare_by(SortKey key, const InputSection& a, const InputSection& b) {
    switch (key) {
    case SortKey::name: return a.name() <=> b.name();
    case SortKey::alignment: return b.header->alignment <=> a.header->alignment;
    case SortKey::init_priority: return init_priority(a.name()) <=> init_priority(b.name());
    default: return std::strong_ordering::equal;
    }
}

std::array<SortKey, 2> keys_of(const Link& link, const SectionPattern& pattern) {
    constexpr SortKey from_option[] = {SortKey::unset, SortKey::name, SortKey::alignment};
    SortKey fallback = from_option[size_t(link.options.sort_sections)];
    // The pieces of these two make one function.
    if (pattern.sort[0] == SortKey::none || pattern.name.text() == ".init" || pattern.name.text() == ".fini")
        return {};
    if (pattern.sort[0] == SortKey::unset)
        return {fallback, SortKey::unset};
    return {pattern.sort[0], pattern.sort[1] == SortKey::unset ? fallback : pattern.sort[1]};
}

// A rule is sorted as one, by the keys of its first pattern that has any. What a pattern with none took stays behind
// all that came before it.
void sort_rule(const Link& link, InputRule& rule) {
    auto is_sorted = [&](const SectionPattern& pattern) { return keys_of(link, pattern)[0] != SortKey::unset; };
    auto leader = std::ranges::find_if(rule.patterns, is_sorted);
    if (leader == rule.patterns.end() && !rule.sort_files)
        return;
    std::array<SortKey, 2> keys = leader == rule.patterns.end() ? std::array<SortKey, 2>{} : keys_of(link, *leader);
    auto comes_first = [&](const InputSection* a, const InputSection* b) {
        auto path_of = [](const ObjectFile* file) {
            return std::pair(file->archive.empty() ? file->member : file->archive, file->member);
        };
        if (rule.sort_files && path_of(a->file) != path_of(b->file))
            return path_of(a->file) < path_of(b->file);
        for (SortKey key : keys)
            if (auto order = compare_by(key, *a, *b); order != 0)
                return leader->reversed ? order > 0 : order < 0;
        return false;
    };
    struct Entry {
        InputSection *section, *sorted_as;
    };
    std::vector<Entry> entries;
    InputSection* greatest = nullptr;
    for (InputSection* section : rule.sections) {
        if (!greatest || comes_first(greatest, section))
            greatest = section;
        entries.push_back(
            {section, rule.sort_files || is_sorted(*link.patterns[section->pattern]) ? section : greatest});
    }
    std::ranges::stable_sort(entries, comes_first, &Entry::sorted_as);
    std::ranges::transform(entries, rule.sections.begin(), &Entry::section);
}

void restore_order_of_files(std::vector<InputSection*>& sections) {
    std::ranges::stable_sort(sections, {}, [](const InputSection* section) { return section->file->order; });
}

// `.ctors` and `.dtors` run in the opposite direction to the arrays that they join.
void reverse_words(const Link& link, InputSection& section) {
    std::span<const uint8_t> old = section.bytes();
    if (old.size() % link.word_size)
        fail_corrupt(section, "its size is not a whole number of addresses");
    std::vector<uint8_t> bytes(old.size());
    for (size_t at = 0; at < old.size(); at += link.word_size)
        std::memcpy(&bytes[old.size() - link.word_size - at], &old[at], link.word_size);
    std::vector<Object::Relocation> relocations(section.relocations().begin(), section.relocations().end());
    for (Object::Relocation& relocation : relocations)
        relocation.offset = old.size() - link.word_size - relocation.offset;
    section.header->bytes = section.file->keep(std::move(bytes));
    section.header->relocations = section.file->keep(std::move(relocations));
    section.header->type = section.name().starts_with(".ctors") ? SectionKind::init_array : SectionKind::fini_array;
}

void make_data_section(Link& link, Command& command, OutputSection& output) {
    InputSection& section = link.make_section("data from the script", SectionKind::bytes, 0, 1);
    section.output = &output;
    command.data = &section;
    if (command.value)
        Link::fill(section, command.size, [&command](uint8_t* out) { store_sized(out, command.result, command.size); });
    else
        Link::fill(section, command.name.size() + 1, [&command](uint8_t* out) {
            out[command.name.copy(reinterpret_cast<char*>(out), command.name.size())] = 0;
        });
}

// Some hand-written code has writable unwind tables, which would make the constants, or even the code, writable too.
void move_writable_tables(Link& link) {
    std::span commands = std::span(link.script.commands).subspan(link.script.commands_before_default);
    auto data =
        std::ranges::find_if(commands, [](const Command& c) { return c.section && c.section->name == ".tdata"; });
    if (data != commands.end())
        std::stable_partition(commands.begin(), data, [](const Command& command) {
            const OutputSection* output = command.section;
            return !output || !output->has_contents || !(output->flags & SectionFlag::writable) ||
                   (output->name != ".eh_frame" && output->name != ".gcc_except_table");
        });
}

// What the inputs of one output section have in common.
struct Blend {
    bool any = false;
    SectionKind type = SectionKind::zeros;
    uint64_t flags = 0, shared_flags = SectionFlag::mergeable | SectionFlag::strings | SectionFlag::follows_link,
             entry_size = 0;

    void add(const Object::Section& header) {
        if (header.type != SectionKind::zeros)
            type = type == SectionKind::zeros || type == header.type ? header.type : SectionKind::bytes;
        flags |= header.flags &
                 (SectionFlag::allocated | SectionFlag::writable | SectionFlag::code | SectionFlag::per_thread);
        shared_flags &= header.flags;
        if (any && entry_size != header.entry_size)
            shared_flags &= SectionFlag::follows_link;
        entry_size = !any || entry_size == header.entry_size ? header.entry_size : 0;
        any = true;
    }
};

} // namespace

void gather_sections(Link& link) {
    std::vector<InputSection*> orphans;
    auto gather = [&](InputSection& section) {
        if (!section.live)
            return;
        if (!section.pattern)
            return orphans.push_back(&section);
        link.patterns[section.pattern]->rule->add(section);
    };
    for (ObjectFile* file : link.objects)
        for (InputSection& section : file->sections)
            gather(section);
    // A common symbol stands with the sections of its file.
    std::set<std::vector<InputSection*>*> with_commons;
    for (InputSection& section : link.own_sections) {
        gather(section);
        if (section.live && section.file != &link.own && link.script.replaces_default)
            with_commons.insert(section.pattern ? &link.patterns[section.pattern]->rule->sections : &orphans);
    }
    for (std::vector<InputSection*>* sections : with_commons)
        restore_order_of_files(*sections);

    for (InputRule& rule : link.script.rules) {
        sort_rule(link, rule);
        if (rule.output->name == ".init_array" || rule.output->name == ".fini_array")
            for (InputSection* section : rule.sections)
                if (section->name().starts_with(".ctors") || section->name().starts_with(".dtors"))
                    reverse_words(link, *section);
    }
    place_orphans(link, orphans);
    for_each_command(link.script.commands, [&](Command& command, OutputSection* output) {
        if (command.kind == Command::Kind::data)
            make_data_section(link, command, *output);
    });
    describe_outputs(link);
    if (!link.script.replaces_default && !link.is_flat())
        move_writable_tables(link);
}

void describe_output(OutputSection& output) {
    Blend blend;
    bool has_data = false, has_effect = false, has_pure_code = false, must_be_read = false;
    output.alignment = 1;
    for (const Command& command : output.commands) {
        has_data |= command.kind == Command::Kind::data;
        has_effect |= command.kind == Command::Kind::move_dot || command.symbol;
        if (!command.rule)
            continue;
        for_each_fetched(command.rule->sections, [&](const InputSection* section) {
            if (!section->size && section->file->order == UINT32_MAX)
                return;
            output.has_followers |= section->header->link != 0;
            blend.add(*section->header);
            has_effect |= section->size != 0;
            (section->has(execute_only) ? has_pure_code : must_be_read) |= section->size != 0;
            output.alignment = std::max(output.alignment, section->header->alignment);
        });
    }
    output.has_contents = blend.any || has_data;
    output.inert = !has_data && !has_effect;
    output.type = has_data && blend.type == SectionKind::zeros ? SectionKind::bytes : blend.type;
    output.flags = has_data    ? blend.flags | SectionFlag::allocated
                   : blend.any ? blend.flags | blend.shared_flags
                               : SectionFlag::allocated | SectionFlag::writable;
    if (has_pure_code && !must_be_read && !has_data)
        output.flags |= execute_only;
    output.entry_size = has_data ? 0 : blend.entry_size;
    output.is_copy_of_loaded = output.kind == OutputSection::Kind::not_allocated &&
                               blend.flags & SectionFlag::allocated && blend.type != SectionKind::zeros;
    if (blend.any && !has_data) // The inputs' own type counts for more.
        output.type_given = nullptr;
    if (output.kind == OutputSection::Kind::no_load)
        output.type = SectionKind::zeros;
    else if (output.kind == OutputSection::Kind::not_allocated)
        output.flags &= ~uint64_t{SectionFlag::allocated};
    else if (output.kind == OutputSection::Kind::read_only)
        output.flags &= ~uint64_t{SectionFlag::writable};
}

void describe_outputs(Link& link) {
    link.outputs.clear();
    for (const Command& command : link.script.commands)
        if (command.section && !command.section->is_discard())
            link.outputs.push_back(command.section);
    link.workers.for_each(link.outputs, [](OutputSection* output) { describe_output(*output); });
    OutputSection* first_tls = nullptr;
    for (OutputSection* output : link.outputs) {
        output->anchor.header = link.header.header;
        output->anchor.file = &link.own;
        if (OutputSection*& known = link.outputs_by_name[output->name]; !known || (known->inert && !output->inert))
            known = output;
        if (link.options.paging == LinkOptions::Paging::packed_writable && output->flags & SectionFlag::code)
            output->flags |= SectionFlag::writable;
        // Each thread's block is aligned as a whole.
        if (output->flags & SectionFlag::per_thread && !output->inert && !link.is_relocatable()) {
            first_tls = first_tls ? first_tls : output;
            first_tls->alignment = std::max(first_tls->alignment, output->alignment);
        }
    }
}

bool sort_by_link_order(Link& link) {
    // Those that are linked to nothing come first.
    auto leader_place = [](const InputSection* section) {
        const InputSection& leader = section->file->sections[section->header->link];
        uint64_t distance = leader.output ? leader.output->load_address - leader.output->address : 0;
        return std::pair(leader.address + distance, leader.size != 0);
    };
    auto comes_first = [&](const InputSection* a, const InputSection* b) {
        return b->header->link && (!a->header->link || leader_place(a) < leader_place(b));
    };
    bool changed = false;
    for (InputRule& rule : link.script.rules) {
        if (rule.output->has_followers && !std::ranges::is_sorted(rule.sections, comes_first)) {
            std::ranges::stable_sort(rule.sections, comes_first);
            changed = true;
        }
    }
    return changed;
}

// One output section at a time, since what follows it moves. Merged strings and the linker's tables stay.
bool spill_overflow(Link& link) {
    for (OutputSection* output : link.outputs) {
        std::set<InputRule*> receivers;
        bool is_full = false;
        auto spills = [&](InputSection* section) {
            const MemoryRegion& region = *output->region;
            is_full |= section->address + section->size - region.origin > region.length;
            bool can_move = is_full && section->size && !section->contents && section->file != &link.own;
            uint32_t number = can_move ? next_pattern(link, *section) : 0;
            if (number) {
                if (link.options.warn_non_contiguous)
                    link.diagnostics.warning({{},
                                              fmt::format("`{}` of {} does not fit in {}, and moves on",
                                                          section->name(), section->file->name, region.name)});
                section->pattern = number;
                link.patterns[number]->rule->add(*section);
                receivers.insert(link.patterns[number]->rule);
            }
            return number != 0;
        };
        for (Command& command : output->commands)
            if (command.rule && output->region)
                std::erase_if(command.rule->sections, spills);
        for (InputRule* rule : receivers) {
            restore_order_of_files(rule->sections);
            sort_rule(link, *rule);
        }
        if (!receivers.empty()) {
            describe_outputs(link);
            return true;
        }
    }
    return false;
}

} // namespace tenon::linker
