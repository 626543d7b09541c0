// Numbers to text and back.
#pragma once

#include "basic/language/value.h"

namespace tenon::basic {

/// The fields of `@%`.
struct NumberFormat {
    enum class Style : uint8_t { general, exponent, fixed };

    explicit NumberFormat(int64_t word);

    size_t width;
    int digits;
    Style style;
    bool decimal_comma;
    bool applies_to_str;
};

/// Appends a number, without padding.
void append_number(std::string& text, Datum number, NumberFormat format);
void append_hexadecimal(std::string& text, Datum number);

/// The value for `@% = "F8.2"`. What the text leaves out stays as in `current`.
int64_t parse_format(std::string_view text, int64_t current);

/// Reads digits with a point and an exponent from the start of `text`, and removes them. 0 if there are none.
Datum take_decimal(std::string_view& text);
/// VAL: the same after blanks and a sign.
Datum leading_number(std::string_view text);

} // namespace tenon::basic
