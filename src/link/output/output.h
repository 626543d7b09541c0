// The output is cut into runs of input sections that know nothing of each other, so threads make them in any order.
#pragma once

#include "link/context.h"

namespace tenon::linker {

struct Run {
    const OutputSection* output;
    std::span<InputSection* const> members;
    /// Offsets in the output section.
    uint64_t begin, end;
};

/// Writes what lies between the members, from offset `begin` to `end`.
void fill_gap(const Link& link, const OutputSection& output, uint64_t begin, uint64_t end, uint8_t* out);
void add_runs(std::vector<Run>& runs, const OutputSection& output);
void write_run(Link& link, const Run& run, uint8_t* out);
/// The bytes of each section.
std::vector<std::vector<uint8_t>> render(Link& link, const std::vector<OutputSection*>& outputs);

/// Throws if `size` bytes would be mostly zeros that no input holds, as after a slip in a script or a corrupt size.
void check_padding(const Link& link, const std::vector<OutputSection*>& outputs, uint64_t size, std::string_view what);
/// The same for each output section.
void check_padding(const Link& link);
/// Says that there has been no error, so that the output may appear. Then it also writes the reports.
bool is_still_sound(Link& link);
/// Writes a finished output to its file, or hands it to the caller.
void deliver(Link& link, std::vector<uint8_t> bytes);

// elf_output.cpp
void write_elf(Link& link);
/// Makes an output section that is not loaded, at the end.
OutputSection& add_trailing_section(Link& link, std::string_view name, SectionKind type, uint64_t alignment);
void add_member(Link& link, OutputSection& output, uint64_t size, Link::Writer writer);

// notes.cpp
using FileParts = std::span<const std::span<const uint8_t>>;
using QuickHash = std::array<uint64_t, 2>;
bool has_hashed_build_id(const Link& link);
QuickHash quick_hash(std::span<const uint8_t> bytes);
/// The ID is still zeros in the output. A standard hash is that of the `parts`, and the quick one that of `hashes`.
std::vector<uint8_t> build_id(const Link& link, FileParts parts, std::span<const QuickHash> hashes);
/// In its output section.
uint64_t offset_of_build_id(const Link& link);

// elf_format.cpp
void check_narrow_addresses(const Link& link);

// symbol_choice.cpp: the symbols that the options want listed, whether or not a relocation needs them.
bool is_wanted_local(const Link& link, const Symbol& symbol);
bool is_wanted_global(const Link& link, const Symbol& symbol);
/// For a symbol that is undefined because its group was dropped, what it was there.
const Object::Symbol* dropped_definition(const Symbol& symbol);
void make_local_names_unique(Link& link);

// debug/gdb_index.cpp
void add_gdb_index(Link& link);

/// The symbol as a symbol table shows it, but for its name.
Elf64_Sym symbol_entry(const Link& link, const Symbol& symbol);
/// Makes `.symtab` and `.strtab`, in parts that are written in parallel.
void add_symbol_table(Link& link);
/// `symbols` are those of the table, from its second entry. The linker's nameless ones stand for their output sections.
void add_kept_relocations(Link& link, const OutputSection& symbol_table, std::span<const Symbol* const> symbols);

} // namespace tenon::linker
