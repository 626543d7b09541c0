// Goes through the relocations of all that is loaded, to learn what each needs: a GOT or PLT entry, a copy, or the
// help of the loader. This is also where a reference that cannot work is refused.
#include "link/layout/eh_frame.h"
#include "link/messages.h"
#include "link/passes.h"
#include "link/site.h"

#include <algorithm>

namespace tenon::linker {
namespace {

using Base = DynamicRelocation::Base;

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

void leave_to_loader(Site& site, uint32_t type, Base base) {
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

// Says whether the loader takes the site.
bool leave_by_name(Site& site) {
    uint32_t type = type_for_loader(site);
    if (!type)
        return false;
    // In a program, a mere pointer is no reason to look for a weak name.
    const Link& link = site.link;
    if (!site.symbol->is_absent() || link.is_shared() || link.options.looks_up_all_weak_names ||
        site.formula.origin != Origin::zero ||
        (link.is_position_independent() && !link.traits().weak_names_prefer_zero))
        site.symbol->need(Symbol::dynamic_symbol);
    leave_to_loader(site, type, Base::by_name);
    return true;
}

bool is_in_unwind_frames(const Site& site) { return site.section.role == InputSection::Role::unwind_frames; }

// Whether a library's distance to one of its own symbols means that definition, even if another module replaces it.
bool means_own_definition(const Site& site) {
    const InputSection* home = site.symbol->section;
    if (!home || site.formula.origin == Origin::zero || site.symbol->type == SymbolType::indirect_function)
        return false;
    // Assembly refers to its own routines by distance. Unlike data, they are never copied into the program.
    return site.formula.origin >= Origin::got || is_in_unwind_frames(site) ||
           (site.link.options.no_ceremony && home->is_code()) ||
           (!site.link.traits().dynamic.distance && site.kind->field->mask >= UINT32_MAX && !site.kind->field->insert &&
            !site.section.is_code());
}

// Where the loader cannot help, the address of a name that nothing defines is zero, which does not move.
void refuse_distance_to_zero(Site& site) {
    if (!is_in_unwind_frames(site))
        site.refuse(fmt::format("{} is a distance to a weak name that nothing defines, from an output that can move",
                                site.describe()),
                    "load the address from the GOT");
}

void settle_at_zero(Site& site) {
    if (site.link.options.looks_up_all_weak_names)
        site.symbol->need(Symbol::dynamic_symbol);
    else if (site.link.traits().weak_names_prefer_zero && site.section.is_code())
        site.symbol->need(Symbol::fixed_address);
}

// Says whether the loader takes an address that has less than a word.
bool leave_half_word(Site& site) {
    uint32_t type = site.link.traits().dynamic.half_word;
    if (site.link.options.check_moved_addresses || !type || site.kind->field != &field32)
        return false;
    if (site.symbol->preemptible)
        site.symbol->need(Symbol::dynamic_symbol);
    leave_to_loader(site, type, site.symbol->preemptible ? Base::by_name : Base::address);
    return true;
}

void scan_preemptible_address(Site& site) {
    Link& link = site.link;
    Symbol& symbol = *site.symbol;
    bool is_distance = site.formula.origin != Origin::zero;
    if (leave_by_name(site))
        return;
    if (!is_distance && link.is_position_independent() && !is_whole_address(site) && !survives_moving(site)) {
        if (!leave_half_word(site))
            refuse_as_fixed(site);
    } else if (link.is_shared()) {
        if (is_distance ? !means_own_definition(site) : !symbol.is_defined())
            refuse_as_fixed(site);
    } else if (symbol.kind == Symbol::Kind::shared) {
        check_protected_function(site);
        symbol.need(Symbol::fixed_address);
    } else if (symbol.is_absent()) {
        is_distance&& link.is_position_independent() ? refuse_distance_to_zero(site) : settle_at_zero(site);
    }
}

void check_distance(Site& site) {
    if (site.symbol->section || !site.link.is_position_independent()) [[likely]]
        return;
    if (site.symbol->is_defined())
        site.refuse(fmt::format("{} is a distance to a fixed address, from an output that can move", site.describe()));
    else if (site.formula.referent == Referent::symbol && site.symbol->is_absent() &&
             site.link.traits().weak_names_prefer_zero)
        refuse_distance_to_zero(site);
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
        leave_to_loader(site, site.link.traits().dynamic.relative, Base::address);
    } else if (symbol.section && !survives_moving(site) && !leave_half_word(site)) {
        refuse_as_fixed(site);
    }
}

// An ifunc's stub stands for it. A library that only calls it, or asks the GOT for it, can still export it as an ifunc.
void need_ifunc_stub(Site& site) {
    Referent referent = site.formula.referent;
    bool is_indirect = (referent == Referent::plt_entry && site.formula.origin != Origin::zero) ||
                       (referent == Referent::got_entry && !site.entry().addend);
    site.symbol->need(is_indirect && site.symbol->exported && site.link.is_shared()
                          ? Symbol::stub
                          : Symbol::stub | Symbol::fixed_address);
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
        need_ifunc_stub(site);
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

void need_entry(Site& site, Symbol::Needs plain) {
    AlteredEntry entry = site.entry();
    if (!entry.addend && !entry.is_negated) [[likely]]
        return site.symbol->need(plain);
    if (site.symbol->preemptible)
        site.symbol->need(Symbol::dynamic_symbol);
    site.section.file->altered_entries.push_back(entry);
}

// Only i386 lets a library have an offset from the thread pointer in its code.
uint32_t type_of_thread_offset(const Site& site) {
    const auto& types = site.link.traits().dynamic;
    if (!types.negated_tp_offset || !site.link.is_shared() || !site.section.output->is_allocated())
        return 0;
    return site.kind->flags & RelocationKind::negated ? types.negated_tp_offset : types.tp_offset;
}

void scan_thread_offset(Site& site) {
    if (uint32_t type = type_of_thread_offset(site)) {
        set_flag(site.link.tables.uses_static_tls);
        if (!site.symbol->preemptible || !leave_by_name(site))
            leave_to_loader(site, type, Base::tls_offset);
    } else if (site.link.is_shared()) {
        refuse_as_fixed(site);
    } else if (site.symbol->kind == Symbol::Kind::shared) {
        site.refuse(fmt::format("{} needs an offset that only the loader knows", site.describe()),
                    "use the initial-exec model for a variable of a shared library");
    }
}

// An absolute reference to an entry of the GOT moves with the output like any other.
void scan_entry_address(Site& site) {
    if (site.formula.origin != Origin::zero || !site.link.is_position_independent() || survives_moving(site))
        return;
    if (site.formula.referent == Referent::tls_ie_entry && is_whole_address(site))
        leave_to_loader(site, site.link.traits().dynamic.relative, Base::tls_ie_entry);
    else
        refuse_as_fixed(site);
}

// A name that a library leaves undefined is only warned of, since GNU ld takes it.
void check_own_variable(Site& site) {
    Symbol& symbol = *site.symbol;
    if (!symbol.preemptible || symbol.is_defined())
        return;
    symbol.need(Symbol::dynamic_symbol);
    if (!symbol.is_absent())
        site.link.report({&site.section, site.offset,
                          fmt::format("{} is an offset in the block of another module", site.describe()),
                          "use the general-dynamic model for a variable that the output does not define", nullptr,
                          symbol.is_undefined()});
}

void scan_thread_local(Site& site) {
    Link& link = site.link;
    switch (site.formula.referent) {
    case Referent::tp_offset: return scan_thread_offset(site);
    case Referent::dtp_offset: return check_own_variable(site);
    case Referent::tls_ie_entry:
        set_flag(link.tables.uses_static_tls);
        need_entry(site, Symbol::tls_ie);
        return scan_entry_address(site);
    case Referent::tls_gd_entry: return need_entry(site, Symbol::tls_gd);
    case Referent::tls_ld_entry: return set_flag(link.tables.uses_tls_module);
    case Referent::tls_desc_entry:
        if (!link.is_dynamic || !link.traits().dynamic.tls_descriptor)
            return site.refuse(fmt::format("{} needs a loader, and the program is static", site.describe()));
        return need_entry(site, Symbol::tls_desc);
    default: return;
    }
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
    case Referent::got_entry: need_entry(site, Symbol::got); [[fallthrough]];
    case Referent::got: return scan_entry_address(site);
    case Referent::size: return void(symbol.preemptible && leave_by_name(site));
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

bool is_address_for_loader(const Site& site) {
    const Link& link = site.link;
    if (!is_whole_address(site))
        return false;
    if (site.symbol->is_absent() && !link.is_shared()) {
        if (link.traits().settles_weak_pointers && !link.is_position_independent())
            return false;
        return is_writable(site) || (link.is_position_independent() && !link.traits().weak_names_prefer_zero);
    }
    return is_writable(site) || link.is_position_independent() ||
           (!link.options.copy_relocations && site.symbol->type == SymbolType::data);
}

// With 64-bit addresses the loader may find the distance too large, so code must not count on it.
bool is_distance_for_loader(const Site& site) {
    const Link& link = site.link;
    if (site.kind->type != link.traits().dynamic.distance || !link.is_position_independent())
        return false;
    if (link.is_shared())
        return (link.word_size == 4 || is_writable(site)) && !means_own_definition(site);
    // Nothing else can give a program its distance to a name that no input defines.
    return site.symbol->is_undefined() && (link.word_size == 4 || !site.symbol->is_absent()) &&
           !is_in_unwind_frames(site);
}

} // namespace

[[gnu::noinline]] uint32_t type_for_loader(const Site& site) {
    switch (site.formula.referent) {
    case Referent::plt_entry:
        if (site.formula.origin != Origin::zero)
            return 0;
        [[fallthrough]];
    case Referent::symbol:
        if (!site.section.output->is_allocated())
            return 0;
        if (site.formula.origin != Origin::zero)
            return is_distance_for_loader(site) ? site.kind->type : 0;
        return is_address_for_loader(site) ? site.link.traits().dynamic.word : 0;
    // The loader would fault on the size of a name that it does not find.
    case Referent::size: return site.section.output->is_allocated() && !site.symbol->is_absent() ? site.kind->type : 0;
    case Referent::tp_offset: return type_of_thread_offset(site);
    default: return 0;
    }
}

void scan_relocations(Link& link) {
    link.workers.for_each(link.objects, [&](const ObjectFile* file) {
        for (const Symbol* symbol : file->symbols)
            __builtin_prefetch(symbol);
        for (const Symbol* symbol : file->symbols)
            if (symbol->section)
                __builtin_prefetch(&symbol->section->live);
        for (const InputSection& section : file->sections)
            if (section.live && !section.relocations().empty() && section.output->is_allocated() &&
                section.output->has_bytes())
                scan_section(link, section);
    });
}

} // namespace tenon::linker
