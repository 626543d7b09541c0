// How many threads are worth starting.
#pragma once

#include <string>
#include <string_view>

namespace tenon {

/// The processors that this process may run on, or fewer if its control group has a quota.
unsigned processor_count();

/// From the text of a control group's `cpu.max`. 0 if it sets no quota.
unsigned processors_in_quota(std::string_view cpu_max);

/// Processors for threads besides the caller's. Under `make -j`, each takes one of make's job slots until it is given
/// back, so that a build does not run more threads than it asked for.
class SpareProcessors {
public:
    explicit SpareProcessors(unsigned most);
    SpareProcessors(const SpareProcessors&) = delete;
    ~SpareProcessors();

    unsigned count() const { return count_; }

private:
    unsigned count_;
    int jobserver_ = -1;
    std::string tokens_;
};

} // namespace tenon
