// `--gc-sections`: keeps the sections that can be reached from the entry point and the other roots.
#include "link/layout/section_graph.h"
#include "link/passes.h"
#include "support/text.h"

namespace tenon::linker {
namespace {

constexpr size_t sections_per_marking_job = 64;

void mark_section(InputSection* section, std::vector<InputSection*>& found) {
    if (!section || !section->live)
        return;
    std::atomic_ref<bool> marked(section->marked);
    if (!marked.load(std::memory_order_relaxed) && !marked.exchange(true, std::memory_order_relaxed))
        found.push_back(section);
}

// Each round follows the relocations of the sections that the round before found.
void mark_reachable(Link& link, const SectionGraph& graph) {
    std::vector<std::vector<InputSection*>> found(graph.roots.size());
    link.workers.run(found.size(), [&](size_t i) {
        for (const SectionGraph::Root& root : graph.roots[i])
            mark_section(root.section, found[i]);
    });
    for (std::vector<InputSection*> frontier;; frontier.clear()) {
        for (const std::vector<InputSection*>& part : found)
            frontier.insert(frontier.end(), part.begin(), part.end());
        if (frontier.empty())
            return;
        found.assign(frontier.size() / sections_per_marking_job + 1, {});
        link.workers.run_in_ranges(frontier.size(), sections_per_marking_job, [&](size_t begin, size_t end) {
            std::vector<InputSection*>& next = found[begin / sections_per_marking_job];
            for (size_t i = begin; i < end; ++i)
                graph.for_each_needed(*frontier[i],
                                      [&](InputSection* needed, const Symbol*) { mark_section(needed, next); });
        });
    }
}

bool only_describes_its_file(const InputSection& section) {
    return section.name().starts_with(".debug") || section.name().starts_with(".stab") || section.name() == ".comment";
}

// Sections that are not loaded stay without keeping what they refer to. Only those that describe something go with it.
void mark_unloaded(ObjectFile& file) {
    auto is_loaded = [&](uint32_t index) { return file.sections[index].has(SectionFlag::allocated); };
    for (const Object::Group& group : file.object.groups)
        if (std::none_of(group.sections.begin(), group.sections.end(), is_loaded))
            for (uint32_t index : group.sections)
                file.sections[index].marked |= file.sections[index].live && !file.sections[index].header->link;
    bool is_used = std::any_of(file.sections.begin(), file.sections.end(), [](const InputSection& section) {
        return section.marked && section.header->type != SectionKind::note && !section.has_frames();
    });
    // After link-time optimisation, the debug information of other files refers to this one's.
    for (size_t i = file.object.first_global; !is_used && i < file.symbols.size(); ++i) {
        const Symbol& symbol = *file.symbols[i];
        is_used = symbol.file == &file && symbol.section &&
                  (symbol.section->marked || !symbol.section->has(SectionFlag::allocated));
    }
    for (InputSection& section : file.sections)
        if (section.live && !section.has(SectionFlag::allocated | SectionFlag::grouped) && !section.header->link)
            section.marked |= is_used || !only_describes_its_file(section);
}

void sweep(const Link& link, InputSection& section, std::string& report) {
    if (!section.live || section.marked)
        return;
    // Nothing refers to this list, and older compilers do not tie its parts to their functions.
    if (section.name() == "__patchable_function_entries" && !section.has(SectionFlag::follows_link))
        throw Error{{},
                    fmt::format("`--gc-sections` would lose the `{}` of {}", section.name(), section.file->name),
                    "compile it with a newer compiler, or have the script KEEP that section"};
    section.live = false;
    if (link.options.print_gc_sections && section.size)
        append(report, "removing unused section `{}` of {}\n", section.name(), section.file->name);
}

} // namespace

void collect_garbage(Link& link) {
    if (link.is_relocatable() && link.roots.empty() && !link.options.gc_keeps_exported)
        throw Error{{},
                    "with `-r`, `--gc-sections` has nothing to start from",
                    "name what to keep with `-e`, `-u` or `--gc-keep-exported`"};
    SectionGraph graph(link);
    explain_liveness(link, graph);
    mark_reachable(link, graph);
    std::vector<std::string> reports(link.objects.size());
    link.workers.run(link.objects.size(), [&](size_t i) {
        mark_unloaded(*link.objects[i]);
        for (InputSection& section : link.objects[i]->sections)
            sweep(link, section, reports[i]);
    });
    for (const std::string& report : reports)
        link.result.report += report;
    for (InputSection& section : link.own_sections)
        sweep(link, section, link.result.report);
}

void discard_followers(ObjectFile& file, std::span<InputSection* const> followers) {
    std::vector<bool> is_settled(followers.empty() ? 0 : file.sections.size());
    std::vector<InputSection*> chain;
    for (InputSection* section : followers) {
        for (; section->live && section->header->link && !is_settled[section - file.sections.data()];
             section = &file.sections[section->header->link]) {
            is_settled[section - file.sections.data()] = true;
            chain.push_back(section);
        }
        for (; !chain.empty(); chain.pop_back())
            chain.back()->live = section->live;
    }
}

} // namespace tenon::linker
