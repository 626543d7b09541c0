// Each runner has three parts. `system_call` is a routine that makes the system call whose number is its first
// argument: through it the interpreter maps memory and sets handlers, so that logic is written once, in C++. `reply`
// is also the handler of every signal. `serve` trusts no register, since the routine may have changed any.
#include "basic/platform.h"

#include "target/emulator.h"

namespace tenon::basic {
namespace {

constexpr Platform x86_64_platform{R"(
system_call:
    mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsi; mov %rcx, %rdx; mov %r8, %r10; mov %r9, %r8; mov 8(%rsp), %r9
    syscall
    ret
    .org 0x100
reply:
    mov $MAILBOX, %ebx
    mov %rax, (%rbx); mov %rdi, 8(%rbx); mov %rsi, 16(%rbx); mov %rdx, 24(%rbx)
    mov $1, %eax; mov $SOCKET, %edi; mov %ebx, %esi; mov $32, %edx; syscall
    jmp serve
    .org 0x200
serve:
    mov $STACK, %esp; mov $MAILBOX, %ebx; cld
    xor %eax, %eax; mov $SOCKET, %edi; mov %ebx, %esi; mov $80, %edx; syscall
    test %rax, %rax; jle quit
    mov 8(%rbx), %rdi; mov 16(%rbx), %rsi; mov 24(%rbx), %rdx; mov 32(%rbx), %rcx; mov 40(%rbx), %r8; mov 48(%rbx), %r9
    pushq 64(%rbx); pushq 56(%rbx)
    mov $8, %eax
    call *(%rbx)
    xor %edi, %edi
    jmp reply
quit:
    mov $231, %eax; syscall
)", "mov $ROUTINE, %eax; call *%rax", "mov %eax, %edi; mov $231, %eax; syscall", 9, 13, 131, 168};

constexpr Platform i386_platform{R"(
system_call:
    mov 4(%esp), %eax; mov 8(%esp), %ebx; mov 12(%esp), %ecx; mov 16(%esp), %edx
    mov 20(%esp), %esi; mov 24(%esp), %edi; mov 28(%esp), %ebp
    int $0x80
    ret
    .org 0x100
    mov 4(%esp), %ebx; mov 8(%esp), %esi; mov 12(%esp), %edi
reply:
    mov $MAILBOX, %ecx
    mov %eax, (%ecx); mov %ebx, 8(%ecx); mov %esi, 16(%ecx); mov %edi, 24(%ecx)
    mov $4, %eax; mov $SOCKET, %ebx; mov $32, %edx; int $0x80
    jmp serve
    .org 0x200
serve:
    mov $STACK, %esp; cld
    mov $3, %eax; mov $SOCKET, %ebx; mov $MAILBOX, %ecx; mov $80, %edx; int $0x80
    test %eax, %eax; jle quit
    pushl 64(%ecx); pushl 56(%ecx); pushl 48(%ecx); pushl 40(%ecx)
    pushl 32(%ecx); pushl 24(%ecx); pushl 16(%ecx); pushl 8(%ecx)
    call *(%ecx)
    xor %ebx, %ebx
    jmp reply
quit:
    mov $252, %eax; int $0x80
)", "mov $ROUTINE, %eax; call *%eax", "mov %eax, %ebx; mov $252, %eax; int $0x80", 192, 174, 186, 76};

constexpr Platform aarch64_platform{R"(
system_call:
    mov x8, x0; mov x0, x1; mov x1, x2; mov x2, x3; mov x3, x4; mov x4, x5; mov x5, x6
    svc #0
    ret
    .org 0x100
reply:
    movz x9, #MAILBOX & 0xffff; movk x9, #MAILBOX >> 16, lsl #16
    stp x3, x0, [x9]; stp x1, x2, [x9, #16]
    mov x8, #64; mov x0, #SOCKET; mov x1, x9; mov x2, #32; svc #0
    b serve
    .org 0x200
serve:
    mov x9, #STACK; mov sp, x9; add x9, x9, #MAILBOX - STACK
    mov x8, #63; mov x0, #SOCKET; mov x1, x9; mov x2, #80; svc #0
    cmp x0, #0; b.le quit
    ldp x0, x1, [x9, #8]; ldp x2, x3, [x9, #24]; ldp x4, x5, [x9, #40]; ldp x6, x7, [x9, #56]
    ldr x16, [x9]
    blr x16
    mov x3, x0; mov x0, #0
    b reply
quit:
    mov x8, #94; svc #0
)",
                                    R"(
    movz x16, #ROUTINE & 0xffff; movk x16, #(ROUTINE >> 16) & 0xffff, lsl #16; movk x16, #(ROUTINE >> 32) & 0xffff, lsl #32
    blr x16
)", "mov x8, #94; svc #0", 222, 134, 132, 440};

constexpr Platform arm_platform{R"(
    .arm
system_call:
    mov r7, r0; mov r0, r1; mov r1, r2; mov r2, r3; ldm sp, {r3, r4, r5}
    svc #0
    bx lr
    .org 0x100
reply:
    movw r4, #MAILBOX & 0xffff; movt r4, #MAILBOX >> 16
    str r3, [r4]; str r0, [r4, #8]; str r1, [r4, #16]; str r2, [r4, #24]
    mov r7, #4; mov r0, #SOCKET; mov r1, r4; mov r2, #32; svc #0
    b serve
    .org 0x200
serve:
    movw r4, #MAILBOX & 0xffff; movt r4, #MAILBOX >> 16; sub sp, r4, #MAILBOX - STACK
    mov r7, #3; mov r0, #SOCKET; mov r1, r4; mov r2, #80; svc #0
    cmp r0, #0; ble quit
    ldr r0, [r4, #40]; ldr r1, [r4, #48]; ldr r2, [r4, #56]; ldr r3, [r4, #64]; push {r0, r1, r2, r3}
    ldr r0, [r4, #8]; ldr r1, [r4, #16]; ldr r2, [r4, #24]; ldr r3, [r4, #32]
    ldr ip, [r4]
    blx ip
    mov r3, r0; mov r0, #0
    b reply
quit:
    mov r7, #248; svc #0
)", ".arm; movw ip, #ROUTINE & 0xffff; movt ip, #ROUTINE >> 16; blx ip", "mov r7, #248; svc #0", 192, 174, 186, 92};

// `get` and `put` move a register of either size.
constexpr std::string_view riscv_runner = R"(
    .option norvc
    .macro get operands:vararg
    .if WORD == 8; ld \operands; .else; lw \operands; .endif
    .endm
    .macro put operands:vararg
    .if WORD == 8; sd \operands; .else; sw \operands; .endif
    .endm
system_call:
    mv a7, a0; mv a0, a1; mv a1, a2; mv a2, a3; mv a3, a4; mv a4, a5; mv a5, a6
    ecall
    ret
    .org 0x100
reply:
    li t0, MAILBOX
    put a3, 0(t0); put a0, 8(t0); put a1, 16(t0); put a2, 24(t0)
    li a7, 64; li a0, SOCKET; mv a1, t0; li a2, 32; ecall
    j serve
    .org 0x200
serve:
    li sp, STACK; li t0, MAILBOX
    li a7, 63; li a0, SOCKET; mv a1, t0; li a2, 80; ecall
    blez a0, quit
    get a0, 8(t0); get a1, 16(t0); get a2, 24(t0); get a3, 32(t0)
    get a4, 40(t0); get a5, 48(t0); get a6, 56(t0); get a7, 64(t0)
    get t1, 0(t0)
    jalr t1
    mv a3, a0; li a0, 0
    j reply
quit:
    li a7, 94; ecall
)",
                           riscv_caller = "li t1, ROUTINE; jalr t1", riscv_exit = "li a7, 94; ecall";

constexpr Platform riscv32_platform{riscv_runner, riscv_caller, riscv_exit, 222, 134, 132, 160};
constexpr Platform riscv64_platform{riscv_runner, riscv_caller, riscv_exit, 222, 134, 132, 176};

// A handler is entered as if by `call4`, so its arguments are in a6 to a8.
constexpr Platform xtensa_platform{R"(
system_call:
    mov a8, a7; l32i a9, a1, 0
    mov a7, a3; mov a3, a4; mov a4, a5; mov a5, a6; mov a6, a7
    syscall
    ret
    .org 0xf0
.Lstack: .word STACK - 32
.Lmailbox: .word MAILBOX
    .org 0x100
reply:
    l32r a3, .Lmailbox
    s32i a2, a3, 0; s32i a6, a3, 8; s32i a7, a3, 16; s32i a8, a3, 24
    movi a2, 13; movi a6, SOCKET; movi a4, 32; syscall
    j serve
    .org 0x200
serve:
    l32r a1, .Lstack; l32r a3, .Lmailbox
    movi a2, 12; movi a6, SOCKET; movi a4, 80; syscall
    blti a2, 1, quit
    l32i a2, a3, 56; s32i a2, a1, 0; l32i a2, a3, 64; s32i a2, a1, 4
    l32i a6, a3, 8; l32i a7, a3, 16; l32i a8, a3, 24; l32i a9, a3, 32; l32i a10, a3, 40; l32i a11, a3, 48
    l32i a12, a3, 0; l32i a2, a3, 72
    bnez a2, windowed
    mov a2, a6; mov a3, a7; mov a4, a8; mov a5, a9; mov a6, a10; mov a7, a11
    callx0 a12
    movi a6, 0
    j reply
windowed:
    callx4 a12
    mov a2, a6; movi a6, 0
    j reply
quit:
    movi a2, 119; syscall
)",
                                   R"(
    j start
    .balign 4
.Lroutine: .word ROUTINE
start:
    l32r a12, .Lroutine
    .if WINDOWED; callx4 a12; .else; callx0 a12; mov a6, a2; .endif
)", "movi a2, 119; syscall", 80, 226, 224, 20};

const LibraryCode& library_code_of(Target target) {
    static constexpr LibraryCode x86_64{"jmp *SLOT", ".irp n,0,1,2,3,4,5,6,7; movsd REALS+8*\\n, %xmm\\n; .endr; ret",
                                        "movsd %xmm0, REALS; ret", "mov %eax, %edi; push %rax"};
    static constexpr LibraryCode x86_32{"jmp *SLOT", "ret", "fstpl REALS; ret", ".rept 5; push %eax; .endr"};
    static constexpr LibraryCode aarch64{
        "movz x16, #SLOT & 0xffff; movk x16, #SLOT >> 16, lsl #16; ldr x16, [x16]; br x16",
        "mov x9, #REALS; .irp n,0,1,2,3,4,5,6,7; ldr d\\n, [x9, #8*\\n]; .endr; ret",
        "mov x9, #REALS; str d0, [x9]; ret"};
    static constexpr LibraryCode arm{"movw ip, #SLOT & 0xffff; movt ip, #SLOT >> 16; ldr pc, [ip]",
                                     "movw ip, #REALS & 0xffff; movt ip, #REALS >> 16; vldm ip, {d0-d7}; bx lr",
                                     "movw ip, #REALS & 0xffff; movt ip, #REALS >> 16; vstr d0, [ip]; bx lr"};
    static constexpr LibraryCode riscv{
        ".option norvc; li t3, SLOT; .if WORD == 8; ld t3, 0(t3); .else; lw t3, 0(t3); .endif; jr t3",
        "li t0, REALS; .irp n,0,1,2,3,4,5,6,7; fld fa\\n, 8*\\n(t0); .endr; ret", "li t0, REALS; fsd fa0, 0(t0); ret"};
    constexpr const LibraryCode* in_target_order[] = {&x86_64, &x86_32, &aarch64, &arm, &riscv, &riscv, nullptr};
    if (!in_target_order[int(target)])
        fault(Fault::unsupported, "There is no C library for {}", target_name(target));
    return *in_target_order[int(target)];
}

} // namespace

const Platform& platform_of(Target target) {
    constexpr const Platform* in_target_order[] = {&x86_64_platform, &i386_platform,    &aarch64_platform,
                                                   &arm_platform,    &riscv32_platform, &riscv64_platform,
                                                   &xtensa_platform};
    return *in_target_order[int(target)];
}

std::string runner_source(Target target) {
    static_assert(sizeof(Request) == 80 && sizeof(Reply) == 32, "the runners have these sizes written out");
    return fmt::format("STACK = {}; MAILBOX = {}; SOCKET = {}; WORD = {}\n{}", runner_map::stack_top,
                       runner_map::mailbox, runner_map::socket_descriptor, is_64_bit(target) ? 8 : 4,
                       platform_of(target).runner);
}

std::string caller_source(Target target, int64_t routine, bool windowed, std::optional<int64_t> exit_slot) {
    const Platform& platform = platform_of(target);
    std::string ending =
        exit_slot ? fmt::format("{}\n{}", library_code_of(target).pass_result, stub_source(target, *exit_slot))
                  : std::string(platform.exit);
    return fmt::format("ROUTINE = {}; WINDOWED = {:d}\n{}\n{}\n", routine, windowed, platform.caller, ending);
}

std::string stub_source(Target target, int64_t slot, bool is_thumb) {
    return fmt::format("SLOT = {}; WORD = {}\n{}\n{}\n", slot, is_64_bit(target) ? 8 : 4,
                       is_thumb ? ".syntax unified; .thumb" : "", library_code_of(target).stub);
}

std::string library_source(Target target) {
    using namespace runner_map;
    const LibraryCode& code = library_code_of(target);
    return fmt::format("REALS = {}\n{}.org {}\n{}\n.org {}\n{}\n", reals, stub_source(target, dlsym_slot),
                       load_reals - look_up, code.load_reals, store_real - look_up, code.store_real);
}

bool is_windowed(Target target, const uint8_t* code) {
    constexpr uint8_t entry_opcode = 0x36;
    return target == Target::xtensa && *code == entry_opcode;
}

std::vector<std::string> emulator_for(Target target) {
    if (target == host_target)
        return {};
    std::vector<std::string> words = emulator_command(target);
    // With a base, low addresses in the program are not low for the host, which would refuse to map them.
    words.insert(words.end(), {"-B", "0x1000000000"});
    return words;
}

} // namespace tenon::basic
