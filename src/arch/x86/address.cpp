#include "arch/x86/address.h"

#include "arch/x86/registers.h"

namespace tenon::x86 {
namespace {

// 0 if the register cannot be part of an address.
unsigned bytes_as_address(Register reg) {
    if (reg.bank == pointer_bank || reg.bank == zero_index_bank)
        return reg.number > 1 ? 0 : 8 >> reg.number;
    return reg.number >= 32 ? 0 : reg.bank == gpr64 ? 8 : reg.bank == gpr32 ? 4 : reg.bank == gpr16 ? 2 : 0;
}

void check_address_registers(const Operand& memory, const Settings& settings) {
    Register base = memory.reg, index = memory.index;
    for (Register reg : {base, index})
        if (reg && !settings.in_64_bit_mode() && needs_64_bit_mode(reg))
            fail(memory.location, "`{}` exists only in 64-bit mode", register_name(reg));
    if (base && (!bytes_as_address(base) || base.bank == zero_index_bank))
        fail(memory.location, "`{}` cannot be the base of an address", register_name(base));
    if (!index)
        return;
    if (is_vector(index) ? index.number >= 32
                         : !bytes_as_address(index) || index.bank == pointer_bank || index.number == 4)
        fail(memory.location, "`{}` cannot be the index of an address", register_name(index));
    if (base.bank == pointer_bank)
        fail(memory.location, "an address that is relative to `{}` cannot have an index", register_name(base));
    if (base && (is_vector(index) ? base.bank == gpr16 : bytes_as_address(base) != bytes_as_address(index)))
        fail(memory.location, "`{}` and `{}` cannot be in one address, since their sizes differ", register_name(base),
             register_name(index));
    if (memory.shift > 3)
        fail(memory.location, "the scale of an index must be 1, 2, 4 or 8");
}

} // namespace

Value wrapped_displacement(const Operand& memory, const AddressShape& shape, const Settings& settings) {
    Value value = memory.value;
    if (!value.is_constant() || memory.flags & operand_flag::target_address)
        return value;
    unsigned width = shape.size == 2 ? 16 : 32;
    if (shape.size == 8 && !shape.wraps) {
        if (!memory.reg && !memory.index && !fits_signed(value.constant, 32))
            throw Error{memory.location,
                        fmt::format("the address {:#x} does not fit in the 32 bits that the processor sign-extends",
                                    uint64_t(value.constant)),
                        "move it into a register first"};
        check_range(memory.location, "the displacement", value.constant, INT32_MIN, INT32_MAX);
    } else {
        if (!settings.in_64_bit_mode() && fits_unsigned(value.constant, 32))
            value.constant = sign_extend(value.constant, 32);
        check_range(memory.location, "the displacement", value.constant, -int64_t(low_mask(width)), low_mask(width));
    }
    return sign_extend(value.constant, width);
}

ModRM modrm16(const Operand& memory, Value value, const AddressShape& shape, const Settings& settings) {
    constexpr unsigned b = 1 << bx.number, p = 1 << bp.number, s = 1 << si.number, d = 1 << di.number;
    constexpr unsigned pairs[] = {b | s, b | d, p | s, p | d, s, d, p, b};
    unsigned used = (memory.reg ? 1 << memory.reg.number : 0) + (memory.index ? 1 << memory.index.number : 0);
    ModRM modrm{6, 1};
    if (!used) {
        add_displacement(modrm, value, 2);
        return modrm;
    }
    for (modrm.bytes = 0; modrm.bytes < 8 && pairs[modrm.bytes] != used;)
        ++modrm.bytes;
    if (modrm.bytes == 8 || memory.reg == memory.index || (memory.index && memory.shift))
        fail(memory.location, "a 16-bit address is bx or bp, plus si or di, with no scale");
    add_displacement_to_base<Anything>(modrm, value, used == p, shape, settings);
    return modrm;
}

unsigned address_size_of(const Operand& memory, uint64_t flags, const Settings& settings) {
    check_address_registers(memory, settings);
    unsigned asked = flags & flag::a16 ? 2 : flags & flag::a32 ? 4 : 0;
    unsigned size = bytes_as_address(memory.reg ? memory.reg : memory.index);
    if (size && asked && size != asked)
        fail(memory.location, "a prefix asks for a {}-bit address, but its registers have {} bits", 8 * asked,
             8 * size);
    if (!size)
        size = asked ? asked : std::max(settings.mode_bytes(), memory.index ? 4u : 2u);
    if (size == 2 && settings.in_64_bit_mode())
        fail(memory.location, "64-bit mode has no 16-bit addresses");
    return size;
}

unsigned default_segment(const Operand& memory) {
    auto on_stack = [](Register reg) { return reg.bank >= gpr16 && reg.bank <= gpr64 && (reg.number | 1) == 5; };
    return on_stack(memory.reg) || memory.index == bp ? ss.number : ds.number;
}

} // namespace tenon::x86
