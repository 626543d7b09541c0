// The steps of a link, in the order that link.cpp runs them.
#pragma once

#include "link/context.h"

namespace tenon::linker {

class Evaluator;

// startup.cpp: the rules of `no_ceremony`, and the entry point.
bool needs_libc(Link& link);
/// `absent` are the libraries that objects name but that were not found.
void add_startup_and_libc(Link& link, const std::vector<std::string_view>& absent);
void choose_entry(Link& link);
uint64_t entry_address(Link& link);

// definitions.cpp: symbols that no input defines.
void activate_assignments(Link& link, std::vector<Command>& commands);
/// Says whether any more PROVIDE took effect.
bool activate_provisions(Link& link);
/// Whether the linker itself defines the name if nothing else does.
bool is_linker_symbol(std::string_view name);
void allocate_commons(Link& link);
void define_linker_symbols(Link& link);
void define_script_symbols(Link& link);

// exports.cpp: versions, and which symbols the loader sees.
void decide_exports(Link& link);
void decide_export(const Link& link, Symbol& symbol);
void check_library_references(Link& link);

// placement.cpp, orphans.cpp: which output section each input goes to.
void match_sections(Link& link);
void gather_sections(Link& link);
void place_orphans(Link& link, const std::vector<InputSection*>& orphans);
/// Works out the output sections' types and flags from what they now hold.
void describe_outputs(Link& link);
void describe_output(OutputSection& output);
/// Says whether the order changed.
bool sort_by_link_order(Link& link);

// garbage.cpp
void collect_garbage(Link& link);

// merge.cpp
void merge_constants(Link& link);

// tables.cpp, scan.cpp, got.cpp, loader_relocations.cpp, dynamic.cpp
void make_tables(Link& link);
void scan_relocations(Link& link);
void fill_got_and_plt(Link& link);
uint64_t addend_for_loader(const Link& link, const DynamicRelocation& relocation);
void fill_relocation_tables(Link& link);
/// Says whether the table grew.
bool pack_relative_relocations(Link& link);
void fill_dynamic_tables(Link& link);

// addresses.cpp, segments.cpp
void lay_out(Link& link);
void make_segments(Link& link, Evaluator& script);
/// Gives the end of the last segment.
uint64_t assign_file_offsets(Link& link);

// output.cpp, relocatable.cpp, reports.cpp
void write_output(Link& link);
void write_relocatable(Link& link);
void report_memory_usage(Link& link);
void write_reports(Link& link);
/// Fills in each `LinkInput::ranges`.
void place_ranges(Link& link);

} // namespace tenon::linker
