// What the emitters are timed on. Registers and constants come from a table that is filled at run time.
//
// Each emitter keeps its buffer from one function to the next if it can, and its JIT has one runtime.
#pragma once

#include "tenon/object.h"

#include <cstdint>
#include <span>
#include <vector>

namespace tenon::bench {

struct Choice {
    uint8_t a, b, c;
    int32_t offset, number;
};
using Choices = std::span<const Choice>;

/// Each Choice gives this many instructions of a mix.
inline constexpr int group_size = 10;

/// Gives the size of the code, or the result of a call to it. That is never 0.
using Job = size_t (*)(Choices);

inline size_t size_of(std::span<const uint8_t> bytes) { return bytes.size(); }
inline size_t size_of(const Object& object) { return object.sections[1].size; }

struct Match {
    const char *name, *peer;
    Job ours, theirs;
};

/// A function of a group for each Choice, to finished bytes. The second mix has other kinds of instruction.
std::vector<Match> x86_64_mixes();
std::vector<Match> aarch64_mixes();
/// Ten instructions, and a whole JIT. They need an x86-64 host.
std::vector<Match> small_jobs();
/// These make a small function for each Choice, and give how far apart they lie while all are alive.
Match kept_functions();

} // namespace tenon::bench
