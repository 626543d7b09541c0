// Writes an x86-64 instruction by its plan. The plan is a constant, so all that is left of this code in a program is
// the tests and stores that its operands' values call for.
#pragma once

#include "tenon/detail/field.h"
#include "tenon/detail/x64_operands.h"
#include "tenon/detail/x64_plan.h"
#include "tenon/detail/x86_bytes.h"

namespace tenon::x64::planning {

inline constexpr isa::Field rel8{INT8_MIN, INT8_MAX, 0xff}, rel32{INT32_MIN, INT32_MAX, 0xffffffff};

/// An operand's value, whatever its type.
struct Given {
    uint8_t number = 0;
    int64_t constant = 0;
    /// A label that is an operand by itself is in here too.
    Address address = {};
};

TENON_INLINE bool meets(const Demand& demand, Shape shape, const Given& given) {
    if (!demand.is_needed)
        return true;
    if (shape.kind == Shape::reg)
        return demand.allowed >> given.number & 1;
    if (demand.fixed != x86::OperandType::any)
        return given.constant == demand.fixed;
    return (demand.signed_width && fits_signed(given.constant, demand.signed_width)) ||
           (demand.allowed && demand.allowed >> x86::constant_class(given.constant) & 1);
}

TENON_INLINE x86::ModRM modrm_of(const Address& address, unsigned displacement_shift) {
    if (address.kind == Address::at_label) [[unlikely]]
        return {5, 5};
    x86::ModRM modrm =
        x86::based_modrm(address.base, address.kind == Address::indexed, address.index, address.scale_shift);
    x86::add_shortest_displacement(modrm, address.displacement, (address.base & 7) == 5, displacement_shift, 4);
    return modrm;
}

/// The bytes after an instruction's ModRM byte and address.
constexpr unsigned tail_size(const Choice& choice) {
    return choice.form.immediate_size + (choice.in_immediate != Form::absent) +
           bool(choice.form.flags & Form::ends_in_condition);
}

/// Gives the end of the instruction, or null if the values do not suit the choice. A label's field is left 0.
TENON_INLINE uint8_t* write(uint8_t* out, const Choice& choice, const Signature& signature, const Given* given,
                            unsigned condition) {
    const Form& form = choice.form;
    bool needs_rex = false, forbids_rex = false;
    unsigned count = signature.count;
#pragma GCC unroll 6
    for (unsigned i = 0; i < count; ++i) {
        Shape shape = signature.operands[i];
        if (!meets(choice.demands[i], shape, given[i]))
            return nullptr;
        needs_rex |= shape.kind == Shape::reg && shape.detail == x86::gpr8 && given[i].number >= 4;
        forbids_rex |= shape.kind == Shape::reg && shape.detail == x86::gpr8_high;
    }
    bool is_legacy = form.encoding == x86::Encoding::legacy;
    unsigned reg = form.reg == Form::absent ? 0 : given[form.reg].number;
    unsigned vvvv = form.vvvv == Form::absent ? 0 : given[form.vvvv].number;
    x86::ModRM modrm{0, 1};
    if (form.rm != Form::absent && signature.operands[form.rm].kind == Shape::memory)
        modrm = modrm_of(given[form.rm].address, is_legacy ? 0 : form.displacement_shift);
    else if (form.rm != Form::absent)
        modrm = x86::register_modrm(given[form.rm].number);

    if (form.operand_size == 2)
        *out++ = 0x66;
    if (is_legacy && form.prefix)
        *out++ = x86::mandatory_prefix(form);
    if (signature.prefix)
        *out++ = signature.prefix == x86::flag::lock ? 0xf0 : signature.prefix == x86::flag::rep ? 0xf3 : 0xf2;
    unsigned extension = form.w | modrm.extension | x86::reg_extension(reg);
    if (is_legacy && forbids_rex && (extension || needs_rex))
        return nullptr;
    out = is_legacy ? x86::put_if(out, form.w || extension || needs_rex, uint8_t(0x40 | extension))
          : form.encoding == x86::Encoding::evex ? x86::put_evex(out, form, extension, vvvv, unsigned{form.length} << 5)
                                                 : x86::put_vex(out, form, extension, vvvv, false);

    unsigned added = (form.flags & Form::adds_condition ? condition : 0) +
                     (form.flags & Form::has_modrm ? 0 : unsigned(modrm.bytes & 7));
    store<uint32_t>(out, form.opcode_bytes + (added << 8 * (form.opcode_size - 1)));
    out += form.opcode_size;
    if (form.flags & Form::has_modrm) {
        store<uint64_t>(out, modrm.bytes | form.modrm | (reg & 7) << 3);
        out += modrm.size;
    }
    if (form.immediate != Form::absent) {
        store<int64_t>(out, given[form.immediate].constant);
        out += form.flags & Form::relaxes ? 1 : form.immediate_size;
    }
    if (choice.in_immediate != Form::absent)
        *out++ = uint8_t(given[choice.in_immediate].number << 4);
    if (form.flags & Form::ends_in_condition)
        *out++ = uint8_t(condition);
    return out;
}

} // namespace tenon::x64::planning
