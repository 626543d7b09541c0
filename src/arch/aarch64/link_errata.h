// Two faults of the Cortex-A53. Each needs certain instructions in a row, so the last of them is moved into a veneer.
#pragma once

#include "link/layout/mapping_symbols.h"
#include "link/layout/veneer_pools.h"

namespace tenon::aarch64 {

inline constexpr int64_t branch_reach = 1 << 27;
inline constexpr uint32_t nop_word = 0xd503201f, branch_word = 0x14000000;

class LinkErrata {
public:
    LinkErrata(linker::Link& link, linker::VeneerPools& pools) : link_(link), pools_(pools) {}

    /// Deals with those that the options name, at the present addresses. The pools must then be committed.
    void fix();

private:
    void fix_page_ends(linker::InputSection& section);
    void fix_page_end(linker::InputSection& section, uint64_t first, uint64_t last);
    void fix_multiplications(linker::InputSection& section);
    /// False if the words at `first` and `last` are data, or have been dealt with.
    bool needs_fix(const linker::InputSection& section, uint64_t first, uint64_t last);
    /// A veneer that does the instruction at `offset`, and comes back.
    const linker::Veneer& copy_to_veneer(linker::InputSection& section, uint64_t offset, bool is_beside,
                                         std::string name);

    linker::Link& link_;
    linker::VeneerPools& pools_;
    linker::MappingSymbols marks_;
    bool has_read_marks_ = false, has_fixed_multiplications_ = false;
    unsigned multiplications_ = 0;
};

} // namespace tenon::aarch64
