// The words that may come before a mnemonic.
#pragma once

#include "arch/x86/settings.h"

#include <span>

namespace tenon::x86 {

struct Prefix {
    std::string_view name;
    /// What it adds to `Instruction::flags`.
    uint64_t flags;
    /// A bit for each Syntax.
    uint8_t syntaxes = 15;
};

/// The name that GNU syntax prints for each comes first. The REX prefixes are not among them.
std::span<const Prefix> named_prefixes();

} // namespace tenon::x86
