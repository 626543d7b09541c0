// What to link, and how.
#pragma once

#include "object/elf/writer.h"
#include "object/flat_image.h"
#include "support/diagnostics.h"
#include "support/limits.h"
#include "tenon/object.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tenon {

/// A run of an object's bytes, and what became of it.
struct PlacedRange {
    /// Only this many of the bytes are kept.
    static constexpr size_t most_bytes = 129;

    uint32_t section = 0;
    uint64_t start = 0, end = 0;
    /// Empty if it is not in the output.
    std::optional<uint64_t> address = {};
    std::vector<uint8_t> bytes = {};

    /// Puts it at `at`, with the bytes from `from` to `to` of `all`, as far as those go.
    void place(uint64_t at, std::span<const uint8_t> all, uint64_t from, uint64_t to) {
        address = at;
        all = all.first(std::min<uint64_t>({to, from + most_bytes, all.size()}));
        bytes.assign(all.data() + std::min<uint64_t>(from, all.size()), all.data() + all.size());
    }
};

struct LinkInput {
    enum class Kind : uint8_t {
        path,    ///< An object, archive, shared library or script.
        library, ///< `-l name`, or `-l :file`.
        object,  ///< `object`, which must outlive the link.
        script,  ///< `-T name`: it replaces the default layout.
        binary,  ///< A file of data, with `_binary_name_start`, `_end` and `_size`.
        symbols, ///< A linked program, of which only the symbols' addresses are used.
        start_group,
        end_group,
    };

    Kind kind = Kind::path;
    std::string name;
    const Object* object = nullptr;
    bool whole_archive = false;
    bool as_needed = false;
    /// A library must be an archive.
    bool only_static = false;
    /// For an `object`: the link fills in their final addresses and bytes.
    std::span<PlacedRange> ranges = {};
    /// The objects may also use the libraries that this one needs.
    bool lends_its_needs = false;

    static LinkInput file(std::string path) { return {Kind::path, std::move(path)}; }
    static LinkInput library(std::string name) { return {Kind::library, std::move(name)}; }
    static LinkInput script(std::string path) { return {Kind::script, std::move(path)}; }
    static LinkInput in_memory(const Object& object) { return {Kind::object, object.name, &object}; }
};

/// An executable is dynamic only if it needs a shared library.
enum class LinkKind : uint8_t { executable, pie, shared, relocatable };
/// Checks of control flow, which the loader turns on if all the code is marked as ready for them.
enum class Protection : uint8_t { ibt, shadow_stack, lam_u48, lam_u57, bti, guarded_stack };

struct LinkOptions {
    std::vector<LinkInput> inputs;
    /// By default, that of the first object.
    std::optional<Target> target;
    /// For a link whose inputs name no processor.
    Target default_target = host_target;
    LinkKind kind = LinkKind::executable;
    FileFormat format = FileFormat::elf;
    /// GNU's name for the kind of ELF file, if one is asked for.
    std::string elf_format;
    std::optional<uint32_t> uf2_family;
    /// No shared library is used, and no loader is named. With `pie`, the program relocates itself.
    bool is_static = false;

    /// Empty: the output goes to `LinkResult::bytes`.
    std::string output;
    /// A script's OUTPUT command may name another.
    bool output_is_default = false;
    /// Where to write what went where. `-` is standard output.
    std::string map_file;
    /// Where to write an object with the addresses of the global symbols.
    std::string import_library;
    /// What the caller will write afterwards. None may be an input, the output or the map.
    std::vector<std::string> later_outputs;

    /// The address of the image's first byte: of the ELF header, or in a flat image of the first section.
    std::optional<uint64_t> base;
    /// A symbol or a number.
    std::string entry;
    std::vector<std::string> library_folders;

    /// The rules of `tenon FILE...`. The entry point is `entry`, else `_start`, else `main` with the C start-up files,
    /// else the first global code label, else the first instruction. The system's library folders are searched, names
    /// that no input defines are looked up in libc, and a shared library is used only if it is needed.
    bool no_ceremony = false;

    /// May add to the error for an undefined name what the caller knows of its source.
    std::function<void(std::string_view name, Error& error)> explain_undefined;

    Limits limits;
    /// 0 is one for each processor. The output does not depend on it.
    unsigned threads = 0;
    /// The process is about to exit, so unmapping and freeing would be wasted time, and the allocator may be tuned.
    bool skip_teardown = false;
    /// With `skip_teardown`, a large link leaves the freeing of its memory to a process that nobody waits for.
    bool may_fork = true;

    // The rest are GNU ld's options, under their names.

    std::string sysroot;
    bool search_system_folders = true;

    struct Assignment {
        std::string name, value;
        /// How many of the inputs that are scripts it follows.
        size_t scripts_before = 0;
    };
    /// A compiler's, for link-time optimisation. It is loaded only if an input holds bytecode.
    struct Plugin {
        std::string path;
        std::vector<std::string> options = {};
    };
    struct SectionStart {
        std::string name;
        uint64_t address = 0;
        /// What SEGMENT_START calls it.
        std::string segment = {};
    };
    std::vector<Assignment> defined_symbols;
    std::vector<SectionStart> section_starts;
    std::vector<Plugin> plugins;
    std::vector<std::string> undefined_symbols, required_symbols, wrapped_symbols, traced_symbols;
    std::vector<std::string> version_scripts, dynamic_lists, exported_symbols, export_lists, excluded_libraries;

    /// Unset: the target's usual loader. Empty: none.
    std::optional<std::string> interpreter;
    std::string soname;
    std::string init_symbol = "_init", fini_symbol = "_fini";
    std::vector<std::string> run_paths, auxiliary_filters, filters, auditors, dependency_auditors;
    /// `-rpath-link`: where to look first for the libraries that libraries need.
    std::vector<std::string> link_paths;
    /// Exports, or imports, that have no version get their library's name as one.
    bool default_version = false, default_imported_version = false;
    /// Variables, C++'s `new` and `delete`, and its type information count as being on the dynamic list.
    bool lists_data = false, lists_new = false, lists_type_info = false;
    /// The loader loads the library only once, even into several namespaces.
    bool is_unique = false;
    bool new_dynamic_tags = true;
    uint16_t spare_dynamic_tags = 0;
    /// More bits for DT_FLAGS and DT_FLAGS_1.
    uint32_t dynamic_flags = 0, dynamic_flags_1 = 0;
    bool gnu_hash = true, sysv_hash = true;
    bool export_dynamic = false;
    enum class Symbolic : uint8_t { none, functions, all } symbolic = Symbolic::none;
    /// Whether the loader looks for the weak symbols that nothing defines.
    bool dynamic_undefined_weak = true;
    /// It does so even for those that a program would take to be zero.
    bool looks_up_all_weak_names = false;
    bool bind_now = false;
    bool relro = true;
    bool pack_relative_relocations = false;
    bool copy_relocations = true;
    /// Whether a word that the loader replaces holds its link-time value, rather than zero.
    bool apply_dynamic_relocations = true;
    /// Whether an address that moves must have a whole word. If not, it is for the loader to see that it fits.
    bool check_moved_addresses = true;
    bool print_relative_relocations = false;
    /// Whether the loader may have to patch read-only sections. Unset: it may, with a warning.
    std::optional<bool> text_relocations;
    /// Unset: only if an input's `.note.GNU-stack` asks for it.
    std::optional<bool> executable_stack;
    bool warn_executable_stack = false, warn_writable_code = false;
    uint64_t stack_size = 0;

    /// What to do about a name that nothing defines. Unset: an error, except in a shared library.
    enum class Report : uint8_t { ignore, warning, error };
    std::optional<Report> unresolved;
    /// The same for the names that shared libraries need.
    std::optional<Report> unresolved_in_libraries;
    bool unresolved_are_warnings = false;
    Report orphans = Report::ignore;
    bool discard_orphans = false;
    /// Each orphan, and each input section that matches one of the patterns, gets an output section of its own.
    bool unique_orphans = false;
    std::vector<std::string> unique_sections;
    /// An input section that overflows its region goes to the next rule that matches it.
    bool non_contiguous_regions = false, warn_non_contiguous = false;
    /// An error that leaves the output whole, though perhaps wrong, is only a warning.
    bool writes_despite_errors = false;
    bool allow_multiple_definitions = false;
    /// Whether an object may define a name that `-R` gives too.
    bool addresses_may_repeat = true;
    std::vector<std::string> may_stay_undefined;
    bool allow_undefined_versions = true;
    bool warn_common = false;
    bool check_abi = true;
    bool check_overlaps = true;
    /// Gives common symbols their space in a relocatable output too.
    bool define_common = false;
    /// For those that stay common. Unset: as in the input.
    std::optional<SymbolType> common_type;
    /// In a relocatable output too, the members of groups become plain sections.
    bool dissolve_groups = false;
    /// A library leaves its common symbols undefined.
    bool inhibit_common = false;
    /// By alignment.
    enum class CommonOrder : uint8_t { input, descending, ascending } sort_common = CommonOrder::input;
    /// Of `__start_NAME` and `__stop_NAME`. With `-Ur`, a relocatable output defines them too.
    Visibility bounds_visibility = Visibility::non_preemptible;
    bool bounds_in_object = false;

    struct ProtectionRule {
        /// The output is marked even if an object is not.
        bool is_forced = false;
        Report if_missing = Report::ignore;
        /// The output is not marked even if all objects are.
        bool is_forbidden = false;
        /// An option has set `if_missing`.
        bool has_own_report = false;
    };
    /// In the order of Protection.
    ProtectionRule protections[6];
    /// The PLT is the one for IBT even in an output that is not marked.
    bool ibt_plt = false;
    bool mark_plt = false;
    /// More bits for the property that says which level of x86-64 the output needs.
    uint32_t x86_levels = 0;
    bool print_needed_x86_levels = false, print_used_x86_levels = false;
    /// Whether the output is marked as reaching other modules' symbols only through the GOT. Unset: if an object is.
    std::optional<bool> indirect_extern_access;
    /// The byte that an x86 call gets when it no longer goes through the GOT.
    struct CallPadding {
        uint8_t byte = 0x67;
        bool is_after = false;
    } call_padding;
    bool unwind_frames_for_plt = true;

    bool gc_sections = false;
    bool gc_keeps_exported = false;
    /// Whether a use of `__start_NAME` or `__stop_NAME` keeps the sections of that name.
    bool gc_keeps_bounded = true;
    /// Patterns for the symbols of which the report says why they are kept.
    std::vector<std::string> why_live;
    /// Which identical sections become one: those whose addresses are never compared, or also all other code.
    enum class Folding : uint8_t { none, safe, all } folding = Folding::none;
    /// Constant data is folded even if its address may be compared.
    bool folds_data = false, print_folded_sections = false;
    std::vector<std::string> unique_symbols;
    /// Lists the symbols whose sections go first.
    std::string symbol_order_file;
    bool warn_symbol_order = true;
    /// From 2 on, every string may share the end of another.
    unsigned optimisation = 0;
    bool relax = true, relax_global_pointer = true;
    /// Xtensa: shorten code even where that leaves a branch target across two words.
    bool relaxes_for_size = false;
    /// How much code shares a pool of veneers. If negative, no branch goes back to a pool. 1 is the target's own size.
    int64_t stub_group_size = 1;
    enum class PageEndFix : uint8_t { none, adr, veneer, either } fix_cortex_a53_843419 = PageEndFix::none;
    bool fix_cortex_a53_835769 = false;
    /// The loader signs the addresses that AArch64's PLT jumps to.
    bool signed_plt = false;
    struct Arm {
        enum class Bx : uint8_t { kept, moves, interworking } v4bx = Bx::kept;
        bool use_blx = false, fix_arm1176 = true, pic_veneers = false, entry_is_thumb = false;
        /// Unset: if the objects are for ARMv7-A.
        std::optional<bool> fix_cortex_a8;
        enum class LoadFix : uint8_t { none, long_loads, all } stm32l4_fix = LoadFix::none;
        /// How many later instructions can harm one of the VFP11's. 0 is no fix.
        uint8_t vfp11_distance = 0;
        bool warn_enum_size = true, warn_wchar_size = true;
        /// `import_library` lists only the entries to secure code.
        bool import_library_is_secure = false;
        std::string previous_import_library;
    } arm;
    bool target1_is_relative = false;
    /// `rel`, `abs` or `got-rel`. Empty: `rel` with a script, as on bare metal, and otherwise `got-rel`, as on Linux.
    std::string target2;
    bool merge_unwind_index = true;
    bool eh_frame_header = false;
    enum class SectionOrder : uint8_t { input, name, alignment } sort_sections = SectionOrder::input;

    /// 0 is the target's.
    uint64_t max_page_size = 0, common_page_size = 0;
    /// Whether code gets pages of its own. Unset: as is usual on the target.
    std::optional<bool> separate_code;
    /// `-n` and `-N`: segments are not aligned to pages, and with `-N` the code is writable.
    enum class Paging : uint8_t { paged, packed, packed_writable } paging = Paging::paged;

    enum class Strip : uint8_t { nothing, debug, all } strip = Strip::nothing;
    enum class Discard : uint8_t { nothing, temporaries, locals } discard = Discard::temporaries;
    /// Lists the only symbols that the output's table is to have.
    std::string retained_symbols_file;
    /// Each local symbol's name gets a number.
    bool unique_local_names = false;
    bool emit_relocations = false;
    bool gdb_index = false;
    DebugCompression compress_debug = DebugCompression::none;
    /// A hash of the output of this many bytes, or else the given bytes.
    unsigned build_id_size = 0;
    enum class Hash : uint8_t { quick, md5, sha1, sha256 } build_id_hash = Hash::quick;
    std::vector<uint8_t> build_id;
    std::string package_metadata;

    bool demangle = true;
    /// Reports for `LinkResult::report`.
    bool print_memory_usage = false, print_gc_sections = false, trace_files = false, cross_reference = false;
    bool print_script = false, print_times = false, map_lists_discarded = true, map_lists_locals = false;
};

struct LinkResult {
    Target target = host_target;
    /// The output, if it had no path.
    std::vector<uint8_t> bytes;
    uint64_t entry = 0;
    /// Whether the output needs a loader or a shared library.
    bool is_dynamic = false;
    /// For dependency files.
    std::vector<std::string> files_read;
    /// Text that the options asked for, for standard output. It is there after a failure too.
    std::string report;
};

/// Links, and records what goes wrong in `diagnostics`. After an error nothing is written. It does not throw Errors.
LinkResult link(const LinkOptions& options, Diagnostics& diagnostics);

/// Whether a link with `no_ceremony` would bring in libc: the program starts at `main`, or it needs a name that only a
/// shared library or libc can supply. Such a program must end by calling `exit`. False if the inputs cannot be read.
bool links_with_libc(const LinkOptions& options);

} // namespace tenon
