// What a processor can have. A form needs all the features that its row names.
#pragma once

#include <cstdint>
#include <string_view>

namespace tenon::arm {

using Features = __uint128_t;

// clang-format off
#define TENON_ARM_FEATURES(row)                                                                                        \
    /*  name            how messages call it                        the directive that turns it on */                  \
    row(a32,            "the A32 instruction set",                  ".thumb")                                          \
    row(thumb,          "the Thumb instruction set",                ".arch armv4t")                                    \
    row(v2,             "Armv2",                                    ".arch armv2")                                     \
    row(v3,             "Armv3",                                    ".arch armv3")                                     \
    row(v3m,            "Armv3M",                                   ".arch armv4")                                     \
    row(v4,             "Armv4",                                    ".arch armv4")                                     \
    row(v4t,            "Armv4T",                                   ".arch armv4t")                                    \
    row(v5,             "Armv5T",                                   ".arch armv5t")                                    \
    row(v5e,            "the DSP instructions of Armv5TE",          ".arch armv5te")                                   \
    row(v5te,           "Armv5TE",                                  ".arch armv5te")                                   \
    row(v5j,            "Armv5TEJ",                                 ".arch armv5tej")                                  \
    row(v6,             "Armv6",                                    ".arch armv6")                                     \
    row(v6k,            "Armv6K",                                   ".arch armv6k")                                    \
    row(v6t2,           "Armv6T2 (Thumb-2)",                        ".arch armv7-a")                                   \
    row(baseline,       "Armv6T2 (Thumb-2) or Armv8-M",             ".arch armv7-a")                                   \
    row(system,         "Armv6T2 (Thumb-2) or Armv6-M",             ".arch armv7-a")                                   \
    row(thumb_hints,    "Armv6K or Armv6-M",                        ".arch armv6k")                                    \
    row(coprocessors,   "A32 or Thumb-2",                           ".arch armv7-a")                                   \
    row(barriers,       "Armv7 or Armv6-M",                         ".arch armv7-a")                                   \
    row(v7,             "Armv7",                                    ".arch armv7-a")                                   \
    row(acquire,        "Armv8",                                    ".arch armv8-a")                                   \
    row(v8,             "Armv8-A",                                  ".arch armv8-a")                                   \
    row(not_m,          "the A or R profile",                       ".arch armv7-a")                                   \
    row(m_profile,      "the M profile",                            ".arch armv7-m")                                   \
    row(cmse,           "Armv8-M",                                  ".arch armv8-m.main")                              \
    row(swap,           "an architecture before Armv8",             ".arch armv7-a")                                   \
    row(dsp,            "the `dsp` extension",                      ".arch_extension dsp")                             \
    row(divide,         "the `idiv` extension",                     ".arch_extension idiv")                            \
    row(a32_divide,     "the `idiv` extension",                     ".arch_extension idiv")                            \
    row(mp,             "the `mp` extension",                       ".arch_extension mp")                              \
    row(security,       "the `sec` extension",                      ".arch_extension sec")                             \
    row(virtualization, "the `virt` extension",                     ".arch_extension virt")                            \
    row(crc,            "the `crc` extension",                      ".arch_extension crc")                             \
    row(pan,            "the `pan` extension",                      ".arch_extension pan")                             \
    row(ras,            "the `ras` extension",                      ".arch_extension ras")                             \
    row(sb,             "the `sb` extension",                       ".arch_extension sb")                              \
    row(predres,        "the `predres` extension",                  ".arch_extension predres")                         \
    row(v8r,            "Armv8-R",                                  ".arch armv8-r")                                   \
    row(v8_1m,          "Armv8.1-M",                                ".arch armv8.1-m.main")                            \
    row(pacbti,         "the `pacbti` extension",                   ".arch_extension pacbti")                          \
    /* These four choose between encodings, and hold only where the source names an architecture. */                   \
    row(low_add,        "Armv6T2 (Thumb-2) or Armv6-M",             ".arch armv7-a")                                   \
    row(before_v6,      "an architecture before Armv6",             ".arch armv5te")                                   \
    row(a32_nop,        "Armv6K",                                   ".arch armv6k")                                    \
    row(thumb_nop,      "Armv6T2 (Thumb-2)",                        ".arch armv7-a")                                   \
    /* From here on, the coprocessors. */                                                                              \
    row(vfp,            "VFP",                                      ".fpu vfpv3")                                      \
    row(neon,           "NEON",                                     ".fpu neon")                                       \
    row(dp,             "VFP with double precision",                ".fpu vfpv3-d16")                                  \
    row(vfp2,           "VFPv2",                                    ".fpu vfpv2")                                      \
    row(vfp3,           "VFPv3",                                    ".fpu vfpv3")                                      \
    row(d32,            "an FPU with 32 double registers",          ".fpu vfpv3")                                      \
    row(half,           "conversions of half precision",            ".fpu neon-fp16")                                  \
    row(fma,            "VFPv4",                                    ".fpu neon-vfpv4")                                 \
    row(fp8,            "the FPU of Armv8",                         ".fpu neon-fp-armv8")                              \
    row(crypto,         "the `crypto` extension",                   ".arch_extension crypto")                          \
    row(rdma,           "the `rdma` extension",                     ".arch_extension rdma")                            \
    row(fp16,           "the `fp16` extension",                     ".arch_extension fp16")                            \
    row(fp16fml,        "the `fp16fml` extension",                  ".arch_extension fp16fml")                         \
    row(dotprod,        "the `dotprod` extension",                  ".arch_extension dotprod")                         \
    row(complex,        "Armv8.3-A",                                ".arch armv8.3-a")                                 \
    row(bf16,           "the `bf16` extension",                     ".arch_extension bf16")                            \
    row(i8mm,           "the `i8mm` extension",                     ".arch_extension i8mm")                            \
    row(iwmmxt,         "iWMMXt",                                   ".arch_extension iwmmxt")                          \
    row(iwmmxt2,        "iWMMXt2",                                  ".arch_extension iwmmxt2")                         \
    /* No build attribute tells of the rest. */                                                                        \
    row(xscale,         "XScale",                                   ".arch_extension xscale")                          \
    row(maverick,       "Maverick",                                 ".arch_extension maverick")                        \
    row(fpa,            "FPA",                                      ".fpu fpa")                                        \
    row(fpa2,           "version 2 of FPA",                         ".fpu fpa")
// clang-format on

struct FeatureName {
    std::string_view name, description, directive;
};

#define TENON_NAME(name, description, directive) {#name, description, directive},
inline constexpr FeatureName feature_names[] = {TENON_ARM_FEATURES(TENON_NAME)};
#undef TENON_NAME

/// `features` must not be empty.
constexpr const FeatureName& first_feature(Features features) {
    const FeatureName* name = feature_names;
    for (; !(features & 1); features >>= 1)
        ++name;
    return *name;
}

namespace feature {
#define TENON_INDEX(name, description, directive) name,
enum class Index { TENON_ARM_FEATURES(TENON_INDEX) count };
#undef TENON_INDEX
#define TENON_BIT(name, description, directive) inline constexpr Features name = Features{1} << int(Index::name);
TENON_ARM_FEATURES(TENON_BIT)
#undef TENON_BIT

inline constexpr Features preferences = low_add | before_v6 | a32_nop | thumb_nop;
inline constexpr Features any_core = (vfp - 1) & ~preferences;
inline constexpr Features any_fpu = (Features{1} << int(Index::count)) - vfp;
/// The coprocessors from before VFP and NEON.
inline constexpr Features old_units = iwmmxt | iwmmxt2 | xscale | maverick | fpa | fpa2;

static_assert(int(Index::iwmmxt2) < 64, "the attributes come from `Encoder::features_used`, which has 64 bits");
} // namespace feature

} // namespace tenon::arm
