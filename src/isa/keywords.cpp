#include "isa/keywords.h"

#include "support/text.h"

#include <algorithm>

namespace tenon::isa {

const Keyword* Keywords::find(std::string_view name) const {
    auto is_before = [](const Keyword& keyword, std::string_view wanted) {
        return std::ranges::lexicographical_compare(keyword.name, wanted,
                                                    [](char a, char b) { return to_lower(a) < to_lower(b); });
    };
    auto found = std::lower_bound(rows.begin(), rows.end(), name, is_before);
    return found != rows.end() && equal_ignoring_case(found->name, name) ? &*found : nullptr;
}

const Keyword* Keywords::find(int64_t number) const {
    const uint16_t* end = by_number + rows.size();
    const uint16_t* found =
        std::lower_bound(by_number, end, number, [&](uint16_t at, int64_t wanted) { return rows[at].number < wanted; });
    return found != end && rows[*found].number == number ? &rows[*found] : nullptr;
}

std::string Keywords::suggest(std::string_view name) const {
    NearestName nearest(name);
    for (const Keyword& keyword : rows)
        nearest.consider(keyword.name);
    return nearest.note();
}

} // namespace tenon::isa
