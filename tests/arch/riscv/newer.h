#pragma once

#include "arch/riscv/forms.h"

namespace tenon::riscv {

/// Those whose instructions GNU as 2.40 lacks.
inline constexpr FeatureSet newer_extensions =
    (every_feature - groups::classic -
     (feature::zaamo | feature::zalrsc | feature::zca | feature::zcd | feature::zcf)) |
    feature::zicond | feature::zihintntl;

} // namespace tenon::riscv
