#include "rivals.h"

#include "tenon/a64.h"
#include "tenon/emitter.h"

#include <asmjit/arm.h>
#include <asmjit/arm/a64assembler.h>

namespace tenon::bench {
namespace {

// The two spell most instructions alike, and differ in how they make operands and labels.

struct TenonA64 : a64::Code {
    static constexpr a64::Condition above = a64::Condition::hi;

    static auto x(unsigned number) { return a64::X(number); }
    static auto w(unsigned number) { return a64::W(number); }
    static auto d(unsigned number) { return a64::D(number); }
    static auto s4(unsigned number) { return a64::V(number).s4(); }
    static auto at(a64::X base, auto offset) { return mem(base, offset); }
    static auto times4() { return a64::lsl(2); }
    void b_lt(CodeLabel label) { b_cond(a64::Condition::lt, label); }
    size_t end() { return finish().size(); }
};

struct AsmJitA64 : asmjit::a64::Assembler {
    static constexpr asmjit::a64::CondCode above = asmjit::a64::CondCode::kHI;

    static auto x(unsigned number) { return asmjit::a64::x(number); }
    static auto w(unsigned number) { return asmjit::a64::w(number); }
    static auto d(unsigned number) { return asmjit::a64::d(number); }
    static auto s4(unsigned number) { return asmjit::a64::v(number).s4(); }
    static auto at(asmjit::a64::GpX base, auto offset) { return asmjit::a64::ptr(base, offset); }
    static auto times4() { return asmjit::a64::lsl(2); }
    asmjit::Label label() { return newLabel(); }
    void reset() {
        holder.reset();
        holder.init(asmjit::Environment(asmjit::Arch::kAArch64));
        holder.attach(this);
    }
    size_t end() { return holder.flatten() ? 0 : holder.codeSize(); }

    asmjit::CodeHolder holder;
};

// An emitter that skipped an instruction would look fast, so a wrong size counts as nothing.
size_t if_whole(size_t size, Choices choices) { return size == choices.size() * group_size * 4 ? size : 0; }

template <typename Code>
size_t a64_first(Choices choices) {
    static Code code;
    code.reset();
    for (const Choice& with : choices) {
        auto a = code.x(with.a), b = code.x(with.b), c = code.x(with.c);
        auto skip = code.label();
        code.ldr(a, code.at(b, with.offset));
        code.add(a, a, with.number);
        code.add(c, a, b, code.times4());
        code.cmp(c, a);
        code.b_lt(skip);
        code.mul(a, a, c);
        code.lsl(a, a, 3);
        code.eor(b, b, a);
        code.str(b, code.at(c, with.offset));
        code.bind(skip);
        code.sub(a, a, b);
    }
    return if_whole(code.end(), choices);
}

template <typename Code>
size_t a64_second(Choices choices) {
    static Code code;
    code.reset();
    for (const Choice& with : choices) {
        auto a = code.w(with.a), b = code.w(with.b), c = code.w(with.c);
        auto again = code.label();
        code.bind(again);
        code.stp(code.x(with.a), code.x(with.b), code.at(code.x(with.c), with.offset));
        code.ldrb(a, code.at(code.x(with.b), code.x(with.c)));
        code.and_(b, a, 0xff << with.c);
        code.mov(c, with.number << 16);
        code.ubfx(a, b, with.c, 8);
        code.csel(a, b, c, code.above);
        code.scvtf(code.d(with.a), b);
        code.fmul(code.d(with.a), code.d(with.b), code.d(with.c));
        code.add(code.s4(with.a), code.s4(with.b), code.s4(with.c));
        code.cbnz(a, again);
    }
    return if_whole(code.end(), choices);
}

size_t put_a64_templates(auto& code, Choices choices) {
    for (const Choice& with : choices) {
        a64::X a(with.a), b(with.b), c(with.c);
        auto skip = code.label();
        code.emit("ldr %, [%, #%]; add %, %, #%; add %, %, %, lsl #2; cmp %, %; b.lt %", a, b, with.offset, a, a,
                  with.number, c, a, b, c, a, skip);
        code.emit("mul %, %, %; lsl %, %, #3; eor %, %, %; str %, [%, #%]; %: sub %, %, %", a, a, c, a, a, b, b, a, b,
                  c, with.offset, skip, a, a, b);
    }
    return if_whole(size_of(code.finish()), choices);
}

size_t a64_first_templates(Choices choices) {
    static a64::Code code;
    code.reset();
    return put_a64_templates(code, choices);
}

size_t a64_first_to_object(Choices choices) {
    Emitter code(Target::aarch64);
    return put_a64_templates(code, choices);
}

size_t a64_second_templates(Choices choices) {
    using namespace a64;
    static Code code;
    code.reset();
    for (const Choice& with : choices) {
        W a(with.a), b(with.b), c(with.c);
        X xa(a), xb(b), xc(c);
        D da(with.a), db(with.b), dc(with.c);
        V va(da), vb(db), vc(dc);
        CodeLabel again = code.label();
        code.emit("%: stp %, %, [%, #%]; ldrb %, [%, %]; and %, %, #%; mov %, #%; ubfx %, %, #%, #8", again, xa, xb, xc,
                  with.offset, a, xb, xc, b, a, 0xff << with.c, c, with.number << 16, a, b, with.c);
        code.emit("csel %, %, %, hi; scvtf %, %; fmul %, %, %; add %.4s, %.4s, %.4s; cbnz %, %", a, b, c, da, b, da, db,
                  dc, va, vb, vc, a, again);
    }
    return if_whole(size_of(code.finish()), choices);
}

size_t a64_first_as_data(Choices choices) {
    using Op = aarch64::Mnemonic;
    Emitter code(Target::aarch64);
    for (const Choice& with : choices) {
        Register a = a64::X(with.a), b = a64::X(with.b), c = a64::X(with.c);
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
    return if_whole(size_of(code.finish()), choices);
}

} // namespace

std::vector<Match> aarch64_mixes() {
    return {{"aarch64 typed", "AsmJit", a64_first<TenonA64>, a64_first<AsmJitA64>},
            {"aarch64 typed, second mix", "AsmJit", a64_second<TenonA64>, a64_second<AsmJitA64>},
            {"aarch64 templates", "AsmJit", a64_first_templates, a64_first<AsmJitA64>},
            {"aarch64 templates, second mix", "AsmJit", a64_second_templates, a64_second<AsmJitA64>},
            {"aarch64 templates, to an Object", "AsmJit", a64_first_to_object, a64_first<AsmJitA64>},
            {"aarch64 instructions as data, to an Object", "AsmJit", a64_first_as_data, a64_first<AsmJitA64>}};
}

} // namespace tenon::bench
