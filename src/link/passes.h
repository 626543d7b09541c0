// The steps of a link, under the folder and file that has each. link.cpp runs them in order.
#pragma once

#include "link/context.h"

namespace tenon::linker {

class Evaluator;
class SectionGraph;

// input/target.cpp, input/inputs.cpp
void choose_target(Link& link);
/// Throws if an output would replace an input.
void protect_inputs(Link& link);

// script/composition.cpp
void read_option_scripts(Link& link);
void complete_script(Link& link);

// resolve/settlement.cpp
/// Searches the archives and tries each PROVIDE until nothing more is found.
void settle_symbols(Link& link);
/// No file can be added after this.
void finish_symbols(Link& link);

// resolve/libraries.cpp, warnings.cpp
/// What to do about a name that a library needs and nothing defines.
LinkOptions::Report library_reference_report(const Link& link);
void check_library_references(Link& link);
void give_requested_warnings(Link& link);

// resolve/startup.cpp: the rules of `no_ceremony`, and the entry point.
bool needs_libc(Link& link);
/// `absent` are the libraries that objects name but that were not found.
void add_startup_and_libc(Link& link, const std::vector<std::string_view>& absent);
/// Where a program starts if neither an option nor the script says.
std::string_view default_entry(const Link& link);
void choose_entry(Link& link);
uint64_t entry_address(Link& link);

// resolve/definitions.cpp: symbols that no input defines.
void activate_assignments(Link& link, std::vector<Command>& commands);
/// Says whether any more PROVIDE took effect.
bool activate_provisions(Link& link);
/// Whether the linker itself defines the name if nothing else does.
bool is_linker_symbol(std::string_view name);
void allocate_commons(Link& link);
void define_linker_symbols(Link& link);
void define_section_bounds(Link& link);
void define_script_symbols(Link& link);
/// Runs after layout: `__ehdr_start` has no value if the header is not loaded.
void check_header_symbol(Link& link);

// dynamic/versions.cpp, exports.cpp: versions, and which symbols the loader sees.
/// The output's own name, which is its first version.
std::string_view base_version_name(const Link& link);
void assign_versions(Link& link);
bool has_dynamic_list(const Link& link);
void decide_exports(Link& link);
void decide_export(const Link& link, Symbol& symbol);

// layout/matching.cpp, placement.cpp, orphans.cpp: which output section each input goes to.
void match_sections(Link& link);
/// Whether `--unique` names it.
bool is_unique(const Link& link, const InputSection& section);
/// The first pattern that matches in a later output section than the one that has the input, or 0.
uint32_t next_pattern(const Link& link, const InputSection& section);
void gather_sections(Link& link);
/// Moves on what did not fit in its region, and says whether there was any.
bool spill_overflow(Link& link);
/// Where a section goes that is to follow the one of `commands[anchor]`. SIZE_MAX stands for the script's start.
size_t position_after(std::span<const Command> commands, size_t anchor);
void place_orphans(Link& link, const std::vector<InputSection*>& orphans);
/// Works out the output sections' types and flags from what they now hold.
void describe_outputs(Link& link);
void describe_output(OutputSection& output);
/// Says whether the order changed.
bool sort_by_link_order(Link& link);

// layout/garbage.cpp, why_live.cpp
void collect_garbage(Link& link);
/// Drops those of a file's link-order sections whose leaders are gone.
void discard_followers(ObjectFile& file, std::span<InputSection* const> followers);
void explain_liveness(Link& link, const SectionGraph& graph);

// layout/folding.cpp, significant_addresses.cpp, symbol_order.cpp
void fold_identical_sections(Link& link);
/// Sets `marked` in just those sections that must keep an address of their own.
void mark_significant_addresses(Link& link);
void order_by_symbols(Link& link);

// layout/stack_frames.cpp
void merge_stack_frames(Link& link);

// layout/merge.cpp
void merge_constants(Link& link);

// dynamic/tables.cpp, scan.cpp, got.cpp, loader_relocations.cpp, relocation_parts.cpp, dynamic.cpp
void make_tables(Link& link);
void scan_relocations(Link& link);
void fill_got_and_plt(Link& link);
uint64_t addend_for_loader(const Link& link, const DynamicRelocation& relocation);
void fill_relocation_tables(Link& link);
std::vector<RelocationPart> set_relocations_apart(Link& link);
/// The address and size of the main table, together with the parts that adjoin it.
std::pair<uint64_t, uint64_t> relocations_for_loader(const Link& link);
void report_relative_relocations(Link& link);
/// Says whether the table grew.
bool pack_relative_relocations(Link& link);
void fill_dynamic_tables(Link& link);

// layout/addresses.cpp, checks.cpp, segments.cpp
void lay_out(Link& link);
void check_layout(Link& link);
void make_segments(Link& link, Evaluator& script);
/// Gives the end of the last segment.
uint64_t assign_file_offsets(Link& link);

// output/symbol_choice.cpp, notes.cpp, elf_format.cpp
void read_symbol_lists(Link& link);
void make_notes(Link& link);
void check_elf_format(Link& link);

// output/output.cpp, relocatable.cpp, reports.cpp
void write_output(Link& link);
void write_import_library(Link& link);
void dissolve_groups(Link& link);
/// Joins the link-order sections of one name whose leaders are joined, in the order of those.
void join_followers(Link& link);
void write_relocatable(Link& link);
void write_reports(Link& link);
/// Fills in each `LinkInput::ranges`.
void place_ranges(Link& link);

} // namespace tenon::linker
