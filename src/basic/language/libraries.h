// What `INSTALL @lib$+"name"` finds: our own versions of the libraries that programs for Russell's BASICs use most.
#pragma once

#include "basic/language/interpreter.h"

namespace tenon::basic {

/// A file, or a built-in library.
Program library_at(const std::string& path);

/// The sorting libraries give negative addresses, and CALL brings those here.
bool is_sorting_routine(int64_t address);
void call_sorting_routine(Interpreter& in, int64_t address, std::span<const Parsed> arguments);

} // namespace tenon::basic
