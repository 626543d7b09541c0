// On ARM, exceptions go by `.ARM.exidx`, in which an entry describes just one state of the frame. So a function's
// `.cfi_*` rules become one entry for each stretch of code in which they stay the same.
#pragma once

#include "assembler/assembler.h"
#include "emit/frame_state.h"

namespace tenon::emit {

/// Outside `start` and `end`, its functions do nothing.
class UnwindIndex {
public:
    UnwindIndex(Assembler& assembler, Arena& text) : as_(assembler), text_(text) {}

    void start();
    void end();
    /// Call whenever rules have been added to the function's list.
    void follow(std::span<const UnwindRule> rules);
    /// The same where the list has been replaced.
    void follow_afresh(std::span<const UnwindRule> rules);
    /// Call before a template's directive. A function that has ARM's own directives is left to them. True if this one
    /// is a `.fnstart` that has been made already.
    bool takes_over(std::string_view directive);

private:
    void open_entry();
    void describe(const FrameState& state);
    void change_to(const FrameState& state);
    void run(std::string_view directive, const std::string& operands = {});

    Assembler& as_;
    Arena& text_;
    /// Only while the entries are made from the rules.
    std::optional<FrameTracker> tracker_;
    size_t applied_ = 0;
    /// Where the entry that is open starts, and its state.
    std::optional<Position> entry_;
    FrameState state_;
};

} // namespace tenon::emit
