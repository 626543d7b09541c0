#include "link/elf_records.h"

namespace tenon::linker {
namespace {

template <typename Record>
uint8_t* stored(uint8_t* out, const Record& record) {
    store(out, record);
    return out + sizeof record;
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
        entry.st_shndx = section->output ? section->output->nearest_index : 1;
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

std::vector<uint8_t> make_note(std::string_view owner, uint32_t type, std::span<const uint8_t> contents) {
    size_t start = sizeof(Elf32_Nhdr) + align_up(owner.size() + 1, 4);
    std::vector<uint8_t> note(start + align_up(contents.size(), 4));
    uint8_t* name = stored(note.data(), Elf32_Nhdr{uint32_t(owner.size() + 1), uint32_t(contents.size()), type});
    std::copy(owner.begin(), owner.end(), name);
    std::copy(contents.begin(), contents.end(), note.data() + start);
    return note;
}

uint8_t* store_record(const Link& link, uint8_t* out, const Elf64_Sym& s) {
    if (link.word_size == 8)
        return stored(out, s);
    return stored(out,
                  Elf32_Sym{s.st_name, uint32_t(s.st_value), uint32_t(s.st_size), s.st_info, s.st_other, s.st_shndx});
}

uint8_t* store_record(const Link& link, uint8_t* out, const Object::Relocation& r) {
    if (link.word_size == 8)
        return stored(out, r);
    out = stored(out, Elf32_Rel{uint32_t(r.offset), ELF32_R_INFO(r.symbol, r.type)});
    return link.explicit_addends ? stored(out, int32_t(r.addend)) : out;
}

uint8_t* store_record(const Link& link, uint8_t* out, const Elf64_Shdr& s) {
    if (link.word_size == 8)
        return stored(out, s);
    return stored(out, Elf32_Shdr{s.sh_name, s.sh_type, uint32_t(s.sh_flags), uint32_t(s.sh_addr),
                                  uint32_t(s.sh_offset), uint32_t(s.sh_size), s.sh_link, s.sh_info,
                                  uint32_t(s.sh_addralign), uint32_t(s.sh_entsize)});
}

uint8_t* store_record(const Link& link, uint8_t* out, const Segment& s) {
    if (link.word_size == 8)
        return stored(out, Elf64_Phdr{s.type, s.flags, s.file_offset, s.address, s.load_address, s.file_size,
                                      s.memory_size, s.alignment});
    return stored(out, Elf32_Phdr{s.type, uint32_t(s.file_offset), uint32_t(s.address), uint32_t(s.load_address),
                                  uint32_t(s.file_size), uint32_t(s.memory_size), s.flags, uint32_t(s.alignment)});
}

uint8_t* store_record(const Link& link, uint8_t* out, const Elf64_Ehdr& h) {
    if (link.word_size == 8)
        return stored(out, h);
    Elf32_Ehdr narrow{{},
                      h.e_type,
                      h.e_machine,
                      h.e_version,
                      uint32_t(h.e_entry),
                      uint32_t(h.e_phoff),
                      uint32_t(h.e_shoff),
                      h.e_flags,
                      h.e_ehsize,
                      h.e_phentsize,
                      h.e_phnum,
                      h.e_shentsize,
                      h.e_shnum,
                      h.e_shstrndx};
    std::memcpy(narrow.e_ident, h.e_ident, EI_NIDENT);
    return stored(out, narrow);
}

} // namespace tenon::linker
