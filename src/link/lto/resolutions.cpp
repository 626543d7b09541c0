// Tells the compiler what became of each symbol. It may drop a definition that only bytecode uses, or change how it is
// called, so every other use must be known.
#include "link/lto/lto.h"
#include "link/passes.h"

#include <algorithm>
#include <unordered_set>

namespace tenon::linker {
namespace {

bool is_from_bytecode(const Symbol& symbol) {
    return symbol.is_defined() && symbol.file && static_cast<const ObjectFile*>(symbol.file)->bytecode;
}

bool reads_name(const Expression* expression, std::string_view name) {
    return expression && (expression->name == name ||
                          std::ranges::any_of(expression->operands,
                                              [&](const Expression* operand) { return reads_name(operand, name); }));
}

class Resolutions {
public:
    explicit Resolutions(Link& link) : link_(link) {
        for (const ObjectFile* file : link.objects)
            if (!file->bytecode)
                for (const Symbol* symbol : std::span(file->symbols).subspan(file->object.first_global))
                    keep(symbol);
        for (const SharedFile* file : link.libraries)
            for (size_t i = 0; i < file->symbols.size(); ++i)
                if (!file->library.symbols[i].defined)
                    keep(file->symbols[i]);
        for (const Symbol* symbol : link.roots)
            keep(symbol);
        for (const std::string& name : {link.options.init_symbol, link.options.fini_symbol})
            keep(link.symbols.find(name));
        // The compiler knows nothing of `--wrap`, so it does not see who calls these.
        for (const std::string& name : link.options.wrapped_symbols)
            for (const std::string& spelling : {name, "__wrap_" + name})
                keep(link.symbols.find(spelling));
        // As in `size = DEFINED(size) ? size : 1024`.
        for_each_command(link.script.commands, [&](const Command& command, OutputSection*) {
            if (command.symbol && !command.provide && !reads_name(command.value, command.name))
                assigned_.insert(command.symbol);
        });
    }

    Resolution of(const ObjectFile& file, uint32_t number) const {
        const Symbol& symbol = *file.symbols[number];
        bool is_bytecode = is_from_bytecode(symbol) && !assigned_.contains(&symbol);
        if (file.object.symbols[number].section == Object::Symbol::undefined) {
            if (is_bytecode)
                return Resolution::found_in_bytecode;
            if (symbol.is_defined() || symbol.set_by_script)
                return Resolution::found_in_object;
            return symbol.is_undefined() ? Resolution::undefined : Resolution::found_in_library;
        }
        if (!is_bytecode)
            return Resolution::replaced_by_object;
        if (symbol.file != &file || symbol.number != number)
            return Resolution::replaced_by_bytecode;
        if (kept_.contains(&file.object.symbols[number]))
            return Resolution::prevails;
        bool is_visible =
            symbol.exported || link_.is_relocatable() || (link_.options.gc_keeps_exported && !symbol.is_hidden());
        return is_visible ? Resolution::prevails_and_is_exported : Resolution::prevails_for_bytecode;
    }

private:
    // By its definition, since with versions several symbols may share one.
    void keep(const Symbol* symbol) {
        if (symbol && is_from_bytecode(*symbol))
            kept_.insert(&static_cast<const ObjectFile*>(symbol->file)->object.symbols[symbol->number]);
    }

    const Link& link_;
    std::unordered_set<const Object::Symbol*> kept_;
    std::unordered_set<const Symbol*> assigned_;
};

} // namespace

// Bytecode does not list what its inline assembly defines, so only the final link can say that a name is missing.
std::vector<std::vector<Resolution>> resolve_stand_ins(Link& link) {
    link.options.required_symbols.clear();
    finish_symbols(link);
    protect_inputs(link);
    Resolutions resolutions(link);
    if (!link.is_relocatable()) {
        Diagnostics::Mark mark = link.diagnostics.mark();
        make_tables(link);
        decide_exports(link);
        link.diagnostics.rewind(mark);
    }
    std::vector<std::vector<Resolution>> all;
    for (const ObjectFile* file : link.objects) {
        if (!file->bytecode)
            continue;
        all.emplace_back();
        for (uint32_t i = file->object.first_global; i < file->symbols.size(); ++i)
            all.back().push_back(resolutions.of(*file, i));
    }
    return all;
}

} // namespace tenon::linker
