// Which symbols the output's table lists, and under which names.
#include "link/output/output.h"
#include "link/passes.h"
#include "support/parts.h"
#include "support/text.h"

namespace tenon::linker {
namespace {

// Without these, a disassembler cannot tell code from data.
bool is_mapping_symbol(const Symbol& symbol) { return symbol.name.starts_with('$'); }

bool is_retained(const Link& link, const Symbol& symbol) {
    return !link.retained_symbols || link.retained_symbols->find(symbol.name);
}

// Without blank lines, and what follows a `#`.
std::vector<std::string_view> read_name_lines(Link& link, const std::string& path) {
    link.result.files_read.push_back(path);
    std::vector<std::string_view> names;
    for (std::string_view line : Parts(link.diagnostics.sources.load(path), '\n'))
        if (std::string_view name = trim(line.substr(0, line.find_first_of("#\r"))); !name.empty())
            names.push_back(name);
    return names;
}

} // namespace

void read_symbol_lists(Link& link) {
    if (!link.options.symbol_order_file.empty())
        link.ordered_symbols = read_name_lines(link, link.options.symbol_order_file);
    if (link.options.retained_symbols_file.empty())
        return;
    link.options.strip = LinkOptions::Strip::nothing;
    link.retained_symbols.emplace();
    for (std::string_view line : read_name_lines(link, link.options.retained_symbols_file))
        for (std::string_view name : Parts(line, ' '))
            (*link.retained_symbols)[name] = true;
}

bool is_wanted_local(const Link& link, const Symbol& symbol) {
    if (link.retained_symbols || link.options.strip == LinkOptions::Strip::all)
        return link.retained_symbols && is_retained(link, symbol);
    if (link.options.discard == LinkOptions::Discard::locals)
        return is_mapping_symbol(symbol);
    return link.options.discard == LinkOptions::Discard::nothing || !begins_with(symbol.name, ".L");
}

bool is_wanted_global(const Link& link, const Symbol& symbol) {
    return is_retained(link, symbol) && !symbol.is_discarded() && !dropped_definition(symbol);
}

const Object::Symbol* dropped_definition(const Symbol& symbol) {
    if (!symbol.is_undefined() || !symbol.file || symbol.file->is_shared)
        return nullptr;
    const auto& file = static_cast<const ObjectFile&>(*symbol.file);
    if (symbol.number >= file.symbols.size() || file.symbols[symbol.number] != &symbol)
        return nullptr;
    const Object::Symbol& given = file.object.symbols[symbol.number];
    return given.section == Object::Symbol::undefined ? nullptr : &given;
}

void make_local_names_unique(Link& link) {
    if (!link.options.unique_local_names)
        return;
    NameMap<uint32_t> counts;
    for (ObjectFile* file : link.objects)
        for (Symbol& symbol : file->locals)
            if (!symbol.name.empty() && symbol.type != SymbolType::file && symbol.type != SymbolType::section &&
                !symbol.is_discarded() && !is_mapping_symbol(symbol) && !link.retained_symbols)
                symbol.name = link.text.copy(fmt::format("{}.{:x}", symbol.name, counts[symbol.name]++));
}

} // namespace tenon::linker
