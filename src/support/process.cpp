#include "support/process.h"

#include "support/error.h"

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <memory>
#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tenon {

std::vector<char*> argument_vector(const std::vector<std::string>& command) {
    std::vector<char*> words;
    for (const std::string& word : command)
        words.push_back(const_cast<char*>(word.c_str()));
    words.push_back(nullptr);
    return words;
}

pid_t start_program(const std::vector<std::string>& command, std::string_view package, int given, int number) {
    std::vector<char*> words = argument_vector(command);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (given >= 0)
        posix_spawn_file_actions_adddup2(&actions, given, number);
    pid_t child = 0;
    int failure = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (given >= 0)
        close(given);
    if (failure)
        throw Error{{},
                    fmt::format("cannot run {}: {}", command[0], std::strerror(failure)),
                    failure == ENOENT && !package.empty() ? fmt::format("install the package `{}`", package) : ""};
    return child;
}

int wait_for(pid_t child) {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int run_program(const std::vector<std::string>& command, std::string_view package, std::string* output) {
    int channel[2] = {-1, -1};
    if (output && pipe2(channel, O_CLOEXEC) != 0)
        fail({}, "cannot run {}: {}", command[0], std::strerror(errno));
    std::unique_ptr<int, int (*)(int*)> reading_end(output ? channel : nullptr, [](int* end) { return close(*end); });
    pid_t child = start_program(command, package, channel[1], STDOUT_FILENO);
    char block[1 << 14];
    for (ssize_t count; output && (count = TEMP_FAILURE_RETRY(read(channel[0], block, sizeof block))) > 0;)
        output->append(block, count);
    return wait_for(child);
}

SideThread::SideThread(std::function<void()> work) : work_(std::move(work)) {
    cpu_set_t others;
    if (sched_getaffinity(0, sizeof others, &others) != 0)
        return;
    CPU_CLR(sched_getcpu(), &others);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
    auto body = [](void* self) -> void* { return static_cast<SideThread*>(self)->work_(), nullptr; };
    if (pthread_t thread; CPU_COUNT(&others) && pthread_create(&thread, &attributes, body, this) == 0)
        thread_ = thread;
    pthread_attr_destroy(&attributes);
}

SideThread::~SideThread() {
    if (thread_)
        pthread_join(*thread_, nullptr);
}

void leave_teardown_to_another_process() {
    // The end of the pipe that is written stays open here until the last thread has let go of the memory.
    static int ends[2];
    alignas(16) static char stack[16 << 10];
    auto outlive = [](void*) {
        char nothing = 0;
        bool holds_no_file = dup2(ends[0], 0) == 0 && close_range(1, ~0u, 0) == 0;
        return holds_no_file ? int(syscall(SYS_read, 0, &nothing, 1)) : 0;
    };
    if (pipe2(ends, O_CLOEXEC) == 0)
        clone(outlive, std::end(stack), CLONE_VM | SIGCHLD, nullptr);
}

std::string own_path() {
    char path[PATH_MAX];
    ssize_t size = readlink("/proc/self/exe", path, sizeof path);
    if (size < 0)
        fail({}, "cannot find the running program: {}", std::strerror(errno));
    return {path, static_cast<size_t>(size)};
}

std::string sibling_program(std::string_view name) {
    std::string path = own_path();
    return path.replace(path.rfind('/') + 1, std::string::npos, name);
}

} // namespace tenon
