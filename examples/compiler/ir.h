// A small language of basic blocks over 32-bit integers, and its interpreter.
#pragma once

#include "tenon/emitter.h"

namespace example {

/// Each function has this many variables. The first two are its arguments, and the rest start at 0.
inline constexpr int variable_count = 8;

enum class Op : uint8_t { constant, load_global, store_global, call, add, subtract, multiply, bit_and, bit_xor };

/// `to = a op b`. `number` is the constant, the global or the function. A store takes `a`.
struct Step {
    Op op;
    int to = 0, a = 0, b = 0;
    int32_t number = 0;
};

/// After its steps, it compares `left` with `right` and goes on as `flow` says. With nowhere to go, it returns `left`.
struct BasicBlock {
    std::vector<Step> steps;
    int left = 0, right = 0;
    tenon::Block flow = {};
};

using Function = std::vector<BasicBlock>;

/// It runs its last function.
struct Program {
    std::vector<Function> functions;
    std::vector<int32_t> globals;
};

int32_t interpret(Program program);

/// Emits a Linux program that writes the result to standard output, as four bytes.
void compile(const Program& program, tenon::Emitter& code);

} // namespace example
