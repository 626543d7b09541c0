#include "link/layout/section_graph.h"

#include "link/layout/eh_frame.h"
#include "support/text.h"

namespace tenon::linker {
namespace {

bool runs_at_start_or_end(const InputSection& section) {
    std::string_view name = section.name();
    return lists_functions(section.header->type) || name == ".init" || name == ".fini" || name == ".jcr" ||
           name.starts_with(".ctors") || name.starts_with(".dtors");
}

// Null if the section is kept only for another's sake.
const char* reason_to_keep(const Link& link, const InputSection& section) {
    if (section.has(SectionFlag::retained))
        return "it has the flag SHF_GNU_RETAIN";
    if (section.kept)
        return "the script has KEEP for it";
    if (section.header->link)
        return nullptr;
    if (section.header->type == SectionKind::note)
        return section.has(SectionFlag::grouped) ? nullptr : "it is a note";
    // As with GNU ld, a user's script says for itself which of the rest it wants.
    bool is_left_to_script = link.script.replaces_default && !link.is_relocatable();
    if (section.has_frames())
        return is_left_to_script && !link.options.eh_frame_header ? nullptr : "it has unwind frames";
    if (!is_left_to_script && section.has(SectionFlag::allocated) && runs_at_start_or_end(section))
        return "it runs at the program's start or end";
    return nullptr;
}

bool may_have_bounds(const InputSection& section) {
    std::string_view name = section.name();
    return !name.starts_with('.') && !section.header->link && std::all_of(name.begin(), name.end(), is_word_char);
}

} // namespace

SectionGraph::SectionGraph(Link& link)
    : roots(link.objects.size() + 1), link_(link), dependencies_(link.objects.size()) {
    std::vector<std::vector<InputSection*>> bounded(link.objects.size());
    link.workers.run(link.objects.size(), [&](size_t i) { survey(*link.objects[i], bounded[i]); });
    add_symbol_roots();
    for (const std::vector<InputSection*>& part : bounded)
        for (InputSection* section : part)
            add_bounded(*section);
    for (const Symbol* symbol : bounded_.empty() ? std::span<Symbol* const>() : link.roots)
        if (auto found = bounded_.find(symbol); found != bounded_.end())
            for (InputSection* section : found->second)
                roots[0].push_back({section, "the command line or the script names its start or end"});
    for (InputSection& section : link.own_sections)
        if (const char* reason = section.marked ? nullptr : reason_to_keep(link, section))
            roots[0].push_back({&section, reason});
}

void SectionGraph::survey(ObjectFile& file, std::vector<InputSection*>& bounded) {
    std::vector<Dependency>& dependencies = dependencies_[file.order];
    for (InputSection& section : file.sections) {
        if (!section.live)
            continue;
        if (section.header->link)
            dependencies.push_back({&file.sections[section.header->link], &section});
        if (section.role == InputSection::Role::unwind_frames)
            survey_frames(section);
        if (const char* reason = reason_to_keep(link_, section))
            roots[file.order + 1].push_back({&section, reason});
        else if (link_.options.gc_keeps_bounded && may_have_bounds(section))
            bounded.push_back(&section);
    }
    // The members of a group stand or fall together, so each needs the next, in a ring.
    for (const Object::Group& group : file.object.groups) {
        InputSection *first = nullptr, *last = nullptr;
        for (uint32_t index : group.sections) {
            if (InputSection& member = file.sections[index]; member.live) {
                if (last)
                    dependencies.push_back({last, &member});
                last = &member;
                first = first ? first : last;
            }
        }
        if (first != last)
            dependencies.push_back({last, first});
    }
    std::sort(dependencies.begin(), dependencies.end());
}

// A function's FDE keeps its table of handlers and, through the CIE, its personality routine.
void SectionGraph::survey_frames(const InputSection& section) {
    const ObjectFile& file = *section.file;
    const UnwindFrames& frames = UnwindFrames::of(section);
    for (const UnwindFrames::Record& record : frames.records) {
        for (const UnwindFrames::Record* part : {&record, &frames.records[record.cie]}) {
            for (size_t i = part->first_relocation; record.section && i < part->end_relocation; ++i) {
                uint32_t symbol = section.relocations()[i].symbol;
                InputSection* used = symbol < file.symbols.size() ? file.symbols[symbol]->section : nullptr;
                if (used != record.section && record.section->file == &file)
                    dependencies_[file.order].push_back({record.section, used});
                else if (used != record.section)
                    roots[file.order + 1].push_back({used, "an unwind frame refers to it"});
            }
        }
    }
}

void SectionGraph::add_bounded(InputSection& section) {
    for (std::string_view prefix : {"__start_", "__stop_"}) {
        const Symbol* bound = link_.symbols.find(fmt::format("{}{}", prefix, section.name()));
        if (!bound || (!bound->used && !bound->in_shared_library))
            continue;
        if (bound->in_shared_library || link_.is_shared() || link_.is_relocatable() || link_.options.export_dynamic)
            roots[0].push_back({&section, "the symbols for its start and end can be used from outside"});
        else
            bounded_[bound].push_back(&section);
    }
}

void SectionGraph::add_symbol_roots() {
    auto add = [&](const Symbol* symbol, const char* reason) {
        if (symbol && symbol->section)
            roots[0].push_back({symbol->section, reason});
    };
    add(link_.entry, "it has the entry point");
    for (const Symbol* symbol : link_.roots)
        add(symbol, "the command line or the script names its symbol");
    for (const std::string& name : {link_.options.init_symbol, link_.options.fini_symbol})
        add(link_.symbols.find(name), "the loader calls it");
    auto is_exported = [&](const Symbol& symbol) {
        return symbol.exported || (link_.options.gc_keeps_exported && !symbol.is_hidden());
    };
    for (const Symbol* symbol : symbols_where(link_, is_exported))
        add(symbol, "it has an exported symbol");
    // A script that names no entry point and keeps nothing would give an empty program.
    auto has_contents = [](const std::vector<Root>& part) {
        return std::any_of(part.begin(), part.end(), [](const Root& root) {
            return root.section && root.section->size && root.section->has(SectionFlag::allocated) &&
                   root.section->header->type != SectionKind::note && !root.section->has_frames();
        });
    };
    if (!link_.entry && std::none_of(roots.begin(), roots.end(), has_contents))
        add(link_.symbols.find("_start"), "it has `_start`, and there is no other root");
}

} // namespace tenon::linker
