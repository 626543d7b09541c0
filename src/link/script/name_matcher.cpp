// A version script can have thousands of wildcards, so trying each on each symbol would be quadratic. A wildcard is
// filed under its longest run of plain characters, and tried only on the names that have that run.
#include "link/script/name_matcher.h"

#include "link/messages.h"

#include <algorithm>

namespace tenon::linker {
namespace {

// Each length of a run that may stand anywhere costs a look-up at each place in a name, so few lengths are used.
constexpr size_t inner_length_step = 4;

std::string_view longest_plain_run(std::string_view pattern) {
    std::string_view longest;
    pattern = pattern.substr(0, pattern.find_first_of("[\\"));
    for (size_t at = 0, end; at < pattern.size(); at = end + 1) {
        end = std::min(pattern.find_first_of("*?", at), pattern.size());
        if (end - at > longest.size())
            longest = pattern.substr(at, end - at);
    }
    return longest;
}

uint64_t rank_of(const VersionNode::Name& name, uint64_t list) {
    uint64_t exports = !name.is_local;
    if (name.pattern.is_literal())
        return uint64_t{3} << 40 | (UINT32_MAX - list) << 1 | exports;
    return uint64_t{name.pattern.matches_all() ? 1u : 2u} << 40 | exports << 32 | list;
}

} // namespace

void NameMatcher::Patterns::add(const Match& match) {
    const Pattern& pattern = match.name->pattern;
    if (pattern.is_literal()) {
        Match& known = whole[pattern.text()];
        known = match.rank > known.rank ? match : known;
        return;
    }
    std::string_view part = longest_plain_run(pattern.text());
    if (part.empty())
        return others.push_back(match);
    bool is_prefix = part.data() == pattern.text().data();
    if (!is_prefix && part.size() > inner_length_step) // Names differ most at their ends.
        part.remove_prefix(part.size() % inner_length_step);
    by_part[part].push_back(match);
    std::vector<size_t>& lengths = is_prefix ? prefix_lengths : inner_lengths;
    if (std::find(lengths.begin(), lengths.end(), part.size()) == lengths.end())
        lengths.push_back(part.size());
}

void NameMatcher::Patterns::improve(Match& best, std::string_view name) const {
    if (const Match* found = whole.find(name); found && found->rank > best.rank)
        best = *found;
    if (best.name && best.name->pattern.is_literal())
        return;
    auto try_each = [&](const std::vector<Match>* candidates) {
        for (size_t i = candidates ? candidates->size() : 0; i--;)
            if (const Match& match = (*candidates)[i]; match.rank > best.rank && match.name->pattern.matches(name))
                best = match;
    };
    for (size_t length : prefix_lengths)
        if (length <= name.size())
            try_each(by_part.find(name.substr(0, length)));
    for (size_t length : inner_lengths)
        for (size_t at = 0; at + length <= name.size(); ++at)
            try_each(by_part.find(name.substr(at, length)));
    try_each(&others);
}

void NameMatcher::add(std::span<const VersionNode::Name> names, uint16_t value) {
    lists_ += !names.empty();
    for (const VersionNode::Name& name : names)
        (name.is_demangled ? demangled_ : plain_).add({&name, value, rank_of(name, lists_)});
}

NameMatcher::Match NameMatcher::find(std::string_view name) const {
    Match best;
    plain_.improve(best, name);
    if (!demangled_.empty()) {
        std::string readable = demangled(name);
        demangled_.improve(best, readable.empty() ? name : readable);
    }
    return best;
}

} // namespace tenon::linker
