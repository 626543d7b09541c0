// An error says what the assembler could not do, which is seldom what a beginner got wrong. So once a source has been
// read, its first errors are looked at again, for the habits of another syntax or processor. None of this runs for
// source that is right.
#pragma once

#include "assembler/assembler.h"

namespace tenon {

/// Gives errors their likely causes as notes. `factory_of` lets it try a line on other targets.
void add_advice(Assembler& assembler, Dialect dialect, EncoderFactory (*factory_of)(Target));

/// For a name that GNU source uses and nothing defines: why that may be, or empty.
std::string advice_for_undefined(std::string_view name, std::string_view source, Target target, EncoderFactory factory);

} // namespace tenon
