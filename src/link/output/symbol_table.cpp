// `.symtab` and `.strtab`, for debuggers and other tools.
#include "link/output/output.h"

#include <algorithm>

namespace tenon::linker {
namespace {

constexpr size_t globals_per_part = 2048, files_per_part = 32;

struct SymbolPart {
    std::vector<const Symbol*> symbols;
    uint64_t name_bytes = 0;

    void add(const Symbol& symbol) {
        symbols.push_back(&symbol);
        name_bytes += symbol.name.size() + 1;
    }
};

bool is_listed_local(const Link& link, const Symbol& symbol) {
    if (symbol.name.empty() || symbol.type == SymbolType::section || symbol.is_undefined())
        return false;
    // A relocation may name any of them.
    return (link.options.emit_relocations || is_wanted_local(link, symbol)) && !symbol.is_discarded();
}

bool is_listed_global(const Link& link, const Symbol& symbol) {
    if (link.options.emit_relocations)
        return symbol.is_defined() ? !symbol.is_discarded()
                                   : symbol.section || (symbol.used && symbol.file && !symbol.is_hidden());
    if (symbol.section && symbol.section == link.tables.got_plt && !symbol.section->size)
        return false;
    // Of the undefined ones, only those that the loader or `-u` looks for are still of any interest.
    return (symbol.is_defined() || symbol.section || link.slots(symbol).dynamic_symbol ||
            (!symbol.file && symbol.used && std::ranges::count(link.options.undefined_symbols, symbol.name))) &&
           is_wanted_global(link, symbol);
}

// Where no loader could be misled, an object's hidden symbols stay global, as with GNU ld.
bool becomes_local(const Link& link, const Symbol& symbol) {
    return symbol.is_defined() && (symbol.is_hidden() ? link.is_dynamic || !symbol.file || symbol.file == &link.own
                                                      : symbol.version == VER_NDX_LOCAL);
}

uint32_t section_index(const InputSection& section) { return section.output ? section.output->nearest_index : 1; }

// The table shows an ifunc as its resolver, and not as its stub.
Elf64_Sym listed_entry(const Link& link, const Symbol& symbol) {
    const Slots& slots = link.slots(symbol);
    if (!slots.resolver_section)
        return symbol_entry(link, symbol);
    Symbol resolver = symbol;
    resolver.section = slots.resolver_section;
    resolver.value = slots.resolver_offset;
    return symbol_entry(link, resolver);
}

// The numbers of sections that do not fit in a symbol are in a table of their own.
void add_large_indexes(Link& link, const OutputSection& symbol_table, const std::vector<SymbolPart>& parts) {
    OutputSection& table = add_trailing_section(link, ".symtab_shndx", SectionKind{SHT_SYMTAB_SHNDX}, 4);
    table.size = table.entry_size = 4;
    table.linked_to = &symbol_table.anchor;
    for (const SymbolPart& part : parts) {
        add_member(link, table, 4 * part.symbols.size(), [&link, &part](uint8_t* out) {
            for (const Symbol* symbol : part.symbols) {
                const InputSection* resolver = link.slots(*symbol).resolver_section;
                bool is_large = listed_entry(link, *symbol).st_shndx == SHN_XINDEX;
                store<uint32_t>(std::exchange(out, out + 4),
                                is_large ? section_index(*(resolver ? resolver : symbol->section)) : 0);
            }
        });
    }
}

void write_symbols(const Link& link, const SymbolPart& part, uint32_t name, uint8_t* out) {
    for (const Symbol* symbol : part.symbols) {
        Elf64_Sym entry = listed_entry(link, *symbol);
        entry.st_name = symbol->name.empty() ? 0 : name;
        name += symbol->name.size() + 1;
        if (becomes_local(link, *symbol))
            entry.st_info = ELF64_ST_INFO(STB_LOCAL, ELF64_ST_TYPE(entry.st_info));
        out = link.records().store(out, entry);
    }
}

void write_symbol_names(const SymbolPart& part, uint8_t* out) {
    for (const Symbol* symbol : part.symbols) {
        out += symbol->name.copy(reinterpret_cast<char*>(out), symbol->name.size());
        *out++ = 0;
    }
}

// Relocations count from these. An empty section has no header for a section's symbol to name.
void add_section_symbols(Link& link, SymbolPart& part) {
    for (OutputSection* output : link.outputs)
        if (output->size || std::any_of(output->members.begin(), output->members.end(),
                                        [&](const InputSection* member) { return member->file != &link.own; }))
            part.add(link.make_local({}, output->anchor, output->address,
                                     output->size ? SymbolType::section : SymbolType::none));
}

} // namespace

Elf64_Sym symbol_entry(const Link& link, const Symbol& symbol) {
    Elf64_Sym entry = {};
    Binding binding = symbol.is_defined() ? symbol.binding : symbol.used_strongly ? Binding::global : Binding::weak;
    SymbolType type = symbol.type;
    const InputSection* section = symbol.section;
    if (section) {
        entry.st_value = symbol.address();
        entry.st_size = section->contents && section->role == InputSection::Role::plain
                            ? section->address_at(symbol.value + symbol.size) - entry.st_value
                            : symbol.size;
        entry.st_shndx = section_index(*section) < SHN_LORESERVE ? section_index(*section) : SHN_XINDEX;
        if (type == SymbolType::per_thread)
            entry.st_value -= link.tls_start;
    } else if (symbol.is_defined()) {
        entry.st_value = symbol.value;
        entry.st_size = symbol.size;
        entry.st_shndx = SHN_ABS;
    }
    if (section && (section == link.tables.plt || section == link.tables.second_plt || section == link.tables.stubs) &&
        symbol.slots) {
        // A library's function stays undefined, though the program has given it an address. An ifunc's stub is a
        // function.
        entry.st_shndx = symbol.is_defined() ? entry.st_shndx : SHN_UNDEF;
        entry.st_size = 0;
        type = SymbolType::function;
    } else if (section && symbol.kind == Symbol::Kind::shared) {
        binding = static_cast<const SharedFile*>(symbol.file)->library.symbols[symbol.number].binding;
    }
    elf::describe(entry, binding, type, symbol.visibility, symbol.marks);
    return entry;
}

void add_symbol_table(Link& link) {
    make_local_names_unique(link);
    // The objects' locals, the linker's, the globals that become local, and the globals.
    const std::vector<Symbol*>& globals = link.symbols.all();
    size_t file_parts = link.objects.size() / files_per_part + 1, global_parts = globals.size() / globals_per_part + 1;
    auto parts = std::make_shared<std::vector<SymbolPart>>(file_parts + 1 + 2 * global_parts);
    link.own.storage.push_back(parts);
    link.workers.run(file_parts + global_parts, [&](size_t job) {
        if (job < file_parts) {
            for (size_t i = job * files_per_part; i < std::min(link.objects.size(), (job + 1) * files_per_part); ++i)
                for (const Symbol& symbol : link.objects[i]->locals)
                    if (is_listed_local(link, symbol))
                        (*parts)[job].add(symbol);
            return;
        }
        size_t first = (job - file_parts) * globals_per_part;
        for (size_t i = first; i < std::min(globals.size(), first + globals_per_part); ++i)
            if (is_listed_global(link, *globals[i]))
                (*parts)[job + 1 + (becomes_local(link, *globals[i]) ? 0 : global_parts)].add(*globals[i]);
    });
    for (const Symbol& symbol : link.own_locals)
        if (is_listed_local(link, symbol))
            (*parts)[file_parts].add(symbol);
    if (link.options.emit_relocations)
        add_section_symbols(link, (*parts)[file_parts]);

    OutputSection& table = add_trailing_section(link, ".symtab", SectionKind{SHT_SYMTAB}, link.records().word_size);
    OutputSection& names = add_trailing_section(link, ".strtab", SectionKind::names, 1);
    table.size = table.entry_size = link.records().symbol_size();
    table.linked_to = &names.anchor;
    names.size = 1;
    for (size_t i = 0; i < parts->size(); ++i) {
        const SymbolPart& part = (*parts)[i];
        if (i == file_parts + 1 + global_parts)
            table.info = table.size / table.entry_size;
        add_member(link, table, part.symbols.size() * table.entry_size,
                   [&link, &part, name = names.size](uint8_t* out) { write_symbols(link, part, name, out); });
        add_member(link, names, part.name_bytes, [&part](uint8_t* out) { write_symbol_names(part, out); });
    }
    if (names.size > UINT32_MAX)
        fail({}, "the names of the symbols take more than 4 GiB: link with `-s`");
    if (link.outputs.size() >= SHN_LORESERVE)
        add_large_indexes(link, table, *parts);
    if (!link.options.emit_relocations)
        return;
    std::vector<const Symbol*> listed;
    for (const SymbolPart& part : *parts)
        listed.insert(listed.end(), part.symbols.begin(), part.symbols.end());
    add_kept_relocations(link, table, listed);
}

} // namespace tenon::linker
