#include "arch/aarch64/link_tls.h"

#include "arch/aarch64/link_errata.h"
#include "arch/aarch64/relocations.h"

#include <algorithm>

namespace tenon::aarch64 {
namespace {

using linker::Site;

// What an instruction becomes, and the instructions that follow it, which start with a call of `__tls_get_addr`.
struct Rewriting {
    struct Word {
        uint32_t bits = 0, type = R_AARCH64_NONE;
    };

    Word own;
    Word following[3] = {};
};

struct ThreadLocalStep {
    uint32_t type;
    /// With an empty one, the instruction stays.
    Rewriting known, from_got = {};
};

namespace word {
#define TYPE(name) R_AARCH64_##name
constexpr Rewriting::Word nop{nop_word}, pointer_to_x0{0xd53bd040}, pointer_to_x1{0xd53bd041}, add_x1{0x8b000020},
    skip_control_block{0x91004000}, load_indexed{0xf8606800};
constexpr Rewriting::Word movz_g2{0xd2c00000, TYPE(TLSLE_MOVW_TPREL_G2)},
    movz_g1{0xd2a00000, TYPE(TLSLE_MOVW_TPREL_G1)}, movk_g1{0xf2a00000, TYPE(TLSLE_MOVW_TPREL_G1_NC)},
    movk_g0{0xf2800000, TYPE(TLSLE_MOVW_TPREL_G0_NC)}, add_high{0x91400020, TYPE(TLSLE_ADD_TPREL_HI12)},
    add_low{0x91000000, TYPE(TLSLE_ADD_TPREL_LO12_NC)};
constexpr Rewriting::Word entry_page{0x90000000, TYPE(TLSIE_ADR_GOTTPREL_PAGE21)},
    load_entry{0xf9400000, TYPE(TLSIE_LD64_GOTTPREL_LO12_NC)}, load_near{0x58000000, TYPE(TLSIE_LD_GOTTPREL_PREL19)},
    entry_g1{0xd2a00000, TYPE(TLSIE_MOVW_GOTTPREL_G1)}, entry_g0{0xf2800000, TYPE(TLSIE_MOVW_GOTTPREL_G0_NC)};

// A descriptor leaves the offset in x0, and `__tls_get_addr` the address.
// clang-format off
constexpr ThreadLocalStep steps[] = {
    {TYPE(TLSDESC_ADR_PAGE21),          {movz_g1},                                  {entry_page}},
    {TYPE(TLSDESC_LD64_LO12),           {movk_g0},                                  {load_entry}},
    {TYPE(TLSDESC_ADD_LO12),            {nop},                                      {nop}},
    {TYPE(TLSDESC_CALL),                {nop},                                      {nop}},
    {TYPE(TLSDESC_LD_PREL19),           {movz_g1},                                  {load_near}},
    {TYPE(TLSDESC_ADR_PREL21),          {movk_g0},                                  {nop}},
    {TYPE(TLSDESC_OFF_G1),              {movz_g2},                                  {entry_g1}},
    {TYPE(TLSDESC_OFF_G0_NC),           {movk_g1},                                  {entry_g0}},
    {TYPE(TLSDESC_LDR),                 {movk_g0},                                  {load_indexed}},
    {TYPE(TLSDESC_ADD),                 {nop},                                      {nop}},
    {TYPE(TLSGD_ADR_PAGE21),            {movz_g1},                                  {entry_page}},
    {TYPE(TLSGD_ADD_LO12_NC),           {movk_g0, {pointer_to_x1, add_x1}},         {load_entry, {pointer_to_x1, add_x1}}},
    {TYPE(TLSGD_ADR_PREL21),            {pointer_to_x1, {add_high, add_low}},       {load_near, {pointer_to_x1, add_x1}}},
    {TYPE(TLSGD_MOVW_G1),               {movz_g2},                                  {entry_g1}},
    {TYPE(TLSGD_MOVW_G0_NC),            {movk_g1, {movk_g0, pointer_to_x1, add_x1}}, {entry_g0, {load_indexed, pointer_to_x1, add_x1}}},
    {TYPE(TLSLD_ADR_PAGE21),            {pointer_to_x0}},
    {TYPE(TLSLD_ADD_LO12_NC),           {skip_control_block, {nop}}},
    {TYPE(TLSLD_ADR_PREL21),            {pointer_to_x0, {skip_control_block}}},
    {TYPE(TLSIE_ADR_GOTTPREL_PAGE21),   {movz_g1}},
    {TYPE(TLSIE_LD64_GOTTPREL_LO12_NC), {movk_g0}},
};
// clang-format on
#undef TYPE
} // namespace word

// The bits of the instruction that was there, with the registers that the new one keeps.
uint32_t complete_word(const Site& site, uint32_t bits, uint32_t old) {
    if (bits == word::load_indexed.bits)
        return bits | (old & 0x3e0);
    return site.formula.referent == Referent::tls_ie_entry ? bits | (old & 0x1f) : bits;
}

void put_word(Site& site, int64_t distance, Rewriting::Word replacement) {
    site.patch(distance, complete_word(site, replacement.bits, site.code(distance, 4)), 4);
    if (!site.out)
        return;
    // The module's data is aligned after the control block.
    bool is_module_base = replacement.bits == word::skip_control_block.bits;
    if (!is_module_base && (!distance || !replacement.type))
        return;
    Site other = site;
    other.become(is_module_base ? R_AARCH64_TLSLE_ADD_TPREL_LO12 : replacement.type, distance);
    insert(site.link, other.kind->type, site.out + other.offset + site.shift,
           is_module_base ? site.link.tls_start - site.link.thread_pointer : other.compute());
}

// The call follows at once, or in the large model after an `add`. The compiler leaves a `nop` after it.
bool is_followed_by_call(const Site& site, const Rewriting& rewriting) {
    uint64_t call = rewriting.following[2].bits ? 8 : 4;
    std::span<const Object::Relocation> later = site.section.relocations().subspan(site.index + 1);
    return !later.empty() && later[0].type == R_AARCH64_CALL26 && later[0].offset == site.offset + call &&
           (!rewriting.following[1].bits || site.code(call + 4, 4) == nop_word);
}

void rewrite(Site& site, const Rewriting& rewriting) {
    if (rewriting.following[0].bits && !is_followed_by_call(site, rewriting))
        return site.refuse(fmt::format("{} must be followed by `bl __tls_get_addr` and a `nop`", site.describe()));
    site.skips_next = rewriting.following[0].bits;
    put_word(site, 0, rewriting.own);
    for (int64_t distance = 4; Rewriting::Word next : rewriting.following)
        if (next.bits)
            put_word(site, std::exchange(distance, distance + 4), next);
    site.become(rewriting.own.type);
}

// `movk` would keep the upper half of a register that the `adrp` before it did not set.
bool loads_another_register(const Site& site) {
    uint32_t load = site.code(0, 4);
    return site.type() == R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC && bits(load, 0, 5) != bits(load, 5, 5);
}

} // namespace

std::vector<uint32_t> thread_local_types() {
    std::vector<uint32_t> types;
    for (const ThreadLocalStep& step : word::steps)
        types.push_back(step.type);
    return types;
}

void relax_thread_local(Site& site) {
    const ThreadLocalStep* step = std::ranges::find(word::steps, site.type(), &ThreadLocalStep::type);
    if (step != std::end(word::steps) && site.can_relax_tls()) {
        bool is_known = site.has_known_tls_offset() || site.formula.referent == Referent::tls_ld_entry;
        if (is_known && loads_another_register(site)) {
            site.patch(0, 0xd2800000 | site.code(0, 1) % 32, 4); // movz
            site.become(R_AARCH64_TLSLE_MOVW_TPREL_G0);
        } else if (const Rewriting& rewriting = is_known ? step->known : step->from_got; rewriting.own.bits) {
            rewrite(site, rewriting);
        }
    }
    if (site.formula.referent == Referent::tls_ld_entry)
        site.addend = 0;
}

} // namespace tenon::aarch64
