#pragma once

#include "dialect/dialect.h"
#include "dialect/fasm/tokens.h"

namespace tenon::fasm {

/// Finds the file that `include` or `file` names in the source file `from`, or throws.
std::string find_file(const Sources& sources, const Token& name, const std::string& from, const std::string& main,
                      const SourceOptions& options);

} // namespace tenon::fasm
