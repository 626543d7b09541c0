#include "support/processors.h"

#include "support/format.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tenon {
namespace {

std::string short_file(const std::string& path) {
    char text[1024];
    int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, text, sizeof text);
    close(file);
    return {text, size_t(std::max<ssize_t>(size, 0))};
}

// Two numbers with one character between them. Those that are missing are 0.
std::pair<uint64_t, uint64_t> two_numbers(std::string_view text) {
    std::pair<uint64_t, uint64_t> numbers;
    if (const char* end = std::from_chars(text.begin(), text.end(), numbers.first).ptr; end != text.end())
        std::from_chars(end + 1, text.end(), numbers.second);
    return numbers;
}

// make names a FIFO, or the two ends of a pipe. It closes those for most commands, and the numbers may then mean
// anything.
std::string jobserver_path() {
    constexpr std::string_view option = "--jobserver-auth=", fifo = "fifo:";
    const char* flags = std::getenv("MAKEFLAGS");
    std::string_view value = flags ? flags : "";
    size_t at = value.rfind(option);
    if (at == value.npos)
        return {};
    value.remove_prefix(at + option.size());
    value = value.substr(0, value.find(' '));
    if (value.starts_with(fifo))
        return std::string(value.substr(fifo.size()));
    auto [from, to] = two_numbers(value);
    struct stat one, other;
    bool is_one_pipe = from != to && fstat(int(from), &one) == 0 && fstat(int(to), &other) == 0 &&
                       one.st_ino == other.st_ino && std::min(from, to) > STDERR_FILENO;
    return is_one_pipe ? fmt::format("/proc/self/fd/{}", from) : "";
}

} // namespace

unsigned processors_in_quota(std::string_view cpu_max) {
    auto [quota, period] = two_numbers(cpu_max);
    return quota && period ? unsigned(std::min<uint64_t>((quota - 1) / period + 1, CPU_SETSIZE)) : 0;
}

unsigned processor_count() {
    cpu_set_t allowed;
    unsigned count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    std::string groups = count > 1 ? short_file("/proc/self/cgroup") : "";
    size_t start = groups.find("0::/");
    if (start == groups.npos)
        return count;
    // Each group above the process's own may have a quota too.
    for (std::string group = groups.substr(start + 3, groups.find('\n', start) - start - 3) + '/'; !group.empty();) {
        group.erase(group.rfind('/'));
        if (unsigned quota = processors_in_quota(short_file("/sys/fs/cgroup" + group + "/cpu.max")))
            count = std::min(count, quota);
    }
    return count;
}

SpareProcessors::SpareProcessors(unsigned most) : count_(std::min(most, processor_count() - 1)) {
    std::string path = count_ ? jobserver_path() : "";
    // It is opened afresh, so that not waiting for a slot changes nothing for make's other children.
    struct stat status;
    if (stat(path.c_str(), &status) != 0 || !S_ISFIFO(status.st_mode) ||
        (jobserver_ = open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
        return;
    tokens_.resize(count_);
    count_ = std::max<ssize_t>(read(jobserver_, tokens_.data(), tokens_.size()), 0);
}

SpareProcessors::~SpareProcessors() {
    if (jobserver_ < 0)
        return;
    std::ignore = write(jobserver_, tokens_.data(), count_);
    close(jobserver_);
}

} // namespace tenon
