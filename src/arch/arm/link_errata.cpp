#include "arch/arm/link_errata.h"

#include "arch/arm/relocations.h"

#include <algorithm>

namespace tenon::arm {
namespace {

using linker::InputSection;
using linker::Link;
using linker::Site;
using linker::VeneerForm;

constexpr uint32_t wide_branch = 0xf000b800;
constexpr VeneerForm thumb_detour{0, {wide_piece(wide_branch, R_ARM_THM_JUMP24, -4)}, 2, 1},
    arm_detour{0, {arm_piece(0xea000000, R_ARM_JUMP24, -8)}, 4, 1},
    // b<condition> 1f; b back; 1: b goal
    conditional_detour{
        0, {narrow_piece(0xd001), wide_piece(wide_branch), wide_piece(wide_branch, R_ARM_THM_JUMP24, -4)}, 2, 1};

uint16_t half_at(const InputSection& section, uint64_t offset) { return load<uint16_t>(&section.bytes()[offset]); }
uint32_t wide_at(const InputSection& section, uint64_t offset) {
    return half_at(section, offset) << 16 | half_at(section, offset + 2);
}
bool starts_wide(uint16_t half) { return half >= 0xe800; }

// The type of relocation that a 32-bit Thumb branch takes, or 0 for any other instruction.
uint32_t type_of_branch(uint32_t word) {
    switch (word & 0xf800d000) {
    case 0xf0009000: return R_ARM_THM_JUMP24;
    case 0xf000c000:
    case 0xf000d000: return R_ARM_THM_CALL;
    case 0xf0008000: return bits(word, 23, 3) == 7 ? 0 : R_ARM_THM_JUMP19;
    default: return 0;
    }
}

// A halfword that cannot start a 32-bit instruction ends an instruction, so the count from there tells.
bool starts_thumb_instruction(const linker::MappingSymbols& marks, const InputSection& section, uint64_t offset) {
    uint64_t start = offset;
    while (start >= 2 && starts_wide(half_at(section, start - 2)) && marks.at(section, start - 2) == 't')
        start -= 2;
    return marks.at(section, offset) == 't' && (offset - start) % 4 == 0;
}

// Erratum 657417 takes a 32-bit branch across two pages, just after a 32-bit instruction that is no branch, to a goal
// in the first page.
bool is_endangered(const linker::MappingSymbols& marks, const InputSection& section, uint64_t offset) {
    return type_of_branch(wide_at(section, offset)) && starts_wide(half_at(section, offset - 4)) &&
           !type_of_branch(wide_at(section, offset - 4)) && marks.at(section, offset) == 't' &&
           starts_thumb_instruction(marks, section, offset - 4) && !is_patched(section, offset);
}

struct Destination {
    std::function<uint64_t()> address;
    bool is_thumb;
};

// Nothing if the branch is replaced.
std::optional<Destination> destination_of(Link& link, const LinkBranches& branches, const InputSection& section,
                                          uint64_t offset) {
    std::span<const Object::Relocation> relocations = section.relocations();
    uint32_t word = wide_at(section, offset), type = type_of_branch(word);
    auto found = std::ranges::find(relocations, offset, &Object::Relocation::offset);
    if (found == relocations.end()) {
        bool is_thumb = type != R_ARM_THM_CALL || word & 0x1000;
        uint64_t distance = 4 + link.kind(type).read(&section.bytes()[offset]);
        return Destination{[&section, offset, distance, is_thumb] {
                               return (section.address + offset + distance) & (is_thumb ? ~0ull : ~3ull);
                           },
                           is_thumb};
    }
    Site site(link, section, found - relocations.begin());
    if (site.type() != type || site.calls_nothing() || branches.veneers.of(site))
        return std::nullopt;
    return Destination{
        [&link, symbol = site.symbol, addend = site.addend] { return link.call_address(*symbol, addend + 4); },
        branches.crossing_of(site).to_thumb};
}

void add_detour(Link& link, LinkBranches& branches, InputSection& section, uint64_t offset) {
    linker::VeneerPools& pools = branches.veneers.pools;
    std::optional<Destination> goal = destination_of(link, branches, section, offset);
    if (!goal || page_of(goal->address()) != page_of(section.address + offset))
        return;
    std::optional<linker::VeneerPools::Place> place = pools.place_in_reach(section, offset, 1 << 24);
    if (!place)
        return link.report({&section, offset, "this branch meets the Cortex-A8's erratum, and can reach no veneer",
                            "split the section, or link with `--no-fix-cortex-a8`"});
    uint32_t word = wide_at(section, offset), type = type_of_branch(word);
    linker::Veneer detour{goal->is_thumb ? &thumb_detour : &arm_detour,
                          linker::gnu_rank(fmt::format("{:x}:{:x}", pools.numbers().of(section), offset)),
                          {},
                          goal->address};
    if (type == R_ARM_THM_JUMP19) {
        detour.form = &conditional_detour;
        detour.complete = [&link, &section, offset, word](uint8_t* out, uint64_t address) {
            out[1] |= bits(word, 22, 4);
            insert(link, R_ARM_THM_JUMP24, out + 2, section.address + offset - (address + 2));
        };
    }
    const linker::Veneer& veneer = pools.add(*place, std::move(detour));
    patch_code(section, offset, [&link, &section, &veneer, offset, type](uint8_t* out) {
        bool is_thumb = veneer.form->is_thumb();
        uint32_t opcode = type != R_ARM_THM_CALL ? wide_branch : is_thumb ? 0xf000d000 : 0xf000c000;
        store(out + offset, std::rotl(opcode, 16));
        insert(link, R_ARM_THM_JUMP24, out + offset,
               veneer.address() - ((section.address + offset + 4) & (is_thumb ? ~0ull : ~3ull)));
    });
}

constexpr uint32_t exchange_veneer_size = 12, move_to_pc = 0x01a0f000, program_counter = 15;

} // namespace

void fix_cortex_a8(Link& link, LinkBranches& branches) {
    constexpr uint64_t page = 0x1000;
    std::vector<std::vector<std::pair<InputSection*, uint64_t>>> found(link.objects.size());
    link.workers.for_each(link.objects, [&](linker::ObjectFile* file) {
        for (InputSection& section : file->sections) {
            if (!section.live || !section.is_code() || section.role != InputSection::Role::plain ||
                !section.output->is_allocated())
                continue;
            for (uint64_t end = page - section.address % page; end + 2 <= section.bytes().size(); end += page)
                if (end >= 6 && is_endangered(branches.marks, section, end - 2))
                    found[file->order].emplace_back(&section, end - 2);
        }
    });
    for (const auto& of_file : found)
        for (auto [section, offset] : of_file)
            add_detour(link, branches, *section, offset);
}

void ExchangeFix::make_section() {
    if (link_.options.arm.v4bx == LinkOptions::Arm::Bx::interworking && !link_.is_relocatable())
        section_ = &link_.make_section(".v4_bx", SectionKind::bytes, SectionFlag::allocated | SectionFlag::code, 4);
}

void ExchangeFix::fill_section() {
    if (!section_)
        return;
    for (const linker::ObjectFile* file : link_.objects) {
        for (const InputSection& section : file->sections) {
            for (size_t i = 0; section.live && i < section.relocations().size(); ++i) {
                if (section.relocations()[i].type != R_ARM_V4BX)
                    continue;
                uint32_t reg = Site(link_, section, i).code(0, 4) & 0xf;
                if (reg != program_counter && !std::ranges::count(registers_, reg))
                    registers_.push_back(reg);
            }
        }
    }
    std::vector<uint8_t> code(registers_.size() * exchange_veneer_size);
    for (uint64_t at = 0; uint32_t reg : registers_) {
        linker::put_words(&code[at], {0xe3100001 | reg << 16, move_to_pc | reg, 0xe12fff10 | reg}); // tst; moveq; bx
        link_.make_local(link_.text.copy(fmt::format("__bx_r{}", reg)), *section_, at, SymbolType::function);
        link_.make_local("$a", *section_, at);
        at += exchange_veneer_size;
    }
    Link::fill(*section_, code);
}

void ExchangeFix::adapt(Site& site) const {
    uint32_t word = site.code(0, 4), condition = word & 0xf0000000, reg = word & 0xf;
    if (link_.options.arm.v4bx == LinkOptions::Arm::Bx::kept || !site.out || (word & 0x0ffffff0) != 0x012fff10)
        return;
    auto found = std::ranges::find(registers_, reg);
    if (found == registers_.end())
        return site.replace(condition | move_to_pc | reg, 4);
    if (!section_->live)
        return site.refuse("this `bx` needs a veneer in `.v4_bx`, which the script discards");
    site.patch(0, condition | 0x0a000000, 4);
    site.become(R_ARM_JUMP24);
    site.result = int32_t(section_->address + (found - registers_.begin()) * exchange_veneer_size - site.place() - 8);
}

} // namespace tenon::arm
