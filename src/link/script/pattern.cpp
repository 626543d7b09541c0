#include "link/script/pattern.h"

namespace tenon::linker {
namespace {

// The length of the element at the start of `pattern` if it matches `c`, and otherwise 0.
size_t match_element(std::string_view pattern, char c) {
    if (pattern[0] == '\\' && pattern.size() > 1)
        return pattern[1] == c ? 2 : 0;
    bool negated = pattern.starts_with("[!") || pattern.starts_with("[^");
    size_t close = pattern[0] == '[' ? pattern.find(']', 2 + negated) : pattern.npos;
    if (close == pattern.npos)
        return pattern[0] == '?' || pattern[0] == c;
    bool found = false;
    for (size_t at = 1 + negated; at < close; ++at) {
        char low = pattern[at];
        if (at + 2 < close && pattern[at + 1] == '-')
            at += 2;
        found |= low <= c && c <= pattern[at];
    }
    return found != negated ? close + 1 : 0;
}

} // namespace

Clue Pattern::clue() const {
    if (is_literal())
        return {text_, Clue::Place::whole};
    Clue best{prefix_, Clue::Place::start};
    // After a set or an escape, characters may not stand for themselves.
    for (size_t at = prefix_.size(), end; at < text_.size() && (text_[at] == '*' || text_[at] == '?'); at = end) {
        end = std::min(text_.find_first_of("*?[\\", at + 1), text_.size());
        if (end - at - 1 > best.text.size())
            best = {text_.substr(at + 1, end - at - 1), end == text_.size() ? Clue::Place::end : Clue::Place::anywhere};
    }
    return best;
}

bool Pattern::matches_rest(std::string_view name) const {
    std::string_view pattern = text_.substr(prefix_.size());
    // Only the latest `*` ever needs to take more, so there is no deeper backtracking.
    size_t at = 0, after_star = pattern.npos, star_end = 0;
    for (size_t taken = 0; taken < name.size();) {
        if (at < pattern.size() && pattern[at] == '*') {
            if (++at == pattern.size())
                return true;
            after_star = at;
            star_end = taken;
        } else if (size_t length = at < pattern.size() ? match_element(pattern.substr(at), name[taken]) : 0) {
            at += length;
            ++taken;
        } else if (after_star == pattern.npos) {
            return false;
        } else {
            at = after_star;
            taken = ++star_end;
        }
    }
    return pattern.find_first_not_of('*', at) == pattern.npos;
}

} // namespace tenon::linker
