// Floating-point, packed decimal and Unicode constants.
#pragma once

#include "dialect/nasm/lexer.h"
#include "support/floats.h"

namespace tenon::nasm {

struct Real {
    /// A number, or a name such as `__?Infinity?__`.
    std::string_view text;
    bool negative = false;
};

/// What the `float` directive sets.
struct FloatMode {
    enum class Direction : uint8_t { near, up, down, zero } direction = Direction::near;
    bool flushes_denormals = false;
};

struct RealBytes {
    std::array<uint8_t, 16> bytes = {};
    /// The bytes are then an infinity.
    bool overflows = false;
};

/// Takes a floating-point constant with any signs before it, if one is next.
std::optional<Real> take_real(Scanner& text);
RealBytes encode_real(Real real, FloatFormat format, FloatMode mode);

/// Takes a call such as `__?utf16?__('text')` if one is next, and gives its bytes.
std::optional<std::string> take_unicode_string(Scanner& text);

} // namespace tenon::nasm
