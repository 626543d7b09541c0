// Reads ELF files of either word size. Nothing in a file is trusted: a fault throws an Error that names the file.
#pragma once

#include "tenon/object.h"

#include <optional>
#include <span>
#include <string>

namespace tenon {

struct ElfIdentity {
    /// ET_REL, ET_EXEC or ET_DYN.
    uint16_t type = 0;
    /// Empty for a machine or byte order that tenon does not have.
    std::optional<Target> target;
};

/// Empty if the bytes do not start as an ELF file does.
std::optional<ElfIdentity> identify_elf(std::span<const uint8_t> bytes);

/// A relocatable object, with the file's own symbol numbers. It points into `bytes`, which must outlive it.
/// Symbol, string, relocation and group tables share one last entry of kind `none`. Compressed sections are expanded.
/// The relocations' offsets and symbols are not checked here, since most are never looked at.
Object read_elf_object(std::span<const uint8_t> bytes, std::string name);

/// What a section named `.gnu.warning` or `.gnu.warning.SYMBOL` wants the linker to say.
struct LinkWarning {
    static constexpr std::string_view section_name = ".gnu.warning";

    LinkWarning(std::string_view section, std::span<const uint8_t> bytes);

    /// Empty if it is about the whole file.
    std::string_view symbol;
    std::string_view text;
};

/// What a linker needs to know of a shared library. It points into the file's bytes.
struct SharedObject {
    struct Symbol {
        std::string_view name;
        /// Empty if it has none.
        std::string_view version;
        uint64_t value = 0;
        uint64_t size = 0;
        uint32_t alignment = 1;
        Binding binding = Binding::local;
        SymbolType type = SymbolType::none;
        Visibility visibility = Visibility::normal;
        uint8_t marks = 0;
        bool defined = false;
        /// Only a reference that names the version finds it.
        bool hidden_version = false;
        /// It has the library's oldest version, which the loader also gives to a reference that names none.
        bool has_first_version = false;
        /// These three and `alignment` are not worked out for functions.
        bool read_only = false, in_code = false, in_zeros = false;
    };

    Target target = host_target;
    uint32_t flags = 0;
    /// A position-independent executable has the same ELF type as a library.
    bool is_program = false;
    std::string_view soname;
    std::vector<std::string_view> needed;
    /// Lists with colons: DT_RUNPATH or else DT_RPATH, and DT_AUDIT.
    std::string_view run_path, auditors;
    std::vector<LinkWarning> warnings;
    /// The global ones.
    std::vector<Symbol> symbols;
};

SharedObject read_shared_object(std::span<const uint8_t> bytes, const std::string& name);
/// The same, but from the full symbol table, which any ELF file may have.
SharedObject read_program_symbols(std::span<const uint8_t> bytes, const std::string& name);

} // namespace tenon
