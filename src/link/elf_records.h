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
inline size_t relocation_entry_size(const Link& link) { return size_t{link.word_size} * (2 + link.explicit_addends); }

/// The symbol as a symbol table shows it, but for its name.
Elf64_Sym symbol_entry(const Link& link, const Symbol& symbol);

std::vector<uint8_t> make_note(std::string_view owner, uint32_t type, std::span<const uint8_t> contents);

// Each gives the end of what it stored.
uint8_t* store_record(const Link& link, uint8_t* out, const Elf64_Sym& symbol);
uint8_t* store_record(const Link& link, uint8_t* out, const Object::Relocation& relocation);
uint8_t* store_record(const Link& link, uint8_t* out, const Elf64_Shdr& section);
uint8_t* store_record(const Link& link, uint8_t* out, const Segment& segment);
uint8_t* store_record(const Link& link, uint8_t* out, const Elf64_Ehdr& header);

} // namespace tenon::linker
