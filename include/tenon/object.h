// A relocatable object in memory. It is what the assembler makes, and what files, the linker and the JIT start from.
// Types, flags and relocation numbers are ELF's, as in <elf.h>.
#pragma once

#include "tenon/target.h"

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tenon {

struct Object {
    /// Laid out like Elf64_Rela, so that a mapped file's table is used in place.
    /// On i386 and ARM the addend is in the section's bytes, and `addend` is 0.
    struct Relocation {
        uint64_t offset = 0;
        uint32_t type = 0;
        uint32_t symbol = 0;
        int64_t addend = 0;
    };

    struct Section {
        std::string_view name;
        uint32_t type = 0;
        /// With SHF_LINK_ORDER, the section that this one follows.
        uint32_t link = 0;
        uint64_t flags = 0;
        uint64_t alignment = 1;
        uint64_t entry_size = 0;
        /// Equal to `bytes.size()`, except for SHT_NOBITS, which has no bytes.
        uint64_t size = 0;
        std::span<const uint8_t> bytes;
        std::span<const Relocation> relocations;
        /// 0 until it is loaded.
        uint64_t address = 0;
        /// With SHF_GNU_MBIND, the kind of memory that it is for.
        uint32_t info = 0;
    };

    struct Symbol {
        static constexpr uint32_t undefined = 0, absolute = 0xfffffff1, common = 0xfffffff2, large_common = 0xffffff02;

        std::string_view name;
        /// The offset in its section. For a common symbol, the alignment.
        uint64_t value = 0;
        uint64_t size = 0;
        /// An index into `sections`, or one of the constants above.
        uint32_t section = undefined;
        uint8_t binding = 0;
        uint8_t type = 0;
        uint8_t other = 0;
    };

    struct Group {
        uint32_t signature = 0; ///< A symbol.
        bool comdat = false;
        std::vector<uint32_t> sections;
    };

    /// For messages: the file that this came from.
    std::string name;
    Target target = host_target;
    /// ELF's e_flags.
    uint32_t flags = 0;
    /// Entry 0 of `sections` and of `symbols` is empty, so that 0 means none. Entries of type SHT_NULL are ignored.
    std::vector<Section> sections;
    /// Local symbols come first.
    std::vector<Symbol> symbols;
    uint32_t first_global = 1;
    std::vector<Group> groups;
    /// Keeps alive what the views above point into.
    std::shared_ptr<const void> storage;
};

} // namespace tenon
