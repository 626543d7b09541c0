#pragma once

#include "assembler/encoder.h"

#include <map>
#include <span>
#include <vector>

namespace tenon::emit {

/// What a run of unwind rules comes to. Registers are DWARF's numbers.
struct FrameState {
    /// The frame's address is `base + offset`.
    uint32_t base = 0;
    int64_t offset = 0;
    /// For each register that is in memory, its distance from that address.
    std::map<uint32_t, int64_t> saved;
    /// How many rules have said something else, such as that one register is in another.
    uint32_t other_rules = 0;
    /// Nothing called the function.
    bool is_outermost = false;

    bool operator==(const FrameState&) const = default;
};

class FrameTracker {
public:
    /// Starts as a function does.
    explicit FrameTracker(const TargetTraits& traits)
        : state{traits.stack_register, traits.initial_frame_offset}, return_address_(traits.return_address_register) {}

    void apply(std::span<const UnwindRule> rules) {
        for (const UnwindRule& rule : rules)
            apply(rule);
    }
    /// How many states are remembered.
    size_t depth() const { return remembered_.size(); }

    FrameState state;

private:
    void apply(const UnwindRule& rule);

    uint32_t return_address_;
    std::vector<FrameState> remembered_;
};

} // namespace tenon::emit
