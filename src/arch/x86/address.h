// Encodes memory operands of every shape.
#pragma once

#include "arch/x86/patterns.h"
#include "support/error.h"
#include "tenon/detail/x86_bytes.h"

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

/// The displacement as the processor sees it, with the bits that it ignores taken off.
Value wrapped_displacement(const Operand& memory, const AddressShape& shape, const Settings& settings);
ModRM modrm16(const Operand& memory, Value value, const AddressShape& shape, const Settings& settings);

template <typename Pattern>
void add_displacement_to_base(ModRM& modrm, const Value& displacement, bool required, const AddressShape& shape,
                              const Settings& settings) {
    unsigned widest = !Pattern::is_usual && shape.size == 2 ? 2 : 4;
    static constexpr Value none;
    const Value& value = !Pattern::is_usual && displacement.modifier == at_tlscall ? none : displacement;
    if (shape.flags & (flag::disp16 | flag::disp32)) {
        modrm.bytes |= 0x80;
        return add_displacement(modrm, value, widest);
    }
    bool insists = shape.flags & flag::disp8 && !is_gnu(settings.syntax);
    if (insists && !value.is_constant()) {
        modrm.bytes |= 0x40;
        return add_displacement(modrm, value, 1);
    }
    add_shortest_displacement(modrm, value, required || shape.flags & flag::disp8, shape.displacement_shift, widest);
    if (insists && modrm.bytes & 0x80)
        fail({}, "the displacement {} does not fit in a byte", value.constant);
}

template <typename Pattern>
ModRM address_modrm(const Operand& memory, const AddressShape& shape, const Settings& settings) {
    Value value = Pattern::is_usual ? memory.value : wrapped_displacement(memory, shape, settings);
    if (!Pattern::is_usual && shape.size == 2)
        return modrm16(memory, value, shape, settings);
    Register base = memory.reg;
    bool real_index = memory.index && (Pattern::is_usual || memory.index.bank != zero_index_bank);
    unsigned index = real_index ? memory.index.number : 4, scale = memory.index ? memory.shift : 0;
    ModRM modrm{5, 1};
    if (base.bank == pointer_bank) {
        if (shape.needs_sib)
            fail(memory.location, "this instruction cannot have an address that is relative to `rip`");
        if (Pattern::flags_of(memory) & operand_flag::target_address)
            return {5, 5, 0, 4};
        add_displacement(modrm, value, 4);
    } else if (Pattern::is_usual || base) {
        modrm = based_modrm(Pattern::is_usual ? base.number : base.number & 15, memory.index || shape.needs_sib, index,
                            scale);
        add_displacement_to_base<Pattern>(modrm, value, (base.number & 7) == 5, shape, settings);
    } else {
        if (memory.index || shape.needs_sib || settings.in_64_bit_mode())
            modrm = based_modrm(5, true, index, scale);
        add_displacement(modrm, value, 4);
    }
    modrm.extension |= has_vector_index<Pattern>(memory) && index & 16 ? unsigned{high_index} : 0;
    if constexpr (!Pattern::is_usual)
        modrm.extension |=
            (is_apx_register(base) ? high_base : 0) | (is_apx_register(memory.index) ? high_general_index : 0);
    return modrm;
}

/// The number of the segment register that the address uses without a prefix.
unsigned default_segment(const Operand& memory);

} // namespace tenon::x86
