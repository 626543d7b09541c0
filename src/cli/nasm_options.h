// The command line of `tenon nasm`.
#pragma once

#include "dialect/nasm/nasm.h"

namespace tenon::cli {

enum class NasmFormat : uint8_t { binary, intel_hex, elf32, elf64 };

struct NasmOptions {
    enum class Action : uint8_t { assemble, preprocess, list_dependencies, show_version, show_help };

    Action action = Action::assemble;
    NasmFormat format = NasmFormat::binary;
    std::string input, output, listing;
    nasm::Settings settings;
    bool debug = false;

    bool writes_dependencies = false;
    bool phony_targets = false;
    /// The target is already quoted.
    std::string dependency_file, dependency_target;

    /// Where messages go instead of standard error. `-` is standard output.
    std::string message_file;
};

/// Reads `NASMENV` and then the arguments, and fills in the names that they leave open.
NasmOptions read_nasm_options(std::span<char* const> arguments);

} // namespace tenon::cli
