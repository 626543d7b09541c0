// Gives each input section to the first pattern of the script that matches it.
#include "link/layout/eh_frame.h"
#include "link/passes.h"

#include <algorithm>
#include <numeric>

namespace tenon::linker {
namespace {

// With more patterns than this, as in a generated script, they are looked up rather than tried in turn.
constexpr size_t most_patterns_tried = 256;

uint64_t first_eight_bytes(std::string_view name) {
    return name.size() >= 8 ? load<uint64_t>(name.data()) : load_sized(name.data(), name.size());
}

std::string_view without_folders(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_excluded(const std::vector<FilePattern>& patterns, const ObjectFile& file) {
    return std::ranges::any_of(patterns, [&](const FilePattern& files) { return files.excludes(file); });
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
    /// `numbers` are indexes into `link.patterns`, in order.
    PatternIndex(const Link& link, std::vector<uint32_t> numbers) : link_(link) {
        if (numbers.size() > most_patterns_tried)
            file_under_clues(numbers);
        for (uint32_t number : numbers) {
            std::string_view prefix = link.patterns[number]->name.prefix();
            Candidate candidate{first_eight_bytes(prefix), low_mask(8 * std::min<size_t>(prefix.size(), 8)), number};
            for (size_t bucket = 0; bucket < buckets_.size(); ++bucket)
                if (prefix.size() < 2 || bucket == bucket_of(candidate.head))
                    buckets_[bucket].push_back(candidate);
        }
    }

    /// The patterns that are filed under a part of the file's name, in order.
    std::vector<uint32_t> patterns_for(const ObjectFile& file) const {
        std::vector<uint32_t> numbers;
        for (std::string_view name : {file.member, file.archive})
            by_file_.find(name, [&](const auto& found) { numbers.insert(numbers.end(), found.begin(), found.end()); });
        std::ranges::sort(numbers);
        return numbers;
    }

    /// Gives 0 if no pattern matches.
    uint32_t match(const InputSection& section, const std::vector<uint32_t>& for_file) const {
        uint32_t best = UINT32_MAX;
        uint64_t head = first_eight_bytes(section.name());
        for (const Candidate& candidate : buckets_[bucket_of(head)]) {
            if ((head & candidate.mask) == candidate.head && takes(link_, *link_.patterns[candidate.number], section)) {
                best = candidate.number;
                break;
            }
        }
        auto try_each = [&](const std::vector<uint32_t>& numbers) {
            for (size_t i = 0; i < numbers.size() && numbers[i] < best; ++i)
                if (takes(link_, *link_.patterns[numbers[i]], section))
                    best = numbers[i];
        };
        try_each(for_file);
        by_name_.find(section.name(), try_each);
        return best == UINT32_MAX ? 0 : best;
    }

private:
    struct Candidate {
        uint64_t head, mask;
        uint32_t number;
    };

    static size_t bucket_of(uint64_t head) { return bits(head, 8, 5); }

    // Each goes under the fixed text that it shares with the fewest others. Leaves those that have none.
    void file_under_clues(std::vector<uint32_t>& numbers) {
        auto clues_of = [&](uint32_t number) {
            const SectionPattern& pattern = *link_.patterns[number];
            const FilePattern& files = pattern.rule->files;
            Clue member = files.member.clue();
            if (files.member.is_literal()) // It may stand for the end of a path.
                member.place = Clue::Place::end;
            return std::array{pattern.name.clue(), member, files.has_colon ? files.archive.clue() : Clue{}};
        };
        NameMap<size_t> uses;
        for (uint32_t number : numbers)
            for (Clue clue : clues_of(number))
                uses[clue.text] += clue.text.empty() ? numbers.size() : 1;
        std::erase_if(numbers, [&](uint32_t number) {
            std::array clues = clues_of(number);
            auto rarest = std::ranges::min_element(clues, {}, [&](Clue clue) { return *uses.find(clue.text); });
            if (!rarest->text.empty())
                (rarest == clues.begin() ? by_name_ : by_file_).add(*rarest, number);
            return !rarest->text.empty();
        });
    }

    const Link& link_;
    std::array<std::vector<Candidate>, 32> buckets_;
    ClueIndex by_name_, by_file_;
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

void list_patterns(Link& link) {
    std::vector<const OutputSection*> outputs;
    for (const Command& command : link.script.commands)
        if (command.section)
            outputs.push_back(command.section);
    std::ranges::stable_sort(outputs, {}, &OutputSection::rank);
    link.patterns = {nullptr};
    for (const OutputSection* output : outputs)
        for_each_rule(*output, [&](const InputRule& rule) {
            for (const SectionPattern& pattern : rule.patterns)
                link.patterns.push_back(&pattern);
        });
}

// The script's author did not expect the linker's name in `.comment`, so a wildcard must not put it in the image.
bool is_stray_signature(const Link& link, const InputSection& section, uint32_t number) {
    return section.file == &link.own && section.name() == ".comment" &&
           link.patterns[number]->rule->output->name != ".comment";
}

// GNU ld names the loader's relocations after the sections that they patch, so a script may know them only as
// `.rela.data` and the like. gnu-efi's does, and then copies only that output section.
uint32_t match_own(const Link& link, const PatternIndex& index, const InputSection& section) {
    std::vector<uint32_t> for_file = index.patterns_for(*section.file);
    uint32_t number = index.match(section, for_file);
    if (number || &section != link.tables.dynamic_relocations)
        return number;
    for (std::string_view patched : {".data", ".got", ".text"}) {
        std::string name = fmt::format("{}{}", link.explicit_addends ? ".rela" : ".rel", patched);
        Object::Section header = *section.header;
        header.name = name;
        number = index.match({.header = &header, .file = section.file}, for_file);
        if (number && !link.patterns[number]->rule->output->is_discard())
            return number;
    }
    return 0;
}

void assign_pattern(const Link& link, InputSection& section, uint32_t number) {
    section.kept = number && link.patterns[number]->rule->keep;
    if (number && link.patterns[number]->rule->output->is_discard())
        section.live = false;
    else if (is_unique(link, section) || (number && is_stray_signature(link, section, number)))
        number = 0;
    section.pattern = number;
    // The program would not work without the linker's tables.
    if (!number && link.options.discard_orphans && (section.file != &link.own || !section.has(SectionFlag::allocated)))
        section.live = false;
}

// Scripts say `*(.text.*) KEEP(*(.text.vectors))`, and mean both. The default script has no such pair.
void apply_later_keeps(Link& link, std::vector<uint32_t> numbers) {
    std::erase_if(numbers, [&](uint32_t number) { return !link.patterns[number]->rule->keep; });
    PatternIndex index(link, std::move(numbers));
    link.workers.for_each(link.objects, [&](ObjectFile* file) {
        std::vector<uint32_t> for_file = index.patterns_for(*file);
        for (InputSection& section : file->sections)
            section.kept |= section.live && index.match(section, for_file);
    });
}

} // namespace

FilePattern::FilePattern(std::string_view text)
    : archive(text.substr(0, text.find(':'))), member(text.substr(text.find(':') + 1)),
      has_colon(text.find(':') != text.npos) {}

bool FilePattern::matches(const ObjectFile& file) const {
    if (has_colon)
        return archive.text().empty() == file.archive.empty() && archive.matches(file.archive) &&
               (member.text().empty() || member.matches(file.member));
    // A plain name stands for a file of that name in any folder, or for all of an archive.
    return member.matches_all() || member.matches(file.member) ||
           (member.is_literal() && (member.text() == without_folders(file.member) || member.text() == file.archive ||
                                    member.text() == without_folders(file.archive)));
}

bool FilePattern::excludes(const ObjectFile& file) const {
    return has_colon ? matches(file)
                     : member.matches(file.member) || (!file.archive.empty() && member.matches(file.archive));
}

bool is_unique(const Link& link, const InputSection& section) {
    return std::ranges::any_of(link.options.unique_sections,
                               [&](const std::string& text) { return Pattern(text).matches(section.name()); });
}

void match_sections(Link& link) {
    std::erase_if(link.script.commands,
                  [&](const Command& command) { return command.section && !meets_constraint(link, *command.section); });
    list_patterns(link);
    std::vector<uint32_t> numbers(link.patterns.size() - 1);
    std::iota(numbers.begin(), numbers.end(), 1);
    PatternIndex index(link, numbers);
    link.workers.for_each(link.objects, [&](ObjectFile* file) {
        std::vector<uint32_t> for_file = index.patterns_for(*file);
        std::vector<InputSection*> followers;
        for (const Object::Section& header : file->object.sections)
            __builtin_prefetch(header.name.data());
        for (InputSection& section : file->sections) {
            // The members of a group must stay apart in an object.
            if (section.live && !(link.is_relocatable() && section.has(SectionFlag::grouped)))
                assign_pattern(link, section, index.match(section, for_file));
            if (section.live && section.role == InputSection::Role::unwind_frames)
                read_unwind_frames(link, section);
            else if (section.live && section.header->link)
                followers.push_back(&section);
        }
        discard_followers(*file, followers);
    });
    for (InputSection& section : link.own_sections)
        if (section.live)
            assign_pattern(link, section, match_own(link, index, section));
    if (link.options.gc_sections && link.script.commands_before_default)
        apply_later_keeps(link, std::move(numbers));
}

uint32_t next_pattern(const Link& link, const InputSection& section) {
    for (uint32_t number = section.pattern; number && number < link.patterns.size(); ++number)
        if (const OutputSection* output = link.patterns[number]->rule->output;
            output != section.output && !output->is_discard() && takes(link, *link.patterns[number], section))
            return number;
    return 0;
}

} // namespace tenon::linker
