// The options of `tenon FILE...`, which `tenon run` and `tenon encode` share.
#pragma once

#include "cli/commands.h"
#include "dialect/dialect.h"
#include "link/link.h"

namespace tenon::cli {

enum class Product : uint8_t { linked, object, text };

struct BuildOptions {
    Product product = Product::linked;
    std::optional<Dialect> dialect;
    /// Of the output with `-S`, and otherwise of the input.
    std::optional<bool> intel_syntax;
    /// The output must be in this format. Without one, source may choose its own.
    std::optional<FileFormat> format;
    AssemblerOptions assembler;
    SourceOptions source;
    /// Its inputs are the files in order, sources too.
    LinkOptions link;
    std::string output, listing_file, dependency_file;
    bool writes_dependencies = false;
    /// An option that was given, and that only the linker can carry out.
    std::string_view option_for_linker;
    /// For `tenon run`: the words after `--`.
    std::vector<std::string> program_arguments;
};

/// Each takes the options of the one before it, and more.
enum class BuildCommand : uint8_t { encode, run, build };

/// Empty after `--help` or `--version`.
std::optional<BuildOptions> read_build_options(Invocation& call, BuildCommand command);

/// The usual one for a file in this format, with its dot.
std::string_view extension_for(FileFormat format);

} // namespace tenon::cli
