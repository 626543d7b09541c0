// Finds the form that an instruction fits, and its bits. Nothing here has an effect, so it serves `encode`, `print`
// and the second try of an instruction whose operands became known late.
#pragma once

#include "support/bits.h"
#include "support/error.h"
#include "target/arm/forms.h"
#include "tenon/arm.h"

namespace tenon::arm {

/// The state of the encoder, as far as it affects the choice of a form.
struct Context {
    Features features = 0;
    /// The rules that hold whatever the instruction is.
    uint32_t circumstances = 0;
    bool thumb = false;
    bool in_block = false;
    bool shortcuts = true;
    /// Unless 0, fasmarm's classes, which then stand in for the features.
    uint64_t classes = 0;
};

struct Match {
    const Form* form = nullptr;
    /// Without the condition, and as A32 has them if the form is shared.
    uint32_t bits = 0;
    /// Those of the form, and any that its operands add.
    Features needs = 0;
    /// The operand that is a label, or has a modifier, and the type of its fixup.
    const Operand* target = nullptr;
    uint16_t relocation = 0;
    /// Some number is not known yet.
    bool postponed = false;
    /// A narrow form that relaxes came first, and only its number did not fit.
    bool outgrew_narrow = false;
    /// Why the last operand or check was refused, if its slot does not say. After a match, a warning.
    const char* remark = nullptr;
};

enum class Misfit : uint8_t { none, shape, value };

uint32_t class_of(const Operand& operand);

/// Adds operand number `index` to the match. Its class is one that the slot takes.
Misfit pack(const Slot& slot, const Instruction& instruction, unsigned index, Match& match);

/// The checks of `match.form` that involve several operands.
bool passes_checks(const Instruction& instruction, bool thumb, Match& match);

uint32_t circumstances_of(const Instruction& instruction, const Context& context);

/// Gives a match with no form if none fits. The search starts after `after`, if that is given.
Match find_form(const Instruction& instruction, const Context& context, const Form* after = nullptr);

/// Throws the reason why no form fits.
[[noreturn]] void explain_mismatch(const Instruction& instruction, const Context& context);

inline const MnemonicRow& row_of(const Instruction& instruction) { return mnemonic_table[instruction.mnemonic]; }

inline bool is_conditional(const Instruction& instruction) {
    return instruction.condition != unconditional && instruction.condition != al;
}

/// The processor's four bits.
inline uint32_t condition_code(unsigned condition) { return condition ? condition - 1 : 14; }

inline bool takes_types(const Form& form, const Instruction& instruction) {
    return form.types[0] >> (instruction.flags >> 8 & 31) & form.types[1] >> (instruction.flags >> 16 & 31) & 1;
}

/// How many operands the instruction leaves out: 0, or 1 for shorthand. Anything else means that the form is no use.
inline unsigned omitted_operands(const Form& form, const Instruction& instruction) {
    unsigned omitted = form.operand_count - instruction.operand_count;
    return omitted == 1 && !(form.rules & rule::shorthand) ? 2 : omitted;
}

inline uint32_t scatter(const Slot& slot, uint32_t number) {
    uint64_t bits = 0;
    const Slot::Run* run = slot.runs;
    do {
        bits |= uint64_t{number & ((1u << run->width) - 1)} << run->at;
        number >>= run->width;
    } while (++run != std::end(slot.runs) && run->width);
    return uint32_t(bits);
}

} // namespace tenon::arm
