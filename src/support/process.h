// Starts other programs, without a shell.
#pragma once

#include <string>
#include <vector>

namespace tenon {

/// Runs a program from the PATH and waits for it. Gives its exit status, or 128 plus the signal that ended it.
/// With `output`, its standard output goes there. If it is not installed, the Error names Debian's `package`.
int run_program(const std::vector<std::string>& command, std::string_view package, std::string* output = nullptr);

/// The path of the running program.
std::string own_path();

} // namespace tenon
