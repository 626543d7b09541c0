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

// An index without some of its entries.
class ThinnedIndex final : public linker::Contents {
public:
    explicit ThinnedIndex(std::vector<uint64_t> kept) : kept_(std::move(kept)) {}

    uint64_t address_at(const InputSection& section, uint64_t offset) const override {
        auto entry = std::ranges::lower_bound(kept_, offset - offset % index_entry_size);
        return section.address + (entry - kept_.begin()) * index_entry_size + offset % index_entry_size;
    }

    void write(Link& link, const InputSection& section, uint8_t* out) const override {
        for (size_t i = 0; i < kept_.size(); ++i) {
            std::memcpy(out + i * index_entry_size, &section.bytes()[kept_[i]], index_entry_size);
            relocate(link, section, out, first_relocation_at(section, kept_[i]),
                     first_relocation_at(section, kept_[i] + index_entry_size), i * index_entry_size - kept_[i]);
        }
    }

private:
    std::vector<uint64_t> kept_;
};

// `before` is what the entry before these says, and becomes what the last of them says.
void drop_repeats(const Link& link, InputSection& index, std::optional<uint32_t>& before) {
    std::vector<uint64_t> kept;
    for (uint64_t entry = 0; entry < index.size; entry += index_entry_size) {
        std::optional<uint32_t> now = inline_instructions(index, entry);
        if (std::exchange(before, now) != now || !now || (now != cannot_unwind && !link.options.merge_unwind_index))
            kept.push_back(entry);
    }
    if (kept.size() * index_entry_size == index.size)
        return;
    sort_relocations(index);
    std::vector<Object::Relocation> relocations;
    for (const Object::Relocation& relocation : index.relocations())
        if (std::ranges::binary_search(kept, relocation.offset - relocation.offset % index_entry_size))
            relocations.push_back(relocation);
    index.header->relocations = index.file->keep(std::move(relocations));
    index.size = kept.size() * index_entry_size;
    index.contents = std::make_unique<ThinnedIndex>(std::move(kept));
}

InputSection& make_entry(Link& link, linker::OutputSection& output) {
    InputSection& entry =
        link.make_section(".ARM.exidx", unwind_index_section, SectionFlag::allocated | SectionFlag::follows_link, 4);
    entry.output = &output;
    return entry;
}

InputSection* make_unrelocated_stop_entry(Link& link, linker::OutputSection& output, InputSection& code) {
    InputSection& entry = make_entry(link, output);
    Link::fill(entry, std::array<uint8_t, index_entry_size>{0, 0, 0, 0, cannot_unwind});
    entry.header->relocations =
        link.own.keep(std::vector<Object::Relocation>{{0, R_ARM_PREL31, link.number_place(code, 0)}});
    return &entry;
}

InputSection* make_stop_entry(Link& link, linker::OutputSection& output, const InputSection& after) {
    InputSection& entry = make_entry(link, output);
    Link::fill(entry, index_entry_size, [&link, &entry, &after](uint8_t* out) {
        linker::put_words(out, {0, cannot_unwind});
        insert(link, R_ARM_PREL31, out, after.address + after.size - entry.address);
    });
    return &entry;
}

// Code in a distant memory cannot be named by an entry, and so is never unwound through.
std::vector<const InputSection*> code_in_reach(const Link& link, uint64_t index_address) {
    std::vector<const InputSection*> code;
    for (const linker::ObjectFile* file : link.objects)
        for (const InputSection& section : file->sections)
            if (section.live && section.is_code() && section.output->is_allocated() &&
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

    std::optional<uint32_t> before;
    const InputSection* last_indexed = nullptr;
    auto stop = [&] {
        if (last_indexed && std::exchange(before, cannot_unwind) != cannot_unwind)
            home->sections.push_back(make_stop_entry(link, *home->output, *last_indexed));
    };
    for (const InputSection* section : code_in_reach(link, home->output->address)) {
        if (auto found = index_of_code.find(section); found != index_of_code.end()) {
            if (load<uint32_t>(found->second->bytes().data())) // Its first function has no entry.
                stop();
            drop_repeats(link, *found->second, before);
            home->sections.push_back(found->second);
            last_indexed = section;
        } else if (section->size) {
            stop();
        }
    }
    stop();
    return true;
}

void complete_partial_unwind_indexes(Link& link) {
    for (linker::InputRule& rule : link.script.rules) {
        auto code_of = [](const InputSection* index) { return &index->file->sections[index->header->link]; };
        auto is_for_same_code = [&](const InputSection* index) {
            return index->header->type == unwind_index_section && index->header->link &&
                   code_of(index)->output == code_of(rule.sections[0])->output;
        };
        if (rule.sections.empty() || !std::all_of(rule.sections.begin(), rule.sections.end(), is_for_same_code))
            continue;
        std::vector<InputSection*> given = std::exchange(rule.sections, {});
        size_t next = 0;
        bool has_stopped = false;
        for_each_rule(*code_of(given[0])->output, [&](const linker::InputRule& code_rule) {
            for (InputSection* code : code_rule.sections) {
                size_t first = next;
                while (next < given.size() && code_of(given[next]) == code)
                    rule.sections.push_back(given[next++]);
                if (next > first)
                    has_stopped = false;
                else if (code->is_code() && code->size && !std::exchange(has_stopped, true))
                    rule.sections.push_back(make_unrelocated_stop_entry(link, *rule.output, *code));
            }
        });
    }
}

} // namespace tenon::arm
