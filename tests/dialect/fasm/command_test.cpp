// `tenon fasm` as a command, fasmarm, and fasm source as an input to the linker.
#include "harness/harness.h"

namespace tenon::test {
namespace {

std::string flat_bytes(const std::string& source, const Words& options = {}) {
    Scratch scratch;
    scratch.write("a.asm", source);
    scratch.check(Words{"tenon", "fasm", "a.asm", "a.bin"} + options);
    return hex(scratch.read("a.bin"));
}

testing::AssertionResult fasm_refuses(const std::string& source, std::string_view message, const Words& options = {}) {
    Scratch scratch;
    scratch.write("a.asm", source);
    Outcome outcome = scratch.run(Words{"tenon", "fasm", "a.asm", "a.bin"} + options);
    if (outcome.status != 1 || !says(outcome.err, message) || !outcome.err.starts_with("a.asm:") ||
        scratch.has("a.bin"))
        return testing::AssertionFailure() << "status " << outcome.status << ": " << outcome.err.substr(0, 1000);
    return testing::AssertionSuccess();
}

std::string repeated(std::string_view text, size_t count) {
    std::string result;
    while (count--)
        result += text;
    return result;
}

const Words for_arm = {"--target", "arm"};

TEST(FasmCommand, NamesTheOutputByTheFormat) {
    for (auto [format, name] : {std::pair{"", "a.bin"},
                                {"format binary as 'img'", "a.img"},
                                {"format ELF", "a.o"},
                                {"format ELF64 executable", "a"}}) {
        Scratch scratch;
        scratch.write("a.asm", std::string(format) + "\nnop\n");
        scratch.check({"tenon", "fasm", "a.asm"});
        EXPECT_TRUE(scratch.has(name)) << name;
    }
}

TEST(FasmCommand, AnExecutableRuns) {
    Scratch scratch;
    scratch.write("a.asm", "format ELF64 executable 3\nmov edi,42\nmov eax,60\nsyscall\n");
    scratch.check({"tenon", "fasm", "a.asm"});
    EXPECT_EQ(scratch.run(runner(Target::x86_64) + Words{"./a"}).status, 42);
}

TEST(FasmCommand, NeverWritesOverAnInput) {
    Scratch scratch;
    scratch.write("program", "format ELF executable\n");
    scratch.write("a.asm", "virtual as 'asm'\ndb 1\nend virtual\n");
    EXPECT_EQ(scratch.run({"tenon", "fasm", "program"}).status, 1);
    EXPECT_EQ(scratch.run({"tenon", "fasm", "a.asm"}).status, 1);
    EXPECT_EQ(scratch.read("program"), "format ELF executable\n");
    EXPECT_TRUE(scratch.read("a.asm").starts_with("virtual"));
    EXPECT_FALSE(scratch.has("a.bin"));
    EXPECT_TRUE(fasm_refuses("virtual as 'x/../b'\nend virtual\n", "cannot have a slash"));
}

TEST(FasmCommand, WritesVirtualBlocksBesideTheOutput) {
    Scratch scratch;
    scratch.write("a.asm",
                  "virtual at 0 as 'log'\nlog:: db 'a'\nrb 1\nend virtual\nvirtual log\ndb 'b'\nrb 5\nend virtual\n");
    scratch.check({"tenon", "fasm", "a.asm", "out.bin"});
    EXPECT_EQ(hex(scratch.read("out.log")), "61 00 62");
    EXPECT_NE(scratch.run({"tenon", "--dialect", "fasm", "-c", "a.asm"}).err.find("`tenon fasm`"), std::string::npos);
}

TEST(FasmCommand, TakesDefinitionsAndALimitOnPasses) {
    EXPECT_EQ(flat_bytes("db A,B", {"-d", "A=1+2", "-dB='x'", "-m", "1024"}), "03 78");
    EXPECT_TRUE(fasm_refuses("db a\na = 1\n", "never settles", {"-p", "1"}));
}

TEST(FasmCommand, FindsFilesAsFasmDoes) {
    Scratch scratch;
    scratch.check({"mkdir", "-p", "src/lib", "shared", "extra"});
    scratch.write("src/a.asm", "include 'lib\\b.inc'\ninclude 'd.inc'\ninclude '%SHARED%/d.inc'\ninclude 'e.inc'\n");
    scratch.write("src/lib/b.inc", "file 'data'\ninclude 'c.inc'\n");
    scratch.write("src/lib/data", "1");
    scratch.write("src/data", "wrong");
    scratch.write("src/c.inc", "db '2'");
    scratch.write("shared/d.inc", "db '3'");
    scratch.write("extra/e.inc", "db '4'");
    scratch.check({"env", "INCLUDE=nowhere;shared", "SHARED=" + scratch.path("shared"), tenon_program(), "fasm", "-I",
                   "extra", "src/a.asm"});
    EXPECT_EQ(scratch.read("src/a.bin"), "12334");
}

TEST(FasmCommand, TakesFilesAsPeopleSaveThem) {
    const std::string bytes = "b0 01 02 03";
    EXPECT_TRUE(fasm_refuses("\x1b[32mnop\n", "colour code"));
    EXPECT_EQ(flat_bytes("\xef\xbb\xbfmacro m {\r\n MOV AL,1 ; größe\r\n}\r\nm\r\nDB 2,\\\r\n3"), bytes);
    EXPECT_EQ(flat_bytes("mov al,1 ; gr\xf6\xdf"
                         "e\rdb 2,3\r\x1a"),
              bytes);
}

TEST(FasmCommand, TheTimeCanBeFixed) {
    Scratch scratch;
    scratch.write("a.asm", "dd %t\n");
    scratch.check({"env", "SOURCE_DATE_EPOCH=258", tenon_program(), "fasm", "a.asm"});
    EXPECT_EQ(hex(scratch.read("a.bin")), "02 01 00 00");
}

TEST(FasmCommand, RefusesOtherFormatsByName) {
    EXPECT_TRUE(fasm_refuses("format PE GUI 4.0\n", "the format `PE` is not supported"));
    EXPECT_TRUE(fasm_refuses("format MS64 COFF\n", "the format `MS64 COFF` is not supported"));
    EXPECT_TRUE(fasm_refuses("format ELF DWARF executable\n", "`ELF DWARF` is not supported", for_arm));
}

TEST(FasmCommand, ReservedSpaceAtTheEndCostsNothing) { EXPECT_EQ(flat_bytes("db 1\nrb 1 shl 40\n"), "01"); }

TEST(FasmCommand, RefusesInputPastALimit) {
    const Words small = {"--limit", "repeats=10000", "--limit", "expansion=1000000"};
    EXPECT_TRUE(fasm_refuses("while 1\nend while\n", "repeats", small));
    EXPECT_TRUE(fasm_refuses("repeat 1000\nrept 20 { nop }\nend repeat\n", "repeats", small));
    EXPECT_TRUE(fasm_refuses("while 1\ndb 256\nend while\n", " more errors"));
    EXPECT_TRUE(fasm_refuses("format ELF\nwhile 1\nsection 'a'\nend while\n", "so many sections"));
    EXPECT_TRUE(fasm_refuses("times 1000000000000 nop\n", "repeats"));
    EXPECT_TRUE(fasm_refuses("db 1000000000000 dup (1,%)\n", "repeats"));
    EXPECT_TRUE(fasm_refuses("rept 1000000000000 { }\n", "repeats"));
    EXPECT_TRUE(fasm_refuses("times 1000000000000 db 1\n", "section-size"));
    EXPECT_TRUE(fasm_refuses("rb 1000000000000\ndb 1\n", "section-size"));
    EXPECT_TRUE(fasm_refuses("a equ 1\nrept 99 { a equ a a }\n", "expansion", small));
    EXPECT_TRUE(fasm_refuses("a equ x\nrept 99 { match b,a \\{ a equ b\\#b \\} }\n", "expansion", small));
    EXPECT_TRUE(fasm_refuses("macro m { postpone \\{ m \\} }\nm\n", "expansion", small));
    EXPECT_TRUE(fasm_refuses("include 'a.asm'\n", "nesting"));
    EXPECT_TRUE(fasm_refuses("define a a\nrept a { }\n", "nesting"));
    EXPECT_TRUE(fasm_refuses("macro d { macro m \\{ d\nm \\} }\nd\nm\n", "nesting"));
    EXPECT_TRUE(fasm_refuses("repeat 5000\nvirtual\nend repeat\n", "nesting"));
    EXPECT_TRUE(fasm_refuses(repeated("if 1\n", 2000), "nesting"));
    for (const char* opener : {"(", "-", "not ", "1 dup "})
        EXPECT_TRUE(fasm_refuses("db " + repeated(opener, 50'000) + "1\n", "nesting")) << opener;
    EXPECT_TRUE(fasm_refuses("if " + repeated("(", 2000) + "1" + repeated(")", 2000) + "\nend if\n", "nesting"));
}

// No fasmarm is packaged, so each program has a twin in GNU syntax that follows its manual.
TEST(Fasmarm, ProgramsGiveTheBytesOfTheirTwins) {
    Words twins = files_in("tests/dialect/fasm/programs", ".s");
    ASSERT_GE(twins.size(), 7u);
    for (const std::string& twin : twins) {
        Scratch scratch;
        Target target = twin.find("/aarch64-") == twin.npos ? Target::arm : Target::aarch64;
        scratch.check(gnu_tool(target, "as") + Words{twin, "-o", "twin.o"});
        scratch.check({"tenon", "fasm", "--target", "arm", twin.substr(0, twin.size() - 1) + "asm", "ours.bin"});
        EXPECT_EQ(hex(scratch.read("ours.bin")), hex(section_bytes(scratch.path("twin.o"), ".text"))) << twin;
    }
}

TEST(Fasmarm, WordsHaveFourBytes) {
    EXPECT_EQ(
        flat_bytes("dw 0x01020304\nload a hword from 0\nload b word from 0\ndh a\ndb b shr 24\nalign 4\ndb 1", for_arm),
        "04 03 02 01 04 03 01 ff 01");
    EXPECT_EQ(flat_bytes("dh 1.0,65520.0,131008.0\ndq:", for_arm), "00 3c 00 7c ff 7f");
    EXPECT_TRUE(fasm_refuses("dh 131072.0\n", "too large", for_arm));
}

TEST(Fasmarm, ParametersTakeWriteBackAndHashes) {
    EXPECT_EQ(flat_bytes("macro m base,n { ldmia base!,{r1\\}\nmov r0,#n }\nm r2,#3\n", for_arm),
              "02 00 b2 e8 03 00 a0 e3");
}

TEST(Fasmarm, ClassesCanBeSetAndAsked) {
    EXPECT_EQ(
        flat_bytes("processor 0xfe\ncoprocessor copro_vfp_v1 +copro_vfp_v2\nprocessor +cpu32_v5 -cpu32_v1\ndh %p,%c\n"
                   "if processor cpu32_v5 & ~ processor cpu32_v1 & ~ coprocessor copro_vfp_v3\ndb 1\nend if\n"),
        "fc 01 30 00 01");
    EXPECT_TRUE(fasm_refuses("processor 0xfe\nclz r0,r1\n", "a.asm:2:"));
    EXPECT_TRUE(fasm_refuses("processor 0xfe\nmov r0,0x1235\n", "a.asm:2:"));
    EXPECT_TRUE(fasm_refuses("processor -cpu32_div -cpu32_ve\nthumb\nudiv r0,r0,r1\n", "a.asm:3:"));
    EXPECT_TRUE(fasm_refuses("coprocessor 0\nvadd.f32 s0,s0,s0\n", "a.asm:2:"));
    EXPECT_TRUE(fasm_refuses("processor cpu64_v8\ncode64\nfadd s0,s0,s0\n", "a.asm:3:"));
    EXPECT_TRUE(fasm_refuses("processor cpu32_v7\nprocessor +cpu32_vv8\n", "did you mean"));
    EXPECT_TRUE(fasm_refuses("code64\nnop\ncode32\n", "one file cannot be for both"));
}

// Each way to reach the function adds 1, and would crash in the wrong instruction set.
TEST(Fasmarm, AReferenceToAPublicLabelKnowsItsInstructionSet) {
    const std::string code = R"(section '.text' executable
public _start
_start: mov r0,0
        bl count
        adr r1,count
        blx r1
        ldr r1,[pointer]
        blx r1
        ldr r1,[pointer+4]
        blx r1
        mov r7,1
        svc 0
pointer dw count,count+1
thumb
count:  adds r0,1
        bx lr
)";
    for (const std::string& source : {"public count\n" + code, code + "public count\n"}) {
        Scratch scratch;
        scratch.write("a.fasm", "format ELF\n" + source);
        EXPECT_EQ(scratch.run({"tenon", "run", "--target", "arm", "a.fasm"}).status, 4) << source;
    }
}

TEST(Fasmarm, ACallBetweenInstructionSetsSurvivesPrinting) {
    Scratch scratch;
    scratch.write("a.fasm", "format ELF\npublic f\nsection '.text' executable\nbl f\nthumb\nf: bx lr\nnop\n");
    scratch.check({"tenon", "--target", "arm", "-S", "a.fasm"});
    scratch.check(gnu_tool(Target::arm, "as") + Words{"a.s", "-o", "a.o"});
    EXPECT_EQ(hex(section_bytes(scratch.path("a.o"), ".text")), "ff ff ff fa 70 47 00 bf");
}

TEST(Fasmarm, TheExampleBuildsToAFlatBinaryAndRuns) {
    Scratch scratch;
    std::string folder = source_path("examples/fasmarm/");
    std::string libgcc = scratch.check(gnu_tool(Target::arm, "gcc") + Words{"-print-libgcc-file-name"});
    libgcc.pop_back();
    for (const char* state : {"-marm", "-mthumb"}) {
        scratch.check(gnu_tool(Target::arm, "gcc") +
                      Words{"-O2", "-ffreestanding", "-fno-pie", state, "-c", folder + "table.c"});
        scratch.check({"tenon", folder + "main.fasm", "table.o", libgcc, "--base", "0x10000", "-o", "image.bin"});
        scratch.check({"tenon", "fasm", folder + "loader.fasm", "loader"});
        EXPECT_EQ(scratch.check(runner(Target::arm) + Words{"./loader"}),
                  "planks, longest first: 2400 1800 1200 450 90\n");
    }
}

const std::string object_source = R"(format ELF64
extrn 'abs' as magnitude
extrn count:dword
public twice as 'twice_the_magnitude'
section '.text' executable
twice:  push rbx
        mov edi,[count]
        test edi,edi
        jz .done
        call plt magnitude
        add eax,eax
        mov [result],eax
  .done:
        pop rbx
        ret
section '.bss' writeable align 16
        rb 3
        align 4
result  rd 1
public result
section '.data' writeable
        dq twice.done,result
        rb 3
)";

TEST(FasmObjects, AreFasms) {
    const std::string short_address = "format ELF64\nextrn x\nmov ecx,[dword x]\nmov eax,[dword x]\n";
    const std::string public_at_first = "format ELF\nif ~ defined late\npublic f\nend if\nf: dd f\nlate = 1\n";
    for (const std::string& source : {object_source, short_address, public_at_first}) {
        Scratch scratch;
        scratch.write("a.asm", source);
        scratch.check({"fasm", "a.asm", "reference.o"});
        scratch.check({"tenon", "fasm", "a.asm", "ours.o"});
        EXPECT_EQ(object_difference(scratch.path("reference.o"), scratch.path("ours.o")), "") << source;
    }
}

TEST(FasmObjects, LinkWithC) {
    Scratch scratch;
    scratch.write("a.fasm", object_source);
    scratch.write("main.c", "extern int result; int count = -21; void twice_the_magnitude(void);\n"
                            "int main(void) { twice_the_magnitude(); return result; }\n");
    scratch.check({"tenon", "-c", "a.fasm", "-o", "a.o"});
    scratch.check(gnu_tool(Target::x86_64, "gcc") + Words{"main.c", "a.o", "-o", "program"});
    EXPECT_EQ(scratch.run(runner(Target::x86_64) + Words{"./program"}).status, 42);
}

TEST(FasmObjects, PrintAsGnuAssembly) {
    for (auto [target, source] :
         {std::pair{Target::x86_64, object_source},
          {Target::arm, "processor CPU32_ALL\ninclude '" + source_path("examples/fasmarm/main.fasm") + "'"}}) {
        Scratch scratch;
        scratch.write("a.fasm", source);
        scratch.check({"tenon", "-c", "a.fasm", "-o", "ours.o"});
        scratch.check({"tenon", "-S", "a.fasm", "-o", "a.s"});
        scratch.check(gnu_tool(target, "as") + Words{"a.s", "-o", "printed.o"});
        for (const char* name : {".text", ".data"})
            EXPECT_EQ(hex(section_bytes(scratch.path("printed.o"), name)),
                      hex(section_bytes(scratch.path("ours.o"), name)));
    }
}

} // namespace
} // namespace tenon::test
