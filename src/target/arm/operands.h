// Reads the text of an instruction. Unified and divided syntax differ only in where the condition goes, and both
// orders are always taken.
#pragma once

#include "assembler/assembler.h"
#include "target/arm/forms.h"
#include "tenon/arm.h"

namespace tenon::arm {

/// The names that `.req`, `.dn` and `.qn` give to registers. A name that was dropped keeps an operand of no kind.
using Aliases = NameMap<Operand>;

/// Splits a word such as `addseq` or `ldreqb`, and sets the mnemonic, condition and `s`. Null if it is no instruction.
const MnemonicRow* split_mnemonic(std::string_view word, Instruction& instruction);

class Parser {
public:
    Parser(Recorder line, const Aliases& aliases, Scanner& text) : line_(line), aliases_(aliases), text_(text) {}

    /// Reads what follows the mnemonic's first word.
    void instruction(const MnemonicRow& row, Instruction& instruction);

    /// Takes a register of one of the classes, with its lane, if there is one.
    bool accept_register(Operand& operand, uint32_t classes);
    Register core_register();
    /// From `{` on.
    void register_list(Operand& operand, bool in_any_order = false);
    /// The registers of the last list that ended a range.
    uint32_t range_ends() const { return range_ends_; }
    /// An expression, with or without `#`.
    Value value();

private:
    void suffixes(const MnemonicRow& row, Instruction& instruction);
    bool list_goes_on();
    bool usual_operand(const MnemonicRow& row, Instruction& instruction);
    void operand(const MnemonicRow& row, Instruction& instruction);
    void number(const MnemonicRow& row, Operand& operand);
    bool accept_real(Operand& operand);
    void lane(Operand& operand);
    void shift(Operand& operand);
    void address(const MnemonicRow& row, Operand& operand);
    void offset(Operand& operand);
    void based_value(Operand& operand);

    const Recorder line_;
    const Aliases& aliases_;
    Scanner& text_;
    uint32_t range_ends_ = 0;
};

} // namespace tenon::arm
