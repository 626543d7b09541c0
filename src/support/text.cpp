#include "support/text.h"

#include "support/format.h"

#include <algorithm>

namespace tenon {
namespace {

constexpr size_t longest_suggestion = 64;

// Insertions, deletions, replacements and swaps of neighbours each count as one.
size_t edit_distance(std::string_view a, std::string_view b) {
    uint8_t cost[longest_suggestion + 1][longest_suggestion + 1];
    for (size_t i = 0; i <= a.size(); ++i)
        for (size_t j = 0; j <= b.size(); ++j) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            auto same = [&](size_t x, size_t y) { return to_lower(a[x - 1]) == to_lower(b[y - 1]); };
            int best = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + !same(i, j)});
            if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j))
                best = std::min(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[a.size()][b.size()];
}

} // namespace

std::string to_lower(std::string_view text) {
    std::string lower(text);
    for (char& c : lower)
        c = to_lower(c);
    return lower;
}

std::string to_upper(std::string_view text) {
    std::string upper(text);
    for (char& c : upper)
        c = is_letter(c) ? char(c & ~0x20) : c;
    return upper;
}

void NearestName::consider(std::string_view candidate) {
    auto [shorter, longer] = std::minmax({word_.size(), candidate.size()});
    if (longer > longest_suggestion || longer - shorter > distance_ || candidate == word_)
        return;
    size_t distance = edit_distance(word_, candidate);
    // Of two that are equally near, the one with the same letters in another order is the likelier.
    bool reordered =
        !best_.empty() && std::is_permutation(word_.begin(), word_.end(), candidate.begin(), candidate.end());
    if (distance < shorter && (distance < distance_ || (distance == distance_ && reordered))) {
        distance_ = distance;
        best_ = candidate;
    }
}

std::string NearestName::note() const { return best_.empty() ? "" : fmt::format("did you mean `{}`?", best_); }

} // namespace tenon
