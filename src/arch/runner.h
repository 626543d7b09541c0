// The source of the small Linux program in which BASIC runs a target's machine code, and the numbers that it needs.
// basic/runner/platform.h gives the values of the names in capitals.
//
// Each runner has three parts. `system_call` is a routine that makes the system call whose number is its first
// argument: through it the interpreter maps memory and sets handlers, so that logic is written once, in C++. `reply`
// is also the handler of every signal. `serve` trusts no register, since the routine may have changed any.
#pragma once

#include <string_view>

namespace tenon {

/// Source for the routines that calls to the C library need.
struct LibraryCode {
    /// Jumps through the word at SLOT.
    std::string_view stub;
    /// Move the real arguments from REALS to their registers, and the real result back.
    std::string_view load_reals, store_real;
    /// Makes a routine's result the argument for a stub that follows.
    std::string_view pass_result;
};

struct RunnerCode {
    /// `caller` calls ROUTINE, and `exit` ends the process with its result.
    std::string_view source, caller, exit;
    /// On 32-bit targets this is mmap2, whose offset counts pages.
    int mmap, sigaction, sigaltstack;
    /// Where a `ucontext_t` has the program counter.
    int counter_offset;
    /// Empty where there is no C library.
    LibraryCode library = {};
};

} // namespace tenon
