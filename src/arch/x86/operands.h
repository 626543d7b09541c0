// Reads operands. AT&T syntax has one reader; GNU's Intel syntax, NASM and fasm share the other.
#pragma once

#include "arch/x86/forms.h"
#include "arch/x86/settings.h"
#include "assembler/core.h"

namespace tenon::x86 {

/// Each reads up to the end of the statement, and leaves the operands in Intel's order.
void read_att_operands(Scanner& text, Instruction& instruction, const Spelling& spelling, Recorder line,
                       const Settings& settings);
/// False if it has laid down the statement itself, as for fasm's `push a b c`.
bool read_intel_operands(Scanner& text, Instruction& instruction, const Spelling& spelling, Recorder line,
                         const Settings& settings);

/// Whether GNU's Intel syntax takes the word for a size or an operator.
bool is_intel_keyword(std::string_view word);

/// Reads the groups in braces that come next: a mask, `{z}`, a broadcast or a rounding mode.
void read_decorations(Scanner& text, Instruction& instruction, Operand& operand, const Settings& settings);

inline Operand& next_operand(Scanner& text, Instruction& instruction) {
    if (instruction.operand_count == Instruction::max_operands) [[unlikely]]
        fail(text.location(), "no instruction has this many operands");
    return instruction.operands[instruction.operand_count++];
}

/// Turns `jmp` into `ljmp`, and `call` into `lcall`.
void make_far(Instruction& instruction);

/// AT&T syntax exchanges `fsub` and `fsubr`, and `fdiv` and `fdivr`, where the result does not go to `st(0)`.
void swap_att_direction(Instruction& instruction);

/// A scale of 1, 2, 4 or 8 as `Operand::shift`.
uint8_t scale_shift(int64_t scale, Location location);

} // namespace tenon::x86
