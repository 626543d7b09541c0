#include "link/input/properties.h"

#include "object/target_info.h"
#include "support/byte_reader.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::linker {
namespace {

enum class Merging : uint8_t { largest, present_in_any, bits_of_all, bits_of_any, bits_of_any_if_in_all };
enum class Architecture : uint8_t { any, x86, aarch64 };

struct PropertyRange {
    Architecture architecture;
    uint32_t first, last;
    Merging merging;
};
// A property of any other type is dropped, since nothing says whether it is true of the whole.
// clang-format off
constexpr PropertyRange property_ranges[] = {
    {Architecture::any,     GNU_PROPERTY_STACK_SIZE,           GNU_PROPERTY_STACK_SIZE,           Merging::largest},
    {Architecture::any,     GNU_PROPERTY_NO_COPY_ON_PROTECTED, GNU_PROPERTY_NO_COPY_ON_PROTECTED, Merging::present_in_any},
    {Architecture::any,     GNU_PROPERTY_UINT32_AND_LO,        GNU_PROPERTY_UINT32_AND_HI,        Merging::bits_of_all},
    {Architecture::any,     GNU_PROPERTY_UINT32_OR_LO,         GNU_PROPERTY_UINT32_OR_HI,         Merging::bits_of_any},
    {Architecture::x86,     0xc0000002,                        0xc0007fff,                        Merging::bits_of_all},
    {Architecture::x86,     0xc0008000,                        0xc000ffff,                        Merging::bits_of_any},
    {Architecture::x86,     0xc0010000,                        0xc0017fff,                        Merging::bits_of_any_if_in_all},
    {Architecture::aarch64, 0xc0000000,                        0xc0000000,                        Merging::bits_of_all},
};

struct ProtectionBit {
    std::string_view name;
    Architecture architecture;
    uint32_t type, bit;
};
// In the order of Protection.
constexpr ProtectionBit protection_bits[] = {
    {"IBT",   Architecture::x86,     GNU_PROPERTY_X86_FEATURE_1_AND,     GNU_PROPERTY_X86_FEATURE_1_IBT},
    {"SHSTK", Architecture::x86,     GNU_PROPERTY_X86_FEATURE_1_AND,     GNU_PROPERTY_X86_FEATURE_1_SHSTK},
    {"LAM_U48", Architecture::x86,   GNU_PROPERTY_X86_FEATURE_1_AND,     1 << 2},
    {"LAM_U57", Architecture::x86,   GNU_PROPERTY_X86_FEATURE_1_AND,     1 << 3},
    {"BTI",   Architecture::aarch64, GNU_PROPERTY_AARCH64_FEATURE_1_AND, GNU_PROPERTY_AARCH64_FEATURE_1_BTI},
    {"GCS",   Architecture::aarch64, GNU_PROPERTY_AARCH64_FEATURE_1_AND, 1 << 2},
};
// clang-format on

bool is_for(const Link& link, Architecture architecture) {
    uint16_t machine = info_of(link.machine()).elf_machine;
    return architecture == Architecture::any ||
           (architecture == Architecture::aarch64 ? machine == EM_AARCH64 : machine == EM_X86_64 || machine == EM_386);
}

std::optional<Merging> merging_of(const Link& link, uint32_t type) {
    for (const PropertyRange& range : property_ranges)
        if (type >= range.first && type <= range.last && is_for(link, range.architecture))
            return range.merging;
    return std::nullopt;
}

unsigned size_of_value(const Link& link, Merging merging) {
    return merging == Merging::largest ? link.word_size : merging == Merging::present_in_any ? 0 : 4;
}

bool has_bit(const Properties& properties, const ProtectionBit& protection) {
    auto found = properties.find(protection.type);
    return found != properties.end() && found->second & protection.bit;
}

// Says whether the list was sound.
bool read_property_list(const Link& link, ByteReader list, Properties& properties) {
    while (!list.at_end()) {
        uint64_t type = list.number(4), size = list.number(4);
        ByteReader value(list.take(align_up(size, link.word_size)));
        std::optional<Merging> merging = merging_of(link, type);
        if (merging && size != size_of_value(link, *merging))
            return false;
        if (merging)
            properties[type] |= value.number(size);
    }
    return !list.failed();
}

Properties properties_of(Link& link, const ObjectFile& file) {
    Properties properties;
    for (std::span<const uint8_t> section : file.property_notes) {
        for (ByteReader notes(section); !notes.at_end();) {
            uint64_t owner_size = notes.number(4), size = notes.number(4), type = notes.number(4);
            bool is_list = ByteReader(notes.take(align_up(owner_size, 4))).string() == ELF_NOTE_GNU &&
                           type == NT_GNU_PROPERTY_TYPE_0;
            ByteReader list(notes.take(align_up(size, link.word_size)));
            if (notes.failed() || (is_list && !read_property_list(link, list, properties))) {
                link.diagnostics.warning(
                    {{},
                     fmt::format("the `.note.gnu.property` of {} is corrupt, so it counts as absent", file.name),
                     fmt::format("each property is a type, a size and a value, padded to {} bytes", link.word_size)});
                return {};
            }
        }
    }
    return properties;
}

// On x86, to force a mark is to vouch for the objects that lack it.
void report_missing_protections(Link& link, const ObjectFile& file, const Properties& properties) {
    for (size_t i = 0; i < std::size(protection_bits); ++i) {
        const ProtectionBit& protection = protection_bits[i];
        const LinkOptions::ProtectionRule& rule = link.options.protections[i];
        if (rule.if_missing != LinkOptions::Report::ignore && is_for(link, protection.architecture) &&
            !has_bit(properties, protection) && !(rule.is_forced && protection.architecture == Architecture::x86))
            link.report(rule.if_missing, {{}, fmt::format("{} is not marked for {}", file.name, protection.name)});
    }
}

void report_x86_levels(Link& link, const ObjectFile& file, const Properties& properties) {
    constexpr std::string_view levels[] = {"baseline", "v2", "v3", "v4"};
    auto report = [&](uint32_t type, std::string_view how) {
        auto found = properties.find(type);
        std::string names;
        for (size_t i = 0; found != properties.end() && i < std::size(levels); ++i)
            if (found->second >> i & 1)
                append(names, "{}x86-64-{}", names.empty() ? "" : ", ", levels[i]);
        if (!names.empty())
            append(link.result.report, "{}: x86 ISA {}: {}\n", file.name, how, names);
    };
    if (link.options.print_needed_x86_levels)
        report(GNU_PROPERTY_X86_ISA_1_NEEDED, "needed");
    if (link.options.print_used_x86_levels)
        report(GNU_PROPERTY_X86_ISA_1_USED, "used");
}

// Code that asks the GOT for the symbols of other modules lets those bind their own directly, so nothing may be copied.
void settle_indirect_access(Link& link) {
    constexpr uint64_t bit = GNU_PROPERTY_1_NEEDED_INDIRECT_EXTERN_ACCESS;
    uint64_t& needed = link.properties[GNU_PROPERTY_1_NEEDED];
    bool is_indirect = link.options.indirect_extern_access.value_or(needed & bit);
    needed = is_indirect ? needed | bit : needed & ~bit;
    link.options.copy_relocations &= !is_indirect;
}

void join_properties(const Link& link, Properties& merged, const Properties& next, bool is_first) {
    auto must_be_in_all = [&](uint32_t type) {
        return merging_of(link, type) == Merging::bits_of_all ||
               merging_of(link, type) == Merging::bits_of_any_if_in_all;
    };
    std::erase_if(
        merged, [&](const auto& property) { return !next.contains(property.first) && must_be_in_all(property.first); });
    for (auto [type, value] : next) {
        if (!is_first && !merged.contains(type) && must_be_in_all(type))
            continue;
        uint64_t& kept = merged.try_emplace(type, value).first->second;
        Merging merging = *merging_of(link, type);
        kept = merging == Merging::largest       ? std::max(kept, value)
               : merging == Merging::bits_of_all ? kept & value
                                                 : kept | value;
    }
}

// Empty if there is nothing to say.
std::vector<uint8_t> property_note(const Link& link) {
    ByteBuffer list;
    for (auto [type, value] : link.properties) {
        Merging merging = *merging_of(link, type);
        if (!value && (merging == Merging::bits_of_all || merging == Merging::bits_of_any))
            continue;
        unsigned size = size_of_value(link, merging);
        list.put(type, 4);
        list.put(size, 4);
        list.put(value, align_up(size, link.word_size));
    }
    return list.size() ? elf::make_note(ELF_NOTE_GNU, NT_GNU_PROPERTY_TYPE_0, list.span()) : std::vector<uint8_t>();
}

} // namespace

void merge_properties(Link& link) {
    if (link.is_flat())
        return;
    for (const ObjectFile* file : link.objects) {
        Properties properties = properties_of(link, *file);
        report_missing_protections(link, *file, properties);
        report_x86_levels(link, *file, properties);
        join_properties(link, link.properties, properties, file == link.objects[0]);
    }
    for (size_t i = 0; i < std::size(protection_bits); ++i)
        if (link.options.protections[i].is_forced && is_for(link, protection_bits[i].architecture))
            link.properties[protection_bits[i].type] |= protection_bits[i].bit;
        else if (link.options.protections[i].is_forbidden && has_protection(link, Protection(i)))
            link.properties[protection_bits[i].type] &= ~protection_bits[i].bit;
    if (link.options.x86_levels && is_for(link, Architecture::x86))
        link.properties[GNU_PROPERTY_X86_ISA_1_NEEDED] |= link.options.x86_levels;
    settle_indirect_access(link);
    if (std::vector<uint8_t> note = property_note(link); !note.empty()) {
        link.property_note = &link.make_section(NOTE_GNU_PROPERTY_SECTION_NAME, SectionKind::note,
                                                SectionFlag::allocated, link.word_size);
        Link::fill(*link.property_note, note);
    }
}

bool has_protection(const Link& link, Protection protection) {
    return has_bit(link.properties, protection_bits[size_t(protection)]);
}

bool withdraw_protection(Link& link, Protection protection, std::string_view reason) {
    if (!has_protection(link, protection))
        return false;
    const ProtectionBit& row = protection_bits[size_t(protection)];
    link.properties[row.type] &= ~row.bit;
    Link::fill(*link.property_note, property_note(link));
    const LinkOptions::ProtectionRule& rule = link.options.protections[size_t(protection)];
    link.report(std::max(rule.if_missing, rule.is_forced ? LinkOptions::Report::warning : LinkOptions::Report::ignore),
                {{}, fmt::format("the output is not marked for {}, since {}", row.name, reason)});
    return true;
}

} // namespace tenon::linker
