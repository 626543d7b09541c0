// The state of one link, which the passes in passes.h fill in.
#pragma once

#include "link/global_symbols.h"
#include "link/link_target.h"
#include "link/script/script.h"
#include "link/workers.h"
#include "object/elf/records.h"

#include <functional>
#include <map>
#include <mutex>

namespace tenon::linker {

/// Where a symbol's entries are in the tables that the linker makes.
struct Slots {
    static constexpr uint32_t none = UINT32_MAX;

    Symbol* symbol = nullptr;
    /// Words of `.got`.
    uint32_t got = none, tls_ie = none, tls_gd = none, tls_desc = none, stub_got = none;
    uint32_t plt = none, stub = none;
    uint32_t dynamic_symbol = 0;
    /// An ifunc's symbol stands for its stub, and this is where it pointed before.
    InputSection* resolver_section = nullptr;
    uint64_t resolver_offset = 0;
};

/// Relocations for the loader that a script has set apart from the rest.
struct RelocationPart {
    InputSection* table;
    std::vector<DynamicRelocation> relocations = {};
};

/// The sections that the linker makes. All exist from the start, and those that stay empty are dropped.
struct Tables {
    InputSection *got, *got_plt, *plt, *second_plt, *stubs, *copies, *read_only_copies;
    InputSection *dynamic_relocations, *plt_relocations, *ifunc_relocations, *packed_relocations;
    InputSection *interpreter, *dynamic, *dynamic_symbols, *dynamic_names, *gnu_hash, *sysv_hash;
    InputSection *symbol_versions, *defined_versions, *needed_versions;
    InputSection *frame_index, *build_id;
    /// Null if there is no `.sframe`.
    InputSection* stack_frames;
    /// The last of the objects' unwind frames that are loaded, if any are.
    InputSection* last_frames;

    /// Entry 0 has nothing.
    std::vector<Slots> slots;
    uint32_t tls_module_slot;
    std::map<AlteredEntry, uint32_t> altered_entries;
    /// For `dynamic_relocations`, `plt_relocations`, `ifunc_relocations` and `packed_relocations`.
    std::vector<DynamicRelocation> at_load, for_plt, for_ifuncs, packed;
    std::vector<RelocationPart> parts_set_apart;
    size_t relative_count;
    std::atomic<bool> uses_got, uses_tls_module, uses_static_tls, has_text_relocations;
};

struct Segment {
    uint32_t type = PT_LOAD, flags = PF_R;
    std::vector<OutputSection*> sections = {};
    std::optional<uint64_t> load_address_given = {};
    uint64_t address = 0, load_address = 0, file_offset = 0, file_size = 0, memory_size = 0, alignment = 1;
    /// Instead of `sections`: one that is only in the file.
    const OutputSection* unloaded = nullptr;
};

/// A symbol for the start, end or size of an output section.
struct Boundary {
    enum class Part : uint8_t { start, end, size };

    Symbol* symbol;
    std::string_view section;
    Part part;
};

/// An entry of `.gnu.version_d`.
struct DefinedVersion {
    std::string_view name;
    std::vector<std::string_view> parents = {};
    /// It has no symbols, so a program may run without it.
    bool is_weak = false;
};

/// A message about a place in an input. Threads collect these, and they are sorted before they are shown.
struct PlacedError {
    const InputSection* section;
    uint64_t offset;
    std::string message, note = {};
    /// Instead of a message: the symbol that is missing.
    const Symbol* undefined = nullptr;
    bool is_warning = false;
};

/// What the hot loops want to know about a type of relocation.
struct RelocationPlan {
    const RelocationKind* kind = nullptr;
    bool adapted = false;
    /// 4 or 8 if the result is a plain little-endian word, and otherwise 0.
    uint8_t word_size = 0;
    /// The same, but only if the result is an address.
    uint8_t address_size = 0;
};

/// The values of `.note.gnu.property`, by type.
using Properties = std::map<uint32_t, uint64_t>;

class Inputs;
class Lto;

struct Link {
    Link(const LinkOptions& options, Diagnostics& diagnostics);
    ~Link();

    LinkOptions options;
    Diagnostics& diagnostics;
    LinkResult result;
    Workers workers;
    Arena text;

    std::unique_ptr<LinkTarget> target;
    std::vector<RelocationPlan> plans;
    unsigned word_size = 8;
    bool explicit_addends = true;
    uint32_t elf_flags = 0;
    /// If 64-bit code goes into a 32-bit file, the processor that its header names.
    std::optional<Target> narrow_machine;

    /// Null if there is no plugin.
    Lto* lto = nullptr;
    /// Link-time optimisation has ended this link, and starts another.
    bool is_abandoned = false;

    std::unique_ptr<Inputs> inputs;
    std::vector<ObjectFile*> objects;
    std::vector<SharedFile*> libraries;
    SymbolTable symbols;
    /// Those that the output defines, from number 2.
    std::vector<DefinedVersion> versions;
    /// The symbols that the collection of garbage starts from.
    std::vector<Symbol*> roots;
    /// For a section of a group that was dropped, the one that was kept. Only those that are not loaded are listed.
    std::vector<std::pair<const InputSection*, InputSection*>> replacements;
    /// The names in `LinkOptions::retained_symbols_file`.
    std::optional<NameMap<bool>> retained_symbols;
    /// Those in `LinkOptions::symbol_order_file`.
    std::vector<std::string_view> ordered_symbols;
    /// Where the program starts, unless that is given as a number.
    Symbol* entry = nullptr;
    /// It has a `.dynamic` section.
    bool is_dynamic = false;
    /// Names would be looked up in libc, but the target's is not installed.
    bool lacks_libc = false;
    std::vector<std::pair<const ObjectFile*, std::span<PlacedRange>>> watched_ranges;

    /// What the linker makes belongs to this file.
    ObjectFile own;
    std::deque<Object::Section> own_headers;
    std::deque<InputSection> own_sections;
    std::deque<Symbol> own_locals;
    Tables tables = {};
    Properties properties;
    /// Null if the output has no properties.
    InputSection* property_note = nullptr;

    Script script;
    /// Indexed by `InputSection::pattern`.
    std::vector<const SectionPattern*> patterns;
    /// Symbols of objects that the script assigns again, and what they were.
    NameMap<Symbol> overridden;
    std::vector<Boundary> boundaries;
    /// `_TLS_MODULE_BASE_`, if it is used.
    Symbol* tls_base = nullptr;
    /// In the script's order, with the empty ones.
    std::vector<OutputSection*> outputs;
    NameMap<OutputSection*> outputs_by_name;
    std::vector<Segment> segments;
    /// The ELF headers as something to load. Their size is 0 if they are not loaded.
    OutputSection headers;
    /// Where the script leaves room for them.
    std::optional<uint64_t> reserved_header;
    /// For the symbols that name the ELF header, and for those that are addresses before any section.
    InputSection header, nowhere;
    uint64_t header_size = 0;
    uint64_t relro_end = 0;
    /// The start of thread-local data, and the address that the thread pointer stands for.
    uint64_t tls_start = 0, thread_pointer = 0;

    std::mutex errors_mutex;
    std::vector<PlacedError> placed_errors;

    const TargetTraits& traits() const { return target->traits; }
    Target machine() const { return *options.target; }
    elf::Records records() const { return {narrow_machine ? 4 : word_size, explicit_addends}; }
    bool is_shared() const { return options.kind == LinkKind::shared; }
    bool is_relocatable() const { return options.kind == LinkKind::relocatable; }
    bool is_position_independent() const { return is_shared() || options.kind == LinkKind::pie; }
    bool leaves_teardown_behind() const;
    bool is_flat() const { return options.format != FileFormat::elf; }
    /// The user has said where things go, and so gets GNU ld's very bytes even where that takes longer.
    bool has_chosen_layout() const { return script.replaces_default || is_flat() || !options.section_starts.empty(); }
    uint64_t max_page_size() const {
        return options.max_page_size ? options.max_page_size
                                     : std::max(traits().max_page_size, options.common_page_size);
    }
    const RelocationKind& kind(uint32_t type) const { return (*traits().relocations)[type]; }

    const Slots& slots(const Symbol& symbol) const { return tables.slots[symbol.slots]; }
    Slots& add_slots(Symbol& symbol);
    uint64_t got_address() const {
        if (traits().got_starts_with_output && tables.got->output)
            return tables.got->output->address;
        return (traits().got_header ? tables.got : tables.got_plt)->address;
    }
    uint64_t got_word(uint32_t index) const { return tables.got->address + uint64_t{index} * word_size; }
    /// The address of a symbol's entry, whether it is altered or not.
    uint64_t got_entry(const AlteredEntry& entry) const;
    /// Where a call to the symbol goes.
    uint64_t call_address(const Symbol& symbol, int64_t addend = 0) const {
        return symbol.slots ? call_address_with_slots(symbol, addend) : symbol.address(addend);
    }
    /// The loader is told where each PLT entry is, so that it can make the jumps direct.
    bool has_marked_plt() const { return traits().marked_plt_jump && tables.plt->size; }
    bool is_called_through_table(const Symbol& symbol) const {
        return symbol.slots && (slots(symbol).plt != Slots::none || slots(symbol).stub != Slots::none);
    }

    /// Ends a step of `--perf`.
    void lap(std::string_view step) {
        if (workers.timing)
            workers.timing->lap(step);
    }

    using Writer = std::function<void(uint8_t* out)>;
    InputSection& make_section(std::string_view name, SectionKind type, uint64_t flags, uint64_t alignment);
    /// Gives one of the linker's sections its size, and the way to write it later.
    static void fill(InputSection& section, uint64_t size, Writer writer);
    static void fill(InputSection& section, std::span<const uint8_t> bytes);
    Symbol& make_local(std::string_view name, InputSection& section, uint64_t offset,
                       SymbolType type = SymbolType::none);

    /// The number by which a relocation in one of the linker's sections names a place.
    uint32_t number_place(InputSection& section, uint64_t offset);

    /// Safe on any thread.
    void report(PlacedError error);
    void report(LinkOptions::Report how, Error error);
    /// An error after which an output can still be written, if the user insists.
    void complain(Error error);

private:
    uint64_t call_address_with_slots(const Symbol& symbol, int64_t addend) const;
};

/// Calls `job` for each global symbol, on any thread.
template <typename Job>
void for_each_symbol(Link& link, const Job& job) {
    constexpr size_t symbols_per_job = 4096;
    const std::vector<Symbol*>& symbols = link.symbols.all();
    link.workers.run_in_ranges(symbols.size(), symbols_per_job, [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i)
            job(*symbols[i]);
    });
}

/// The global symbols for which `test` holds, in their order.
template <typename Test>
std::vector<Symbol*> symbols_where(Link& link, const Test& test) {
    constexpr size_t symbols_per_job = 4096;
    const std::vector<Symbol*>& symbols = link.symbols.all();
    return link.workers.gather<Symbol*>(
        (symbols.size() + symbols_per_job - 1) / symbols_per_job, [&](size_t job, auto& found) {
            for (size_t i = job * symbols_per_job; i < std::min(symbols.size(), (job + 1) * symbols_per_job); ++i)
                if (test(*symbols[i]))
                    found.push_back(symbols[i]);
        });
}

} // namespace tenon::linker
