#include "arch/aarch64/link_errata.h"

namespace tenon::aarch64 {
namespace {

using linker::InputSection;
using linker::Link;

constexpr uint32_t branch_word = 0x14000000;

class MovedInstructions final : public linker::Contents {
public:
    void write(Link& link, const InputSection& section, uint8_t* out) const override {
        write_unedited(link, section, out);
        for (auto [offset, veneer] : veneers) {
            store(out + offset, branch_word);
            insert(link, R_AARCH64_JUMP26, out + offset, veneer->address - (section.address + offset));
        }
    }

    std::map<uint64_t, const InputSection*> veneers;
};

uint32_t word_at(const InputSection& section, uint64_t offset) {
    return offset + 4 <= section.bytes().size() ? load<uint32_t>(&section.bytes()[offset]) : 0;
}

bool accesses_memory(uint32_t word) { return (word & 0x0a000000) == 0x08000000; }

// The offset of a load or store from the page of an `adrp` at `offset`, if another comes between them. Otherwise 0.
uint64_t endangered_access(const InputSection& section, uint64_t offset) {
    uint32_t first = word_at(section, offset);
    if ((first & 0x9f000000) != 0x90000000 || !accesses_memory(word_at(section, offset + 4)))
        return 0;
    for (uint64_t at : {offset + 8, offset + 12})
        if (uint32_t word = word_at(section, at);
            (word & 0x3b000000) == 0x39000000 && bits(word, 5, 5) == bits(first, 0, 5))
            return at;
    return 0;
}

// `madd`, `msub` and their long forms. With xzr to add they are plain multiplications.
bool accumulates_64_bits(uint32_t word) {
    uint64_t operation = bits(word, 21, 3);
    return word >> 24 == 0x9b && (operation == 0 || operation == 1 || operation == 5) && bits(word, 10, 5) != 31;
}

bool loads_operand_of(uint32_t access, uint32_t multiplication) {
    bool is_load = (access & 0x3e000000) == 0x38000000 && bits(access, 22, 2) && (access & 0xc0c00000) != 0xc0800000;
    uint64_t loaded = bits(access, 0, 5);
    return is_load && loaded != 31 &&
           (loaded == bits(multiplication, 5, 5) || loaded == bits(multiplication, 10, 5) ||
            loaded == bits(multiplication, 16, 5));
}

} // namespace

void LinkErrata::move_last(InputSection& section, uint64_t first, uint64_t last) {
    if (!std::exchange(has_read_marks_, true))
        marks_.read(link_);
    if (marks_.at(section, first) != 'x' || marks_.at(section, last) != 'x')
        return;
    if (!section.contents)
        section.contents = std::make_unique<MovedInstructions>();
    auto& moved = static_cast<MovedInstructions&>(*section.contents).veneers;
    InputSection* veneer = moved.contains(last) ? nullptr : veneers_.add_code(section, last, branch_reach, 4);
    if (!veneer)
        return;
    moved[last] = veneer;
    link_.make_local("$x", *veneer, 0);
    Link::fill(*veneer, 8, [&link = link_, &section, veneer, last](uint8_t* out) {
        uint32_t word = word_at(section, last);
        linker::put_words(out, {word, branch_word});
        for (size_t i = 0; accesses_memory(word) && i < section.relocations().size(); ++i)
            if (section.relocations()[i].offset == last)
                relocate(link, section, out, i, i + 1, -int64_t(last));
        insert(link, R_AARCH64_JUMP26, out + 4, section.address + last - veneer->address);
    });
}

// Erratum 843419: after an `adrp` in the last two words of a page, an access to its page may use a wrong address.
void LinkErrata::fix_page_ends(InputSection& section) {
    constexpr uint64_t page = 0x1000;
    for (uint64_t end = page - section.address % page; end < section.bytes().size() + 8; end += page)
        for (uint64_t back : {8, 4})
            if (uint64_t access = end >= back ? endangered_access(section, end - back) : 0)
                move_last(section, end - back, access);
}

// Erratum 835769: a multiply-accumulate just after a load or store may give a wrong result, unless it waits for the
// load.
void LinkErrata::fix_multiplications(InputSection& section) {
    for (uint64_t at = 4; at < section.bytes().size(); at += 4)
        if (uint32_t word = word_at(section, at), before = word_at(section, at - 4);
            accumulates_64_bits(word) && accesses_memory(before) && !loads_operand_of(before, word))
            move_last(section, at - 4, at);
}

bool LinkErrata::fix() {
    const LinkOptions& options = link_.options;
    if (!options.fix_cortex_a53_843419 && !options.fix_cortex_a53_835769)
        return false;
    for (linker::ObjectFile* file : link_.objects) {
        for (InputSection& section : file->sections) {
            if (!section.live || !section.is_code() || section.role != InputSection::Role::plain)
                continue;
            if (options.fix_cortex_a53_843419)
                fix_page_ends(section);
            if (options.fix_cortex_a53_835769)
                fix_multiplications(section);
        }
    }
    return veneers_.commit();
}

} // namespace tenon::aarch64
