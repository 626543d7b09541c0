// With transformations on, many bytes are tenon's own choice, so these tests run the result.
#include "harness/lines.h"

#include <sstream>

namespace tenon::xtensa {
namespace {

using namespace test;

std::string beside_test(const std::string& name) { return source_path("tests/arch/xtensa/" + name); }

int status_of(const std::string& source, const Words& flags, const std::string& processor) {
    Scratch scratch;
    scratch.check(tenon_as(Target::xtensa) + flags + Words{source, "-o", "program.o"});
    scratch.check(gnu_tool(Target::xtensa, "ld") + Words{"program.o", "-o", "program"});
    return scratch.run({"qemu-xtensa", "-cpu", processor, "program"}).status;
}

/// Code and literals.
size_t code_size(const Scratch& scratch, const std::string& file) {
    std::istringstream table(scratch.check(gnu_tool(Target::xtensa, "size") + Words{"-A", file}));
    size_t total = 0;
    for (std::string name; table >> name;)
        if (size_t size; (name.starts_with(".text") || name.starts_with(".literal")) && table >> size)
            total += size;
    return total;
}

class XtensaCompiler : public testing::TestWithParam<Words> {};
INSTANTIATE_TEST_SUITE_P(, XtensaCompiler,
                         testing::Values(Words{"-O0", "-mtext-section-literals", "-ffunction-sections"},
                                         Words{"-O2", "-g"}, Words{"-Os", "-mlongcalls"}),
                         [](const auto& info) { return info.param[0].substr(1); });

TEST_P(XtensaCompiler, OutputRunsAsWithGnuAsAndIsNoLarger) {
    Scratch scratch;
    Words gcc = gnu_tool(Target::xtensa, "gcc") + GetParam(), flags;
    for (const std::string& option : GetParam())
        if (option.starts_with("-m"))
            flags.push_back("--" + option.substr(2));
    scratch.check(gcc + Words{"-idirafter", "/usr/include", "-S", beside_test("images.c"), "-o", "images.s"});
    Words outputs;
    for (const std::string name : {"gnu", "ours"}) {
        Words as = (name == "gnu" ? gnu_tool(Target::xtensa, "as") : tenon_as(Target::xtensa)) + flags;
        scratch.check(as + Words{"images.s", "-o", name + ".o"});
        scratch.check(as + Words{beside_test("start.s"), "-o", "start.o"});
        scratch.check(gnu_tool(Target::xtensa, "gcc") +
                      Words{"-nostdlib", "-Wl,--gc-sections", "start.o", name + ".o", "-lc", "-lgcc", "-o", name});
        outputs.push_back(scratch.check({"qemu-xtensa", "-cpu", "lx106", name}));
    }
    EXPECT_EQ(outputs[0].size(), 6 * 9u);
    EXPECT_EQ(outputs[1], outputs[0]);
    EXPECT_GT(code_size(scratch, "gnu.o"), 15000u);
    EXPECT_LE(code_size(scratch, "ours.o"), code_size(scratch, "gnu.o") * 102 / 100);
    EXPECT_LE(code_size(scratch, "ours"), code_size(scratch, "gnu") * 102 / 100);
}

TEST(XtensaPrograms, TransformationsKeepTheMeaning) {
    EXPECT_EQ(status_of(beside_test("transformations.s"), {"--cpu=lx106"}, "lx106"), 0);
    EXPECT_EQ(status_of(beside_test("transformations.s"), {"--text-section-literals"}, "lx106"), 0);
}

TEST(XtensaPrograms, Esp32OptionsRun) {
    EXPECT_EQ(status_of(beside_test("esp32.s"), {"--cpu", "esp32"}, "dc233c"), 0);
    EXPECT_EQ(
        status_of(beside_test("esp32.s"), {"--cpu", "esp32", "--longcalls", "--defsym", "with_floats=1"}, "de233_fpu"),
        0);
}

TEST(XtensaPrograms, PoolsAppearByThemselvesInCodeBeyondTheReachOfOne) {
    Scratch scratch;
    std::string source = scratch.write("in.s", ".global _start\n_start: movi a6, 100000\n"
                                               ".rept 100000\n_nop\n.endr\n"
                                               "movi a3, 100000 - 42\nsub a6, a6, a3\nmovi a2, 118\nsyscall\n");
    EXPECT_EQ(status_of(source, {"--auto-litpools"}, "lx106"), 42);
}

// GNU ld takes the second of two equal literals out from under the jump around them.
TEST(XtensaPrograms, TheJumpOverAPoolFollowsIt) {
    Scratch scratch;
    std::string source = scratch.write("in.s", ".global _start\n_start: movi a6, 100000\nmovi a3, 100000\n"
                                               "sub a6, a6, a3\naddi a6, a6, 42\nmovi a2, 118\nsyscall\n");
    EXPECT_EQ(status_of(source, {"--auto-litpools"}, "lx106"), 42);
}

// A flat image has nowhere to put literals but among its instructions.
TEST(XtensaPrograms, FlatImagesRunFromTheirFirstByte) {
    std::string source = "movi a6, 100000\nmovi a3, datum\nl32i a3, a3, 0\nsub a6, a6, a3\nmovi a4, 0\ncall0 last\n";
    for (int i = 0; i < 500; ++i)
        source += "l" + std::to_string(i) + ": bnez a4, l" + std::to_string(i * 37 % 500) + "\nbeqz a4, l" +
                  std::to_string(i + 1) + "\n";
    source += "l500: movi a2, 118\nsyscall\nalign 4\nlast: addi a6, a6, 2\nret\nalign 4\ndatum: dd 100000 - 40\n";
    Scratch scratch;
    scratch.write("in.asm", source);
    scratch.check({"tenon", "--target", "xtensa", "--base", "0x500000", "in.asm", "-o", "image.bin"});
    scratch.write("wrap.s", ".global _start\n_start: .incbin \"image.bin\"\n");
    scratch.check(gnu_tool(Target::xtensa, "as") + Words{"wrap.s", "-o", "wrap.o"});
    scratch.check(gnu_tool(Target::xtensa, "ld") + Words{"-Ttext=0x500000", "wrap.o", "-o", "program"});
    EXPECT_EQ(scratch.run({"qemu-xtensa", "-cpu", "lx106", "program"}).status, 42);
}

TEST(XtensaPrograms, LiteralSectionsAndTheirRelocationsAreThoseOfGnuAs) {
    std::string source = ".literal first, outside + 4, 7, local + 8, outside@plt\nlocal: _l32r a2, first\n";
    for (const char* section : {".text.f, \"ax\"", ".iram1, \"ax\"", ".iram.text, \"ax\"", ".gnu.linkonce.t.f, \"ax\"",
                                ".text.g, \"axG\", @progbits, group, comdat"})
        source += std::string(".section ") + section + "\nmovi a2, 100000\n";
    source += ".begin literal_prefix .chosen\nmovi a2, 200000\nmovi a3, 200000\n.end literal_prefix\n";
    Scratch scratch;
    scratch.write("in.s", source);
    scratch.check(gnu_tool(Target::xtensa, "as") + Words{"in.s", "-o", "gnu.o"});
    scratch.check(tenon_as(Target::xtensa) + Words{"in.s", "-o", "ours.o"});
    for (const char* object : {"gnu.o", "ours.o"})
        scratch.check(gnu_tool(Target::xtensa, "objcopy") + Words{"-R", ".gnu.linkonce.p*", object});
    EXPECT_EQ(object_difference(scratch.path("gnu.o"), scratch.path("ours.o")), "");
}

TEST(XtensaOptions, EachIsRefusedOrGivesTheObjectOfGnuAs) {
    const std::string source = ".literal_position\n.align 4\nf: call0 outside\n_nop\nadd a2, a3, a4\nj f\n";
    const Words honoured[] = {{"--no-transform"},
                              {"--transform"},
                              {"--longcalls"},
                              {"--longcalls", "--no-longcalls"},
                              {"--no-link-relax"},
                              {"--no-target-align"},
                              {"--longcalls", "--text-section-literals"},
                              {"--longcalls", "--auto-litpools"},
                              {"--longcalls", "--auto-litpool-limit=200"},
                              {"--longcalls", "--auto-litpools", "--no-auto-litpools"},
                              {"--longcalls", "--text-section-literals", "--no-text-section-literals"},
                              {"--no-absolute-literals", "--trampolines", "--flix", "--warn-unaligned-targets"},
                              {"--no-trampolines", "--no-generate-flix", "--no-allow-flix"}};
    for (const Words& flags : honoured)
        EXPECT_TRUE(same_as_gnu(Target::xtensa, source, flags)) << joined(flags, " ");
    Scratch scratch;
    for (const char* flag : {"--target-align", "--absolute-literals", "--auto-litpool-limit=5", "-EB", "--cpu=none"})
        EXPECT_EQ(scratch.run(tenon_as(Target::xtensa) + Words{flag}, source).status, 1) << flag;
}

TEST(XtensaOptions, NameTheAbiAndThePropertyTablesAsInGnuAs) {
    Scratch scratch;
    scratch.write("in.s", ".section .text.f, \"ax\"\nret\n");
    for (const char* abi : {"--abi-call0", "--abi-windowed"}) {
        scratch.check(gnu_tool(Target::xtensa, "as") + Words{abi, "--separate-prop-tables", "in.s", "-o", "gnu.o"});
        scratch.check(tenon_as(Target::xtensa) + Words{abi, "--separate-prop-tables", "in.s", "-o", "ours.o"});
        EXPECT_EQ(section_bytes(scratch.path("ours.o"), ".xtensa.info"),
                  section_bytes(scratch.path("gnu.o"), ".xtensa.info"));
        for (const char* object : {"gnu.o", "ours.o"})
            EXPECT_FALSE(section_bytes(scratch.path(object), ".xt.prop.text.f").empty()) << object;
    }
}

TEST(XtensaErrors, SayWhatIsWrong) {
    const std::pair<const char*, const char*> cases[] = {
        {"mvoi a2, 1", "did you mean `movi`?"},
        {"add a2, a3", "`add` takes 3 operands"},
        {"add a2, a3, a16", "expected a register such as `a2`"},
        {"add a2, a3, f1", "operand 3 of `add` must be a register from `a0` to `a15`"},
        {"s32i a2, a3, 1024", "a multiple of 4 between 0 and 1020, not 1024"},
        {"l32i a2, a2, 2002", "a multiple of 4"},
        {"l32i a2, a2, 100000", "between 0 and 1020"},
        {"addi a2, a2, 100000", "must differ from the source"},
        {"_movi a2, 5000", "transformations are off"},
        {"movi a2, 0x100000000", "does not fit in 32 bits"},
        {"beqi a2, 9, .", "2 to 8, 10, 12"},
        {"extui a2, a3, 20, 16", "past the top"},
        {"rsr a2, ccuont", "did you mean `ccount`?"},
        {"wsr.prid a2", "can only be read"},
        {"nop\nf: call0 f", "must be at a multiple of 4"},
        {"l32r a2, x\n.align 4\nx: .word 1", "a literal must come before"},
        {"_beq a2, a3, x\n.space 200\nx:", "reaches from -124 to 131"},
        {"j x\n.space 200000\nx:", "`j.l target, register`"},
        {".begin no-transform\n.end longcalls", "does not match"},
        {".end no-transform", "has no `.begin`"},
        {".begin absolute-literals", "not supported"},
    };
    for (const auto& [source, message] : cases)
        EXPECT_TRUE(refuses(Target::xtensa, source, message));
    EXPECT_TRUE(refuses(Target::xtensa, "nop\n.literal table, 0" + joined(Words(33000, ", 0"), ""), "code jumps over",
                        {"--text-section-literals"}));
    EXPECT_TRUE(
        refuses(Target::xtensa, "quou a2, a3, a4", "needs integer division, which the lx106 lacks", {"--cpu=lx106"}));
}

} // namespace
} // namespace tenon::xtensa
