// What needs the assembler, or only one host. These tests are for x86-64.
#include "harness/harness.h"

#include "tenon/emitter.h"
#include "tenon/jit.h"
#include "tenon/tenon.h"

#include <unistd.h>

namespace tenon::test {
namespace {

std::string refusal_of(std::string_view source) {
    try {
        JitModule module(*assemble(source));
    } catch (const Failure& failure) {
        return failure.what();
    }
    return "loaded";
}

TEST(Module, FortyThousandFit) {
    Object object =
        *assemble("f: mov c(%rip), %eax; add v(%rip), %eax; ret\n.section .rodata\nc: .long 7\n.data\nv: .long 0");
    std::vector<JitModule> modules;
    for (int i = 0; i < 40'000; ++i)
        *static_cast<int*>(modules.emplace_back(object).address("v")) = i;
    for (int i = 0; i < 40'000; ++i)
        ASSERT_EQ(modules[i].function<int()>("f")(), 7 + i);
}

TEST(Module, EveryKindOfBranchReachesTheHost) {
    // The heap is placed near the variable, and so far from the C library.
    static int variable = 0;
    JitOptions options = {[](std::string_view name) -> const void* {
        return name == "variable" ? static_cast<void*>(&variable) : reinterpret_cast<void*>(getppid);
    }};
    for (const char* branch : {"jmp %", "push rax; call %; pop rcx; ret", "xor eax, eax; jz %"}) {
        Emitter code;
        code.function("f");
        code.emit("inc dword ptr [variable]");
        code.emit_text(branch, intptr_t(getppid));
        EXPECT_EQ(JitModule(code.finish(), options).function<int()>("f")(), getppid()) << branch;
    }
    // NASM marks a call no differently from a reference to data.
    Object object =
        *assemble("extern parent, variable\nf: jmp parent\ninc dword [rel variable]", {.dialect = Dialect::nasm});
    EXPECT_EQ(JitModule(object, options).function<int()>("f")(), getppid());
}

TEST(Module, GoesLowIfItsAddressesHave32Bits) {
    JitModule module(*assemble("f: mov $seven, %eax; mov (%rax), %eax; ret\n.data\nseven: .long 7"));
    EXPECT_EQ(module.function<int()>("f")(), 7);
}

TEST(Module, ListsRunInALinkersOrder) {
    std::string source =
        ".irp n, 1, 2, 3, 4, 5, 6\nf\\n: mov at(%rip), %rax; movb $'0' + \\n, (%rax); incq at(%rip); ret\n.endr\n"
        ".data\nat: .quad seen\nseen: .zero 8\n"
        ".section .ctors, \"aw\"\n.quad 0, f5, f4, -1\n"
        ".section .init_array, \"aw\"\n.quad f6\n"
        ".section .ctors.65435, \"aw\"\n.quad f3\n"
        ".section .init_array.99, \"aw\"\n.quad f2\n"
        ".section .preinit_array, \"aw\"\n.quad f1\n";
    EXPECT_STREQ(static_cast<char*>(JitModule(*assemble(source)).address("seen")), "123456");
}

// The second module is too large to share a chunk.
TEST(Module, ExceptionsPassThroughEachOfManyTinyFunctions) {
    for (int count : {50, 4000}) {
        JitModule module(*assemble(".p2align 3\nf:\n.rept " + std::to_string(count) +
                                   "\n.cfi_startproc; push %rax; .cfi_adjust_cfa_offset 8; call *%rdi; ud2; "
                                   ".cfi_endproc; .p2align 3\n.endr"));
        for (int i = 0; i < count; i += count / 50) {
            auto* function = reinterpret_cast<void (*)(void (*)())>(static_cast<char*>(module.address("f")) + 8 * i);
            EXPECT_THROW(function([] { throw 1; }), int);
        }
    }
}

TEST(Module, RefusesWhatItCannotSupport) {
    const std::pair<const char*, const char*> cases[] = {
        {".section .tbss, \"awT\", @nobits\n.long 0", "thread-local"},
        {"mov %fs:errno@tpoff, %eax", "thread-local"},
        {".type f, @gnu_indirect_function\nf: ret", "indirect function"},
        {".section .code, \"awx\"\nret", "both writable and executable"},
        {".section .init, \"ax\"\nnop", "would never be run"},
        {".section .init_array, \"aw\"\n.long 0", "8-byte addresses"},
        {".quad note\n.section .comment\nnote: .byte 0", "not loaded"},
        {".section .eh_frame, \"a\"\n.long 100, 0", "`.eh_frame` is faulty"},
        {".p2align 20\nret", "alignment"},
        {".bss\n.zero 0x90000000", "too large"},
    };
    for (auto [source, words] : cases)
        EXPECT_NE(refusal_of(source).find(words), std::string::npos) << source << "\n" << refusal_of(source);
}

TEST(Module, OnlyAWholeDistanceIsPatched) {
    JitModule module(*assemble(".p2align 3\nf: xor %eax, %eax\nsite: {disp32} jz 1f\n1: ret\n"
                               "two: mov $2, %eax; ret\nshort: jmp two\n.p2align 3\n.nops 5\nsplit: call two"));
    patch_branch(module.address("site"), module.address("two"));
    EXPECT_EQ(module.function<int()>("f")(), 2);
    patch_constant(static_cast<char*>(module.address("two")) + 1, 77);
    EXPECT_EQ(module.function<int()>("f")(), 77);
    EXPECT_THROW(patch_branch(module.address("short"), module.address("f")), Failure);
    EXPECT_THROW(patch_branch(module.address("split"), module.address("f")), Failure);
}

} // namespace
} // namespace tenon::test
