#include "link/timing.h"

#include "support/format.h"

#include <ctime>
#include <utility>

namespace tenon::linker {

double Timing::thread_time() {
    timespec time = {};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return double(time.tv_sec) * 1e3 + double(time.tv_nsec) / 1e6;
}

void Timing::add_jobs(double all, double longest, double own) {
    current_.serial -= own;
    current_.parallel += all;
    for (size_t i = 0; i < imagined_processors.size(); ++i)
        current_.spread[i] += std::max(all / imagined_processors[i], longest);
}

void Timing::lap(std::string_view name) {
    Clock::time_point now = Clock::now();
    double thread_now = thread_time();
    current_.name = name;
    current_.elapsed = std::chrono::duration<double, std::milli>(now - std::exchange(started_, now)).count();
    current_.serial += thread_now - std::exchange(thread_time_at_start_, thread_now);
    steps_.push_back(std::exchange(current_, {}));
}

std::string Timing::report() const {
    std::string text = fmt::format("{:<20}{:>12}{:>12}{:>8}", "step", "elapsed ms", "work ms", "serial");
    for (unsigned count : imagined_processors)
        append(text, "{:>18}", fmt::format("speed-up on {}", count));
    auto add_row = [&](const Step& step) {
        double work = std::max(step.serial + step.parallel, 1e-6);
        append(text, "\n{:<20}{:>12.1f}{:>12.1f}{:>7.0f}%", step.name, step.elapsed, work, 100 * step.serial / work);
        for (double spread : step.spread)
            append(text, "{:>18.1f}", work / std::max(step.serial + spread, 1e-6));
    };
    Step all{"all"};
    for (const Step& step : steps_) {
        add_row(step);
        all.elapsed += step.elapsed, all.serial += step.serial, all.parallel += step.parallel;
        for (size_t i = 0; i < all.spread.size(); ++i)
            all.spread[i] += step.spread[i];
    }
    add_row(all);
    return text + '\n';
}

} // namespace tenon::linker
