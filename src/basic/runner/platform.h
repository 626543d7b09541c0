// The runner's memory and messages, and the source for it on each target.
#pragma once

#include "arch/runner.h"
#include "basic/language/memory.h"
#include "object/target_info.h"

namespace tenon::basic {

// The runner's memory. Nothing is mapped below the stack, so an overflow faults.
namespace runner_map {
/// There is room below it for what a loader needs.
inline constexpr int64_t code = runner_start + 0x80000;
inline constexpr int64_t system_call = code, on_signal = code + 0x100, entry = code + 0x200;
/// Only in a runner that has the C library: three more routines, and a word with the address of `dlsym`.
inline constexpr int64_t look_up = code + 0x300, load_reals = look_up + 0x40, store_real = look_up + 0xc0;
inline constexpr int64_t dlsym_slot = code + 0x10000;
/// Shared with the interpreter: the reals of a call, a name to look up, and the addresses that stubs jump through.
inline constexpr int64_t reals = runner_start + 0xf0000, wanted_name = reals + 0x100, slots = reals + 0x1000;
/// Shared with the interpreter: arguments of system calls, and above them the stack for signals.
inline constexpr int64_t shared = runner_start + 0x100000, shared_size = 0x40000;
inline constexpr int64_t stack_bottom = runner_start + 0x400000, stack_top = stack_bottom + 0x800000;
inline constexpr int64_t mailbox = stack_top + 0x400, private_end = stack_top + 0x10000;
inline constexpr int socket_descriptor = 200, memory_descriptor = 201;
} // namespace runner_map

// The runner reads a Request, calls the routine, and writes a Reply. A 32-bit one uses the low half of each field.
struct Request {
    int64_t routine;
    std::array<int64_t, 8> arguments;
    int64_t is_windowed;
};
struct Reply {
    int64_t result;
    /// 0, or else the arguments of the signal's handler.
    int64_t signal, information, context;
};

std::string runner_source(Target target);
/// A program that calls `routine`, and exits with its result: by a system call, or else through a slot.
std::string caller_source(Target target, int64_t routine, bool windowed, std::optional<int64_t> exit_slot);
std::string stub_source(Target target, int64_t slot, bool is_thumb = false);
/// The routines from `look_up` on.
std::string library_source(Target target);
/// Whether a routine follows Xtensa's windowed convention rather than call0.
bool is_windowed(Target target, const uint8_t* code);

/// The words that start a program for the target: none on its own processor, and otherwise qemu's.
std::vector<std::string> emulator_for(Target target);

} // namespace tenon::basic
