// What the emitter does with a target's Idioms.
#pragma once

#include "arch/idioms.h"
#include "emit/template_text.h"
#include "object/target_info.h"

namespace tenon::emit {

/// What stands in a template's text for a register or a condition. Throws if the target has no such thing.
std::string spelling(Target target, const Argument& argument);

/// Where the expression for a branch's destination starts in its text. For any other statement, the text's size.
size_t branch_destination(Target target, std::string_view statement);

/// Whether the statement reaches other code by a number of bytes and not by a label, on a target that has islands.
bool counts_bytes(Target target, const TemplateStatement& statement, std::span<const Argument> arguments);

/// On x86-64, an address that is only a symbol is reached from the instruction pointer, so that it works anywhere.
void make_position_independent(Target target, Instruction& instruction);

} // namespace tenon::emit
