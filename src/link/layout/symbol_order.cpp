// `--symbol-ordering-file`: puts the sections of the listed symbols first, so that hot code shares few pages.
#include "link/passes.h"

#include <algorithm>
#include <unordered_set>

namespace tenon::linker {
namespace {

// The symbol's place in the list, and its section.
using Listed = std::pair<size_t, InputSection*>;

std::vector<Listed> find_listed(Link& link, const std::vector<std::string_view>& names) {
    NameMap<size_t> ranks;
    for (size_t rank = names.size(); rank--;)
        ranks[names[rank]] = rank;
    std::vector<std::vector<Listed>> found(link.objects.size());
    link.workers.for_each(link.objects, [&](const ObjectFile* file) {
        for (const Symbol* symbol : file->symbols)
            if (const size_t* rank = symbol->file == file && symbol->section ? ranks.find(symbol->name) : nullptr)
                found[file->order].emplace_back(*rank, symbol->section);
    });
    std::vector<Listed> listed;
    std::vector<bool> is_defined(names.size());
    for (const std::vector<Listed>& part : found) {
        listed.insert(listed.end(), part.begin(), part.end());
        for (const Listed& entry : part)
            is_defined[entry.first] = true;
    }
    std::stable_sort(listed.begin(), listed.end(), [](Listed a, Listed b) { return a.first < b.first; });

    auto is_missing = [&](std::string_view name) { return !is_defined[ranks[name]]; };
    if (size_t missing = std::count_if(names.begin(), names.end(), is_missing);
        missing && link.options.warn_symbol_order)
        link.diagnostics.warning(
            {{},
             fmt::format("{} lists `{}`{}, which no object defines", link.options.symbol_order_file,
                         *std::find_if(names.begin(), names.end(), is_missing),
                         missing > 1 ? fmt::format(" and {} more", missing - 1) : "")});
    return listed;
}

// The parts of these make one function, or run in their order.
bool has_fixed_order(const InputSection& section) {
    return section.name() == ".init" || section.name() == ".fini" || lists_functions(section.output->type) ||
           section.role != InputSection::Role::plain;
}

} // namespace

void order_by_symbols(Link& link) {
    std::unordered_set<const InputSection*> moved;
    std::map<InputRule*, std::vector<InputSection*>> fronts;
    for (auto [rank, section] : find_listed(link, link.ordered_symbols)) {
        if (!section->live || !section->output || has_fixed_order(*section) || !moved.insert(section).second)
            continue;
        // A section stays with the user's rule that took it. The default script's rules only sort the hot from the
        // cold.
        InputRule *first = nullptr, *last = nullptr;
        for (const Command& command : section->output->commands) {
            last = command.rule ? command.rule : last;
            first = first ? first : last;
        }
        InputRule* own = section->pattern ? link.patterns[section->pattern]->rule : last;
        fronts[link.script.replaces_default || link.is_flat() ? own : first].push_back(section);
    }
    for (InputRule& rule : link.script.rules) {
        std::erase_if(rule.sections, [&](const InputSection* section) { return moved.contains(section); });
        if (auto front = fronts.find(&rule); front != fronts.end())
            rule.sections.insert(rule.sections.begin(), front->second.begin(), front->second.end());
    }
}

} // namespace tenon::linker
