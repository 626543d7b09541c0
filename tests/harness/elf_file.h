// The tests' own reader of ELF objects, so that a fault in tenon's cannot hide one in its writer.
#pragma once

#include "harness/harness.h"

#include "support/bits.h"
#include "support/format.h"

#include <elf.h>
#include <map>
#include <zlib.h>

namespace tenon::test {

class ElfFile {
public:
    explicit ElfFile(const std::string& path) : raw_(contents_of(path)) {
        if (raw_.size() < sizeof(Elf32_Ehdr) || !raw_.starts_with(ELFMAG))
            throw std::runtime_error(path + " is not an ELF file");
        if (raw_[EI_CLASS] == ELFCLASS64)
            read<Elf64_Ehdr, Elf64_Shdr, Elf64_Sym, Elf64_Rela, Elf64_Chdr>();
        else
            read<Elf32_Ehdr, Elf32_Shdr, Elf32_Sym, Elf32_Rela, Elf32_Chdr>();
    }

    struct Relocation {
        uint64_t offset;
        uint32_t type, symbol;
        int64_t addend;
    };
    struct Section {
        Elf64_Shdr header;
        std::string name, key, bytes;
        std::vector<Relocation> relocations;
    };
    struct Symbol {
        std::string name;
        uint8_t info, other;
        uint32_t section;
        uint64_t value, size;
    };

    std::string place(uint32_t index) const {
        return index && index < sections.size() ? sections[index].key : fmt::format("<{:#x}>", index);
    }

    uint32_t machine = 0, flags = 0, type = 0, elf_class = 0;
    std::vector<Section> sections;
    std::vector<Symbol> symbols;

private:
    template <typename Header, typename SectionHeader, typename Entry, typename Rela, typename Compressed>
    void read() {
        auto header = load<Header>(raw_.data());
        machine = header.e_machine;
        flags = header.e_flags;
        type = header.e_type;
        elf_class = header.e_ident[EI_CLASS];
        auto first = load<SectionHeader>(&raw_.at(header.e_shoff));
        for (size_t i = 0; i < (header.e_shnum ? header.e_shnum : first.sh_size); ++i) {
            auto h = load<SectionHeader>(&raw_.at(header.e_shoff + i * sizeof(SectionHeader)));
            Section& section = sections.emplace_back();
            section.header = {h.sh_name,   h.sh_type, h.sh_flags,
                              0,           0,         h.sh_size,
                              h.sh_link,   h.sh_info, std::max<uint64_t>(h.sh_addralign, 1),
                              h.sh_entsize};
            if (h.sh_type != SHT_NOBITS && h.sh_type != SHT_NULL)
                section.bytes = raw_.substr(h.sh_offset, h.sh_size);
            if (h.sh_flags & SHF_COMPRESSED)
                inflate(section, load<Compressed>(section.bytes.data()));
        }
        std::string names = sections.at(header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx).bytes,
                    large_indexes;
        for (Section& section : sections) {
            section.key = section.name = &names.at(section.header.sh_name);
            if (section.header.sh_type == SHT_SYMTAB_SHNDX)
                large_indexes = section.bytes;
        }
        for (const Section& section : sections) {
            const std::string& bytes = section.bytes;
            uint32_t holds = section.header.sh_type;
            for (size_t at = 0; holds == SHT_SYMTAB && at < bytes.size(); at += sizeof(Entry)) {
                auto entry = load<Entry>(&bytes[at]);
                uint32_t index = entry.st_shndx < SHN_LORESERVE ? entry.st_shndx : 0xffff0000 | entry.st_shndx;
                if (entry.st_shndx == SHN_XINDEX)
                    index = load<uint32_t>(&large_indexes.at(4 * symbols.size()));
                symbols.push_back({&sections[section.header.sh_link].bytes.at(entry.st_name), entry.st_info,
                                   entry.st_other, index, entry.st_value, entry.st_size});
            }
            for (size_t at = 0; (holds == SHT_REL || holds == SHT_RELA) && at < bytes.size();
                 at += section.header.sh_entsize) {
                Rela entry = {};
                std::memcpy(&entry, &bytes[at], section.header.sh_entsize);
                unsigned width = sizeof entry.r_info == 8 ? 32 : 8;
                sections[section.header.sh_info].relocations.push_back(
                    {entry.r_offset, uint32_t(bits(entry.r_info, 0, width)), uint32_t(uint64_t{entry.r_info} >> width),
                     entry.r_addend});
            }
        }
        name_sections();
    }

    template <typename Compressed>
    static void inflate(Section& section, Compressed header) {
        std::string plain(header.ch_size, '\0');
        uLongf size = plain.size();
        if (uncompress(reinterpret_cast<Bytef*>(plain.data()), &size,
                       reinterpret_cast<Bytef*>(&section.bytes[sizeof header]),
                       section.bytes.size() - sizeof header) != Z_OK ||
            size != plain.size())
            throw std::runtime_error("a section cannot be inflated");
        section.bytes = plain;
        section.header.sh_size = plain.size();
        section.header.sh_addralign = header.ch_addralign;
        section.header.sh_flags &= ~SHF_COMPRESSED;
    }

    void name_sections() {
        for (const Section& group : sections)
            for (size_t at = 4; group.header.sh_type == SHT_GROUP && at < group.bytes.size(); at += 4) {
                const Symbol& signature = symbols.at(group.header.sh_info);
                append(sections.at(load<uint32_t>(&group.bytes[at])).key, "[{} {}]",
                       signature.name.empty() ? sections.at(signature.section).name : signature.name,
                       int(group.bytes[0]));
            }
        std::map<std::string, int> seen;
        for (Section& section : sections)
            if (int count = seen[section.key]++)
                append(section.key, "#{}", count);
    }

    std::string raw_;
};

} // namespace tenon::test
