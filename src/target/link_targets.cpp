#include "target/link_targets.h"

#include "link/passes.h"
#include "target/targets.h"

namespace tenon {
namespace {

std::unique_ptr<linker::LinkTarget> make_link_target(linker::Link& link) {
    // In the order of Target.
    constexpr linker::LinkTargetFactory factories[] = {
        x86::make_link_target_64, x86::make_link_target_32, aarch64::make_link_target, arm::make_link_target,
        riscv::make_link_target,  riscv::make_link_target,  xtensa::make_link_target,
    };
    std::unique_ptr<linker::LinkTarget> target = factories[static_cast<size_t>(link.machine())](link);
    target->traits.relocations = &relocation_table(link.machine());
    return target;
}

constexpr linker::LinkTargets link_targets{make_link_target, default_interpreter};

} // namespace

LinkResult link(const LinkOptions& options, Diagnostics& diagnostics) {
    return linker::run_link(options, diagnostics, link_targets);
}

bool links_with_libc(const LinkOptions& options) { return linker::would_use_libc(options, link_targets); }

std::string_view default_interpreter(Target target, uint32_t flags) {
    bool has_doubles = (flags & EF_RISCV_FLOAT_ABI) == EF_RISCV_FLOAT_ABI_DOUBLE;
    switch (target) {
    case Target::x86_64: return "/lib64/ld-linux-x86-64.so.2";
    case Target::i386: return "/lib/ld-linux.so.2";
    case Target::aarch64: return "/lib/ld-linux-aarch64.so.1";
    case Target::arm: return flags & EF_ARM_ABI_FLOAT_SOFT ? "/lib/ld-linux.so.3" : "/lib/ld-linux-armhf.so.3";
    case Target::riscv32: return has_doubles ? "/lib/ld-linux-riscv32-ilp32d.so.1" : "/lib/ld-linux-riscv32-ilp32.so.1";
    case Target::riscv64: return has_doubles ? "/lib/ld-linux-riscv64-lp64d.so.1" : "/lib/ld-linux-riscv64-lp64.so.1";
    case Target::xtensa: break;
    }
    return "/lib/ld.so.1";
}

} // namespace tenon
