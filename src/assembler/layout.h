// Gives every item its size, and then writes each section's final bytes.
//
// A section is swept from its start until no item changes. That is the order in which GNU as works, and with alignment
// the order decides where the layout settles. A chain of jumps that each push the one before out of reach takes one
// sweep per jump, so after many full sweeps the same sweeps go on over a work list: the items near a change.
#pragma once

#include "assembler/core.h"

#include <algorithm>

namespace tenon {

/// With alignment after it, a LEB128 number can swing between two sizes for ever. It then keeps the larger.
inline constexpr uint16_t most_shrinks = 4;

/// The size of an alignment that starts at `address`. Its `state` counts the whole steps that layout has added.
inline uint64_t padding_size(const Item& alignment, uint64_t address) {
    uint64_t padding = -address & (alignment.value.constant - 1), max_skip = alignment.bits >> 32;
    return max_skip && padding > max_skip ? 0 : padding + alignment.state * alignment.value.constant;
}

class Layout {
public:
    Layout(AssemblerCore& assembler, LineTable& lines) : as_(assembler), lines_(lines) { as_.set_layout(this); }
    Layout(const Layout&) = delete;
    ~Layout() { as_.set_layout(nullptr); }

    void run();

    /// Between two labels of one section, as far as layout has come.
    std::optional<int64_t> distance(const Symbol& to, const Symbol& from) const {
        return provisional_ || as_.section_at(as_.section_of(to)).settled ? std::optional(distance_so_far(to, from))
                                                                          : std::nullopt;
    }

private:
    /// What a sweep needs to see that an item cannot have changed.
    struct Watch {
        /// The target is `gap` fixed bytes ahead, after this many items.
        uint32_t target = 0;
        int32_t gap = 0;
        Steadiness steady;
        /// The bits of the distance that `steady` names, as they were.
        uint8_t phase = 0;
        enum Kind : uint8_t { jump, jump_elsewhere, alignment, number, other } kind = other;

        bool holds(int64_t distance, int64_t stretch) const {
            int64_t seen = wrapping_subtract(distance, steady.waiting == Steadiness::behind_stretch ? stretch : 0);
            return seen >= steady.low && seen <= steady.high &&
                   !(((distance ^ phase) & steady.distance_bits) | (stretch & steady.stretch_bits)) &&
                   stretch > (steady.waiting ? 0 : INT64_MIN);
        }
    };

    /// So many items in a row, with a bit for each in three sets, which say when a sweep has to look at it.
    struct Block {
        static constexpr uint32_t size = 32;

        /// The least that its offset can be.
        uint64_t start = 0;
        /// The last sweep in which something near it has changed.
        uint32_t busy_until = 0;
        uint32_t when_busy = 0, when_stretched = 0, always = 0;
    };

    /// What the values of a section's items come to.
    enum class Values : uint8_t { numbers, places, entangled };

    void join_subsections(Section& section);
    Values fix_values(Section& section);
    void size_numbers();
    void select(SectionId id);
    void watch_items();
    Watch::Kind watch_item(uint32_t index);
    void estimate();
    bool relax();
    bool widen_alignments(std::span<const SectionId> sections);
    bool sweep();
    bool sweep_block(uint32_t number, int64_t telling_bits);
    uint64_t reach_of_change() const;
    void wake_blocks_before(uint32_t index);
    void wake_blocks_after(uint32_t index);
    void sweep_work_list();
    int64_t resize(uint32_t index);
    void relax_with_default(Item& item, const Reach& reach, int64_t distance, Steadiness& steady) const;
    int64_t aligned_stretch(uint32_t index, uint32_t target) const;
    Reach reach_of(uint32_t index);
    uint32_t find_target(Item& item, Reach& reach);
    int64_t growth_before(uint32_t index) const;
    int64_t distance_so_far(const Symbol& to, const Symbol& from) const;
    int64_t place_of(const Symbol& label) const;
    void write();
    [[noreturn]] void fail_to_settle() const;

    AssemblerCore& as_;
    LineTable& lines_;
    /// Whether a section that may still change has distances too.
    bool provisional_ = false;

    // The section being laid out.
    SectionId id_ = 0;
    std::span<Item> items_;
    uint64_t* growth_ = nullptr;
    /// The section that the next four are for.
    SectionId watched_ = 0;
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
