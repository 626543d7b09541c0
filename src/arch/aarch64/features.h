// Reads and writes the text of `-march`, `-mcpu` and `.arch`. The names are in forms/features.txt.
#pragma once

#include "arch/aarch64/forms.h"

namespace tenon::aarch64 {

inline constexpr FeatureSet default_features = feature::fp | feature::simd;

/// Reads a name with any `+extension` and `+noextension` after it. These throw on a name that is unknown.
FeatureSet architecture_features(std::string_view text, Span location);
FeatureSet processor_features(std::string_view text, Span location);
/// `names` is one extension or several joined by `+`.
FeatureSet with_extensions(FeatureSet features, std::string_view names, Span location);

/// The text for `.arch` that selects at least these features, and no more where that can be said.
std::string architecture_text(const FeatureSet& features);

} // namespace tenon::aarch64
