#pragma once

#include "support/sources.h"

namespace tenon::nasm {

/// Respells the operands that `%use masm` allows: `dword ptr flat:x` becomes `dword [x]`. The text lives in `sources`.
std::string_view from_masm(std::string_view instruction, Sources& sources);

} // namespace tenon::nasm
