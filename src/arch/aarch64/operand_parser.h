#pragma once

#include "arch/aarch64/encoder.h"

namespace tenon::aarch64 {

/// Reads one operand. A `syntax` is a set of `Syntax`.
class OperandParser {
public:
    OperandParser(const A64Encoder& encoder, Scanner& text) : encoder_(encoder), line_(encoder.line), text_(text) {}

    void read(Instruction& instruction, Operand& operand, unsigned syntax);

private:
    // operands.cpp
    Register take_register();
    bool is_mixed_case_symbol(std::string_view name) const;
    void read_long_literal(Operand& literal, Operand& high_half);
    Value read_value();
    uint8_t read_shape(Register reg);
    void read_lane(Operand& operand);
    bool read_register(Operand& operand, unsigned syntax, bool among_general = false);
    void read_list(Operand& list, unsigned syntax);
    Shift take_shift(bool could_be_symbol);
    bool amount_follows(Shift kind);
    void read_address(Operand& operand, unsigned syntax);
    void read_fasm_base(Operand& operand, bool takes_label);
    void read_offset(Operand& operand);
    bool read_name(Operand& operand, unsigned syntax);
    bool read_keyword(Operand& operand, KeywordSet set, std::string_view name);
    bool read_real(Operand& operand);

    // matrix_parser.cpp
    void read_slice(Operand& operand);
    bool read_matrix_register(Operand& operand, unsigned syntax, const Instruction& instruction);
    bool read_matrix_list(Operand& list);

    const A64Encoder& encoder_;
    const Recorder line_;
    Scanner& text_;
};

} // namespace tenon::aarch64
