#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tenon {

/// A binary floating-point format in the manner of IEEE 754.
struct FloatFormat {
    uint8_t size;
    uint8_t exponent_bits;
    /// The precision, counting the leading one.
    uint8_t significand_bits;
    /// Whether the leading one is stored, as it is on the x87.
    bool explicit_one = false;
    /// Otherwise the largest exponent is for numbers too.
    bool has_infinity = true;
};

inline constexpr FloatFormat float8{1, 4, 4}, float16{2, 5, 11}, bfloat16{2, 8, 8}, float32{4, 8, 24},
    float64{8, 11, 53}, float80{10, 15, 64, true}, float128{16, 15, 113};

/// The length of the number at the start of `text`: a sign, then decimal or `0x` digits with a point and an exponent,
/// or `inf`, `infinity`, `nan`, `qnan` or `snan`. 0 if there is none.
size_t float_length(std::string_view text);

enum class Rounding : uint8_t { nearest, toward_zero, away_from_zero };

/// The little-endian bytes of such a number. A tie for the nearest goes to even. Empty if it is too large for the
/// format.
std::optional<std::array<uint8_t, 16>> encode_float(std::string_view text, FloatFormat format,
                                                    Rounding rounding = Rounding::nearest);

} // namespace tenon
