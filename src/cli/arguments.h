#pragma once

#include "cli/commands.h"

namespace tenon::cli {

/// Expands `@file`, and moves `--target` and `--limit` from the words into `call`. Words after `--` are left alone.
std::vector<char*> take_common_options(const std::vector<char*>& words, Invocation& call);

/// Throws for the option that `getopt_long_only` has just refused by giving `result`.
[[noreturn]] void refuse_option(const Invocation& call, int result);

} // namespace tenon::cli
