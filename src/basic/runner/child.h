// A process that cannot outlive the interpreter.
#pragma once

#include "basic/language/terminal.h"

#include <sys/types.h>
#include <utility>

namespace tenon::basic {

class Descriptor {
public:
    /// Raises an error if the call that gave `number` failed.
    explicit Descriptor(int number);
    Descriptor(const Descriptor&) = delete;
    ~Descriptor();

    operator int() const { return number_; }

private:
    int number_;
};

class Child {
public:
    struct Inherited {
        int ours, theirs;
    };

    /// It does not see Ctrl-C, which is the interpreter's to deal with.
    Child(const std::vector<std::string>& command, std::initializer_list<Inherited> descriptors = {});
    Child(const Child&) = delete;
    /// Kills it.
    ~Child();

    /// Waits for its end, and gives the status as `waitpid` does.
    int wait(EscapeKey& escape);

private:
    pid_t id_ = 0;
    std::optional<int> status_;
};

} // namespace tenon::basic
