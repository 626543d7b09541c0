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
    LinkResult deliver_image(SourceUnit& unit, const std::string& output);
    void refuse_linker_options(std::string_view reason) const;
    void write_each();
    void write_linked();
    std::string dependency_file(const std::string& output) const;
    std::string listing() const;
    std::string default_output(std::string_view input) const;
    std::vector<std::string> inputs_read() const;

    BuildOptions& options_;
    Diagnostics& diagnostics_;
    std::deque<SourceUnit> units_;
    bool standalone_ = false;
};

} // namespace tenon::cli
