// ARM's relocation types. Addends live in the bytes, and include the distance by which the PC runs ahead.
// Bit 0 of a Thumb function's address is part of the symbol's value, and Thumb branches drop it.
#include "arch/arm/relocations.h"

#include "arch/arm/forms.h"
#include "arch/targets.h"

namespace tenon::arm {
namespace {

// The runs of a Thumb field count bits as they lie in memory: the first halfword is bits 0 to 15.
constexpr Field branch24{4, {{{2, 24, 0}}}}, place31{4, {{{0, 31, 0}}}}, offset12{4, {{{0, 12, 0}}}};
constexpr Field move16{4, field::imm16.runs};
constexpr Field thumb_move16{4, {{{0, 8, 16}, {8, 3, 28}, {11, 1, 10}, {12, 4, 0}}}};
constexpr Field thumb_branch8{2, {{{1, 8, 0}}}}, thumb_branch11{2, {{{1, 11, 0}}}};
constexpr Field thumb_branch19{4, {{{1, 11, 16}, {12, 6, 0}, {18, 1, 29}, {19, 1, 27}, {20, 1, 10}}}};
constexpr Field thumb_offset5{2, {{{2, 5, 6}}}};
constexpr Field announced_point{4, {{{1, 4, 7}}}}, announced_width{4, {{{2, 1, 1}}}};
template <uint8_t upper_bits>
constexpr Field announced_target{4, {{{1, 1, 27}, {2, 10, 17}, {12, upper_bits, 0}}}};
constexpr Field loop_forward{4, {{{1, 1, 27}, {2, 10, 17}}}};

uint32_t load_wide(const uint8_t* place) { return swap_halves(load<uint32_t>(place)); }
uint32_t magnitude(int64_t value) { return value < 0 ? -uint32_t(value) : uint32_t(value); }

bool replace_bits(uint8_t* place, bool thumb, uint32_t mask, uint32_t field) {
    if (thumb)
        mask = swap_halves(mask), field = swap_halves(field);
    store(place, (load<uint32_t>(place) & ~mask) | field);
    return true;
}

// `movt` takes the upper half of the result, but its addend is stored unshifted.
constexpr Field move_top{4,
                         {},
                         [](uint8_t* place, int64_t value) {
                             return replace_bits(place, false, 0xf0fff, bits(value, 28, 4) << 16 | bits(value, 16, 12));
                         },
                         [](const uint8_t* place) {
                             uint32_t word = load<uint32_t>(place);
                             return sign_extend(bits(word, 16, 4) << 12 | bits(word, 0, 12), 16);
                         }};
constexpr Field thumb_move_top{
    4,
    {},
    [](uint8_t* place, int64_t value) {
        return replace_bits(place, true, 0x040f70ff, bits(value, 28, 4) << 16 | thumb_immediate12(value >> 16));
    },
    [](const uint8_t* place) {
        uint32_t word = load_wide(place);
        return sign_extend(bits(word, 16, 4) << 12 | bits(word, 26, 1) << 11 | bits(word, 12, 3) << 8 | (word & 0xff),
                           16);
    }};

template <unsigned byte>
constexpr Field thumb_byte{2,
                           {},
                           [](uint8_t* place, int64_t value) {
                               *place = bits(value, 8 * byte, 8);
                               return true;
                           },
                           [](const uint8_t* place) -> int64_t { return *place; }};

// Bits 22 and 23 of the distance are stored relative to its sign, which keeps Thumb-1's pairs of halfwords valid.
constexpr Field thumb_branch24{
    4,
    {},
    [](uint8_t* place, int64_t value) {
        uint32_t sign = value < 0, j1 = bits(value, 23, 1) == sign, j2 = bits(value, 22, 1) == sign;
        return replace_bits(place, true, 0x07ff2fff,
                            sign << 26 | bits(value, 12, 10) << 16 | j1 << 13 | j2 << 11 | bits(value, 1, 11));
    },
    [](const uint8_t* place) {
        uint32_t word = load_wide(place), sign = bits(word, 26, 1);
        uint32_t i1 = bits(word, 13, 1) == sign, i2 = bits(word, 11, 1) == sign;
        return sign_extend(sign << 24 | i1 << 23 | i2 << 22 | bits(word, 16, 10) << 12 | bits(word, 0, 11) << 1, 25);
    }};

constexpr Field loop_backward{
    4,
    {},
    [](uint8_t* place, int64_t value) {
        return replace_bits(place, true, 0xffe, bits(-value, 1, 1) << 11 | bits(-value, 2, 10) << 1);
    },
    [](const uint8_t* place) { return -int64_t(gather(loop_forward.runs, load<uint32_t>(place))); }};

// These two only reach forward, so the ABI lets the addend -4 wrap around.
constexpr Field thumb_branch6{2,
                              {},
                              [](uint8_t* place, int64_t value) {
                                  store<uint16_t>(place, (load<uint16_t>(place) & 0xfd07) | bits(value, 6, 1) << 9 |
                                                             bits(value, 1, 5) << 3);
                                  return true;
                              },
                              [](const uint8_t* place) -> int64_t {
                                  uint16_t half = load<uint16_t>(place);
                                  return int64_t(((bits(half, 9, 1) << 6 | bits(half, 3, 5) << 1) + 4) & 0x7f) - 4;
                              }};
constexpr Field thumb_offset8{2,
                              {},
                              [](uint8_t* place, int64_t value) {
                                  *place = bits(value, 2, 8);
                                  return true;
                              },
                              [](const uint8_t* place) -> int64_t { return ((*place * 4 + 4) & 0x3ff) - 4; }};

constexpr Field thumb_address12{
    4,
    {},
    [](uint8_t* place, int64_t value) {
        return replace_bits(place, true, 0x04a070ff, (value < 0 ? 0xa00000 : 0) | thumb_immediate12(magnitude(value)));
    },
    [](const uint8_t* place) {
        uint32_t word = load_wide(place);
        int64_t distance = bits(word, 26, 1) << 11 | bits(word, 12, 3) << 8 | (word & 0xff);
        return word & 0xa00000 ? -distance : distance;
    }};

// A group relocation spreads a value over several instructions. Each `add` takes the eight highest bits that are
// left, starting at an even position, and a load takes the rest.
uint32_t highest_group(uint32_t value) { return value & 0xff000000 >> std::min(std::countl_zero(value) & ~1, 24); }

uint32_t after_groups(uint32_t value, unsigned count) {
    while (count--)
        value -= highest_group(value);
    return value;
}

bool insert_sum(uint8_t* place, bool negative, uint32_t amount) {
    std::optional<uint32_t> field = rotated_immediate(amount);
    return field && replace_bits(place, false, 0x01e00fff, (negative ? 0x400000 : 0x800000) | *field);
}

int64_t extract_sum(const uint8_t* place) {
    uint32_t word = load<uint32_t>(place);
    int64_t amount = std::rotr(word & 0xff, 2 * int(bits(word, 8, 4)));
    return word & 0x400000 ? -amount : amount;
}

template <unsigned group, bool last>
constexpr Field sum{4,
                    {},
                    [](uint8_t* place, int64_t value) {
                        uint32_t rest = after_groups(magnitude(value), group);
                        return insert_sum(place, value < 0, last ? rest : highest_group(rest));
                    },
                    extract_sum};

// `adrl` takes the low byte first, and leaves a `nop` where one instruction is enough.
bool insert_address_pair(uint8_t* place, int64_t value) {
    if (insert_sum(place, value < 0, magnitude(value)))
        return replace_bits(place + 4, false, ~0u, 0xe1a00000);
    uint32_t amount = magnitude(value);
    for (int rotation = 0; rotation < 32; rotation += 2) {
        uint32_t turned = std::rotl(amount, rotation);
        for (int shift = 8; shift < 32 && (turned & 0xff); shift += 8) {
            if (turned & ~(0xffu | 0xffu << shift))
                continue;
            uint32_t operation = value < 0 ? 0x400000 : 0x800000;
            replace_bits(place, false, 0x01e00fff, operation | rotation << 7 | (turned & 0xff));
            return replace_bits(place + 4, false, 0x01e00fff,
                                operation | (rotation + 32 - shift) % 32 << 7 | turned >> shift);
        }
    }
    return false;
}
int64_t extract_address_pair(const uint8_t* place) { return extract_sum(place) + extract_sum(place + 4); }
constexpr Field sum_pair{8, {}, insert_address_pair, extract_address_pair};

// The offset of a load: a magnitude in the bits of `mask`, and bit 23 set for upward. Zero keeps the direction.
template <unsigned group, uint32_t mask, unsigned scale = 1, bool thumb = false>
constexpr Field offset{4,
                       {},
                       [](uint8_t* place, int64_t value) {
                           uint32_t rest = after_groups(magnitude(value), group), units = rest / scale;
                           if (rest % scale || units > (mask == 0xfff ? 0xfff : 0xff))
                               return false;
                           uint32_t field = mask == 0xf0f ? (units << 4 | units) & mask : units;
                           return replace_bits(place, thumb, mask | (value != 0) << 23, field | (value > 0) << 23);
                       },
                       [](const uint8_t* place) {
                           uint32_t word = thumb ? load_wide(place) : load<uint32_t>(place);
                           int64_t units = mask == 0xf0f ? (word >> 4 & 0xf0) | (word & 0xf) : word & mask;
                           return (word >> 23 & 1 ? units : -units) * scale;
                       }};

using enum Referent;
constexpr Formula marker{}, absolute{symbol}, relative{symbol, Origin::place}, from_word{symbol, Origin::place_word};
constexpr Formula branch{plt_entry, Origin::place}, loader{dynamic};
// The static base of read-write position independence is where the GOT starts.
// The linker subtracts the static base.
constexpr Formula from_base{symbol};
constexpr uint8_t named = RelocationKind::keeps_symbol, linked = named | RelocationKind::left_to_linker;
constexpr uint8_t internal = RelocationKind::assembler_only;
constexpr Range within(int64_t distance) { return {-distance, distance}; }

#define TYPE TENON_RELOCATION
// clang-format off
constexpr RelocationKind relocation_rows[] = {
    // type                         value                             field                    must fit         multiple
    {TYPE(R_ARM_NONE),              marker,                           &no_field,               any_value,       1, linked},
    {TYPE(R_ARM_V4BX),              marker,                           &no_field,               any_value,       1, linked},
    {TYPE(R_ARM_GNU_VTENTRY),       marker,                           &no_field,               any_value,       1, linked},
    {TYPE(R_ARM_GNU_VTINHERIT),     marker,                           &no_field,               any_value,       1, linked},

    {TYPE(R_ARM_ABS32),             absolute,                         &field32},
    {TYPE(R_ARM_ABS32_NOI),         absolute,                         &field32},
    {TYPE(R_ARM_ABS16),             absolute,                         &field16,                either_bits(16)},
    {TYPE(R_ARM_ABS8),              absolute,                         &field8,                 either_bits(8)},
    {TYPE(R_ARM_ABS12),             absolute,                         &offset12,               unsigned_bits(12)},
    {TYPE(R_ARM_THM_ABS5),          absolute,                         &thumb_offset5,          {0, 124},        4},
    {TYPE(R_ARM_REL32),             relative,                         &field32},
    {TYPE(R_ARM_REL32_NOI),         relative,                         &field32},
    {TYPE(R_ARM_PREL31),            branch,                           &place31,                signed_bits(31)},
    {TYPE(R_ARM_SBREL32),           from_base,                        &field32,                any_value,       1, RelocationKind::left_to_linker},
    {TYPE(R_ARM_TARGET1),           absolute,                         &field32,                any_value,       1, RelocationKind::left_to_linker},
    {TYPE(R_ARM_TARGET2),           {got_entry, Origin::place},       &field32,                any_value,       1, linked},

    {TYPE(R_ARM_CALL),              branch,                           &branch24,               signed_bits(26), 4},
    {TYPE(R_ARM_JUMP24),            branch,                           &branch24,               signed_bits(26), 4},
    {TYPE(R_ARM_PC24),              branch,                           &branch24,               signed_bits(26), 4},
    {TYPE(R_ARM_PLT32),             branch,                           &branch24,               signed_bits(26), 4},
    {TYPE(R_ARM_THM_CALL),          branch,                           &thumb_branch24,         signed_bits(25)},
    {TYPE(R_ARM_THM_JUMP24),        branch,                           &thumb_branch24,         signed_bits(25)},
    {TYPE(R_ARM_THM_JUMP19),        branch,                           &thumb_branch19,         signed_bits(21)},
    {TYPE(R_ARM_THM_JUMP11),        relative,                         &thumb_branch11,         signed_bits(12)},
    {TYPE(R_ARM_THM_JUMP8),         relative,                         &thumb_branch8,          signed_bits(9)},
    {TYPE(R_ARM_THM_JUMP6),         relative,                         &thumb_branch6,          unsigned_bits(7)},
    {TYPE(R_ARM_THM_BF12),          relative,                         &announced_target<1>,    signed_bits(13)},
    {TYPE(R_ARM_THM_BF16),          relative,                         &announced_target<5>,    signed_bits(17)},
    {TYPE(R_ARM_THM_BF18),          relative,                         &announced_target<7>,    signed_bits(19)},

    {TYPE(R_ARM_MOVW_ABS_NC),       absolute,                         &move16,                 any_value,       1, named},
    {TYPE(R_ARM_MOVT_ABS),          absolute,                         &move_top,               any_value,       1, named},
    {TYPE(R_ARM_MOVW_PREL_NC),      relative,                         &move16,                 any_value,       1, named},
    {TYPE(R_ARM_MOVT_PREL),         relative,                         &move_top,               any_value,       1, named},
    {TYPE(R_ARM_MOVW_BREL_NC),      from_base,                        &move16,                 any_value,       1, linked},
    {TYPE(R_ARM_MOVW_BREL),         from_base,                        &move16,                 either_bits(16), 1, linked},
    {TYPE(R_ARM_MOVT_BREL),         from_base,                        &move_top,               any_value,       1, linked},
    {TYPE(R_ARM_THM_MOVW_ABS_NC),   absolute,                         &thumb_move16,           any_value,       1, named},
    {TYPE(R_ARM_THM_MOVT_ABS),      absolute,                         &thumb_move_top,         any_value,       1, named},
    {TYPE(R_ARM_THM_MOVW_PREL_NC),  relative,                         &thumb_move16,           any_value,       1, named},
    {TYPE(R_ARM_THM_MOVT_PREL),     relative,                         &thumb_move_top,         any_value,       1, named},
    {TYPE(R_ARM_THM_MOVW_BREL_NC),  from_base,                        &thumb_move16,           any_value,       1, linked},
    {TYPE(R_ARM_THM_MOVW_BREL),     from_base,                        &thumb_move16,           either_bits(16), 1, linked},
    {TYPE(R_ARM_THM_MOVT_BREL),     from_base,                        &thumb_move_top,         any_value,       1, linked},
    {TYPE(R_ARM_THM_ALU_ABS_G0_NC), absolute,                         &thumb_byte<0>,          any_value,       1, named},
    {TYPE(R_ARM_THM_ALU_ABS_G1_NC), absolute,                         &thumb_byte<1>,          any_value,       1, named},
    {TYPE(R_ARM_THM_ALU_ABS_G2_NC), absolute,                         &thumb_byte<2>,          any_value,       1, named},
    {TYPE(R_ARM_THM_ALU_ABS_G3),    absolute,                         &thumb_byte<3>,          any_value,       1, named},

    {TYPE(R_ARM_THM_PC8),           from_word,                        &thumb_offset8,          {0, 1020},       4},
    {TYPE(R_ARM_THM_PC12),          from_word,                        &offset<0, 0xfff, 1, true>, within(4095)},
    {TYPE(R_ARM_THM_ALU_PREL_11_0), from_word,                        &thumb_address12,        within(4095)},
    {TYPE(R_ARM_ALU_PC_G0_NC),      relative,                         &sum<0, false>,          any_value,       1, named},
    {TYPE(R_ARM_ALU_PC_G0),         relative,                         &sum<0, true>,           any_value,       1, named},
    {TYPE(R_ARM_ALU_PC_G1_NC),      relative,                         &sum<1, false>,          any_value,       1, named},
    {TYPE(R_ARM_ALU_PC_G1),         relative,                         &sum<1, true>,           any_value,       1, named},
    {TYPE(R_ARM_ALU_PC_G2),         relative,                         &sum<2, true>,           any_value,       1, named},
    {TYPE(R_ARM_LDR_PC_G0),         relative,                         &offset<0, 0xfff>,       within(4095),    1, named},
    {TYPE(R_ARM_LDR_PC_G1),         relative,                         &offset<1, 0xfff>,       any_value,       1, named},
    {TYPE(R_ARM_LDR_PC_G2),         relative,                         &offset<2, 0xfff>,       any_value,       1, named},
    {TYPE(R_ARM_LDRS_PC_G0),        relative,                         &offset<0, 0xf0f>,       within(255),     1, named},
    {TYPE(R_ARM_LDRS_PC_G1),        relative,                         &offset<1, 0xf0f>,       any_value,       1, named},
    {TYPE(R_ARM_LDRS_PC_G2),        relative,                         &offset<2, 0xf0f>,       any_value,       1, named},
    {TYPE(R_ARM_LDC_PC_G0),         relative,                         &offset<0, 0xff, 4>,     within(1020),    4, named},
    {TYPE(R_ARM_LDC_PC_G1),         relative,                         &offset<1, 0xff, 4>,     any_value,       4, named},
    {TYPE(R_ARM_LDC_PC_G2),         relative,                         &offset<2, 0xff, 4>,     any_value,       4, named},
    {TYPE(R_ARM_ALU_SB_G0_NC),      from_base,                        &sum<0, false>,          any_value,       1, linked},
    {TYPE(R_ARM_ALU_SB_G0),         from_base,                        &sum<0, true>,           any_value,       1, linked},
    {TYPE(R_ARM_ALU_SB_G1_NC),      from_base,                        &sum<1, false>,          any_value,       1, linked},
    {TYPE(R_ARM_ALU_SB_G1),         from_base,                        &sum<1, true>,           any_value,       1, linked},
    {TYPE(R_ARM_ALU_SB_G2),         from_base,                        &sum<2, true>,           any_value,       1, linked},
    {TYPE(R_ARM_LDR_SB_G0),         from_base,                        &offset<0, 0xfff>,       within(4095),    1, linked},
    {TYPE(R_ARM_LDR_SB_G1),         from_base,                        &offset<1, 0xfff>,       any_value,       1, linked},
    {TYPE(R_ARM_LDR_SB_G2),         from_base,                        &offset<2, 0xfff>,       any_value,       1, linked},
    {TYPE(R_ARM_LDRS_SB_G0),        from_base,                        &offset<0, 0xf0f>,       within(255),     1, linked},
    {TYPE(R_ARM_LDRS_SB_G1),        from_base,                        &offset<1, 0xf0f>,       any_value,       1, linked},
    {TYPE(R_ARM_LDRS_SB_G2),        from_base,                        &offset<2, 0xf0f>,       any_value,       1, linked},
    {TYPE(R_ARM_LDC_SB_G0),         from_base,                        &offset<0, 0xff, 4>,     within(1020),    4, linked},
    {TYPE(R_ARM_LDC_SB_G1),         from_base,                        &offset<1, 0xff, 4>,     any_value,       4, linked},
    {TYPE(R_ARM_LDC_SB_G2),         from_base,                        &offset<2, 0xff, 4>,     any_value,       4, linked},

    {TYPE(R_ARM_GOTOFF32),          {symbol, Origin::got},            &field32,                any_value,       1, linked},
    {TYPE(R_ARM_GOTOFF12),          {symbol, Origin::got},            &offset<0, 0xfff>,       within(4095),    1, linked},
    {TYPE(R_ARM_BASE_PREL),         {got, Origin::place},             &field32,                any_value,       1, linked},
    {TYPE(R_ARM_BASE_ABS),          {got},                            &field32,                any_value,       1, linked},
    {TYPE(R_ARM_GOT_BREL),          {got_entry, Origin::got},         &field32,                any_value,       1, linked},
    {TYPE(R_ARM_GOT_BREL12),        {got_entry, Origin::got},         &offset<0, 0xfff>,       within(4095),    1, linked},
    {TYPE(R_ARM_GOT_ABS),           {got_entry},                      &field32,                any_value,       1, linked},
    {TYPE(R_ARM_GOT_PREL),          {got_entry, Origin::place},       &field32,                any_value,       1, linked},
    {TYPE(R_ARM_PLT32_ABS),         {plt_entry},                      &field32,                any_value,       1, linked},

    {TYPE(R_ARM_TLS_GD32),          {tls_gd_entry, Origin::place},    &field32,                any_value,       1, linked},
    {TYPE(R_ARM_TLS_LDM32),         {tls_ld_entry, Origin::place},    &field32,                any_value,       1, linked},
    {TYPE(R_ARM_TLS_LDO32),         {dtp_offset},                     &field32,                any_value,       1, linked},
    {TYPE(R_ARM_TLS_LDO12),         {dtp_offset},                     &offset<0, 0xfff>,       within(4095),    1, linked},
    {TYPE(R_ARM_TLS_IE32),          {tls_ie_entry, Origin::place},    &field32,                any_value,       1, linked},
    {TYPE(R_ARM_TLS_IE12GP),        {tls_ie_entry, Origin::got},      &offset<0, 0xfff>,       within(4095),    1, linked},
    {TYPE(R_ARM_TLS_LE32),          {tp_offset},                      &field32,                any_value,       1, linked},
    {TYPE(R_ARM_TLS_LE12),          {tp_offset},                      &offset<0, 0xfff>,       within(4095),    1, linked},
    {TYPE(R_ARM_TLS_GOTDESC),       {tls_desc_entry, Origin::place},  &field32,                any_value,       1, linked},
    {TYPE(R_ARM_TLS_CALL),          marker,                           &no_field,               any_value,       1, linked},
    {TYPE(R_ARM_THM_TLS_CALL),      marker,                           &no_field,               any_value,       1, linked},
    {TYPE(R_ARM_TLS_DESCSEQ),       marker,                           &no_field,               any_value,       1, linked},
    {TYPE(R_ARM_THM_TLS_DESCSEQ16), marker,                           &no_field,               any_value,       1, linked},
    {TYPE(R_ARM_THM_TLS_DESCSEQ32), marker,                           &no_field,               any_value,       1, linked},

    {TYPE(R_ARM_COPY),              loader,                           &no_field},
    {TYPE(R_ARM_GLOB_DAT),          loader,                           &field32},
    {TYPE(R_ARM_JUMP_SLOT),         loader,                           &field32},
    {TYPE(R_ARM_RELATIVE),          loader,                           &field32},
    {TYPE(R_ARM_IRELATIVE),         loader,                           &field32},
    {TYPE(R_ARM_TLS_DESC),          loader,                           &field32},
    {TYPE(R_ARM_TLS_DTPMOD32),      loader,                           &field32},
    {TYPE(R_ARM_TLS_DTPOFF32),      loader,                           &field32},
    {TYPE(R_ARM_TLS_TPOFF32),       loader,                           &field32},

    {thumb_word_offset, "offset",   from_word,                        &offset<0, 0xff, 4, true>, within(1020),  4, internal},
    {half_offset,       "offset",   relative,                         &offset<0, 0xff, 2>,     within(510),     2, internal},
    {thumb_half_offset, "offset",   from_word,                        &offset<0, 0xff, 2, true>, within(510),   2, internal},
    {byte_offset,       "offset",   relative,                         &offset<0, 0xff>,        within(255),     1, internal},
    {thumb_byte_offset, "offset",   from_word,                        &offset<0, 0xff, 1, true>, within(255),   1, internal},
    {branch_point,      "branch",   relative,                         &announced_point,        {2, 30},         2, internal},
    {branch_width,      "size",     absolute,                         &announced_width,        {2, 4},          2, internal},
    {loop_end,          "loop",     relative,                         &loop_forward,           {0, 4094},       2, internal},
    {loop_start,        "loop",     relative,                         &loop_backward,          {-4094, 0},      2, internal},
    {address_pair,      "adrl",     relative,                         &sum_pair,               any_value,       1, internal},
    {data64,            "64-bit data", absolute,                      &field64,                any_value,       1, internal},
    {postponed_narrow,  "operand",  absolute,                         &field16,                any_value,       1, internal},
    {postponed_wide,    "operand",  absolute,                         &field32,                any_value,       1, internal},
};
// clang-format on
#undef TYPE

constexpr RelocationTable relocations_by_type(relocation_rows);

} // namespace

const RelocationTable& relocation_table(Target) { return relocations_by_type; }

} // namespace tenon::arm
