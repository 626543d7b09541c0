// Armv8.1-M beyond single forms: VPT blocks, words with two readings, processors, dialects, and a program that runs.
#include "harness/harness.h"

namespace tenon::test {
namespace {

const std::string helium = ".syntax unified; .arch armv8.1-m.main; .arch_extension mve.fp; .thumb\n";

TEST(Mve, ReadsAmbiguousWordsByTheirOperands) {
    EXPECT_TRUE(same_as_gnu(Target::arm, helium + R"(
        vmovlt.s8 q0, q1; vmullt.s8 q0, q1, q2; vshllt.s8 q0, q1, #1; vcvtt.f16.f32 q0, q0
        ittt lt; vmovlt r0, s1; vmullt.f32 s0, s1, s2; vmovlt.32 r0, q1[2]
        vcmpe.f32 s0, s1; vcvtt.f32.f16 s0, s1
        vpsttee; vcvtt.s32.f32 q0, q1; vfmat.f32 q0, q1, q2; vcvtne.s32.f32 q0, q1; vcmpe.f32 eq, q0, q1
        vldr d0, p0; .balign 4; p0: .word 0, 0
    )"));
}

TEST(Mve, BlocksSurviveOtherSectionsLateValuesAndRepeats) {
    std::string block = "vpste\nvshrt.s8 q0, q1, #3\nvadde.i8 q0, q1, q2\nvadd.i8 q0, q1, q2\n";
    Scratch folder;
    folder.write("plain.s", helium + block + block + block);
    folder.write("broken.s", helium + block + block + "vpste; vshrt.s8 q0, q1, #late; .pushsection .other; nop\n" +
                                 ".popsection; vadde.i8 q0, q1, q2; vadd.i8 q0, q1, q2; late = 3\n");
    folder.check(gnu_tool(Target::arm, "as") + Words{"plain.s", "-o", "gnu.o"});
    folder.check(tenon_as(Target::arm) + Words{"broken.s", "-o", "ours.o"});
    EXPECT_EQ(hex(section_bytes(folder.path("ours.o"), ".text")), hex(section_bytes(folder.path("gnu.o"), ".text")));
}

TEST(Mve, MistakesAreExplained) {
    const std::pair<const char*, const char*> mistakes[] = {
        {"vaddt.i8 q0, q1, q2", "must be in a VPT block"},
        {"it eq; vaddt.i8 q0, q1, q2", "must be in a VPT block"},
        {"vpst; vadd.i8 q0, q1, q2", "must have the suffix `t`"},
        {"vpstet; vpnott; vpnote; vpnote", "must have the suffix `t`"},
        {"vpst; nop", "cannot be in a VPT block"},
        {"vpst; vpst", "cannot be in a VPT block"},
        {"vpstt; vpnott", "ends inside this VPT block"},
        {"it eq; vaddeq.i8 q0, q1, q2", "cannot be conditional"},
        {"vadd.i8 q0, q8, q1", "MVE has only q0 to q7"},
        {"vldrw.u32 q0, [r0, q8]", "MVE has only q0 to q7"},
        {"vadd.i64 q0, q1, q2", "needs the type .i8"},
        {"vcmp.i8 ge, q0, q1", "a signed or floating-point one by `ge`"},
        {"vldrw.u32 q0, [r0, #2]", "a multiple of 4 between -508 and 508"},
        {"vldrb.u16 q0, [r8]", "must be r0 to r7"},
        {"vldrw.u32 q0, [r0, q0]", "must differ"},
        {"vldrw.u32 q0, [r0, q1, uxtw #1]", "2 for words"},
        {"vld20.8 {q0, q2}, [r0]", "two consecutive registers"},
        {"vidup.u8 q0, r0, #3", "must be 1, 2, 4 or 8"},
        {"vmov r0, r1, q0[2], q1[0]", "of one Q register"},
        {"asrl r0, r1, r1", "another register"},
        {"vscclrm {s0}", "must end in `vpr`"},
        {"vlldm r0, {d1-d16}", "must be `{d0-d15}`"},
        {"cx1 p1, r0, #0", "set aside for CDE"},
        {".arch_extension nomve.fp; vadd.f32 q0, q1, q2", ".arch_extension mve.fp"},
        {".cpu cortex-m55+nomve; vadd.i8 q0, q1, q2", ".arch_extension mve"},
        {".cpu cortex-m55+nodsp; vpnot", "needs the `mve` extension"},
        {".cpu cortex-m55+nofp; vabs.f32 q0, q1", "needs the `mve.fp` extension"},
        {".cpu cortex-m55; pacg r0, r1, r2", "needs the `pacbti` extension"},
        {".arch armv7-a; vpnot", ".cpu cortex-m55"},
    };
    for (auto [source, message] : mistakes)
        EXPECT_TRUE(refuses(Target::arm, helium + source + "\n", message)) << source;
}

// GNU as 2.40 lacks these spellings, most of which clang writes. With MVE, it also loses VFP's `vcvtne`.
TEST(Mve, TakesTheNamesOfLaterTools) {
    Scratch folder;
    folder.write("input.s", ".syntax unified; .thumb; .cpu cortex-m85\nvlstm sp, {d0 - d15}; vlldm sp, {d0 - d31}\n"
                            "vldr p0, [sp, #4]; mrs r0, pac_key_p_0; msr pac_key_u_3_ns, r1; pacg r0, r1, r2\n"
                            "it ne; vcvtne.s32.f32 s0, s1\n");
    folder.check({"llvm-mc-19", "-triple=thumbv8.1m.main", "-filetype=obj", "input.s", "-o", "llvm.o"});
    folder.check(tenon_as(Target::arm) + Words{"input.s", "-o", "ours.o"});
    EXPECT_EQ(hex(section_bytes(folder.path("ours.o"), ".text")), hex(section_bytes(folder.path("llvm.o"), ".text")));
}

TEST(Mve, IsTheSameInEachDialectAndAfterPrinting) {
    const std::string body = "vpte.s32 gt, q1, zr\nvldrwt.u32 q0, [r0, q1, uxtw #2]\nvmullte.s8 q0, q1, q2\n"
                             "vld20.8 {q0, q1}, [r0]!\nvmov.i32 q0, #255\nvstrw.32 q0, [q1, #-4]!\nvmov.8 q0[15], r0\n"
                             "vldrw.u32 q0, [r1], #0\nvshr.s8 q0, q1, #1\nvand.i16 q0, #0xff\nasrl r0, r1, #1\n"
                             "vscclrm {vpr}\nclrm {r0, apsr}\ncsel r0, r1, zr, eq\nvldr fpscr, [r0]\nvmov q0, q1\n";
    Scratch folder;
    auto image = [&](const std::string& name) {
        folder.check({"tenon", "--target", "arm", "-mcpu=cortex-m55", name, "-o", "out.bin"});
        return hex(folder.read("out.bin"));
    };
    folder.write("a.s", ".syntax unified; .thumb\n" + body);
    folder.write("a.asm", body);
    folder.write("a.fasm", "thumb\n" + body);
    std::string expected = image("a.s");
    for (const char* name : {"a.s", "a.asm", "a.fasm"}) {
        EXPECT_EQ(image(name), expected) << name;
        folder.check({"tenon", "--target", "arm", "-mcpu=cortex-m55", "-S", name, "-o", "printed.s"});
        EXPECT_EQ(image("printed.s"), expected) << name;
    }
}

TEST(Mve, ProgramRuns) {
    Scratch folder;
    folder.write("sum.s", R"(
        .syntax unified; .cpu cortex-m55; .thumb
        .word 0, _start         @ the vector table
        .thumb_func
_start: ldr r0, =0xe000ed88     @ CPACR, which turns the vector unit on
        mov r1, #0xf00000
        str r1, [r0]
        isb
        adr r1, numbers
        movs r2, #7
        movs r0, #0
        dlstp.32 lr, r2
1:      vldrw.u32 q1, [r1], #16
        vpte.s32 lt, q1, zr
        vnegt.s32 q1, q1
        vadde.i32 q1, q1, q1
        vaddva.s32 r0, q1
        letp lr, 1b             @ 2 + 2 + 6 + 4 + 10 + 6 + 14
        vmov.i16 q1, #7
        vqshrnb.s16 q2, q1, #1  @ 3, where rounding would give 4
        vmov.u8 r2, q2[0]
        add r0, r2
        vmov.f32 q1, #2.0
        vcvtb.f16.f32 q3, q1
        vmov.u8 r2, q3[1]       @ 0x40
        add r0, r2
        adr r1, exit
        str r0, [r1, #4]
        movs r0, #0x20          @ semihosting's exit with a status
        bkpt 0xab
        .balign 4
exit:   .word 0x20026, 0
numbers: .word 1, -2, 3, -4, 5, -6, 7, 100
)");
    folder.check({"tenon", "--target", "arm", "sum.s", "--base", "0", "-o", "sum.bin"});
    Words board = {"timeout",    "20",           "qemu-system-arm", "-M",     "mps3-an547",
                   "-nographic", "-semihosting", "-kernel",         "sum.bin"};
    EXPECT_EQ(folder.run(board).status, 44 + 3 + 0x40);
}

} // namespace
} // namespace tenon::test
