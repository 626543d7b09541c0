// Says why an operand does not fit.
#include "target/wording.h"
#include "target/xtensa/encoder.h"

namespace tenon::xtensa {
namespace {

[[noreturn]] void explain_number(const OperandType& type, int64_t number, Location where, bool transform) {
    if (type.role == Role::b4const || type.role == Role::b4constu)
        throw Error{where,
                    fmt::format("the constant must be {}2 to 8, 10, 12, 16, 32, 64, 128{}, not {}",
                                type.low < 0 ? "-1, 1, " : "", type.low < 0 ? " or 256" : ", 256, 32768 or 65536",
                                number),
                    "load it into a register, and compare with that"};
    if (type.role == Role::small_step)
        fail(where, "the immediate must be -1, or between 1 and 15, not {}", number);
    throw Error{where, out_of_range("immediate", number, type.low, type.high, type.step),
                transform ? "" : "transformations are off here, so no other instruction can stand in"};
}

} // namespace

void explain_register(const Form& form, unsigned index, Location where) {
    const OperandType& type = form.operand(index);
    char letter = letter_of(type.role);
    fail(where, "operand {} of `{}` must be a register from `{}{}` to `{}{}`{}", index + 1, form.name, letter, type.low,
         letter, type.high, type.step > 1 ? fmt::format(", in steps of {}", type.step) : "");
}

void explain_misfit(const Form& form, const Instruction& instruction, const Numbers& numbers, bool transform) {
    unsigned i = 0;
    while (pack(form.operand(i), numbers[i]))
        ++i;
    if (form.operand(i).role <= Role::m_register)
        explain_register(form, i, instruction.operands[i].location);
    explain_number(form.operand(i), numbers[i], instruction.operands[i].location, transform);
}

} // namespace tenon::xtensa
