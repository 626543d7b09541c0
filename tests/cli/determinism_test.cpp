// Build caches count on the same input giving the same bytes: in any run, with any number of threads, in any folder.
#include "harness/harness.h"

#include "support/format.h"

#include <sched.h>
#include <span>

namespace tenon::test {
namespace {

/// What differs between runs.
struct Circumstances {
    std::string folder;
    /// Goes before the command.
    Words wrapper;
    unsigned linker_threads;
};

// MALLOC_PERTURB_ fills the heap with a byte, which shows up wherever memory is written out before it is set.
const Circumstances all_circumstances[] = {
    {"a", {"env", "TZ=UTC", "LC_ALL=C"}, 2},
    {"a", {"taskset", "-c", std::to_string(sched_getcpu())}, 1},
    {"much/further down", {"env", "TZ=Asia/Tokyo", "LC_ALL=C.UTF-8", "MALLOC_PERTURB_=90"}, 7},
};

// Each file calls the next one, and has enough symbols and sections for their order to show.
std::string gnu_source(int number) {
    std::string text = fmt::format(".include \"value.inc\"\n.globl f{0}\nf{0}: call f{1}\n", number, number + 1);
    for (int i = 0; i < 50; ++i)
        append(text, R"(.section .text.{0}_{1}, "ax"; .globl g{0}_{1}
g{0}_{1}: .cfi_startproc; mov $value, %eax; lea 1f(%rip), %rcx; jmp f{0}; .cfi_endproc
.section .rodata.str1.1, "aMS", @progbits, 1; 1: .string "text {1}"
)",
               number, i);
    return text;
}

std::string nasm_source(int number) {
    return fmt::format("global f{0}\nextern f{1}\nf{0}: call f{1}\n%assign i 0\n%rep 50\nglobal g{0}_%[i]\n"
                       "g{0}_%[i]: jne f{0}\n%assign i i + 1\n%endrep\nsection .data\ndq f{0}\n",
                       number, number + 1);
}

std::string fasm_source(int number) {
    return fmt::format("format ELF64\nsection '.text' executable\npublic f{0}\nextrn f{1}\nf{0}: call f{1}\n"
                       "rept 50 i {{ public g{0}_#i\ng{0}_#i: jne f{0} }}\n",
                       number, number + 1);
}

class Determinism : public testing::Test {
protected:
    Determinism() {
        for (const Circumstances& given : all_circumstances) {
            std::string in = given.folder + "/";
            scratch.write(in + "value.inc", "value = 7\n");
            scratch.write(in + "0.s", gnu_source(0));
            scratch.write(in + "1.asm", nasm_source(1));
            scratch.write(in + "2.fasm", fasm_source(2));
            scratch.write(in + "3.S", "#define TWO 2\n" + gnu_source(3) + ".byte TWO\n");
            scratch.write(in + "4.asm", nasm_source(4));
            scratch.write(in + "5.fasm", fasm_source(5));
            scratch.write(in + "6.s", ".globl f6\nf6: ret\n");
        }
    }

    /// In `command`, `{folder}` and `{threads}` stand for those of the circumstances.
    std::string output_of(const Words& command, const Circumstances& given) const {
        Words whole = Words{"env", "-C", given.folder} + given.wrapper;
        for (const std::string& word : command)
            whole.push_back(word == "tenon"
                                ? tenon_program()
                                : fmt::format(fmt::runtime(word), fmt::arg("folder", scratch.path(given.folder)),
                                              fmt::arg("threads", given.linker_threads)));
        scratch.write(given.folder + "/out", "");
        scratch.check(whole);
        return scratch.read(given.folder + "/out");
    }

    void expect_same_everywhere(const Words& command) const {
        std::string first = output_of(command, all_circumstances[0]);
        EXPECT_GT(first.size(), 100u) << testing::PrintToString(command);
        for (const Circumstances& given : std::span(all_circumstances).subspan(1))
            EXPECT_TRUE(output_of(command, given) == first)
                << testing::PrintToString(command) << " after " << testing::PrintToString(given.wrapper);
    }

    /// Debug information names the working folder, unless a map renames it.
    void expect_same_with_and_without_debug_information(const Words& command) const {
        expect_same_everywhere(command);
        expect_same_everywhere(command + Words{"-g", "--debug-prefix-map={folder}=/source"});
        std::string unmapped = output_of(command + Words{"-g"}, all_circumstances[0]);
        EXPECT_NE(unmapped.find(scratch.path("a")), unmapped.npos) << testing::PrintToString(command);
        EXPECT_TRUE(output_of(command + Words{"-g"}, all_circumstances[1]) == unmapped);
    }

    Scratch scratch;
    const Words tenon = {"tenon", "--target", "x86_64", "-o", "out"};
    const Words sources = {"0.s", "1.asm", "2.fasm", "3.S", "4.asm", "5.fasm", "6.s"};
};

TEST_F(Determinism, OneSourceInEachDialect) {
    for (const char* source : {"0.s", "1.asm", "2.fasm", "3.S"}) {
        expect_same_with_and_without_debug_information(tenon + Words{"-c", source});
        expect_same_everywhere(tenon + Words{"-S", source});
    }
}

TEST_F(Determinism, TheStandInsForOtherAssemblers) {
    expect_same_with_and_without_debug_information({"tenon", "as", "--target", "x86_64", "0.s", "-o", "out"});
    expect_same_everywhere({"tenon", "nasm", "-felf64", "1.asm", "-o", "out"});
    expect_same_everywhere({"tenon", "fasm", "2.fasm", "out"});
}

TEST_F(Determinism, ThreadsAssembleAndLinkSeveralSources) {
    for (const Words& kind : {Words{}, {"-c"}})
        expect_same_with_and_without_debug_information(tenon + sources + kind);
    expect_same_everywhere(tenon + sources + Words{"--format", "bin"});
}

// The C library gives the linker's threads hundreds of objects to share.
TEST_F(Determinism, ThreadsLinkWithTheCLibrary) {
    scratch.check({"gcc", "-g", "-fPIC", "-c",
                   scratch.write("main.c", "#include <stdio.h>\nint main(int count, char** words) {\n"
                                           "    return printf(\"%d %s\\n\", count, *words) < 0;\n}\n")});
    std::string prefix = scratch.check({"tenon", "prefix"});
    prefix.pop_back();
    for (const char* kind : {"-static", "-pie", "-shared"})
        expect_same_everywhere({"gcc", "-B" + prefix, kind, scratch.path("main.o"), "-o", "out",
                                "-Wl,--build-id,--gc-sections,--threads={threads}"});
}

} // namespace
} // namespace tenon::test
