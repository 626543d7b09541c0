// The sizes past which tenon refuses input instead of running out of time or memory. `--limit NAME=N` raises one.
#pragma once

#include "support/error.h"

#include <cstdint>
#include <string_view>

namespace tenon {

struct Limits {
    /// How deeply macros, repeats, includes and brackets may nest.
    uint64_t nesting = 1000;
    /// The bytes of text that the macros and repeats of one file may make.
    uint64_t expansion = uint64_t{1} << 29;
    /// The turns that all the repeats and loops of one pass may take.
    uint64_t repeats = 20'000'000;
    /// The bytes that one section or flat image may hold. Reserved space such as `.bss` does not count.
    uint64_t section_size = uint64_t{1} << 30;
    /// How often NASM and fasm source is assembled again before it counts as never settling.
    uint64_t passes = 1000;

    /// For the library, which does not choose its thread: nesting also stops where the stack would run out.
    bool is_watched = false;
    /// `section_size` counts the bytes of all sections together.
    bool sections_share_size = false;
    /// With `is_watched`: the processor time that the work may take, or 0, and the thread's own at the start.
    uint64_t milliseconds = 0, started_at = 0;

    /// The limits for untrusted text, whose time starts now.
    static Limits tight(uint64_t milliseconds);

    /// Takes `NAME=N`.
    void set(std::string_view setting);

    /// For each turn of a loop that the source can make long. `depth` is that of a recursion.
    void watch(Span span, uint32_t depth = 0) const {
        if (is_watched) [[unlikely]]
            check_time_and_stack(span, depth);
    }
    void check_time_and_stack(Span span, uint32_t depth) const;
};

/// Throws a FatalError that says what passed the limit called `name`, and how to raise it.
[[noreturn]] void exceed_limit(Span span, std::string_view what, std::string_view name, uint64_t limit);

/// Counts one level of recursion for as long as it lives.
class NestingGuard {
public:
    NestingGuard(uint32_t& depth, const Limits& limits, Span span, std::string_view what) : depth_(depth) {
        if (depth >= limits.nesting) [[unlikely]]
            exceed_limit(span, what, "nesting", limits.nesting);
        limits.watch(span, depth);
        ++depth_;
    }
    NestingGuard(const NestingGuard&) = delete;
    ~NestingGuard() { --depth_; }

private:
    uint32_t& depth_;
};

} // namespace tenon
