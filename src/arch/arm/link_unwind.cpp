// An entry of `.ARM.exidx` says how to unwind from its address up to that of the next entry. So code with no entry
// needs one that says "cannot unwind", and an entry that repeats the one before can go.
#include "arch/arm/link.h"
#include "arch/arm/relocations.h"
#include "link/site.h"

#include <algorithm>
#include <unordered_map>

namespace tenon::arm {
namespace {

using linker::InputSection;
using linker::Link;

constexpr uint32_t cannot_unwind = 1, index_entry_size = 8;
// A little under the 1 GiB of its field, since the layout may still move.
constexpr int64_t entry_reach = 1000 << 20;

// An entry's second word is its instructions, or else the distance to them.
std::optional<uint32_t> inline_instructions(const InputSection& index, uint64_t entry) {
    uint32_t word = load<uint32_t>(&index.bytes()[entry + 4]);
    return word == cannot_unwind || word >> 31 ? std::optional(word) : std::nullopt;
}

bool only_repeats(const InputSection& index, std::optional<uint32_t> before) {
    for (uint64_t entry = 0; entry < index.size; entry += index_entry_size)
        if (!before || inline_instructions(index, entry) != before)
            return false;
    return true;
}

InputSection* make_stop_entry(Link& link, linker::OutputSection& output, const InputSection& code, bool at_end) {
    InputSection& entry =
        link.make_section(".ARM.exidx", unwind_index_section, SectionFlag::allocated | SectionFlag::follows_link, 4);
    entry.output = &output;
    Link::fill(entry, index_entry_size, [&link, &entry, &code, at_end](uint8_t* out) {
        linker::put_words(out, {0, cannot_unwind});
        insert(link, R_ARM_PREL31, out, code.address + (at_end ? code.size : 0) - entry.address);
    });
    return &entry;
}

// Code in a distant memory cannot be named by an entry, and so is never unwound through.
std::vector<const InputSection*> code_in_reach(const Link& link, uint64_t index_address) {
    std::vector<const InputSection*> code;
    for (const linker::ObjectFile* file : link.objects)
        for (const InputSection& section : file->sections)
            if (section.live && section.is_code() && section.size && section.output->is_allocated() &&
                std::abs(int64_t{int32_t(section.address - index_address)}) < entry_reach)
                code.push_back(&section);
    std::stable_sort(code.begin(), code.end(), [](auto* a, auto* b) { return a->address < b->address; });
    return code;
}

} // namespace

bool complete_unwind_index(Link& link) {
    std::unordered_map<const InputSection*, InputSection*> index_of_code;
    linker::InputRule* home = nullptr;
    for (linker::InputRule& rule : link.script.rules) {
        if (!rule.output->is_allocated() || (home && home->output != rule.output))
            continue;
        std::erase_if(rule.sections, [&](InputSection* section) {
            if (section->header->type != unwind_index_section || !section->header->link)
                return false;
            if (section->size % index_entry_size)
                fail_corrupt(*section, "the last entry is incomplete");
            home = home ? home : &rule;
            if (section->size)
                index_of_code[&section->file->sections[section->header->link]] = section;
            return true;
        });
    }
    if (!home)
        return false;

    std::vector<const InputSection*> code = code_in_reach(link, home->output->address);
    std::optional<uint32_t> before = cannot_unwind;
    for (const InputSection* section : code) {
        auto found = index_of_code.find(section);
        if (found == index_of_code.end()) {
            if (std::exchange(before, cannot_unwind) != cannot_unwind)
                home->sections.push_back(make_stop_entry(link, *home->output, *section, false));
        } else if (InputSection* index = found->second;
                   home->sections.empty() || !link.options.merge_unwind_index || !only_repeats(*index, before)) {
            home->sections.push_back(index);
            before = inline_instructions(*index, index->size - index_entry_size);
        }
    }
    if (before != cannot_unwind)
        home->sections.push_back(make_stop_entry(link, *home->output, *code.back(), true));
    return true;
}

} // namespace tenon::arm
