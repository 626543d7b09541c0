// Expressions have 64 bits, but a number that stands by itself in `.octa` or a LEB128 directive may have 128.
#pragma once

#include "dialect/gnu/expressions.h"

namespace tenon::gnu {

struct WideNumber {
    __uint128_t bits = 0;
    /// Whether all the bits above those are set.
    bool is_negative = false;

    bool fits_64_bits() const { return (is_negative ? ~bits : bits) >> 63 == 0; }
    std::string as_leb(bool is_signed) const;
};

/// Takes the next operand if it is one number, with nothing but signs, `~` and brackets around it.
std::optional<WideNumber> read_wide_number(Scanner& text, Expressions& expressions);

} // namespace tenon::gnu
