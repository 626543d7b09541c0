#include "rivals.h"

#include "tenon/emitter.h"
#include "tenon/x64.h"

#include <asmjit/x86.h>
#include <xbyak/xbyak.h>

namespace tenon::bench {
namespace {

// The three spell instructions alike, and differ in how they make operands and labels.

struct TenonX64 : x64::Code {
    using Label = CodeLabel;
    static constexpr x64::Gpr8 cl = x64::cl;

    static auto r64(unsigned number) { return x64::Gpr64(number); }
    static auto r32(unsigned number) { return x64::Gpr32(number); }
    static auto r8(unsigned number) { return x64::Gpr8(number); }
    static auto xmm(unsigned number) { return x64::Xmm(number); }
    static auto ymm(unsigned number) { return x64::Ymm(number); }
    static auto at(x64::Gpr64 base, int offset) { return mem(base, offset); }
    static auto at(x64::Gpr64 base, x64::Gpr64 index) { return mem(base, index, 4); }
    static auto byte_at(x64::Gpr64 base, int offset) { return byte(mem(base, offset)); }
    size_t end() { return finish().size(); }
};

struct AsmJitX64 : asmjit::x86::Assembler {
    using Label = asmjit::Label;
    static constexpr asmjit::x86::GpbLo cl = asmjit::x86::cl;

    static auto r64(unsigned number) { return asmjit::x86::gpq(number); }
    static auto r32(unsigned number) { return asmjit::x86::gpd(number); }
    static auto r8(unsigned number) { return asmjit::x86::gpb(number); }
    static auto xmm(unsigned number) { return asmjit::x86::xmm(number); }
    static auto ymm(unsigned number) { return asmjit::x86::ymm(number); }
    static auto at(asmjit::x86::Gpq base, int offset) { return asmjit::x86::ptr(base, offset); }
    static auto at(asmjit::x86::Gpq base, asmjit::x86::Gpq index) { return asmjit::x86::ptr(base, index, 2); }
    static auto byte_at(asmjit::x86::Gpq base, int offset) { return asmjit::x86::byte_ptr(base, offset); }
    Label label() { return newLabel(); }
    void reset() {
        holder.reset();
        holder.init(asmjit::Environment(asmjit::Arch::kX64));
        holder.attach(this);
    }
    size_t end() { return holder.flatten() ? 0 : holder.codeSize(); }

    asmjit::CodeHolder holder;
};

struct XbyakX64 : Xbyak::CodeGenerator {
    using Label = Xbyak::Label;

    XbyakX64() : CodeGenerator(1 << 16, Xbyak::DontSetProtectRWE) {}
    static auto r64(int number) { return Xbyak::Reg64(number); }
    static auto r32(int number) { return Xbyak::Reg32(number); }
    static auto r8(int number) { return Xbyak::Reg8(number, number < 8); }
    static auto xmm(int number) { return Xbyak::Xmm(number); }
    static auto ymm(int number) { return Xbyak::Ymm(number); }
    auto at(Xbyak::Reg64 base, int offset) const { return ptr[base + offset]; }
    auto at(Xbyak::Reg64 base, Xbyak::Reg64 index) const { return ptr[base + index * 4]; }
    auto byte_at(Xbyak::Reg64 base, int offset) const { return byte[base + offset]; }
    static Label label() { return {}; }
    void bind(Label& label) { L(label); }
    size_t end() const { return getSize(); }
};

template <typename Code>
size_t x86_first(Choices choices) {
    static Code code;
    code.reset();
    for (const Choice& with : choices) {
        auto a = code.r64(with.a), b = code.r64(with.b), c = code.r64(with.c);
        typename Code::Label skip = code.label();
        code.mov(a, code.at(b, with.offset));
        code.add(a, with.number);
        code.lea(c, code.at(a, b));
        code.cmp(c, a);
        code.jl(skip);
        code.imul(a, c);
        code.shl(a, 3);
        code.xor_(b, a);
        code.mov(code.at(c, with.offset), b);
        code.bind(skip);
        code.sub(a, b);
    }
    return code.end();
}

template <typename Code>
size_t x86_second(Choices choices) {
    static Code code;
    code.reset();
    for (const Choice& with : choices) {
        typename Code::Label again = code.label();
        code.bind(again);
        code.push(code.r64(with.a));
        code.movzx(code.r32(with.a), code.byte_at(code.r64(with.b), -with.number));
        code.sar(code.r32(with.c), code.cl);
        code.mov(code.r64(with.b), int64_t{with.number} << 33);
        code.movsd(code.xmm(with.a), code.at(code.r64(with.c), with.offset));
        code.vmulps(code.ymm(with.a), code.ymm(with.b), code.ymm(with.c));
        code.test(code.r32(with.b), with.number << 8);
        code.setne(code.r8(with.c));
        code.cmovg(code.r32(with.a), code.r32(with.b));
        code.jne(again);
    }
    return code.end();
}

size_t put_x86_templates(auto& code, Choices choices) {
    for (const Choice& with : choices) {
        x64::Gpr64 a(with.a), b(with.b), c(with.c);
        auto skip = code.label();
        code.emit("mov %, [% + %]; add %, %; lea %, [% + % * 4]; cmp %, %; jl %", a, b, with.offset, a, with.number, c,
                  a, b, c, a, skip);
        code.emit("imul %, %; shl %, 3; xor %, %; mov [% + %], %; %: sub %, %", a, c, a, b, a, c, with.offset, b, skip,
                  a, b);
    }
    return size_of(code.finish());
}

size_t x86_first_templates(Choices choices) {
    static x64::Code code;
    code.reset();
    return put_x86_templates(code, choices);
}

size_t x86_first_to_object(Choices choices) {
    Emitter code(Target::x86_64);
    return put_x86_templates(code, choices);
}

size_t x86_second_templates(Choices choices) {
    using namespace x64;
    static Code code;
    code.reset();
    for (const Choice& with : choices) {
        CodeLabel again = code.label();
        code.emit("%: push %; movzx %, byte ptr [% - %]; sar %, cl; mov %, %; movsd %, [% + %]", again, Gpr64(with.a),
                  Gpr32(with.a), Gpr64(with.b), with.number, Gpr32(with.c), Gpr64(with.b), int64_t{with.number} << 33,
                  Xmm(with.a), Gpr64(with.c), with.offset);
        code.emit("vmulps %, %, %; test %, %; setne %; cmovg %, %; jne %", Ymm(with.a), Ymm(with.b), Ymm(with.c),
                  Gpr32(with.b), with.number << 8, Gpr8(with.c), Gpr32(with.a), Gpr32(with.b), again);
    }
    return code.finish().size();
}

size_t x86_first_as_data(Choices choices) {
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

} // namespace

std::vector<Match> x86_64_mixes() {
    return {{"x86_64 typed", "AsmJit", x86_first<TenonX64>, x86_first<AsmJitX64>},
            {"x86_64 typed", "Xbyak", x86_first<TenonX64>, x86_first<XbyakX64>},
            {"x86_64 typed, second mix", "AsmJit", x86_second<TenonX64>, x86_second<AsmJitX64>},
            {"x86_64 typed, second mix", "Xbyak", x86_second<TenonX64>, x86_second<XbyakX64>},
            {"x86_64 templates", "AsmJit", x86_first_templates, x86_first<AsmJitX64>},
            {"x86_64 templates", "Xbyak", x86_first_templates, x86_first<XbyakX64>},
            {"x86_64 templates, second mix", "AsmJit", x86_second_templates, x86_second<AsmJitX64>},
            {"x86_64 templates, to an Object", "AsmJit", x86_first_to_object, x86_first<AsmJitX64>},
            {"x86_64 instructions as data, to an Object", "AsmJit", x86_first_as_data, x86_first<AsmJitX64>}};
}

} // namespace tenon::bench
