// The notation for where numbers and registers go.
#pragma once

#include "operands.h"

namespace tenon::tools {

/// Carries out one word of an operand's settings. False if it is not one that the generator knows.
bool apply_setting(const Row& row, OperandType& type, const std::string& word);

/// Works out what follows from the settings as a whole.
void complete(OperandType& type);

} // namespace tenon::tools
