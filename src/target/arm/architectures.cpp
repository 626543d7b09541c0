#include "target/arm/architectures.h"

#include "support/text.h"

#include <algorithm>

namespace tenon::arm {
namespace {

namespace sets {
using namespace feature;

constexpr Features vfpv2 = vfp | dp | vfp2, vfpv3xd = vfp | vfp3, vfpv3_d16 = vfpv2 | vfp3, vfpv3 = vfpv3_d16 | d32;
constexpr Features fpv4_sp = vfpv3xd | half | fma, vfpv4_d16 = vfpv3_d16 | fpv4_sp, vfpv4 = vfpv4_d16 | d32;
constexpr Features fpv5_sp = fpv4_sp | fp8, fpv5 = vfpv4_d16 | fp8, fpv8 = vfpv4 | fp8, neon8 = fpv8 | neon;

constexpr Features armv1 = a32 | not_m | before_v6, armv2 = armv1 | v2 | coprocessors, armv3 = armv2 | swap | v3;
constexpr Features armv4 = armv3 | v3m | v4, armv4t = armv4 | v4t | thumb;
constexpr Features armv5t = armv4t | v5, armv5te = armv5t | v5e | v5te;
constexpr Features armv6 = (armv5te | v5j | v6) & ~before_v6, armv6k = armv6 | v6k | thumb_hints | a32_nop;
constexpr Features thumb2 = v6t2 | baseline | system | thumb_hints | coprocessors | thumb_nop | low_add,
                   armv6t2 = armv6 | v6k | thumb2 | dsp;
constexpr Features armv7a = armv6k | armv6t2 | v7 | barriers, idiv = divide | a32_divide;
constexpr Features armv7ve = armv7a | idiv | mp | security | virtualization;
constexpr Features armv8 = (armv7ve | v8 | acquire) & ~swap, armv8_1 = armv8 | crc | pan | rdma,
                   armv8_2 = armv8_1 | ras;
constexpr Features armv8_3 = armv8_2 | complex, armv8_4 = armv8_3 | dotprod, armv8_5 = armv8_4 | sb | predres;
constexpr Features armv6m = thumb | v4t | v5 | v6 | system | thumb_hints | barriers | m_profile | low_add | a32_nop;
constexpr Features armv7 = armv6m | thumb2 | v5te | v7, armv7m = armv7 | divide;
constexpr Features armv8m_base = armv6m | baseline | divide | acquire | cmse, armv8m = armv8m_base | armv7m;

// In order of age, so that the first to have some features is the oldest.
// clang-format off
constexpr Architecture architectures[] = {
    // name         number profile  features                   fp          simd
    {"armv1",          0,  0,    armv1},
    {"armv2",          0,  0,    armv2},
    {"armv2a",         0,  0,    armv2 | swap},
    {"armv3",          0,  0,    armv3},
    {"armv3m",         0,  0,    armv3 | v3m},
    {"armv4",          1,  0,    armv4},
    {"armv4t",         2,  0,    armv4t},
    {"armv5t",         3,  0,    armv5t},
    {"armv5te",        4,  0,    armv5te,                      vfpv2},
    {"armv5tej",       5,  0,    armv5te | v5j,                vfpv2},
    {"armv6",          6,  0,    armv6,                        vfpv2},
    {"armv6k",         9,  0,    armv6k,                       vfpv2},
    {"armv6kz",        7,  0,    armv6k | security,            vfpv2},
    {"armv6t2",        8,  0,    armv6t2,                      vfpv2},
    {"armv6-m",        11, 'M',  armv6m},
    {"armv6s-m",       12, 'M',  armv6m},
    {"armv7-a",        10, 'A',  armv7a,                       vfpv3_d16,  vfpv3 | neon},
    {"armv7-m",        10, 'M',  armv7m},
    {"armv7e-m",       13, 'M',  armv7m | dsp,                 fpv4_sp},
    {"armv7-r",        10, 'R',  armv7a | divide,              vfpv3_d16},
    {"armv7ve",        10, 'A',  armv7ve,                      vfpv4_d16,  vfpv4 | neon},
    {"armv8-a",        14, 'A',  armv8,                        fpv8,       neon8},
    {"armv8-r",        15, 'R',  armv8 | v8r,                  fpv8,       neon8},
    {"armv8-m.base",   16, 'M',  armv8m_base},
    {"armv8-m.main",   17, 'M',  armv8m,                       fpv5_sp},
    {"armv8.1-m.main", 21, 'M',  armv8m | ras | v8_1m,         fpv5_sp | fp16},
    {"armv8.1-a",      14, 'A',  armv8_1,                      fpv8,       neon8},
    {"armv8.2-a",      14, 'A',  armv8_2,                      fpv8,       neon8},
    {"armv8.3-a",      14, 'A',  armv8_3,                      fpv8,       neon8},
    {"armv8.4-a",      14, 'A',  armv8_4,                      fpv8,       neon8},
    {"armv8.5-a",      14, 'A',  armv8_5,                      fpv8,       neon8},
    {"armv8.6-a",      14, 'A',  armv8_5 | bf16,               fpv8,       neon8},
    {"armv8.7-a",      14, 'A',  armv8_5 | bf16,               fpv8,       neon8},
    {"armv8.8-a",      14, 'A',  armv8_5 | bf16,               fpv8,       neon8},
    {"armv9-a",        22, 'A',  armv8_5,                      fpv8,       neon8},
    {"armv9.1-a",      22, 'A',  armv8_5 | bf16,               fpv8,       neon8},
    {"armv9.2-a",      22, 'A',  armv8_5 | bf16,               fpv8,       neon8},
    {"armv9.3-a",      22, 'A',  armv8_5 | bf16,               fpv8,       neon8},
    // Subsets and other spellings.
    {"armv2s",         0,  0,    armv2 | swap},
    {"armv4xm",        1,  0,    armv4 & ~v3m},
    {"armv4txm",       2,  0,    armv4t & ~v3m},
    {"armv5txm",       3,  0,    armv5t & ~v3m},
    {"armv5",          3,  0,    armv4 | v5 | v4t},
    {"armv5texp",      4,  0,    armv5t | v5e,                 vfpv2},
    {"armv6j",         6,  0,    armv6,                        vfpv2},
    {"armv6z",         7,  0,    armv6k | security,            vfpv2},
    {"armv6zk",        7,  0,    armv6k | security,            vfpv2},
    {"armv6kt2",       8,  0,    armv6t2 | armv6k,             vfpv2},
    {"armv6zt2",       8,  0,    armv6t2 | armv6k | security,  vfpv2},
    {"armv6kzt2",      8,  0,    armv6t2 | armv6k | security,  vfpv2},
    {"armv6zkt2",      8,  0,    armv6t2 | armv6k | security,  vfpv2},
    {"armv7",          10, 0,    armv7,                        vfpv3_d16},
    {"armv7a",         10, 'A',  armv7a,                       vfpv3_d16,  vfpv3 | neon},
    {"armv7r",         10, 'R',  armv7a | divide,              vfpv3_d16},
    {"armv7m",         10, 'M',  armv7m},
    {"xscale",         4,  0,    armv5te | xscale},
    {"iwmmxt",         4,  0,    armv5te | xscale | iwmmxt},
    {"iwmmxt2",        4,  0,    armv5te | xscale | iwmmxt | iwmmxt2},
};

/// Processors that are the same to an assembler, by their names with blanks between them.
struct CpuFamily {
    std::string_view names, architecture;
    Features extra = 0;
};

constexpr CpuFamily cpu_families[] = {
    {"arm1", "armv1"}, {"arm2", "armv2"}, {"arm250 arm3", "armv2a"},
    {"arm6 arm60 arm600 arm610 arm620 arm7 arm7d arm7di arm70 arm700 arm700i arm710 arm710c arm720 arm7100 arm7500 "
     "arm7500fe", "armv3"},
    {"arm7m arm7dm arm7dmi", "armv3m"},
    {"arm8 arm810 strongarm strongarm1 strongarm110 strongarm1100 strongarm1110 fa526 fa626", "armv4"},
    {"arm7t arm7tdmi arm7tdmi-s arm710t arm720t arm740t arm9 arm9tdmi arm920 arm920t arm922t arm940t", "armv4t"},
    {"ep9312", "armv4t", maverick},
    {"arm10t arm10tdmi arm1020t", "armv5t"},
    {"arm9e-r0 arm946e-r0 arm966e-r0", "armv5texp"},
    {"arm9e arm946e arm946e-s arm966e arm966e-s arm968e-s arm10e arm1020 arm1020e arm1022e fa606te fa616te fa626te "
     "fmp626 fa726te", "armv5te"},
    {"xscale i80200", "xscale"}, {"iwmmxt", "iwmmxt"}, {"iwmmxt2", "iwmmxt2"},
    {"arm926ej arm926ejs arm926ej-s arm1026ejs arm1026ej-s", "armv5tej"},
    {"arm1136js arm1136j-s arm1136jfs arm1136jf-s", "armv6"},
    {"mpcore mpcorenovfp", "armv6k"},
    {"arm1156t2-s arm1156t2f-s", "armv6t2"},
    {"arm1176jz-s arm1176jzf-s", "armv6kz"},
    {"cortex-a8", "armv7-a", security},
    {"cortex-a5 cortex-a9 marvell-pj4 marvell-whitney", "armv7-a", mp | security},
    {"cortex-a7 cortex-a12 cortex-a15 cortex-a17", "armv7ve"},
    {"cortex-a32 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 exynos-m1 xgene2", "armv8-a", crc},
    {"xgene1", "armv8-a"},
    {"cortex-a55 cortex-a75 cortex-a76 cortex-a76ae cortex-a77 cortex-a78 cortex-a78ae cortex-a78c cortex-x1 cortex-x1c "
     "ares neoverse-n1", "armv8.2-a", fp16 | dotprod},
    {"neoverse-v1", "armv8.4-a", fp16 | bf16 | i8mm},
    {"neoverse-n2", "armv8.5-a", fp16 | bf16 | i8mm},
    {"cortex-a710", "armv9-a", fp16 | bf16 | i8mm},
    {"cortex-r4 cortex-r4f", "armv7-r"},
    {"cortex-r5 cortex-r7 cortex-r8", "armv7-r", idiv},
    {"cortex-r52 cortex-r52plus", "armv8-r", crc},
    {"cortex-m0 cortex-m0plus cortex-m1", "armv6s-m"},
    {"cortex-m3", "armv7-m"},
    {"cortex-m4 cortex-m7", "armv7e-m"},
    {"cortex-m23", "armv8-m.base"},
    {"cortex-m33 cortex-m35p", "armv8-m.main", dsp},
    {"cortex-m55", "armv8.1-m.main", dsp},
};

struct Unit {
    std::string_view name;
    Features features;
    /// For an extension, what else it brings along. Its `no` form leaves that.
    Features implies = 0;
};

constexpr Unit fpus[] = {
    {"softvfp", 0}, {"softfpa", 0}, {"softvfp+vfp", vfpv2}, {"vfp", vfpv2}, {"vfp9", vfpv2}, {"vfp10", vfpv2},
    {"fpe", fpa}, {"fpe2", fpa}, {"fpe3", fpa | fpa2}, {"fpa", fpa | fpa2}, {"fpa10", fpa | fpa2}, {"fpa11", fpa | fpa2},
    {"arm7500fe", fpa | fpa2}, {"maverick", maverick}, {"vfp10-r0", vfp | dp}, {"arm1020t", vfp | dp},
    {"arm1020e", vfpv2}, {"arm1136jfs", vfpv2}, {"arm1136jf-s", vfpv2},
    {"vfpv2", vfpv2}, {"vfpxd", vfp}, {"vfp3", vfpv3}, {"vfpv3", vfpv3}, {"vfpv3-fp16", vfpv3 | half},
    {"vfpv3-d16", vfpv3_d16}, {"vfpv3-d16-fp16", vfpv3_d16 | half}, {"vfpv3xd", vfpv3xd},
    {"vfpv3xd-fp16", vfpv3xd | half}, {"vfpv4", vfpv4}, {"vfpv4-d16", vfpv4_d16}, {"fpv4-sp-d16", fpv4_sp},
    {"vfpv4-sp-d16", fpv4_sp}, {"fpv5-d16", fpv5}, {"fpv5", fpv5_sp}, {"fpv5-sp-d16", fpv5_sp}, {"fp-armv8", fpv8},
    {"neon", vfpv3 | neon}, {"neon-vfpv3", vfpv3 | neon}, {"neon-fp16", vfpv3 | neon | half},
    {"neon-vfpv4", vfpv4 | neon}, {"neon-fp-armv8", neon8}, {"neon-fp-armv8.1", neon8 | rdma},
    {"crypto-neon-fp-armv8", neon8 | crypto}, {"crypto-neon-fp-armv8.1", neon8 | crypto | rdma}, {"all", any_fpu},
};

constexpr Unit extensions[] = {
    {"idiv", idiv}, {"mp", mp}, {"sec", security}, {"virt", virtualization, idiv}, {"dsp", dsp}, {"crc", crc},
    {"pan", pan}, {"ras", ras}, {"sb", sb}, {"os", 0}, {"predres", predres}, {"pacbti", pacbti}, {"crypto", crypto, neon8}, {"rdma", rdma, neon8},
    {"dotprod", dotprod, neon8}, {"fp16", fp16, neon8}, {"fp16fml", fp16fml, neon8 | fp16}, {"bf16", bf16},
    {"i8mm", i8mm}, {"fp", any_fpu & ~old_units}, {"simd", neon | crypto}, {"fp.dp", dp | vfp2, fpv5}, {"fp.sp", vfpv3xd},
    {"xscale", xscale}, {"iwmmxt", iwmmxt}, {"iwmmxt2", iwmmxt2},
};
// clang-format on
} // namespace sets

template <typename Row, size_t count>
const Row* find_named(const Row (&rows)[count], std::string_view name) {
    auto found = std::find_if(rows, rows + count, [&](const Row& row) { return equal_ignoring_case(row.name, name); });
    return found == rows + count ? nullptr : found;
}

template <typename Row, size_t count>
const Row& require_named(const Row (&rows)[count], std::string_view name, std::string_view what) {
    if (const Row* row = find_named(rows, name))
        return *row;
    NearestName nearest(name);
    for (const Row& row : rows)
        nearest.consider(row.name);
    throw Error{name, fmt::format("unknown {} `{}`", what, name), nearest.note()};
}

std::string_view take_until(std::string_view& text, char separator) {
    std::string_view part = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(text.size(), part.size() + 1));
    return part;
}

std::string upper_case(std::string_view text) {
    std::string upper(text);
    for (char& letter : upper)
        letter = is_letter(letter) ? char(letter & ~0x20) : letter;
    return upper;
}

} // namespace

const Architecture& architecture_with(Features features) {
    // Optional extensions do not call for a later architecture.
    features &= feature::any_core & ~(feature::mp | feature::crc | feature::pan | feature::ras | feature::sb |
                                      feature::predres | feature::pacbti);
    for (const Architecture& architecture : sets::architectures)
        if (!(features & ~architecture.features))
            return architecture;
    return find_architecture(features & feature::v8_1m  ? "armv8.1-m.main"
                             : features & feature::cmse ? "armv8-m.main"
                                                        : "armv8-a");
}

const Architecture& find_architecture(std::string_view name) {
    return require_named(sets::architectures, name, "architecture");
}

void Processor::select(const Architecture& architecture, Features extra, std::string_view extensions) {
    architecture_ = &architecture;
    core_ = architecture.features | extra;
    while (!extensions.empty())
        select_extension(take_until(extensions, '+'));
}

void Processor::select_architecture(std::string_view text) {
    std::string_view name = take_until(text, '+');
    if (name == "all") {
        architecture_ = nullptr, core_ = feature::any_core, name_.clear();
        return;
    }
    select(find_architecture(name), 0, text);
    name_ = architecture_->name.starts_with("armv") ? upper_case(name.substr(4)) : name;
}

void Processor::select_cpu(std::string_view text) {
    std::string_view name = take_until(text, '+');
    if (name == "all")
        return select_architecture(name);
    NearestName nearest(name);
    for (const sets::CpuFamily& family : sets::cpu_families) {
        for (std::string_view names = family.names; !names.empty();) {
            std::string_view candidate = take_until(names, ' ');
            if (equal_ignoring_case(candidate, name)) {
                select(find_architecture(family.architecture), family.extra, text);
                name_ = candidate.starts_with("cortex") ? "Cortex" + upper_case(name.substr(6)) : upper_case(name);
                return;
            }
            nearest.consider(candidate);
        }
    }
    throw Error{name, fmt::format("unknown processor `{}`", name), nearest.note()};
}

void Processor::name_everything() {
    select(find_architecture("armv9-a"), feature::any_core & ~(feature::m_profile | feature::cmse), {});
    core_ &= ~feature::any_fpu;
    name_ = "all";
}

void Processor::add_fpu(std::string_view name) {
    const sets::Unit& unit = require_named(sets::fpus, name, "floating-point unit");
    fpu_ = unit.features;
    has_fpa_doubles_ = unit.name == "softfpa" || (fpu_ && !(fpu_ & ~feature::old_units));
}

void Processor::select_fpu(std::string_view name) {
    add_fpu(name);
    // What the architecture itself adds to any unit stays.
    core_ &= ~(sets::neon8 | feature::crypto);
}

void Processor::reopen_stand_ins() {
    if (name_ == "8.6-A" && core_ & feature::fp16 && core_ & feature::i8mm)
        select_architecture("all");
    if (fpu_ == (sets::neon8 | feature::crypto | feature::rdma))
        select_fpu("all");
}

void Processor::select_extension(std::string_view name) {
    bool removes = name.starts_with("no");
    name.remove_prefix(removes ? 2 : 0);
    const sets::Unit* unit = find_named(sets::extensions, name) ? nullptr : find_named(sets::fpus, name);
    sets::Unit extension = unit ? *unit : require_named(sets::extensions, name, "extension");
    if (removes) {
        core_ &= ~extension.features, fpu_ &= ~extension.features;
        return;
    }
    if (extension.name == "fp" || extension.name == "simd") {
        const Architecture& base = architecture_ ? *architecture_ : find_architecture("armv8-a");
        extension.features = extension.name == "fp" ? base.fp : base.simd;
        if (!extension.features)
            fail(name, "{} has no extension `{}`", base.name, name);
    }
    core_ |= extension.features | extension.implies;
    if (core_ & feature::fp16 && core_ & feature::complex && core_ & feature::dotprod)
        core_ |= feature::fp16fml;
}

} // namespace tenon::arm
