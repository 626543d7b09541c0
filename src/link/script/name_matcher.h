#pragma once

#include "link/script/script.h"

namespace tenon::linker {

/// Finds which of the patterns of a version script or a dynamic list counts for a symbol. A whole name beats a
/// wildcard, and a wildcard a lone `*`. Of whole names the first counts. Of wildcards, those that export beat those
/// that hide, and the last counts.
class NameMatcher {
public:
    struct Match {
        /// Null if nothing matches.
        const VersionNode::Name* name = nullptr;
        uint16_t value = 0;
        /// The highest counts.
        uint64_t rank = 0;
    };

    /// The names must outlive the matcher.
    void add(std::span<const VersionNode::Name> names, uint16_t value);
    bool empty() const { return lists_ == 0; }
    /// Safe on any thread.
    Match find(std::string_view name) const;

private:
    /// The patterns for names as they are, or those for demangled ones.
    struct Patterns {
        void add(const Match& match);
        void improve(Match& best, std::string_view name) const;
        bool empty() const { return whole.empty() && by_part.empty() && others.empty(); }

        NameMap<Match> whole;
        /// Each wildcard, under a run of characters that all of its matches have.
        NameMap<std::vector<Match>> by_part;
        /// The lengths of the runs that a match must start with, and of those that may stand anywhere.
        std::vector<size_t> prefix_lengths, inner_lengths;
        std::vector<Match> others;
    };

    Patterns plain_, demangled_;
    uint32_t lists_ = 0;
};

} // namespace tenon::linker
