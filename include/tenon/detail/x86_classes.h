// Which Class a register or a constant is in. The assembler and the inline encoders share this.
#pragma once

#include "tenon/detail/x86_layout.h"
#include "tenon/x86.h"

#include <array>

namespace tenon::x86 {

/// Beside its Class, a byte register says whether it is only reached with a REX prefix, or only without one.
inline constexpr unsigned class_bits = 0x3f, needs_rex = 0x40, forbids_rex = 0x80;

/// By the two bytes of a Register, each up to 31.
using RegisterClasses = std::array<uint8_t, 32 * 256>;

constexpr RegisterClasses make_register_classes(bool wide) {
    RegisterClasses classes = {};
    auto set = [&](Bank bank, unsigned first, unsigned end, unsigned value) {
        for (unsigned number = first; number < end && (wide || number < 8 || bank == control_bank); ++number)
            classes[number << 8 | bank] = uint8_t(value);
    };
    // clang-format off
    set(gpr8, 0, 1, is_al);         set(gpr8, 1, 2, is_cl);      set(gpr8, 2, 4, is_r8);
    set(gpr8_high, 4, 8, is_r8 | forbids_rex);
    set(gpr16, 0, 16, is_r16);      set(gpr16, 0, 1, is_ax);     set(gpr16, 2, 3, is_dx);
    set(gpr32, 1, 16, is_r32);      set(gpr32, 0, 1, is_eax);
    set(x87_bank, 1, 8, is_st);     set(x87_bank, 0, 1, is_st0); set(mmx_bank, 0, 8, is_mm);
    set(xmm_bank, 0, 16, is_xmm);   set(xmm_bank, 16, 32, is_xmm_high);
    set(ymm_bank, 0, 16, is_ymm);   set(ymm_bank, 16, 32, is_ymm_high);
    set(zmm_bank, 0, 32, is_zmm);   set(mask_bank, 0, 8, is_mask);        set(bound_bank, 0, 4, is_bound);
    set(segment_bank, 0, 6, is_segment);  set(control_bank, 0, 16, is_control);
    set(debug_bank, 0, 16, is_debug);     set(test_bank, 0, 8, is_test);
    if (wide) {
        set(gpr8, 4, 16, is_r8 | needs_rex);  set(gpr64, 1, 16, is_r64);  set(gpr64, 0, 1, is_rax);
        set(tile_bank, 0, 8, is_tile);        set(gpr8_high, 0, 4, is_r8 | needs_rex);
    }
    // clang-format on
    return classes;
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

} // namespace tenon::x86
