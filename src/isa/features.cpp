#include "isa/features.h"

#include "support/text.h"

#include <algorithm>

namespace tenon::isa {

const FeatureRow* FeatureTable::find(std::string_view kind, std::string_view name) const {
    for (const FeatureRow& row : rows_)
        if (equal_ignoring_case(row.name, name) && row.kind == kind)
            return &row;
    return nullptr;
}

const FeatureRow& FeatureTable::require(std::string_view kind, std::string_view name, Span where) const {
    if (const FeatureRow* row = find(kind, name))
        return *row;
    NearestName nearest(name);
    for (const FeatureRow& row : rows_)
        if (row.kind == kind)
            nearest.consider(row.name);
    throw Error{where, fmt::format("unknown {} `{}`", kind, name), nearest.note()};
}

FeatureSet FeatureTable::without(FeatureSet set, const FeatureSet& removed) const {
    for (const FeatureRow& row : features())
        set -= row.own.when((row.all - row.optional).has_any(removed));
    return set;
}

const FeatureRow& FeatureTable::first_of(const FeatureSet& set) const {
    return *std::ranges::find_if(features(), [&](const FeatureRow& row) { return set.has_any(row.own); });
}

const FeatureRow& FeatureTable::last_of(const FeatureSet& set) const {
    return *std::find_if(features().rbegin(), features().rend(),
                         [&](const FeatureRow& row) { return set.has_any(row.own); });
}

Error missing_feature(Span where, std::string_view what, const FeatureRow& feature, std::string_view advice) {
    std::string called = feature.description.empty() ? fmt::format("the `{}` {}", feature.name, feature.kind)
                                                     : std::string(feature.description);
    return {where, fmt::format("{} needs {}", what, called),
            fmt::format(fmt::runtime(feature.advice.empty() ? advice : feature.advice), feature.name)};
}

} // namespace tenon::isa
