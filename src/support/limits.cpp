#include "support/limits.h"

#include <charconv>
#include <ctime>
#include <pthread.h>

namespace tenon {
namespace {

uint64_t thread_milliseconds() {
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * uint64_t{1000} + used.tv_nsec / 1'000'000;
}

uintptr_t lowest_address_of_stack() {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return 0;
    void* lowest = nullptr;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    return reinterpret_cast<uintptr_t>(lowest);
}

} // namespace

Limits Limits::tight(uint64_t milliseconds) {
    return {.nesting = 100,
            .expansion = 4 << 20,
            .repeats = 250'000,
            .section_size = 16 << 20,
            .passes = 100,
            .is_watched = true,
            .sections_share_size = true,
            .milliseconds = milliseconds,
            .started_at = thread_milliseconds()};
}

void Limits::check_time_and_stack(Span span, uint32_t depth) const {
    // The clock and the stack's bounds both cost system calls, which ordinary text is spared.
    constexpr uint32_t calls_between_readings = 64, shallow = 4;
    thread_local uint32_t calls = 0;
    if (milliseconds && ++calls % calls_between_readings == 0 && thread_milliseconds() - started_at >= milliseconds)
        throw FatalError{{span, fmt::format("the time that this text takes: past the limit of {} ms", milliseconds),
                          "if this is meant, raise the setting `milliseconds`"}};
    if (depth < shallow)
        return;
    // Room for the deepest calls that no guard counts, and for throwing.
    constexpr uintptr_t reserve = 64 << 10;
    thread_local const uintptr_t lowest = lowest_address_of_stack();
    if (reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - lowest < reserve)
        throw FatalError{{span, "this is nested too deeply for the thread's stack",
                          "if this is meant, give the thread a larger one"}};
}

void Limits::set(std::string_view setting) {
    struct Named {
        std::string_view name;
        uint64_t Limits::*limit;
        uint64_t most;
    };
    // Offsets into a section's fixed bytes have 32 bits.
    static constexpr Named names[] = {{"nesting", &Limits::nesting, 20'000},
                                      {"expansion", &Limits::expansion, UINT64_MAX},
                                      {"repeats", &Limits::repeats, UINT64_MAX},
                                      {"section-size", &Limits::section_size, 0xf0000000},
                                      {"passes", &Limits::passes, UINT32_MAX}};
    size_t equals = setting.find('=');
    for (const Named& named : names) {
        if (equals == setting.npos || setting.substr(0, equals) != named.name)
            continue;
        const char* end = setting.data() + setting.size();
        auto [stop, failure] = std::from_chars(setting.data() + equals + 1, end, this->*named.limit);
        if (failure != std::errc() || stop != end || this->*named.limit > named.most)
            fail({}, "the limit `{}` takes a whole number up to {}", named.name, named.most);
        return;
    }
    fail({}, "`--limit {}`: expected nesting, expansion, repeats, section-size or passes, then `=` and a number",
         setting);
}

void exceed_limit(Span span, std::string_view what, std::string_view name, uint64_t limit) {
    throw FatalError{{span, fmt::format("{}: past the limit of {}", what, limit),
                      fmt::format("if this is meant, raise the limit with `--limit {}=N`", name)}};
}

} // namespace tenon
