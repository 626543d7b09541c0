// The linker with its targets plugged in.
#pragma once

#include "link/link.h"

namespace tenon {

/// Links, and records what goes wrong in `diagnostics`. After an error nothing is written. It does not throw Errors.
LinkResult link(const LinkOptions& options, Diagnostics& diagnostics);

/// Whether a link with `no_ceremony` would bring in libc: the program starts at `main`, or it needs a name that only a
/// shared library or libc can supply. Such a program must end by calling `exit`. False if the inputs cannot be read.
bool links_with_libc(const LinkOptions& options);

/// The loader that Linux programs for the target name, such as `/lib/ld-linux-aarch64.so.1`. `flags` are e_flags.
std::string_view default_interpreter(Target target, uint32_t flags);

namespace linker {
struct Link;
class LinkTarget;
} // namespace linker

#define TENON_DECLARE_LINK_TARGET(folder, function)                                                                    \
    namespace folder {                                                                                                 \
    std::unique_ptr<linker::LinkTarget> function(linker::Link& link);                                                  \
    }
TENON_DECLARE_LINK_TARGET(x86, make_link_target_64)
TENON_DECLARE_LINK_TARGET(x86, make_link_target_32)
TENON_DECLARE_LINK_TARGET(aarch64, make_link_target)
TENON_DECLARE_LINK_TARGET(arm, make_link_target)
TENON_DECLARE_LINK_TARGET(riscv, make_link_target)
TENON_DECLARE_LINK_TARGET(xtensa, make_link_target)
#undef TENON_DECLARE_LINK_TARGET

} // namespace tenon
