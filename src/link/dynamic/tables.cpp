// The sections that the linker makes. Those that depend only on the options are filled here, and the rest later.
#include "link/passes.h"
#include "object/target_info.h"

namespace tenon::linker {
namespace {

constexpr SectionKind relr_section_type{19};

void fill_interpreter(Link& link) {
    const LinkOptions& options = link.options;
    if (!link.is_dynamic || options.is_static || link.is_shared())
        return;
    std::string path = options.interpreter.value_or(std::string(info_of(link.machine()).interpreter(link.elf_flags)));
    if (!path.empty())
        Link::fill(*link.tables.interpreter, {reinterpret_cast<const uint8_t*>(path.c_str()), path.size() + 1});
}

void add_own_name(Link& link) {
    constexpr char text[] = "Linker: tenon " TENON_VERSION;
    InputSection& comment =
        link.make_section(".comment", SectionKind::bytes, SectionFlag::mergeable | SectionFlag::strings, 1);
    comment.header->entry_size = 1;
    comment.role = InputSection::Role::mergeable;
    Link::fill(comment, {reinterpret_cast<const uint8_t*>(text), sizeof text});
}

} // namespace

void make_tables(Link& link) {
    constexpr uint64_t constant = SectionFlag::allocated, data = SectionFlag::allocated | SectionFlag::writable,
                       code = SectionFlag::allocated | SectionFlag::code;
    struct Row {
        InputSection* Tables::*table;
        std::string_view name;
        SectionKind type;
        uint64_t flags, alignment, entry_size = 0;
    };
    bool rela = link.explicit_addends;
    SectionKind relocations = rela ? SectionKind{SHT_RELA} : SectionKind{SHT_REL};
    uint64_t word = link.word_size;
    // clang-format off
    const Row rows[] = {
        {&Tables::interpreter,         ".interp",                         SectionKind::bytes,           constant, 1},
        {&Tables::sysv_hash,           ".hash",                           SectionKind{SHT_HASH},        constant, 4, 4},
        {&Tables::gnu_hash,            ".gnu.hash",                       SectionKind{SHT_GNU_HASH},    constant, word},
        {&Tables::dynamic_symbols,     ".dynsym",                         SectionKind{SHT_DYNSYM},      constant, word, link.records().symbol_size()},
        {&Tables::dynamic_names,       ".dynstr",                         SectionKind::names,           constant, 1},
        {&Tables::symbol_versions,     ".gnu.version",                    SectionKind{SHT_GNU_versym},  constant, 2, 2},
        {&Tables::defined_versions,    ".gnu.version_d",                  SectionKind{SHT_GNU_verdef},  constant, word},
        {&Tables::needed_versions,     ".gnu.version_r",                  SectionKind{SHT_GNU_verneed}, constant, word},
        {&Tables::dynamic_relocations, rela ? ".rela.dyn" : ".rel.dyn",   relocations,                  constant, word},
        {&Tables::plt_relocations,     rela ? ".rela.plt" : ".rel.plt",   relocations,                  constant, word},
        {&Tables::ifunc_relocations,   rela ? ".rela.iplt" : ".rel.iplt", relocations,                  constant, word},
        {&Tables::packed_relocations,  ".relr.dyn",                       relr_section_type,            constant, word, word},
        {&Tables::frame_index,         ".eh_frame_hdr",                   SectionKind::bytes,           constant, 4},
        {&Tables::plt,                 ".plt",                            SectionKind::bytes,           code,     16},
        {&Tables::second_plt,          ".plt.sec",                        SectionKind::bytes,           code,     16},
        {&Tables::stubs,               ".iplt",                           SectionKind::bytes,           code,     16},
        {&Tables::read_only_copies,    ".data.rel.ro",                    SectionKind::bytes,           data,     1},
        {&Tables::dynamic,             ".dynamic",                        SectionKind{SHT_DYNAMIC},     data,     word, 2 * word},
        {&Tables::got,                 ".got",                            SectionKind::bytes,           data,     word, word},
        {&Tables::got_plt,             ".got.plt",                        SectionKind::bytes,           data,     word, word},
        {&Tables::copies,              ".dynbss",                         SectionKind::zeros,           data,     1},
    };
    // clang-format on
    for (const Row& row : rows) {
        link.tables.*row.table = &link.make_section(row.name, row.type, row.flags, row.alignment);
        (link.tables.*row.table)->header->entry_size = row.entry_size;
    }
    fill_interpreter(link);
    add_own_name(link);
    link.options.eh_frame_header |= link.options.no_ceremony && link.is_dynamic;
}

} // namespace tenon::linker
