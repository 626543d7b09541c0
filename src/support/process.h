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

/// Starts a program from the PATH. If it is not installed, the Error names Debian's `package`.
/// Unless it is -1, the descriptor `given` is the program's alone from then on, under the number `number`.
pid_t start_program(const std::vector<std::string>& command, std::string_view package, int given, int number);
/// Gives the exit status, or 128 plus the signal that ended it.
int wait_for(pid_t child);
/// Starts a program and waits for it. With `output`, its standard output goes there.
int run_program(const std::vector<std::string>& command, std::string_view package, std::string* output = nullptr);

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

/// Freeing a gigabyte of mappings takes the system longer than some passes of a link, and whoever started the process
/// waits for that. After this call, a process that does nothing else shares the memory, and ends just after this one.
void leave_teardown_to_another_process();

/// The path of the running program.
std::string own_path();
/// The path of one of tenon's other programs, which lie in the same folder.
std::string sibling_program(std::string_view name);

} // namespace tenon
