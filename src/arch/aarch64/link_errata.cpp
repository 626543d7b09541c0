#include "arch/aarch64/link_errata.h"

namespace tenon::aarch64 {
namespace {

using linker::InputSection;
using linker::Link;
using PageFix = LinkOptions::PageEndFix;

constexpr linker::VeneerForm moved_instruction{0, {{'x', 4}, {'x', 4, branch_word, R_AARCH64_JUMP26}}};

uint32_t word_at(const InputSection& section, uint64_t offset) {
    return offset + 4 <= section.bytes().size() ? load<uint32_t>(&section.bytes()[offset]) : 0;
}

bool accesses_memory(uint32_t word) { return (word & 0x0a000000) == 0x08000000; }

bool is_page_address(uint32_t word) { return (word & 0x9f000000) == 0x90000000; }
bool is_exclusive(uint32_t access) { return (access & 0x3f000000) == 0x08000000; }
bool loads_pair(uint32_t access) {
    return ((access & 0x3a000000) == 0x28000000 || (is_exclusive(access) && bits(access, 21, 1))) &&
           bits(access, 22, 1);
}

// The offset of a load or store from the page of an `adrp` at `offset`, if another comes between them. Otherwise 0.
uint64_t endangered_access(const InputSection& section, uint64_t offset) {
    uint32_t first = word_at(section, offset);
    if (uint32_t second = word_at(section, offset + 4);
        !is_page_address(first) || !accesses_memory(second) || loads_pair(second))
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
    auto is_operand = [&](uint64_t loaded) {
        return loaded != 31 && (loaded == bits(multiplication, 5, 5) || loaded == bits(multiplication, 10, 5) ||
                                loaded == bits(multiplication, 16, 5));
    };
    bool is_plain = (access & 0x3a000000) == 0x38000000 && bits(access, 22, 2) && (access & 0xc0c00000) != 0xc0800000;
    bool is_literal = (access & 0x3b000000) == 0x18000000 && access >> 30 != 3;
    bool is_load = is_plain || is_literal || loads_pair(access) || (is_exclusive(access) && bits(access, 22, 1));
    bool is_vector = bits(access, 26, 1);
    return is_load && !is_vector &&
           (is_operand(bits(access, 0, 5)) || (loads_pair(access) && is_operand(bits(access, 10, 5))));
}

void branch_to(const Link& link, const InputSection& section, uint8_t* out, uint64_t offset, uint64_t goal) {
    store(out + offset, branch_word);
    insert(link, R_AARCH64_JUMP26, out + offset, goal - (section.address + offset));
}

// `adr` gives the same address where the page is near.
bool shorten_page_address(const Link& link, uint8_t* place, uint64_t address) {
    uint64_t shorter = load<uint32_t>(place) & ~(1u << 31); // As wide as any field.
    int64_t distance = link.kind(R_AARCH64_ADR_PREL_LO21).read(place) * 0x1000 - int64_t(address % 0x1000);
    if (!link.kind(R_AARCH64_ADR_PREL_LO21).apply(reinterpret_cast<uint8_t*>(&shorter), distance))
        return false;
    store<uint32_t>(place, shorter);
    return true;
}

} // namespace

bool LinkErrata::needs_fix(const InputSection& section, uint64_t first, uint64_t last) {
    if (!std::exchange(has_read_marks_, true))
        marks_.read(link_);
    return marks_.at(section, first) == 'x' && marks_.at(section, last) == 'x' && !is_patched(section, last);
}

const linker::Veneer& LinkErrata::copy_to_veneer(InputSection& section, uint64_t offset, bool is_beside,
                                                 std::string name) {
    linker::VeneerPools::Place place{&section};
    if (!is_beside || !pools_.reaches(section.address + offset, pools_.next_address(place), branch_reach))
        place = pools_.place_in_reach(section, offset, branch_reach).value_or(place);
    auto copy = [&link = link_, &section, offset](uint8_t* out, uint64_t) {
        uint32_t word = word_at(section, offset);
        store(out, word);
        for (size_t i = 0; accesses_memory(word) && i < section.relocations().size(); ++i)
            if (section.relocations()[i].offset == offset)
                relocate(link, section, out, i, i + 1, -int64_t(offset));
    };
    uint32_t rank = linker::gnu_rank(name);
    return pools_.add(place, {&moved_instruction, rank, std::move(name),
                              [&section, offset] { return section.address + offset + 4; }, copy});
}

// Which fix it gets shows only once the `adrp` is relocated, so the veneer is there in any case.
void LinkErrata::fix_page_end(InputSection& section, uint64_t first, uint64_t last) {
    PageFix fix = link_.options.fix_cortex_a53_843419;
    const linker::Veneer* veneer = nullptr;
    if (fix != PageFix::adr)
        veneer = &copy_to_veneer(section, last, true,
                                 fmt::format("e843419@{:04x}_{:08x}_{:x}", pools_.numbers().of(*section.file),
                                             pools_.numbers().of(section), last));
    patch_code(section, last, [&link = link_, &section, first, last, veneer, fix](uint8_t* out) {
        if (!is_page_address(load<uint32_t>(out + first)) ||
            (fix != PageFix::veneer && shorten_page_address(link, out + first, section.address + first)))
            return;
        if (veneer)
            branch_to(link, section, out, last, veneer->address());
        else if ((section.address + first) % 0x1000 >= 0xff8)
            link.report({&section, first, "this `adrp` meets erratum 843419, and its page is too far for `adr`",
                         "link with `--fix-cortex-a53-843419=full`"});
    });
}

// Erratum 843419: after an `adrp` in the last two words of a page, an access to its page may use a wrong address.
void LinkErrata::fix_page_ends(InputSection& section) {
    constexpr uint64_t page = 0x1000;
    for (uint64_t end = page - section.address % page; end < section.bytes().size() + 8; end += page)
        for (uint64_t back : {8, 4})
            if (uint64_t access = end >= back ? endangered_access(section, end - back) : 0;
                access && needs_fix(section, end - back, access))
                fix_page_end(section, end - back, access);
}

// Erratum 835769: a multiply-accumulate just after a load or store may give a wrong result, unless it waits for the
// load.
void LinkErrata::fix_multiplications(InputSection& section) {
    for (uint64_t at = 4; at < section.bytes().size(); at += 4) {
        uint32_t word = word_at(section, at), before = word_at(section, at - 4);
        if (!accumulates_64_bits(word) || !accesses_memory(before) || loads_operand_of(before, word) ||
            !needs_fix(section, at - 4, at))
            continue;
        const linker::Veneer& veneer =
            copy_to_veneer(section, at, false, fmt::format("__erratum_835769_veneer_{}", multiplications_++));
        patch_code(section, at, [&link = link_, &section, at, &veneer](uint8_t* out) {
            branch_to(link, section, out, at, veneer.address());
        });
    }
}

// The multiplications do not depend on addresses. Their veneers move code, so they come first.
void LinkErrata::fix() {
    auto visit_code = [&](void (LinkErrata::*fix_section)(InputSection&)) {
        for (linker::ObjectFile* file : link_.objects)
            for (InputSection& section : file->sections)
                if (section.live && section.is_code() && section.role == InputSection::Role::plain)
                    (this->*fix_section)(section);
    };
    if (link_.options.fix_cortex_a53_835769 && !std::exchange(has_fixed_multiplications_, true)) {
        visit_code(&LinkErrata::fix_multiplications);
        if (multiplications_)
            return;
    }
    if (link_.options.fix_cortex_a53_843419 != PageFix::none)
        visit_code(&LinkErrata::fix_page_ends);
}

} // namespace tenon::aarch64
