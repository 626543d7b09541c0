#include "arch/riscv/attribute_tags.h"
#include "arch/riscv/link.h"
#include "link/input/attributes.h"
#include "support/text.h"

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

// Names the extensions of both, such as `rv64i2p1_m2p0_zicsr2p0`, in the canonical order.
std::string joined_architecture(std::string_view a, std::string_view b) {
    constexpr size_t prefix = std::string_view("rv64").size();
    auto place = [](char letter) { return std::string_view("iemafdqlcbkjtpvhzsx").find(letter); };
    std::map<std::tuple<size_t, size_t, std::string_view>, std::string_view> extensions;
    for (std::string_view rest : {a, b}) {
        for (rest.remove_prefix(std::min(prefix, rest.size())); !rest.empty();) {
            std::string_view word = rest.substr(0, rest.find('_'));
            rest.remove_prefix(std::min(word.size() + 1, rest.size()));
            std::string_view name = word.substr(0, word.find_last_not_of("0123456789") + 1);
            if (name.size() > 2 && name.ends_with('p') && is_digit(name[name.size() - 2]))
                name = name.substr(0, name.find_last_not_of("0123456789", name.size() - 2) + 1);
            if (name.empty())
                continue;
            std::string_view& kept =
                extensions[{place(name[0]), name.size() > 1 && name[0] == 'z' ? place(name[1]) : 0, name}];
            kept = std::max(kept, word);
        }
    }
    std::string joined(a.substr(0, prefix));
    for (const auto& [order, word] : extensions)
        joined.append(joined.size() > prefix ? "_" : "").append(word);
    return joined;
}

} // namespace

void merge_link_attributes(linker::Link& link) {
    merge_flags(link);
    Attributes merged;
    for (const linker::FileAttributes& attributes : take_attributes(link, attribute_scheme)) {
        for (const auto& [tag, value] : attributes.by_tag) {
            Attribute& kept = merged.try_emplace(tag, value).first->second;
            if (tag == tag_arch && kept.text != value.text)
                kept.text = joined_architecture(kept.text, value.text);
            kept.number =
                tag == tag_stack_align ? std::min(kept.number, value.number) : std::max(kept.number, value.number);
        }
    }
    put_attributes(link, attribute_scheme, merged);
}

} // namespace tenon::riscv
