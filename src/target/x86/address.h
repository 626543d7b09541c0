// Encodes memory operands of every shape.
#pragma once

#include "target/x86/write.h"

namespace tenon::x86 {

/// In bytes: what the registers say, or else a prefix, or else the mode. Throws if the registers make no address.
unsigned address_size_of(const Operand& memory, uint64_t flags, const Settings& settings);

struct AddressShape {
    unsigned size;
    /// For `add_shortest_displacement`.
    unsigned displacement_shift;
    /// The instruction's.
    uint64_t flags;
    bool needs_sib;
    /// Only the low 32 bits of the sum are used.
    bool wraps;
};

ModRM address_modrm(const Operand& memory, const AddressShape& shape, const Settings& settings);

/// The number of the segment register that the address uses without a prefix.
unsigned default_segment(const Operand& memory);

} // namespace tenon::x86
