// The same function of 1,000 instructions through each emitter, from a new emitter to finished bytes.
// The registers and constants come from a table that is filled at run time.
#include "bench.h"

#include "tenon/aarch64.h"
#include "tenon/emitter.h"
#include "tenon/jit.h"
#include "tenon/x86.h"

#include <asmjit/arm.h>
#include <asmjit/arm/a64assembler.h>
#include <asmjit/x86.h>
#include <xbyak/xbyak.h>

#include <chrono>
#include <random>

namespace tenon::bench {
namespace {

constexpr int groups = 100, group_size = 10;

struct Choice {
    uint8_t a, b, c;
    int32_t offset, number;
};
using Choices = std::span<const Choice>;

size_t x86_templates(Choices choices) {
    Emitter code(Target::x86_64);
    for (const Choice& with : choices) {
        Register a = x86::r64_of(with.a), b = x86::r64_of(with.b), c = x86::r64_of(with.c);
        Label skip = code.label();
        code.emit("mov %, [% + %]; add %, %; lea %, [% + % * 4]; cmp %, %; jl %", a, b, with.offset, a, with.number, c,
                  a, b, c, a, skip);
        code.emit("imul %, %; shl %, 3; xor %, %; mov [% + %], %; %: sub %, %", a, c, a, b, a, c, with.offset, b, skip,
                  a, b);
    }
    return code.finish().sections[1].size;
}

size_t x86_typed(Choices choices) {
    using enum x86::Mnemonic;
    Emitter code(Target::x86_64);
    for (const Choice& with : choices) {
        Register a = x86::r64_of(with.a), b = x86::r64_of(with.b), c = x86::r64_of(with.c);
        Label skip = code.label();
        code(mov, a, x86::mem(b, with.offset));
        code(add, a, with.number);
        code(lea, c, x86::mem(a, b, 4));
        code(cmp, c, a);
        code(Opcode(jcc).when(x86::Condition::l), skip);
        code(imul, a, c);
        code(shl, a, 3);
        code(xor_, b, a);
        code(mov, x86::mem(c, with.offset), b);
        code.bind(skip);
        code(sub, a, b);
    }
    return code.finish().sections[1].size;
}

size_t x86_asmjit(Choices choices) {
    using namespace asmjit;
    CodeHolder holder;
    holder.init(Environment(Arch::kX64));
    asmjit::x86::Assembler code(&holder);
    for (const Choice& with : choices) {
        asmjit::x86::Gp a = asmjit::x86::gpq(with.a), b = asmjit::x86::gpq(with.b), c = asmjit::x86::gpq(with.c);
        asmjit::Label skip = code.newLabel();
        code.mov(a, asmjit::x86::ptr(b, with.offset));
        code.add(a, with.number);
        code.lea(c, asmjit::x86::ptr(a, b, 2));
        code.cmp(c, a);
        code.jl(skip);
        code.imul(a, c);
        code.shl(a, 3);
        code.xor_(b, a);
        code.mov(asmjit::x86::ptr(c, with.offset), b);
        code.bind(skip);
        code.sub(a, b);
    }
    holder.flatten();
    return holder.codeSize();
}

size_t x86_xbyak(Choices choices) {
    std::vector<uint8_t> buffer(8 * groups * group_size);
    Xbyak::CodeGenerator code(buffer.size(), buffer.data());
    for (const Choice& with : choices) {
        Xbyak::Reg64 a(with.a), b(with.b), c(with.c);
        Xbyak::Label skip;
        code.mov(a, code.ptr[b + with.offset]);
        code.add(a, with.number);
        code.lea(c, code.ptr[a + b * 4]);
        code.cmp(c, a);
        code.jl(skip);
        code.imul(a, c);
        code.shl(a, 3);
        code.xor_(b, a);
        code.mov(code.ptr[c + with.offset], b);
        code.L(skip);
        code.sub(a, b);
    }
    return code.getSize();
}

Register a64_register(unsigned number) { return make_register(aarch64::Bank::x, number); }

size_t a64_templates(Choices choices) {
    Emitter code(Target::aarch64);
    for (const Choice& with : choices) {
        Register a = a64_register(with.a), b = a64_register(with.b), c = a64_register(with.c);
        Label skip = code.label();
        code.emit("ldr %, [%, #%]; add %, %, #%; add %, %, %, lsl #2; cmp %, %; b.lt %", a, b, with.offset, a, a,
                  with.number, c, a, b, c, a, skip);
        code.emit("mul %, %, %; lsl %, %, #3; eor %, %, %; str %, [%, #%]; %: sub %, %, %", a, a, c, a, a, b, b, a, b,
                  c, with.offset, skip, a, a, b);
    }
    return code.finish().sections[1].size;
}

size_t a64_typed(Choices choices) {
    using Op = aarch64::Mnemonic;
    Emitter code(Target::aarch64);
    for (const Choice& with : choices) {
        Register a = a64_register(with.a), b = a64_register(with.b), c = a64_register(with.c);
        Label skip = code.label();
        code(Op::ldr, a, aarch64::mem(b, with.offset));
        code(Op::add, a, a, with.number);
        code(Op::add, c, a, b, aarch64::lsl(2));
        code(Op::cmp, c, a);
        code(Opcode(Op::b_cond).when(aarch64::Condition::lt), skip);
        code(Op::mul, a, a, c);
        code(Op::lsl, a, a, 3);
        code(Op::eor, b, b, a);
        code(Op::str, b, aarch64::mem(c, with.offset));
        code.bind(skip);
        code(Op::sub, a, a, b);
    }
    return code.finish().sections[1].size;
}

size_t a64_asmjit(Choices choices) {
    using namespace asmjit;
    CodeHolder holder;
    holder.init(Environment(Arch::kAArch64));
    a64::Assembler code(&holder);
    for (const Choice& with : choices) {
        a64::GpX a(with.a), b(with.b), c(with.c);
        asmjit::Label skip = code.newLabel();
        code.ldr(a, a64::ptr(b, with.offset));
        code.add(a, a, with.number);
        code.add(c, a, b, a64::lsl(2));
        code.cmp(c, a);
        code.b_lt(skip);
        code.mul(a, a, c);
        code.lsl(a, a, 3);
        code.eor(b, b, a);
        code.str(b, a64::ptr(c, with.offset));
        code.bind(skip);
        code.sub(a, a, b);
    }
    holder.flatten();
    return holder.codeSize();
}

// Ten instructions, from nothing to the result of a call.
size_t tenon_call(Choices choices) {
    Emitter code(Target::x86_64);
    code.function("f");
    code.emit("xor eax, eax");
    for (const Choice& with : choices.first(8))
        code.emit("add eax, %", with.number);
    code.emit("ret");
    return JitModule(code.finish()).function<int()>("f")();
}

size_t asmjit_call(Choices choices) {
    asmjit::JitRuntime runtime;
    asmjit::CodeHolder holder;
    holder.init(runtime.environment());
    asmjit::x86::Assembler code(&holder);
    code.xor_(asmjit::x86::eax, asmjit::x86::eax);
    for (const Choice& with : choices.first(8))
        code.add(asmjit::x86::eax, with.number);
    code.ret();
    int (*function)() = nullptr;
    return runtime.add(&function, &holder) ? 0 : function();
}

} // namespace

void compare_emitters(Bench& bench) {
    constexpr int functions = 200;
    std::mt19937 random(1);
    std::vector<Choice> table(groups + functions);
    auto any_register = [&] { return static_cast<uint8_t>(5 + random() % 11); };
    for (Choice& choice : table)
        choice = {any_register(), any_register(), any_register(), int32_t(8 * (random() % 64)),
                  int32_t(1 + random() % 500)};
    auto timing = [&](size_t (*emit)(Choices), double divisor) {
        return [&table, emit, divisor] {
            auto start = std::chrono::steady_clock::now();
            for (int i = 0; i < functions; ++i)
                if (emit(Choices(table).subspan(i, groups)) == 0)
                    throw std::runtime_error("an emitter made nothing");
            return Cost{std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / functions /
                        divisor};
        };
    };
    struct Match {
        const char *name, *peer;
        size_t (*ours)(Choices), (*theirs)(Choices);
        double divisor = groups * group_size;
    };
    const Match matches[] = {
        {"x86_64 templates", "AsmJit", x86_templates, x86_asmjit},
        {"x86_64 typed", "AsmJit", x86_typed, x86_asmjit},
        {"x86_64 typed", "Xbyak", x86_typed, x86_xbyak},
        {"aarch64 templates", "AsmJit", a64_templates, a64_asmjit},
        {"aarch64 typed", "AsmJit", a64_typed, a64_asmjit},
        {"nothing to a call", "AsmJit", tenon_call, asmjit_call, 1},
    };
    for (const Match& match : matches)
        if (bench.wants("emit", match.name) && (match.divisor > 1 || host_target == Target::x86_64)) {
            std::vector<Cost> costs =
                race({timing(match.ours, match.divisor), timing(match.theirs, match.divisor)}, 21);
            bench.add({"emit", match.name, match.peer, costs[0], costs[1],
                       match.divisor > 1 ? "per instruction" : "ten instructions"});
        }
}

} // namespace tenon::bench
