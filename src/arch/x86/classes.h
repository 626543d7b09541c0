// Which Class an operand is in.
#pragma once

#include "arch/x86/modifiers.h"
#include "support/bits.h"
#include "tenon/x86.h"

#include <array>

namespace tenon::x86 {

/// Beside its Class, a byte register says whether it is only reached with a REX prefix, or only without one.
inline constexpr unsigned class_bits = 0x3f, needs_rex = 0x40, forbids_rex = 0x80;

/// By the two bytes of a Register, each up to 31.
using RegisterClasses = std::array<uint8_t, 32 * 256>;
/// Outside 64-bit mode, and in it.
extern const RegisterClasses register_classes[2];

inline bool has_class(Register reg) { return !(load<uint16_t>(&reg) & 0xe0e0); }
inline unsigned register_class(Register reg, const RegisterClasses& classes) {
    return has_class(reg) ? classes[load<uint16_t>(&reg)] : unsigned{invalid_class};
}

/// Whether its class is `is_negative32`.
constexpr bool is_below_signed32(int64_t value) { return value < INT32_MIN && value > -0x100000000; }

constexpr Class constant_class(int64_t value) {
    if (fits_signed(value, 8)) [[likely]]
        return Class(is_positive7 + (value < 0) - (value == 1));
    if (value < 0)
        return value > -0x100             ? is_negative8
               : value > -0x10000         ? is_negative16
               : value >= INT32_MIN       ? is_negative31
               : is_below_signed32(value) ? is_negative32
                                          : is_wide;
    if (value <= 0xffff)
        return value <= 0xff ? is_positive8 : value < 0xff80 ? is_positive16 : is_wrapped16;
    return value <= INT32_MAX    ? is_positive31
           : value < 0xffffff80  ? is_positive32
           : value <= UINT32_MAX ? is_wrapped32
                                 : is_wide;
}

constexpr Class immediate_class(const Value& value) {
    return value.is_constant()                ? constant_class(value.constant)
           : is_wide_modifier(value.modifier) ? is_wide
           : value.modifier == at_size        ? is_size
                                              : is_symbolic;
}

constexpr bool is_vector(Register reg) { return reg.bank >= xmm_bank && reg.bank <= zmm_bank; }

} // namespace tenon::x86
