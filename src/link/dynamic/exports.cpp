// Which symbols the loader sees, and which of them another module may replace.
#include "link/passes.h"
#include "link/script/name_matcher.h"

namespace tenon::linker {
namespace {

bool has_loader(const Link& link) {
    return link.is_dynamic && (link.is_shared() || !link.libraries.empty() || link.tables.interpreter->size);
}

bool is_bound_here(const Link& link, const Symbol& symbol) {
    if (has_dynamic_list(link))
        return true;
    if (link.options.symbolic == LinkOptions::Symbolic::functions)
        return symbol.type != SymbolType::data && symbol.type != SymbolType::per_thread;
    return link.options.symbolic == LinkOptions::Symbolic::all;
}

} // namespace

bool has_dynamic_list(const Link& link) { return !link.script.dynamic_list.empty() || link.options.lists_data; }

void decide_export(const Link& link, Symbol& symbol) {
    const LinkOptions& options = link.options;
    if (!symbol.is_defined()) {
        bool stays_zero = !options.dynamic_undefined_weak && symbol.is_undefined() && !symbol.used_strongly;
        symbol.preemptible = symbol.visibility == Visibility::normal && has_loader(link) && !stays_zero;
        return;
    }
    symbol.exported = link.is_dynamic && !symbol.is_hidden() && symbol.version != VER_NDX_LOCAL &&
                      (link.is_shared() || options.export_dynamic || symbol.in_shared_library);
    symbol.preemptible = symbol.exported && link.is_shared() && symbol.visibility == Visibility::normal &&
                         (!is_bound_here(link, symbol) || symbol.binding == Binding::unique);
}

void decide_exports(Link& link) {
    if (!link.is_dynamic)
        return;
    assign_versions(link);
    NameMatcher listed;
    listed.add(link.script.export_list, 0);
    listed.add(link.script.dynamic_list, 0);
    for_each_symbol(link, [&](Symbol& symbol) {
        bool is_listed = symbol.is_defined() && ((link.options.lists_data && symbol.type == SymbolType::data) ||
                                                 (!listed.empty() && listed.find(symbol.name).name));
        symbol.in_shared_library |= is_listed;
        decide_export(link, symbol);
        symbol.preemptible |=
            is_listed && symbol.exported && link.is_shared() && symbol.visibility == Visibility::normal;
    });
}

} // namespace tenon::linker
