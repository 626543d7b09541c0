// Makes instructions from the table of forms, and runs them through the encoder without any text.
#pragma once

#include "arch/aarch64/forms.h"
#include "assembler/assembler.h"
#include "harness/random.h"

#include <optional>
#include <string>
#include <vector>

namespace tenon::aarch64 {

/// An instruction that the form's fields all accept.
Instruction typical_instruction(const Form& form);

/// The typical instruction with one operand at a time at each edge of its field, and one step past it.
std::vector<Instruction> edge_instructions(const Form& form);

/// Each operand is anywhere in its field. A few of these instructions are wrong, as by using a register twice.
Instruction random_instruction(const Form& form, test::Random& random);

/// Whether Debian's GNU as, which is 2.40, has all that this instruction of the form needs.
bool is_established(const Form& form, const Instruction& instruction);

class Workbench {
public:
    explicit Workbench(const std::string& machine_flag = "-march=all");

    /// Empty if the instruction is refused.
    std::optional<uint32_t> encode(const Instruction& instruction);
    std::string print(const Instruction& instruction);

    Diagnostics diagnostics;
    Assembler as;
};

} // namespace tenon::aarch64
