// A veneer is a few instructions that take a branch further than it reaches, or into another instruction set.
#pragma once

#include "link/layout/veneer_pools.h"

namespace tenon::linker {

struct VeneerRequest {
    const VeneerForm* form;
    /// From the site's symbol to the goal, and the bits that the goal's address must have set.
    int64_t addend;
    uint8_t goal_bits;
    /// How far the branch reaches, in both directions.
    int64_t reach;
    /// Ends its name.
    std::string_view suffix = "veneer";
    /// If the goal is no place for an indirect branch to land: a second veneer to put near it, and the section there.
    const VeneerForm* landing_pad = nullptr;
    const InputSection* goal_section = nullptr;
};

class Veneers {
public:
    explicit Veneers(Link& link) : pools(link), link_(link) {}

    /// Asks about each adapted relocation in code, and sees that those that need a veneer have one within reach.
    /// `choose` gives nothing for a site that needs none. The pools must then be committed.
    void update(const std::function<std::optional<VeneerRequest>(const Site&)>& choose);
    /// Null if the site has none.
    const Veneer* of(const Site& site) const { return site.note() ? of_branches_[site.note() - 1] : nullptr; }

    VeneerPools pools;

private:
    using Key = std::tuple<VeneerPools::Place, const Symbol*, int64_t, const VeneerForm*>;

    uint32_t find_or_add(const Site& site, const VeneerRequest& request);
    uint32_t add(VeneerPools::Place place, const Site& site, const VeneerRequest& request);
    uint32_t rank_of(VeneerPools::Place place, const Site& site, const VeneerRequest& request);

    Link& link_;
    std::vector<const Veneer*> of_branches_;
    /// Counted from 1.
    std::map<Key, uint32_t> known_;
};

/// The ABIs let a veneer change a scratch register only where the branch goes to a function or leaves its section.
inline bool may_use_veneer(const Site& site) {
    return site.symbol->type == SymbolType::function || site.symbol->section != &site.section ||
           site.link.is_called_through_table(*site.symbol);
}

} // namespace tenon::linker
