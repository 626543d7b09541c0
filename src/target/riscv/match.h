// Finds the form that fits an instruction's operands, and puts them into its word.
#pragma once

#include "target/riscv/forms.h"
#include "tenon/riscv.h"

namespace tenon::riscv {

struct Match {
    /// Null if none fits.
    const Form* form = nullptr;
    uint32_t word = 0;
    /// For `pending`. 0 where that is the expansion's choice.
    uint16_t fixup = 0;
    /// The operand whose value is not in the word yet, if there is one.
    const Operand* pending = nullptr;
};

struct MatchContext {
    Features features = 0;
    /// The section has a fixed address, so a constant may be a label.
    bool has_origin = false;
};

Match match(const MnemonicRow& row, const Instruction& instruction, MatchContext context);

/// Throws the error that says why `match` found nothing.
[[noreturn, gnu::cold]] void explain_mismatch(const MnemonicRow& row, const Instruction& instruction,
                                              MatchContext context);

// For that explanation.
unsigned classes_of(const Operand& operand, const Operand& first);
bool insert_value(const ValueType& type, const Operand& operand, MatchContext context, Match& match);

/// On RV32, 0xffffffff is another way to write -1, and `~0xffffff00` to write 255.
constexpr int64_t as_register_value(int64_t number, Features features) {
    return (features & rv32) && fits_signed(number, 33) ? sign_extend(number, 32) : number;
}

} // namespace tenon::riscv
