// A branch may have to change between the ARM and Thumb instruction sets: a call does so by becoming `blx`, and any
// other branch goes through a veneer, as does one that is out of reach.
#pragma once

#include "arch/arm/link.h"
#include "link/layout/mapping_symbols.h"
#include "link/layout/veneers.h"

namespace tenon::arm {

inline constexpr uint32_t arm_no_op = 0xe1a00000, arm_call = 0xeb000000, thumb_keeps_state = 1 << 28;

constexpr linker::VeneerPiece arm_piece(uint32_t bits, uint16_t relocation = 0, int8_t addend = 0) {
    return {'a', 4, bits, relocation, addend};
}
constexpr linker::VeneerPiece narrow_piece(uint16_t bits, uint16_t relocation = 0) {
    return {'t', 2, bits, relocation};
}
/// The bits are as the manual shows them.
constexpr linker::VeneerPiece wide_piece(uint32_t bits, uint16_t relocation = 0, int8_t addend = 0) {
    return {'t', 4, std::rotl(bits, 16), relocation, addend};
}

class LinkBranches {
public:
    // A branch, and the state of the code that it goes to.
    struct Crossing {
        bool from_thumb, to_thumb;
        /// It can become `blx`.
        bool is_call;
        /// How far the PC is ahead, which the addend makes up for.
        int lead;
        int64_t reach;
    };

    explicit LinkBranches(linker::Link& link) : veneers(link), link_(link) {}

    /// Nothing if there is no telling.
    std::optional<bool> is_thumb(const linker::Symbol& symbol, int64_t offset) const;
    Crossing crossing_of(const linker::Site& site) const;
    std::optional<linker::VeneerRequest> choose_veneer(const linker::Site& site) const;
    /// Only while the site is written.
    void adapt(linker::Site& site) const;

    LinkFeatures features;
    linker::MappingSymbols marks;
    linker::Veneers veneers;

private:
    const linker::VeneerForm& form_for(const linker::Site& site, const Crossing& crossing, int64_t distance) const;
    void replace_by_no_op(linker::Site& site, const Crossing& crossing) const;

    linker::Link& link_;
};

} // namespace tenon::arm
