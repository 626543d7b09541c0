// How fasm spells integers and floating-point numbers.
#pragma once

#include "support/error.h"

#include <array>
#include <optional>

namespace tenon::fasm {

/// Empty if the text is not an integer. Throws if it is one of more than 64 bits.
std::optional<uint64_t> integer_literal(std::string_view text);
/// The first character is the lowest byte. Throws if there are more than eight.
uint64_t string_value(std::string_view contents, Span location);

/// Whether a word is a floating-point number, or would be one if a signed exponent followed its final `e`.
bool is_real_literal(std::string_view text);
/// The bytes of a floating-point number of `size` bytes. With `no_infinity`, the largest exponent holds numbers too.
std::array<uint8_t, 16> real_bytes(std::string_view text, bool negative, unsigned size, bool no_infinity = false);

} // namespace tenon::fasm
