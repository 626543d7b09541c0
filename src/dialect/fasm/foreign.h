#pragma once

#include "assembler/assembler.h"

namespace tenon::fasm {

/// Reports an error in a statement. If that is plainly NASM's or GNU's, it throws a FatalError that says so instead.
void report_unless_foreign(Assembler& assembler, Error error, std::string_view statement);

} // namespace tenon::fasm
