#pragma once

#include "dialect/fasm/names.h"

namespace tenon::fasm {

/// Whether two mnemonics or directives are one to `eq`, as `je` and `jz` are.
bool are_synonyms(std::string_view a, std::string_view b, Family family);

} // namespace tenon::fasm
