// What is particular to fasmarm: its spellings, its choices of encoding, and its classes of instructions.
#pragma once

#include "arch/arm/forms.h"
#include "assembler/fasmarm_classes.h"

namespace tenon::arm {

// fasmarm_classes.cpp

/// `find_form` for a context with classes: the first form that fits and is in one that is on.
Match find_form_in_classes(const Instruction& instruction, const Context& context, const Form* after);

/// Throws the reason why no form fits, for a context with classes.
[[noreturn]] void explain_mismatch_in_classes(const Instruction& instruction, const Context& context);

/// The features that bear on more than the choice of a form, such as the reach of `bl`, and that these classes lack.
FeatureSet features_outside(fasmarm::Classes classes);

} // namespace tenon::arm
