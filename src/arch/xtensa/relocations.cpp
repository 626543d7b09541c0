#include "arch/xtensa/relocations.h"

#include "arch/targets.h"
#include "arch/xtensa/forms.h"

namespace tenon::xtensa {
namespace {

unsigned size_with(const isa::Field& distance) { return &distance == &field::narrow_branch ? 2 : 3; }

bool insert_relative(uint8_t* place, int64_t distance) {
    const isa::Field* field = relative_field(place);
    if (!field || !field->fits(distance))
        return false;
    unsigned size = size_with(*field);
    store_sized(place, (load_sized(place, size) & ~mask_of(field->runs)) | field->insert(distance), size);
    return true;
}

int64_t extract_relative(const uint8_t* place) {
    const isa::Field* field = relative_field(place);
    return field ? field->extract(load_sized(place, size_with(*field))) : 0;
}

constexpr Field relative_operand{3, {}, insert_relative, extract_relative};

constexpr Formula marker{}, absolute{Referent::symbol}, relative{Referent::symbol, Origin::place};
constexpr Formula at_run_time{Referent::dynamic};
constexpr uint8_t adds = RelocationKind::adds, internal = RelocationKind::assembler_only;
constexpr uint8_t open = RelocationKind::keeps_symbol | RelocationKind::left_to_linker;

// A DIFF type marks a distance that is already in the bytes, for a linker that shortens code.
// clang-format off
constexpr RelocationKind relocation_rows[] = {
    // type                                    value                   field              must fit
    {TENON_RELOCATION(R_XTENSA_NONE),          marker},
    {TENON_RELOCATION(R_XTENSA_32),            absolute,               &field32,          any_value, 1, adds},
    {TENON_RELOCATION(R_XTENSA_PLT),           {Referent::plt_entry},  &field32,          any_value, 1, open},
    {TENON_RELOCATION(R_XTENSA_32_PCREL),      relative,               &field32},
    {TENON_RELOCATION(R_XTENSA_SLOT0_OP),      relative,               &relative_operand},
    {TENON_RELOCATION(R_XTENSA_OP0),           relative,               &relative_operand},
    {TENON_RELOCATION(R_XTENSA_OP1),           relative,               &relative_operand},
    {TENON_RELOCATION(R_XTENSA_OP2),           relative,               &relative_operand},
    {TENON_RELOCATION(R_XTENSA_ASM_EXPAND),    marker},
    {TENON_RELOCATION(R_XTENSA_ASM_SIMPLIFY),  marker},
    {TENON_RELOCATION(R_XTENSA_GNU_VTINHERIT), marker},
    {TENON_RELOCATION(R_XTENSA_GNU_VTENTRY),   marker},
    {TENON_RELOCATION(R_XTENSA_DIFF8),         marker},
    {TENON_RELOCATION(R_XTENSA_DIFF16),        marker},
    {TENON_RELOCATION(R_XTENSA_DIFF32),        marker},
    {TENON_RELOCATION(R_XTENSA_PDIFF8),        marker},
    {TENON_RELOCATION(R_XTENSA_PDIFF16),       marker},
    {TENON_RELOCATION(R_XTENSA_PDIFF32),       marker},
    {TENON_RELOCATION(R_XTENSA_NDIFF8),        marker},
    {TENON_RELOCATION(R_XTENSA_NDIFF16),       marker},
    {TENON_RELOCATION(R_XTENSA_NDIFF32),       marker},
    {TENON_RELOCATION(R_XTENSA_RTLD),          at_run_time,            &field32},
    {TENON_RELOCATION(R_XTENSA_GLOB_DAT),      at_run_time,            &field32},
    {TENON_RELOCATION(R_XTENSA_JMP_SLOT),      at_run_time,            &field32},
    {TENON_RELOCATION(R_XTENSA_RELATIVE),      at_run_time,            &field32},
    {TENON_RELOCATION(R_XTENSA_TLSDESC_FN),    at_run_time,            &field32,          any_value, 1, open},
    {TENON_RELOCATION(R_XTENSA_TLSDESC_ARG),   at_run_time,            &field32,          any_value, 1, open},
    {TENON_RELOCATION(R_XTENSA_TLS_DTPOFF),    {Referent::dtp_offset}, &field32,          any_value, 1, open},
    {TENON_RELOCATION(R_XTENSA_TLS_TPOFF),     {Referent::tp_offset},  &field32,          any_value, 1, open},
    {TENON_RELOCATION(R_XTENSA_TLS_FUNC),      marker,                 &no_field,         any_value, 1, open},
    {TENON_RELOCATION(R_XTENSA_TLS_ARG),       marker,                 &no_field,         any_value, 1, open},
    {TENON_RELOCATION(R_XTENSA_TLS_CALL),      marker,                 &no_field,         any_value, 1, open},
    {r_data8, "a byte",                        absolute,               &field8,           either_bits(8),  1, internal},
    {r_data16, "a half word",                  absolute,               &field16,          either_bits(16), 1, internal},
    {r_data64, "a double word",                absolute,               &field64,          any_value,       1, internal},
};
// clang-format on
constexpr RelocationTable table(relocation_rows);

} // namespace

const isa::Field* relative_field(const uint8_t* place) {
    switch (place[0] & 0xf) {
    case 0x1: return &field::literal_load;
    case 0x5: return &field::call;
    case 0x7: return &field::short_branch;
    case 0xc: return place[0] & 0x80 ? &field::narrow_branch : nullptr;
    case 0x6: break;
    default: return nullptr;
    }
    if (place[0] == 0x36) // entry
        return nullptr;
    if (place[0] == 0x76 && place[1] & 0x80)
        return &field::loop_end;
    unsigned group = bits(place[0], 4, 2);
    return group == 0 ? &field::jump : group == 1 ? &field::zero_branch : &field::short_branch;
}

const RelocationTable& relocation_table(Target) { return table; }

} // namespace tenon::xtensa
