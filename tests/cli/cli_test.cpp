#include "harness/harness.h"

#include "support/format.h"

namespace tenon::test {
namespace {

bool has(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

Words tenon_for_target(Target target) { return {"tenon", "--target", std::string(target_name(target))}; }

class CliProgram : public testing::TestWithParam<std::string> {
protected:
    Target target = find_target(GetParam().substr(GetParam().rfind('/') + 1)).value();
    Scratch folder;
};

// A program's first line is `; exit STATUS` or `; exit STATUS, prints "TEXT"`.
TEST_P(CliProgram, Runs) {
    std::string source = folder.read(GetParam()), first_line = source.substr(0, source.find('\n')), expected;
    if (size_t quote = first_line.find('"'); quote != first_line.npos)
        expected = first_line.substr(quote + 1, first_line.rfind('"') - quote - 1) + "\n";
    folder.check(tenon_for_target(target) + Words{GetParam(), "-o", "program"});
    for (const Words& command : {runner(target) + Words{"./program"},
                                 Words{"tenon", "run", "--target", std::string(target_name(target)), GetParam()}}) {
        Outcome outcome = folder.run(command);
        EXPECT_EQ(outcome.status, std::stoi(first_line.substr(7))) << outcome.err;
        EXPECT_EQ(outcome.out, expected);
    }
}

void expect_round_trip(const Scratch& folder, Target target, const std::string& path) {
    for (const char* syntax : {"att", "intel"}) {
        folder.check(tenon_for_target(target) + Words{"-c", path, "-o", "direct.o"});
        folder.check(tenon_for_target(target) + Words{"-S", "--syntax", syntax, path, "-o", "printed.s"});
        folder.check(tenon_for_target(target) + Words{"-c", "printed.s", "-o", "again.o"});
        EXPECT_TRUE(folder.read("direct.o") == folder.read("again.o"))
            << path << " " << object_difference(folder.path("direct.o"), folder.path("again.o"));
        if (target > Target::i386)
            return;
    }
}

TEST_P(CliProgram, IsPrintedAsGnuSource) {
    expect_round_trip(folder, target, GetParam());
    if (target == Target::xtensa)
        return;
    folder.check(gnu_tool(target, "as") + Words{"printed.s", "-o", "gnu.o"});
    EXPECT_EQ(object_difference(folder.path("gnu.o"), folder.path("direct.o")), "");
}

INSTANTIATE_TEST_SUITE_P(Source, CliProgram, testing::ValuesIn(files_in("tests/cli/programs", ".asm")),
                         [](const auto& info) {
                             std::string name = info.param.substr(info.param.rfind('/') + 1);
                             name[name.find('-')] = '_';
                             return name.substr(0, name.find('.'));
                         });

TEST(Cli, EveryDirectiveIsPrinted) {
    Scratch folder;
    for (const TextCase& given : text_cases("tests/dialect/gnu/directives.txt"))
        if (given.remark.empty())
            expect_round_trip(folder, Target::x86_64, folder.write(given.name + ".s", given.text));
}

TEST(Cli, TheStubComesBeforeDataAndAfterLabels) {
    Scratch folder;
    EXPECT_EQ(folder
                  .run({"tenon", "run", "--target", "x86_64",
                        folder.write("a.asm", "movzx edi, byte [rel status]\nstatus: db 9\n")})
                  .status,
              9);
    EXPECT_EQ(
        folder.run({"tenon", "run", "--target", "x86_64", folder.write("b.asm", "mov edi, 3\njmp done\nud2\ndone:\n")})
            .status,
        3);
    EXPECT_EQ(folder
                  .run({"tenon", "run", "--target", "arm",
                        folder.write("c.s", "ldr r0, =0x12345605\nb 1f\nudf #0\n1: .ltorg\n")})
                  .status,
              5);
    folder.check({"tenon", "--target", "x86_64", "b.asm", "-o", "b.bin"});
    EXPECT_EQ(hex(folder.read("b.bin")), "bf 03 00 00 00 eb 02 0f 0b");
}

// A lone source gets its stub at once, where the last instruction is. A second input makes it wait for a second run.
TEST(Cli, AGuessedStubIsTheSameOrIsTakenBack) {
    Scratch folder;
    folder.write("nothing.asm", "");
    for (const char* source :
         {"global _start\n_start: mov edi, 3\n", "global main\nmain: mov edi, 3\n",
          "global _start\n_start: mov edi, 3\nsection other exec\nud2\n", "extern getpid\ncall getpid\nmov edi, 3\n"}) {
        folder.write("a.asm", source);
        folder.check({"tenon", "--target", "x86_64", "a.asm", "-o", "guessed"});
        folder.check({"tenon", "--target", "x86_64", "a.asm", "nothing.asm", "-o", "planned"});
        EXPECT_EQ(folder.run(runner(Target::x86_64) + Words{"./guessed"}).status, 3) << source;
        EXPECT_EQ(hex(section_bytes(folder.path("guessed"), ".text")),
                  hex(section_bytes(folder.path("planned"), ".text")))
            << source;
    }
}

TEST(Cli, BothExtensionsForTheCPreprocessorListItsFiles) {
    Scratch folder;
    folder.write("value.h", "#define VALUE 1\n");
    for (const char* name : {"a.S", "a.sx"}) {
        folder.check({"tenon", "-c", "-MD", folder.write(name, "#include \"value.h\"\n.byte VALUE\n")});
        EXPECT_NE(folder.read("a.d").find("value.h"), std::string::npos) << name;
    }
}

TEST(Cli, SourceWithAnOriginIsAWholeImage) {
    Scratch folder;
    folder.write("boot.asm", "  ORG 0x7c00\nstart: mov si, start\ntimes 6 - ($ - $$) db 0\ndw 0xaa55\n");
    folder.check({"tenon", "--target", "i386", "boot.asm", "-o", "boot.bin"});
    EXPECT_EQ(hex(folder.read("boot.bin")), "be 00 7c 00 00 00 55 aa");
}

TEST(Cli, ReadsOldLineEndsAndNamesOddBlanks) {
    Scratch folder;
    folder.check({"tenon", "--target", "x86_64", "-c", folder.write("a.s", "# first\rnop\rret\r")});
    EXPECT_EQ(hex(section_bytes(folder.path("a.o"), ".text")), "90 c3");
    EXPECT_TRUE(has(folder.run({"tenon", "-c", folder.write("b.s", ".byte\u00a01\n")}).err, "no-break space"));
}

TEST(Cli, RunPassesArguments) {
    Scratch folder;
    EXPECT_EQ(
        folder
            .run({"tenon", "run", "--target", "aarch64", folder.write("a.s", "ldr x0, [sp]\n"), "--", "--target", "@b"})
            .status,
        3);
}

TEST(Cli, ThreadsAssembleSeveralSources) {
    Scratch folder;
    Words command = {"tenon", "--target", "x86_64",
                     folder.write("main.asm", "extern f0\nglobal _start\n_start: xor edi, edi\ncall f0\n")};
    for (int i = 0; i < 8; ++i)
        command.push_back(
            folder.write(fmt::format("{}.s", i), fmt::format(".globl f{}\nf{}: inc %edi\n{}\n", i, i,
                                                             i < 7 ? fmt::format("jmp f{}", i + 1) : "ret")));
    folder.check(command);
    EXPECT_EQ(folder.run(runner(Target::x86_64) + Words{"./main"}).status, 8);
}

TEST(Cli, Encodes) {
    Scratch folder;
    EXPECT_EQ(folder.check({"tenon", "encode", "--target", "x64", "mov eax, 1; ret"}), "b8 01 00 00 00 c3\n");
    EXPECT_EQ(folder.check({"tenon", "encode", "--target", "i686-linux-gnu", "push %eax"}), "50\n");
    EXPECT_EQ(folder.check({"tenon", "encode", "--target", "arm64", "bl f"}),
              "00 00 00 94\n  at 0: R_AARCH64_CALL26 f+0\n");
}

TEST(Cli, PreprocessesAndListsDependencies) {
    Scratch folder;
    folder.write("my $folder/a.h", "#define TWO 2\n");
    folder.write("a.S", "#include \"a.h\"\n.data\n.byte TWO, GIVEN\n");
    folder.check({"tenon", "-c", "-Imy $folder", "-DGIVEN=3", "-MD", "a.S"});
    EXPECT_EQ(hex(section_bytes(folder.path("a.o"), ".data")), "02 03");
    EXPECT_TRUE(folder.read("a.d").starts_with("a.o: \\\n a.S \\\n") && has(folder.read("a.d"), " my\\ $$folder/a.h\n"))
        << folder.read("a.d");
    EXPECT_TRUE(folder.run({"tenon", "-c", "-Imy $folder", "-DGIVEN=300", "a.S"}).err.starts_with("a.S:3:"));
}

TEST(Cli, ListsAndDescribesSource) {
    Scratch folder;
    folder.write("a.s", ".macro two\nnop; nop\n.endm\nstart: jmp start\ntwo\n.section .init\nret\n");
    folder.check({"tenon", "--target", "x86_64", "-c", "-g", "--listing", "a.lst", "a.s"});
    EXPECT_TRUE(has(
        folder.read("a.lst"),
        "     4 00000000 eb fe                    start: jmp start\n     5 00000002 90 90                    two\n"))
        << folder.read("a.lst");
    EXPECT_TRUE(folder.check({"addr2line", "-e", "a.o", "-j", ".text", "2"}).ends_with("/a.s:5\n"));
    EXPECT_TRUE(folder.check({"addr2line", "-e", "a.o", "-j", ".init", "0"}).ends_with("/a.s:7\n"));
}

TEST(Cli, CompressesDebugSections) {
    Scratch folder;
    folder.write("a.s", ".section .debug_str\n.rept 500\n.string \"again\"\n.endr\n");
    for (std::string method : {"zlib", "zstd"}) {
        folder.check({"tenon", "as", "--compress-debug-sections=" + method, "a.s", "-o", "a.o"});
        EXPECT_LT(folder.read("a.o").size(), 1500);
        EXPECT_TRUE(has(folder.check({"readelf", "-z", "-p", ".debug_str", "a.o"}), "[   bb2]  again"));
    }
}

TEST(Cli, ReportsEveryErrorWithItsPlace) {
    Scratch folder;
    folder.write("a.s", "\t.byte 1, 256\n\t.glolb f\n");
    EXPECT_EQ(folder.run({"tenon", "-c", "a.s"}).err, R"(a.s:1:11: error: 256 does not fit in 1 byte (-128 to 255)
    1 |     .byte 1, 256
      |              ^~~
a.s:2:2: error: there is no directive `.glolb`
    2 |     .glolb f
      |     ^~~~~~
note: did you mean `.globl`?
)");
}

TEST(Cli, AFailedRunLosesNothing) {
    Scratch folder;
    folder.write("a.s", ".fill 100000, 1, 1\n");
    folder.write("a.o", "before");
    folder.write("wide.s", std::string("\xff\xfen\0o\0p\0", 8));
    EXPECT_TRUE(has(folder.run({"tenon", "-c", "a.s", "-o", "./a.s"}).err, "would replace the input"));
    EXPECT_TRUE(has(folder.run({"tenon", "-S", "a.s"}).err, "would replace the input"));
    EXPECT_TRUE(has(folder.run({"tenon", "-c", "wide.s", "-o", "a.o"}).err, "UTF-16"));
    EXPECT_TRUE(has(folder.run({"tenon", "as", "--no-such-thing", "a.s", "-o", "a.o"}).err, "--no-such-thing"));
    EXPECT_TRUE(has(folder.run({"prlimit", "--fsize=4096", tenon_program(), "as", "a.s", "-o", "a.o"}).err,
                    "cannot write a.o"));
    EXPECT_EQ(folder.read("a.o") + folder.read("a.s"), "before.fill 100000, 1, 1\n");
    EXPECT_EQ(folder.check({"ls", "-A"}), "a.o\na.s\nwide.s\n");
}

TEST(Cli, TakesItsCommandFromItsName) {
    Scratch folder;
    folder.check({"ln", "-s", tenon_program(), "aarch64-linux-gnu-as"});
    folder.write("options", "-o 'with space.o'\n");
    EXPECT_EQ(folder.run({"./aarch64-linux-gnu-as", "@options"}, "ret").status, 0);
    EXPECT_EQ(hex(section_bytes(folder.path("with space.o"), ".text")), "c0 03 5f d6");
}

// Real compiler output, from Debian's copy of stb.
class CliCompilerOutput : public testing::TestWithParam<Target> {};

TEST_P(CliCompilerOutput, GivesTheReferencesObject) {
    Target target = GetParam();
    Scratch folder;
    folder.write("a.c", "#define STB_SPRINTF_IMPLEMENTATION\n#include \"/usr/include/stb/stb_sprintf.h\"\n");
    folder.check(gnu_tool(target, "gcc") + Words{"-O2", "-g", "-ffreestanding", "-S", "a.c"});
    EXPECT_TRUE(same_as_gnu(target, folder.read("a.s"), {"--gdwarf-5"}));
    expect_round_trip(folder, target, "a.s");
}

INSTANTIATE_TEST_SUITE_P(Target, CliCompilerOutput,
                         testing::ValuesIn(std::begin(all_targets), std::end(all_targets) - 1),
                         [](const auto& info) { return std::string(target_name(info.param)); });

} // namespace
} // namespace tenon::test
