#include "arch/x86/processors.h"

#include "arch/x86/forms.h"

namespace tenon::x86 {
namespace {

// To GNU as, the case of these names matters.
const isa::FeatureRow* find_exactly(std::string_view kind, std::string_view name) {
    const isa::FeatureRow* row = feature_table.find(kind, name);
    return row && row->name == name ? row : nullptr;
}

// Only a dot tells an extension from a processor, so either may have been meant.
[[noreturn]] void fail_unknown(std::string_view kind, std::string_view name, Span location) {
    NearestName nearest(name);
    for (const isa::FeatureRow& row : feature_table.rows())
        if (row.kind == "processor")
            nearest.consider(row.name);
    for (const isa::FeatureRow& row : feature_table.features())
        nearest.consider(row.name);
    throw Error{location, fmt::format("unknown {} `{}`", kind, name), nearest.note()};
}

} // namespace

const isa::FeatureRow& processor_named(std::string_view name, Span location) {
    if (const isa::FeatureRow* row = find_exactly("processor", name))
        return *row;
    fail_unknown("processor", name, location);
}

void change_extension(isa::FeatureSet& missing, std::string_view name, Span location) {
    if (const isa::FeatureRow* added = find_exactly("extension", name))
        return void(missing -= added->all);
    const isa::FeatureRow* removed = name.starts_with("no") ? find_exactly("extension", name.substr(2)) : nullptr;
    if (!removed)
        fail_unknown("extension", name, location);
    missing |= every_feature - feature_table.without(every_feature, name == "nosse4" ? feature::sse4_1 : removed->own);
}

isa::FeatureSet missing_at_level(std::string_view level) {
    const isa::FeatureRow* row = feature_table.find("level", level);
    if (!row)
        fail(level, "unknown processor `{}`", level);
    return (every_feature - row->all).when(!details_of(*row).has_everything);
}

} // namespace tenon::x86
