// ELF's records are filled in in their 64-bit form, and narrowed as they are stored.
#pragma once

#include "link/context.h"

namespace tenon::linker {

inline size_t symbol_entry_size(const Link& link) {
    return link.word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}
inline size_t section_header_size(const Link& link) {
    return link.word_size == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

/// The symbol as a symbol table shows it, but for its name.
Elf64_Sym symbol_entry(const Link& link, const Symbol& symbol);

// Each gives the end of what it stored.
uint8_t* store_record(const Link& link, uint8_t* out, const Elf64_Sym& symbol);
uint8_t* store_record(const Link& link, uint8_t* out, const Elf64_Shdr& section);
uint8_t* store_record(const Link& link, uint8_t* out, const Segment& segment);
uint8_t* store_record(const Link& link, uint8_t* out, const Elf64_Ehdr& header);

/// Makes `.symtab` and `.strtab`, in parts that are written in parallel.
void add_symbol_table(Link& link);
/// Makes an output section that is not loaded, at the end.
OutputSection& add_trailing_section(Link& link, std::string_view name, uint32_t type, uint64_t alignment);
void add_member(Link& link, OutputSection& output, uint64_t size, Link::Writer writer);

} // namespace tenon::linker
