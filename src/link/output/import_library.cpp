// `--out-implib`: an object with nothing but the addresses of the output's symbols, for other programs to link with.
#include "link/passes.h"

namespace tenon::linker {

void write_import_library(Link& link) {
    if (link.options.import_library.empty())
        return;
    Object library;
    library.target = link.machine();
    library.flags = link.elf_flags;
    library.sections.resize(1);
    library.symbols.resize(1);
    for (const Symbol* symbol : link.symbols.all()) {
        bool is_from_object = symbol->file && symbol->file != &link.own && !symbol->set_by_script;
        if (is_from_object && symbol->is_defined() && !symbol->is_discarded() && !symbol->is_hidden() &&
            symbol->version != VER_NDX_LOCAL && link.target->is_in_import_library(*symbol))
            library.symbols.push_back({symbol->name, symbol->address(), symbol->size, Object::Symbol::absolute,
                                       symbol->binding, symbol->type, symbol->visibility, symbol->marks});
    }
    write_elf_file(link.options.import_library, library);
}

} // namespace tenon::linker
