#include "object/elf/records.h"

#include "object/target_info.h"

#include <algorithm>

namespace tenon::elf {

Records Records::of(Target target) { return {is_64_bit(target) ? 8u : 4u, info_of(target).explicit_addends}; }

uint8_t* Records::store(uint8_t* out, const FileHeader& given) const {
    auto store_as = [&]<typename Header>(Header header, uint8_t file_class) {
        std::ranges::copy(std::initializer_list<uint8_t>{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, file_class, ELFDATA2LSB,
                                                         EV_CURRENT, given.abi},
                          header.e_ident);
        header.e_type = given.type;
        header.e_machine = info_of(given.target).elf_machine;
        header.e_version = EV_CURRENT;
        header.e_entry = given.entry;
        header.e_flags = given.flags;
        header.e_ehsize = sizeof header;
        if (given.type != ET_REL) {
            header.e_phoff = sizeof header;
            header.e_phentsize = segment_header_size();
            header.e_phnum = given.segment_count;
        }
        header.e_shoff = given.section_headers_offset;
        header.e_shentsize = section_header_size();
        header.e_shnum = given.section_count;
        header.e_shstrndx = given.names_section;
        return stored(out, header);
    };
    return word_size == 8 ? store_as(Elf64_Ehdr{}, ELFCLASS64) : store_as(Elf32_Ehdr{}, ELFCLASS32);
}

uint8_t* Records::store(uint8_t* out, const Elf64_Phdr& s) const {
    if (word_size == 8)
        return stored(out, s);
    return stored(out, Elf32_Phdr{s.p_type, uint32_t(s.p_offset), uint32_t(s.p_vaddr), uint32_t(s.p_paddr),
                                  uint32_t(s.p_filesz), uint32_t(s.p_memsz), s.p_flags, uint32_t(s.p_align)});
}

uint8_t* Records::store(uint8_t* out, const Elf64_Shdr& s) const {
    if (word_size == 8)
        return stored(out, s);
    return stored(out, Elf32_Shdr{s.sh_name, s.sh_type, uint32_t(s.sh_flags), uint32_t(s.sh_addr),
                                  uint32_t(s.sh_offset), uint32_t(s.sh_size), s.sh_link, s.sh_info,
                                  uint32_t(s.sh_addralign), uint32_t(s.sh_entsize)});
}

std::vector<uint8_t> make_note(std::string_view owner, uint32_t type, std::span<const uint8_t> contents) {
    size_t start = sizeof(Elf32_Nhdr) + align_up(owner.size() + 1, 4);
    std::vector<uint8_t> note(start + align_up(contents.size(), 4));
    store(note.data(), Elf32_Nhdr{uint32_t(owner.size() + 1), uint32_t(contents.size()), type});
    std::copy(owner.begin(), owner.end(), note.data() + sizeof(Elf32_Nhdr));
    std::copy(contents.begin(), contents.end(), note.data() + start);
    return note;
}

} // namespace tenon::elf
