#pragma once

#include "compiler/ir.h"

namespace example {

/// Variables live in the stack frame. Two registers, `first` and `second`, hold operands, arguments and results.
class BackEnd {
public:
    BackEnd(tenon::Emitter& emitter, tenon::Register a, tenon::Register b) : first(a), second(b), code(emitter) {}
    virtual ~BackEnd() = default;

    virtual void enter() = 0;
    virtual void leave() = 0;
    virtual void load(tenon::Register reg, int offset) = 0;
    virtual void store(tenon::Register reg, int offset) = 0;
    // These work on `first`, and may change `second`.
    virtual void constant(int32_t number) = 0;
    virtual void load_global(int offset) = 0;
    virtual void store_global(int offset) = 0;
    virtual void calculate(Op op) = 0;
    virtual void call(tenon::Value function) = 0;
    /// Sets the flags, on a target that has them.
    virtual void compare() {}
    /// Writes `first` to standard output through `@glob`, and exits.
    virtual void report() = 0;

    const tenon::Register first, second;

protected:
    tenon::Emitter& code;
};

std::unique_ptr<BackEnd> back_end_for(tenon::Emitter& code);

} // namespace example
