// The prompt at which programs are typed, listed and run.
#pragma once

#include "basic/language/interpreter.h"

namespace tenon::basic {

/// Shows a prompt, and reads a line that starts out as `draft`. Empty at the end of the input.
using ReadLine = std::function<std::optional<std::string>(const std::string& prompt, const std::string& draft)>;

/// Takes lines until the input ends. QUIT is thrown on.
void run_console(Interpreter& interpreter, const ReadLine& read_line);

/// HELP, for a keyword or a topic, or with none in general.
std::string help_text(std::string_view topic);

} // namespace tenon::basic
