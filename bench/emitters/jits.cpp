// Small functions, where what a function costs counts for more than what an instruction does.
#include "rivals.h"

#include "jit/back_ends.h"
#include "tenon/code_heap.h"

#include <asmjit/x86.h>
#include <xbyak/xbyak.h>

#include <algorithm>
#include <numeric>

namespace tenon::bench {
namespace {

namespace theirs = asmjit::x86;

void put_ten(auto& code, auto eax, Choices choices) {
    code.xor_(eax, eax);
    for (const Choice& with : choices.first(8))
        code.add(eax, with.number);
    code.ret();
}

std::span<const uint8_t> tenon_ten(Choices choices) {
    static x64::Code code;
    code.reset();
    put_ten(code, x64::eax, choices);
    return code.finish();
}

struct AsmJitSession {
    void reset() {
        holder.reset();
        holder.init(runtime.environment());
        holder.attach(&code);
    }
    template <typename Signature>
    Signature* add() {
        Signature* function = nullptr;
        if (runtime.add(&function, &holder))
            throw std::runtime_error("AsmJit made no function");
        return function;
    }

    asmjit::JitRuntime runtime;
    asmjit::CodeHolder holder;
    theirs::Assembler code;
};

AsmJitSession& asmjit_ten(Choices choices) {
    static AsmJitSession session;
    session.reset();
    put_ten(session.code, theirs::eax, choices);
    return session;
}

// Xbyak has no heap: this writes over its one function, in a page that is both writable and executable.
Xbyak::CodeGenerator& xbyak_ten(Choices choices) {
    static Xbyak::CodeGenerator code;
    code.reset();
    put_ten(code, code.eax, choices);
    return code;
}

size_t tenon_call(Choices choices) { return JitCode(tenon_ten(choices)).function<int()>()(); }

size_t asmjit_call(Choices choices) {
    AsmJitSession& session = asmjit_ten(choices);
    auto* function = session.add<int()>();
    int result = function();
    session.runtime.release(function);
    return result;
}

// The median distance from one to the next.
size_t spacing_of(std::vector<uintptr_t> addresses) {
    std::ranges::sort(addresses);
    std::adjacent_difference(addresses.begin(), addresses.end(), addresses.begin());
    std::ranges::sort(addresses);
    return addresses[addresses.size() / 2];
}

size_t tenon_kept(Choices choices) {
    std::vector<JitCode> functions;
    std::vector<uintptr_t> addresses;
    for (; choices.size() >= group_size; choices = choices.subspan(1))
        addresses.push_back(reinterpret_cast<uintptr_t>(functions.emplace_back(tenon_ten(choices)).data()));
    return spacing_of(addresses);
}

size_t asmjit_kept(Choices choices) {
    std::vector<int (*)()> functions;
    std::vector<uintptr_t> addresses;
    AsmJitSession* session = nullptr;
    for (; choices.size() >= group_size; choices = choices.subspan(1))
        addresses.push_back(
            reinterpret_cast<uintptr_t>(functions.emplace_back((session = &asmjit_ten(choices))->add<int()>())));
    for (auto* function : functions)
        session->runtime.release(function);
    return spacing_of(addresses);
}

// examples/jit's X64BackEnd, with AsmJit.
struct AsmJitBackEnd : AsmJitSession {
    static theirs::Gpq stack(unsigned depth) { return theirs::gpq(example::X64BackEnd::stack[depth].number()); }

    asmjit::Label label() { return code.newLabel(); }
    void bind(const asmjit::Label& label) { code.bind(label); }
    void constant(unsigned depth, int64_t number) { code.mov(stack(depth), number); }
    void load(unsigned depth, int slot) { code.mov(stack(depth), theirs::ptr(theirs::rdi, 8 * slot)); }
    void store(int slot) { code.mov(theirs::ptr(theirs::rdi, 8 * slot), stack(0)); }
    void jump(const asmjit::Label& label) { code.jmp(label); }
    void jump_if_zero(const asmjit::Label& label) {
        code.test(stack(0), stack(0));
        code.jz(label);
    }
    void leave() { code.ret(); }

    asmjit::Error operate(example::Operator meaning, unsigned depth) {
        using enum example::Operator;
        theirs::Gpq left = stack(depth), right = stack(depth + 1);
        switch (meaning) {
        case add: return code.add(left, right);
        case subtract: return code.sub(left, right);
        case multiply: return code.imul(left, right);
        case bit_and: return code.and_(left, right);
        case shift_right: code.mov(theirs::rcx, right); return code.sar(left, theirs::cl);
        default:
            code.cmp(left, right);
            code.set(meaning == less ? theirs::CondCode::kL : theirs::CondCode::kE, left.r8());
            return code.movzx(left.r32(), left.r8());
        }
    }
};

constexpr std::string_view collatz = R"(
    while 1 < n {
        if n & 1 { n = 3 * n + 1; } else { n = n >> 1; }
        if peak < n { peak = n; }
        sum = (sum * 31 + n) & 1048575;
        steps = steps + 1;
    }
    return steps * 1000000 + peak * 1000 + (sum == 0);)";

// 0 if the answer is wrong.
size_t run_collatz(example::Program* program) {
    int64_t variables[8] = {7};
    return program(variables) == 16'052'000;
}

size_t tenon_jit(Choices) {
    static example::X64BackEnd back_end;
    return run_collatz(JitCode(example::compile(collatz, back_end)).function<example::Program>());
}

size_t asmjit_jit(Choices) {
    static AsmJitBackEnd back_end;
    back_end.reset();
    example::Compiler(collatz, back_end).compile();
    auto* program = back_end.add<example::Program>();
    size_t is_right = run_collatz(program);
    back_end.runtime.release(program);
    return is_right;
}

} // namespace

std::vector<Match> small_jobs() {
    Job tenon_bytes = [](Choices choices) { return tenon_ten(choices).size(); };
    return {{"ten instructions to bytes", "AsmJit", tenon_bytes,
             [](Choices choices) { return asmjit_ten(choices).holder.codeSize(); }},
            {"ten instructions to bytes", "Xbyak", tenon_bytes,
             [](Choices choices) { return xbyak_ten(choices).getSize(); }},
            {"ten instructions to a call", "AsmJit", tenon_call, asmjit_call},
            {"ten instructions to a call", "Xbyak", tenon_call,
             [](Choices choices) -> size_t { return xbyak_ten(choices).getCode<int (*)()>()(); }},
            {"a small JIT, source to result", "AsmJit", tenon_jit, asmjit_jit}};
}

Match kept_functions() { return {"ten instructions, kept", "AsmJit", tenon_kept, asmjit_kept}; }

} // namespace tenon::bench
