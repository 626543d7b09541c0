// What the assembler notes about its sections of code, and the property tables that it makes of that.
#pragma once

#include "arch/xtensa/properties.h"
#include "assembler/core.h"

#include <map>

namespace tenon::xtensa {

class LiteralPools;

class CodeOutline {
public:
    explicit CodeOutline(AssemblerCore& assembler) : as_(assembler) {}

    /// What comes next in the current section. Padding and a pool are one item, and `verbatim` lasts until
    /// `transformed`.
    enum class Mark : uint8_t { instructions, data, verbatim, transformed, padding, pool };
    /// `number` is the alignment of padding, or the index of a pool.
    void mark(Mark what, uint64_t number = 0);
    /// The linker must not change this difference of labels, since no relocation would follow it.
    void keep_distance(Value difference) { fixed_distances_.push_back(difference); }

    // These come after layout, with offsets into the section.
    void keep_range(SectionId section, int64_t from, int64_t to);
    void add_branch_target(uint32_t offset) { sections_[as_.current_section()].branch_targets.push_back(offset); }
    /// The end of a jump that a branch skips.
    void add_skipped_jump(uint32_t end) { sections_[as_.current_section()].skipped_jumps.push_back(end); }

    /// Writes `.xt.prop` and `.xt.lit`. Without `may_move`, they forbid the linker to move any code.
    void write_tables(const LiteralPools& literals, bool may_move, bool are_separate);

private:
    struct Entry {
        Position position;
        Mark what;
        uint64_t number;
    };
    struct Notes {
        std::vector<Entry> marks;
        std::vector<uint32_t> branch_targets, skipped_jumps;
        /// At each offset, how many more ranges that must stay start there than end.
        std::map<int64_t, int> kept;
    };
    class Divider;

    AssemblerCore& as_;
    std::map<SectionId, Notes> sections_;
    std::vector<Value> fixed_distances_;
};

} // namespace tenon::xtensa
