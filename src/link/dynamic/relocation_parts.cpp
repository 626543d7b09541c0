// GNU ld names the loader's relocations after the sections that they patch, so a script can set some apart, as U-Boot's
// does with `start = .; *(.rel*.efi_runtime) stop = .;` for the code that it moves a second time.
#include "link/passes.h"

#include <algorithm>

namespace tenon::linker {
namespace {

// Only symbols let a program find a part by itself. Without them, one table serves the loader better.
InputRule* rule_that_sets_apart(const Link& link, std::string_view name, ObjectFile* file) {
    const InputSection& table = *link.tables.dynamic_relocations;
    Object::Section header = *table.header;
    header.name = name;
    uint32_t number = next_pattern(link, {.header = &header, .file = file, .pattern = 1});
    InputRule* rule = number ? link.patterns[number]->rule : nullptr;
    return rule && (!table.pattern || rule->output != table.output) &&
                   std::ranges::any_of(rule->output->commands, &Command::symbol)
               ? rule
               : nullptr;
}

} // namespace

std::vector<RelocationPart> set_relocations_apart(Link& link) {
    Tables& tables = link.tables;
    std::vector<RelocationPart> parts;
    if (!link.script.replaces_default)
        return parts;
    NameMap<size_t> part_by_name;
    // From 1, or 0 for what stays in the main table.
    auto part_for = [&](const InputSection& patched) {
        if (size_t* known = part_by_name.find(patched.name()))
            return *known;
        const Object::Section& like = *tables.dynamic_relocations->header;
        std::string name = fmt::format("{}{}", link.explicit_addends ? ".rela" : ".rel", patched.name());
        InputRule* rule = rule_that_sets_apart(link, name, patched.file);
        if (rule) {
            parts.push_back({&link.make_section(link.text.copy(name), like.type, like.flags, like.alignment)});
            rule->add(*parts.back().table);
        }
        return part_by_name[patched.name()] = rule ? parts.size() : 0;
    };
    std::erase_if(tables.at_load, [&](const DynamicRelocation& relocation) {
        size_t part = part_for(*relocation.section);
        if (part)
            parts[part - 1].relocations.push_back(relocation);
        return part != 0;
    });
    return parts;
}

std::pair<uint64_t, uint64_t> relocations_for_loader(const Link& link) {
    std::vector<const InputSection*> all;
    for (const RelocationPart& part : link.tables.parts_set_apart)
        all.push_back(part.table);
    std::ranges::sort(all, {}, &InputSection::address);
    const InputSection* main = link.tables.dynamic_relocations;
    uint64_t start = (main->size ? main : all[0])->address, end = start + main->size;
    for (const InputSection* table : all)
        end += table->address == end ? table->size : 0;
    for (auto table = all.rbegin(); table != all.rend(); ++table)
        start -= (*table)->address + (*table)->size == start ? (*table)->size : 0;
    return {start, end - start};
}

} // namespace tenon::linker
