// Reads the text of an instruction. Unified and divided syntax differ only in where the condition goes, and both
// orders are always taken.
#pragma once

#include "arch/arm/forms.h"
#include "arch/register_aliases.h"
#include "assembler/core.h"
#include "tenon/arm.h"

namespace tenon::arm {

/// The names that `.req`, `.dn` and `.qn` give to registers.
using Aliases = RegisterAliases<Operand>;

/// Splits a word such as `addseq` or `ldreqb`, and sets the mnemonic, condition and `s`. Null if it is no instruction.
const MnemonicRow* split_mnemonic(std::string_view word, Instruction& instruction);

class Parser {
public:
    Parser(Recorder line, const Aliases& aliases, Scanner& text) : line_(line), aliases_(aliases), text_(text) {}

    /// Reads what follows the mnemonic's first word.
    void instruction(Syntax syntax, Instruction& instruction);

    /// Takes a register of one of the classes, with its lane, if there is one.
    bool accept_register(Operand& operand, uint32_t classes);
    Register core_register();
    enum class ListKind : uint8_t {
        usual,
        in_any_order,
        saved,   ///< Of `.save`. It may have iWMMXt's registers, and `ra_auth_code` in the place of ip.
        cleared, ///< Of `clrm` or `vscclrm`. It may have `apsr` or `vpr`.
    };
    /// From `{` on.
    void register_list(Operand& operand, ListKind kind = ListKind::usual);
    bool lists_return_code() const { return lists_return_code_; }
    /// The registers of the last list that ended a range.
    uint32_t range_ends() const { return range_ends_; }
    /// An expression, with or without `#`.
    Value value();

private:
    void suffixes(Instruction& instruction);
    int64_t list_bits();
    bool list_goes_on(Operand& list);
    bool accept_status(Operand& list);
    bool usual_operand(Syntax syntax, Instruction& instruction);
    void operand(Syntax syntax, Instruction& instruction);
    void number(Syntax syntax, Operand& operand);
    bool accept_real(Operand& operand);
    void lane(Operand& operand);
    void shift(Operand& operand);
    void address(Syntax syntax, Operand& operand);
    void offset(Syntax syntax, Operand& operand);
    bool accept_vector_index(Operand& operand);
    void based_value(Operand& operand);

    const Recorder line_;
    const Aliases& aliases_;
    Scanner& text_;
    uint32_t range_ends_ = 0;
    bool lists_return_code_ = false;
};

} // namespace tenon::arm
