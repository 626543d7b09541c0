// Compares many independent lines of source with the reference assemblers, and says which lines differ.
#pragma once

#include "harness/harness.h"

#include <functional>

namespace tenon::test {

std::string joined(const Words& lines, std::string_view after_each = "\n");
Words lines_in(const std::string& text);
Words lines_where(const Words& lines, const std::vector<bool>& marks, bool mark);

/// Lines, and what an assembler needs before it can read them.
struct Setting {
    Target target;
    std::string preamble = {};
    Words flags = {};
};

/// For each line, whether `tenon as`, or GNU as, reports something about it. Warnings count.
std::vector<bool> refused_by_tenon(const Setting& setting, const Words& lines);
std::vector<bool> refused_by_gnu(const Setting& setting, const Words& lines);

/// Says whether it is known that only one of the two takes this line.
using Excuse = std::function<bool(const std::string& line, bool tenon_takes_it)>;
/// The test fails if only one of them takes a line that has no excuse.
Words taken_by_both(const Setting& setting, const Words& lines, const Excuse& excuse = {});

/// Both take all the lines, and give the same object.
testing::AssertionResult same_lines_as_gnu(const Setting& setting, const Words& lines);

/// For lines that were made at random: both take the same ones, which are most of them, and give the same object.
void expect_random_lines_match_gnu(const Setting& setting, const Words& lines, const Excuse& excuse = {});

/// A second opinion: of every fifth line, those that llvm-mc takes and gives other bytes for than `tenon as` does.
/// Each comes with both encodings. `llvm_flags` choose the processor.
Words llvm_disagrees(const Setting& setting, const Words& lines, const Words& llvm_flags);

} // namespace tenon::test
