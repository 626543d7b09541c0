#include "arch/riscv/relocations.h"

#include "arch/riscv/forms.h"
#include "arch/targets.h"

namespace tenon::riscv {
namespace {

// The low twelve bits are added as a signed number, so the upper part is rounded to make up for it.
bool insert_upper(uint8_t* place, int64_t value) {
    store<uint32_t>(place, (load<uint32_t>(place) & 0xfff) | ((uint32_t(value) + 0x800) & 0xfffff000));
    return true;
}

bool insert_call(uint8_t* place, int64_t value) {
    store<uint32_t>(place + 4, (load<uint32_t>(place + 4) & 0xfffff) | uint32_t(value) << 20);
    return insert_upper(place, value);
}

// `c.lui` has no encoding for zero, so that becomes `c.li`.
bool insert_compressed_upper(uint8_t* place, int64_t value) {
    int64_t upper = sign_extend((uint64_t(value) + 0x800) >> 12, 20);
    unsigned opcode = upper ? 0x6001 : 0x4001;
    store<uint16_t>(place, (load<uint16_t>(place) & 0xf80) | opcode | bits(upper, 5, 1) << 12 | bits(upper, 0, 5) << 2);
    return fits_signed(upper, 6);
}

// The number keeps its length. It may wrap, since a SET holds a whole address until the SUB after it.
bool insert_uleb(uint8_t* place, int64_t value) {
    for (uint64_t rest = value;; rest >>= 7, ++place) {
        *place = (*place & 0x80) | (rest & 0x7f);
        if (!(*place & 0x80))
            return true;
    }
}

int64_t extract_uleb(const uint8_t* place) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7, ++place) {
        value |= uint64_t(*place & 0x7f) << shift;
        if (!(*place & 0x80))
            break;
    }
    return int64_t(value);
}

constexpr Field i_type{4, field::simm12.runs}, s_type{4, field::store12.runs}, u_type{4, field::upper20.runs};
constexpr Field b_type{4, field::branch.runs}, j_type{4, field::jump.runs};
constexpr Field cb_type{2, field::cbranch.runs}, cj_type{2, field::cjump.runs};
constexpr Field six_bits{1, {{{0, 6, 0}}}};
constexpr Field upper20{4, {}, insert_upper}, call_pair{8, {}, insert_call}, upper6{2, {}, insert_compressed_upper};
constexpr Field uleb{1, {}, insert_uleb, extract_uleb};

constexpr Formula marker{}, absolute{Referent::symbol}, at_run_time{Referent::dynamic};
constexpr Formula from_tp{Referent::tp_offset}, from_dtp{Referent::dtp_offset}, low_half{Referent::paired_high};
constexpr Formula to(Referent referent) { return {referent, Origin::place}; }

// Relaxation moves labels within their sections, so every relocation names its label.
constexpr uint8_t named = RelocationKind::keeps_symbol, open = named | RelocationKind::left_to_linker;
constexpr uint8_t adds = open | RelocationKind::adds, subtracts = open | RelocationKind::subtracts;
constexpr uint8_t internal = RelocationKind::assembler_only;

constexpr auto relocation_rows(bool is_64) {
    // With 32-bit registers the sum wraps, so an upper and a lower part reach every address.
    const Range split = is_64 ? Range{INT32_MIN - int64_t{0x800}, INT32_MAX - 0x800} : any_value;
    const Field* word = is_64 ? &field64 : &field32;
    using enum Referent;
    // clang-format off
    return std::to_array<RelocationKind>({
        // type                                  value               field       must fit         step
        {TENON_RELOCATION(R_RISCV_NONE),         marker,             &no_field,  any_value,       1, open},
        {TENON_RELOCATION(R_RISCV_32),           absolute,           &field32,   either_bits(32), 1, named},
        {TENON_RELOCATION(R_RISCV_64),           absolute,           &field64,   any_value,       1, named},
        {TENON_RELOCATION(R_RISCV_RELATIVE),     at_run_time,        word},
        {TENON_RELOCATION(R_RISCV_COPY),         at_run_time},
        {TENON_RELOCATION(R_RISCV_JUMP_SLOT),    at_run_time,        word},
        {TENON_RELOCATION(R_RISCV_IRELATIVE),    at_run_time,        word},
        {TENON_RELOCATION(R_RISCV_TLS_DTPMOD32), at_run_time,        &field32},
        {TENON_RELOCATION(R_RISCV_TLS_DTPMOD64), at_run_time,        &field64},
        {TENON_RELOCATION(R_RISCV_TLS_DTPREL32), from_dtp,           &field32,   any_value,       1, open},
        {TENON_RELOCATION(R_RISCV_TLS_DTPREL64), from_dtp,           &field64,   any_value,       1, open},
        {TENON_RELOCATION(R_RISCV_TLS_TPREL32),  at_run_time,        &field32},
        {TENON_RELOCATION(R_RISCV_TLS_TPREL64),  at_run_time,        &field64},
        {r_tlsdesc, "R_RISCV_TLSDESC",           at_run_time,        word},
        {TENON_RELOCATION(R_RISCV_BRANCH),       to(plt_entry),      &b_type,    signed_bits(13), 2, named},
        {TENON_RELOCATION(R_RISCV_JAL),          to(plt_entry),      &j_type,    signed_bits(21), 2, named},
        {TENON_RELOCATION(R_RISCV_RVC_BRANCH),   to(plt_entry),      &cb_type,   signed_bits(9),  2, named},
        {TENON_RELOCATION(R_RISCV_RVC_JUMP),     to(plt_entry),      &cj_type,   signed_bits(12), 2, named},
        {TENON_RELOCATION(R_RISCV_CALL),         to(plt_entry),      &call_pair, split,           1, named},
        {TENON_RELOCATION(R_RISCV_CALL_PLT),     to(plt_entry),      &call_pair, split,           1, named},
        {TENON_RELOCATION(R_RISCV_GOT_HI20),     to(got_entry),      &upper20,   split,           1, open},
        {TENON_RELOCATION(R_RISCV_TLS_GOT_HI20), to(tls_ie_entry),   &upper20,   split,           1, open},
        {TENON_RELOCATION(R_RISCV_TLS_GD_HI20),  to(tls_gd_entry),   &upper20,   split,           1, open},
        {TENON_RELOCATION(R_RISCV_PCREL_HI20),   to(symbol),         &upper20,   split,           1, named},
        {TENON_RELOCATION(R_RISCV_PCREL_LO12_I), low_half,           &i_type,    any_value,       1, open},
        {TENON_RELOCATION(R_RISCV_PCREL_LO12_S), low_half,           &s_type,    any_value,       1, open},
        {TENON_RELOCATION(R_RISCV_HI20),         absolute,           &upper20,   split,           1, named},
        {TENON_RELOCATION(R_RISCV_LO12_I),       absolute,           &i_type,    any_value,       1, named},
        {TENON_RELOCATION(R_RISCV_LO12_S),       absolute,           &s_type,    any_value,       1, named},
        {TENON_RELOCATION(R_RISCV_RVC_LUI),      absolute,           &upper6,    split,           1, named},
        {TENON_RELOCATION(R_RISCV_TPREL_HI20),   from_tp,            &upper20,   split,           1, open},
        {TENON_RELOCATION(R_RISCV_TPREL_LO12_I), from_tp,            &i_type,    any_value,       1, open},
        {TENON_RELOCATION(R_RISCV_TPREL_LO12_S), from_tp,            &s_type,    any_value,       1, open},
        {TENON_RELOCATION(R_RISCV_TPREL_I),      from_tp,            &i_type,    signed_bits(12), 1, open},
        {TENON_RELOCATION(R_RISCV_TPREL_S),      from_tp,            &s_type,    signed_bits(12), 1, open},
        {TENON_RELOCATION(R_RISCV_TPREL_ADD),    marker,             &no_field,  any_value,       1, open},
        {TENON_RELOCATION(R_RISCV_ADD8),         absolute,           &field8,    any_value,       1, adds},
        {TENON_RELOCATION(R_RISCV_ADD16),        absolute,           &field16,   any_value,       1, adds},
        {TENON_RELOCATION(R_RISCV_ADD32),        absolute,           &field32,   any_value,       1, adds},
        {TENON_RELOCATION(R_RISCV_ADD64),        absolute,           &field64,   any_value,       1, adds},
        {TENON_RELOCATION(R_RISCV_SUB6),         absolute,           &six_bits,  any_value,       1, subtracts},
        {TENON_RELOCATION(R_RISCV_SUB8),         absolute,           &field8,    any_value,       1, subtracts},
        {TENON_RELOCATION(R_RISCV_SUB16),        absolute,           &field16,   any_value,       1, subtracts},
        {TENON_RELOCATION(R_RISCV_SUB32),        absolute,           &field32,   any_value,       1, subtracts},
        {TENON_RELOCATION(R_RISCV_SUB64),        absolute,           &field64,   any_value,       1, subtracts},
        {TENON_RELOCATION(R_RISCV_SET6),         absolute,           &six_bits,  any_value,       1, open},
        {TENON_RELOCATION(R_RISCV_SET8),         absolute,           &field8,    any_value,       1, open},
        {TENON_RELOCATION(R_RISCV_SET16),        absolute,           &field16,   any_value,       1, open},
        {TENON_RELOCATION(R_RISCV_SET32),        absolute,           &field32,   any_value,       1, open},
        {r_set_uleb128, "R_RISCV_SET_ULEB128",   absolute,           &uleb,      any_value,       1, open},
        {r_sub_uleb128, "R_RISCV_SUB_ULEB128",   absolute,           &uleb,      any_value,       1, subtracts},
        {TENON_RELOCATION(R_RISCV_ALIGN),        marker,             &no_field,  any_value,       1, open},
        {TENON_RELOCATION(R_RISCV_RELAX),        marker,             &no_field,  any_value,       1, open},
        {TENON_RELOCATION(R_RISCV_32_PCREL),     to(symbol),         &field32,   is_64 ? signed_bits(32) : any_value, 1, named},
        {r_plt32, "R_RISCV_PLT32",               to(plt_entry),      &field32,   signed_bits(32), 1, open},
        {r_got32_pcrel, "R_RISCV_GOT32_PCREL",   to(got_entry),      &field32,   signed_bits(32), 1, open},
        {r_tlsdesc_hi20, "R_RISCV_TLSDESC_HI20", to(tls_desc_entry), &upper20,   split,           1, open},
        {r_tlsdesc_load_lo12, "R_RISCV_TLSDESC_LOAD_LO12", low_half, &i_type,    any_value,       1, open},
        {r_tlsdesc_add_lo12, "R_RISCV_TLSDESC_ADD_LO12",   low_half, &i_type,    any_value,       1, open},
        {r_tlsdesc_call, "R_RISCV_TLSDESC_CALL", marker,             &no_field,  any_value,       1, open},
        {r_data8, "a byte",                      absolute,           &field8,    either_bits(8),  1, internal},
        {r_data16, "a half word",                absolute,           &field16,   either_bits(16), 1, internal},
        {r_immediate_i, "a 12-bit immediate",    absolute,           &i_type,    signed_bits(12), 1, internal},
        {r_immediate_s, "a 12-bit offset",       absolute,           &s_type,    signed_bits(12), 1, internal},
        {r_immediate_u, "a 20-bit immediate",    absolute,           &u_type,    unsigned_bits(20), 1, internal},
    });
    // clang-format on
}

constexpr auto rows32 = relocation_rows(false), rows64 = relocation_rows(true);
constexpr RelocationTable table32(rows32), table64(rows64);

} // namespace

const RelocationTable& relocation_table(Target target) { return is_64_bit(target) ? table64 : table32; }

} // namespace tenon::riscv
