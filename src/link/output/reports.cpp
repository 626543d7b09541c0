// The map of what went where, who uses each symbol, how full the memory regions are, and the facts for a listing.
#include "link/messages.h"
#include "link/output/output.h"
#include "link/passes.h"

#include <algorithm>
#include <unordered_map>

namespace tenon::linker {
namespace {

std::string size_with_unit(uint64_t size) {
    for (auto [shift, unit] : {std::pair{30, "GB"}, {20, "MB"}, {10, "KB"}})
        if (size && !(size & low_mask(shift)))
            return fmt::format("{} {}", size >> shift, unit);
    return fmt::format("{} B", size);
}

class MapWriter {
public:
    explicit MapWriter(Link& link) : link_(link), digits_(2 * link.word_size) {
        auto list = [&](const Symbol& symbol) {
            if (symbol.section && symbol.file && !symbol.name.empty() && symbol.type != SymbolType::section &&
                !symbol.name.starts_with(".L") && !symbol.name.starts_with('$'))
                symbols_[symbol.section].push_back(&symbol);
        };
        for (const Symbol* symbol : link.symbols.all())
            list(*symbol);
        for (const ObjectFile* file : link.objects)
            std::for_each(file->locals.begin(), file->locals.end(), list);
        std::for_each(link.own_locals.begin(), link.own_locals.end(), list);
    }

    std::string write() {
        for (const MemoryRegion& region : link_.script.regions)
            append(text_, "Region {}: {} of {} bytes used, from {:#x}\n{}", region.name, region.end - region.origin,
                   region.length, region.origin, &region == &link_.script.regions.back() ? "\n" : "");
        append(text_, "{:>{}} {:>{}} {:>8} {:>5} Output / input / symbol\n", "Address", digits_, "Load", digits_,
               "Size", "Align");
        for_each_command(link_.script.commands, [&](const Command& command, const OutputSection* inside) {
            if (const OutputSection* output = command.section; output && output->size)
                row(*output, output->address, output->size, output->alignment, output->name);
            else if (command.symbol)
                append(text_, "{:0{}x} {:{}} {}{} (script)\n", command.result, digits_, "", digits_ + 15,
                       inside ? "    " : "", command.name);
            else if (command.data)
                input(*command.data);
            else if (command.rule)
                for (const InputSection* section : command.rule->sections)
                    input(*section);
        });
        return std::move(text_);
    }

private:
    void row(const OutputSection& output, uint64_t address, uint64_t size, uint64_t alignment, std::string_view what) {
        append(text_, "{:0{}x} {:0{}x} {:8x} {:>5} {}\n", address, digits_,
               address - output.address + output.load_address, digits_, size,
               alignment ? std::to_string(alignment) : "", what);
    }

    void input(const InputSection& section) {
        if (!section.size)
            return;
        row(*section.output, section.address, section.size, section.header->alignment,
            fmt::format("    {} ({})", section.name(), section.file->name));
        std::vector<const Symbol*>& symbols = symbols_[&section];
        std::stable_sort(symbols.begin(), symbols.end(), [](auto* a, auto* b) { return a->value < b->value; });
        for (const Symbol* symbol : symbols)
            row(*section.output, symbol->address(), symbol->size, 0, "        " + display_name(link_, *symbol));
    }

    Link& link_;
    unsigned digits_;
    std::unordered_map<const InputSection*, std::vector<const Symbol*>> symbols_;
    std::string text_;
};

// Each symbol's definer comes first.
std::string cross_references(const Link& link) {
    std::unordered_map<const Symbol*, std::vector<const File*>> users;
    std::vector<const Symbol*> symbols;
    for (const ObjectFile* file : link.objects) {
        for (const Symbol* symbol : std::span(file->symbols).subspan(file->object.first_global)) {
            auto [entry, is_new] = users.try_emplace(symbol);
            if (is_new)
                symbols.push_back(symbol);
            if (is_new && symbol->file)
                entry->second.push_back(symbol->file);
            if (file != symbol->file)
                entry->second.push_back(file);
        }
    }
    std::stable_sort(symbols.begin(), symbols.end(), [](auto* a, auto* b) { return a->name < b->name; });
    std::string text = fmt::format("\nCross Reference Table\n\n{:49} File\n", "Symbol");
    for (const Symbol* symbol : symbols) {
        std::string name = display_name(link, *symbol);
        for (const File* file : users[symbol])
            append(text, "{:49} {}\n", std::exchange(name, {}), file->name);
    }
    return text;
}

} // namespace

// Build tools read this table, so it has the columns that they know.
void report_memory_usage(Link& link) {
    if (!link.options.print_memory_usage)
        return;
    link.result.report += "Memory region         Used Size  Region Size  %age Used\n";
    for (const MemoryRegion& region : link.script.regions) {
        uint64_t used = region.end - region.origin;
        append(link.result.report, "{:>16}: {:>13} {:>12} {:9.2f}%\n", region.name, size_with_unit(used),
               size_with_unit(region.length), region.length ? 100.0 * double(used) / double(region.length) : 0.0);
    }
}

void place_ranges(Link& link) {
    std::unordered_map<const OutputSection*, std::vector<uint8_t>> contents;
    for (auto [file, ranges] : link.watched_ranges) {
        for (PlacedRange& range : ranges) {
            const InputSection& section = file->sections[range.section];
            OutputSection* output = section.output;
            if (!range.address || !section.live || !output) {
                range = {};
            } else if (section.role != InputSection::Role::plain || !output->has_bytes()) {
                range.address = section.address_at(range.start); // Its pieces need not have stayed together.
            } else {
                auto [known, is_new] = contents.try_emplace(output);
                if (is_new)
                    known->second = std::move(render(link, {output})[0]);
                uint64_t address = section.address_at(range.start);
                range.place(address, known->second, address - output->address,
                            section.address_at(range.end) - output->address);
            }
        }
    }
    link.placed_errors.clear(); // Writing the output has given the same warnings.
}

void write_reports(Link& link) {
    const std::string& path = link.options.map_file;
    std::string text = path.empty() ? "" : MapWriter(link).write();
    if (link.options.cross_reference)
        text += cross_references(link);
    if (path.empty() || path == "-")
        link.result.report += text;
    else
        write_file(path, text);
}

} // namespace tenon::linker
