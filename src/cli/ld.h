#pragma once

#include "cli/commands.h"
#include "link/link.h"

namespace tenon::cli {

/// What GNU ld's command line asks for.
struct LdJob {
    Invocation& call;
    LinkOptions options = {};
    /// The settings that the next input gets, and those that `--push-state` saved.
    LinkInput state = {};
    std::vector<LinkInput> saved_states = {};
    int open_groups = 0;
    /// For a link with no `-T`.
    std::string default_script = {};
    /// From `-Y`. They are searched after those of `-L`.
    std::vector<std::string> last_folders = {};
    std::string dependency_file = {};
    bool shows_version = false, shows_emulations = false, shows_format = false, shows_sysroot = false;
    /// `--version` or `--help` has said all that was asked.
    bool is_done = false;
};

void read_ld_options(LdJob& job, std::span<const std::string_view> words);
/// After the last option.
void complete_inputs(LdJob& job);
/// What `--version` and its kind asked to know.
std::string ld_answers(const LdJob& job);

} // namespace tenon::cli
