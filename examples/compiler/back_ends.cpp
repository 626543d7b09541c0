// Five back ends for seven targets. Most is templates; where the mnemonic varies, the typed layer takes over.
#include "compiler/back_ends.h"

#include "tenon/aarch64.h"
#include "tenon/arm.h"
#include "tenon/riscv.h"
#include "tenon/x86.h"
#include "tenon/xtensa.h"

namespace example {
namespace {

using namespace tenon;

// The mnemonics are for add, subtract, multiply, and, and exclusive or.
template <typename Mnemonic>
Mnemonic choose(Op op, std::initializer_list<Mnemonic> mnemonics) {
    return mnemonics.begin()[int(op) - int(Op::add)];
}

struct X86 final : BackEnd {
    explicit X86(Emitter& emitter) : BackEnd(emitter, x86::eax, x86::ecx) {}
    Register stack = code.target() == Target::x86_64 ? x86::rsp : x86::esp;

    void enter() override { code.emit("sub %, 40; .cfi_adjust_cfa_offset 40", stack); }
    void leave() override { code.emit("add %, 40; .cfi_adjust_cfa_offset -40; ret", stack); }
    void load(Register reg, int offset) override { code.emit("mov %, [% + %]", reg, stack, offset); }
    void store(Register reg, int offset) override { code.emit("mov %, %", x86::mem(stack, offset), reg); }
    void constant(int32_t number) override { code.emit("mov eax, %", number); }
    void load_global(int offset) override { code.emit("mov eax, [@data + %]", offset); }
    void store_global(int offset) override { code.emit("mov [@data + %], eax", offset); }
    void call(Value function) override { code.emit("call %", function); }
    void compare() override { code.emit("cmp eax, ecx"); }
    void calculate(Op op) override {
        using enum x86::Mnemonic;
        code(choose(op, {add, sub, imul, and_, xor_}), first, second);
    }
    void report() override {
        code.emit("mov [@glob], eax; mov edx, 4");
        if (code.target() == Target::x86_64)
            code.emit(R"(lea rsi, [@glob]; mov edi, 1; mov eax, 1; syscall
                         xor edi, edi; mov eax, 60; syscall)");
        else
            code.emit(R"(lea ecx, [@glob]; mov ebx, 1; mov eax, 4; int 0x80
                         xor ebx, ebx; mov eax, 1; int 0x80)");
    }
};

struct AArch64 final : BackEnd {
    explicit AArch64(Emitter& emitter) : BackEnd(emitter, aarch64::w0, aarch64::w1) {}

    void enter() override {
        code.emit("sub sp, sp, #48; .cfi_def_cfa_offset 48; str x30, [sp, #32]; .cfi_offset x30, -16");
    }
    void leave() override {
        code.emit("ldr x30, [sp, #32]; .cfi_restore x30; add sp, sp, #48; .cfi_def_cfa_offset 0; ret");
    }
    void load(Register reg, int offset) override { code.emit("ldr %, [sp, #%]", reg, offset); }
    void store(Register reg, int offset) override { code.emit("str %, [sp, #%]", reg, offset); }
    void constant(int32_t number) override {
        code.emit("movz w0, #%; movk w0, #%, lsl #16", number & 0xffff, uint32_t(number) >> 16);
    }
    void load_global(int offset) override {
        code.emit("adrp x1, @data + %; ldr w0, [x1, :lo12:@data + %]", offset, offset);
    }
    void store_global(int offset) override {
        code.emit("adrp x1, @data + %; str w0, [x1, :lo12:@data + %]", offset, offset);
    }
    void call(Value function) override { code.emit("bl %", function); }
    void compare() override { code.emit("cmp w0, w1"); }
    void calculate(Op op) override {
        using enum aarch64::Mnemonic;
        code(choose(op, {add, sub, mul, and_, eor}), first, first, second);
    }
    void report() override {
        code.emit(R"(ldr x1, =@glob; str w0, [x1]
                     mov x0, #1; mov x2, #4; mov x8, #64; svc #0
                     mov x0, #0; mov x8, #93; svc #0)");
    }
};

struct Arm final : BackEnd {
    explicit Arm(Emitter& emitter) : BackEnd(emitter, arm::r0, arm::r1) {}

    void enter() override { code.emit("push {lr}; sub sp, sp, #36; .cfi_def_cfa_offset 40; .cfi_offset lr, -4"); }
    void leave() override { code.emit("add sp, sp, #36; .cfi_def_cfa_offset 4; pop {pc}"); }
    void load(Register reg, int offset) override { code.emit("ldr %, [sp, #%]", reg, offset); }
    void store(Register reg, int offset) override { code.emit("str %, [sp, #%]", reg, offset); }
    void constant(int32_t number) override {
        code.emit("movw r0, #%; movt r0, #%", number & 0xffff, uint32_t(number) >> 16);
    }
    void load_global(int offset) override {
        code.emit("movw r1, #:lower16:@data; movt r1, #:upper16:@data; ldr r0, [r1, #%]", offset);
    }
    void store_global(int offset) override {
        code.emit("movw r1, #:lower16:@data; movt r1, #:upper16:@data; str r0, [r1, #%]", offset);
    }
    void call(Value function) override { code.emit("bl %", function); }
    void compare() override { code.emit("cmp r0, r1"); }
    void calculate(Op op) override {
        using enum arm::Mnemonic;
        code(choose(op, {add, sub, mul, and_, eor}), first, first, second);
    }
    void report() override {
        code.emit(R"(ldr r1, =@glob; str r0, [r1]
                     mov r0, #1; mov r2, #4; mov r7, #4; svc #0
                     mov r0, #0; mov r7, #1; svc #0)");
    }
};

struct RiscV final : BackEnd {
    explicit RiscV(Emitter& emitter) : BackEnd(emitter, riscv::a0, riscv::a1) {}
    bool wide = code.target() == Target::riscv64;

    void enter() override {
        code.emit("addi sp, sp, -48; .cfi_def_cfa_offset 48");
        code(wide ? riscv::Mnemonic::sd : riscv::Mnemonic::sw, riscv::ra, riscv::memory(riscv::sp, 32));
        code.emit(".cfi_offset ra, -16");
    }
    void leave() override {
        code(wide ? riscv::Mnemonic::ld : riscv::Mnemonic::lw, riscv::ra, riscv::memory(riscv::sp, 32));
        code.emit(".cfi_restore ra; addi sp, sp, 48; .cfi_def_cfa_offset 0; ret");
    }
    void load(Register reg, int offset) override { code.emit("lw %, %(sp)", reg, offset); }
    void store(Register reg, int offset) override { code.emit("sw %, %(sp)", reg, offset); }
    void constant(int32_t number) override { code.emit("li a0, %", number); }
    void load_global(int offset) override { code.emit("lw a0, @data + %", offset); }
    void store_global(int offset) override { code.emit("sw a0, @data + %, a1", offset); }
    void call(Value function) override { code.emit("call %", function); }
    void calculate(Op op) override {
        using enum riscv::Mnemonic;
        code(choose(op, {add, sub, mul, and_, xor_}), first, first, second);
    }
    void report() override {
        code.emit(R"(lla a1, @glob; sw a0, 0(a1)
                     li a0, 1; li a2, 4; li a7, 64; ecall
                     li a0, 0; li a7, 93; ecall)");
    }
};

struct Xtensa final : BackEnd {
    explicit Xtensa(Emitter& emitter) : BackEnd(emitter, xtensa::a2, xtensa::a3) {}

    void enter() override { code.emit("addi sp, sp, -48; s32i a0, sp, 32"); }
    void leave() override { code.emit("l32i a0, sp, 32; addi sp, sp, 48; ret"); }
    void load(Register reg, int offset) override { code.emit("l32i %, sp, %", reg, offset); }
    void store(Register reg, int offset) override { code.emit("s32i %, sp, %", reg, offset); }
    void constant(int32_t number) override { code.emit("movi a2, %", number); }
    void load_global(int offset) override { code.emit("movi a3, @data; l32i a2, a3, %", offset); }
    void store_global(int offset) override { code.emit("movi a3, @data; s32i a2, a3, %", offset); }
    void call(Value function) override { code.emit("call0 %", function); }
    void calculate(Op op) override {
        using enum xtensa::Mnemonic;
        code(choose(op, {add, sub, mull, and_, xor_}), first, first, second);
    }
    void report() override {
        code.emit(R"(movi a3, @glob; s32i a2, a3, 0
                     movi a6, 1; movi a4, 4; movi a2, 13; syscall
                     movi a6, 0; movi a2, 118; syscall)");
    }
};

} // namespace

std::unique_ptr<BackEnd> back_end_for(Emitter& code) {
    switch (code.target()) {
    case Target::x86_64:
    case Target::i386: return std::make_unique<X86>(code);
    case Target::aarch64: return std::make_unique<AArch64>(code);
    case Target::arm: return std::make_unique<Arm>(code);
    case Target::riscv32:
    case Target::riscv64: return std::make_unique<RiscV>(code);
    case Target::xtensa: break;
    }
    return std::make_unique<Xtensa>(code);
}

} // namespace example
