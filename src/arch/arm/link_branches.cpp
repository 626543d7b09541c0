#include "arch/arm/link_branches.h"

#include "arch/arm/relocations.h"

namespace tenon::arm {
namespace {

using linker::Site;
using linker::VeneerForm;
using linker::VeneerPiece;

constexpr uint32_t arm_exchanging_call = 0xfa000000;
constexpr int64_t short_bl_reach = 1 << 22;

// A veneer may change only `ip` and the flags.
namespace form {
constexpr VeneerPiece address{'d', 4, 0, R_ARM_ABS32};
constexpr VeneerPiece distance(int8_t addend) { return {'d', 4, 0, R_ARM_REL32, addend}; }
// `bx pc` goes on in ARM state. The branch after it only keeps a processor from running ahead.
constexpr VeneerPiece bx_pc = narrow_piece(0x4778), b_back = narrow_piece(0xe7fd);
constexpr VeneerPiece ldr_pc = arm_piece(0xe51ff004), ldr_ip = arm_piece(0xe59fc000),
                      ldr_ip_further = arm_piece(0xe59fc004), add_ip_pc = arm_piece(0xe08fc00c),
                      bx_ip = arm_piece(0xe12fff1c);
constexpr VeneerPiece push_r0 = narrow_piece(0xb401), ldr_r0 = narrow_piece(0x4802), pop_r0 = narrow_piece(0xbc01),
                      thumb_bx_ip = narrow_piece(0x4760), next_byte = narrow_piece(0x0200); // lsls r0, r0, #8

// clang-format off
constexpr VeneerForm arm_load{1, {ldr_pc, address}};
constexpr VeneerForm arm_exchange{2, {ldr_ip, bx_ip, address}};
constexpr VeneerForm arm_add{7, {ldr_ip, arm_piece(0xe08ff00c), distance(-4)}}; // add pc, pc, ip
constexpr VeneerForm arm_add_exchange{8, {ldr_ip_further, add_ip_pc, bx_ip, distance(0)}};
constexpr VeneerForm old_arm_add_exchange{10, {ldr_ip_further, add_ip_pc, bx_ip, distance(0)}};

constexpr VeneerForm via_arm_exchange{4, {bx_pc, b_back, ldr_ip, bx_ip, address}};
constexpr VeneerForm via_arm_load{5, {bx_pc, b_back, ldr_pc, address}};
constexpr VeneerForm via_arm_branch{6, {bx_pc, b_back, arm_piece(0xea000000, R_ARM_JUMP24, -8)}};
constexpr VeneerForm via_arm_add_exchange{9, {bx_pc, b_back, ldr_ip_further, add_ip_pc, bx_ip, distance(0)}};
constexpr VeneerForm via_arm_add{11, {bx_pc, b_back, ldr_ip, arm_piece(0xe08cf00f), distance(-4)}}; // add pc, ip, pc

// mov ip, r0; and mov ip, pc; add ip, r0
constexpr VeneerForm thumb1_load{3, {push_r0, ldr_r0, narrow_piece(0x4684), pop_r0, thumb_bx_ip, narrow_piece(0xbf00), address}};
constexpr VeneerForm thumb1_add{12, {push_r0, ldr_r0, narrow_piece(0x46fc), narrow_piece(0x4484), pop_r0, thumb_bx_ip, distance(4)}};
constexpr VeneerForm thumb2_load{22, {wide_piece(0xf85ff000), address}}; // ldr pc, [pc, #-0]

// Pure code cannot be read, so these hold no constants: movw ip; movt ip; perhaps add ip, pc; bx ip
constexpr VeneerForm pure_thumb2{23, {wide_piece(0xf2400c00, R_ARM_THM_MOVW_ABS_NC), wide_piece(0xf2c00c00, R_ARM_THM_MOVT_ABS), thumb_bx_ip}, 2};
constexpr VeneerForm pure_thumb2_add{0, {wide_piece(0xf2400c00, R_ARM_THM_MOVW_PREL_NC, -12), wide_piece(0xf2c00c00, R_ARM_THM_MOVT_PREL, -8),
                                         narrow_piece(0x44fc), thumb_bx_ip}, 2};
constexpr VeneerForm pure_arm_add{0, {arm_piece(0xe300c000, R_ARM_MOVW_PREL_NC, -16), arm_piece(0xe340c000, R_ARM_MOVT_PREL, -12), add_ip_pc, bx_ip}};
// push {r0, r1}; the address, a byte at a time; str r0, [sp, #4]; pop {r0, pc}
constexpr VeneerForm pure_thumb1{0, {narrow_piece(0xb403), narrow_piece(0x2000, R_ARM_THM_ALU_ABS_G3), next_byte,
                                     narrow_piece(0x3000, R_ARM_THM_ALU_ABS_G2_NC), next_byte, narrow_piece(0x3000, R_ARM_THM_ALU_ABS_G1_NC),
                                     next_byte, narrow_piece(0x3000, R_ARM_THM_ALU_ABS_G0_NC), narrow_piece(0x9001), narrow_piece(0xbd01)}, 2};
// clang-format on
} // namespace form

} // namespace

// A function's address says which it is, as does a number in the script. For a plain label, the mapping symbol before
// it does.
std::optional<bool> LinkBranches::is_thumb(const linker::Symbol& symbol, int64_t offset) const {
    if (link_.is_called_through_table(symbol))
        return features.is_thumb_only;
    bool is_odd = symbol.address() & 1;
    bool is_number = symbol.set_by_script && !symbol.section;
    if ((symbol.type == SymbolType::function || is_number) && (is_odd || !features.is_thumb_only))
        return is_odd;
    char letter = symbol.section ? marks.at(*symbol.section, symbol.value + offset) : 0;
    if (letter == 'a' || letter == 't')
        return letter == 't';
    return is_odd || features.is_thumb_only ? std::optional(true) : std::nullopt;
}

LinkBranches::Crossing LinkBranches::crossing_of(const Site& site) const {
    uint32_t type = site.type(), word = site.code(0, 4);
    bool from_thumb = type != R_ARM_CALL && type != R_ARM_JUMP24 && type != R_ARM_PC24 && type != R_ARM_PLT32;
    bool exchanges = from_thumb ? type == R_ARM_THM_CALL && !(word & thumb_keeps_state) : word >> 28 == 0xf;
    bool is_call = type == R_ARM_THM_CALL || (!from_thumb && (exchanges || (word & 0xff000000) == arm_call));
    int lead = from_thumb ? 4 : 8;
    int64_t reach = type == R_ARM_THM_CALL && !features.has_long_bl ? short_bl_reach : -site.kind->range.low;
    bool may_exchange = features.has_blx || (exchanges && site.symbol->type != SymbolType::function);
    return {from_thumb, is_thumb(*site.symbol, site.addend + lead).value_or(from_thumb != exchanges),
            is_call && may_exchange, lead, reach};
}

const VeneerForm& LinkBranches::form_for(const Site& site, const Crossing& crossing, int64_t distance) const {
    using namespace form;
    bool moves = link_.is_position_independent() || link_.options.arm.pic_veneers, to_thumb = crossing.to_thumb;
    if (site.section.has(linker::execute_only) && features.has_movw)
        return !crossing.from_thumb ? pure_arm_add : moves ? pure_thumb2_add : pure_thumb2;
    if (features.is_thumb_only && crossing.from_thumb) {
        if (site.section.has(linker::execute_only) && !moves)
            return pure_thumb1;
        return moves ? thumb1_add : features.has_thumb2 ? thumb2_load : thumb1_load;
    }
    // The form for ARM code also does for a bare number that is odd.
    bool load_suffices =
        !to_thumb || (features.loads_interwork && !site.symbol->section && site.symbol->type != SymbolType::function);
    if (!crossing.from_thumb || crossing.is_call) {
        if (moves)
            return !to_thumb ? arm_add : features.has_blx ? arm_add_exchange : old_arm_add_exchange;
        return load_suffices || features.has_blx ? arm_load : arm_exchange;
    }
    if (moves)
        return to_thumb ? via_arm_add_exchange : via_arm_add;
    if (!to_thumb && distance >= -short_bl_reach && distance < short_bl_reach)
        return via_arm_branch;
    return load_suffices ? via_arm_load : via_arm_exchange;
}

std::optional<linker::VeneerRequest> LinkBranches::choose_veneer(const Site& site) const {
    if (site.formula.referent != Referent::plt_entry || site.calls_nothing())
        return std::nullopt;
    Crossing crossing = crossing_of(site);
    bool changes_state = crossing.from_thumb != crossing.to_thumb;
    int64_t distance = site.compute() & ~int64_t{1};
    // Thumb's `blx` counts from a multiple of 4.
    int64_t encoded = distance + (changes_state && crossing.from_thumb ? site.place() & 2 : 0);
    if ((!changes_state || crossing.is_call) &&
        ((distance >= -crossing.reach && encoded < crossing.reach) || !may_use_veneer(site)))
        return std::nullopt;
    bool goes_as_thumb = crossing.to_thumb &&
                         (features.is_thumb_only || site.symbol->section || site.symbol->type == SymbolType::function);
    return linker::VeneerRequest{&form_for(site, crossing, distance), site.addend + crossing.lead, crossing.to_thumb,
                                 crossing.reach,
                                 crossing.from_thumb == goes_as_thumb ? "veneer"
                                 : crossing.from_thumb                ? "from_thumb"
                                                                      : "from_arm"};
}

void LinkBranches::replace_by_no_op(Site& site, const Crossing& crossing) const {
    constexpr uint32_t wide_nop = 0x8000f3af, skip_halfword = 0xbf00e000, narrow_no_op = 0x46c0;
    if (crossing.from_thumb)
        return site.replace(site.width == 2       ? narrow_no_op
                            : features.has_thumb2 ? wide_nop
                                                  : skip_halfword,
                            site.width);
    uint32_t condition = std::min<uint32_t>(site.code(0, 4) >> 28, 0xe);
    site.replace(condition << 28 | (features.has_arm_nop ? 0x0320f000 : 0x01a00000), 4);
}

void LinkBranches::adapt(Site& site) const {
    Crossing crossing = crossing_of(site);
    if (site.calls_nothing())
        return replace_by_no_op(site, crossing);
    if (features.is_thumb_only && crossing.from_thumb && !crossing.to_thumb)
        return site.refuse(
            fmt::format("{} goes to ARM code, which an M-profile processor cannot run", site.describe()));
    const linker::Veneer* veneer = veneers.of(site);
    bool to_thumb = veneer ? veneer->form->is_thumb() : crossing.to_thumb, exchanges = crossing.from_thumb != to_thumb;
    if (exchanges && !crossing.is_call)
        return site.refuse(
            fmt::format("{} must change between ARM and Thumb, which this branch cannot do", site.describe()));
    uint64_t origin = exchanges && crossing.from_thumb ? site.place() & ~uint64_t{3} : site.place();
    int64_t distance = veneer ? int32_t(veneer->address() - origin - crossing.lead)
                              : int32_t(site.compute() + (site.place() - origin)) & ~int64_t{to_thumb};
    if (exchanges && crossing.from_thumb && distance % 4)
        return site.refuse(fmt::format("{} goes to ARM code that is not aligned to 4 bytes", site.describe()));
    if (site.type() == R_ARM_THM_CALL && !features.has_long_bl &&
        (distance < -short_bl_reach || distance >= short_bl_reach))
        return site.refuse(fmt::format("{} does not fit: before ARMv6T2, `bl` reaches only 4 MiB", site.describe()));

    uint32_t word = site.code(0, 4);
    if (site.type() == R_ARM_THM_CALL)
        site.patch(0, exchanges ? word & ~thumb_keeps_state : word | thumb_keeps_state, 4);
    else if (!crossing.from_thumb && (exchanges || word >> 28 == 0xf)) // `blx` holds bit 1 of the distance apart.
        site.patch(0, exchanges ? arm_exchanging_call | (distance & 2) << 23 : arm_call, 4);
    site.result = exchanges ? distance & ~int64_t{3} : distance;
}

} // namespace tenon::arm
