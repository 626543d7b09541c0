// The things that are linked: files, their sections and their symbols.
#pragma once

#include "object/elf/format.h"
#include "object/elf/reader.h"
#include "object/relocation.h"
#include "support/name_map.h"

#include <atomic>
#include <memory>

namespace tenon::linker {

struct Bytecode;
/// A flag of sections on ARM and AArch64: the code holds no data, so it need not be readable.
inline constexpr uint64_t execute_only = 0x20000000;

struct Link;
struct InputSection;
struct ObjectFile;
struct OutputSection;

/// Stands in for a section's bytes where the linker makes or edits them.
class Contents {
public:
    virtual ~Contents() = default;
    /// Where a byte of the input ends up.
    virtual uint64_t address_at(const InputSection& section, uint64_t offset) const;
    /// Writes all `section.size` bytes. It may run on any thread, and sees no other part of the output.
    virtual void write(Link& link, const InputSection& section, uint8_t* out) const = 0;
};

struct InputSection {
    enum class Role : uint8_t { plain, mergeable, unwind_frames, stack_frames };

    Object::Section* header = nullptr;
    ObjectFile* file = nullptr;
    OutputSection* output = nullptr;
    /// In the output.
    uint64_t size = 0;
    /// For each relocation, what the target decided about it: a veneer, or a shorter form. Null until it decides one.
    std::unique_ptr<uint32_t[]> notes;
    /// In a section that is not loaded, this is the offset in its output section.
    uint64_t address = 0;
    std::unique_ptr<Contents> contents;
    /// The script's pattern that took the section, from 1. An orphan has 0.
    uint32_t pattern = 0;
    Role role = Role::plain;
    bool live = false;
    /// For the collection of garbage, and then for folding.
    bool marked = false;
    /// A pattern in a KEEP matches it, though another may have taken it.
    bool kept = false;

    std::string_view name() const { return header->name; }
    bool has(uint64_t flag) const { return header->flags & flag; }
    bool is_code() const { return has(SectionFlag::code) && has(SectionFlag::allocated); }
    bool has_frames() const { return role == Role::unwind_frames || role == Role::stack_frames; }
    std::span<const uint8_t> bytes() const { return header->bytes; }
    std::span<const Object::Relocation> relocations() const { return header->relocations; }
    uint64_t address_at(uint64_t offset) const {
        return contents ? contents->address_at(*this, offset) : address + offset;
    }
};

inline uint64_t Contents::address_at(const InputSection& section, uint64_t offset) const {
    return section.address + offset;
}

/// Calls `visit` for each. They lie far apart, so each is fetched, and then its header, before its turn comes.
template <typename Visit>
void for_each_fetched(std::span<InputSection* const> sections, const Visit& visit) {
    constexpr size_t lead = 12;
    for (size_t i = 0, last = sections.size() - 1; i < sections.size(); ++i) {
        __builtin_prefetch(&sections[std::min(i + 2 * lead, last)]->header);
        __builtin_prefetch(&sections[std::min(i + 2 * lead, last)]->address);
        __builtin_prefetch(&sections[std::min(i + lead, last)]->header->alignment);
        visit(sections[i]);
    }
}

struct File {
    /// For messages: a path, or `archive(member)`.
    std::string name;
    bool is_shared = false;
};

struct Symbol {
    enum class Kind : uint8_t { undefined, shared, common, defined };
    /// What the relocations ask for.
    enum Needs : uint8_t {
        got = 1,
        plt = 2,
        /// A jump through the GOT entry that works from anywhere, and is not bound lazily.
        stub = 4,
        /// The program uses the address of something in a shared library directly: it gets a copy, or a PLT entry.
        fixed_address = 8,
        tls_ie = 16,
        tls_gd = 32,
        tls_desc = 64,
        dynamic_symbol = 128,
    };

    std::string_view name;
    /// Who defines it, or else the first to refer to it. Null for the script and the command line.
    File* file = nullptr;
    /// Null if it is absolute, or has no address.
    InputSection* section = nullptr;
    uint64_t value = 0;
    uint64_t size = 0;
    /// Its number in `file`'s symbols.
    uint32_t number = 0;
    /// An index into `Tables::slots`, or 0.
    uint32_t slots = 0;
    /// An entry of `.gnu.version`.
    uint16_t version = VER_NDX_GLOBAL;
    Kind kind = Kind::undefined;
    Binding binding : 4 = Binding::global;
    Visibility visibility : 4 = Visibility::normal;
    SymbolType type = SymbolType::none;
    uint8_t marks = 0;
    uint8_t needs = 0;

    /// An object, the script or the command line mentions it; and does so with no `weak`.
    bool used : 1 = false, used_strongly : 1 = false;
    /// It is on the list of names to search archives for.
    bool wanted : 1 = false;
    bool in_shared_library : 1 = false;
    bool set_by_script : 1 = false;
    bool exported : 1 = false;
    /// Only the loader knows which definition it is.
    bool preemptible : 1 = false;
    /// A COMDAT group with this signature has been kept.
    bool names_group : 1 = false;

    uint64_t address() const { return section ? section->address_at(value) : value; }
    /// A section's own symbol only has a meaning together with the addend, which may lie in another piece.
    uint64_t address(int64_t addend) const {
        if (!section || !section->contents)
            return (section ? section->address : 0) + value + addend;
        return type == SymbolType::section ? section->address_at(value + addend) : section->address_at(value) + addend;
    }
    bool is_defined() const { return kind >= Kind::common; }
    bool is_undefined() const { return kind == Kind::undefined; }
    /// Nothing defines it, and all references are weak.
    bool is_absent() const { return is_undefined() && !used_strongly; }
    bool is_discarded() const { return section && !section->live; }
    bool is_hidden() const { return visibility == Visibility::hidden || visibility == Visibility::internal; }

    /// Safe on any thread. Most calls find the bit set, and so leave the cache line alone.
    void need(uint8_t what) {
        std::atomic_ref<uint8_t> shared(needs);
        if ((shared.load(std::memory_order_relaxed) & what) != what)
            shared.fetch_or(what, std::memory_order_relaxed);
    }
};

/// A relocation for the loader.
struct DynamicRelocation {
    /// What is added to the addend. With `by_name`, nothing is: the loader looks the symbol up.
    enum class Base : uint8_t { by_name, nothing, address, resolver, tls_offset, tls_ie_entry };

    const InputSection* section;
    uint64_t offset;
    const Symbol* symbol;
    int64_t addend;
    uint32_t type;
    Base base;
};

/// An entry of the GOT that holds something else than the symbol's own value. Few programs have one.
struct AlteredEntry {
    const Symbol* symbol;
    Referent referent;
    int64_t addend = 0;
    bool is_negated = false;

    auto operator<=>(const AlteredEntry&) const = default;
};

struct ObjectFile : File {
    Object object;
    /// For a member, the archive's path and its own name. Otherwise, nothing and the path.
    std::string_view archive, member;
    /// For a member that a search took: the name that it was taken for, and who used that name. `fetched_by` is null
    /// for the script and the command line, and both are null under `--whole-archive`.
    const Symbol* fetched_for = nullptr;
    const File* fetched_by = nullptr;
    /// Its place among the link's objects.
    uint32_t order = 0;
    /// As in `object`.
    std::vector<InputSection> sections;
    std::vector<Symbol*> symbols;
    std::vector<Symbol> locals;
    /// The hashes of the global symbols' names.
    std::vector<uint32_t> hashes;
    /// Whether a name has a version, or a section's name starts with `.gnu.linkonce`. Few files do.
    bool has_versions = false, has_link_once = false;
    bool wants_executable_stack = false, uses_gnu_symbols = false, has_text_relocations = false;
    /// It stands for a program that `-R` names, which may define the same names as an object. The first one counts.
    bool has_only_addresses = false;
    bool has_bytecode = false, has_unloaded_groups = false;
    /// Set if it only stands in for an object that a compiler's plugin has claimed.
    const Bytecode* bytecode = nullptr;
    /// Its `.deplibs`.
    std::vector<std::string_view> libraries;
    /// Its `.deplibs.names`: the symbols that the source says those libraries define.
    std::vector<std::string_view> promised_names;
    std::vector<std::span<const uint8_t>> property_notes;
    std::vector<LinkWarning> warnings;
    std::vector<DynamicRelocation> dynamic_relocations;
    std::vector<AlteredEntry> altered_entries;
    /// Keeps tables that were rewritten.
    std::vector<std::shared_ptr<const void>> storage;

    template <typename T>
    std::span<const T> keep(std::vector<T> values) {
        auto kept = std::make_shared<std::vector<T>>(std::move(values));
        storage.push_back(kept);
        return *kept;
    }
};

struct SharedFile : File {
    SharedObject library;
    std::string soname;
    /// As in `library`.
    std::vector<Symbol*> symbols;
    std::vector<uint32_t> hashes;
    /// The output names it. One that is in the link without this is there for another library.
    bool needed = false;
    /// It is not installed, and is taken to define what is asked of it.
    bool is_trusted = false;
    /// Under `--copy-dt-needed-entries`: the objects may use the libraries that it needs.
    bool lends_its_needs = false;
    bool has_needs_loaded = false;
    /// A library that it needs is not here, and is taken to define whatever it lacks.
    bool has_unseen_needs = false;
    /// Under `--as-needed`: how large the link was when it last had no use for this library.
    size_t files_when_tried = 0;
    /// Keeps the names that `--wrap` made.
    std::vector<std::shared_ptr<const void>> storage;
    /// Made by the first `find`.
    std::optional<HashIndex> index;

    /// One of its symbols with this name for which `suits` holds, or null.
    template <typename Suits>
    const SharedObject::Symbol* find(std::string_view sought, const Suits& suits) {
        if (!index) {
            index.emplace().reserve(hashes.size() + 1);
            for (size_t i = 0; i < hashes.size(); ++i)
                index->claim(hashes[i], [](uint32_t) { return false; }) = i + 1;
        }
        uint32_t entry = index->find(hash_name(sought), [&](uint32_t at) {
            return library.symbols[at - 1].name == sought && suits(library.symbols[at - 1]);
        });
        return entry ? &library.symbols[entry - 1] : nullptr;
    }
};

} // namespace tenon::linker
