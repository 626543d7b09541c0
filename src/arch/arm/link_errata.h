// Code that is rewritten for processors that lack an instruction or get one wrong.
#pragma once

#include "arch/arm/link_branches.h"

namespace tenon::arm {

/// Adds veneers for the branches that a Cortex-A8 would get wrong at the present addresses.
void fix_cortex_a8(linker::Link& link, LinkBranches& branches);

/// ARMv4 has no `bx`. It becomes `mov pc`, or a branch to code that uses `bx` only to enter Thumb state.
class ExchangeFix {
public:
    explicit ExchangeFix(linker::Link& link) : link_(link) {}

    void make_section();
    /// Once it is known which sections stay.
    void fill_section();
    void adapt(linker::Site& site) const;

private:
    linker::Link& link_;
    linker::InputSection* section_ = nullptr;
    /// In the order of their veneers.
    std::vector<uint32_t> registers_;
};

} // namespace tenon::arm
