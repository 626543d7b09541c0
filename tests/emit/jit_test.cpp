#include "harness/harness.h"

#include "tenon/c.h"
#include "tenon/emitter.h"
#include "tenon/jit.h"
#include "tenon/tenon.h"

#include <fstream>
#include <unistd.h>

namespace tenon::test {
namespace {

int host_counter = 40;

[[noreturn]] void host_thrower(int code) { throw std::out_of_range(std::to_string(code)); }

JitOptions host_symbols() {
    return {[](std::string_view name) -> const void* {
        return name == "counter"   ? static_cast<void*>(&host_counter)
               : name == "thrower" ? reinterpret_cast<void*>(host_thrower)
               : name == "parent"  ? reinterpret_cast<void*>(getppid)
                                   : nullptr;
    }};
}

// The line of /proc/self/maps for an address, from its permissions on.
std::string mapping_of(const void* address) {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);)
        if (uintptr_t start = 0, end = 0;
            std::sscanf(line.c_str(), "%zx-%zx", &start, &end) == 2 && uintptr_t(address) - start < end - start)
            return line.substr(line.find(' ') + 1, 4);
    return "unmapped";
}

// These run x86-64 code. tests/package runs the JIT on AArch64.
class Jit : public testing::Test {
    void SetUp() override {
        if (host_target != Target::x86_64)
            GTEST_SKIP();
    }
};

TEST_F(Jit, ReachesTheHostAtAnyDistance) {
    Emitter code;
    code.function("next");
    code.emit("inc dword ptr [counter]; mov rax, [rip + counter@gotpcrel]; mov eax, [rax]; add eax, [%]; ret",
              code.constant(std::array<uint8_t, 4>{1}, 4));
    code.function("parent_process");
    code.emit("jmp parent");
    JitModule module(code.finish(), host_symbols());
    EXPECT_EQ(module.function<int()>("next")(), 42);
    EXPECT_EQ(host_counter, 41);
    EXPECT_EQ(module.function<int()>("parent_process")(), getppid());
    EXPECT_THROW(module.function<int()>("absent"), Failure);
    EXPECT_THROW(JitModule(*assemble("call absent"), host_symbols()), Failure);
    EXPECT_THROW(JitModule(*assemble("ret", {Target::riscv64})), Failure);
}

TEST_F(Jit, CodeIsNeverWritableAndIsFreed) {
    std::optional<JitModule> module(
        *assemble("f: incl v(%rip); mov v, %eax; ret\n.section .rodata\nc: .long 1\n.bss\nv: .long 0"));
    void* function = module->address("f");
    EXPECT_EQ(mapping_of(function), "r-xp");
    EXPECT_EQ(mapping_of(module->address("c")), "r--p");
    EXPECT_EQ(mapping_of(module->address("v")), "rw-p");
    EXPECT_EQ(module->function<int()>("f")(), 1);
    module.reset();
    EXPECT_EQ(mapping_of(function), "unmapped");
}

TEST_F(Jit, ExceptionsPassThroughHotAndColdBlocks) {
    Emitter code;
    code.function("f", {.unwind = true});
    code.emit("push rbx; .cfi_adjust_cfa_offset 8; .cfi_offset rbx, -16; sub rsp, 32; .cfi_adjust_cfa_offset 32");
    // The block that returns comes before the two that throw.
    const Block graph[] = {{.next = 1, .taken = 2}, {.weight = 9}, {.next = 3, .taken = 4}, {}, {.weight = 0}};
    code.blocks(graph, [&](uint32_t block) {
        if (block == 0 || block == 2)
            code.emit("mov ebx, -1; bt edi, %; sbb eax, eax; inc eax", block / 2);
        else if (block == 1)
            code.emit(
                "add rsp, 32; .cfi_adjust_cfa_offset -32; pop rbx; .cfi_adjust_cfa_offset -8; .cfi_restore rbx; ret");
        else
            code.emit("mov edi, %; call thrower; ud2", block);
    });
    JitModule module(code.finish(), host_symbols());
    std::string seen;
    for (int input : {0, 1, 3})
        try {
            seen += std::to_string(module.function<int(int)>("f")(input));
        } catch (const std::out_of_range& thrown) {
            seen += thrown.what();
        }
    EXPECT_EQ(seen, "134");
}

TEST_F(Jit, AnnouncesItself) {
    Emitter code;
    code.function("announced_function");
    code.source_line("invented.lang", 12);
    code.emit("nop; ret");
    JitModule module(code.finish(), {.announce_to_gdb = true, .announce_to_perf = true});
    module.function<void()>("announced_function")();
    std::string map = "/tmp/perf-" + std::to_string(getpid()) + ".map";
    EXPECT_TRUE(Scratch().read(map).ends_with(" 2 announced_function\n"));
    unlink(map.c_str());
}

TEST_F(Jit, GdbSeesTheName) {
    std::string seen = Scratch()
                           .run({"gdb", "-batch", "-nx", "--readnever", "-ex", "set breakpoint pending on", "-ex",
                                 "break announced_function", "-ex", "run", "-ex", "continue", "--args",
                                 "/proc/" + std::to_string(getpid()) + "/exe", "--gtest_filter=Jit.AnnouncesItself"})
                           .out;
    EXPECT_NE(seen.find("in announced_function"), std::string::npos) << seen;
}

TEST_F(Jit, WorksFromC) {
    char* messages = nullptr;
    EXPECT_EQ(tenon_assemble("arm64", TENON_GNU, "mvo", 3, &messages), nullptr);
    EXPECT_TRUE(std::string(messages).starts_with("<text>:1:1: error: ")) << messages;
    free(messages);

    std::string_view text = "global seven\nseven: mov eax, 7\nret";
    tenon_object* object = tenon_assemble(nullptr, TENON_NASM, text.data(), text.size(), &messages);
    ASSERT_EQ(messages, nullptr);
    size_t size = 0;
    uint8_t* image = tenon_link(&object, 1, TENON_BINARY, nullptr, &size, nullptr);
    EXPECT_EQ(hex({reinterpret_cast<char*>(image), size}), "b8 07 00 00 00 c3");
    tenon_module* module = tenon_load(object, nullptr, nullptr, nullptr);
    EXPECT_EQ(reinterpret_cast<int (*)()>(tenon_address(module, "seven"))(), 7);
    tenon_module_free(module);
    tenon_object_free(object);
    free(image);
}

} // namespace
} // namespace tenon::test
