#include "arch/x86/link.h"

#include "arch/targets.h"
#include "arch/x86/link_operand.h"

namespace tenon::x86 {

bool is_branch(const Site& site) {
    uint64_t opcode = site.code(-1, 1);
    return site.section.is_code() &&
           (opcode == direct_call || opcode == direct_jump || ((opcode & 0xf0) == 0x80 && site.code(-2, 1) == 0x0f));
}

// Loaders read the entry of `_DYNAMIC` to learn where they were linked.
[[gnu::always_inline]] inline bool may_bypass_got(const Site& site) {
    const Symbol& symbol = *site.symbol;
    if (symbol.preemptible || symbol.type == SymbolType::indirect_function)
        return false;
    // `_end` and its kind lie past large data too. With the user's own script, the bytes must be GNU ld's.
    if (symbol.set_by_script && !site.link.has_chosen_layout())
        return false;
    return !symbol.section || (!symbol.section->has(SectionFlag::large) && symbol.section != site.link.tables.dynamic);
}

bool is_followed_at(const Site& site, uint64_t distance) {
    std::span<const Object::Relocation> all = site.section.relocations();
    return site.index + 1 < all.size() && all[site.index + 1].offset == site.offset + distance;
}

void refuse_sequence(Site& site) {
    site.refuse(fmt::format("{} is not in one of the instruction sequences that the ABI allows", site.describe()));
}

void drop_descriptor_call(Site& site) {
    if (!site.can_relax_tls())
        return;
    site.patch(0, {0x66, 0x90});
    site.become(R_386_NONE); // It has the same number on x86_64.
}

void fill_with(std::span<const std::string_view> no_ops, uint8_t* out, uint64_t size) {
    for (uint64_t at = 0; at < size; at += no_ops.size()) {
        std::string_view no_op = no_ops[std::min<uint64_t>(size - at, no_ops.size()) - 1];
        std::copy(no_op.begin(), no_op.end(), out + at);
    }
}

std::unique_ptr<linker::LinkTarget> make_link_target(Link& link) {
    return is_64_bit(link.machine()) ? make_link_target_64(link) : make_link_target_32(link);
}

} // namespace tenon::x86
