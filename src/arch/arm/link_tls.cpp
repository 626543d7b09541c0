#include "arch/arm/link_tls.h"

#include "arch/arm/link_branches.h"
#include "arch/arm/relocations.h"

namespace tenon::arm {
namespace {

using linker::Site;

// add r0, lr, r0; ldr r1, [r0, #4]; bx r1
constexpr linker::VeneerForm descriptor_call{0, {arm_piece(0xe08e0000), arm_piece(0xe5901004), arm_piece(0xe12fff11)}},
    thumb_descriptor_call{0, {narrow_piece(0x4470), narrow_piece(0x6841), narrow_piece(0x4708)}, 2};

constexpr uint32_t thumb_no_op = 0x46c0;

// The addend is the distance from the call or from an `add r0, pc`, plus 1 in Thumb code.
void adapt_descriptor_word(Site& site) {
    bool in_thumb = site.addend & 1;
    uint32_t user = site.code(in_thumb - site.addend, in_thumb ? 2 : 4);
    bool is_inline = in_thumb ? (user & 0xff78) == 0x4478 : (user & 0x0fe00000) == 0x00800000;
    if (site.has_known_tls_offset()) {
        site.become(R_ARM_TLS_LE32);
        site.addend = 0;
        return;
    }
    if (site.can_relax_tls())
        site.become(R_ARM_TLS_IE32);
    if (site.can_relax_tls() || is_inline)
        site.addend -= in_thumb ? 5 : 8;
    else
        site.addend -= in_thumb ? 6 : 4;
}

void adapt_descriptor_call(Site& site, const linker::Veneers& veneers, bool has_thumb2) {
    bool in_thumb = site.type() == R_ARM_THM_TLS_CALL;
    if (site.has_known_tls_offset()) {
        site.replace(!in_thumb ? arm_no_op : has_thumb2 ? 0x8000f3af : 0xbf00bf00, 4);
    } else if (site.can_relax_tls()) {
        site.replace(in_thumb ? 0x68004478 : 0xe79f0000, 4); // ldr r0, [pc, r0]
    } else if (const linker::Veneer* veneer = veneers.of(site)) {
        site.patch(0, in_thumb ? 0xf800f000 : arm_call, 4);
        site.become(in_thumb ? R_ARM_THM_CALL : R_ARM_CALL);
        site.result = int32_t(veneer->address() - site.place() - (in_thumb ? 4 : 8));
    } else if (site.out) {
        site.refuse(fmt::format("{} has no room for a veneer within reach", site.describe()));
    }
}

// Inline, the call is `add rX, pc, rY; ldr rZ, [rX, #4]; blx rZ`. With a known offset, that offset is in rY already.
// Otherwise the load fetches it from the GOT.
void relax_inline_step(Site& site) {
    bool is_known = site.has_known_tls_offset();
    if (site.type() == R_ARM_TLS_DESCSEQ) {
        uint32_t word = site.code(0, 4);
        if ((word & 0xffff0ff0) == 0xe08f0000)
            return site.replace(is_known ? arm_no_op | (word & 0xffff) : word, 4);
        if ((word & 0xfff00fff) == 0xe5900004)
            return site.replace(is_known ? arm_no_op : word - 4, 4);
        if ((word & 0xfffffff0) == 0xe12fff30)
            return site.replace(is_known ? arm_no_op : arm_no_op | (word & 0xf), 4);
    } else {
        uint32_t half = site.code(0, 2);
        if ((half & 0xff78) == 0x4478)
            return site.replace(is_known ? thumb_no_op : half, 2);
        if ((half & 0xffc0) == 0x6840)
            return site.replace(is_known ? thumb_no_op : half - 0x40, 2);
        if ((half & 0xff87) == 0x4780)
            return site.replace(is_known ? thumb_no_op : 0x4600 | (half & 0x78), 2);
        if (uint32_t word = site.code(0, 4); (word & 0x0ffffff0) == 0x0004f8d0) // ldr.w
            return site.replace(is_known ? thumb_no_op * 0x10001 : word - 0x40000, 4);
    }
    site.refuse(fmt::format("{} marks an instruction that is no part of the call of a descriptor", site.describe()));
}

} // namespace

std::optional<linker::VeneerRequest> choose_descriptor_trampoline(const Site& site) {
    if ((site.type() != R_ARM_TLS_CALL && site.type() != R_ARM_THM_TLS_CALL) || site.can_relax_tls())
        return std::nullopt;
    return linker::VeneerRequest{site.type() == R_ARM_TLS_CALL ? &descriptor_call : &thumb_descriptor_call, 0, 0,
                                 1 << 22};
}

void adapt_descriptor(Site& site, const linker::Veneers& veneers, bool has_thumb2) {
    if (site.type() == R_ARM_TLS_GOTDESC)
        adapt_descriptor_word(site);
    else if (site.type() == R_ARM_TLS_CALL || site.type() == R_ARM_THM_TLS_CALL)
        adapt_descriptor_call(site, veneers, has_thumb2);
    else if (site.can_relax_tls())
        relax_inline_step(site);
}

} // namespace tenon::arm
