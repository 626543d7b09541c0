// Ends the search for definitions, once every input on the command line has been read.
#include "link/input/inputs.h"
#include "link/messages.h"
#include "link/passes.h"

#include <algorithm>

namespace tenon::linker {

void settle_symbols(Link& link) {
    // A library or an object may leave names open on purpose, so there only the usual order of search counts.
    bool looks_back = link.options.no_ceremony || (!link.is_shared() && !link.is_relocatable());
    do {
        if (looks_back)
            link.inputs->search_all_archives();
    } while (activate_provisions(link));
}

void finish_symbols(Link& link) {
    link.inputs->resolver.finish();
    for (size_t i = 0; i < link.objects.size(); ++i)
        link.objects[i]->order = i;
    for (const std::string& name : link.options.required_symbols)
        if (const Symbol& symbol = *link.symbols.find(name); symbol.is_undefined() && !symbol.set_by_script)
            link.diagnostics.error(undefined_symbol_error(link, symbol, "`--require-defined`"));
    link.result.is_dynamic = link.is_dynamic =
        link.is_position_independent() ||
        std::any_of(link.libraries.begin(), link.libraries.end(), [](const SharedFile* file) { return file->needed; });
}

} // namespace tenon::linker
