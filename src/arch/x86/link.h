// Linking for x86_64 and i386. Compilers emit fixed sequences for thread-local variables and loads from the GOT, so
// that the linker can swap in a shorter way of the same length once it knows where the symbol is.
#pragma once

#include "link/site.h"

namespace tenon::x86 {

using linker::Link;
using linker::Site;
using linker::Symbol;

std::unique_ptr<linker::LinkTarget> make_link_target_64(Link& link);
std::unique_ptr<linker::LinkTarget> make_link_target_32(Link& link);

inline bool has_no_base(uint64_t modrm) { return (modrm & 0xc7) == 0x05; }
inline bool has_base_and_offset(uint64_t modrm) { return (modrm & 0xc0) == 0x80 && (modrm & 7) != 4; }

/// Old assemblers, and NASM without `wrt ..plt`, give a call the same type as any other distance.
bool is_branch(const Site& site);
/// A call to a name that may lie elsewhere, or nowhere, is not a use of its address.
inline bool calls_outside(const Site& site) {
    return (site.symbol->preemptible || site.symbol->is_undefined()) && is_branch(site);
}

/// Whether the linker knows what the symbol's GOT entry would hold: a place in the output, or a number.
bool may_bypass_got(const Site& site);
/// A distance to a number changes when the output moves, and so does a place in the output.
inline bool has_fixed_distance(const Site& site) {
    return site.symbol->section || !site.link.is_position_independent();
}
inline bool has_fixed_value(const Site& site) { return !site.symbol->section || !site.link.is_position_independent(); }

/// The call of `__tls_get_addr` has a relocation of its own, this far on.
bool is_followed_at(const Site& site, uint64_t distance);
void refuse_sequence(Site& site);
void drop_descriptor_call(Site& site);
/// Where code gets the thread pointer instead of the module's base, its offsets must count from there too. Those in
/// data are for `__tls_get_addr` or a debugger.
inline bool counts_from_thread_pointer(const Site& site) { return site.can_relax_tls() && site.section.is_code(); }

/// Fills a gap with as few instructions as it can. `no_ops` has one of each length, from 1 up.
void fill_with(std::span<const std::string_view> no_ops, uint8_t* out, uint64_t size);

} // namespace tenon::x86
