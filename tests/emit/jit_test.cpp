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

// These tests are for two of the JIT's hosts. tests/jit has what runs on all three.
std::string_view for_host(std::string_view x86_64, std::string_view aarch64) {
    return host_target == Target::x86_64 ? x86_64 : aarch64;
}

TEST(Jit, ReachesTheHostAtAnyDistance) {
    Emitter code;
    code.function("next");
    code.emit_text(
        for_host(
            "inc dword ptr [counter]; mov rax, [rip + counter@gotpcrel]; mov eax, [rax]; add eax, [%]; ret",
            "adrp x1, counter; ldr w0, [x1, :lo12:counter]; add w0, w0, #1; str w0, [x1, :lo12:counter]\n"
            "adrp x1, :got:counter; ldr x1, [x1, :got_lo12:counter]; ldr w0, [x1]; ldr w1, %; add w0, w0, w1; ret"),
        code.constant(std::array<uint8_t, 4>{1}, 4));
    code.function("parent_process");
    code.emit_text(for_host("jmp parent", "b parent"));
    JitModule module(code.finish(), host_symbols());
    EXPECT_EQ(module.function<int()>("next")(), 42);
    EXPECT_EQ(host_counter, 41);
    EXPECT_EQ(module.function<int()>("parent_process")(), getppid());
    EXPECT_THROW(module.function<int()>("absent"), Failure);
    EXPECT_THROW(JitModule(*assemble(for_host("call absent", "bl absent")), host_symbols()), Failure);
    EXPECT_THROW(JitModule(*assemble("ret", {Target::riscv64})), Failure);
}

TEST(Jit, CodeIsNeverWritableAndIsFreed) {
    std::string text(
        for_host("f: incl v(%rip); mov v, %eax; ret", "f: adr x1, v; ldr w0, [x1]; add w0, w0, #1; str w0, [x1]; ret"));
    std::optional<JitModule> module(*assemble(text + "\n.section .rodata\nc: .long 1\n.bss\nv: .long 0"));
    void* function = module->address("f");
    EXPECT_EQ(mapping_of(function), "r-xs");
    EXPECT_EQ(mapping_of(module->address("c")), "r--s");
    EXPECT_EQ(mapping_of(module->address("v")), "rw-p");
    EXPECT_EQ(module->function<int()>("f")(), 1);
    module.reset();
    EXPECT_EQ(JitModule(*assemble("f: nop")).address("f"), function);
    // Large code has pages of its own.
    function = JitModule(*assemble("f: .zero 300000")).address("f");
    EXPECT_EQ(mapping_of(function), "unmapped");
}

TEST(Jit, ExceptionsPassThroughHotAndColdBlocks) {
    Emitter code;
    code.function("f", {.unwind = true});
    code.emit_text(for_host(
        "push rbx; .cfi_adjust_cfa_offset 8; .cfi_offset rbx, -16; sub rsp, 32; .cfi_adjust_cfa_offset 32",
        "stp x19, x30, [sp, #-16]!; .cfi_adjust_cfa_offset 16; .cfi_offset x19, -16; .cfi_offset x30, -8; mov w2, w0"));
    // The block that returns comes before the two that throw.
    const Block graph[] = {{.next = 1, .taken = 2}, {.weight = 9}, {.next = 3, .taken = 4}, {}, {.weight = 0}};
    code.blocks(graph, [&](uint32_t block) {
        if (block == 0 || block == 2)
            code.emit_text(for_host("mov ebx, -1; bt edi, %; sbb eax, eax; inc eax",
                                    "mov w19, #-1; ubfx w0, w2, #%, #1; eor w0, w0, #1; cmp w0, #0"),
                           block / 2);
        else if (block == 1)
            code.emit_text(for_host(
                "add rsp, 32; .cfi_adjust_cfa_offset -32; pop rbx; .cfi_adjust_cfa_offset -8; .cfi_restore rbx; ret",
                "ldp x19, x30, [sp], #16; .cfi_adjust_cfa_offset -16; .cfi_restore x19; .cfi_restore x30; ret"));
        else
            code.emit_text(for_host("mov edi, %; call thrower; ud2", "mov w0, #%; bl thrower; brk #0"), block);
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

TEST(Jit, AnnouncesItself) {
    Emitter code;
    code.function("announced_function");
    code.source_line("invented.lang", 12);
    code.emit("nop; ret");
    JitModule module(code.finish(), {.announce_to_gdb = true, .announce_to_perf = true});
    module.function<void()>("announced_function")();
    std::string map = "/tmp/perf-" + std::to_string(getpid()) + ".map";
    EXPECT_TRUE(Scratch().read(map).ends_with(for_host(" 2 announced_function\n", " 8 announced_function\n")));
    unlink(map.c_str());
}

TEST(Jit, GdbSeesTheName) {
    std::string seen =
        Scratch().check({"gdb", "-batch", "-nx", "--readnever", "-ex", "set breakpoint pending on", "-ex",
                         "break announced_function", "-ex", "run", "-ex", "continue", "--args",
                         "/proc/" + std::to_string(getpid()) + "/exe", "--gtest_filter=Jit.AnnouncesItself"});
    EXPECT_NE(seen.find("in announced_function"), std::string::npos) << seen;
}

TEST(Jit, WorksFromC) {
    char* messages = nullptr;
    EXPECT_EQ(tenon_assemble("arm64", TENON_GNU, "mvo", 3, &messages), nullptr);
    EXPECT_TRUE(std::string(messages).starts_with("<text>:1:1: error: ")) << messages;
    free(messages);

    std::string_view text = for_host("global seven\nseven: mov eax, 7\nret", "global seven\nseven: mov w0, 7\nret");
    tenon_object* object = tenon_assemble(nullptr, TENON_NASM, text.data(), text.size(), &messages);
    ASSERT_EQ(messages, nullptr);
    size_t size = 0;
    uint8_t* image = tenon_link(&object, 1, TENON_BINARY, nullptr, &size, nullptr);
    EXPECT_EQ(hex({reinterpret_cast<char*>(image), size}), for_host("b8 07 00 00 00 c3", "e0 00 80 52 c0 03 5f d6"));
    tenon_module* module = tenon_load(object, nullptr, nullptr, nullptr);
    EXPECT_EQ(reinterpret_cast<int (*)()>(tenon_address(module, "seven"))(), 7);
    tenon_module_free(module);
    tenon_object_free(object);
    free(image);
}

} // namespace
} // namespace tenon::test
