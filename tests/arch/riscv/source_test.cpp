// What depends on more than one line: branches, alignment, distances, options and attributes. And the messages.
#include "harness/lines.h"
#include "support/format.h"

#include <elf.h>
#include <random>

namespace tenon::riscv {
namespace {

using namespace test;

const Words rv64gc = {"-march=rv64gc"}, rv32gc = {"-march=rv32gc"};

void expect_same_on_both(std::string_view source, const Words& flags = {}) {
    EXPECT_TRUE(same_as_gnu(Target::riscv64, source, rv64gc + flags));
    EXPECT_TRUE(same_as_gnu(Target::riscv32, source, rv32gc + flags));
}

TEST(RiscvSource, BranchesChangeSizeAtTheSameDistancesAsInGnuAs) {
    std::string source;
    unsigned count = 0;
    for (const char* branch : {"beqz a0,", "c.bnez a0,", "blt a0, a1,", "j", "jal"})
        for (int limit : {256, 2048, 4096})
            for (int gap = limit - 10; gap <= limit + 2; gap += 2)
                for (int before : {0, 5000})
                    append(source,
                           ".section .text.{}, \"ax\"\n.space {}\n1: .space {}\n{} 1b\n"
                           ".section .text.{}.ahead, \"ax\"\n.space {}\n{} 1f\n.space {}\n1: ret\n",
                           count, before, gap, branch, count, before, branch, gap),
                        ++count;
    expect_same_on_both(source + ".weak w\n.global g\nw: g: beqz a0, w; beqz a0, g; beqz a0, outside; j w; j 0x100\n");
}

TEST(RiscvSource, TangledBranchesSettleWhereThoseOfGnuAsDo) {
    std::mt19937 random(2);
    std::string source;
    for (int section = 0; section < 300; ++section) {
        append(source, ".section .text.{}, \"ax\"\n", section);
        int labels = section % 10 ? 60 : 600, spread = section % 10 ? 30 : 300;
        for (int i = 0; i < labels; ++i) {
            const char* branches[] = {"beqz a0,", "bnez s1,", "bltu a0, a1,", "j"};
            int target = std::clamp(i + int(random() % (2 * spread)) - spread, 0, labels - 1);
            append(source, ".L{}_{}: {} .L{}_{}\n", section, i, branches[random() % 4], section, target);
            for (unsigned fill = random() % 6; fill--;)
                source += random() % 8 ? "addi a0, a0, 1\n" : "call outside\n";
        }
    }
    EXPECT_TRUE(same_as_gnu(Target::riscv64, source, rv64gc));
}

TEST(RiscvSource, ConstantsAreBuiltAsByGnuAs) {
    std::mt19937_64 random(3);
    Words wide, narrow;
    for (int i = 0; i < 4000; ++i) {
        uint64_t number = random() >> random() % 64 << random() % 64;
        number = i % 2 ? ~number : number + random() % 3 * 0x7ff;
        const char* destination = i % 7 == 0 ? "sp" : i % 7 == 1 ? "zero" : "a0";
        wide.push_back(fmt::format("li {}, {:#x}", destination, number));
        narrow.push_back(fmt::format("li {}, {:#x}", destination, uint32_t(number)));
    }
    EXPECT_TRUE(same_lines_as_gnu({Target::riscv64}, wide + narrow));
    EXPECT_TRUE(same_lines_as_gnu({Target::riscv32}, narrow));
}

TEST(RiscvSource, DistancesAndAlignmentAreLeftToTheLinker) {
    const char* source = R"(
start:  .cfi_startproc
        call outside
        .cfi_def_cfa_offset 16
near:   nop
        .cfi_offset ra, -8
        .cfi_offset fs0, -16
        .word . - start
next:   .balign 4
        la a0, outside + 4
        lw a1, datum
        fsd fa0, datum, t0
        .p2align 4
        .set alias, near + 2
        j alias
        .cfi_endproc
end:    .size start, end - start
        .data
datum:  .word next - near, end - start + 3, outside - ., after - datum, start, alias
        .byte next - near
        .half end - near
        .dword end - start
after:  .dtprelword outside + 0x800
)";
    for (const Words& flags : {Words{}, Words{"-fpic"}, Words{"-mno-relax"}})
        expect_same_on_both(source, flags);
}

// Compilers write this for the first entry of a table.
TEST(RiscvSource, ALabelMinusItselfIsLeftToTheLinkerToo) {
    expect_same_on_both("a: call f\nb: nop\n.if a - a\n.err\n.endif\n.skip b - b + 2\n"
                        ".data\n.word a - a, b - b + 4\n.set zero_length, a - a\n.word zero_length\n");
    Scratch scratch;
    scratch.check(tenon_as(Target::riscv64) + Words{scratch.write("in.s", "a: li a0, a - a + 1\n"), "-o", "ours.o"});
    EXPECT_EQ(hex(section_bytes(scratch.path("ours.o"), ".text")), "05 45");
}

TEST(RiscvSource, TheLengthOfDataAmongCodeIsAConstant) {
    expect_same_on_both(
        "call f\ntext: .ascii \"even\"\nend: .equ length, . - text\n.equ same, end - text\n"
        "li a2, length\naddi a2, a2, same\n.word length\n.if end - text == 4\nnop\n.endif\n.balign 4096\nret\n");
}

TEST(RiscvSource, OptionsNestAndChangeTheArchitecture) {
    expect_same_on_both(R"(
        sext.b a0, a0
        .option push
        .option arch, +zbb, -c
        .option pic
        sext.b a0, a0
        la a0, outside
        .option push
        .option rvc
        .option norelax
        mv a0, a1
        call outside
        .option pop
        mv a0, a1
        .option pop
        sext.b a0, a0
        la a0, outside
        .variant_cc outside
)");
}

TEST(RiscvSource, NamesOfRegistersAndKeywordsCanBeSymbols) {
    expect_same_on_both(".equ RA, 8\n.equ T0, 3\n.equ v1, 4\n.equ MSTATUS, 0x305\n"
                        "sw ra, RA(sp)\nadd a0, a1, T0\naddi a0, a1, v1\ncsrr a0, MSTATUS\n"
                        "call f1@plt\ntail sp\nj s1\njal ra\nla a0, time\nlui a0, %hi(a0)\nlw a0, (%lo(a0))(a0)\n");
}

TEST(RiscvSource, ConstantsNamedLikeRegistersAreNumbersInBracketsAndWhereNoRegisterFits) {
    expect_same_on_both(".option norvc\n.equ SP, 8\n.equ t0, 3\n.equ s1, 4\n"
                        "li a0, (SP)\nlw a0, (SP)(a1)\ncsrwi mie, t0\nslli a0, a0, t0\ncsrr a0, t0\nli a0, (s1) + 1\n");
}

// GNU as leaves an undefined symbol `t2` behind.
TEST(RiscvSource, ABaseRegisterInBracketsIsNoSymbol) {
    Scratch scratch;
    scratch.write("bare.s", "jalr s3, (t2)\n");
    scratch.write("zero.s", "jalr s3, 0(t2)\n");
    scratch.check(tenon_as(Target::riscv64) + Words{"bare.s", "-o", "ours.o"});
    scratch.check(gnu_tool(Target::riscv64, "as") + default_flags(Target::riscv64) + Words{"zero.s", "-o", "gnu.o"});
    EXPECT_EQ(object_difference(scratch.path("gnu.o"), scratch.path("ours.o")), "");
}

TEST(RiscvSource, ChoosesTheWordSizeAndTheAbiWhereNoOptionDoes) {
    const std::string body = "f: .cfi_startproc\nli a0, 0xffffffff\ncall f\n.cfi_endproc\n.dc.a f\n";
    Scratch scratch;
    for (const std::string& source :
         {".attribute arch, \"rv32imac\"\n" + body, ".attribute arch, \"rv32e\"\n" + body,
          ".attribute arch, \"rv64i\"\n.balign 16\n.option arch, +d\n" + body,
          ".attribute arch, \"rv64i\"\n" + body + ".option arch, +d\n",
          body + ".option push\n.option arch, rv32ic\nli a0, 0xffffffff\nc.jal f\n.option pop\n",
          std::string(".option arch, rv32i\nli a0, 0xffffffff\n")}) {
        scratch.write("in.s", source);
        scratch.check({"riscv64-linux-gnu-as", "in.s", "-o", "gnu.o"});
        scratch.check({"tenon", "as", "--target", "riscv64", "in.s", "-o", "ours.o"});
        EXPECT_EQ(scratch.read("ours.o")[EI_CLASS], scratch.read("gnu.o")[EI_CLASS]) << source;
        EXPECT_EQ(object_difference(scratch.path("gnu.o"), scratch.path("ours.o")), "") << source;
    }
    EXPECT_NE(scratch.run({"tenon", "--target", "riscv64", "-c", "in.s"}).err.find("use `--target riscv32`"),
              std::string::npos);
}

TEST(RiscvSource, SmallVectorsHaveTheInstructionsThatGnuAsGivesThem) {
    Words lines;
    for (const char* pattern : {"vle{}.v v8, (a0)", "vse{}.v v8, (a0)", "vle{}ff.v v8, (a0)", "vlse{}.v v8, (a0), a1",
                                "vlseg2e{}.v v8, (a0)", "vssseg2e{}.v v8, (a0), a1", "vl2re{}.v v8, (a0)"})
        for (int width : {32, 64})
            lines.push_back(fmt::format(fmt::runtime(pattern), width));
    EXPECT_EQ(taken_by_both({Target::riscv64, "", {"-march=rv64gc_zve32x"}}, lines).size(), lines.size() / 2);
}

TEST(RiscvOptions, EachIsRefusedOrGivesTheObjectOfGnuAs) {
    const std::string source = "f: la a0, f\ncall f\n.balign 8\ncsrr a0, mstatus\n";
    for (const char* flag : {"-fpic", "-fPIC", "-fno-pic", "-mrelax", "-mno-relax", "-march-attr", "-mno-arch-attr",
                             "-mcsr-check", "-mno-csr-check", "-mlittle-endian", "-misa-spec=20191213",
                             "-mpriv-spec=1.10", "-mabi=lp64", "-march=rv64gv"})
        EXPECT_TRUE(same_as_gnu(Target::riscv64, source, {flag})) << flag;
    Scratch scratch;
    for (const char* flag : {"-mbig-endian", "-misa-spec=3", "-mpriv-spec=2", "-mabi=ilp32", "-mcpu=sifive-u74"})
        EXPECT_EQ(scratch.run(tenon_as(Target::riscv64) + Words{flag}, source).status, 1) << flag;
}

TEST(RiscvSource, ARepeatedLineSeesThatARegistersNameHasBecomeAConstant) {
    Scratch scratch;
    scratch.write("in.s", "nop\nadd a0, a1, T0\n.equ T0, 3\nadd a0, a1, T0\n");
    scratch.check(tenon_as(Target::riscv64) + Words{"in.s", "-o", "ours.o"});
    EXPECT_EQ(hex(section_bytes(scratch.path("ours.o"), ".text")), "01 00 33 85 55 00 13 85 35 00");
}

TEST(RiscvSource, InsnSpellsOutEachFormat) {
    Words lines = {".insn r OP, 7, 127, a0, f1, x31",
                   ".insn r MADD, 1, 3, f1, f2, f3, f31",
                   ".insn r4 0x4f, 0, 1, a0, a1, a2, a3",
                   ".insn i OP_IMM, 7, a0, a1, -2048",
                   ".insn i LOAD, 2, a0, %lo(outside)(a1)",
                   ".insn s CUSTOM_0, 3, f1, -1(a1)",
                   ".insn b BRANCH, 1, a0, a1, .",
                   ".insn sb 0x63, 1, a0, a1, outside",
                   ".insn u LUI, a0, 0xfffff",
                   ".insn j JAL, ra, outside",
                   ".insn uj 0x6f, a0, .",
                   ".insn cr C2, 8, a0, x31",
                   ".insn ci C1, 2, a0, -32",
                   ".insn ciw C0, 0, a1, 0x93",
                   ".insn css C2, 6, a0, 0x2d",
                   ".insn cl C0, 2, a0, 0x16(a1)",
                   ".insn cs C0, 6, a0, 9(a1)",
                   ".insn ca C1, 0x23, 3, a0, a5",
                   ".insn cb C1, 6, a0, .",
                   ".insn cj C1, 5, .",
                   ".insn 0x0001",
                   ".insn 4, 0x13",
                   ".insn 6, 0x1f",
                   ".insn 0x123456789abcde3f",
                   ".insn 10, 0x7f",
                   ".insn 0x0123456789abcdef0123107f",
                   ".insn 22, 0x99887766554433221100ffeeddccbbaa99887766607f"};
    EXPECT_TRUE(same_lines_as_gnu({Target::riscv64}, lines));
}

TEST(RiscvSource, HeaderAndAttributesAreThoseOfGnuAs) {
    const Words choices[] = {{},
                             {"-march=rv64imafdc_zicsr_zifencei", "-mabi=lp64", "-misa-spec=20191213"},
                             {"-march=rv64gqv_zk_zfh_svinval_ztso", "-misa-spec=20190608"},
                             {"-march=rv64if"},
                             {"-march=rv64i2p1_m_zba1p0_xmine2p3"},
                             {"-march=rv32ec"},
                             {"-march=rv32imafc", "-mabi=ilp32f"}};
    Scratch scratch;
    scratch.write(
        "in.s",
        ".attribute stack_align, 16\n.attribute Tag_RISCV_unaligned_access, 1\n.attribute 101, \"text\"\nnop\n");
    for (const Words& flags : choices) {
        Target target = !flags.empty() && flags[0].starts_with("-march=rv32") ? Target::riscv32 : Target::riscv64;
        scratch.check(Words{"riscv64-linux-gnu-as"} + flags + Words{"in.s", "-o", "gnu.o"});
        scratch.check(Words{"tenon", "as", "--target", std::string(target_name(target)), "in.s", "-o", "ours.o"} +
                      flags);
        EXPECT_EQ(object_difference(scratch.path("gnu.o"), scratch.path("ours.o")), "");
        EXPECT_EQ(scratch.check({"readelf", "-A", "ours.o"}), scratch.check({"readelf", "-A", "gnu.o"}));
    }
}

std::string code_of(const Scratch& scratch, const std::string& object) {
    return section_bytes(scratch.path(object), ".text");
}

TEST(RiscvSource, WhatGnuAsIsTooOldForMatchesLlvm) {
    Scratch scratch;
    scratch.write("in.s", "czero.eqz x31, x1, x2\nczero.nez x1, x31, x30\nlga a0, outside\n"
                          "ntl.p1\nntl.pall\nntl.s1\nntl.all\n.option rvc\nc.ntl.pall\nc.ntl.s1\n");
    scratch.check(
        {"llvm-mc-19", "-triple=riscv64", "-mattr=+zicond,+zihintntl", "-filetype=obj", "in.s", "-o", "llvm.o"});
    scratch.check({"tenon", "as", "--target", "riscv64", "-march=rv64i_zicond_zihintntl", "in.s", "-o", "ours.o"});
    EXPECT_EQ(code_of(scratch, "ours.o"), code_of(scratch, "llvm.o"));
}

TEST(RiscvSource, QuadsAreReachedBySymbolAsDoublesAre) {
    Scratch scratch;
    scratch.write("short.s", "flq fa0, x, t0\nfsq fa1, x + 16, t1\n");
    scratch.write("long.s", "1: auipc t0, %pcrel_hi(x)\nflq fa0, %pcrel_lo(1b)(t0)\n"
                            "1: auipc t1, %pcrel_hi(x + 16)\nfsq fa1, %pcrel_lo(1b)(t1)\n");
    scratch.check(tenon_as(Target::riscv64) + Words{"-march=rv64gq", "short.s", "-o", "ours.o"});
    scratch.check(gnu_tool(Target::riscv64, "as") + Words{"-march=rv64gq", "long.s", "-o", "gnu.o"});
    EXPECT_EQ(object_difference(scratch.path("gnu.o"), scratch.path("ours.o")), "");
}

// GNU as 2.40 leaves the first `ret` at an odd address, and fills the second gap with zeros, which trap.
TEST(RiscvSource, AlignmentHoldsAfterDataAndCanBeRunThrough) {
    Scratch scratch;
    scratch.write("in.s", ".byte 1\n.balign 2\nret\n.option push\n.option norelax\n.balign 8\n.option pop\nret\n");
    scratch.check({"tenon", "as", "--target", "riscv64", "-march=rv64gc", "in.s", "-o", "ours.o"});
    EXPECT_EQ(code_of(scratch, "ours.o").substr(0, 10), std::string("\x01\0\x82\x80\x13\0\0\0\x82\x80", 10));
}

// GNU as ignores this request, which would leave the handler where `mtvec` cannot point.
TEST(RiscvSource, AWordsAlignmentHoldsAfterCompressedCode) {
    Scratch scratch;
    for (std::string relaxation : {"relax", "norelax"}) {
        scratch.write("in.s", ".option " + relaxation + "\nnop\n.option norvc\n.balign 4\nhandler: mret\n");
        scratch.check(tenon_as(Target::riscv64) + Words{"in.s", "-o", "ours.o"});
        scratch.check(gnu_tool(Target::riscv64, "ld") + Words{"-e0", "ours.o", "-o", "program"});
        EXPECT_EQ(hex(code_of(scratch, "program").substr(0, 8)), "01 00 01 00 73 00 20 30") << relaxation;
    }
}

TEST(RiscvSource, ConstantsMayBeDefinedAfterTheirUse) {
    Scratch scratch;
    scratch.write("late.s", "addi a0, a0, n\nsw a0, n(sp)\nlui a0, n + 2000\nli a0, n\n.set n, -2000\n");
    scratch.write("early.s", "addi a0, a0, -2000\nsw a0, -2000(sp)\nlui a0, 0\nli a0, -2000\n");
    scratch.check({"tenon", "as", "--target", "riscv64", "late.s", "-o", "ours.o"});
    scratch.check(gnu_tool(Target::riscv64, "as") + Words{"early.s", "-o", "gnu.o"});
    EXPECT_EQ(code_of(scratch, "ours.o"), code_of(scratch, "gnu.o"));
}

// A flat image has no linker, so its bytes must be what linking the same code without relaxation gives.
TEST(RiscvSource, FlatImagesSettleEverything) {
    const std::string code = "start: call far\nlla a0, datum\nlw a1, datum\nsw a1, datum, t0\n"
                             "high: auipc a2, %pcrel_hi(datum)\naddi a2, a2, %pcrel_lo(high)\n"
                             "lui a3, %hi(datum)\nsw a3, %lo(datum)(a3)\nbeqz a0, far\nbnez a0, start\ntail start\n";
    Scratch scratch;
    scratch.write("in.asm", code + "times 6000 db 0\nfar: j start\ndatum: dd far - start\n");
    scratch.write("in.s", ".balign 16\n" + code + ".space 6000\nfar: j start\ndatum: .word far - start\n");
    scratch.check({"tenon", "--target", "riscv32", "--base", "0x80000000", "in.asm", "-o", "ours.bin"});
    scratch.check(gnu_tool(Target::riscv32, "as") + rv32gc + Words{"-mno-relax", "in.s", "-o", "gnu.o"});
    scratch.check(gnu_tool(Target::riscv32, "ld") +
                  Words{"-melf32lriscv", "-Ttext=0x80000000", "-e0", "gnu.o", "-o", "gnu"});
    EXPECT_EQ(scratch.read("ours.bin"), code_of(scratch, "gnu"));
}

TEST(RiscvSource, NasmStyleSourceSettlesAndGetsTheWholeInstructionSet) {
    std::mt19937 random(4);
    std::string source = "clz a0, a0\nvadd.vv v1, v2, v3\n";
    for (int i = 0; i < 2000; ++i)
        append(source, "l{}: {} l{}\nmv a0, a1\n", i, i % 3 ? "beqz a0," : "j",
               std::clamp(i + int(random() % 120) - 60, 0, 1999));
    Scratch scratch;
    scratch.write("in.asm", source);
    scratch.check({"tenon", "--target", "riscv64", "-c", "in.asm", "-o", "ours.o"});
    EXPECT_NE(scratch.check({"readelf", "-A", "ours.o"}).find("_v1p0_zmmul1p0_zbb1p0"), std::string::npos);
    // The linker checks that each branch reaches.
    scratch.check(gnu_tool(Target::riscv64, "ld") + Words{"-e0", "ours.o", "-o", "program"});
}

TEST(RiscvErrors, SayWhatIsWrong) {
    const std::pair<const char*, const char*> cases[] = {
        {"adi a0, a0, 1", "did you mean"},
        {"add a0, a1", "`add` takes 3 or 4 operands, not 2"},
        {"addi a0, a0, 2048", "between -2048 and 2047, not 2048"},
        {"addi a0, a0, a1", "operand 3 of `addi` must be a number"},
        {"fadd.s fa0, a1, fa2", "operand 2 of `fadd.s` must be a floating-point register"},
        {"fadd.s fa0, fa1, fa2, up", "a rounding mode"},
        {"lw a0, 4(fa0)", "expected an integer register"},
        {"lw a0, 4096", "expected a symbol, or `offset(base)`"},
        {"lw zero, outside", "cannot be `zero`"},
        {"lr.w a0, 4(a1)", "must be 0, not 4"},
        {"c.lw a0, 2(a1)", "a multiple of 4 between 0 and 124"},
        {"c.and a0, t0", "one of `s0`, `s1` and `a0` to `a5`"},
        {"slli a0, a0, 64", "the shift count must be between 0 and 63"},
        {"clz a0, a1", "needs the `zbb` extension"},
        {"vadd.vv v1, v2, v3", "needs the `v` extension"},
        {"c.jal .", "of RV32 only"},
        {"csrr a0, mstatsu", "did you mean `mstatus`?"},
        {"addi a0, a0, %hi(outside)", "`%hi` cannot be used"},
        {"lui a0, %high(outside)", "unknown relocation operator"},
        {"li a0, outside", "load an address with `la`"},
        {"addi a0, a0, n\n.set n, 5000", "5000"},
        {"1: call f\n2: li a0, 2b - 1b", "only the linker can work out"},
        {"beq a0, a1, 1f\n.byte 0\n1:", "odd number of bytes"},
        {"1: call f\n2: .data\n.sleb128 2b - 1b", "the linker may shorten"},
        {".option pop", "no `.option push`"},
        {".option arch, +zbq", "unknown extension `zbq`"},
        {".option arch, +zfinx", "cannot be combined"},
        {"nop\n.attribute arch, \"rv64i\"", "before its first instruction"},
        {".insn r op, 0, 0, a0, a1, a2", "`op` is not defined"},
        {".insn 0x707f", "more than 22 bytes"},
        {".insn 0x1000000000000000000007f", "does not fit in the 10 bytes"},
        {".attribute 101, \"a\\0b\"", "zero byte"},
        {".variant_cc", "the name of a symbol"},
        {".dtprelword 5", "thread-local symbol"},
        {".macro more\n.option arch, +xv\\@a1p0\n.endm\n.rept 200\nmore\n.endr", "at most 200 extensions"},
        {".insn 2, 0x13", "4 bytes long, not 2"},
    };
    for (const auto& [source, message] : cases)
        EXPECT_TRUE(refuses(Target::riscv64, source, message, rv64gc));
    EXPECT_TRUE(refuses(Target::riscv32, "ld a0, 0(a1)", "of RV64 only"));
    EXPECT_TRUE(refuses(Target::riscv32, "li a0, 0x100000000", "does not fit in 32 bits"));
    EXPECT_TRUE(refuses(Target::riscv32, "mv a6, a0", "only the registers x0 to x15", {"-march=rv32e"}));
}

} // namespace
} // namespace tenon::riscv
