#include "bench.h"

#include <algorithm>
#include <chrono>
#include <fcntl.h>
#include <spawn.h>
#include <stdexcept>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tenon::bench {

Command operator+(Command a, const Command& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

Cost run(const Command& command) {
    std::vector<char*> words;
    std::string shown;
    for (const std::string& word : command) {
        words.push_back(const_cast<char*>(word.c_str()));
        shown += " " + word;
    }
    words.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream : {STDOUT_FILENO, STDERR_FILENO})
        posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_WRONLY, 0);

    auto start = std::chrono::steady_clock::now();
    pid_t child = 0;
    int status = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
    rusage usage = {};
    if (status == 0)
        wait4(child, &status, 0, &usage);
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    posix_spawn_file_actions_destroy(&actions);
    if (status != 0)
        throw std::runtime_error("this failed:" + shown);
    auto seconds = [](timeval time) { return double(time.tv_sec) + double(time.tv_usec) / 1e6; };
    return {elapsed.count(), seconds(usage.ru_utime) + seconds(usage.ru_stime), double(usage.ru_maxrss) / 1024};
}

std::function<Cost()> running(const Command& command) {
    return [command] { return run(command); };
}

OneProcessor::OneProcessor() {
    sched_getaffinity(0, sizeof all_, &all_);
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
}

std::vector<Cost> race(const std::vector<std::function<Cost()>>& rivals, int rounds) {
    std::vector<std::vector<Cost>> costs(rivals.size());
    for (int round = 0; round < rounds; ++round)
        for (size_t i = 0; i < rivals.size(); ++i)
            costs[i].push_back(rivals[i]());
    std::vector<Cost> medians;
    for (std::vector<Cost>& all : costs) {
        std::sort(all.begin(), all.end(), [](const Cost& a, const Cost& b) { return a.seconds < b.seconds; });
        medians.push_back(all[all.size() / 2]);
    }
    return medians;
}

double ratio_on_one_processor(const std::vector<std::function<Cost()>>& rivals, int rounds) {
    OneProcessor pinned;
    std::vector<Cost> costs = race(rivals, rounds);
    return costs[1].seconds / costs[0].seconds;
}

} // namespace tenon::bench
