#include "dialect/fasm/classes.h"

#include "support/name_table.h"

namespace tenon::fasm {
namespace {

// A class's place in its list is its bit.
constexpr std::string_view processor_classes[] = {
    "cpu32_26bit", "cpu32_v1",  "cpu32_v2",    "cpu32_a",   "cpu32_v3",   "cpu32_m",   "cpu32_v4",
    "cpu32_v4t",   "cpu32_v5",  "cpu32_v5t",   "cpu32_e",   "cpu32_p",    "cpu32_j",   "cpu32_x",
    "cpu32_v6",    "cpu32_v6t", "cpu32_align", "cpu32_k",   "cpu32_z",    "cpu32_6m",  "cpu32_7m",
    "cpu32_t2",    "cpu32_v7",  "cpu32_sync",  "cpu32_div", "cpu32_t2ee", "cpu32_mp",  "cpu32_ve",
    "cpu32_v8",    "cpu32_crc", "cpu64_v8",    "cpu64_fp",  "cpu64_simd", "cpu64_crc", "cpu64_crypto"};
constexpr std::string_view coprocessor_classes[] = {
    "copro_fpa_v1",    "copro_fpa_v2",    "copro_maverick", "copro_vfp_v1xd",   "copro_vfp_v1",
    "copro_vfp_v2",    "copro_vfp_v3",    "copro_vfp_d32",  "copro_vfp_hp",     "copro_xscale",
    "copro_iwmmxt_v1", "copro_iwmmxt_v2", "copro_simd_int", "copro_simd_float", "copro_simd_hp",
    "copro_vfp_v4",    "copro_simd_v2",   "copro_simd_v8",  "copro_simd_crypto"};

constexpr uint64_t class_bits(std::string_view name, bool of_coprocessor = false) {
    if (equal_ignoring_case(name, of_coprocessor ? "copro_all" : "cpu32_all"))
        return of_coprocessor ? all_coprocessor_classes : all_32_bit_classes;
    if (!of_coprocessor && equal_ignoring_case(name, "cpu64_all"))
        return low_mask(std::size(processor_classes)) & ~all_32_bit_classes;
    std::span<const std::string_view> names = processor_classes;
    if (of_coprocessor)
        names = coprocessor_classes;
    for (size_t bit = 0; bit < names.size(); ++bit)
        if (equal_ignoring_case(name, names[bit]))
            return uint64_t{1} << bit;
    return 0;
}

constexpr uint64_t any_of(std::initializer_list<std::string_view> names) {
    uint64_t bits = 0;
    for (std::string_view name : names)
        bits |= class_bits(name, name.starts_with("copro"));
    return bits;
}

/// A name that the target knows, for sets of classes that have one of `first` and one of `second`.
struct ClassChoice {
    std::string_view name;
    uint64_t first, second = ~uint64_t{0};
};

// The first row that fits is taken. From Thumb-2 on, no choice of encoding depends on the architecture, and sources mix
// the classes of the A and M profiles.
constexpr ClassChoice architectures[] = {
    {"all", any_of({"cpu32_7m", "cpu32_t2", "cpu32_v7", "cpu32_sync", "cpu32_div", "cpu32_t2ee", "cpu32_mp", "cpu32_ve",
                    "cpu32_v8", "cpu32_crc"})},
    {"armv6kz", any_of({"cpu32_k"}), any_of({"cpu32_z"})},
    {"armv6k", any_of({"cpu32_k"})},
    {"armv6s-m", any_of({"cpu32_6m"})},
    {"armv6z", any_of({"cpu32_z"})},
    {"armv6", any_of({"cpu32_v6", "cpu32_v6t"})},
    {"armv5tej", any_of({"cpu32_j"})},
    {"armv5te", any_of({"cpu32_e", "cpu32_p", "cpu32_x"})},
    {"armv5t", any_of({"cpu32_v5", "cpu32_v5t"})},
    {"armv4t", any_of({"cpu32_v4t"})},
    {"armv4", any_of({"cpu32_v4"})},
    {"armv3m", any_of({"cpu32_m"})},
    {"armv3", any_of({"cpu32_26bit", "cpu32_v1", "cpu32_v2", "cpu32_a", "cpu32_v3"})},
};

constexpr uint64_t simd_classes = any_of({"copro_simd_int", "copro_simd_float", "copro_simd_hp", "copro_simd_v2"});
constexpr uint64_t d32_class = any_of({"copro_vfp_d32"});
constexpr ClassChoice floating_point_units[] = {
    {"all", any_of({"copro_simd_v8", "copro_simd_crypto"})},
    {"neon-vfpv4", simd_classes, any_of({"copro_vfp_v4", "copro_simd_v2"})},
    {"neon-fp16", simd_classes, any_of({"copro_vfp_hp", "copro_simd_hp"})},
    {"neon", simd_classes},
    {"vfpv4", any_of({"copro_vfp_v4"}), d32_class},
    {"vfpv4-d16", any_of({"copro_vfp_v4"})},
    {"vfpv3-fp16", any_of({"copro_vfp_hp"}), d32_class},
    {"vfpv3-d16-fp16", any_of({"copro_vfp_hp"})},
    {"vfpv3", d32_class},
    {"vfpv3-d16", any_of({"copro_vfp_v3"})},
    {"vfpv2", any_of({"copro_vfp_v1", "copro_vfp_v2"})},
    {"vfpxd", any_of({"copro_vfp_v1xd"})},
};

// Each is turned off unless its class is on.
constexpr ClassChoice arm_extensions[] = {{"noidiv", any_of({"cpu32_div", "cpu32_ve"})},
                                          {"nomp", any_of({"cpu32_mp"})},
                                          {"nosec", any_of({"cpu32_z", "cpu32_ve"})},
                                          {"novirt", any_of({"cpu32_ve"})},
                                          {"nocrc", any_of({"cpu32_crc"})}};
constexpr ClassChoice aarch64_extensions[] = {{"nofp", any_of({"cpu64_fp", "cpu64_simd", "cpu64_crypto"})},
                                              {"nosimd", any_of({"cpu64_simd", "cpu64_crypto"})},
                                              {"nocrc", any_of({"cpu64_crc"})},
                                              {"nocrypto", any_of({"cpu64_crypto"})}};

std::string_view choose(std::span<const ClassChoice> choices, uint64_t classes, std::string_view otherwise) {
    for (const ClassChoice& choice : choices)
        if ((classes & choice.first) && (classes & choice.second))
            return choice.name;
    return otherwise;
}

void remove_extensions(Assembler& as, std::span<const ClassChoice> extensions, uint64_t classes) {
    for (const ClassChoice& extension : extensions)
        if (!(classes & extension.first))
            as.target_directive(".arch_extension", extension.name);
}

} // namespace

bool is_class(const Cursor& tokens, bool of_coprocessor) { return class_bits(tokens.name().text(), of_coprocessor); }

uint64_t read_class(Cursor& tokens, bool of_coprocessor) {
    std::string_view name = tokens.expect(Token::word, "a class of instructions").text();
    if (uint64_t bits = class_bits(name, of_coprocessor))
        return bits;
    NearestName nearest(name);
    for (std::string_view known :
         of_coprocessor ? std::span<const std::string_view>(coprocessor_classes) : processor_classes)
        nearest.consider(known);
    throw Error{name, fmt::format("`{}` is not a class of {}processor instructions", name, of_coprocessor ? "co" : ""),
                nearest.note()};
}

void select_classes(Assembler& as, uint64_t processor, uint64_t coprocessor) {
    if (as.options.target == Target::aarch64) {
        as.target_directive(".arch", "armv8-a+crc+crypto"); // All that fasmarm has.
        if (processor & ~all_32_bit_classes)
            remove_extensions(as, aarch64_extensions, processor);
        return;
    }
    std::string_view architecture = choose(architectures, processor, "all");
    as.target_directive(".arch", architecture);
    if (architecture == "all")
        remove_extensions(as, arm_extensions, processor);
    as.target_directive(".fpu", choose(floating_point_units, coprocessor, "softvfp"));
}

} // namespace tenon::fasm
