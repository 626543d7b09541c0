// `--perf`: where the time of a link goes, and how much of it more processors could not shorten.
#pragma once

#include <array>
#include <chrono>
#include <string>
#include <vector>

namespace tenon::linker {

class Timing {
public:
    /// The processor time that the calling thread has used, in milliseconds. So do all the times here count.
    static double thread_time();

    /// Some jobs were handed out. The main thread was busy with them, or waiting, for `own` of its time.
    void add_jobs(double all, double longest, double own);
    /// Ends a step.
    void lap(std::string_view name);
    std::string report() const;

private:
    using Clock = std::chrono::steady_clock;
    static constexpr std::array<unsigned, 2> imagined_processors = {16, 64};

    struct Step {
        std::string_view name;
        double elapsed = 0, serial = 0, parallel = 0;
        /// What its jobs would take on each number of processors.
        std::array<double, imagined_processors.size()> spread = {};
    };

    std::vector<Step> steps_;
    Step current_;
    Clock::time_point started_ = Clock::now();
    double thread_time_at_start_ = thread_time();
};

} // namespace tenon::linker
