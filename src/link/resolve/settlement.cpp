// Ends the search for definitions, once every input on the command line has been read.
#include "link/input/inputs.h"
#include "link/messages.h"
#include "link/passes.h"

#include <algorithm>

namespace tenon::linker {

namespace {

// A library or an object may leave names open on purpose, so there only the usual order of search counts.
bool looks_back(const Link& link) {
    using Report = LinkOptions::Report;
    return link.options.no_ceremony ||
           (!link.is_relocatable() &&
            link.options.unresolved.value_or(link.is_shared() ? Report::ignore : Report::error) != Report::ignore);
}

// With these options, a program that has no loader still gets a table of symbols, for its own use.
bool exports_without_loader(const Link& link) {
    return link.options.interpreter == "" && !link.is_relocatable() && !link.is_flat() &&
           (link.options.export_dynamic || has_dynamic_list(link) || !link.script.export_list.empty());
}

} // namespace

void settle_symbols(Link& link) {
    auto look_back = [&] { return looks_back(link) && link.inputs->search_all_archives(); };
    // Looking back is the last resort, so that a link that GNU ld accepts takes the same members. Without ceremony the
    // order of the inputs is not meant to matter.
    do
        link.inputs->load_indirect_libraries();
    while (link.options.no_ceremony ? look_back() || activate_provisions(link)
                                    : activate_provisions(link) || look_back());
}

void finish_symbols(Link& link) {
    link.inputs->resolver.finish();
    link.inputs->report_absent_libraries();
    give_requested_warnings(link);
    for (size_t i = 0; i < link.objects.size(); ++i)
        link.objects[i]->order = i;
    for (const std::string& name : link.options.required_symbols)
        if (const Symbol& symbol = *link.symbols.find(name); symbol.is_undefined() && !symbol.set_by_script)
            link.diagnostics.error(undefined_symbol_error(link, symbol, "`--require-defined`"));
    link.result.is_dynamic = link.is_dynamic =
        link.is_position_independent() || exports_without_loader(link) ||
        std::any_of(link.libraries.begin(), link.libraries.end(), [](const SharedFile* file) { return file->needed; });
}

} // namespace tenon::linker
