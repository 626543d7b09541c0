// The process in which one target's machine code runs. It starts at the first call and stays for the later ones.
// A fault ends it, and costs nothing else, since all that matters is in the shared memory.
#pragma once

#include "basic/child.h"
#include "basic/platform.h"

#include <functional>

namespace tenon::basic {

class Runner {
public:
    using Arguments = std::array<int64_t, 8>;
    using NameAddress = std::function<std::string(int64_t)>;

    Runner(Target target, Memory& memory, EscapeKey& escape) : target_(target), memory_(memory), escape_(escape) {}

    int64_t call(int64_t address, bool is_thumb, const Arguments& arguments, const NameAddress& name);

private:
    void start();
    void stop();
    /// Empty if the process has ended.
    std::optional<Reply> exchange(const Request& request);
    int64_t system_call(const Arguments& arguments);
    bool map(int64_t start, int64_t end, int protection);
    void put_words(std::initializer_list<int64_t> words);
    int64_t word_at(int64_t address) const;
    std::string describe_signal(const Reply& reply, int64_t routine, const NameAddress& name) const;

    Target target_;
    Memory& memory_;
    EscapeKey& escape_;
    std::vector<uint8_t> program_;
    std::optional<Descriptor> socket_;
    std::optional<Child> process_;
};

} // namespace tenon::basic
