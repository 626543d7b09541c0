#pragma once

#include "support/name_map.h"

#include <set>
#include <string_view>
#include <vector>

namespace tenon::linker {

/// Fixed text that every match of a pattern has.
struct Clue {
    enum class Place : uint8_t { whole, start, end, anywhere };

    std::string_view text;
    Place place = Place::anywhere;
};

/// A shell-style wildcard: `*`, `?`, `[a-z]`, `[!a-z]` and `\`. It keeps a view of its text.
class Pattern {
public:
    explicit Pattern(std::string_view text, bool literal = false)
        : text_(text), prefix_(literal ? text : text.substr(0, text.find_first_of("*?[\\"))) {}

    std::string_view text() const { return text_; }
    /// What every match starts with.
    std::string_view prefix() const { return prefix_; }
    /// Its longest run of plain characters.
    Clue clue() const;
    bool is_literal() const { return prefix_.size() == text_.size(); }
    bool matches_all() const { return prefix_.empty() && text_ == "*"; }

    bool matches(std::string_view name) const {
        if (is_literal())
            return name == text_;
        return name.starts_with(prefix_) && matches_rest(name.substr(prefix_.size()));
    }

private:
    bool matches_rest(std::string_view name) const;

    std::string_view text_, prefix_;
};

/// Finds the few of many patterns that a name could match, in a time that does not depend on how many there are.
class ClueIndex {
public:
    void add(Clue clue, uint32_t number) {
        shapes_.emplace(clue.place, clue.place == Clue::Place::whole ? 0 : clue.text.size());
        numbers_[clue.text].push_back(number);
    }

    /// Calls `visit` with each list of numbers whose clue is in the name.
    template <typename Visit>
    void find(std::string_view name, const Visit& visit) const {
        for (auto [place, size] : shapes_) {
            size_t length = place == Clue::Place::whole ? name.size() : size;
            if (length > name.size())
                continue;
            size_t last = place == Clue::Place::start ? 0 : name.size() - length;
            for (size_t at = place == Clue::Place::end ? last : 0; at <= last; ++at)
                if (const std::vector<uint32_t>* found = numbers_.find(name.substr(at, length)))
                    visit(*found);
        }
    }

private:
    std::set<std::pair<Clue::Place, size_t>> shapes_;
    NameMap<std::vector<uint32_t>> numbers_;
};

} // namespace tenon::linker
