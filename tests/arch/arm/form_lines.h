// Source lines that exercise every form in the tables: either those of FPA, Maverick, XScale and iWMMXt, or the rest.
#pragma once

#include <string>
#include <vector>

namespace tenon::test {

/// One plain line for each form of the instruction set.
std::vector<std::string> typical_arm_lines(bool thumb, bool of_old_units = false);

/// For each form: every operand at the edges of its field and one step past them, and every kind of suffix.
/// Many of these lines are wrong on purpose.
std::vector<std::string> extreme_arm_lines(bool thumb, bool of_old_units = false);

/// A line for each form, with any condition and operands that its fields hold.
std::vector<std::string> random_arm_lines(bool thumb, bool of_old_units = false);

} // namespace tenon::test
