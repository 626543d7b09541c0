#pragma once

#include "link/site.h"

namespace tenon::riscv {

/// Refuses objects whose conventions clash, and gives the output its flags and attributes.
void merge_link_attributes(linker::Link& link);

/// Code is assembled in its longest form, with the most padding that each alignment could need. The linker cuts out
/// what the addresses make unnecessary.
class LinkRelaxer {
public:
    explicit LinkRelaxer(linker::Link& link) : link_(link) {}

    void prepare();
    /// Decides every site afresh from the present addresses. Says whether any decision changed.
    bool relax(unsigned pass);
    /// Writes the form that was decided on. Says whether that is another than the one in the object.
    bool rewrite(linker::Site& site) const;
    /// The same for the low half of a PC-relative pair.
    bool rewrite_low_half(linker::Site& site, const linker::Site& high) const;

private:
    enum class Form : uint32_t { unchanged, removed, jump, short_jump, short_upper };
    struct Cut;
    class Shortened;

    std::vector<Cut> decide(linker::InputSection& section, bool may_shrink_further) const;
    Form shortest_form(const linker::Site& site, uint64_t place) const;
    std::optional<uint32_t> base_register(const linker::Site& site, int64_t& offset, bool whole_object) const;

    linker::Link& link_;
    std::vector<linker::InputSection*> sections_;
    const linker::Symbol* global_pointer_ = nullptr;
};

} // namespace tenon::riscv
