// `--why-live`: shows the shortest chain of references that keeps a symbol from the collection of garbage.
#include "link/layout/section_graph.h"
#include "link/messages.h"
#include "link/passes.h"
#include "support/text.h"

namespace tenon::linker {
namespace {

// How a section was first reached.
struct Arrival {
    const InputSection* user;
    const Symbol* symbol;
    const char* reason;
};
using Arrivals = std::unordered_map<const InputSection*, Arrival>;

Arrivals walk_from_roots(const SectionGraph& graph) {
    Arrivals arrivals;
    std::vector<const InputSection*> queue;
    auto reach = [&](const InputSection* section, Arrival arrival) {
        if (section && section->live && arrivals.emplace(section, arrival).second)
            queue.push_back(section);
    };
    for (const std::vector<SectionGraph::Root>& part : graph.roots)
        for (const SectionGraph::Root& root : part)
            reach(root.section, {nullptr, nullptr, root.reason});
    for (size_t next = 0; next < queue.size(); ++next) {
        const InputSection* user = queue[next];
        graph.for_each_needed(*user, [&](const InputSection* needed, const Symbol* symbol) {
            reach(needed, {user, symbol, nullptr});
        });
    }
    return arrivals;
}

void show_chain(Link& link, const Arrivals& arrivals, const Symbol& symbol) {
    std::string& report = link.result.report;
    const InputSection* section = symbol.section;
    append(report, "`{}` is in `{}` of {}\n", display_name(link, symbol), section->name(), section->file->name);
    if (!arrivals.contains(section))
        return append(report, "  which nothing needs\n");
    Arrival arrival = arrivals.at(section);
    for (; arrival.user; arrival = arrivals.at(arrival.user)) {
        append(report, "  {} `{}` of {}", arrival.symbol ? "used by" : "which goes with", arrival.user->name(),
               arrival.user->file->name);
        if (arrival.symbol && arrival.symbol->type != SymbolType::section)
            append(report, ", through `{}`", display_name(link, *arrival.symbol));
        report += '\n';
    }
    append(report, "  which is kept because {}\n", arrival.reason);
}

} // namespace

void explain_liveness(Link& link, const SectionGraph& graph) {
    if (link.options.why_live.empty())
        return;
    Arrivals arrivals = walk_from_roots(graph);
    std::vector<Pattern> patterns(link.options.why_live.begin(), link.options.why_live.end());
    for (const ObjectFile* file : link.objects) {
        for (const Symbol* symbol : file->symbols) {
            if (symbol->file != file || !symbol->section || !symbol->section->live || symbol->name.empty())
                continue;
            std::string shown = display_name(link, *symbol);
            if (std::any_of(patterns.begin(), patterns.end(), [&](const Pattern& pattern) {
                    return pattern.matches(symbol->name) || pattern.matches(shown);
                }))
                show_chain(link, arrivals, *symbol);
        }
    }
}

} // namespace tenon::linker
