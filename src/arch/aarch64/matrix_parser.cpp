// Reads the operands that matrix.h describes.
#include "arch/aarch64/matrix.h"
#include "arch/aarch64/operand_parser.h"

namespace tenon::aarch64 {

// After the bracket: `w8, 0:1, vgx2]`, or for `zt0` and a counter, `8]` or `1, mul vl]`.
void OperandParser::read_slice(Operand& operand) {
    if (bank_of(operand.reg) == Bank::zt || bank_of(operand.reg) == Bank::pn) {
        operand.value = read_value();
        operand.flags = has_lane | (text_.accept(',') ? +counts_vectors : 0);
        if (operand.flags & counts_vectors && take_shift(false) != Shift::mul_vl)
            text_.fail_expected("`mul vl`");
        return text_.expect(']');
    }
    Location start = text_.location();
    Operand selector;
    if (!read_register(selector, 0) || bank_of(selector.reg) != Bank::w || selector.flags)
        fail(start, "a slice starts with a `w` register");
    text_.expect(',');
    operand = sme::slice(operand, selector.reg, read_value());
    if (text_.accept(':')) {
        start = text_.location();
        Value more = line_.combine(Operator::subtract, read_value(), operand.value, start);
        if (more != Value(1) && more != Value(3))
            fail(start, "a range has two or four offsets, as in `0:1` or `4:7`");
        operand.amount = static_cast<uint8_t>(more.constant + 1);
    }
    if (text_.accept(',') && !(operand.shift = text_.accept_name("vgx2") ? 2 : text_.accept_name("vgx4") ? 4 : 0))
        text_.fail_expected("`vgx2` or `vgx4`");
    text_.expect(']');
}

// Where a number could stand, only a name with a size after it is a register.
bool OperandParser::read_matrix_register(Operand& operand, unsigned syntax, const Instruction& instruction) {
    Scanner ahead = text_;
    Register reg = matrix_register(ahead.word());
    bool is_symbol = syntax & syntax_number && (*ahead.at != '.' || is_general(instruction.operands[0].reg));
    if (!reg || is_symbol || (*ahead.at != '.' && is_name_char(*ahead.at)))
        return false;
    text_ = ahead;
    operand.kind = OperandKind::reg;
    operand.reg = reg;
    operand.shape = read_shape(reg);
    if (text_.accept('['))
        read_slice(operand);
    return true;
}

// `{za0h.s[w12, 0]}`, `{zt0}`, or any number of tiles. Takes nothing if it is a list of other registers.
bool OperandParser::read_matrix_list(Operand& list) {
    Scanner start = text_;
    unsigned mask = 0;
    for (bool goes_on = text_.peek() != '}'; goes_on; goes_on = text_.accept(',')) {
        Location place = text_.location();
        Operand one{.location = list.location};
        if (!read_register(one, 0))
            read_matrix_register(one, 0, {});
        if (!mask && bank_of(one.reg) < Bank::za)
            return text_ = start, false;
        if (!mask && bank_of(one.reg) > Bank::tile)
            return list = sme::braced(one), true;
        if (one.flags || !tile_mask(one.reg, shape_of(one)))
            fail(place, "the tiles are za, za0.b, za0.h and za1.h, za0.s to za3.s, and za0.d to za7.d");
        mask |= tile_mask(one.reg, shape_of(one));
    }
    list.reg = sme::za;
    list.value = mask;
    return true;
}

} // namespace tenon::aarch64
