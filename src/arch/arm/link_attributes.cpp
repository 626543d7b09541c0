// Merges the objects' build attributes, by the rules of the addenda to the ARM ABI.
#include "arch/arm/attribute_tags.h"
#include "arch/arm/link.h"
#include "link/input/attributes.h"

#include <algorithm>

namespace tenon::arm {
namespace {

using linker::FileAttributes;

namespace eabi {
// clang-format off
enum Architecture : uint8_t {
    v4t = 2, v5t, v6kz = 7, v6t2, v6k, v7, v6m, v6sm, v7em, v8a, v8r, v8m_base, v8m_main, v81m_main = 21, v9a,
};
// clang-format on
enum FloatArguments : uint8_t { in_core_registers, in_vfp_registers, either = 3 };
enum UseOfR9 : uint8_t { static_base = 1, unused = 3 };
constexpr uint64_t data_from_static_base = 2, old_multiprocessing_tag = 70;
constexpr std::string_view also_v6m = "\x06\x0b", also_v4t = "\x06\x02";
} // namespace eabi

bool is_v8m(uint64_t number) {
    return number == eabi::v8m_base || number == eabi::v8m_main || number == eabi::v81m_main;
}
bool is_microcontroller(uint64_t number) { return (number >= eabi::v6m && number <= eabi::v7em) || is_v8m(number); }

// The oldest architecture that runs the code of both. The numbers are in order of publication, not of power.
std::optional<uint64_t> common_architecture(uint64_t a, uint64_t b) {
    using namespace eabi;
    uint64_t older = std::min(a, b), newer = std::max(a, b);
    if (older == newer)
        return newer;
    if (is_v8m(newer)) {
        bool fits = newer == v8m_base ? older == v6m || older == v6sm : older == v7 || is_microcontroller(older);
        return fits ? std::optional(newer) : std::nullopt;
    }
    if (is_microcontroller(newer) && older < v4t)
        return std::nullopt;
    if ((newer == v6m || newer == v6sm) && older <= v7)
        return common_architecture(older, v6k);
    if (newer <= v6k && older >= v6kz)
        return older == v6t2 || newer == v6t2 ? v7 : v6kz;
    return newer == v8r && older == v8a ? older : newer;
}

// From version 3 on, an odd number has 32 registers and the next one has 16.
uint64_t common_float_unit(uint64_t a, uint64_t b) {
    uint64_t newer = std::max(a, b), older = std::min(a, b);
    return newer >= 4 && newer <= 8 && newer % 2 == 0 && older >= 3 && older % 2 ? newer - 1 : newer;
}

enum class Joining : uint8_t {
    lowest,
    /// 1 asks for more than 2.
    one_over_two,
    bits_of_any,
    /// All must agree, but for those with a value that does not care.
    same,
    same_or_warning,
};

struct TagRule {
    Tag tag;
    Joining joining;
    /// For messages. `indifferent` has a bit for each value that goes with any other.
    std::string_view subject = {}, values[3] = {};
    uint8_t indifferent = 0;
};

// clang-format off
constexpr TagRule tag_rules[] = {
    {Tag_ABI_PCS_R9_use,      Joining::same,            "use of r9", {"a plain register", "the static base", "the thread pointer"}, 0b1000},
    {Tag_ABI_FP_16bit_format, Joining::same,            "format of 16-bit floats", {"", "IEEE", "alternative"}, 0b1},
    {Tag_ABI_WMMX_args,       Joining::same,            "passing of iWMMXt arguments", {"core registers", "iWMMXt registers"}},
    {Tag_ABI_enum_size,       Joining::same_or_warning, "size of enums", {"", "as small as possible", "32 bits"}, 0b1001},
    {Tag_ABI_PCS_wchar_t,     Joining::same_or_warning, "size of wchar_t", {}, 0b1},
    {Tag_PCS_config,          Joining::same_or_warning, "platform", {}, 0b1},
    {Tag_ABI_PCS_RW_data,     Joining::lowest},       {Tag_ABI_PCS_RO_data,  Joining::lowest},
    {Tag_ABI_align_preserved, Joining::lowest},       {Tag_ABI_align_needed, Joining::one_over_two},
    {Tag_ABI_PCS_GOT_use,     Joining::one_over_two}, {Tag_ABI_FP_denormal,  Joining::one_over_two},
    {Tag_Virtualization_use,  Joining::bits_of_any},
};
constexpr Tag highest_wins[] = {
    Tag_ARM_ISA_use, Tag_THUMB_ISA_use, Tag_WMMX_arch, Tag_Advanced_SIMD_arch, Tag_ABI_FP_rounding, Tag_ABI_FP_exceptions,
    Tag_ABI_FP_user_exceptions, Tag_ABI_FP_number_model, Tag_CPU_unaligned_access, Tag_FP_HP_extension, Tag_MPextension_use,
    Tag_DSP_extension, Tag_MVE_arch, Tag_PAC_extension, Tag_BTI_extension, Tag_T2EE_use, Tag_BTI_use, Tag_PACRET_use,
};
// clang-format on
#define TENON_TAG_NUMBER(name, number) number,
constexpr uint8_t known_tags[] = {TENON_ARM_TAGS(TENON_TAG_NUMBER)};

bool divides_in_hardware(const FileAttributes& attributes) {
    uint64_t number = attributes.number(Tag_CPU_arch), profile = attributes.number(Tag_CPU_arch_profile);
    if (uint64_t use = attributes.number(Tag_DIV_use))
        return use > 1;
    return number >= eabi::v7em || (number == eabi::v7 && (profile == 'R' || profile == 'M'));
}

std::string text_of(const FileAttributes& attributes, uint64_t tag) {
    return attributes.by_tag.contains(tag) ? attributes.by_tag.at(tag).text : "";
}

class AttributeMerger {
public:
    AttributeMerger(linker::Link& link, const FileAttributes& first) : merged(first), link_(link) {}

    void add(const FileAttributes& next) {
        next_ = &next;
        join_architecture();
        join_profile();
        join_floats();
        for (const TagRule& rule : tag_rules)
            join(rule);
        for (Tag tag : highest_wins)
            set(tag, std::max(merged.number(tag), next.number(tag)));
        join_division();
        check_static_base();
        check_toolchain();
        if (text_of(merged, Tag_conformance) != text_of(next, Tag_conformance))
            merged.by_tag.erase(Tag_conformance);
        join_unknown();
    }

    FileAttributes merged;

private:
    void set(uint64_t tag, uint64_t number) {
        if (number == merged.number(tag))
            return;
        merged.by_tag[tag].number = number;
        sources_[tag] = next_->file;
    }

    std::string_view source_of(uint64_t tag) const {
        return (sources_.contains(tag) ? sources_.at(tag) : merged.file)->name;
    }

    void report(bool is_error, std::string message) {
        if (link_.options.check_abi)
            link_.report(is_error ? LinkOptions::Report::error : LinkOptions::Report::warning,
                         {{}, std::move(message), "compile all of them with the same options"});
    }

    template <typename Value>
    void report_clash(bool is_error, uint64_t tag, std::string_view subject, const Value& before, const Value& now) {
        report(is_error, fmt::format("{} and {} differ in the {}: {} against {}", source_of(tag), next_->file->name,
                                     subject, before, now));
    }

    void join_architecture() {
        // Code may say that it suits both ARMv4T and ARMv6-M. It then counts as whichever the other is nearer to.
        auto suits_both = [](const FileAttributes& attributes) {
            return attributes.number(Tag_CPU_arch) == eabi::v4t &&
                   text_of(attributes, Tag_also_compatible_with) == eabi::also_v6m;
        };
        auto as_seen_by = [&](const FileAttributes& own, const FileAttributes& other) -> uint64_t {
            return suits_both(own) && is_microcontroller(other.number(Tag_CPU_arch)) ? uint64_t{eabi::v6m}
                                                                                     : own.number(Tag_CPU_arch);
        };
        uint64_t before = merged.number(Tag_CPU_arch), now = next_->number(Tag_CPU_arch);
        std::optional<uint64_t> common = common_architecture(as_seen_by(merged, *next_), as_seen_by(*next_, merged));
        if (!suits_both(merged) || !suits_both(*next_))
            merged.by_tag.erase(Tag_also_compatible_with);
        if (!common)
            return report_clash(true, Tag_CPU_arch, "architecture, and no processor has both", name_of(before),
                                name_of(now));
        if (common == before)
            return;
        set(Tag_CPU_arch, *common);
        for (Tag tag : {Tag_CPU_raw_name, Tag_CPU_name})
            merged.by_tag[tag].text = common == now ? text_of(*next_, tag) : "";
        if (common != now)
            merged.by_tag[Tag_CPU_name].text = "ARM " + name_of(*common);
    }

    static std::string name_of(uint64_t architecture) {
        static constexpr std::string_view names[] = {"v3",
                                                     "v4",
                                                     "v4T",
                                                     "v5T",
                                                     "v5TE",
                                                     "v5TEJ",
                                                     "v6",
                                                     "v6KZ",
                                                     "v6T2",
                                                     "v6K",
                                                     "v7",
                                                     "v6-M",
                                                     "v6S-M",
                                                     "v7E-M",
                                                     "v8-A",
                                                     "v8-R",
                                                     "v8-M.baseline",
                                                     "v8-M.mainline",
                                                     "v8.1-A",
                                                     "v8.2-A",
                                                     "v8.3-A",
                                                     "v8.1-M.mainline",
                                                     "v9-A"};
        return architecture < std::size(names) ? std::string(names[architecture]) : std::to_string(architecture);
    }

    // `S` is A or R.
    void join_profile() {
        char before = char(merged.number(Tag_CPU_arch_profile)), now = char(next_->number(Tag_CPU_arch_profile));
        auto includes = [](char wide, char narrow) {
            return !wide || wide == narrow || (wide == 'S' && narrow != 'M');
        };
        if (now && includes(before, now))
            set(Tag_CPU_arch_profile, now);
        else if (!includes(now, before))
            report_clash(true, Tag_CPU_arch_profile, "profile of the architecture", before, now);
    }

    // `float_convention` reports a clash of the conventions.
    void join_floats() {
        if (!merged.number(Tag_ABI_FP_number_model) ||
            (next_->number(Tag_ABI_FP_number_model) && merged.number(Tag_ABI_VFP_args) == eabi::either))
            set(Tag_ABI_VFP_args, next_->number(Tag_ABI_VFP_args));
        if (!merged.number(Tag_FP_arch))
            set(Tag_ABI_HardFP_use, next_->number(Tag_ABI_HardFP_use));
        else if (next_->number(Tag_FP_arch) && merged.number(Tag_ABI_HardFP_use) != next_->number(Tag_ABI_HardFP_use))
            set(Tag_ABI_HardFP_use, 0);
        set(Tag_FP_arch, common_float_unit(merged.number(Tag_FP_arch), next_->number(Tag_FP_arch)));
    }

    void join(const TagRule& rule) {
        uint64_t before = merged.number(rule.tag), now = next_->number(rule.tag);
        switch (rule.joining) {
        case Joining::lowest: return set(rule.tag, std::min(before, now));
        case Joining::bits_of_any: return set(rule.tag, before | now);
        case Joining::one_over_two:
            return set(rule.tag, before + now == 3 && before && now ? 1 : std::max(before, now));
        default: break;
        }
        auto is_indifferent = [&](uint64_t value) { return value < 8 && rule.indifferent >> value & 1; };
        if (is_indifferent(before) && (now || !is_indifferent(now)))
            return set(rule.tag, now);
        bool is_wanted = (rule.tag != Tag_ABI_enum_size || link_.options.arm.warn_enum_size) &&
                         (rule.tag != Tag_ABI_PCS_wchar_t || link_.options.arm.warn_wchar_size);
        auto spell = [&](uint64_t value) {
            return value < 3 && !rule.values[value].empty() ? std::string(rule.values[value]) : std::to_string(value);
        };
        if (before != now && !is_indifferent(now) && is_wanted)
            report_clash(rule.joining == Joining::same, rule.tag, rule.subject, spell(before), spell(now));
    }

    // 0 leaves it to the architecture, 1 forbids it, and 2 asks for it.
    void join_division() {
        uint64_t before = merged.number(Tag_DIV_use), now = next_->number(Tag_DIV_use);
        if (now == 2 || (now == 1 && !divides_in_hardware(merged)) || (before == 1 && divides_in_hardware(*next_)))
            set(Tag_DIV_use, now);
    }

    void check_static_base() {
        uint64_t use = merged.number(Tag_ABI_PCS_R9_use);
        if (next_->number(Tag_ABI_PCS_RW_data) == eabi::data_from_static_base && use != eabi::static_base &&
            use != eabi::unused)
            report(true, fmt::format("{} finds its data through r9, which {} uses for something else",
                                     next_->file->name, source_of(Tag_ABI_PCS_R9_use)));
    }

    void check_toolchain() {
        auto spell = [](const FileAttributes& attributes) {
            return attributes.number(Tag_compatibility) ? fmt::format("`{}`", text_of(attributes, Tag_compatibility))
                                                        : "any";
        };
        if (next_->number(Tag_compatibility) && text_of(*next_, Tag_compatibility) != "gnu")
            report(true, fmt::format("{} can only be linked by the toolchain {}", next_->file->name, spell(*next_)));
        else if (merged.number(Tag_compatibility) != next_->number(Tag_compatibility) || spell(merged) != spell(*next_))
            report_clash(true, Tag_compatibility, "toolchain that they need", spell(merged), spell(*next_));
    }

    // The lower half of each 128 tags must be understood. One of the others is kept if all objects agree on it.
    void join_unknown() {
        auto is_unknown = [](uint64_t tag) { return !std::ranges::count(known_tags, tag); };
        for (const FileAttributes* attributes : {static_cast<const FileAttributes*>(&merged), next_})
            for (const auto& [tag, value] : attributes->by_tag)
                if (is_unknown(tag) && (value.number || !value.text.empty()) && reported_[tag]++ == 0)
                    report(tag % 128 < 64, fmt::format("{} has the build attribute {}, which tenon does not know",
                                                       attributes->file->name, tag));
        std::erase_if(merged.by_tag, [&](const auto& entry) {
            return is_unknown(entry.first) && (entry.second.number != next_->number(entry.first) ||
                                               entry.second.text != text_of(*next_, entry.first));
        });
    }

    linker::Link& link_;
    const FileAttributes* next_ = nullptr;
    /// The file that gave each value, if not the first.
    std::map<uint64_t, const linker::ObjectFile*> sources_;
    std::map<uint64_t, unsigned> reported_;
};

LinkFeatures features_of(const FileAttributes& merged, const LinkOptions::Arm& options) {
    using namespace eabi;
    uint64_t number = merged.number(Tag_CPU_arch), profile = merged.number(Tag_CPU_arch_profile),
             thumb = merged.number(Tag_THUMB_ISA_use);
    bool is_recent = number == v6t2 || number >= v7, is_small = number == v6m || number == v6sm;
    return {.loads_interwork = number >= v5t,
            // The ARM1176 can go astray at a `blx`, and code for any older architecture may run on one.
            .has_blx = options.use_blx || (options.fix_arm1176 ? is_recent : number >= v5t),
            .has_thumb2 = thumb < 3 ? thumb == 2 : is_recent && !is_small && number != v8m_base,
            .has_movw = is_recent && !is_small,
            .has_long_bl = is_recent,
            .has_arm_nop = is_recent || number == v6k,
            .is_thumb_only = profile ? profile == 'M' : is_microcontroller(number),
            .has_gateways = is_v8m(number),
            .may_be_cortex_a8 = number == v7 && (profile == 'A' || !profile)};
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
    for (FileAttributes& attributes : all) {
        if (auto old = attributes.by_tag.extract(eabi::old_multiprocessing_tag))
            attributes.by_tag[Tag_MPextension_use] = old.mapped();
        if (attributes.number(Tag_CPU_arch) == eabi::v6m &&
            text_of(attributes, Tag_also_compatible_with) == eabi::also_v4t) {
            attributes.by_tag[Tag_CPU_arch].number = eabi::v4t;
            attributes.by_tag[Tag_also_compatible_with].text = eabi::also_v6m;
        }
    }
    AttributeMerger merger(link, all.empty() ? FileAttributes() : all[0]);
    for (size_t i = 1; i < all.size(); ++i)
        merger.add(all[i]);
    FileAttributes& merged = merger.merged;
    uint32_t convention = float_convention(link, all);
    if (!convention)
        convention = merged.number(Tag_ABI_VFP_args) == eabi::in_vfp_registers || link.options.no_ceremony
                         ? EF_ARM_ABI_FLOAT_HARD
                         : EF_ARM_ABI_FLOAT_SOFT;
    link.elf_flags = EF_ARM_EABI_VER5 | (link.is_relocatable() ? 0 : convention);
    attribute_scheme.drop_defaults(merged.by_tag);
    put_attributes(link, attribute_scheme, merged.by_tag);
    return merged.by_tag.contains(Tag_CPU_arch) ? features_of(merged, link.options.arm) : LinkFeatures();
}

} // namespace tenon::arm
