// fasm calculates with 65-bit integers, so that any signed or unsigned 64-bit value keeps its meaning, and a result
// outside that range is an error. A value may also be relative to a relocatable place, or to registers.
#pragma once

#include "assembler/symbol.h"
#include "support/error.h"

#include <string>

namespace tenon::fasm {

using Wide = __int128_t;

/// Whether a value may be stored in so many bytes. fasm takes -256 to 255 as a byte.
constexpr bool fits_in(Wide value, unsigned size) { return value >> 8 * size == 0 || value >> 8 * size == -1; }

/// What a value is relative to: `plus - minus`, and scaled registers.
struct Base {
    struct Term {
        Register reg;
        int16_t scale = 0;

        bool operator==(const Term&) const = default;
    };

    SymbolId plus = 0, minus = 0;
    /// In order of first mention.
    Term terms[3] = {};
    uint8_t term_count = 0;
    /// A bit for each term that the source multiplied.
    uint8_t scaled = 0;
    /// The target's number for `plt` or `rva`.
    uint8_t modifier = 0;
    /// The value depends on a name that has none yet, so it is only a placeholder.
    bool unknown = false;

    bool is_absolute() const { return !(plus | minus | term_count); }
    bool operator==(const Base&) const = default;
};

struct Number : Base {
    Wide value = 0;

    Number(Wide plain = 0) : value(plain) {}
    bool operator==(const Number&) const = default;
};

// clang-format off
enum class Op : uint8_t {
    end,
    // These push a value.
    number, real, variable, reg, special, used, defined, definite, has_classes, invalid,
    // These change the top one.
    negate, complement, lowest_bit, highest_bit, rva, plt, truth, logical_not,
    // These pop a truth value, or else leave it and skip the other operand.
    and_then, or_else,
    // These make one value of two.
    add, subtract, multiply, divide, remainder, bit_and, bit_or, bit_xor, shift_left, shift_right,
    equal, not_equal, less, less_equal, greater, greater_equal, relative_to,
};
// clang-format on

/// Replaces `left` by the result; an operator with one operand ignores `right`. Gives null, or else what is wrong.
const char* calculate(Op op, Wide& left, Wide right);
const char* calculate(Op op, Number& left, const Number& right);

std::string to_text(Wide value);

} // namespace tenon::fasm
