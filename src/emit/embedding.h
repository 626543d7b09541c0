// What the functions of tenon/tenon.h share.
#pragma once

#include "assembler/options.h"
#include "support/diagnostics.h"
#include "tenon/tenon.h"

namespace tenon::emit {

/// Starts the clock of untrusted text, and closes the sources to it.
AssemblerOptions prepare_assembly(const AssembleSettings& settings, Diagnostics& diagnostics);

/// The messages, with the library's settings in place of a command's options.
std::vector<Diagnostic> render_for_library(Diagnostics& diagnostics);

template <typename Work>
auto result_of(Work work) {
    Diagnostics diagnostics;
    Result<decltype(work(diagnostics))> result;
    if (!diagnostics.attempt([&] { result.value = work(diagnostics); }))
        result.value.reset();
    result.diagnostics = render_for_library(diagnostics);
    return result;
}

} // namespace tenon::emit
