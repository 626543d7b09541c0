// `compare [REGEX]` prints a table of the comparisons whose job and input match, and draws them in speed.svg.
#include "bench.h"

#include "object/target_info.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

#include <cstdio>
#include <cstdlib>
#include <sstream>

namespace tenon::bench {
namespace {

constexpr const char* program = TENON_BUILD "/tenon";
constexpr const char* gtest_root = "/usr/src/googletest/googletest";

std::function<Cost()> running(const Command& command) {
    return [command] { return run(command); };
}

std::string text_file(const std::string& name, const std::string& text) {
    write_file(scratch_file(name), text);
    return scratch_file(name);
}

struct Toolchain {
    Target target;
    Command compiler_flags, assembler_flags, llvm_flags;
};

// The first input is the one that tenon was tuned on.
void compare_assemblers(Bench& bench, const Toolchain& tools) {
    Target target = tools.target;
    std::string name(target_name(target)), triple(info_of(target == Target::riscv32 ? Target::riscv64 : target).triple);
    std::string stb = text_file(
        "stb.c",
        "#define STB_IMAGE_IMPLEMENTATION\n#define STB_TRUETYPE_IMPLEMENTATION\n#define STBI_NO_THREAD_LOCALS\n"
        "#include \"/usr/include/stb/stb_image.h\"\n#include \"/usr/include/stb/stb_truetype.h\"\n");
    std::vector<std::pair<std::string, Command>> inputs = {{"Duktape", {"-O2", "/usr/share/duktape/duktape.c"}},
                                                           {"stb", {"-O2", stb}}};
    if (target == Target::x86_64)
        inputs.push_back({"Duktape -g", {"-O2", "-g", "/usr/share/duktape/duktape.c"}});
    if (target == Target::x86_64 || target == Target::arm)
        inputs.push_back({"GoogleTest -g",
                          {"-O2", "-g", std::string("-I") + gtest_root, std::string(gtest_root) + "/src/gtest.cc"}});
    if (target == Target::x86_64) {
        inputs.push_back({"one line", {"-E", "-P", "-xassembler-with-cpp", text_file("tiny.S", "f: ret\n")}});
    }
    for (const std::pair<std::string, Command>& input : inputs) {
        std::string title = name + " " + input.first;
        if (!bench.wants("as", title) ||
            (target == Target::xtensa && input.first == "Duktape")) // Its libc lacks what Duktape needs.
            continue;
        std::string source = cached(title + ".s", [&](const std::string& path) {
            run(Command{triple + "-gcc", "-w", "-S", "-o", path} + tools.compiler_flags + input.second);
        });
        Command files = {source, "-o", scratch_file("out.o")};
        std::vector<std::function<Cost()>> rivals = {
            running(Command{program, "as", "--target", name} + tools.assembler_flags + files),
            running(Command{triple + "-as"} + tools.assembler_flags + files)};
        int rounds = input.first == "one line" ? 201 : 15;
        std::vector<Cost> costs = race(rivals, rounds);
        std::string remark;
        try {
            Cost llvm =
                race({running(Command{"llvm-mc-19", "-filetype=obj", "-triple=" + std::string(info_of(target).triple)} +
                              tools.llvm_flags + files)},
                     3)[0];
            remark = fmt::format("{:.1f} times llvm-mc", llvm.seconds / costs[0].seconds);
        } catch (const std::runtime_error&) {
            remark = "llvm-mc refuses it";
        }
        bench.add({"as", title, "GNU as", costs[0], costs[1], remark, ratio_on_one_processor(rivals, rounds)});
    }
}

void compare_nasm(Bench& bench) {
    for (std::string name : {"ipred_avx2", "mc_avx512", "loopfilter_sse", "itx_avx2"}) {
        if (!bench.wants("nasm", "dav1d " + name))
            continue;
        std::string root = debian_source("dav1d");
        text_file("dav1d-config/config.asm", "%define ARCH_X86_64 1\n%define ARCH_X86_32 0\n%define PIC 1\n%define "
                                             "STACK_ALIGNMENT 16\n%define private_prefix dav1d\n");
        Command flags = {"-f",
                         "elf64",
                         "-I" + scratch_file("dav1d-config/"),
                         "-I" + root + "/src/",
                         root + "/src/x86/" + name + ".asm",
                         "-o",
                         scratch_file("out.o")};
        std::vector<Cost> costs =
            race({running(Command{program, "nasm"} + flags), running(Command{"nasm"} + flags)}, 3);
        bench.add({"nasm", "dav1d " + name, "NASM", costs[0], costs[1]});
    }
}

void compare_fasm(Bench& bench) {
    if (!bench.wants("fasm", "macros and jumps"))
        return;
    std::string text =
        "format ELF64\nmacro saving [reg] { forward push reg\n common call helper\n reverse pop reg }\nhelper: ret\n";
    for (int i = 0; i < 10'000; ++i)
        append(text,
               "f{0}: mov eax, [rdi + {1}]\n.loop: add rax, {0}\nsaving rax, rsi\ncmp eax, {1}\njb .loop\nlea rcx, "
               "[rax + rdx * 4]\njne f{2}\nret\n",
               i, i % 300, (i + i % 9) % 10'000);
    Command files = {text_file("macros.fasm", text), scratch_file("out.o")};
    std::vector<Cost> costs =
        race({running(Command{program, "fasm"} + files), running(Command{"fasm", "-m", "100000"} + files)}, 9);
    bench.add({"fasm", "macros and jumps", "fasm", costs[0], costs[1]});
}

// GoogleTest with debug information, libstdc++ and libc, on the command line that g++ gives a linker.
void compare_linkers(Bench& bench, const std::string& mode) {
    if (!bench.wants("ld", "GoogleTest " + mode))
        return;
    Command driver = {"g++", "-fno-use-linker-plugin", mode, "-o", scratch_file("program"), "-wrapper", "printf,%s\\n"};
    for (std::string part : {"", "_main", "-assertion-result", "-death-test", "-filepath", "-matchers", "-port",
                             "-printers", "-test-part", "-typed-test"})
        driver.push_back(cached("gtest" + part + ".o", [&](const std::string& path) {
            run({"g++", "-g", "-c", std::string("-I") + gtest_root,
                 std::string(gtest_root) + "/src/gtest" + part + ".cc", "-o", path});
        }));
    std::string plan;
    run_program(driver, "g++", &plan);
    Command flags;
    std::istringstream words(plan.substr(plan.find('\n') + 1));
    for (std::string word; std::getline(words, word);)
        flags.push_back(word);
    std::vector<Cost> costs = race({running(Command{program, "ld"} + flags), running(Command{"ld.lld-19"} + flags),
                                    running(Command{"mold"} + flags)},
                                   21);
    // mold leaves its work to a child, which hides that child's time and memory.
    Cost whole_mold = run(Command{"mold", "--no-fork"} + flags);
    costs[2] = {costs[2].seconds, whole_mold.processor_seconds, whole_mold.peak_mebibytes};
    bench.add({"ld", "GoogleTest " + mode, "lld", costs[0], costs[1]});
    bench.add({"ld", "GoogleTest " + mode, "mold", costs[0], costs[2]});
}

void compare_basic(Bench& bench) {
    setenv("SDL_VIDEODRIVER", "dummy", 1);
    Command brandy = {"brandy", "-size", "64m", "-quit"};
    for (std::string name : {"loops", "calls", "arrays", "strings"}) {
        if (!bench.wants("basic", name))
            continue;
        std::string path = TENON_SOURCE "/bench/basic/" + name + ".bas";
        std::vector<Cost> costs = race({running({program, "basic", path}), running(brandy + Command{path}),
                                        running(brandy + Command{text_file("empty.bas", "END\n")})},
                                       3);
        bench.add({"basic",
                   name,
                   "Brandy",
                   {costs[0].seconds},
                   {costs[1].seconds - costs[2].seconds},
                   "less Brandy's start-up"});
    }
}

void compare_all(Bench& bench) {
    text_file("rv32/gnu/stubs-ilp32.h", ""); // Debian's RISC-V headers lack only this for 32 bits.
    const Toolchain toolchains[] = {
        {Target::x86_64},
        {Target::i386},
        {Target::aarch64},
        {Target::arm, {}, {"-march=armv7-a+fp", "-mfloat-abi=hard"}},
        {Target::riscv32,
         {"-march=rv32gc", "-mabi=ilp32", "-I" + scratch_file("rv32")},
         {"-march=rv32gc", "-mabi=ilp32", "-fpic"}},
        {Target::riscv64, {}, {"-march=rv64gc", "-mabi=lp64d", "-fpic"}, {"-target-abi=lp64d", "-mattr=+d"}},
        {Target::xtensa},
    };
    print_heading();
    for (const Toolchain& tools : toolchains)
        compare_assemblers(bench, tools);
    {
        OneProcessor pinned;
        compare_nasm(bench);
        compare_fasm(bench);
        compare_basic(bench);
        compare_emitters(bench);
    }
    for (const char* mode : {"-static", "-pie"})
        compare_linkers(bench, mode);
    if (std::string times; bench.wants("basic", "USR") &&
                           run_program({program, "basic", TENON_SOURCE "/bench/basic/usr.bas"}, "", &times) == 0)
        std::printf("\nMicroseconds for a USR after the first:\n%s", times.c_str());
    write_file(TENON_BUILD "/bench/speed.svg", chart(bench.figures));
}

} // namespace
} // namespace tenon::bench

int main(int argc, char** argv) {
    tenon::bench::Bench bench(argc > 1 ? argv[1] : "");
    try {
        tenon::bench::compare_all(bench);
        return 0;
    } catch (const tenon::Error& error) {
        std::fprintf(stderr, "%s\n", error.message.c_str());
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
    }
    return 1;
}
