#include "basic/runner/child.h"

#include "support/process.h"

#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tenon::basic {
namespace {

[[noreturn]] void fail_to_start() { fault(Fault::job, "Cannot start a process: {}", std::strerror(errno)); }

} // namespace

Descriptor::Descriptor(int number) : number_(number) {
    if (number < 0)
        fail_to_start();
}

Descriptor::~Descriptor() { close(number_); }

Child::Child(const std::vector<std::string>& command, std::initializer_list<Inherited> descriptors) {
    std::vector<char*> words = argument_vector(command);

    // The pipe closes at a successful exec, and otherwise carries the reason.
    int ends[2] = {-1, -1};
    if (pipe2(ends, O_CLOEXEC) != 0)
        fail_to_start();
    Descriptor reasons(ends[0]);
    pid_t parent = getpid();
    if ((id_ = fork()) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        // qemu would catch a signal that was only ignored, and so cut a system call short.
        sigset_t interrupt;
        sigemptyset(&interrupt);
        sigaddset(&interrupt, SIGINT);
        sigprocmask(SIG_BLOCK, &interrupt, nullptr);
        rlimit no_core{0, 0};
        setrlimit(RLIMIT_CORE, &no_core);
        for (Inherited descriptor : descriptors) {
            dup2(descriptor.ours, descriptor.theirs);
            fcntl(descriptor.theirs, F_SETFD, 0);
        }
        if (getppid() == parent)
            execvp(words[0], words.data());
        _exit(write(ends[1], &errno, sizeof errno) < 0);
    }
    close(ends[1]);
    if (id_ < 0)
        fail_to_start();
    int reason = 0;
    if (TEMP_FAILURE_RETRY(read(reasons, &reason, sizeof reason)) <= 0)
        return;
    TEMP_FAILURE_RETRY(waitpid(id_, nullptr, 0));
    throw BasicError{Fault::job, fmt::format("Cannot run {}: {}", command[0], std::strerror(reason)),
                     command[0].starts_with("qemu-") ? "install the package `qemu-user`" : ""};
}

Child::~Child() {
    if (status_)
        return;
    kill(id_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(id_, nullptr, 0));
}

int Child::wait(EscapeKey& escape) {
    // The pause starts short, since the end is often near, and grows to spare the processor.
    for (int pause_ms = 1, status = 0; !status_; pause_ms = std::min(pause_ms + 1, 20)) {
        escape.check();
        if (waitpid(id_, &status, WNOHANG) != 0)
            status_ = status;
        else
            poll(nullptr, 0, pause_ms);
    }
    return *status_;
}

} // namespace tenon::basic
