// In an executable, a thread-local variable is at a known offset from the thread pointer, or the GOT has that offset.
// So the calls that find one in a library are rewritten.
#pragma once

#include "link/site.h"

namespace tenon::aarch64 {

/// The types that `relax_thread_local` must see.
std::vector<uint32_t> thread_local_types();
void relax_thread_local(linker::Site& site);

} // namespace tenon::aarch64
