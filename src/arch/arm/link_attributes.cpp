#include "arch/arm/attribute_tags.h"
#include "arch/arm/link.h"
#include "link/input/attributes.h"

#include <algorithm>

namespace tenon::arm {
namespace {

using linker::FileAttributes;

namespace eabi {
enum Architecture : uint8_t { v5t = 3, v6t2 = 8, v6k, v7, v6m, v6sm, v7em, v8m_base = 16, v8m_main, v81m_main = 21 };
enum FloatArguments : uint8_t { in_core_registers, in_vfp_registers, either = 3 };
} // namespace eabi

// The numbers are in order of publication, and ARMv6-M came after ARMv7.
uint64_t rank_of_architecture(uint64_t number) {
    return number == eabi::v6m || number == eabi::v6sm ? 2 * eabi::v6k + 1 : 2 * number;
}

LinkFeatures features_of(const std::vector<FileAttributes>& all) {
    LinkFeatures features{false, false, false, false};
    bool is_known = false;
    for (const FileAttributes& attributes : all) {
        uint64_t number = attributes.number(Tag_CPU_arch);
        is_known |= attributes.by_tag.contains(Tag_CPU_arch);
        features.has_blx |= number >= eabi::v5t;
        features.has_movw |= number == eabi::v6t2 || number == eabi::v7 || number >= eabi::v7em;
        features.has_long_bl |= number == eabi::v6t2 || number >= eabi::v7;
        features.is_thumb_only |=
            attributes.number(Tag_CPU_arch_profile) == 'M' || number == eabi::v6m || number == eabi::v6sm;
    }
    return is_known ? features : LinkFeatures();
}

[[noreturn]] void refuse_float_clash(std::string_view hard, std::string_view soft) {
    throw Error{
        {},
        fmt::format("{} passes floating-point arguments in VFP registers (hard float), but {} does not", hard, soft),
        "compile all of them with the same `-mfloat-abi`"};
}

// Only code that uses floating point at all has a say. Gives one of e_flags, or 0.
uint32_t float_convention(const linker::Link& link, const std::vector<FileAttributes>& all) {
    const linker::File *hard = nullptr, *soft = nullptr;
    for (const FileAttributes& attributes : all) {
        uint64_t convention = attributes.number(Tag_ABI_VFP_args);
        if (attributes.number(Tag_ABI_FP_number_model) && convention != eabi::either)
            if (const linker::File*& first = convention == eabi::in_vfp_registers ? hard : soft; !first)
                first = attributes.file;
    }
    for (const linker::SharedFile* file : link.libraries) {
        hard = !hard && file->needed && file->library.flags & EF_ARM_ABI_FLOAT_HARD ? file : hard;
        soft = !soft && file->needed && file->library.flags & EF_ARM_ABI_FLOAT_SOFT ? file : soft;
    }
    if (hard && soft && link.options.check_abi)
        refuse_float_clash(hard->name, soft->name);
    return hard ? EF_ARM_ABI_FLOAT_HARD : soft ? EF_ARM_ABI_FLOAT_SOFT : 0;
}

// For nearly every tag, a higher number asks for more.
FileAttributes merged_attributes(const std::vector<FileAttributes>& all) {
    FileAttributes merged;
    for (const FileAttributes& attributes : all) {
        bool leads = merged.by_tag.empty() || rank_of_architecture(attributes.number(Tag_CPU_arch)) >
                                                  rank_of_architecture(merged.number(Tag_CPU_arch));
        if (leads) {
            merged.by_tag.erase(Tag_CPU_raw_name);
            merged.by_tag.erase(Tag_CPU_name);
        }
        for (const auto& [tag, value] : attributes.by_tag) {
            if (tag == Tag_compatibility || tag == Tag_nodefaults || tag == Tag_also_compatible_with ||
                tag == Tag_conformance)
                continue;
            if (tag <= Tag_CPU_arch) {
                if (leads)
                    merged.by_tag[tag] = value;
            } else if (auto [entry, is_new] = merged.by_tag.try_emplace(tag, value); !is_new) {
                uint64_t& number = entry->second.number;
                bool lower_wins = tag == Tag_ABI_align_preserved || tag == Tag_ABI_VFP_args;
                number = lower_wins ? std::min(number, value.number) : std::max(number, value.number);
            }
        }
    }
    return merged;
}

} // namespace

LinkFeatures merge_link_attributes(linker::Link& link) {
    for (const linker::ObjectFile* file : link.objects) {
        uint32_t version = EF_ARM_EABI_VERSION(file->object.flags);
        // Versions 4 and 5 differ only in what their flags can say.
        if (version && version < EF_ARM_EABI_VER4 && link.options.check_abi)
            fail({}, "{} is for version {} of the ARM EABI, and tenon links versions 4 and 5", file->name,
                 version >> 24);
    }
    std::vector<FileAttributes> all = take_attributes(link, attribute_scheme);
    FileAttributes merged = merged_attributes(all);
    uint32_t convention = float_convention(link, all);
    if (convention == EF_ARM_ABI_FLOAT_SOFT)
        merged.by_tag.erase(Tag_ABI_VFP_args);
    if (!convention)
        convention = merged.number(Tag_ABI_VFP_args) == eabi::in_vfp_registers || link.options.no_ceremony
                         ? EF_ARM_ABI_FLOAT_HARD
                         : EF_ARM_ABI_FLOAT_SOFT;
    link.elf_flags = EF_ARM_EABI_VER5 | (link.is_relocatable() ? 0 : convention);
    put_attributes(link, attribute_scheme, merged.by_tag);
    return features_of(all);
}

} // namespace tenon::arm
