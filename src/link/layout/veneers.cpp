#include "link/layout/veneers.h"

namespace tenon::linker {

uint32_t Veneers::rank_of(VeneerPools::Place place, const Site& site, const VeneerRequest& request) {
    constexpr uint32_t absolute_section = 2;
    const GnuNumbers& numbers = pools.numbers();
    const Symbol& symbol = *site.symbol;
    const Object::Relocation& relocation = site.section.relocations()[site.index];
    std::string key = fmt::format("{:08x}_", numbers.of(*place.neighbour));
    if (relocation.symbol >= site.section.file->object.first_global)
        key += symbol.name;
    else
        append(key, "{:x}:{:x}", symbol.section ? numbers.of(*symbol.section) : absolute_section, relocation.symbol);
    append(key, "+{:x}", uint64_t(relocation.addend));
    if (request.form->number)
        append(key, "_{}", request.form->number);
    return gnu_rank(key);
}

uint32_t Veneers::add(VeneerPools::Place place, const Site& site, const VeneerRequest& request) {
    std::function<uint64_t()> goal = [&link = link_, symbol = site.symbol, addend = request.addend,
                                      bits = request.goal_bits] { return link.call_address(*symbol, addend) | bits; };
    if (request.landing_pad) {
        VeneerRequest pad{request.landing_pad, request.addend, 0, request.reach, "bti_veneer"};
        const InputSection& home = *request.goal_section;
        if (std::optional<VeneerPools::Place> near = pools.place_in_reach(home, goal() - home.address, pad.reach)) {
            auto found = known_.find({*near, site.symbol, pad.addend, pad.form});
            const Veneer* landing = of_branches_[(found != known_.end() ? found->second : add(*near, site, pad)) - 1];
            goal = [landing] { return landing->address(); };
        }
    }
    std::string_view name = site.symbol->type == SymbolType::section ? "" : site.symbol->name;
    of_branches_.push_back(&pools.add(
        place, {request.form, rank_of(place, site, request), fmt::format("__{}_{}", name, request.suffix), goal}));
    return known_[{place, site.symbol, request.addend, request.form}] = of_branches_.size();
}

uint32_t Veneers::find_or_add(const Site& site, const VeneerRequest& request) {
    for (VeneerPools::Place place : pools.places_for(site.section)) {
        auto found = known_.find({place, site.symbol, request.addend, request.form});
        bool is_known = found != known_.end();
        if (pools.reaches(site.place(),
                          is_known ? of_branches_[found->second - 1]->address() : pools.next_address(place),
                          request.reach))
            return is_known ? found->second : add(place, site, request);
    }
    return 0;
}

void Veneers::update(const std::function<std::optional<VeneerRequest>(const Site&)>& choose) {
    struct Pending {
        InputSection* section;
        size_t index;
        VeneerRequest request;
    };
    std::vector<std::vector<Pending>> pending(link_.objects.size());
    link_.workers.for_each(link_.objects, [&](ObjectFile* file) {
        for (InputSection& section : file->sections) {
            if (!section.live || !(section.output->flags & SectionFlag::code) || !section.output->is_allocated())
                continue;
            for (size_t i = 0; i < section.relocations().size(); ++i) {
                Site site(link_, section, i);
                std::optional<VeneerRequest> request = site.adapted ? choose(site) : std::nullopt;
                const Veneer* present = of(site);
                if (request && present && present->form == request->form &&
                    pools.reaches(site.place(), present->address(), request->reach))
                    continue;
                if (present)
                    section.notes[i] = 0;
                if (request)
                    pending[file->order].push_back({&section, i, *request});
            }
        }
    });
    for (const std::vector<Pending>& of_file : pending) {
        for (const Pending& wish : of_file) {
            if (!wish.section->notes)
                wish.section->notes = std::make_unique<uint32_t[]>(wish.section->relocations().size());
            wish.section->notes[wish.index] = find_or_add(Site(link_, *wish.section, wish.index), wish.request);
        }
    }
}

} // namespace tenon::linker
