// Starts other programs, without a shell, and threads.
#pragma once

#include <functional>
#include <optional>
#include <pthread.h>
#include <string>
#include <vector>

namespace tenon {

/// The words as `exec` takes them. They point into `command`.
std::vector<char*> argument_vector(const std::vector<std::string>& command);

/// Runs a program from the PATH and waits for it. Gives its exit status, or 128 plus the signal that ended it.
/// With `output`, its standard output goes there. If it is not installed, the Error names Debian's `package`.
int run_program(const std::vector<std::string>& command, std::string_view package, std::string* output = nullptr);

/// The processors that this process may run on.
unsigned processor_count();

/// Does work that the caller could do without, on another processor. If there is none, the work is not done.
class SideThread {
public:
    explicit SideThread(std::function<void()> work);
    SideThread(const SideThread&) = delete;
    /// Waits for the work to end.
    ~SideThread();

private:
    std::function<void()> work_;
    std::optional<pthread_t> thread_;
};

/// The path of the running program.
std::string own_path();

} // namespace tenon
