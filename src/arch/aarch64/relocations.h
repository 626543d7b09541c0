#pragma once

#include "object/relocation.h"

#include <elf.h>

// Newer than some versions of <elf.h>.
#ifndef R_AARCH64_PLT32
#define R_AARCH64_PLT32 314
#endif
#ifndef R_AARCH64_GOTPCREL32
#define R_AARCH64_GOTPCREL32 315
#endif
#ifndef SHT_AARCH64_ATTRIBUTES
#define SHT_AARCH64_ATTRIBUTES 0x70000003
#endif

namespace tenon::aarch64 {

/// The fixups that have no ELF type.
enum PrivateFixup : uint16_t {
    fixup_byte = RelocationTable::first_private_type,
    fixup_relative_byte,
    fixup_word, ///< Of `.inst`.
    /// An instruction with an operand that is known only after layout, and is encoded then.
    fixup_operand,
    fixup_compare_branch,
    fixup_signing_place, ///< The instruction that signed the return address.
};

} // namespace tenon::aarch64
