// The processors and extensions that `.arch`, `-march`, `-mtune` and NASM's `cpu` can name. They are rows of
// forms/features.txt.
#pragma once

#include "arch/x86/settings.h"

namespace tenon::x86 {

/// Throws if there is none.
const isa::FeatureRow& processor_named(std::string_view name, Span location);

/// Adds an extension such as `avx2` with all that it builds on, or for `noavx2` removes it with all that builds on it.
void change_extension(isa::FeatureSet& missing, std::string_view name, Span location);

/// What NASM's `cpu` level leaves out.
isa::FeatureSet missing_at_level(std::string_view level);

} // namespace tenon::x86
