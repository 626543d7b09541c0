#include "link/input/inputs.h"
#include "link/messages.h"
#include "link/output/map.h"

#include <algorithm>

namespace tenon::linker {
namespace {

constexpr size_t reason_column = 30;

// A list with nothing in it has no heading.
template <typename Write>
void with_heading(MapText& map, std::string_view heading, const Write& write) {
    size_t start = map.text.size();
    map.text += heading;
    write();
    if (map.text.size() == start + heading.size())
        map.text.resize(start);
}

void list_archive_members(MapText& map) {
    for (const ObjectFile* file : map.link.objects) {
        if (file->archive.empty())
            continue;
        map.pad(map.name_of(*file), reason_column);
        if (file->fetched_by)
            append(map.text, "{} ", map.name_of(*file->fetched_by));
        append(map.text, "({})\n", file->fetched_for ? display_name(map.link, *file->fetched_for) : "--whole-archive");
    }
}

void list_needed_libraries(MapText& map) {
    std::unordered_map<const Symbol*, const File*> first_users;
    for (const ObjectFile* file : map.link.objects)
        for (size_t i = file->object.first_global; i < file->symbols.size(); ++i)
            if (file->symbols[i]->kind == Symbol::Kind::shared && file->object.symbols[i].binding != Binding::weak)
                first_users.try_emplace(file->symbols[i], file);
    for (const SharedFile* library : map.link.libraries) {
        auto is_optional = [&](const Inputs::Step& step) { return step.as_needed && step.name == library->name; };
        auto reason = std::ranges::find_if(library->symbols, [&](const Symbol* symbol) {
            return symbol && symbol->file == library && first_users.contains(symbol);
        });
        if (reason == library->symbols.end() || std::ranges::none_of(map.link.inputs->steps, is_optional))
            continue;
        map.pad(library->soname, reason_column);
        append(map.text, "{} ({})\n", map.name_of(*first_users[*reason]), name_with_version(map.link, **reason));
    }
}

void list_commons(MapText& map) {
    std::vector<const Symbol*> commons;
    for (const Symbol* symbol : map.link.symbols.all()) {
        const auto* file = static_cast<const ObjectFile*>(symbol->section ? symbol->file : nullptr);
        if (file && !symbol->file->is_shared && symbol->number < file->object.symbols.size() &&
            file->object.symbols[symbol->number].section == Object::Symbol::common)
            commons.push_back(symbol);
    }
    std::ranges::stable_sort(commons, {}, [](const Symbol* symbol) { return symbol->address(); });
    for (const Symbol* symbol : commons) {
        map.pad(display_name(map.link, *symbol), 20);
        append(map.text, "{:<#18x}{}\n", symbol->size, map.name_of(*symbol->file));
    }
}

// Attributes and the note about the stack are dead only because the linker has read them and made its own.
std::vector<std::string_view> absorbed_names(const Link& link) {
    constexpr std::string_view stack_note = ".note.GNU-stack";
    std::vector<std::string_view> names;
    for (const InputSection& section : link.own_sections)
        if (section.live && section.header->type >= SectionKind(SHT_LOOS) && !section.has(SectionFlag::allocated))
            names.push_back(section.name());
    auto taker = std::ranges::find_if(
        link.patterns, [&](const SectionPattern* pattern) { return pattern && pattern->name.matches(stack_note); });
    if (link.script.replaces_default && (taker == link.patterns.end() || !(*taker)->rule->output->is_discard()))
        names.push_back(stack_note);
    return names;
}

void list_discarded(MapText& map) {
    const Link& link = map.link;
    std::vector<std::string_view> absorbed = absorbed_names(link);
    std::unordered_map<const File*, uint64_t> common_sizes;
    for (const InputSection& section : link.own_sections)
        if (!section.live && section.name() == "COMMON")
            common_sizes[section.file] += section.size;
    for (const ObjectFile* file : link.objects) {
        auto line = [&](std::string_view name, uint64_t size) {
            map.extent(fmt::format(" {}", name), 0, size);
            append(map.text, " {}\n", map.name_of(*file));
        };
        for (const Object::Group& group : link.is_relocatable() ? std::span<const Object::Group>()
                                                                : std::span<const Object::Group>(file->object.groups)) {
            uint64_t words = 1;
            for (uint32_t member : group.sections)
                words += 1 + !file->sections[member].relocations().empty();
            line(".group", 4 * words);
        }
        for (const InputSection& section : file->sections)
            if (!section.live && section.header->type != SectionKind::none &&
                !std::ranges::count(absorbed, section.name()))
                line(section.name(), section.header->size);
        if (auto commons = common_sizes.find(file); commons != common_sizes.end())
            line("COMMON", commons->second);
    }
}

std::string attribute_letters(std::string given) {
    std::ranges::replace(given, 'i', 'l');
    std::string letters = "axrwl";
    std::erase_if(letters, [&](char letter) { return given.find(letter) == given.npos; });
    return letters;
}

void list_regions(MapText& map) {
    append(map.text, "\nMemory Configuration\n\n{:17}{:19}{:19}Attributes\n", "Name", "Origin", "Length");
    auto line = [&](std::string_view name, uint64_t origin, uint64_t length, std::string_view attributes) {
        append(map.text, "{:16} {:18} {:{}}{}\n", name, map.address(origin), map.address(length),
               attributes.empty() ? 1 : 19, attributes);
    };
    for (const MemoryRegion& region : map.link.script.regions)
        line(region.name, region.origin, region.length,
             attribute_letters(region.attributes) + (region.not_attributes.empty() ? "" : "!") +
                 attribute_letters(region.not_attributes));
    line("*default*", 0, UINT64_MAX, "");
}

} // namespace

MapText::MapText(Link& given) : link(given) {
    for (const Inputs::Step& step : link.inputs->steps)
        if (step.archive && step.archive->reader.is_thin())
            for (const ArchiveFile::Member& member : step.archive->members)
                if (member.linked)
                    thin_paths_[member.file.get()] = member.thin_file ? member.thin_path : member.file->name;
}

std::string MapText::address(uint64_t value) const {
    return fmt::format("0x{:0{}x}", value & low_mask(8 * link.word_size), 2 * link.word_size);
}

void MapText::pad(std::string_view left, size_t column) {
    bool fits = left.size() + 1 < column;
    text.append(left).append(!fits, '\n').append(column - (fits ? left.size() : 0), ' ');
}

void MapText::extent(std::string_view name, uint64_t start, uint64_t size) {
    pad(name, 16);
    append(text, "{} {:#10x}", address(start), size);
}

std::string_view MapText::name_of(const File& file) const {
    auto thin = thin_paths_.find(&file);
    return thin == thin_paths_.end() ? file.name : thin->second;
}

std::string name_with_version(const Link& link, const Symbol& symbol) {
    std::string name = display_name(link, symbol);
    if (symbol.file && symbol.file->is_shared && name.find('@') == name.npos)
        if (std::string_view version = static_cast<SharedFile*>(symbol.file)->library.symbols[symbol.number].version;
            !version.empty())
            append(name, "@@{}", version);
    return name;
}

void write_map_summary(MapText& map) {
    with_heading(map, "Archive member included to satisfy reference by file (symbol)\n\n",
                 [&] { list_archive_members(map); });
    with_heading(map, "\nAllocating common symbols\nCommon symbol       size              file\n\n",
                 [&] { list_commons(map); });
    with_heading(map, "\nAs-needed library included to satisfy reference by file (symbol)\n\n",
                 [&] { list_needed_libraries(map); });
    if (map.link.options.map_lists_discarded)
        with_heading(map, "\nDiscarded input sections\n\n", [&] { list_discarded(map); });
    list_regions(map);
}

} // namespace tenon::linker
