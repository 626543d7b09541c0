// The commands of Acorn's operating system that mean something here. None of them starts a shell.
#pragma once

#include "basic/language/interpreter.h"

namespace tenon::basic {

void run_star_command(Interpreter& in, std::string_view text);

} // namespace tenon::basic
