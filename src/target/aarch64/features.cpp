#include "target/aarch64/features.h"

#include "support/text.h"

#include <bit>
#include <span>

namespace tenon::aarch64 {
namespace feature {
namespace {

struct NamedFeatures {
    std::string_view name;
    Features features;
    /// What an extension brings with it, and cannot do without.
    Features implies = 0;
};

constexpr Features with_simd = fp | simd, with_sve = with_simd | fp16 | compnum | sve, with_sve2 = with_sve | sve2,
                   crypto = aes | sha2;

// clang-format off
constexpr NamedFeatures extensions[] = {
    {"fp", fp}, {"simd", simd, fp}, {"crc", crc}, {"lse", lse}, {"pan", pan}, {"lor", lor}, {"ras", ras},
    {"rdma", rdma, with_simd}, {"fp16", fp16, fp}, {"fp16fml", fp16fml, fp | fp16}, {"profile", profile}, {"tme", tme},
    {"compnum", compnum, with_simd | fp16}, {"rcpc", rcpc}, {"dotprod", dotprod, with_simd},
    {"aes", aes, with_simd}, {"sha2", sha2, with_simd}, {"sha3", sha3, with_simd | sha2}, {"sm4", sm4, with_simd},
    {"sb", sb}, {"predres", predres}, {"rng", rng}, {"ssbs", ssbs}, {"memtag", memtag}, {"bf16", bf16, fp},
    {"i8mm", i8mm, with_simd}, {"ls64", ls64}, {"flagm", flagm}, {"pauth", pauth}, {"mops", mops}, {"hbc", hbc},
    {"cssc", cssc}, {"sve", sve, with_sve}, {"f32mm", f32mm, with_sve}, {"f64mm", f64mm, with_sve},
    {"sve2", sve2, with_sve}, {"sve2-aes", sve2_aes, with_sve2 | aes}, {"sve2-sha3", sve2_sha3, with_sve2 | sha2 | sha3},
    {"sve2-sm4", sve2_sm4, with_sve2 | sm4}, {"sve2-bitperm", sve2_bitperm, with_sve2},
    {"crypto", crypto, with_simd}, {"rdm", rdma, with_simd},
};

constexpr Features armv8_0 = default_features,
                   armv8_1 = armv8_0 | v8_1 | crc | lse | pan | lor | rdma,
                   armv8_2 = armv8_1 | v8_2 | ras,
                   armv8_3 = armv8_2 | v8_3 | pauth | rcpc | compnum,
                   armv8_4 = armv8_3 | v8_4 | dotprod | flagm | fp16fml,
                   armv8_5 = armv8_4 | v8_5 | sb | predres | ssbs,
                   armv8_6 = armv8_5 | v8_6 | bf16 | i8mm,
                   armv8_7 = armv8_6 | v8_7 | ls64,
                   armv8_8 = armv8_7 | v8_8 | mops | hbc,
                   armv8_r = (armv8_4 & ~lor) | v8_r,
                   armv9_0 = armv8_5 | with_sve2;

constexpr NamedFeatures architectures[] = {
    {"armv8-a", armv8_0}, {"armv8.1-a", armv8_1}, {"armv8.2-a", armv8_2}, {"armv8.3-a", armv8_3},
    {"armv8.4-a", armv8_4}, {"armv8.5-a", armv8_5}, {"armv8.6-a", armv8_6}, {"armv8.7-a", armv8_7},
    {"armv8.8-a", armv8_8}, {"armv8-r", armv8_r}, {"armv9-a", armv9_0}, {"armv9.1-a", armv9_0 | armv8_6},
    {"armv9.2-a", armv9_0 | armv8_7}, {"armv9.3-a", armv9_0 | armv8_8}, {"all", everything},
};

constexpr Features like_a53 = armv8_0 | crc, like_a55 = armv8_2 | rcpc | fp16 | dotprod,
                   like_a78 = like_a55 | ssbs | profile, like_a510 = armv9_0 | bf16 | i8mm | memtag | sve2_bitperm;

constexpr NamedFeatures processors[] = {
    {"generic", armv8_0}, {"all", everything},
    {"cortex-a34", like_a53}, {"cortex-a35", like_a53}, {"cortex-a53", like_a53}, {"cortex-a57", like_a53},
    {"cortex-a72", like_a53}, {"cortex-a73", like_a53}, {"cortex-a55", like_a55}, {"cortex-a75", like_a55},
    {"cortex-a76", like_a55}, {"cortex-a76ae", like_a55 | ssbs}, {"cortex-a77", like_a55 | ssbs},
    {"cortex-a65", like_a55 | ssbs}, {"cortex-a65ae", like_a55 | ssbs}, {"cortex-a78", like_a78},
    {"cortex-a78ae", like_a78}, {"cortex-a78c", like_a78 | flagm | pauth}, {"cortex-x1", like_a78},
    {"cortex-a510", like_a510}, {"cortex-a710", like_a510}, {"cortex-x2", like_a510}, {"cortex-r82", armv8_r},
    {"ares", like_a55 | profile}, {"neoverse-n1", like_a55 | profile}, {"neoverse-e1", like_a55 | ssbs},
    {"neoverse-n2", like_a510 | rng}, {"neoverse-v1", armv8_4 | with_sve | profile | ssbs | rng | bf16 | i8mm},
    {"exynos-m1", like_a53 | crypto}, {"falkor", like_a53 | crypto | rdma}, {"qdf24xx", like_a53 | crypto | rdma},
    {"saphira", armv8_4 | crypto | profile}, {"thunderx", like_a53 | crypto}, {"vulcan", armv8_1 | crypto},
    {"xgene-1", armv8_0}, {"xgene1", armv8_0}, {"xgene2", like_a53},
};
// clang-format on

const NamedFeatures& find_named(std::span<const NamedFeatures> rows, std::string_view kind, std::string_view name,
                                Span location) {
    for (const NamedFeatures& row : rows)
        if (equal_ignoring_case(row.name, name))
            return row;
    NearestName nearest(name);
    for (const NamedFeatures& row : rows)
        nearest.consider(row.name);
    throw Error{location, fmt::format("unknown {} `{}`", kind, name), nearest.note()};
}

Features named_with_extensions(std::span<const NamedFeatures> rows, std::string_view kind, std::string_view text,
                               Span location) {
    size_t plus = text.find('+');
    Features features = find_named(rows, kind, trim(text.substr(0, plus)), location).features;
    return plus == text.npos ? features : with_extensions(features, text.substr(plus + 1), location);
}

} // namespace
} // namespace feature

Features architecture_features(std::string_view text, Span location) {
    return named_with_extensions(feature::architectures, "architecture", text, location);
}

Features processor_features(std::string_view text, Span location) {
    return named_with_extensions(feature::processors, "processor", text, location);
}

Features with_extensions(Features features, std::string_view names, Span location) {
    for (size_t plus = 0; plus != names.npos; names.remove_prefix(plus + 1)) {
        plus = names.find('+');
        std::string_view name = trim(names.substr(0, plus));
        bool removes = equal_ignoring_case(name.substr(0, 2), "no");
        const feature::NamedFeatures& chosen =
            find_named(feature::extensions, "extension", name.substr(removes ? 2 : 0), location);
        if (!removes) {
            features |= chosen.features | chosen.implies;
            continue;
        }
        features &= ~chosen.features;
        for (const feature::NamedFeatures& other : feature::extensions)
            if (other.implies & chosen.features)
                features &= ~other.features;
    }
    return features;
}

std::string architecture_text(Features features) {
    // GNU as has no `.arch all`, and Armv8-R has no instruction that Armv8.4 lacks.
    Features versions = feature::everything & ~(feature::v8_1 - 1) & ~(features & feature::v8_5 ? feature::v8_r : 0);
    const feature::NamedFeatures* base = feature::architectures;
    while (features & versions & ~base->features)
        ++base;
    std::string text(base->name);
    for (const feature::NamedFeatures& extension : feature::extensions)
        if (std::has_single_bit(extension.features) && features & extension.features & ~base->features) {
            append(text, "+{}", extension.name);
            features &= ~extension.features; // It may have a second name.
        }
    return text;
}

Error missing_feature(Span location, std::string_view what, Features missing) {
    Features wanted = std::bit_floor(missing);
    for (const feature::NamedFeatures& extension : feature::extensions)
        if (extension.features == wanted)
            return {location, fmt::format("{} needs the `{}` extension", what, extension.name),
                    fmt::format("enable it with `.arch_extension {0}`, or add `+{0}` to `-march`", extension.name)};
    const feature::NamedFeatures* oldest = feature::architectures;
    while (!(oldest->features & wanted))
        ++oldest;
    return {location, fmt::format("{} needs {}", what, oldest->name),
            fmt::format("select it with `.arch {0}` or `-march={0}`", oldest->name)};
}

} // namespace tenon::aarch64
