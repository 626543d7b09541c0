#pragma once

#include "cli/source_unit.h"

#include <deque>

namespace tenon::cli {

/// Assembles the sources among the inputs, and links them with the rest.
class Build {
public:
    Build(BuildOptions& options, Diagnostics& diagnostics);

    /// Writes all that the options ask for.
    void write();
    /// Gives the program in memory instead.
    LinkResult in_memory();

private:
    void choose_target();
    bool assemble_all();
    void add_exit_stub();
    LinkResult link_to(const std::string& output);
    void write_each(std::span<const std::string> files_read);
    void write_dependencies(const std::string& output, std::span<const std::string> files_read) const;
    std::string default_output(std::string_view input) const;
    std::vector<std::string> inputs_read() const;

    BuildOptions& options_;
    Diagnostics& diagnostics_;
    std::deque<SourceUnit> units_;
    bool standalone_ = false;
};

} // namespace tenon::cli
