// The typed calls as a program makes them, against the assembler's bytes for the same text.
#include "tenon/a64.h"
#include "tenon/emitter.h"
#include "tenon/x64.h"

#include <gtest/gtest.h>

#include <random>

namespace tenon {
namespace {

std::vector<uint8_t> bytes_of(CodeBuffer& code) {
    std::span<const uint8_t> bytes = code.finish();
    return {bytes.begin(), bytes.end()};
}

std::vector<uint8_t> bytes_of(Emitter& code) {
    Object object = code.finish();
    return {object.sections[1].bytes.begin(), object.sections[1].bytes.end()};
}

std::vector<uint8_t> bytes_of(Target target, std::string_view text) {
    Emitter code(target);
    code.emit_text(text);
    return bytes_of(code);
}

std::string refusal_of(const std::function<void()>& call) {
    try {
        call();
    } catch (const Failure& failure) {
        return failure.diagnostics.at(0).message;
    }
    return "nothing was refused";
}

TEST(TypedCode, X64) {
    using namespace x64;
    Code code;
    CodeLabel top = code.label(), pool = code.label();
    code.bind(top);
    code.add(rax, mem(rdi, 8));
    code.mov(r9, 0x1122334455667788);
    code.add(lock, dword(mem(r12, r13, 4, -200)), 1000);
    code.movzx(eax, byte(mem(rsp)));
    code.mov(ah, Gpr8(rbx));
    code.movsq(rep);
    code.cmovl(eax, r8d);
    code.setcc(x86::Condition::a, sil);
    code.vmovaps(ymm1, ymm9);
    code.vaddps(zmm17, zmm2, mem(rax, 128));
    code.vaddps(x86::masked(x86::reg(zmm1), k2), zmm2, mem(pool, 4));
    code.cmp(qword(mem(pool)), 300);
    code.enter(16, 0);
    code.add(x86::r17, rax, 1);
    code.push(1);
    code.jrcxz(top);
    code.call(top);
    code.jne(top);
    code.ret();
    code.align(32);
    code.bind(pool);
    code.data(uint16_t{7});
    EXPECT_EQ(bytes_of(code), bytes_of(Target::x86_64, R"(
.top:   add rax, [rdi + 8]; mov r9, 0x1122334455667788; lock add dword ptr [r12 + r13 * 4 - 200], 1000
        movzx eax, byte ptr [rsp]; mov ah, bl; rep movsq; cmovl eax, r8d; seta sil; vmovaps ymm1, ymm9
        vaddps zmm17, zmm2, [rax + 128]; vaddps zmm1{k2}, zmm2, [rip + .pool + 4]; cmp qword ptr [rip + .pool], 300
        enter 16, 0; add r17, rax, 1; push 1; jrcxz .top; call .top; jne .top; ret; .balign 32
.pool:  .short 7)"));
    EXPECT_EQ(code.offset(pool) % 32, 0u);
    EXPECT_EQ(code.alignment(), 32u);
}

TEST(TypedCode, A64) {
    using namespace a64;
    Code code;
    CodeLabel top = code.label(), pool = code.label();
    code.bind(top);
    code.stp(fp, lr, pre(sp, -16));
    code.ldr(w1, mem(x2, w3, Shift::sxtw, 2));
    code.ldr(x1, mem(x2), 8);
    code.ldr(d1, mem(x2, -3));
    code.add(x0, sp, x2);
    code.add(x0, x1, -4096);
    code.and_(w0, W(x1), 0xff00);
    code.mov(x0, -2);
    code.eor(x0, x1, x2, ror(7));
    code.cset(w0, aarch64::Condition::hi);
    code.fmov(d0, 1.5);
    code.fmla(v0.s4(), v1.s4(), v2.s()[3]);
    code.ld1(list(v4.b16(), 2), mem(x0));
    code.add(z0.s(), p1.merging(), z0.s(), z3.s());
    code.dmb(aarch64::keyword(aarch64::Barrier::ish));
    code.ldr(x3, pool);
    code.tbz(x3, 40, top);
    code.b_cond(aarch64::Condition::lt, top);
    code.bl(pool);
    code.align(32);
    code.bind(pool);
    code.data(int64_t{7});
    EXPECT_EQ(bytes_of(code), bytes_of(Target::aarch64, R"(
.top:   stp fp, lr, [sp, #-16]!; ldr w1, [x2, w3, sxtw #2]; ldr x1, [x2], #8; ldr d1, [x2, #-3]; add x0, sp, x2
        add x0, x1, #-4096; and w0, w1, #0xff00; mov x0, #-2; eor x0, x1, x2, ror #7; cset w0, hi; fmov d0, #1.5
        fmla v0.4s, v1.4s, v2.s[3]; ld1 {v4.16b, v5.16b}, [x0]; add z0.s, p1/m, z0.s, z3.s; dmb ish
        ldr x3, .pool; tbz x3, #40, .top; b.lt .top; bl .pool; .balign 32
.pool:  .quad 7)"));
}

TEST(BufferTemplates, X64) {
    using namespace x64;
    Code code;
    CodeLabel pool = code.label(), done = code.label();
    std::string text;
    for (auto [condition, name, index, number] :
         {std::tuple{x86::Condition::l, "l", rbx, 1}, {x86::Condition::a, "a", rsp, 300}}) {
        code.emit(R"(
.again: add %, [% + %]; cmp qword ptr [rip + % + 8], %; vaddps %, zmm1, zmm2; shl eax, % >> 3
        j% .again; loop .again; call %; jmp %)",
                  r9, rax, index, pool, number, zmm20, number, condition, done, done);
        std::string again = std::string(".again") + name, spelt = std::to_string(number);
        text += again + ": add r9, [rax + " + (index == rsp ? "rsp" : "rbx") + "]; cmp qword ptr [rip + .pool + 8], " +
                spelt + "; vaddps zmm20, zmm1, zmm2; shl eax, " + spelt + " >> 3; j" + name + " " + again + "; loop " +
                again + "; call .done; jmp .done;";
    }
    code.emit("%: rep movsb; %: ret", done, pool);
    EXPECT_EQ(bytes_of(code), bytes_of(Target::x86_64, text + ".done: rep movsb; .pool: ret"));
}

TEST(BufferTemplates, A64) {
    using namespace a64;
    Code code;
    CodeLabel pool = code.label();
    code.emit(".top: stp %, lr, [sp, #-%]!; add %, sp, %; ldr %, %; tbz %, #%, .top; b.% .top; adr x0, %; %: ret", fp,
              16, x1, x2, d3, pool, x4, 40, aarch64::Condition::hi, pool, pool);
    EXPECT_EQ(bytes_of(code), bytes_of(Target::aarch64, ".top: stp fp, lr, [sp, #-16]!; add x1, sp, x2; ldr d3, .pool; "
                                                        "tbz x4, #40, .top; b.hi .top; adr x0, .pool; .pool: ret"));
}

TEST(BufferTemplates, ARefusedOneAddsNothing) {
    using namespace x64;
    Code code;
    CodeLabel label = code.label(), never = code.label();
    EXPECT_TRUE(refusal_of([&] {
                    code.emit("%: jmp %; call %; add %, %", label, never, never, rax, 1ll << 40);
                }).ends_with("(with 1099511627776)"));
    EXPECT_TRUE(refusal_of([&] { code.emit("%: nop; %:", label, label); }).starts_with("this label is bound already"));
    EXPECT_TRUE(
        refusal_of([&] { code.emit("nop; jmp %", CodeLabel{}); }).starts_with("this label is not of this buffer"));
    EXPECT_TRUE(refusal_of([&] { code.emit("nop; call puts"); }).starts_with("a code buffer has no symbols"));
    EXPECT_TRUE(refusal_of([&] { code.emit("jmp %", 8); }).starts_with("a code buffer has no symbols"));
    EXPECT_TRUE(refusal_of([&] { code.emit(".long 1"); }).starts_with("a code buffer has no directives"));
    EXPECT_TRUE(refusal_of([&] { code.emit("mvo rax, 1"); }).find("`mvo`") != std::string::npos);
    EXPECT_TRUE(refusal_of([&] { a64::Code().emit("adrp x0, .here; .here:"); }).starts_with("a label can"));
    code.emit("%: ret", label);
    EXPECT_EQ(bytes_of(code), std::vector<uint8_t>{0xc3});
}

template <typename Code, typename... Operands>
concept adds = requires(Code code, Operands... operands) {
    code.add(operands...);
};
static_assert(adds<x64::Code, x64::Gpr64, x64::Mem> && adds<x64::Code, x64::Memory<x86::byte>, int>);
static_assert(!adds<x64::Code, x64::Gpr64, x64::Gpr32> && !adds<x64::Code, x64::Mem, x64::Mem>);
static_assert(!adds<x64::Code, x64::Mem, int> && !adds<x64::Code, x64::Gpr64, x64::Memory<x86::dword>>);
static_assert(!adds<x64::Code, x64::Gpr64, double> && !adds<x64::Code, x64::Gpr64, CodeLabel>);
static_assert(!adds<x64::Code, x64::Gpr64, a64::X> && !adds<x64::Code, x64::Gpr64>);
static_assert(!adds<x64::Code, decltype(x64::lock), x64::Gpr64, x64::Mem> &&
              !adds<x64::Code, decltype(x64::rep), x64::Mem, x64::Gpr64>);
static_assert(adds<a64::Code, a64::X, a64::X, int> && !adds<a64::Code, a64::X, a64::W, int>);
static_assert(!adds<a64::Code, a64::X, a64::X, double> && !adds<a64::Code, a64::X, a64::X, x64::Gpr64>);

TEST(TypedCode, JumpsAreAsShortAsTheAssemblers) {
    std::mt19937 random(1);
    x64::Code code;
    for (unsigned round = 0; round < 150; ++round) {
        constexpr unsigned count = 60;
        code.reset();
        Emitter reference(Target::x86_64);
        std::vector<std::pair<CodeLabel, Label>> labels;
        for (unsigned i = 0; i < count; ++i)
            labels.emplace_back(code.label(), reference.label());
        for (unsigned i = 0; i < count; ++i) {
            code.bind(labels[i].first);
            reference.bind(labels[i].second);
            auto [ours, theirs] = labels[std::clamp<int>(int(i + random() % 41) - 20, 0, count - 1)];
            unsigned kind = random() % 8;
            kind == 0 ? code.call(ours) : kind < 4 ? code.jmp(ours) : code.jg(ours);
            reference.emit_text(kind == 0 ? "call %" : kind < 4 ? "jmp %" : "jg %", theirs);
            std::vector<uint8_t> filling(random() % (4 + round % 20), 0x90);
            code.raw(filling);
            reference.raw(filling);
        }
        ASSERT_EQ(bytes_of(code), bytes_of(reference)) << round;
        ASSERT_EQ(code.offset(labels.back().first), reference.offset(labels.back().second));
    }
}

TEST(TypedCode, JumpsReachTheirLabelsAcrossPadding) {
    std::mt19937 random(2);
    x64::Code code;
    for (unsigned round = 0; round < 300; ++round) {
        struct Jump {
            CodeLabel start, end;
            size_t target;
            uint32_t boundary;
        };
        std::vector<Jump> jumps(40);
        code.reset();
        for (Jump& jump : jumps)
            jump = {code.label(), code.label(), random() % jumps.size(), 1u << random() % (1 + round % 8)};
        for (const Jump& jump : jumps) {
            code.align(jump.boundary);
            code.bind(jump.start);
            code.jo(jumps[jump.target].start);
            code.bind(jump.end);
            code.raw(std::vector<uint8_t>(random() % 4, 0xcc));
        }
        const uint8_t* bytes = code.finish().data();
        for (const Jump& jump : jumps) {
            size_t start = code.offset(jump.start), end = code.offset(jump.end);
            bool is_short = end - start == 2;
            ASSERT_EQ(start % jump.boundary, 0u);
            ASSERT_EQ(is_short ? bytes[start] : load<uint16_t>(bytes + start), is_short ? 0x70 : 0x800f);
            int64_t distance = is_short ? load<int8_t>(bytes + end - 1) : load<int32_t>(bytes + end - 4);
            ASSERT_EQ(end + distance, code.offset(jumps[jump.target].start));
        }
    }
}

// Each jump only just reaches past the next, so the last one's growth runs back through them all.
TEST(TypedCode, AChainOfJumpsGrowsInLinearTime) {
    constexpr size_t count = 100'000;
    x64::Code code;
    const std::vector<uint8_t> filling(62, 0x90);
    CodeLabel first = code.label(), earlier = code.label();
    code.bind(first);
    for (size_t i = 0; i <= count; ++i) {
        CodeLabel later = i < count ? code.label() : first;
        code.jmp(later);
        code.raw(filling);
        code.bind(std::exchange(earlier, later));
    }
    EXPECT_EQ(code.finish().size(), (count + 1) * (5 + filling.size()));
}

TEST(TypedCode, ARefusedCallAddsNothing) {
    using namespace x64;
    Code code, other;
    CodeLabel stale = code.label();
    code.reset();
    CodeLabel label = code.label();
    code.jmp(label);
    EXPECT_EQ(refusal_of([&] { code.add(rbx, 1ll << 40); }),
              "no form of `add` takes these operands (with 1099511627776)");
    EXPECT_EQ(refusal_of([&] { code.mov(ah, sil); }), "no form of `mov` takes these operands");
    EXPECT_EQ(refusal_of([&] { code.add(rax, mem(rax, 1u << 31)); }),
              "the displacement 2147483648 does not fit in 32 bits");
    EXPECT_EQ(refusal_of([&] { code.add(rax, mem(rax, rsp)); }), "`rsp` cannot be the index of an address");
    EXPECT_EQ(refusal_of([&] { code.inc(Gpr64(256)); }), "there is no register 256 of this kind");
    EXPECT_TRUE(refusal_of([&] { code.jmp(x86::imm(0x1000)); }).starts_with("this instruction depends on where"));
    for (CodeLabel wrong : {stale, other.label(), CodeLabel{}}) {
        EXPECT_TRUE(refusal_of([&] { code.jmp(wrong); }).starts_with("this label is not of this buffer"));
        EXPECT_TRUE(refusal_of([&] { code.add(rax, mem(wrong)); }).starts_with("this label is not of this buffer"));
    }
    EXPECT_EQ(refusal_of([&] { code.finish(); }), "label 0, counting from 0, is used but never bound");
    code.bind(label);
    EXPECT_EQ(refusal_of([&] { code.bind(label); }), "this label is bound already");
    EXPECT_EQ(bytes_of(code), (std::vector<uint8_t>{0xeb, 0}));
    EXPECT_TRUE(refusal_of([&] { code.ret(); }).starts_with("`finish` has been called"));
    EXPECT_EQ(bytes_of(code), (std::vector<uint8_t>{0xeb, 0}));
}

TEST(TypedCode, ABranchOutOfReachGivesNoBytes) {
    a64::Code code;
    CodeLabel far = code.label();
    EXPECT_EQ(refusal_of([&] { code.tbz(a64::x0, 64, far); }), "no form of `tbz` takes these operands (with 64)");
    EXPECT_THROW(code.ldp(a64::x0, a64::x0, mem(a64::x1)), Failure);
    code.tbz(a64::x0, 1, far);
    code.raw(std::vector<uint8_t>(32 << 10));
    code.bind(far);
    EXPECT_EQ(refusal_of([&] { code.finish(); }), "the instruction near offset 0 cannot reach its label");
    EXPECT_THROW(code.finish(), Failure);
}

TEST(TypedCode, ResetKeepsTheMemoryAndAMoveTakesIt) {
    x64::Code code;
    code.ret();
    const uint8_t* first = code.finish().data();
    code.reset();
    code.int3();
    x64::Code moved = std::move(code);
    EXPECT_EQ(moved.finish().data(), first);
    EXPECT_EQ(bytes_of(moved), std::vector<uint8_t>{0xcc});
}

} // namespace
} // namespace tenon
