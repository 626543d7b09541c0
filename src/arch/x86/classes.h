// Which Class an operand is in.
#pragma once

#include "arch/x86/modifiers.h"
#include "tenon/detail/x86_classes.h"

namespace tenon::x86 {

/// Outside 64-bit mode, and in it.
extern const RegisterClasses register_classes[2];

inline bool has_class(Register reg) { return !(load<uint16_t>(&reg) & 0xe0e0); }
inline unsigned register_class(Register reg, const RegisterClasses& classes) {
    return has_class(reg) ? classes[load<uint16_t>(&reg)] : unsigned{invalid_class};
}

constexpr Class immediate_class(const Value& value) {
    return value.is_constant()                ? constant_class(value.constant)
           : is_wide_modifier(value.modifier) ? is_wide
           : value.modifier == at_size        ? is_size
                                              : is_symbolic;
}

constexpr bool is_vector(Register reg) { return reg.bank >= xmm_bank && reg.bank <= zmm_bank; }

} // namespace tenon::x86
