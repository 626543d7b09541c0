// Chooses a form for any instruction.
#pragma once

#include "arch/x86/settings.h"
#include "support/error.h"
#include "tenon/x86.h"

namespace tenon::x86 {

struct Choice {
    const Form* form = nullptr;
    /// Nothing gave a size, and the form is the one that GNU as assumes.
    bool guessed_size = false;
};

/// Also spells out in `instruction` what its dialect let it leave out. Throws if there is no form.
Choice choose_form(Instruction& instruction, const Settings& settings);

/// Says why no form takes the instruction's operands.
[[noreturn, gnu::cold]] void fail_to_match(const Instruction& instruction, const Settings& settings);
/// Says that `what` needs the first of these extensions, which the chosen processor lacks.
[[noreturn, gnu::cold]] void fail_lacking(Span location, std::string_view what, const isa::FeatureSet& lacking,
                                          const Settings& settings);

} // namespace tenon::x86
