#include "arch/riscv/architecture.h"
#include "arch/riscv/attribute_tags.h"
#include "arch/riscv/link.h"
#include "link/input/attributes.h"

#include <algorithm>

namespace tenon::riscv {
namespace {

std::string abi_of_flags(const linker::Link& link, uint32_t flags) {
    constexpr std::string_view floats[] = {"", "f", "d", "q"};
    return fmt::format("{}{}{}", link.word_size == 8 ? "lp64" : "ilp32", flags & EF_RISCV_RVE ? "e" : "",
                       floats[(flags & EF_RISCV_FLOAT_ABI) >> 1]);
}

// An object of plain data passes no arguments.
void merge_flags(linker::Link& link) {
    const linker::File* first = nullptr;
    auto check = [&](const linker::File& file, uint32_t flags) {
        if (first && (flags ^ link.elf_flags) & (EF_RISCV_FLOAT_ABI | EF_RISCV_RVE) && link.options.check_abi)
            throw Error{{},
                        fmt::format("{} is for the {} ABI, but {} is for {}", file.name, abi_of_flags(link, flags),
                                    first->name, abi_of_flags(link, link.elf_flags)),
                        "compile all of them with the same `-mabi`"};
        first = first ? first : &file;
    };
    for (const linker::ObjectFile* file : link.objects) {
        if (std::any_of(file->sections.begin(), file->sections.end(),
                        [](const linker::InputSection& section) { return section.is_code() && section.size; })) {
            check(*file, file->object.flags);
            link.elf_flags |= file->object.flags;
        }
    }
    if (!first && !link.objects.empty())
        link.elf_flags = link.objects[0]->object.flags;
    for (const linker::SharedFile* file : link.libraries)
        if (first && file->needed && !file->is_trusted)
            check(*file, file->library.flags);
}

using linker::FileAttributes;

// An attribute on which all objects that have it must agree.
struct Convention {
    Tag tag;
    std::string_view what;
    /// A value that goes with any other, besides 0.
    uint64_t neutral = 0;
};

constexpr uint64_t atomics_for_either_mapping = 2, x3_is_global_pointer = 1;
constexpr Convention conventions[] = {{tag_stack_align, "a stack alignment of"},
                                      {tag_atomic_abi, "the atomic ABI", atomics_for_either_mapping},
                                      {tag_x3_usage, "the use of x3 numbered"}};

void merge_convention(linker::Link& link, const std::vector<FileAttributes>& all, const Convention& convention,
                      Attributes& merged) {
    const FileAttributes* first = nullptr;
    for (const FileAttributes& attributes : all) {
        uint64_t value = attributes.number(convention.tag);
        if (!value || value == convention.neutral)
            continue;
        first = first ? first : &attributes;
        if (value != first->number(convention.tag) && link.options.check_abi)
            fail({}, "{} is for {} {}, but {} is for {}", attributes.file->name, convention.what, value,
                 first->file->name, first->number(convention.tag));
    }
    if (first)
        merged[convention.tag].number = first->number(convention.tag);
}

void merge_privileged_version(linker::Link& link, const std::vector<FileAttributes>& all, Attributes& merged) {
    using Version = std::array<uint64_t, 3>;
    constexpr Tag tags[] = {tag_priv_spec, tag_priv_minor, tag_priv_revision};
    auto version_of = [&](const FileAttributes& one) {
        return Version{one.number(tags[0]), one.number(tags[1]), one.number(tags[2])};
    };
    auto text_of = [](Version version) { return fmt::format("{}.{}.{}", version[0], version[1], version[2]); };
    const FileAttributes& newest = *std::ranges::max_element(all, {}, version_of);
    auto older = std::ranges::find_if(all, [&](const FileAttributes& one) {
        return version_of(one) != Version{} && version_of(one) != version_of(newest);
    });
    if (older != all.end() && link.options.check_abi)
        link.report(
            LinkOptions::Report::warning,
            {{},
             fmt::format("{} is for version {} of the privileged specification, but {} is for {}", older->file->name,
                         text_of(version_of(*older)), newest.file->name, text_of(version_of(newest)))});
    for (Tag tag : tags)
        newest.number(tag) ? void(merged[tag].number = newest.number(tag)) : void(merged.erase(tag));
}

// The width of the registers and their number, as in `rv32e`.
std::string_view base_of(std::string_view architecture) { return architecture.substr(0, 5); }

} // namespace

void merge_link_attributes(linker::Link& link) {
    merge_flags(link);
    std::vector<FileAttributes> all = take_attributes(link, attribute_scheme);
    if (all.empty())
        return;
    Attributes merged;
    for (const FileAttributes& attributes : all) {
        for (const auto& [tag, value] : attributes.by_tag) {
            Attribute& kept = merged.try_emplace(tag, value).first->second;
            if (tag == tag_arch && base_of(kept.text) != base_of(value.text) && link.options.check_abi)
                fail({}, "{} is for {}, but the objects before it are for {}", attributes.file->name,
                     base_of(value.text), base_of(kept.text));
            if (tag == tag_arch && kept.text != value.text)
                kept.text = joined_architecture(kept.text, value.text);
            kept.number = std::max(kept.number, value.number);
        }
    }
    for (const Convention& convention : conventions)
        merge_convention(link, all, convention, merged);
    merge_privileged_version(link, all, merged);
    if (merged.contains(tag_x3_usage) && merged[tag_x3_usage].number > x3_is_global_pointer)
        link.options.relax_global_pointer = false;
    put_attributes(link, attribute_scheme, merged);
}

} // namespace tenon::riscv
