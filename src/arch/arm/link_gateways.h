// ARMv8-M's security extension. Non-secure code may enter secure code only at an `sg`, in memory that is set aside for
// that. An entry function `f` has a second name, `__acle_se_f`, and the linker gives `f` to a veneer that has the `sg`.
#pragma once

#include "arch/arm/link.h"

namespace tenon::arm {

class SecureGateways {
public:
    explicit SecureGateways(linker::Link& link) : link_(link) {}

    /// Finds the entry functions, and makes their veneers.
    void make(const LinkFeatures& features);
    /// Once the sections have their output sections.
    void place();
    /// Once the layout is final.
    void check_address() const;
    bool is_entry(const linker::Symbol& symbol) const;

private:
    struct Gateway {
        linker::Symbol *entry, *body;
        /// From the previous import library, if that lists it.
        std::optional<uint64_t> address = {};
    };

    void add_entry(linker::Symbol& body, bool is_supported);
    void read_previous_library();
    void make_veneers();
    void report(std::string message, std::string note = {}) const;

    linker::Link& link_;
    std::vector<Gateway> gateways_;
    linker::InputSection* section_ = nullptr;
    /// Entry functions with no veneer, and their previous addresses.
    std::vector<std::pair<const linker::Symbol*, uint64_t>> kept_entries_;
    /// What the veneers of the previous link took.
    uint64_t old_start_ = UINT64_MAX, old_end_ = 0;
};

} // namespace tenon::arm
