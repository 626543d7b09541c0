// Compares two objects by describing each as a list of facts.
#include "harness/elf_file.h"

#include <algorithm>
#include <set>

namespace tenon::test {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view complaint = "readelf complains";

// An assembler that makes up a unit of debug information names itself in it.
bool names_its_assembler(const ElfFile& file) {
    return std::ranges::any_of(file.sections, [](const ElfFile::Section& section) {
        return section.name == ".debug_str" && (section.bytes.find("\0GNU AS "sv) != std::string::npos ||
                                                section.bytes.find("\0tenon "sv) != std::string::npos);
    });
}

bool is_compared_decoded(const ElfFile& file, const std::string& name) {
    return name == ".eh_frame" || name == ".debug_frame" || name.starts_with(".debug_line") ||
           (name.ends_with(".attributes") && name != ".gnu.attributes") ||
           ((name == ".debug_info" || name == ".debug_str") && names_its_assembler(file));
}

bool is_compared(const ElfFile& file, const ElfFile::Section& section) {
    constexpr uint32_t tables[] = {SHT_NULL, SHT_SYMTAB, SHT_REL, SHT_RELA, SHT_GROUP, SHT_SYMTAB_SHNDX};
    return std::count(std::begin(tables), std::end(tables), section.header.sh_type) == 0 &&
           !section.name.ends_with("strtab") && (section.header.sh_size || section.name == ".note.GNU-stack") &&
           !section.name.starts_with(".xt") && !is_compared_decoded(file, section.name);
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

std::string described(const ElfFile& file, const ElfFile::Relocation& relocation) {
    const ElfFile::Symbol& symbol = file.symbols.at(relocation.symbol);
    bool is_place = ELF64_ST_BIND(symbol.info) == STB_LOCAL && symbol.section;
    return fmt::format("type {} to {}{:+#x}", relocation.type, is_place ? file.place(symbol.section) : symbol.name,
                       wrapping_add(relocation.addend, is_place ? symbol.value : 0));
}

// One half of a distance in code that a RISC-V linker may shorten.
bool is_distance(const ElfFile& file, const ElfFile::Relocation& relocation) {
    uint32_t type = relocation.type;
    return file.machine == EM_RISCV &&
           ((type >= R_RISCV_ADD8 && type <= R_RISCV_SUB64) || (type >= R_RISCV_SUB6 && type <= R_RISCV_SET32));
}

void describe_decoded(const std::string& path, const ElfFile& file, std::multiset<std::string>& facts) {
    auto decode = [&](std::string_view section, const char* option, auto wanted) {
        if (std::none_of(file.sections.begin(), file.sections.end(),
                         [&](const auto& one) { return one.name.ends_with(section); }))
            return;
        Outcome outcome = Scratch().run({"readelf", "-W", option, path});
        if (outcome.status)
            throw std::runtime_error(fmt::format("readelf {} fails on {}:\n{}", option, path, outcome.err));
        if (!outcome.err.empty())
            facts.insert(fmt::format("{} about {}", complaint, option));
        std::istringstream lines(outcome.out);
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
    if (names_its_assembler(file))
        decode(".debug_info", "--debug-dump=info", [](std::string line) {
            if (size_t offset = line.find("offset: "); offset != line.npos)
                line.erase(offset, line.find(')', offset) - offset);
            return line.find("DW_AT_producer") == line.npos ? line : "";
        });
    decode(".attributes", "-A", [](const std::string& line) {
        return line.starts_with("  Tag_ABI_") || line.starts_with("  Tag_RISCV_stack") ? line : "";
    });
}

std::multiset<std::string> facts_of(const std::string& path, ElfFile& file) {
    std::multiset<std::string> facts = {
        fmt::format("class {} type {} machine {} flags {:#x}", file.elf_class, file.type, file.machine, file.flags)};
    for (ElfFile::Section& section : file.sections) {
        if (!is_compared(file, section))
            continue;
        if (file.machine == EM_RISCV)
            clear_jump_distances(section);
        const Elf64_Shdr& header = section.header;
        facts.insert(fmt::format("section {}: type {:#x} flags {:#x} size {} align {} entry {} follows {}", section.key,
                                 header.sh_type, header.sh_flags, header.sh_size, header.sh_addralign,
                                 header.sh_entsize, file.place(header.sh_flags & SHF_LINK_ORDER ? header.sh_link : 0)));
        for (const ElfFile::Relocation& relocation : section.relocations)
            facts.insert(fmt::format("relocation in {} at {:#010x}: {}", section.key, relocation.offset,
                                     described(file, relocation)));
    }
    // readelf shows neither the handlers of exceptions nor the sections of the functions.
    for (const ElfFile::Section& section : file.sections)
        for (const ElfFile::Relocation& relocation : section.relocations)
            if (section.name == ".eh_frame" && !is_distance(file, relocation))
                if (std::string fact = "unwind table has " + described(file, relocation); !facts.contains(fact))
                    facts.insert(fact);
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

std::string object_difference(const std::string& reference_path, const std::string& our_path) {
    ElfFile reference(reference_path), ours(our_path);
    std::multiset<std::string> expected = facts_of(reference_path, reference), found = facts_of(our_path, ours);
    std::erase_if(expected,
                  [&](const std::string& fact) { return fact.starts_with(complaint) && !found.contains(fact); });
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
        if (!is_compared(reference, section) || a == b)
            continue;
        size_t at = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
        append(report, "{}+{:#x}: expected {}, found {}\n", section.key, at, hex(a.substr(at, 12)),
               hex(b.substr(at, 12)));
    }
    return report;
}

} // namespace tenon::test
