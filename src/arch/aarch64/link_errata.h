// Two faults of the Cortex-A53. Each needs certain instructions in a row, so the last of them is moved into a veneer.
#pragma once

#include "link/layout/mapping_symbols.h"
#include "link/layout/veneers.h"

namespace tenon::aarch64 {

inline constexpr int64_t branch_reach = 1 << 27;

class LinkErrata {
public:
    LinkErrata(linker::Link& link, linker::Veneers& veneers) : link_(link), veneers_(veneers) {}

    /// Deals with those that the options name, at the present addresses. Says whether it added veneers.
    bool fix();

private:
    void fix_page_ends(linker::InputSection& section);
    void fix_multiplications(linker::InputSection& section);
    /// Does nothing if the words at `first` and `last` are data.
    void move_last(linker::InputSection& section, uint64_t first, uint64_t last);

    linker::Link& link_;
    linker::Veneers& veneers_;
    linker::MappingSymbols marks_;
    bool has_read_marks_ = false;
};

} // namespace tenon::aarch64
