// Goes through the relocations of all that is loaded, to learn what each needs: a GOT or PLT entry, a copy, or the
// help of the loader. This is also where a reference that cannot work is refused.
#include "link/layout/eh_frame.h"
#include "link/messages.h"
#include "link/passes.h"
#include "link/site.h"

#include <algorithm>

namespace tenon::linker {
namespace {

void set_flag(std::atomic<bool>& flag) {
    if (!flag.load(std::memory_order_relaxed))
        flag.store(true, std::memory_order_relaxed);
}

bool is_whole_address(const Site& site) {
    return site.kind->field == (site.link.word_size == 8 ? &field64 : &field32) && !site.is_difference &&
           !(site.kind->flags & (RelocationKind::adds | RelocationKind::subtracts));
}

// Loading moves the output by whole pages, which changes neither a difference nor an offset within a page.
bool survives_moving(const Site& site) {
    const Field& field = *site.kind->field;
    return site.is_difference || site.kind->flags & (RelocationKind::adds | RelocationKind::subtracts) ||
           (!field.insert && site.kind->range.high == INT64_MAX &&
            std::all_of(field.runs.begin(), field.runs.end(), [](BitRun run) { return run.from + run.width <= 12; }));
}

bool is_writable(const Site& site) { return site.section.output->flags & SectionFlag::writable; }

void refuse_as_fixed(Site& site) {
    bool is_shared = site.link.is_shared();
    std::string why =
        site.symbol->preemptible && site.symbol->is_defined() ? ", since another module may replace the symbol" : "";
    site.refuse(fmt::format("{} cannot be used in {}{}", site.describe(),
                            is_shared ? "a shared library" : "a position-independent executable", why),
                fmt::format("compile with `{}`; in assembly, {}", is_shared ? "-fPIC" : "-fPIE",
                            site.symbol->preemptible
                                ? "load the address from the GOT, or make the symbol local or hidden"
                                : "take the address relative to the program counter"));
}

void leave_to_loader(Site& site, uint32_t type, DynamicRelocation::Base base) {
    Link& link = site.link;
    if (!is_writable(site)) {
        std::string message = fmt::format("{} makes the loader write to the read-only section `{}`", site.describe(),
                                          site.section.output->name);
        std::string note = "compile with `-fPIC`, move the address to a writable section, or allow it with `-z notext`";
        if (link.options.text_relocations == false)
            return site.refuse(std::move(message), std::move(note));
        if (!link.options.text_relocations && !std::exchange(site.section.file->has_text_relocations, true))
            link.report({&site.section, site.offset, std::move(message), std::move(note), nullptr, true});
        set_flag(link.tables.has_text_relocations);
    }
    site.section.file->dynamic_relocations.push_back(
        {&site.section, site.offset, site.symbol, site.addend, type, base});
}

// The program's address for a library's function is a PLT entry. The library uses that too, unless it is protected.
void check_protected_function(Site& site) {
    const Symbol& symbol = *site.symbol;
    const auto& file = static_cast<const SharedFile&>(*symbol.file);
    if (symbol.type == SymbolType::function &&
        file.library.symbols[symbol.number].visibility == Visibility::non_preemptible)
        site.link.report({&site.section, site.offset,
                          fmt::format("`{}` is protected in {}, which would see another address for it",
                                      display_name(site.link, symbol), file.name),
                          "compile with `-fPIE`", nullptr, site.link.traits().tolerates_two_addresses});
}

void scan_preemptible_address(Site& site) {
    Link& link = site.link;
    Symbol& symbol = *site.symbol;
    bool is_relative = site.formula.origin != Origin::zero;
    if (!is_relative && is_left_to_loader(site)) {
        symbol.need(Symbol::dynamic_symbol);
        return leave_to_loader(site, link.traits().dynamic.word, DynamicRelocation::Base::by_name);
    }
    if (link.is_shared()) {
        // Assembly refers to its own routines by distance. Unlike data, they are never copied into the program.
        bool is_own_code = link.options.no_ceremony && symbol.section && symbol.section->is_code();
        if (!(is_own_code && is_relative) && !(symbol.is_defined() && !is_relative && survives_moving(site)))
            refuse_as_fixed(site);
    } else if (!is_relative && link.is_position_independent() && !survives_moving(site)) {
        refuse_as_fixed(site);
    } else if (symbol.kind == Symbol::Kind::shared) {
        if (!is_relative)
            check_protected_function(site);
        symbol.need(Symbol::fixed_address);
    }
}

void check_distance(Site& site) {
    if (!site.symbol->section && site.symbol->is_defined() && site.link.is_position_independent()) [[unlikely]]
        site.refuse(fmt::format("{} is a distance to a fixed address, from an output that can move", site.describe()));
}

inline void scan_address(Site& site) {
    const Symbol& symbol = *site.symbol;
    if (symbol.preemptible)
        return scan_preemptible_address(site);
    if (!site.link.is_position_independent())
        return;
    if (site.formula.origin != Origin::zero) {
        check_distance(site);
    } else if (symbol.section && is_whole_address(site)) {
        leave_to_loader(site, site.link.traits().dynamic.relative, DynamicRelocation::Base::address);
    } else if (symbol.section && !survives_moving(site)) {
        refuse_as_fixed(site);
    }
}

bool is_about_threads(Referent referent) {
    return referent >= Referent::tp_offset && referent <= Referent::tls_desc_entry;
}

// Says whether the scan of this site can go on.
[[gnu::cold]] bool check_unusual_symbol(Site& site) {
    Link& link = site.link;
    Symbol& symbol = *site.symbol;
    if (symbol.is_discarded()) {
        refuse_discarded(site);
        return false;
    }
    if (symbol.is_undefined()) {
        using Report = LinkOptions::Report;
        Report how = link.options.unresolved.value_or(link.is_shared() && !link.options.no_ceremony ? Report::ignore
                                                                                                    : Report::error);
        if (how == Report::error && link.options.unresolved_are_warnings)
            how = Report::warning;
        if (std::ranges::count(link.options.may_stay_undefined, symbol.name))
            how = Report::ignore;
        if (symbol.visibility != Visibility::normal || symbol.binding == Binding::local ||
            symbol.name.find('@') != std::string_view::npos)
            how = Report::error;
        const Object::Symbol& given = site.section.file->object.symbols[site.section.relocations()[site.index].symbol];
        if (how == Report::ignore || (given.binding == Binding::weak && given.section == Object::Symbol::undefined))
            return true;
        link.report({&site.section, site.offset, {}, {}, &symbol, how == Report::warning});
        return how == Report::warning;
    }
    if (symbol.type == SymbolType::indirect_function && !symbol.preemptible)
        symbol.need(Symbol::stub);
    bool is_thread_local =
        symbol.type == SymbolType::per_thread || (symbol.section && symbol.section->has(SectionFlag::per_thread));
    Referent referent = site.formula.referent;
    if (is_thread_local != is_about_threads(referent) && referent != Referent::tls_ld_entry &&
        referent != Referent::size && referent != Referent::paired_high && symbol.file) {
        site.refuse(fmt::format("`{}` is {}thread-local in {}, but not so where it is used", display_name(link, symbol),
                                is_thread_local ? "" : "not ", symbol.file->name));
        return false;
    }
    return true;
}

void scan_thread_local(Site& site) {
    Link& link = site.link;
    switch (site.formula.referent) {
    case Referent::tp_offset:
        if (link.is_shared())
            refuse_as_fixed(site);
        else if (site.symbol->kind == Symbol::Kind::shared)
            site.refuse(fmt::format("{} needs an offset that only the loader knows", site.describe()),
                        "use the initial-exec model for a variable of a shared library");
        return;
    case Referent::tls_ie_entry: set_flag(link.tables.uses_static_tls); return site.symbol->need(Symbol::tls_ie);
    case Referent::tls_gd_entry: return site.symbol->need(Symbol::tls_gd);
    case Referent::tls_ld_entry: return set_flag(link.tables.uses_tls_module);
    case Referent::tls_desc_entry:
        if (!link.is_dynamic || !link.traits().dynamic.tls_descriptor)
            return site.refuse(fmt::format("{} needs a loader, and the program is static", site.describe()));
        return site.symbol->need(Symbol::tls_desc);
    default: return;
    }
}

// An absolute reference to an entry of the GOT moves with the output like any other.
void scan_entry_address(Site& site) {
    if (site.formula.origin != Origin::zero || !site.link.is_position_independent() || survives_moving(site))
        return;
    refuse_as_fixed(site);
}

inline void scan_site(Site& site) {
    Symbol& symbol = *site.symbol;
    Referent referent = site.formula.referent;
    if (symbol.is_undefined() || symbol.is_discarded() || symbol.type >= SymbolType::per_thread ||
        is_about_threads(referent)) [[unlikely]]
        if (!check_unusual_symbol(site))
            return;
    if (site.formula.origin >= Origin::got || referent == Referent::got)
        set_flag(site.link.tables.uses_got);
    switch (referent) {
    case Referent::symbol: return scan_address(site);
    case Referent::plt_entry:
        if (site.formula.origin == Origin::zero)
            return scan_address(site);
        return symbol.preemptible ? symbol.need(Symbol::plt) : check_distance(site);
    case Referent::got_entry: symbol.need(Symbol::got); [[fallthrough]];
    case Referent::got: return scan_entry_address(site);
    case Referent::tls_ie_entry: scan_entry_address(site); [[fallthrough]];
    default: return scan_thread_local(site);
    case Referent::dynamic:
        return site.refuse(fmt::format("{} belongs in a linked file, not in an object", site.describe()));
    }
}

void scan_range(Link& link, const InputSection& section, size_t first, size_t last) {
    for (size_t i = first; i < last; ++i) {
        Site site(link, section, i);
        if (site.adapted)
            link.target->adapt(site);
        if (site.formula.referent != Referent::nothing)
            scan_site(site);
        i += site.skips_next;
    }
}

void check_isolation(Link& link, const InputSection& section) {
    for (const Script::Isolation& isolation : link.script.isolations) {
        auto position = [&](const OutputSection* output) -> size_t {
            return std::find(isolation.sections.begin(), isolation.sections.end(), output->name) -
                   isolation.sections.begin();
        };
        size_t from = position(section.output), none = isolation.sections.size();
        for (size_t i = 0; from != none && i < section.relocations().size(); ++i) {
            Site site(link, section, i);
            const OutputSection* goal = site.symbol->section ? site.symbol->section->output : nullptr;
            if (size_t to = goal ? position(goal) : none;
                to != none && to != from && (to == 0 || !isolation.only_to_first))
                site.refuse(fmt::format("the script forbids `{}` to refer to `{}` in `{}`", section.output->name,
                                        display_name(link, *site.symbol), goal->name));
        }
    }
}

void scan_section(Link& link, const InputSection& section) {
    check_isolation(link, section);
    for_each_kept_range(section, [&](size_t first, size_t last) { scan_range(link, section, first, last); });
}

} // namespace

bool is_left_to_loader(const Site& site) {
    if (site.symbol->is_undefined() && !site.symbol->used_strongly && site.link.traits().settles_weak_pointers &&
        !site.link.is_position_independent())
        return false;
    return site.section.output->is_allocated() && is_whole_address(site) &&
           (is_writable(site) || site.link.is_position_independent());
}

void scan_relocations(Link& link) {
    link.workers.for_each(link.objects, [&](const ObjectFile* file) {
        for (const InputSection& section : file->sections)
            if (section.live && !section.relocations().empty() && section.output->is_allocated() &&
                section.output->has_bytes())
                scan_section(link, section);
    });
}

} // namespace tenon::linker
