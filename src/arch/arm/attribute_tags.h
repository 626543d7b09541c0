// The tags of `.ARM.attributes`, for the assembler and the linker.
#pragma once

#include "arch/arm/relocations.h"
#include "object/attributes.h"

namespace tenon::arm {

// clang-format off
#define TENON_ARM_TAGS(row)                                                                                            \
    row(CPU_raw_name, 4) row(CPU_name, 5) row(CPU_arch, 6) row(CPU_arch_profile, 7) row(ARM_ISA_use, 8)                \
    row(THUMB_ISA_use, 9) row(FP_arch, 10) row(VFP_arch, 10) row(WMMX_arch, 11) row(Advanced_SIMD_arch, 12)            \
    row(PCS_config, 13) row(ABI_PCS_R9_use, 14) row(ABI_PCS_RW_data, 15) row(ABI_PCS_RO_data, 16)                      \
    row(ABI_PCS_GOT_use, 17) row(ABI_PCS_wchar_t, 18) row(ABI_FP_rounding, 19) row(ABI_FP_denormal, 20)                \
    row(ABI_FP_exceptions, 21) row(ABI_FP_user_exceptions, 22) row(ABI_FP_number_model, 23)                            \
    row(ABI_align_needed, 24) row(ABI_align8_needed, 24) row(ABI_align_preserved, 25) row(ABI_align8_preserved, 25)    \
    row(ABI_enum_size, 26) row(ABI_HardFP_use, 27) row(ABI_VFP_args, 28) row(ABI_WMMX_args, 29)                        \
    row(ABI_optimization_goals, 30) row(ABI_FP_optimization_goals, 31) row(compatibility, 32)                          \
    row(CPU_unaligned_access, 34) row(FP_HP_extension, 36) row(VFP_HP_extension, 36) row(ABI_FP_16bit_format, 38)      \
    row(MPextension_use, 42) row(DIV_use, 44) row(DSP_extension, 46) row(MVE_arch, 48) row(PAC_extension, 50)          \
    row(BTI_extension, 52) row(nodefaults, 64) row(also_compatible_with, 65) row(T2EE_use, 66) row(conformance, 67)    \
    row(Virtualization_use, 68) row(BTI_use, 74) row(PACRET_use, 76)
// clang-format on

#define TENON_ENUMERATOR(name, number) Tag_##name = (number),
enum Tag : uint8_t { TENON_ARM_TAGS(TENON_ENUMERATOR) };

inline constexpr uint8_t leading_tags[] = {Tag_conformance, Tag_nodefaults};
inline constexpr AttributeScheme attribute_scheme{".ARM.attributes",
                                                  attributes_section,
                                                  "aeabi",
                                                  [](uint64_t tag) {
                                                      return tag == Tag_CPU_raw_name || tag == Tag_CPU_name ||
                                                             tag == Tag_compatibility || (tag > 32 && tag % 2);
                                                  },
                                                  Tag_nodefaults,
                                                  leading_tags};

} // namespace tenon::arm
