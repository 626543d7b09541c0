#include "target/x86/processors.h"

#include "support/text.h"

namespace tenon::x86 {
namespace {

// clang-format off
constexpr Processor processors[] = {
    {"i8086",      "",           "i8086", false},
    {"i186",       "i8086",      "i186", false},
    {"i286",       "i186",       "i286", false},
    {"i386",       "i286",       "i386", false},
    {"generic32",  "i386",       "", false},
    {"i486",       "i386",       "i486", false},
    {"iamcu",      "i486",       "i586", false},
    {"i586",       "i486",       "i586 387", false},
    {"pentium",    "i586",       "", false},
    {"i686",       "i586",       "i686 687 cmov fxsr", false},
    {"pentiumpro", "i686",       "nop", false},
    {"pentiumii",  "pentiumpro", "mmx", false},
    {"pentiumiii", "pentiumii",  "sse", false},
    {"pentium4",   "pentiumiii", "sse2 clflush"},
    {"generic64",  "pentium4",   "syscall long_mode"},
    {"prescott",   "pentium4",   "sse3"},
    {"nocona",     "prescott",   "cx16 syscall long_mode"},
    {"yonah",      "prescott",   "cx16"},
    {"core",       "prescott",   "cx16"},
    {"merom",      "nocona",     "ssse3"},
    {"core2",      "nocona",     "ssse3"},
    {"corei7",     "core2",      "sse4.2 rdtscp"},
    {"k6",         "i586",       "syscall mmx"},
    {"k6_2",       "k6",         "3dnow"},
    {"athlon",     "k6_2",       "i686 687 cmov fxsr nop 3dnowa"},
    {"k8",         "athlon",     "sse2 rdtscp clflush long_mode"},
    {"opteron",    "k8",         ""},
    {"sledgehammer", "k8",       ""},
    {"amdfam10",   "k8",         "sse4a abm"},
    {"btver1",     "generic64",  "ssse3 sse4a abm prfchw cx16 svme rdtscp"},
    {"btver2",     "btver1",     "bmi f16c aes pclmul movbe xsaveopt"},
    {"bdver1",     "generic64",  "xop abm lwp cx16 svme aes pclmul prfchw rdtscp"},
    {"bdver2",     "bdver1",     "fma bmi tbm f16c"},
    {"bdver3",     "bdver2",     "xsaveopt fsgsbase"},
    {"bdver4",     "bdver3",     "avx2 movbe bmi2 rdrnd mwaitx"},
    {"znver1",     "btver2",     "avx2 fma bmi2 fsgsbase rdrnd adx rdseed smap sha xsavec xsaves clflushopt clzero mwaitx"},
    {"znver2",     "znver1",     "clwb rdpid rdpru mcommit wbnoinvd sev_es"},
    {"znver3",     "znver2",     "invlpgb tlbsync vaes vpclmulqdq invpcid snp ospke"},
    {"znver4",     "znver3",     "avx512dq avx512ifma avx512cd avx512vl avx512_bf16 avx512vbmi avx512_vbmi2 avx512_vnni "
                                 "avx512_bitalg avx512_vpopcntdq gfni rmpquery"},
};

/// Names that stand for other extensions.
constexpr Feature bundles[] = {
    {"sse4", "sse4.2"}, {"abm", "lzcnt popcnt"}, {"tsx", "hle rtm"}, {"clmul", "pclmul"}, {"pacifica", "svme"},
    {"87", "8087"},     {"pku", "ospke"},
};

/// NASM's levels, each with what it adds to the one before. Those past the last take everything.
constexpr Feature nasm_levels[] = {
    {"8086", "i8086 8087"}, {"186", "i186"}, {"286", "i286 287"}, {"386", "i386 387"}, {"486", "i486"},
    {"586 pentium", "i586 mmx 3dnowa prfchw"}, {"686 ppro pentiumpro p2", "i686 687 cmov fxsr nop syscall"},
    {"p3 katmai", "sse"}, {"p4 willamette", "sse2 clflush vmx"}, {"prescott", "sse3"},
};
constexpr std::string_view open_levels = "x64 x86-64 ia64 ia-64 itanium itanic merced nehalem westmere sandybridge "
                                         "future any all default";
// clang-format on

template <typename Visit>
void for_each_word(std::string_view words, Visit visit) {
    while (!words.empty()) {
        size_t size = std::min(words.find(' '), words.size());
        visit(words.substr(0, size));
        words.remove_prefix(std::min(size + 1, words.size()));
    }
}

bool has_word(std::string_view words, std::string_view wanted) {
    bool found = false;
    for_each_word(words, [&](std::string_view word) { found |= word == wanted; });
    return found;
}

std::string_view unbundled(std::string_view name) {
    for (const Feature& bundle : bundles)
        if (bundle.name == name)
            return bundle.implies;
    return name;
}

// The named extensions and all that they build on, and perhaps all that they bring.
FeatureSet closure_of(std::string_view names, bool with_brought = true) {
    FeatureSet set;
    for_each_word(names, [&](std::string_view name) {
        if (int index = find_feature(name); index >= 0) {
            set |= closure_of(features[index].implies, with_brought).set(index);
            set |= closure_of(with_brought ? features[index].brings : "");
        } else if (unbundled(name) != name) {
            set |= closure_of(unbundled(name), with_brought);
        }
    });
    return set;
}

} // namespace

const Processor* find_processor(std::string_view name) {
    for (const Processor& processor : processors)
        if (processor.name == name)
            return &processor;
    return nullptr;
}

FeatureSet features_of(const Processor& processor) {
    FeatureSet own = closure_of(processor.extensions);
    return processor.parent.empty() ? own : own | features_of(*find_processor(processor.parent));
}

bool change_extension(FeatureSet& missing, std::string_view name) {
    if (FeatureSet added = closure_of(name); added.any()) {
        missing &= ~added;
        return true;
    }
    if (!name.starts_with("no") || closure_of(name.substr(2)).none())
        return false;
    for_each_word(name == "nosse4" ? "sse4.1" : unbundled(name.substr(2)), [&](std::string_view removed) {
        for (size_t i = 0; i < std::size(features); ++i)
            if (closure_of(features[i].name, false)[find_feature(removed)])
                missing.set(i);
    });
    return true;
}

bool set_nasm_level(FeatureSet& missing, std::string_view level) {
    FeatureSet present;
    for (const Feature& row : nasm_levels) {
        present |= closure_of(row.implies);
        if (has_word(row.name, level))
            return missing = ~present, true;
    }
    return has_word(open_levels, level) && (missing.reset(), true);
}

std::string suggest_architecture(std::string_view name) {
    NearestName nearest(name);
    for (const Processor& processor : processors)
        nearest.consider(processor.name);
    for (const Feature& feature : features)
        nearest.consider(feature.name);
    return nearest.note();
}

} // namespace tenon::x86
