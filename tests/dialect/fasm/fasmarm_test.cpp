// fasm's language for ARM and AArch64.
#include "dialect/fasm/sources.h"

#include <fstream>

namespace tenon::test {
namespace {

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

TEST(Fasmarm, FormsGiveTheBytesOfTheirTwinsAlsoWhenPrinted) {
    std::ifstream file(source_path("tests/dialect/fasm/fasmarm_forms.txt"));
    std::vector<std::pair<std::string, std::string>> programs;
    for (std::string line; std::getline(file, line);) {
        if (line.empty()) {
            programs.emplace_back();
        } else if (size_t arrow = line.find(" => "); line[0] != '#') {
            programs.back().first += with_line_breaks(line.substr(0, arrow));
            programs.back().second += with_line_breaks(arrow == line.npos ? line : line.substr(arrow + 4));
        }
    }
    ASSERT_GE(programs.size(), 8u);
    for (const auto& [source, twin] : programs) {
        Scratch scratch;
        Target target = source.find("code64") == source.npos ? Target::arm : Target::aarch64;
        scratch.write("twin.s", twin);
        scratch.check(gnu_tool(target, "as") + Words{"twin.s", "-o", "twin.o"});
        std::string expected = hex(section_bytes(scratch.path("twin.o"), ".text"));
        EXPECT_EQ(flat_bytes(source, for_arm), expected) << source;

        scratch.write("a.fasm", "format ELF\nsection '.text' executable\n" + source);
        scratch.check({"tenon", "--target", target == Target::arm ? "arm" : "aarch64", "-S", "a.fasm"});
        scratch.check(gnu_tool(target, "as") + Words{"a.s", "-o", "printed.o"});
        EXPECT_EQ(hex(section_bytes(scratch.path("printed.o"), ".text")), expected) << scratch.read("a.s");
    }
}

TEST(Fasmarm, AnInstructionNeedsItsOwnClassAndNoOther) {
    // clang-format off
    const std::pair<std::string, std::string> cases[] = {
        {"cpu32_26bit", "teqp r0,1"}, {"cpu32_v1", "add r0,r1"}, {"cpu32_v2", "mcr p7,1,r2,c3,c4"},
        {"cpu32_a", "swp r0,r1,[r2]"}, {"cpu32_v3", "mrs r0,cpsr"}, {"cpu32_m", "umull r0,r1,r2,r3"},
        {"cpu32_v4", "ldrh r0,[r1]"}, {"cpu32_v4t", "bx r0"}, {"cpu32_v5", "clz r0,r1"}, {"cpu32_e", "qadd r0,r1"},
        {"cpu32_p", "ldrd r0,[r2]"}, {"cpu32_j", "bxj r0"}, {"cpu32_v6", "rev r0,r1"}, {"cpu32_k", "wfi"},
        {"cpu32_z", "smc 0"}, {"cpu32_t2", "mov r0,0x1235"}, {"cpu32_v7", "dmb"}, {"cpu32_mp", "pldw [r0]"},
        {"cpu32_ve", "udiv r0,r1"}, {"cpu32_v8", "lda r0,[r1]"}, {"cpu32_crc", "crc32b r0,r1,r2"},
        {"cpu32_v4t", "thumb ¦ bl $"}, {"cpu32_v5t", "thumb ¦ blx r0"}, {"cpu32_x", "thumb ¦ blx $"},
        {"cpu32_v6t", "thumb ¦ rev.n r0,r1"}, {"cpu32_align", "thumb ¦ setend le"}, {"cpu32_6m", "thumb ¦ dmb"},
        {"cpu32_7m", "thumb ¦ orn r0,r1"}, {"cpu32_t2", "thumb ¦ qadd r0,r1"}, {"cpu32_v7", "thumb ¦ pli [r0]"},
        {"cpu32_sync", "thumb ¦ ldrexb r0,[r1]"}, {"cpu32_div", "thumb ¦ udiv r0,r1"}, {"cpu32_t2ee", "thumbee ¦ hb 1"},
        {"copro_fpa_v1", "sins f0,f1"}, {"copro_fpa_v2", "lfm f0,1,[r0]"}, {"copro_maverick", "cfabss c0,c1"},
        {"copro_xscale", "mar acc0,r0,r1"}, {"copro_iwmmxt_v1", "wzero wr0"}, {"copro_iwmmxt_v2", "wabsb wr0,wr1"},
        {"copro_vfp_v1xd", "fadds s0,s1"}, {"copro_vfp_v1", "faddd d0,d1"}, {"copro_vfp_v3", "fconstd d0,1"},
        {"copro_vfp_hp", "vcvtb.f32.f16 s0,s1"}, {"copro_vfp_v4", "vfma.f64 d0,d1,d2"},
        {"copro_simd_int", "vld1.f32 {d20},[r0]"}, {"copro_simd_float", "vadd.f32 q0,q1"},
        {"copro_simd_hp", "vcvt.f32.f16 q0,d1"}, {"copro_simd_v2", "vfma.f32 q0,q1,q2"},
        {"copro_simd_v8", "vmaxnm.f32 s0,s1,s2"}, {"copro_simd_crypto", "aese.8 q0,q1"},
        {"cpu64_v8", "code64 ¦ ret"}, {"cpu64_fp", "code64 ¦ ucvtf v0.2d,v1.2d"}, {"cpu64_simd", "code64 ¦ abs d0,d1"},
        {"cpu64_crc", "code64 ¦ crc32b w0,w1,w2"}, {"cpu64_crypto", "code64 ¦ pmull v0.1q,v1.1d,v2.1d"},
    };
    // clang-format on
    for (const auto& [name, lines] : cases) {
        std::string directive = name.starts_with("copro") ? "coprocessor " : "processor ";
        std::string source = with_line_breaks(lines), all = name.substr(0, name.find('_')) + "_all";
        EXPECT_EQ(flat_bytes(directive + name + "\n" + source, for_arm), flat_bytes(source, for_arm)) << lines;
        EXPECT_TRUE(fasm_refuses(directive + all + " -" + name + "\n" + source, directive + "+" + name, for_arm))
            << lines;
    }
    EXPECT_TRUE(fasm_refuses("coprocessor copro_vfp_v1\nfaddd d20,d1\n", "+copro_vfp_d32"));
    EXPECT_TRUE(fasm_refuses("coprocessor copro_vfp_v1xd\nvmov d0,r0,r1\n", "+copro_vfp_v2"));
    EXPECT_TRUE(fasm_refuses("processor 0xfe\nthumb\nfadds s0,s1\n", "+cpu32_7m"));
    EXPECT_TRUE(fasm_refuses("thumb\nhb 1\n", "only in ThumbEE"));
}

TEST(Fasmarm, RefusesWhatItsSpellingsCannotMean) {
    EXPECT_TRUE(fasm_refuses("vld1.8 {d2},[r3],16\n", "the step must be 8", for_arm));
    EXPECT_TRUE(fasm_refuses("vtbl.8 d0,{d2,d1},d3\n", "rising order", for_arm));
    EXPECT_TRUE(fasm_refuses("fshtos s0,s1,1\n", "a.asm:1:", for_arm));
    EXPECT_TRUE(fasm_refuses("code64\nmovz x0,0x10001\n", "a.asm:2:"));
    EXPECT_TRUE(fasm_refuses("code64\nmovz w0,0x100000000\n", "a.asm:2:"));
}

TEST(Fasmarm, InAnObjectANumberIsAnOffsetInTheSection) {
    for (std::string code :
         {"bl 0x40 ¦ b -8 ¦ adr r0,0x40 ¦ ldr r0,[0x40] ¦ svc 0x40",
          "thumb ¦ bl 0x40 ¦ bne 0x40 ¦ blx 0x40 ¦ b 0x4000 ¦ cbz r0,0x40 ¦ bkpt 0x40 ¦ nop",
          "code64 ¦ nop ¦ bl 0x40 ¦ b.ne -8 ¦ tbz x0,3,0x40 ¦ adr x0,0x40 ¦ ldr x0,[0x40] ¦ brk 0x40"}) {
        Scratch scratch;
        std::string format = code.starts_with("code64") ? "format ELF64" : "format ELF";
        scratch.write("a.asm", with_line_breaks(format + " ¦ section '.text' executable ¦ " + code));
        scratch.check({"tenon", "fasm", "--target", "arm", "a.asm", "a.o"});
        EXPECT_EQ(hex(section_bytes(scratch.path("a.o"), ".text")), flat_bytes(with_line_breaks(code), for_arm));
        EXPECT_EQ(scratch.read("a.o").find(".rel"), std::string::npos) << code;
    }
}

TEST(Fasmarm, LoadAndStoreSeeABranchInAnObject) {
    const std::string code = "back: nop\nsite: bl back\nload a word from site\ndw a\nstore word a-5 at site\n"
                             "gone: bl back\nstore word 0xe1a00000 at gone\n";
    Scratch scratch;
    scratch.write("a.asm", "format ELF\nsection '.text' executable\n" + code);
    scratch.check({"tenon", "fasm", "--target", "arm", "a.asm", "a.o"});
    EXPECT_EQ(hex(section_bytes(scratch.path("a.o"), ".text")), "00 f0 20 e3 f8 ff ff eb fd ff ff eb 00 00 a0 e1");
}

TEST(Fasmarm, WordsHaveFourBytes) {
    EXPECT_EQ(
        flat_bytes("dw 0x01020304\nload a hword from 0\nload b word from 0\ndh a\ndb b shr 24\nalign 4\ndb 1", for_arm),
        "04 03 02 01 04 03 01 ff 01");
    EXPECT_EQ(flat_bytes("dh 1.0,65520.0,131008.0\ndq:", for_arm), "00 3c 00 7c ff 7f");
    EXPECT_TRUE(fasm_refuses("dh 131072.0\n", "too large", for_arm));
}

TEST(Fasmarm, ParametersTakeWriteBackAndHashes) {
    EXPECT_EQ(flat_bytes("macro m base,n { ldmia base!,{r1,r4\\}\nmov r0,#n }\nm r2,#3\n", for_arm),
              "12 00 b2 e8 03 00 a0 e3");
}

TEST(Fasmarm, ClassesCanBeSetAndAsked) {
    EXPECT_EQ(
        flat_bytes("processor 0xfe\ncoprocessor copro_vfp_v1 +copro_vfp_v2\nprocessor +cpu32_v5 -cpu32_v1\ndh %p,%c\n"
                   "if processor cpu32_v5 & ~ processor cpu32_v1 & ~ coprocessor copro_vfp_v3\ndb 1\nend if\n"),
        "fc 01 30 00 01");
    EXPECT_TRUE(fasm_refuses("processor 0xfe\nclz r0,r1\n", "a.asm:2:"));
    EXPECT_TRUE(fasm_refuses("processor 0xfe\nmov r0,0x1235\n", "a.asm:2:"));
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

TEST(Fasmarm, TheUsualMakefileLinksWithC) {
    Scratch scratch;
    scratch.check({"cp", "-r", source_path("examples/fasmarm/."), "."});
    std::string gcc = gnu_tool(Target::arm, "gcc")[0];
    scratch.check(
        {"make", "FASMARM=" + tenon_program() + " fasm --target arm", "PREFIX=" + gcc.substr(0, gcc.rfind("gcc"))});
    scratch.check({"tenon", "fasm", "loader.fasm", "loader"});
    EXPECT_EQ(scratch.check(runner(Target::arm) + Words{"./loader"}), "planks, longest first: 2400 1800 1200 450 90\n");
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

} // namespace
} // namespace tenon::test
