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

    /// Takes `NAME=N`.
    void set(std::string_view setting);
};

/// Throws a FatalError that says what passed the limit called `name`, and how to raise it.
[[noreturn]] void exceed_limit(Span span, std::string_view what, std::string_view name, uint64_t limit);

/// Counts one level of recursion for as long as it lives.
class NestingGuard {
public:
    NestingGuard(uint32_t& depth, const Limits& limits, Span span, std::string_view what) : depth_(depth) {
        if (depth >= limits.nesting) [[unlikely]]
            exceed_limit(span, what, "nesting", limits.nesting);
        ++depth_;
    }
    NestingGuard(const NestingGuard&) = delete;
    ~NestingGuard() { --depth_; }

private:
    uint32_t& depth_;
};

} // namespace tenon
