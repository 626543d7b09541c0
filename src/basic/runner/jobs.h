// SPAWN and WAIT.
#pragma once

#include "basic/runner/child.h"

#include <deque>

namespace tenon::basic {

class Jobs {
public:
    explicit Jobs(EscapeKey& escape) : escape_(escape) {}

    /// Starts a BASIC program, or an executable for any target. Gives the job's number, from 1.
    int64_t spawn(const std::string& path);
    /// The exit status, or 128 plus the signal.
    int64_t wait(int64_t job);

private:
    EscapeKey& escape_;
    std::deque<Child> children_;
};

} // namespace tenon::basic
