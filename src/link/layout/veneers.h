// A veneer is a few instructions that take a branch further than it reaches, or into another instruction set.
// Veneers are only ever added, so the layout settles.
#pragma once

#include "link/site.h"

#include <map>

namespace tenon::linker {

struct VeneerForm {
    struct Marker {
        std::string_view name;
        uint8_t offset;
    };

    uint8_t size;
    void (*write)(const Link& link, uint8_t* out, uint64_t address, uint64_t goal);
    /// Its mapping symbols.
    Marker markers[3];
    uint8_t alignment = 4;
};

struct VeneerRequest {
    const VeneerForm* form;
    /// From the site's symbol to the goal, and the bits that the goal's address must have set.
    int64_t addend;
    uint8_t goal_bits;
    /// How far the branch reaches, in both directions.
    int64_t reach;
};

class Veneers {
public:
    explicit Veneers(Link& link) : link_(link) {}

    /// Asks about each adapted relocation in code, and sees that those that need a veneer have one within reach.
    /// `choose` gives nothing for a site that needs none. Says whether anything was added.
    bool update(const std::function<std::optional<VeneerRequest>(const Site&)>& choose);
    /// Null if the site has none.
    const InputSection* of(const Site& site) const { return site.note() ? veneers_[site.note() - 1].section : nullptr; }

    /// A new piece of code that a branch at `offset` of `caller` can reach, or null if there is no such place.
    /// It joins the layout at the next `commit`.
    InputSection* add_code(const InputSection& caller, uint64_t offset, int64_t reach, uint64_t alignment);
    bool commit();

private:
    struct Veneer {
        InputSection* section;
        const VeneerForm* form;
    };
    struct Addition {
        const InputSection* neighbour;
        bool before;
        InputSection* section;
    };

    uint32_t find_or_add(const Site& site, const VeneerRequest& request);

    Link& link_;
    std::vector<Veneer> veneers_;
    std::map<std::tuple<const Symbol*, int64_t, const VeneerForm*>, std::vector<uint32_t>> by_goal_;
    std::vector<Addition> additions_;
};

} // namespace tenon::linker
