// What the dialects have in common when source is wrong: habits from other languages, and floods of errors.
#pragma once

#include "assembler/assembler.h"

namespace tenon {

inline constexpr std::string_view no_break_space = "\xc2\xa0";

/// Advice if the text at `place` is spelt as another language would have it, and otherwise empty.
std::string likely_cause(Dialect dialect, std::string_view statement, Span place);

/// Advice if the statement seems to be in another dialect, and otherwise empty.
std::string other_dialect_advice(Dialect dialect, std::string_view statement, const Encoder& encoder);

/// Gives an error in `statement` its likely cause as a note. If the statement is plainly in another dialect, so is
/// the rest of the file, and this throws a FatalError that says so.
void explain_mistake(Dialect dialect, std::string_view statement, const Encoder& encoder, Error& error);

/// A loop can repeat one error millions of times, which would take minutes.
inline void check_error_count(const Assembler& assembler) {
    if (assembler.diagnostics.error_count() > 10 * Diagnostics::max_kept) [[unlikely]]
        throw FatalError{{assembler.statement(), "there are too many errors to go on"}};
}

} // namespace tenon
