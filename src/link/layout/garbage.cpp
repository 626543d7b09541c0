// `--gc-sections`: keeps the sections that can be reached from the entry point and the other roots.
#include "link/layout/eh_frame.h"
#include "link/passes.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::linker {
namespace {

constexpr size_t sections_per_marking_job = 64;

// Within one object: while `leader` is kept, so is `follower`. No relocation of the leader says so.
struct Dependency {
    const InputSection* leader;
    InputSection* follower;
    bool operator<(const Dependency& other) const { return leader < other.leader; }
};

InputSection* section_named_by(const InputSection& user, const Object::Relocation& relocation) {
    const std::vector<Symbol*>& symbols = user.file->symbols;
    return relocation.symbol < symbols.size() ? symbols[relocation.symbol]->section : nullptr;
}

bool is_root(const Link& link, const InputSection& section) {
    std::string_view name = section.name();
    if (section.has(SectionFlag::retained) || (section.pattern && link.patterns[section.pattern]->rule->keep))
        return !name.starts_with(".debug");
    if (!section.has(SectionFlag::allocated) || section.header->link)
        return false;
    switch (section.header->type) {
    case SectionKind::init_array:
    case SectionKind::fini_array:
    case SectionKind::preinit_array: return true;
    case SectionKind::note: return !section.has(SectionFlag::grouped);
    default: break;
    }
    if (name.starts_with('.') || !std::all_of(name.begin(), name.end(), is_word_char))
        return name == ".init" || name == ".fini" || name == ".jcr" || name.starts_with(".ctors") ||
               name.starts_with(".dtors");
    const Symbol *start = link.symbols.find(fmt::format("__start_{}", name)),
                 *stop = link.symbols.find(fmt::format("__stop_{}", name));
    return link.options.gc_keeps_bounded && ((start && start->used) || (stop && stop->used));
}

class Collector {
public:
    explicit Collector(Link& link) : link_(link), dependencies_(link.objects.size()) {}

    void run() {
        std::vector<std::vector<InputSection*>> found(link_.objects.size() + 1);
        link_.workers.run(link_.objects.size(), [&](size_t i) { survey(*link_.objects[i], found[i]); });
        mark_root_symbols(found.back());
        // Each round follows the relocations of the sections that the round before found.
        for (std::vector<InputSection*> frontier;; frontier.clear()) {
            for (const std::vector<InputSection*>& part : found)
                frontier.insert(frontier.end(), part.begin(), part.end());
            if (frontier.empty())
                break;
            found.assign(frontier.size() / sections_per_marking_job + 1, {});
            link_.workers.run_in_ranges(frontier.size(), sections_per_marking_job, [&](size_t begin, size_t end) {
                for (size_t i = begin; i < end; ++i)
                    follow(*frontier[i], found[begin / sections_per_marking_job]);
            });
        }
        for (ObjectFile* file : link_.objects)
            for (InputSection& section : file->sections)
                sweep(section);
        for (InputSection& section : link_.own_sections)
            sweep(section);
    }

private:
    static void mark(InputSection* section, std::vector<InputSection*>& found) {
        if (!section || !section->live)
            return;
        std::atomic_ref<bool> marked(section->marked);
        if (!marked.load(std::memory_order_relaxed) && !marked.exchange(true, std::memory_order_relaxed) &&
            section->role != InputSection::Role::unwind_frames)
            found.push_back(section);
    }

    void survey(ObjectFile& file, std::vector<InputSection*>& found) {
        std::vector<Dependency>& dependencies = dependencies_[file.order];
        for (InputSection& section : file.sections) {
            if (!section.live)
                continue;
            if (section.header->link)
                dependencies.push_back({&file.sections[section.header->link], &section});
            if (section.role != InputSection::Role::unwind_frames) {
                mark(is_root(link_, section) ? &section : nullptr, found);
                continue;
            }
            // A function's FDE keeps its table of handlers and, through the CIE, its personality routine.
            mark(&section, found);
            const UnwindFrames& frames = UnwindFrames::of(section);
            for (const UnwindFrames::Record& record : frames.records)
                for (const UnwindFrames::Record* part : {&record, &frames.records[record.cie]})
                    for (size_t i = part->first_relocation; record.section && i < part->end_relocation; ++i)
                        if (InputSection* used = section_named_by(section, section.relocations()[i]);
                            used != record.section)
                            dependencies.push_back({record.section, used});
        }
        std::sort(dependencies.begin(), dependencies.end());
    }

    void mark_root_symbols(std::vector<InputSection*>& found) {
        for (const Symbol* symbol : link_.roots)
            mark(symbol->section, found);
        for (const Symbol* symbol : {link_.entry, link_.symbols.find(link_.options.init_symbol),
                                     link_.symbols.find(link_.options.fini_symbol)})
            mark(symbol ? symbol->section : nullptr, found);
        bool keeps_visible = link_.options.gc_keeps_exported || (link_.is_relocatable() && link_.roots.empty());
        for (const Symbol* symbol : link_.symbols.all())
            if (symbol->exported || (keeps_visible && (!symbol->is_hidden() || link_.is_relocatable())))
                mark(symbol->section, found);
        for (InputSection& section : link_.own_sections)
            mark(is_root(link_, section) ? &section : nullptr, found);
    }

    void follow(const InputSection& section, std::vector<InputSection*>& found) const {
        if (!section.has(SectionFlag::allocated) && !is_root(link_, section))
            return;
        for (const Object::Relocation& relocation : section.relocations())
            mark(section_named_by(section, relocation), found);
        const std::vector<Dependency>& dependencies = dependencies_[section.file->order];
        auto [first, last] = std::equal_range(dependencies.begin(), dependencies.end(), Dependency{&section, nullptr});
        for (; first != last; ++first)
            mark(first->follower, found);
    }

    void sweep(InputSection& section) const {
        if (!section.live || section.marked || (!section.has(SectionFlag::allocated) && !section.header->link))
            return;
        section.live = false;
        if (link_.options.print_gc_sections && section.size)
            append(link_.result.report, "removing unused section `{}` of {}\n", section.name(), section.file->name);
    }

    Link& link_;
    std::vector<std::vector<Dependency>> dependencies_;
};

} // namespace

void collect_garbage(Link& link) { Collector(link).run(); }

} // namespace tenon::linker
