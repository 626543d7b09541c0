// fasmarm's classes of instructions, which `processor` and `coprocessor` turn on and off as sets of bits.
#pragma once

#include "assembler/assembler.h"
#include "dialect/fasm/tokens.h"

namespace tenon::fasm {

/// All that have a number. The 64-bit classes lie above these.
inline constexpr uint64_t all_32_bit_classes = low_mask(30), all_coprocessor_classes = low_mask(19);

bool is_class(const Cursor& tokens, bool of_coprocessor);
uint64_t read_class(Cursor& tokens, bool of_coprocessor);

/// Sets the target to the least of its architectures that has all these classes.
void select_classes(Assembler& assembler, uint64_t processor, uint64_t coprocessor);

} // namespace tenon::fasm
