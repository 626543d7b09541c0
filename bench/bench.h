// Times tenon beside its peers. The inputs come from Debian's packages, and are kept in the build folder.
#pragma once

#include "tenon/target.h"

#include <functional>
#include <sched.h>
#include <string>
#include <vector>

namespace tenon::bench {

using Command = std::vector<std::string>;

Command operator+(Command a, const Command& b);

// race.cpp

struct Cost {
    double seconds = 0;
    /// User and system time, of all threads.
    double processor_seconds = 0;
    double peak_mebibytes = 0;
};

/// Throws if the command fails.
Cost run(const Command& command);
/// Keeps this process and its children on one processor while it lives. Rivals that take turns would otherwise each
/// get their own, and on a virtual machine one can be much slower than another.
class OneProcessor {
public:
    OneProcessor();
    OneProcessor(const OneProcessor&) = delete;
    ~OneProcessor() { sched_setaffinity(0, sizeof all_, &all_); }

private:
    cpu_set_t all_;
};

/// The median cost of each. They take turns, so that noise falls on all alike.
std::vector<Cost> race(const std::vector<std::function<Cost()>>& rivals, int rounds);

/// The second rival's time over the first's, on one processor.
double ratio_on_one_processor(const std::vector<std::function<Cost()>>& rivals, int rounds);

// corpus.cpp

/// A path in the folder of inputs. If there is no such file yet, `make` is called with a path to write.
std::string cached(const std::string& name, const std::function<void(const std::string&)>& make);
std::string scratch_file(const std::string& name);
/// The folder that a source package was unpacked to.
std::string debian_source(const std::string& package);

// report.cpp

struct Figure {
    std::string group, name, peer;
    Cost ours, theirs;
    std::string remark = {};
    /// For a job in which tenon uses threads: the ratio with both rivals kept on one processor.
    double on_one_processor = 0;
};

void print_heading();
void print(const Figure& figure);
/// A bar for each figure's ratio.
std::string chart(const std::vector<Figure>& figures);

/// Runs the comparisons that the command line asks for.
class Bench {
public:
    explicit Bench(std::string pattern) : pattern_(std::move(pattern)) {}

    bool wants(const std::string& group, const std::string& name) const;
    void add(Figure figure);

    std::vector<Figure> figures;

private:
    std::string pattern_;
};

// emitters.cpp

void compare_emitters(Bench& bench);

} // namespace tenon::bench
