// Gives each input section to the first pattern of the script that matches it.
#include "link/layout/eh_frame.h"
#include "link/passes.h"
#include "link/site.h"

#include <algorithm>
#include <charconv>

namespace tenon::linker {
namespace {

uint64_t first_eight_bytes(std::string_view name) {
    return name.size() >= 8 ? load<uint64_t>(name.data()) : load_sized(name.data(), name.size());
}

bool is_excluded(const std::vector<FilePattern>& patterns, const ObjectFile& file) {
    return std::any_of(patterns.begin(), patterns.end(), [&](const FilePattern& files) { return files.matches(file); });
}

bool takes(const Link& link, const SectionPattern& pattern, const InputSection& section) {
    const InputRule& rule = *pattern.rule;
    const ObjectFile& file = *section.file;
    if (!pattern.name.matches(section.name()) || (rule.flags_set & ~section.header->flags) ||
        section.has(rule.flags_clear))
        return false;
    if (rule.first_file_only)
        return file.order == 0 && std::none_of(link.options.section_starts.begin(), link.options.section_starts.end(),
                                               [&](const auto& start) { return start.name == section.name(); });
    return rule.files.matches(file) && !is_excluded(rule.excluded_files, file) &&
           !is_excluded(pattern.excluded_files, file);
}

// Nearly all patterns start with a fixed word, so most are ruled out by the name's second letter, and most of the rest
// by one comparison of integers.
class PatternIndex {
public:
    explicit PatternIndex(const Link& link) : link_(link) {
        for (uint32_t number = 1; number < link.patterns.size(); ++number) {
            std::string_view prefix = link.patterns[number]->name.prefix();
            Candidate candidate{first_eight_bytes(prefix), low_mask(8 * std::min<size_t>(prefix.size(), 8)), number};
            for (size_t bucket = 0; bucket < buckets_.size(); ++bucket)
                if (prefix.size() < 2 || bucket == bucket_of(candidate.head))
                    buckets_[bucket].push_back(candidate);
        }
    }

    void match(InputSection& section) const {
        // The members of a group must stay apart in an object.
        if (!section.live || (link_.is_relocatable() && section.has(SectionFlag::grouped)))
            return;
        uint64_t head = first_eight_bytes(section.name());
        for (const Candidate& candidate : buckets_[bucket_of(head)]) {
            if ((head & candidate.mask) == candidate.head && takes(link_, *link_.patterns[candidate.number], section)) {
                section.pattern = candidate.number;
                section.live = !link_.patterns[candidate.number]->rule->output->is_discard();
                return;
            }
        }
    }

private:
    struct Candidate {
        uint64_t head, mask;
        uint32_t number;
    };

    static size_t bucket_of(uint64_t head) { return bits(head, 8, 5); }

    const Link& link_;
    std::array<std::vector<Candidate>, 32> buckets_;
};

bool meets_constraint(const Link& link, const OutputSection& output) {
    if (output.constraint == OutputSection::Constraint::none)
        return true;
    bool writable = false;
    for_each_rule(output, [&](const InputRule& rule) {
        for (const SectionPattern& pattern : rule.patterns)
            for (const ObjectFile* file : link.objects)
                for (const InputSection& section : file->sections)
                    writable |= section.live && section.has(SectionFlag::writable) && takes(link, pattern, section);
    });
    return writable == (output.constraint == OutputSection::Constraint::only_if_writable);
}

// `.ctors` runs backwards, so its numbers count down.
uint32_t init_priority(std::string_view name) {
    constexpr uint32_t lowest = 65535;
    uint32_t number = 0;
    std::string_view digits = name.substr(name.rfind('.') + 1);
    if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc() || number > lowest)
        return lowest + 1;
    return name.starts_with(".ctors.") || name.starts_with(".dtors.") ? lowest - number : number;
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
    if (pattern.sort[0] == SortKey::unset || pattern.sort[0] == SortKey::none)
        return {pattern.sort[0] == SortKey::unset ? fallback : SortKey::unset, SortKey::unset};
    return {pattern.sort[0], pattern.sort[1] == SortKey::unset ? fallback : pattern.sort[1]};
}

// Patterns that stand together and sort alike are sorted as one.
void sort_rule(const Link& link, InputRule& rule) {
    std::vector<uint32_t> run_of_pattern;
    bool sorts = rule.sort_files;
    for (const SectionPattern& pattern : rule.patterns) {
        sorts |= keys_of(link, pattern)[0] != SortKey::unset;
        bool continues = !run_of_pattern.empty() && keys_of(link, pattern) == keys_of(link, (&pattern)[-1]);
        run_of_pattern.push_back(continues ? run_of_pattern.back() : run_of_pattern.size());
    }
    if (!sorts)
        return;
    std::stable_sort(rule.sections.begin(), rule.sections.end(), [&](const InputSection* a, const InputSection* b) {
        if (rule.sort_files && a->file->name != b->file->name)
            return a->file->name < b->file->name;
        const SectionPattern *first = link.patterns[a->pattern], *second = link.patterns[b->pattern];
        if (auto order = run_of_pattern[first - rule.patterns.data()] <=> run_of_pattern[second - rule.patterns.data()];
            order != 0)
            return order < 0;
        for (SortKey key : keys_of(link, *first))
            if (auto order = compare_by(key, *a, *b); order != 0)
                return rule.patterns[run_of_pattern[first - rule.patterns.data()]].reversed ? order > 0 : order < 0;
        return false;
    });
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

FilePattern::FilePattern(std::string_view text)
    : archive(text.substr(0, text.find(':'))), member(text.substr(text.find(':') + 1)),
      has_colon(text.find(':') != text.npos) {}

bool FilePattern::matches(const ObjectFile& file) const {
    // A plain name also stands for a file of that name in any folder.
    auto is_named = [](const Pattern& pattern, std::string_view path) {
        return pattern.matches(path) || (pattern.is_literal() && pattern.text() == path.substr(path.rfind('/') + 1));
    };
    if (!has_colon)
        return member.matches_all() || is_named(member, file.member) ||
               (!file.archive.empty() && archive.matches(file.archive));
    if (archive.text().empty() ? !file.archive.empty() : file.archive.empty() || !is_named(archive, file.archive))
        return false;
    return member.text().empty() || is_named(member, file.member);
}

void match_sections(Link& link) {
    std::erase_if(link.script.commands,
                  [&](const Command& command) { return command.section && !meets_constraint(link, *command.section); });
    link.patterns = {nullptr};
    for_each_command(link.script.commands, [&](const Command& command, OutputSection*) {
        if (command.rule)
            for (const SectionPattern& pattern : command.rule->patterns)
                link.patterns.push_back(&pattern);
    });
    PatternIndex index(link);
    link.workers.for_each(link.objects, [&](ObjectFile* file) {
        std::vector<InputSection*> followers;
        for (InputSection& section : file->sections) {
            index.match(section);
            if (section.live && section.role == InputSection::Role::unwind_frames)
                read_unwind_frames(link, section);
            else if (section.live && section.header->link)
                followers.push_back(&section);
        }
        discard_followers(*file, followers);
    });
    for (InputSection& section : link.own_sections)
        index.match(section);
}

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
    for (InputSection& section : link.own_sections)
        gather(section);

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
}

void describe_output(OutputSection& output) {
    // Empty inputs have a say only where there are no others.
    Blend filled, empty;
    bool has_data = false, has_effect = false;
    output.alignment = 1;
    for (const Command& command : output.commands) {
        has_data |= command.kind == Command::Kind::data;
        has_effect |= command.kind == Command::Kind::move_dot || command.kind == Command::Kind::check || command.symbol;
        if (!command.rule)
            continue;
        for (const InputSection* section : command.rule->sections) {
            if (!section->size && section->file->order == UINT32_MAX)
                continue;
            output.has_followers |= section->header->link != 0;
            (section->size ? filled : empty).add(*section->header);
            output.alignment = std::max(output.alignment, section->header->alignment);
        }
    }
    const Blend& blend = filled.any ? filled : empty;
    output.inert = !filled.any && !has_data && !has_effect;
    output.type = has_data && blend.type == SectionKind::zeros ? SectionKind::bytes : blend.type;
    output.flags = blend.any ? blend.flags | (has_data ? 0 : blend.shared_flags)
                             : SectionFlag::allocated | (has_data ? 0 : SectionFlag::writable);
    output.entry_size = has_data ? 0 : blend.entry_size;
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
    auto leader_address = [](const InputSection* section) {
        return section->header->link ? section->file->sections[section->header->link].address + 1 : 0;
    };
    auto comes_first = [&](const InputSection* a, const InputSection* b) {
        return leader_address(a) < leader_address(b);
    };
    bool changed = false;
    for (InputRule& rule : link.script.rules) {
        if (rule.output->has_followers && !std::is_sorted(rule.sections.begin(), rule.sections.end(), comes_first)) {
            std::stable_sort(rule.sections.begin(), rule.sections.end(), comes_first);
            changed = true;
        }
    }
    return changed;
}

} // namespace tenon::linker
