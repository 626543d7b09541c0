// The options of `tenon FILE...`, which `tenon run` and `tenon encode` share.
#pragma once

#include "cli/commands.h"
#include "dialect/dialect.h"
#include "link/link.h"

namespace tenon::cli {

struct BuildOptions {
    enum class Product : uint8_t { linked, object, text };

    Product product = Product::linked;
    std::optional<Dialect> dialect;
    std::optional<bool> intel_syntax;
    std::optional<LinkFormat> format;
    AssemblerOptions assembler;
    SourceOptions source;
    /// Its inputs are the files in order, sources too.
    LinkOptions link;
    std::string output, listing_file, dependency_file;
    bool writes_dependencies = false;
    /// The words after `--`.
    std::vector<std::string> program_arguments;
};

/// Empty after `--help` or `--version`.
std::optional<BuildOptions> read_build_options(Invocation& call);

} // namespace tenon::cli
