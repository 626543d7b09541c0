// TLS descriptors. Code loads a descriptor's distance into r0, and calls it through the linker's trampoline or inline.
#pragma once

#include "link/layout/veneers.h"

namespace tenon::arm {

/// Nothing unless the site is a call that stays one.
std::optional<linker::VeneerRequest> choose_descriptor_trampoline(const linker::Site& site);
void adapt_descriptor(linker::Site& site, const linker::Veneers& veneers, bool has_thumb2);

} // namespace tenon::arm
