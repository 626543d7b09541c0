// What each step of the compiler becomes on each processor. The value at depth 0 is the one that is stored, tested or
// returned.
#pragma once

#include "compiler.h"

#include <tenon/a64.h>
#include <tenon/x64.h>

namespace example {

namespace a64 = tenon::a64;
namespace x64 = tenon::x64;

template <typename Code>
struct Labels {
    tenon::CodeLabel label() { return code.label(); }
    void bind(tenon::CodeLabel label) { code.bind(label); }

    Code code;
};

struct X64BackEnd : Labels<x64::Code> {
    static constexpr x64::Gpr64 variables = x64::rdi;
    static constexpr x64::Gpr64 stack[register_count] = {x64::rax, x64::rdx, x64::rsi, x64::r8,
                                                         x64::r9,  x64::r10, x64::r11};

    void constant(unsigned depth, int64_t number) { code.mov(stack[depth], number); }
    void load(unsigned depth, unsigned slot) { code.mov(stack[depth], mem(variables, 8 * slot)); }
    void store(unsigned slot) { code.mov(mem(variables, 8 * slot), stack[0]); }
    void jump(tenon::CodeLabel label) { code.jmp(label); }
    void jump_if_zero(tenon::CodeLabel label) {
        code.test(stack[0], stack[0]);
        code.jz(label);
    }
    void leave() { code.ret(); }

    void operate(Operator meaning, unsigned depth) {
        x64::Gpr64 left = stack[depth], right = stack[depth + 1];
        switch (meaning) {
        case Operator::add: return code.add(left, right);
        case Operator::subtract: return code.sub(left, right);
        case Operator::multiply: return code.imul(left, right);
        case Operator::bit_and: return code.and_(left, right);
        case Operator::shift_right: code.mov(x64::rcx, right); return code.sar(left, x64::cl);
        default:
            code.cmp(left, right);
            code.setcc(meaning == Operator::less ? x64::Condition::l : x64::Condition::e, x64::Gpr8(left));
            code.movzx(x64::Gpr32(left), x64::Gpr8(left));
        }
    }
};

struct A64BackEnd : Labels<a64::Code> {
    static constexpr a64::X variables = a64::x0;
    static a64::X stack(unsigned depth) { return a64::X(1 + depth); }

    void constant(unsigned depth, int64_t number) {
        code.movz(stack(depth), number & 0xffff);
        for (int shift = 16; shift < 64 && number >> shift; shift += 16)
            code.movk(stack(depth), number >> shift & 0xffff, a64::lsl(shift));
    }
    void load(unsigned depth, unsigned slot) { code.ldr(stack(depth), mem(variables, 8 * slot)); }
    void store(unsigned slot) { code.str(stack(0), mem(variables, 8 * slot)); }
    void jump(tenon::CodeLabel label) { code.b(label); }
    void jump_if_zero(tenon::CodeLabel label) { code.cbz(stack(0), label); }
    void leave() {
        code.mov(a64::x0, stack(0));
        code.ret();
    }

    void operate(Operator meaning, unsigned depth) {
        a64::X left = stack(depth), right = stack(depth + 1);
        switch (meaning) {
        case Operator::add: return code.add(left, left, right);
        case Operator::subtract: return code.sub(left, left, right);
        case Operator::multiply: return code.mul(left, left, right);
        case Operator::bit_and: return code.and_(left, left, right);
        case Operator::shift_right: return code.asr(left, left, right);
        default:
            code.cmp(left, right);
            code.cset(left, meaning == Operator::less ? a64::Condition::lt : a64::Condition::eq);
        }
    }
};

/// The bytes are good until the back end is used again.
template <typename BackEnd>
std::span<const uint8_t> compile(std::string_view source, BackEnd& back_end) {
    back_end.code.reset();
    Compiler(source, back_end).compile();
    return back_end.code.finish();
}

} // namespace example
