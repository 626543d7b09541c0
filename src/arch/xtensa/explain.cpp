// Says why an operand does not fit.
#include "arch/wording.h"
#include "arch/xtensa/encoder.h"

namespace tenon::xtensa {

void explain_register(const Form& form, unsigned index, Location where) {
    uint64_t allowed = slot_of(form, index).reg.allowed;
    char letter = letter_of(form, index);
    int low = std::countr_zero(allowed), step = std::countr_zero(allowed & (allowed - 1)) - low;
    fail(where, "operand {} of `{}` must be a register from `{}{}` to `{}{}`{}", index + 1, name_of(form), letter, low,
         letter, std::bit_width(allowed) - 1, step > 1 ? fmt::format(", in steps of {}", step) : "");
}

void explain_misfit(const Form& form, unsigned index, int64_t number, Location where, bool transform) {
    if (letter_of(form, index))
        explain_register(form, index, where);
    const isa::Field& field = slot_of(form, index).number;
    if (role_of(form, index) == Role::common)
        throw Error{where,
                    fmt::format("the constant must be {}2 to 8, 10, 12, 16, 32, 64, 128{}, not {}",
                                field.low < 0 ? "-1, 1, " : "", field.low < 0 ? " or 256" : ", 256, 32768 or 65536",
                                number),
                    "load it into a register, and compare with that"};
    if (field.is_nonzero)
        fail(where, "the immediate must be -1, or between 1 and 15, not {}", number);
    throw Error{where, out_of_range("immediate", number, field.low, field.high, field.step),
                transform ? "" : "transformations are off here, so no other instruction can stand in"};
}

} // namespace tenon::xtensa
