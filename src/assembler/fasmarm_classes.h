// fasmarm's classes of instructions. The dialect's `processor` and `coprocessor` turn them on and off, and a target
// takes only the forms of those that are on.
#pragma once

#include "support/bits.h"
#include "support/error.h"
#include "support/scanner.h"

#include <charconv>

namespace tenon::fasmarm {

/// A bit for each class. From the first of each list on, they have the order of fasmarm's numbers.
using Classes = uint64_t;

// clang-format off
#define TENON_FASMARM_CLASSES(row)                                                                                     \
    row(cpu32_26bit) row(cpu32_v1) row(cpu32_v2) row(cpu32_a) row(cpu32_v3) row(cpu32_m) row(cpu32_v4) row(cpu32_v4t)  \
    row(cpu32_v5) row(cpu32_v5t) row(cpu32_e) row(cpu32_p) row(cpu32_j) row(cpu32_x) row(cpu32_v6) row(cpu32_v6t)      \
    row(cpu32_align) row(cpu32_k) row(cpu32_z) row(cpu32_6m) row(cpu32_7m) row(cpu32_t2) row(cpu32_v7) row(cpu32_sync) \
    row(cpu32_div) row(cpu32_t2ee) row(cpu32_mp) row(cpu32_ve) row(cpu32_v8) row(cpu32_crc)                            \
    row(cpu64_v8) row(cpu64_fp) row(cpu64_simd) row(cpu64_crc) row(cpu64_crypto)                                       \
    row(copro_fpa_v1) row(copro_fpa_v2) row(copro_maverick) row(copro_vfp_v1xd) row(copro_vfp_v1) row(copro_vfp_v2)    \
    row(copro_vfp_v3) row(copro_vfp_d32) row(copro_vfp_hp) row(copro_xscale) row(copro_iwmmxt_v1) row(copro_iwmmxt_v2) \
    row(copro_simd_int) row(copro_simd_float) row(copro_simd_hp) row(copro_vfp_v4) row(copro_simd_v2)                  \
    row(copro_simd_v8) row(copro_simd_crypto)
// clang-format on

#define TENON_NAME(name) #name,
inline constexpr std::string_view class_names[] = {TENON_FASMARM_CLASSES(TENON_NAME)};
#undef TENON_NAME
#define TENON_INDEX(name) name,
enum class ClassIndex { TENON_FASMARM_CLASSES(TENON_INDEX) };
#undef TENON_INDEX
#define TENON_BIT(name) inline constexpr Classes name = Classes{1} << int(ClassIndex::name);
TENON_FASMARM_CLASSES(TENON_BIT)
#undef TENON_BIT

inline constexpr Classes cpu32_all = cpu64_v8 - 1, cpu64_all = copro_fpa_v1 - cpu64_v8,
                         copro_all = low_mask(std::size(class_names)) - (copro_fpa_v1 - 1);
/// No class, but the mode that `thumbee` selects.
inline constexpr Classes in_thumb_ee = Classes{1} << 62;
/// Always on, for the instructions that are in no class.
inline constexpr Classes classless = Classes{1} << 63;

/// The directive by which the dialect tells the target. Its operand is the classes, in decimal.
inline constexpr std::string_view classes_directive = ".fasmarm_classes";

inline Classes read_classes(Scanner& operands) {
    Classes classes = 0;
    operands.at = std::from_chars(operands.location(), operands.end, classes).ptr;
    return classes | classless;
}

/// For tables that list mnemonics with blanks between them.
bool is_listed(std::string_view mnemonic, std::string_view list);

/// The error for an instruction that needs one of these classes.
Error missing_class(Span instruction, std::string_view mnemonic, Classes wanted);

} // namespace tenon::fasmarm
