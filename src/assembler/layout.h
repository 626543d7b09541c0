// Gives every item its size, and then writes each section's final bytes.
//
// A section is swept from its start until no item changes. That is the order in which GNU as works, and with alignment
// the order decides where the layout settles. A chain of jumps that each push the one before out of reach takes one
// sweep per jump, so after many full sweeps the same sweeps go on over a work list: the items near a change.
#pragma once

#include "assembler/assembler.h"

namespace tenon {

/// The size of an alignment that starts at `address`.
inline uint64_t padding_size(const Item& alignment, uint64_t address) {
    uint64_t padding = -address & (alignment.value.constant - 1), max_skip = alignment.bits >> 32;
    return max_skip && padding > max_skip ? 0 : padding;
}

class Layout {
public:
    Layout(Assembler& assembler, LineTable& lines) : as_(assembler), lines_(lines) { as_.layout_ = this; }
    Layout(const Layout&) = delete;
    ~Layout() { as_.layout_ = nullptr; }

    void run();

    /// Between two labels of one section, as far as layout has come.
    std::optional<int64_t> distance(const Symbol& to, const Symbol& from) const;

private:
    /// What a sweep needs to see that an item cannot have changed. Real code takes dozens of sweeps, in each of which
    /// few items do.
    struct Watch {
        static constexpr uint32_t never = 0x80000000;

        /// The target is `gap` fixed bytes ahead, after this many items.
        uint32_t target = 0;
        int32_t gap = 0;
        /// The distance and the bits of the address with which the item was last seen to keep its size.
        uint32_t calm = never;
        uint8_t offset = 0;
        uint8_t address_mask = 0;
        /// The bits of the stretch that blur the item's view. -1 is all.
        int8_t stretch_mask = 0;
        enum Kind : uint8_t { jump, jump_elsewhere, padding, other } kind = other;
    };

    /// So many items in a row. A sweep passes over a block if nothing near it has changed.
    struct Block {
        static constexpr uint32_t size = 32;

        /// The least that its offset can be.
        uint64_t start = 0;
        /// The last sweep that must look at it.
        uint32_t busy_until = 0;
    };

    void join_subsections(Section& section);
    bool fix_values(Section& section);
    void select(SectionId id);
    Watch watch_for(uint32_t index) const;
    bool is_calm(uint32_t index);
    bool has_only_numbers() const;
    void estimate();
    bool relax();
    bool sweep();
    bool sweep_block(uint32_t first, uint32_t end, bool& changed);
    void wake_blocks_near(uint32_t block);
    void sweep_work_list(uint64_t& sweeps_left);
    int64_t resize(uint32_t index);
    int64_t aligned_stretch(uint32_t index, uint32_t target) const;
    Reach reach_of(uint32_t index);
    uint32_t find_target(const Item& item, Reach& reach);
    int64_t growth_before(uint32_t index) const;
    int64_t place_of(const Symbol& label) const;
    void write();
    [[noreturn]] void fail_to_settle() const;

    Assembler& as_;
    LineTable& lines_;
    /// Whether a section that may still change has distances too.
    bool provisional_ = false;

    // The section being laid out.
    SectionId id_ = 0;
    std::span<Item> items_;
    uint64_t* growth_ = nullptr;
    /// The indexes of its alignments, and for each item how many of those come before it.
    std::vector<uint32_t> alignments_, alignments_before_;
    std::vector<Watch> watches_;
    std::vector<Block> blocks_;
    uint32_t sweep_number_ = 0;
    uint64_t largest_alignment_ = 1;
    uint32_t last_changed_ = 0;

    // The sweep under way. In a full one, `growth_` is new up to `current_`, and lacks `stretch_` after it.
    uint32_t current_ = 0;
    int64_t stretch_ = 0;
    bool estimating_ = false;
    /// With a work list, `growth_` stands still, and this Fenwick tree sums the changes.
    std::vector<int64_t> changes_;
};

} // namespace tenon
