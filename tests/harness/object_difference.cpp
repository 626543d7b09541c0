// Compares two objects by describing each as a list of facts. It reads ELF by itself, not through tenon's reader.
#include "harness/harness.h"

#include "support/bits.h"
#include "support/format.h"

#include <algorithm>
#include <elf.h>
#include <map>
#include <set>
#include <zlib.h>

namespace tenon::test {
namespace {

class ElfFile {
public:
    explicit ElfFile(const std::string& path) : raw_(Scratch().read(path)) {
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

    uint32_t machine = 0, flags = 0;
    std::vector<Section> sections;
    std::vector<Symbol> symbols;

private:
    template <typename Header, typename SectionHeader, typename Entry, typename Rela, typename Compressed>
    void read() {
        auto header = load<Header>(raw_.data());
        machine = header.e_machine;
        flags = header.e_flags;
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
            uint32_t type = section.header.sh_type;
            for (size_t at = 0; type == SHT_SYMTAB && at < bytes.size(); at += sizeof(Entry)) {
                auto entry = load<Entry>(&bytes[at]);
                uint32_t index = entry.st_shndx < SHN_LORESERVE ? entry.st_shndx : 0xffff0000 | entry.st_shndx;
                if (entry.st_shndx == SHN_XINDEX)
                    index = load<uint32_t>(&large_indexes.at(4 * symbols.size()));
                symbols.push_back({&sections[section.header.sh_link].bytes.at(entry.st_name), entry.st_info,
                                   entry.st_other, index, entry.st_value, entry.st_size});
            }
            for (size_t at = 0; (type == SHT_REL || type == SHT_RELA) && at < bytes.size();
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
        uncompress(reinterpret_cast<Bytef*>(plain.data()), &size,
                   reinterpret_cast<Bytef*>(&section.bytes[sizeof header]), section.bytes.size() - sizeof header);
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

bool is_compared_decoded(const std::string& name) {
    return name == ".eh_frame" || name == ".debug_frame" || name.starts_with(".debug_line") ||
           (name.ends_with(".attributes") && name != ".gnu.attributes");
}

bool is_compared(const ElfFile::Section& section) {
    constexpr uint32_t tables[] = {SHT_NULL, SHT_SYMTAB, SHT_REL, SHT_RELA, SHT_GROUP, SHT_SYMTAB_SHNDX};
    return std::count(std::begin(tables), std::end(tables), section.header.sh_type) == 0 &&
           !section.name.ends_with("strtab") && (section.header.sh_size || section.name == ".note.GNU-stack") &&
           !section.name.starts_with(".xt") && !is_compared_decoded(section.name);
}

// The linker writes over the distance in a RISC-V jump that has a relocation.
void clear_jump_distances(ElfFile::Section& section) {
    const std::map<uint32_t, uint32_t> kept = {
        {R_RISCV_BRANCH, 0x01fff07f}, {R_RISCV_JAL, 0xfff}, {R_RISCV_RVC_BRANCH, 0xe383}, {R_RISCV_RVC_JUMP, 0xe003}};
    for (const ElfFile::Relocation& relocation : section.relocations)
        if (auto mask = kept.find(relocation.type); mask != kept.end()) {
            unsigned size = relocation.type >= R_RISCV_RVC_BRANCH ? 2 : 4;
            char* place = &section.bytes.at(relocation.offset);
            store_sized(place, load_sized(place, size) & mask->second, size);
        }
}

void describe_relocations(const ElfFile& file, const ElfFile::Section& section, std::multiset<std::string>& facts) {
    for (const ElfFile::Relocation& relocation : section.relocations) {
        const ElfFile::Symbol& symbol = file.symbols.at(relocation.symbol);
        bool is_place = ELF64_ST_BIND(symbol.info) == STB_LOCAL && symbol.section;
        facts.insert(fmt::format("relocation in {} at {:#010x}: type {} to {}{:+#x}", section.key, relocation.offset,
                                 relocation.type, is_place ? file.place(symbol.section) : symbol.name,
                                 wrapping_add(relocation.addend, is_place ? symbol.value : 0)));
    }
}

void describe_decoded(const std::string& path, const ElfFile& file, std::multiset<std::string>& facts) {
    auto decode = [&](std::string_view section, const char* option, auto wanted) {
        if (std::none_of(file.sections.begin(), file.sections.end(),
                         [&](const auto& one) { return one.name.ends_with(section); }))
            return;
        std::istringstream lines(Scratch().run({"readelf", "-W", option, path}).out);
        int count = 0;
        for (std::string line; std::getline(lines, line);)
            if (std::string row = wanted(line); !row.empty())
                facts.insert(fmt::format("{} row {:06}: {}", option, count++, row));
    };
    bool in_common_entry = false;
    decode("_frame", "--debug-dump=frames-interp", [&](const std::string& line) {
        if (line.find(" CIE") != line.npos || line.find(" FDE ") != line.npos)
            return (in_common_entry = line.find(" FDE ") == line.npos) ? "" : line.substr(line.rfind(' '));
        return in_common_entry || line.starts_with("Contents") ? "" : line;
    });
    decode(".debug_line", "--debug-dump=decodedline",
           [](const std::string& line) { return line.find(" 0") == line.npos || line.ends_with(":") ? "" : line; });
    decode(".debug_line", "--debug-dump=rawline", [](const std::string& line) {
        bool wanted = line.find("column to") != line.npos || line.find("Discriminator") != line.npos ||
                      line.find("logue") != line.npos;
        return wanted && line.find(']') != line.npos ? line.substr(line.find(']')) : "";
    });
    decode(".attributes", "-A", [](const std::string& line) {
        return line.starts_with("  Tag_ABI_") || line.starts_with("  Tag_RISCV_stack") ? line : "";
    });
}

std::multiset<std::string> facts_of(const std::string& path, ElfFile& file) {
    std::multiset<std::string> facts = {fmt::format("machine {} flags {:#x}", file.machine, file.flags)};
    for (ElfFile::Section& section : file.sections) {
        if (!is_compared(section))
            continue;
        if (file.machine == EM_RISCV)
            clear_jump_distances(section);
        const Elf64_Shdr& header = section.header;
        facts.insert(fmt::format("section {}: type {:#x} flags {:#x} size {} align {} entry {} follows {}", section.key,
                                 header.sh_type, header.sh_flags, header.sh_size, header.sh_addralign,
                                 header.sh_entsize, file.place(header.sh_flags & SHF_LINK_ORDER ? header.sh_link : 0)));
        describe_relocations(file, section, facts);
    }
    for (const ElfFile::Symbol& symbol : file.symbols) {
        const std::string& name = symbol.name;
        bool local = ELF64_ST_BIND(symbol.info) == STB_LOCAL;
        bool is_mapping =
            local && name.size() >= 2 && name[0] == '$' && std::string_view("adtx").find(name[1]) != name.npos;
        if (std::string mark = "mapping symbol " + name + " in " + file.place(symbol.section);
            is_mapping && name != "$d" && file.machine != EM_RISCV && !facts.contains(mark))
            facts.insert(mark);
        if (!is_mapping && ELF64_ST_TYPE(symbol.info) != STT_SECTION && ELF64_ST_TYPE(symbol.info) != STT_FILE &&
            !(local && (name.empty() || name.starts_with(".L"))))
            facts.insert(fmt::format("symbol {}: info {:#x} other {:#x} in {} at {:#x} size {}", name, symbol.info,
                                     symbol.other, file.place(symbol.section), symbol.value, symbol.size));
    }
    describe_decoded(path, file, facts);
    return facts;
}

} // namespace

std::string hex(std::string_view bytes) {
    std::string text;
    for (char byte : bytes)
        append(text, "{}{:02x}", text.empty() ? "" : " ", uint8_t(byte));
    return text;
}

std::string section_bytes(const std::string& path, std::string_view name) {
    for (const ElfFile::Section& section : ElfFile(path).sections)
        if (section.name == name)
            return section.bytes;
    return {};
}

Words labelled_bytes(const std::string& path, std::string_view stem, size_t count) {
    ElfFile file(path);
    std::vector<const ElfFile::Symbol*> labels(count + 1);
    for (const ElfFile::Symbol& symbol : file.symbols)
        if (symbol.name.starts_with(stem))
            labels.at(std::stoul(symbol.name.substr(stem.size()))) = &symbol;
    Words runs;
    for (size_t i = 0; i < count; ++i)
        runs.push_back(hex(file.sections.at(labels[i]->section)
                               .bytes.substr(labels[i]->value, labels[i + 1]->value - labels[i]->value)));
    return runs;
}

std::string object_difference(const std::string& reference_path, const std::string& our_path) {
    ElfFile reference(reference_path), ours(our_path);
    std::multiset<std::string> expected = facts_of(reference_path, reference), found = facts_of(our_path, ours);
    std::string report;
    auto list_missing = [&](const auto& from, const auto& in, std::string_view heading) {
        Words missing;
        std::set_difference(from.begin(), from.end(), in.begin(), in.end(), std::back_inserter(missing));
        missing.resize(std::min<size_t>(missing.size(), 8));
        for (const std::string& fact : missing)
            append(report, "{} {}\n", heading, fact);
    };
    list_missing(expected, found, "missing:   ");
    list_missing(found, expected, "unexpected:");

    std::map<std::string, std::string_view> our_bytes;
    for (const ElfFile::Section& section : ours.sections)
        our_bytes[section.key] = section.bytes;
    for (const ElfFile::Section& section : reference.sections) {
        std::string_view a = section.bytes, b = our_bytes[section.key];
        if (!is_compared(section) || a == b)
            continue;
        size_t at = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
        append(report, "{}+{:#x}: expected {}, found {}\n", section.key, at, hex(a.substr(at, 12)),
               hex(b.substr(at, 12)));
    }
    return report;
}

} // namespace tenon::test
