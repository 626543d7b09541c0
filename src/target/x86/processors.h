// The processors that `.arch`, `-march`, `-mtune` and NASM's `cpu` can name.
#pragma once

#include "target/x86/settings.h"

namespace tenon::x86 {

struct Processor {
    std::string_view name;
    /// The processor that it adds to, or empty.
    std::string_view parent;
    std::string_view extensions;
    /// Whether code that is tuned for it is padded with `0f 1f`.
    bool tunes_long_nops = true;
};

/// Null if there is none.
const Processor* find_processor(std::string_view name);
FeatureSet features_of(const Processor& processor);

/// Adds an extension such as `avx2` with all that it builds on, or for `noavx2` removes it with all that builds on it.
/// False if there is no such extension.
bool change_extension(FeatureSet& missing, std::string_view name);

/// What NASM's `cpu` level leaves out. False if there is no such level.
bool set_nasm_level(FeatureSet& missing, std::string_view level);

/// "did you mean", among processors and extensions, or empty.
std::string suggest_architecture(std::string_view name);

} // namespace tenon::x86
