// Which sections a program needs for their own sake, and which others each of them needs.
#pragma once

#include "link/context.h"

#include <algorithm>
#include <unordered_map>

namespace tenon::linker {

class SectionGraph {
public:
    struct Root {
        InputSection* section;
        /// Completes "it is kept because".
        const char* reason;
    };

    explicit SectionGraph(Link& link);

    /// Calls `visit(section, symbol)` for all that `user` needs. The symbol is null where no relocation asks for it.
    /// The section may be null or discarded.
    template <typename Visit>
    void for_each_needed(const InputSection& user, const Visit& visit) const {
        // Frames are needed by the code that they describe, and not the other way round.
        if (user.has_frames() || user.file->order >= dependencies_.size())
            return;
        std::span<Symbol* const> symbols = user.file->symbols;
        for (const Object::Relocation& relocation : user.relocations()) {
            if (relocation.symbol >= symbols.size())
                continue;
            const Symbol* symbol = symbols[relocation.symbol];
            visit(symbol->section, symbol);
            if (!bounded_.empty() && (!symbol->section || symbol->set_by_script)) [[unlikely]]
                if (auto found = bounded_.find(symbol); found != bounded_.end())
                    for (InputSection* section : found->second)
                        visit(section, symbol);
        }
        const std::vector<Dependency>& dependencies = dependencies_[user.file->order];
        auto [first, last] = std::equal_range(dependencies.begin(), dependencies.end(), Dependency{&user, nullptr});
        for (; first != last; ++first)
            visit(first->follower, nullptr);
    }

    /// In parts, of which the first has the entry point.
    std::vector<std::vector<Root>> roots;

private:
    /// Within one object: while `leader` is kept, so is `follower`. No relocation of the leader says so.
    struct Dependency {
        const InputSection* leader;
        InputSection* follower;
        bool operator<(const Dependency& other) const { return leader < other.leader; }
    };

    void survey(ObjectFile& file, std::vector<InputSection*>& bounded);
    void survey_frames(const InputSection& section);
    void add_bounded(InputSection& section);
    void add_symbol_roots();

    Link& link_;
    std::vector<std::vector<Dependency>> dependencies_;
    /// The sections that each `__start_NAME` and `__stop_NAME` is about.
    std::unordered_map<const Symbol*, std::vector<InputSection*>> bounded_;
};

} // namespace tenon::linker
