#pragma once

#include "link/site.h"

namespace tenon::x86 {

/// The PLT and the stubs, which x86_64 and i386 lay out alike.
class PltWriter : public linker::LinkTarget {
public:
    using LinkTarget::LinkTarget;

    void prepare() override;
    bool adjust_layout(unsigned pass) override;

    void write_plt_header(uint8_t* out, uint64_t plt, uint64_t got_plt) const override;
    void write_plt_entry(uint8_t* out, const linker::PltEntry& entry) const override;
    void write_second_plt_entry(uint8_t* out, const linker::PltEntry& entry) const override;
    void write_stub(uint8_t* out, const linker::PltEntry& entry) const override;
    void add_plt_frames() const override;
    uint64_t lazy_address(const linker::PltEntry& entry, uint64_t plt) const override;

protected:
    /// Movable code for i386 has the GOT's address in %ebx.
    bool reaches_got_by_register() const { return link.word_size == 4 && link.is_position_independent(); }

private:
    enum class Indirect : uint8_t { jump = 4, push = 6 };

    // Each gives the end of what it wrote.
    uint8_t* put_landing_pad(uint8_t* out) const;
    uint8_t* put_indirect(uint8_t* out, Indirect operation, uint64_t address, uint64_t slot) const;

    bool has_landing_pads_ = false, has_returning_stubs_ = false;
};

} // namespace tenon::x86
