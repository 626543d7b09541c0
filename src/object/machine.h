// How ELF and the GNU tools name each target.
#pragma once

#include "tenon/target.h"

namespace tenon {

/// SHF_GNU_MBIND, which <elf.h> lacks.
inline constexpr uint64_t bound_to_memory = 0x01000000;

struct Machine {
    std::string_view name;
    std::string_view triple;
    uint16_t elf_machine;
    /// Whether relocations carry their addends (RELA), or the section's bytes do (REL).
    bool explicit_addends;
};

const Machine& machine_of(Target target);
std::optional<Target> target_of_elf(uint16_t elf_machine, bool is_64);

} // namespace tenon
