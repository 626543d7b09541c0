#include "support/process.h"

#include "support/error.h"

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tenon {

int run_program(const std::vector<std::string>& command, std::string_view package, std::string* output) {
    std::vector<char*> words;
    for (const std::string& word : command)
        words.push_back(const_cast<char*>(word.c_str()));
    words.push_back(nullptr);

    int channel[2] = {-1, -1};
    if (output && pipe2(channel, O_CLOEXEC) != 0)
        fail({}, "cannot run {}: {}", command[0], std::strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (output)
        posix_spawn_file_actions_adddup2(&actions, channel[1], STDOUT_FILENO);
    pid_t child = 0;
    int failure = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (output) {
        close(channel[1]);
        char block[1 << 14];
        for (ssize_t count; (count = TEMP_FAILURE_RETRY(read(channel[0], block, sizeof block))) > 0;)
            output->append(block, count);
        close(channel[0]);
    }
    if (failure)
        throw Error{{},
                    fmt::format("cannot run {}: {}", command[0], std::strerror(failure)),
                    failure == ENOENT && !package.empty() ? fmt::format("install the package `{}`", package) : ""};
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::string own_path() {
    char path[PATH_MAX];
    ssize_t size = readlink("/proc/self/exe", path, sizeof path);
    if (size < 0)
        fail({}, "cannot find the running program: {}", std::strerror(errno));
    return {path, static_cast<size_t>(size)};
}

} // namespace tenon
