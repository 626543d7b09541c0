// Source lines that exercise every form in the tables: either those of FPA, Maverick, XScale and iWMMXt, or the rest.
#pragma once

#include <string>
#include <vector>

namespace tenon::test {

/// No processor has the forms of two of these. `m_profile` is for what came with Armv8.1-M, and for CDE.
enum class ArmUnit : uint8_t { usual, old, m_profile };

/// One plain line for each form of the instruction set.
std::vector<std::string> typical_arm_lines(bool thumb, ArmUnit unit = ArmUnit::usual);

/// For each form: every operand at the edges of its field and one step past them, and every kind of suffix.
/// Many of these lines are wrong on purpose.
std::vector<std::string> extreme_arm_lines(bool thumb, ArmUnit unit = ArmUnit::usual);

/// A line for each form, with any condition and operands that its fields hold.
std::vector<std::string> random_arm_lines(bool thumb, ArmUnit unit = ArmUnit::usual);

/// Typical and extreme lines for `ArmUnit::m_profile`, and each form of MVE in a VPT block.
std::vector<std::string> m_profile_lines();

} // namespace tenon::test
