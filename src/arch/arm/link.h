#pragma once

#include "link/context.h"

namespace tenon::arm {

/// What the processor can do, as far as the objects' attributes tell.
struct LinkFeatures {
    /// `bx` and `ldr pc` change state.
    bool loads_interwork = true;
    /// The linker may turn `bl` into `blx`.
    bool has_blx = true;
    bool has_thumb2 = true, has_movw = true, has_long_bl = true, has_arm_nop = true;
    bool is_thumb_only = false, has_gateways = false, may_be_cortex_a8 = false;
};

/// Refuses objects whose conventions clash, and gives the output its flags and attributes.
LinkFeatures merge_link_attributes(linker::Link& link);

/// Makes `.ARM.exidx` cover all the code, once that is in its final order. Says whether anything changed.
bool complete_unwind_index(linker::Link& link);
/// The same for a partial link, in which each section of code has an index of its own.
void complete_partial_unwind_indexes(linker::Link& link);

} // namespace tenon::arm
