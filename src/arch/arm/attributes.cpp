#include "arch/arm/attributes.h"

#include "arch/arm/attribute_tags.h"
#include "arch/statements.h"

#include <cstring>

namespace tenon::arm {
namespace {

#define TENON_ROW(name, number) {"Tag_" #name, Tag_##name},
constexpr std::pair<std::string_view, Tag> tag_names[] = {TENON_ARM_TAGS(TENON_ROW)};

uint64_t read_tag(AssemblerCore& as, Scanner& operands) {
    Scanner ahead = operands;
    std::string_view word = ahead.name();
    for (auto [name, tag] : tag_names) {
        if (name == word) {
            operands = ahead;
            return tag;
        }
    }
    return check_range(word, "a tag", as.read_constant(operands), Tag_CPU_raw_name, UINT32_MAX);
}

} // namespace

void BuildAttributes::read(AssemblerCore& as, Scanner& operands) {
    uint64_t tag = read_tag(as, operands);
    Attribute attribute;
    if (attribute_scheme.has_number(tag)) {
        operands.expect(',');
        attribute.number = uint32_t(as.read_constant(operands));
    }
    if (attribute_scheme.has_text(tag)) {
        operands.expect(',');
        attribute.text = as.reader->string(operands).c_str();
    }
    by_tag_[tag] = std::move(attribute);
}

void BuildAttributes::use_hard_float() { by_tag_[Tag_ABI_VFP_args] = {1}; }

void BuildAttributes::set_half_format(bool is_ieee) { by_tag_[Tag_ABI_FP_16bit_format] = {is_ieee ? 1u : 2u}; }

void BuildAttributes::describe_core(const Architecture& architecture, FeatureSet features) {
    using namespace feature;
    suggest(Tag_CPU_arch, details_of(architecture).number);
    suggest(Tag_CPU_arch_profile, details_of(architecture).profile);
    suggest(Tag_ARM_ISA_use, bool(features & a32));
    suggest(Tag_THUMB_ISA_use, !(features & thumb) ? 0 : features & cmse ? 3 : features & v6t2 ? 2 : 1);
    suggest(Tag_MPextension_use, bool(features & mp));
    suggest(Tag_DIV_use, features & a32_divide && !(architecture.all & v8) ? 2 : 0);
    suggest(Tag_DSP_extension, features & dsp && architecture.all & cmse);
    suggest(Tag_Virtualization_use, bool(features & security) + 2 * bool(features & virtualization));
}

void BuildAttributes::describe_fpu(FeatureSet features) {
    using namespace feature;
    suggest(Tag_MVE_arch, features & mve_fp ? 2 : bool(features & mve));
    suggest(Tag_WMMX_arch, features & iwmmxt2 ? 2 : bool(features & iwmmxt));
    if (!(features & vfp))
        return;
    unsigned version = features & fp8 ? 7 : features & fma ? 5 : features & (vfp3 | d32) ? 3 : features & vfp2 ? 2 : 1;
    suggest(Tag_FP_arch, version + (version > 2 && !(features & d32)));
    suggest(Tag_ABI_HardFP_use, !(features & dp));
    if (features & neon)
        suggest(Tag_Advanced_SIMD_arch, features & rdma ? 4 : features & fp8 ? 3 : features & fma ? 2 : 1);
    suggest(Tag_FP_HP_extension, features & half && version < 5);
}

void BuildAttributes::write(AssemblerCore& as, const Processor& processor, FeatureSet used) {
    using namespace feature;
    using sets::any_core;
    const Architecture* named = processor.architecture();
    if (named)
        by_tag_.try_emplace(Tag_CPU_name, Attribute{0, processor.name()});
    else if (as.options.preferences.whole_instruction_set && !(used & (m_profile | cmse | v8_1m)))
        used |= a32 | thumb | v6t2 | v7;
    if (named || used & any_core) {
        const Architecture& architecture = named ? *named : architecture_with(used);
        describe_core(claimed_architecture ? *claimed_architecture : architecture, named ? processor.features() : used);
    } else {
        suggest(Tag_ARM_ISA_use, 1);
        suggest(Tag_THUMB_ISA_use, 1);
    }
    FeatureSet linux_fpu = vfp | dp | vfp3 | d32.when(used.has_any(neon));
    describe_fpu(processor.has_every_fpu() ? used | linux_fpu : processor.features());
    add_attributes_section(as, attribute_scheme, by_tag_);
}

void update_architecture_note(AssemblerCore& as, FeatureSet features) {
    using namespace feature;
    // clang-format off
    constexpr struct { FeatureSet needs; std::string_view name; } names[] = {
        {iwmmxt2, "iWMMXt2"}, {iwmmxt, "iWMMXt"}, {xscale, "XScale"}, {maverick, "ep9312"}, {v5te, "armv5te"},
        {v6, "armv5te"}, {v5 | thumb, "armv5t"}, {v5, "armv5"}, {v4t, "armv4t"}, {v4, "armv4"}, {v3m, "armv3M"},
        {v3, "armv3"}, {swap, "armv2a"}, {v2, "armv2"}, {{}, "unknown"},
    };
    // clang-format on
    constexpr size_t owner_at = 12, name_at = 20;
    SectionId note = as.find_section({".note.gnu.arm.ident"});
    std::span<const uint8_t> bytes = note ? as.contents(note) : std::span<const uint8_t>();
    if (bytes.size() <= name_at || std::memcmp(&bytes[owner_at], "arch: ", sizeof "arch: ") != 0)
        return;
    std::string_view name = std::ranges::find_if(names, [&](auto row) { return features.has_all(row.needs); })->name;
    as.patch(note, name_at,
             {reinterpret_cast<const uint8_t*>(name.data()), std::min(name.size() + 1, bytes.size() - name_at)});
}

} // namespace tenon::arm
