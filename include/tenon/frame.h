// Signatures and stack frames in a target's C calling convention, for `Emitter::places` and `Emitter::prologue`.
#pragma once

#include "tenon/instruction.h"

#include <vector>

namespace tenon {

/// A smaller integer is passed as an `i32`.
enum class ScalarType : uint8_t { none, i32, i64, pointer, f32, f64 };

struct CallSignature {
    ScalarType result = ScalarType::none;
    std::vector<ScalarType> arguments = {};
    /// For a function with `...`, how many arguments come before that.
    std::optional<uint32_t> named = {};
};

/// Where an argument or a result is.
struct ValuePlace {
    /// In the value's own size, as `edi` for an `i32`.
    Register reg = {};
    /// The upper half of a value that takes two registers.
    Register high = {};
    /// From the stack pointer. If there is a `reg` too, only the upper half is here.
    std::optional<uint32_t> offset = {};
};

struct CallPlaces {
    std::vector<ValuePlace> arguments;
    ValuePlace result;
    /// The bytes that the arguments take on the stack.
    uint32_t stack_size = 0;
    /// How many are in floating-point registers. On x86-64, a function with `...` needs this in `al`.
    uint32_t real_count = 0;
};

struct RegisterRoles {
    Register stack_pointer, frame_pointer;
    /// It holds no argument, and the emitter's steps of several instructions may overwrite it.
    Register scratch;
    /// Those that a call leaves as they were.
    std::vector<Register> preserved;
};

struct FrameOptions {
    /// The registers that the function writes, in any size. Those that it must preserve are saved.
    std::vector<Register> uses = {};
    /// Bytes for its own variables.
    uint32_t locals = 0;
    /// The largest `stack_size` of the calls that it makes.
    uint32_t outgoing = 0;
    /// It calls nothing, so its return address can stay in a register.
    bool is_leaf = false;
    /// With one, the function may move the stack pointer, and profilers can walk the stack.
    bool frame_pointer = false;
};

/// Its offsets are from the stack pointer as the prologue leaves it.
struct StackFrame {
    struct Saved {
        Register reg;
        uint32_t offset;
        uint8_t size;
        bool is_real;
    };

    std::vector<ValuePlace> arguments;
    ValuePlace result;
    /// Where the variables start. It is aligned as the stack is.
    uint32_t locals = 0;
    /// Up to the caller's stack pointer, so with a return address that the call has pushed.
    uint32_t size = 0;
    /// Where the frame pointer points, if there is one.
    std::optional<uint32_t> frame_pointer;
    /// From the top down.
    std::vector<Saved> saved;
};

} // namespace tenon
