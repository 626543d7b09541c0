#include "arch/arm/link_moved_code.h"

#include "arch/arm/relocations.h"
#include "link/layout/veneer_pools.h"

#include <algorithm>

namespace tenon::arm {
namespace {

using linker::InputSection;
using ArmOptions = LinkOptions::Arm;

// Erratum 629360 of the STM32L4: an interrupted load of more than eight words from external memory can go wrong.
namespace stm32 {
constexpr uint32_t most_words = 8, ldmia = 0xe8900000, ldmdb = 0xe9100000, writes_back = 1 << 21, pc_bit = 1 << 15,
                   low_half = 0x007f, b_w = 0xf0009000;

struct Code {
    void put_wide(uint32_t word) { bytes.put(std::rotl(word, 16), 4); }
    void load(uint32_t opcode, uint32_t base, uint32_t registers) { put_wide(opcode | base << 16 | registers); }
    void subtract(uint32_t to, uint32_t from, uint32_t amount) { put_wide(0xf1a00000 | from << 16 | to << 8 | amount); }
    void move(uint32_t to, uint32_t from) {
        if (to != from)
            bytes.put(0x4600 | (to & 8) << 4 | from << 3 | (to & 7), 2);
    }

    ByteBuffer bytes;
};

bool loads_integers(uint32_t word) { return (word & 0xffd02000) == ldmia || (word & 0xffd02000) == ldmdb; }
bool loads_floats(uint32_t word) {
    uint32_t mode = word & 0x01a00000;
    return (word & 0xfe100e00) == 0xec100a00 && (mode == 0x00800000 || mode == 0x00a00000 || mode == 0x01200000);
}

// A register that the second load sets anyway carries the address to it.
void split_integers(Code& code, uint32_t word) {
    uint32_t base = bits(word, 16, 4), low = word & low_half, high = word & 0xffff & ~low_half,
             size = 4 * std::popcount(low | high), opcode = word & 0xffd00000;
    auto carrier_among = [&](uint32_t last) -> uint32_t {
        return last >> base & 1 ? base : std::countr_zero(last & 0x1fff);
    };
    bool goes_down = opcode == ldmdb && !(word & pc_bit);
    uint32_t first = goes_down ? high : low, last = goes_down ? low : high, carrier = carrier_among(last);
    if (opcode == ldmdb && !goes_down) { // The PC has to come last.
        code.subtract(word & writes_back ? base : carrier, base, size);
        code.move(carrier, word & writes_back ? base : carrier);
        opcode = ldmia;
    } else if (word & writes_back) {
        code.load(opcode | writes_back, base, first);
        return code.load(opcode | writes_back, base, last);
    } else {
        code.move(carrier, base);
    }
    code.load(opcode | writes_back, carrier, first);
    code.load(opcode, carrier, last);
}

void split_floats(Code& code, uint32_t word) {
    bool is_double = word & 0x100, goes_down = word & 1 << 24;
    uint32_t words = word & 0xff, base = bits(word, 16, 4), parts = (words + most_words - 1) / most_words;
    uint32_t first =
        is_double ? bits(word, 22, 1) << 4 | bits(word, 12, 4) : bits(word, 12, 4) << 1 | bits(word, 22, 1);
    for (uint32_t i = 0; i < parts; ++i) {
        uint32_t skipped = (goes_down ? parts - 1 - i : i) * most_words, reg = first + (skipped >> is_double);
        uint32_t field = is_double ? (reg >> 4) << 22 | (reg & 15) << 12 : (reg & 1) << 22 | (reg >> 1) << 12;
        code.put_wide((word & 0xffbf0f00) | writes_back | field | std::min(words - skipped, most_words));
    }
    if (!(word & writes_back))
        code.subtract(base, base, 4 * words);
}
} // namespace stm32

// The VFP11 may hand an operation on denormal numbers to software only after the next instruction has overwritten one
// of its operands. Sets of registers have a bit for each of s0 to s31.
namespace vfp11 {
uint32_t registers_at(uint32_t word, unsigned four_bits, unsigned extra_bit, bool is_double, unsigned words = 0) {
    uint64_t low = bits(word, four_bits, 4), extra = bits(word, extra_bit, 1);
    return uint32_t(low_mask(std::min(words ? words : 1u + is_double, 32u))
                    << (is_double ? 2 * (extra << 4 | low) : low << 1 | extra));
}

struct Use {
    /// Only those that may be denormal.
    uint32_t reads = 0, writes = 0;
};

Use use_of(uint32_t word) {
    bool is_double = word & 0x100;
    uint32_t d = registers_at(word, 12, 22, is_double), n = registers_at(word, 16, 7, is_double),
             m = registers_at(word, 0, 5, is_double);
    if (word >> 28 == 0xf)
        return {};
    if ((word & 0x0f000e10) == 0x0e000a00) {
        uint64_t operation = bits(word, 23, 1) << 2 | bits(word, 20, 2),
                 extension = bits(word, 16, 4) << 1 | bits(word, 7, 1);
        if (operation <= 4)
            return {(operation <= 1 ? d : 0) | n | m, d};
        if (extension == 15) // Between single and double.
            return {is_double ? m : 0, registers_at(word, 12, 22, !is_double)};
        bool compares = extension >= 8 && extension <= 11, gives_integer = extension >= 24;
        return {0, compares ? 0 : gives_integer ? registers_at(word, 12, 22, false) : d};
    }
    if ((word & 0x0ff00ed0) == 0x0c400a10) // From two core registers.
        return {0, registers_at(word, 0, 5, is_double, 2)};
    if ((word & 0x0e100e00) == 0x0c100a00 && word & 0x01a00000) {
        bool is_single_load = (word & 0x01200000) == 0x01000000;
        return {0, is_single_load ? d : registers_at(word, 12, 22, is_double, word & (is_double ? 0xfe : 0xff))};
    }
    return {0, (word & 0x0fd00e10) == 0x0e000a10 ? n : 0}; // From one core register.
}
} // namespace vfp11

} // namespace

void MovedCode::make_sections() {
    auto make = [&](std::string_view name) {
        return &link_.make_section(name, SectionKind::bytes, SectionFlag::allocated | SectionFlag::code, 4);
    };
    if (link_.is_relocatable())
        return;
    if (link_.options.arm.stm32l4_fix != ArmOptions::LoadFix::none)
        loads_.section = make(".text.stm32l4xx_veneer");
    if (link_.options.arm.vfp11_distance)
        floats_.section = make(".vfp11_veneer");
}

void MovedCode::add(Home& home, Move move, std::span<const uint8_t> code) {
    move.veneer = home.code.size();
    std::string name = fmt::format("{}{:x}", home.prefix, home.moves.size());
    link_.make_local(link_.text.copy(name), *home.section, move.veneer + home.is_thumb, SymbolType::function);
    home.code.insert(home.code.end(), code.begin(), code.end());
    home.moves.push_back(move);
    patch_code(*move.from, move.offset, [&link = link_, &home, move](uint8_t* out) {
        uint8_t* place = out + move.offset;
        uint32_t original = load<uint32_t>(place);
        store(place, home.is_thumb ? std::rotl(stm32::b_w, 16) : (original & 0xf0000000) | 0x0a000000);
        int64_t distance = int32_t(home.section->address + move.veneer - (move.from->address + move.offset));
        if (link.kind(home.is_thumb ? R_ARM_THM_JUMP24 : R_ARM_JUMP24).apply(place, distance - (home.is_thumb ? 4 : 8)))
            return;
        store(place, original);
        link.report({move.from, move.offset, "the erratum is not fixed here: the veneer is out of reach",
                     fmt::format("put `{}` nearer to this code", home.section->name()), nullptr, true});
    });
}

void MovedCode::split_long_loads(InputSection& section, uint64_t begin, uint64_t end) {
    using namespace stm32;
    unsigned left_in_block = 0;
    for (uint64_t at = begin, size; at + 4 <= end; at += size) {
        uint32_t word = std::rotl(load<uint32_t>(&section.bytes()[at]), 16);
        size = word >= 0xe8000000 ? 4 : 2;
        bool may_branch = left_in_block <= 1, is_float = loads_floats(word);
        left_in_block -= left_in_block > 0;
        if (word >> 24 == 0xbf && word & 0xf0000) // it
            left_in_block = 4 - std::countr_zero(word >> 16);
        uint32_t words = is_float ? word & 0xff : std::popcount(word & 0xffff);
        if ((!is_float && !loads_integers(word)) || words > 32 ||
            (words <= most_words && link_.options.arm.stm32l4_fix != ArmOptions::LoadFix::all))
            continue;
        if (!may_branch) {
            link_.report({&section, at, "the erratum is not fixed here: the load is not the last of its IT block",
                          "compile with `-mrestrict-it`", nullptr, true});
            continue;
        }
        Code code;
        words <= most_words ? code.put_wide(word) : is_float ? split_floats(code, word) : split_integers(code, word);
        Move move{&section, at, 0, std::nullopt};
        if (is_float || !(word & pc_bit)) {
            move.branch_back = code.bytes.size();
            code.put_wide(b_w);
        }
        if (code.bytes.size() % 4)
            code.bytes.put(0xde00, 2); // udf
        while (code.bytes.size() < (is_float ? 24 : 16))
            code.put_wide(0xf7f0a000);
        add(loads_, move, code.bytes.span());
    }
}

void MovedCode::separate_float_operations(InputSection& section, uint64_t begin, uint64_t end) {
    auto use_at = [&](uint64_t at) {
        return at + 4 <= end ? vfp11::use_of(load<uint32_t>(&section.bytes()[at])) : vfp11::Use();
    };
    for (uint64_t at = begin; at + 4 <= end; at += 4) {
        uint32_t overwritten =
            use_at(at + 4).writes | (link_.options.arm.vfp11_distance > 1 ? use_at(at + 8).writes : 0);
        if (!(use_at(at).reads & overwritten))
            continue;
        uint8_t code[8];
        linker::put_words(code, {load<uint32_t>(&section.bytes()[at]), 0xea000000});
        add(floats_, {&section, at, 0, 4}, code);
    }
}

// GNU ld counts these sections as those of the first file.
void MovedCode::finish(Home& home) {
    if (home.moves.empty())
        return;
    if (!home.section->live)
        fail({}, "the script discards `{}`, which has the veneers for an erratum", home.section->name());
    for (linker::InputRule& rule : link_.script.rules)
        if (auto own = std::ranges::find(rule.sections, home.section); own != rule.sections.end())
            std::rotate(rule.sections.begin(), own, own + 1);
    link_.make_local(home.is_thumb ? "$t" : "$a", *home.section, 0);
    linker::Link::fill(*home.section, home.code.size(), [&link = link_, &home](uint8_t* out) {
        std::ranges::copy(home.code, out);
        const RelocationKind& branch = link.kind(home.is_thumb ? R_ARM_THM_JUMP24 : R_ARM_JUMP24);
        for (const Move& move : home.moves) {
            uint64_t at = move.veneer + move.branch_back.value_or(0), back = move.from->address + move.offset + 4;
            // A veneer that is out of reach is not used.
            if (move.branch_back)
                branch.write(out + at, int32_t(back - (home.section->address + at) - (home.is_thumb ? 4 : 8)));
        }
    });
}

void MovedCode::fill_sections(const linker::MappingSymbols& marks) {
    if (!loads_.section && !floats_.section)
        return;
    for (linker::ObjectFile* file : link_.objects) {
        for (InputSection& section : file->sections) {
            if (!section.live || !section.is_code() || section.role != InputSection::Role::plain)
                continue;
            for (linker::MappingSymbols::Stretch stretch : marks.stretches_of(section)) {
                if (stretch.letter == 't' && loads_.section)
                    split_long_loads(section, stretch.begin, stretch.end);
                else if (stretch.letter == 'a' && floats_.section)
                    separate_float_operations(section, stretch.begin, stretch.end);
            }
        }
    }
    finish(loads_);
    finish(floats_);
}

} // namespace tenon::arm
