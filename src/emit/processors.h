// What the emitter needs to know of each target beyond its encoder.
#pragma once

#include "tenon/target.h"
#include "tenon/template.h"

#include <string>

namespace tenon::emit {

struct Processor {
    /// The first of the targets with the same mnemonics.
    Target family;
    uint8_t function_alignment;
    uint8_t loop_alignment;
    /// Whether a function's literals are laid down after it by `.ltorg`.
    bool has_pools;
    /// Whether a conditional branch reaches as far as a jump, and so into another section.
    bool branches_reach_far;
    /// Takes a label.
    Template<1> jump;
    /// Takes a condition and a label, or where there are no flags a condition, two registers and a label.
    TemplateText branch;
    bool has_flags;
    /// By Condition. Where one is empty, the registers must change places.
    const std::string_view* condition_names;
    std::string (*register_name)(Register);
    /// The mnemonics whose last operand is a place, with blanks between them. At the end of one, `*` stands for
    /// anything, and `?` for an Arm condition or none.
    std::string_view branches;
};

const Processor& processor_of(Target target);

/// What stands in a template's text for a register or a condition. Throws if the target has no such thing.
std::string spelling(Target target, const Argument& argument);

/// Where the expression for a branch's destination starts in its text. For any other statement, the text's size.
size_t branch_destination(Target target, std::string_view statement);

/// On x86-64, an address that is only a symbol is reached from the instruction pointer, so that it works anywhere.
void make_position_independent(Target target, Instruction& instruction);

} // namespace tenon::emit
