#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace tenon {

enum class Severity : uint8_t { warning, error };

/// One message about the input. `line` and `column` count from 1, and are 0 where there is no place to name.
struct Diagnostic {
    Severity severity = Severity::error;
    std::string file;
    uint32_t line = 0;
    uint32_t column = 0;
    std::string message;
    /// The whole report as the command prints it, with the source excerpt and the notes.
    std::string text;
};

/// What the emitter and the JIT throw. `what()` is the text of all the diagnostics.
class Failure : public std::runtime_error {
public:
    explicit Failure(std::vector<Diagnostic> messages);

    std::vector<Diagnostic> diagnostics;
};

} // namespace tenon
