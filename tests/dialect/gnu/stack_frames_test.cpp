// `.sframe`. The expected bytes are those of GNU as 2.46 for x86-64, and of 2.45 for AArch64.
#include "harness/harness.h"

namespace tenon::test {
namespace {

std::string framed(std::string_view body) { return ".cfi_startproc\n" + std::string(body) + "\n.cfi_endproc\n"; }

Outcome assemble_frames(const Scratch& scratch, Target target, const std::string& source, const Words& flags) {
    return scratch.run(tenon_as(target) + flags + Words{"-o", "a.o"}, source);
}

TEST(GnuStackFrames, HaveTheRowsOfGnuAs) {
    const std::tuple<Target, const char*, const char*> cases[] = {
        {Target::x86_64,
         "nop; .cfi_def_cfa_offset 16; .cfi_offset 6,-16; nop; .cfi_def_cfa_register 6; nop; .cfi_remember_state; "
         ".cfi_def_cfa 7,8; nop; .cfi_restore_state; nop; .cfi_restore 6; nop",
         "e2 de 03 04 03 00 f8 00 01 00 00 00 06 00 00 00 1b 00 00 00 00 00 00 00 10 00 00 00 00 00 00 00 00 00 00 00 "
         "06 00 00 00 00 00 00 00 06 00 00 00 00 00 03 08 01 05 10 f0 02 04 10 f0 03 05 08 f0 04 04 10 f0 05 02 10"},
        {Target::x86_64, ".skip 65536; .cfi_def_cfa_offset 70000",
         "e2 de 03 04 03 00 f8 00 01 00 00 00 02 00 00 00 14 00 00 00 00 00 00 00 10 00 00 00 00 00 00 00 00 00 00 00 "
         "00 00 01 00 00 00 00 00 02 00 02 00 00 00 00 00 00 03 08 00 00 01 00 43 70 11 01 00"},
        {Target::x86_64, ".cfi_signal_frame; nop; .cfi_offset 3,-16; nop; .cfi_undefined 16; nop",
         "e2 de 03 04 03 00 f8 00 01 00 00 00 02 00 00 00 0a 00 00 00 00 00 00 00 10 00 00 00 00 00 00 00 00 00 00 00 "
         "03 00 00 00 00 00 00 00 02 00 80 00 00 00 03 08 02 00"},
        {Target::x86_64,
         "nop; .cfi_def_cfa 10,0; nop; .cfi_escape 0x10,0x6,0x2,0x76,0; nop; .cfi_escape 0xf,0x3,0x76,0x78,0x6; nop; "
         ".cfi_def_cfa 10,0; nop; .cfi_restore 6; .cfi_def_cfa 7,8; nop",
         "e2 de 03 04 03 00 f8 00 01 00 00 00 06 00 00 00 26 00 00 00 00 00 00 00 10 00 00 00 00 00 00 00 00 00 00 00 "
         "06 00 00 00 00 00 00 00 06 00 00 01 00 00 04 39 08 01 04 51 00 02 0a 51 00 00 33 00 03 0a 33 f8 00 33 00 04 "
         "0a 51 00 00 33 00 05 04 39 08"},
        {Target::x86_64, "nop; .cfi_register 16,3; .cfi_def_cfa 40,8; nop",
         "e2 de 03 04 03 00 f8 00 01 00 00 00 02 00 00 00 13 00 00 00 00 00 00 00 10 00 00 00 00 00 00 00 00 00 00 00 "
         "02 00 00 00 00 00 00 00 02 00 00 01 00 00 04 39 08 01 28 41 01 08 00 19 00 00 00"},
        {Target::aarch64,
         "nop; .cfi_def_cfa_offset 16; .cfi_offset 29,-16; .cfi_offset 30,-8; nop; .cfi_def_cfa_register 29; nop; "
         ".cfi_restore 30; .cfi_restore 29; .cfi_def_cfa 31,0; nop",
         "e2 de 02 04 02 00 00 00 01 00 00 00 04 00 00 00 10 00 00 00 00 00 00 00 14 00 00 00 00 00 00 00 10 00 00 00 "
         "00 00 00 00 04 00 00 00 00 00 00 00 00 03 00 04 07 10 f8 f0 08 06 10 f8 f0 0c 03 00"},
        {Target::aarch64,
         ".cfi_b_key_frame; nop; .cfi_negate_ra_state; nop; .cfi_remember_state; .cfi_negate_ra_state; nop; "
         ".cfi_restore_state; nop; .skip 256",
         "e2 de 02 04 02 00 00 00 01 00 00 00 04 00 00 00 10 00 00 00 00 00 00 00 14 00 00 00 00 00 00 00 10 01 00 00 "
         "00 00 00 00 04 00 00 00 21 00 00 00 00 00 03 00 04 00 83 00 08 00 03 00 0c 00 83 00"},
    };
    Scratch scratch;
    for (auto [target, body, bytes] : cases)
        for (bool by_option : {false, true}) {
            Outcome outcome = by_option
                                  ? assemble_frames(scratch, target, framed(body), {"--gsframe"})
                                  : assemble_frames(scratch, target, ".cfi_sections .sframe\n" + framed(body), {});
            ASSERT_EQ(outcome.err, "");
            EXPECT_EQ(hex(section_bytes(scratch.path("a.o"), ".sframe")), bytes) << body;
        }
}

// GNU as 2.45 forgets the rules that are at the same place as `.cfi_remember_state`.
TEST(GnuStackFrames, RememberAllTheRulesSoFar) {
    Scratch scratch;
    assemble_frames(scratch, Target::aarch64,
                    framed("nop; .cfi_def_cfa_offset 16; .cfi_remember_state; nop; .cfi_def_cfa_offset 0; nop; "
                           ".cfi_restore_state; nop"),
                    {"--gsframe"});
    EXPECT_EQ(hex(section_bytes(scratch.path("a.o"), ".sframe").substr(48)), "00 03 00 04 03 10 08 03 00 0c 03 10");
}

TEST(GnuStackFrames, LeaveOutWhatTheyCannotDescribe) {
    const std::pair<Target, const char*> cases[] = {
        {Target::x86_64, "nop; .cfi_undefined 6"},     {Target::x86_64, "nop; .cfi_escape 0x2e, 16"},
        {Target::x86_64, "nop; .cfi_escape 0x0f, 9"},  {Target::x86_64, "nop; .cfi_def_cfa_offset 0x100000000"},
        {Target::aarch64, "nop; .cfi_offset 29, -16"}, {Target::aarch64, "nop; .cfi_negate_ra_state_with_pc"},
        {Target::aarch64, "nop; .cfi_def_cfa 9, 0"}};
    Scratch scratch;
    for (auto [target, body] : cases) {
        assemble_frames(scratch, target, framed("nop"), {"--gsframe"});
        std::string alone = section_bytes(scratch.path("a.o"), ".sframe");
        EXPECT_TRUE(
            says(assemble_frames(scratch, target, framed(body) + framed("nop"), {"--gsframe"}).err, "leaves it out"))
            << body;
        EXPECT_EQ(section_bytes(scratch.path("a.o"), ".sframe"), alone) << body;
    }
}

TEST(GnuStackFrames, FollowTheOptionAndTheTarget) {
    Scratch scratch;
    const std::string source = ".cfi_sections .eh_frame, .sframe\n" + framed("nop");
    ASSERT_EQ(assemble_frames(scratch, Target::x86_64, source, {"--gsframe=no"}).status, 0);
    EXPECT_EQ(scratch.read("a.o").find(".sframe"), std::string::npos);
    EXPECT_TRUE(refuses(Target::riscv64, source, "only x86-64 and AArch64"));
    scratch.check({"tenon", "--target", "x86_64", "-S", scratch.write("in.s", source), "-o", "printed.s"});
    EXPECT_NE(scratch.read("printed.s").find(".cfi_sections .eh_frame, .sframe"), std::string::npos);
}

} // namespace
} // namespace tenon::test
