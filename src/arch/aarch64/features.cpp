#include "arch/aarch64/features.h"

#include "support/text.h"

namespace tenon::aarch64 {
namespace {

FeatureSet named_with_extensions(std::string_view kind, std::string_view text, Span location) {
    size_t plus = text.find('+');
    FeatureSet features = feature_table.require(kind, trim(text.substr(0, plus)), location).own;
    return plus == text.npos ? features : with_extensions(features, text.substr(plus + 1), location);
}

} // namespace

FeatureSet architecture_features(std::string_view text, Span location) {
    return named_with_extensions("architecture", text, location);
}

FeatureSet processor_features(std::string_view text, Span location) {
    return named_with_extensions("processor", text, location);
}

FeatureSet with_extensions(FeatureSet features, std::string_view names, Span location) {
    for (size_t plus = 0; plus != names.npos; names.remove_prefix(plus + 1)) {
        plus = names.find('+');
        std::string_view name = trim(names.substr(0, plus));
        bool removes = equal_ignoring_case(name.substr(0, 2), "no");
        const isa::FeatureRow& chosen = feature_table.require("extension", name.substr(removes ? 2 : 0), location);
        features = removes ? feature_table.without(features, chosen.own) : features | chosen.all;
    }
    // In its streaming mode, a processor with SME has SVE2's instructions whether it has SVE or not.
    return features | (feature::sve | feature::sve2).when(features.has_any(feature::sme));
}

std::string architecture_text(const FeatureSet& features) {
    FeatureSet versions;
    for (const isa::FeatureRow& row : feature_table.features())
        versions |= (row.own & features).when(row.kind == "version");
    // GNU as has no `.arch all`, and Armv8-R has no instruction that Armv8.4 lacks.
    versions -= feature::v8_r.when(features.has_any(feature::v8_5));
    const isa::FeatureRow& base = *std::ranges::find_if(feature_table.rows(), [&](const isa::FeatureRow& row) {
        return row.kind == "architecture" && row.own.has_all(versions);
    });
    std::string text(base.name);
    for (const isa::FeatureRow& row : feature_table.features())
        if (row.kind == "extension" && row.own.has_any(features - base.own))
            append(text, "+{}", row.name);
    return text;
}

} // namespace tenon::aarch64
