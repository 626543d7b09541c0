// What the walk over the table does not reach: immediates in full, relocations, messages and the typed layer.
#include "arch/aarch64/modifiers.h"
#include "arch/aarch64/walk.h"
#include "arch/statements.h"
#include "harness/lines.h"
#include "tenon/aarch64.h"
#include "tenon/detail/aarch64_immediates.h"

#include <set>

namespace tenon::aarch64 {
namespace {

using namespace test;

TEST(AArch64Immediates, EveryBitmaskAndNoOther) {
    std::set<uint64_t> masks;
    for (unsigned period = 2; period <= 64; period *= 2)
        for (unsigned ones = 1; ones < period; ++ones)
            for (unsigned rotation = 0; rotation < period; ++rotation)
                masks.insert(std::rotl(~uint64_t{0} / low_mask(period) * low_mask(ones), rotation));
    ASSERT_EQ(masks.size(), 5334u);
    Words lines;
    for (uint64_t mask : masks) {
        lines.push_back(fmt::format("eor x1, x2, #{:#x}", mask));
        lines.push_back(fmt::format("mov x1, #{:#x}", mask));
        lines.push_back(fmt::format("dupm z1.d, #{:#x}", mask));
        for (unsigned bit = 0; bit < 64; bit += 7) {
            uint64_t neighbour = mask ^ uint64_t { 1 } << bit;
            ASSERT_EQ(bitmask_immediate(neighbour, 64).has_value(), masks.contains(neighbour)) << neighbour;
        }
    }
    EXPECT_TRUE(same_lines_as_gnu({Target::aarch64, ".arch armv8-a+sve"}, lines));
}

TEST(AArch64Immediates, AVectorMoveTakesOnlyTheMasksThatNoDupCanMake) {
    Words lines;
    for (auto [shape, width] : {std::pair('h', 16u), {'s', 32u}, {'d', 64u}})
        for (unsigned period = 2; period <= width; period *= 2)
            for (unsigned ones = 1; ones < period; ++ones)
                for (unsigned rotation : {0u, 1u, 7u, 8u, 9u, 15u}) {
                    uint64_t mask = std::rotl(~uint64_t{0} / low_mask(period) * low_mask(ones), rotation);
                    lines.push_back(fmt::format("mov z1.{}, #{:#x}", shape, mask & low_mask(width)));
                }
    const Setting setting = {Target::aarch64, ".arch armv8-a+sve"};
    Words taken = taken_by_both(setting, lines);
    EXPECT_LT(taken.size(), lines.size());
    EXPECT_TRUE(same_lines_as_gnu(setting, taken));
}

TEST(AArch64Immediates, EveryFloatAndBitField) {
    Words lines;
    for (int sixteenths = 16; sixteenths < 32; ++sixteenths)
        for (double scale = 0.125; scale <= 16; scale *= 2)
            lines.push_back(fmt::format("fmov d1, #{0}; fmov v1.4s, #-{0}", scale * sixteenths / 16));
    for (int position = 0; position < 64; ++position)
        for (int width : {1, 64 - position})
            lines.push_back(fmt::format("bfi x1, x2, #{0}, #{1}; ubfx x1, x2, #{0}, #{1}", position, width));
    EXPECT_TRUE(same_lines_as_gnu({Target::aarch64}, lines));
}

TEST(AArch64Relocations, EveryOperatorInEveryInstructionThatTakesIt) {
    constexpr std::pair<Use, std::string_view> uses[] = {{Use::adr, "adr x1, {}"},
                                                         {Use::adrp, "adrp x1, {}"},
                                                         {Use::add, "add x1, x2, {}"},
                                                         {Use::load_literal, "ldr x1, {}"},
                                                         {Use::movz, "movz x1, {}"},
                                                         {Use::movk, "movk x1, {}"},
                                                         {Use::access8, "ldrb w1, [x2, {}]"},
                                                         {Use::access16, "strh w1, [x2, {}]"},
                                                         {Use::access32, "ldrsw x1, [x2, {}]"},
                                                         {Use::access64, "ldr x1, [x2, {}]"}};
    std::string source = "ldr q1, [x2, :lo12:outside]\n";
    Words refused;
    for (uint8_t number = 1; Modifier{number} <= Modifier::tprel_g2; ++number)
        for (auto [use, pattern] : uses) {
            std::string line =
                fmt::format(fmt::runtime(pattern), fmt::format(":{0}:for_{0}+16", name_of(Modifier{number})));
            if (relocation_for(Modifier{number}, use))
                source += line + (Modifier{number} == Modifier::dtprel_hi12 ? ", lsl #12\n" : "\n");
            else
                refused.push_back(line);
        }
    EXPECT_TRUE(same_as_gnu(Target::aarch64, source));
    EXPECT_EQ(refused_by_tenon({Target::aarch64}, refused), std::vector(refused.size(), true));
}

TEST(AArch64Relocations, TheHighPartOfAModulesOffsetIsShiftedExceptByTenonAs) {
    Scratch scratch;
    const std::string source = "add x1, x2, :dtprel_hi12:x\n";
    scratch.write("in.s", source);
    scratch.check({"tenon", "--target", "aarch64", "-c", "in.s", "-o", "ours.o"});
    EXPECT_EQ(hex(section_bytes(scratch.path("ours.o"), ".text")), "41 00 40 91");
    EXPECT_TRUE(same_as_gnu(Target::aarch64, source, {"-W"}));
    EXPECT_NE(scratch.run(tenon_as(Target::aarch64) + Words{"in.s"}).err.find("add `, lsl #12`"), std::string::npos);
    EXPECT_NE(scratch.check({"tenon", "--target", "aarch64", "-S", "in.s", "-o", "-"}).find(":x, lsl #12"),
              std::string::npos);
}

TEST(AArch64Printing, KeepsLongLiteralsAndPaddingBeforeTheCurrentPlace) {
    EXPECT_TRUE(survives_printing(Target::aarch64, "ldr q0, =0x0123456789abcdef00112233\nldr q1, =-0x123456\n"
                                                   "ldr q2, =0xffffffffffffffff\n.byte 1\nadr x0, .\n"));
}

// GNU as pads only after data directives, and so leaves these instructions where no processor can run them.
TEST(AArch64Padding, ComesAfterAnyOddSpace) {
    Scratch scratch;
    scratch.write("in.s", ".org 1\nb .\n.byte 1\n.balign 2\n.inst 1f - .\n1:");
    scratch.check(tenon_as(Target::aarch64) + Words{"in.s", "-o", "ours.o"});
    EXPECT_EQ(hex(section_bytes(scratch.path("ours.o"), ".text")), "00 00 00 00 00 00 00 14 01 00 00 00 04 00 00 00");
}

TEST(AArch64Options, EachIsRefusedOrGivesTheObjectOfGnuAs) {
    const std::string source = "f: ldr x0, =f\nbl outside\n.xword f\n";
    for (const char* flag : {"-EL", "-mlittle-endian", "-mabi=lp64", "-mverbose-error", "-mno-verbose-error",
                             "-march=armv9-a", "-mcpu=cortex-a53"})
        EXPECT_TRUE(same_as_gnu(Target::aarch64, source, {flag})) << flag;
    Scratch scratch;
    for (const char* flag : {"-EB", "-mbig-endian", "-mabi=ilp32", "-march=armv7-a", "-mcpu=none", "-mrelax"})
        EXPECT_EQ(scratch.run(tenon_as(Target::aarch64) + Words{flag}, source).status, 1) << flag;
}

TEST(AArch64Printing, RegisterAliasesLeaveNoTrace) {
    EXPECT_TRUE(survives_printing(Target::aarch64, "count .req x3\nadd count, count, 1\n.unreq count\n"));
}

TEST(AArch64Messages, SayWhatWouldFit) {
    constexpr std::pair<std::string_view, std::string_view> cases[] = {
        {"csell x0, x1, x2, eq", "did you mean `csel`"},
        {"add x0, w1, x2", "operand 2 of `add` must be xN"},
        {"add x0, x1, d2", "operand 3 of `add` must be a number or label, xN or wN"},
        {"ldr x0, [x1, d2]", "operand 2 of `ldr` must be"},
        {"sub x0, x0, :lo12:s", "`:lo12:` cannot be used"},
        {"ldr q0, =0x100000000000000000000000000000000", "does not fit in 16 bytes"},
        {"add x0, x1", "needs another operand"},
        {"ret x0, x1", "too many operands"},
        {"add x0, x1, #4097", "from -4095 to 4095"},
        {"add x0, x1, #4096, lsl #0", "from -4095 to 4095"},
        {"mov x0, #0x12345", "`=0x12345`"},
        {"and w0, w0, #5", "32-bit mask"},
        {"ldr x0, [x1, #257]", "a multiple of 8 from 0 to 32760"},
        {"ldr x0, [xzr]", "base is one of x0 to x30 or sp"},
        {"ldr x0, [x1, x2, lsl #2]", "by 0 or 3"},
        {"ldr x0, [label]", "leave out the brackets"},
        {"mul x0, sp, x1", "one of x0 to x30 or xzr"},
        {"bfi w0, w1, #30, #3", "from 1 to 2"},
        {"mul v0.8h, v1.8h, v16.h[0]", "one of v0 to v15"},
        {"dup v0.4s, v1.s[4]", "from 0 to 3"},
        {"add v0.4x, v1.4s, v2.4s", "unknown arrangement"},
        {"ld2 {v0.4s, v2.4s}, [x0]", "consecutive"},
        {"cset x0, al", "other than `al`"},
        {"fmov d0, #0.1", "sixteenths"},
        {"mrs x0, tpidr_e10", "did you mean `tpidr_el0`"},
        {"tlbi vae1", "takes no register"},
        {"crc32b w0, w1, w2", "`.arch_extension crc`"},
        {"fadd h0, h1, h2", "`fp16` extension"},
        {"bfc w0, #1, #2", "`.arch armv8.2-a`"},
        {"add x0, x0, :got:s", "`:got:` cannot be used"},
        {"add x0, x0, :lo13:s", "did you mean `lo12`"},
        {"mov x0, #nowhere", "`nowhere` is not defined"},
        {"here: mov x0, #here", "this is an address"},
        {"add x0, x0, #later; later = 4097", "from -4095 to 4095"},
        {"tbz x0, #1, far; .skip 32768; far:", "out of range"},
        {"b odd; .byte 0; odd:", "multiple of 4"},
        {".arch armv8-a+NOFP; fadd s0, s0, s0", "`fp` extension"},
        {".arch armv8.2a", "did you mean `armv8.2-a`"},
        {".arch armv9-a; add z0.s, p0/m, z1.s, z2.s", "same register as operand 1"},
        {".arch armv8.8-a; cpyp [x0]!, [x0]!, x1!", "must all differ"},
        {".inst 0x100000000", "32 bits"},
    };
    for (auto [source, message] : cases)
        EXPECT_TRUE(refuses(Target::aarch64, source, message)) << source;
}

TEST(AArch64Messages, WarnOfUnpredictableRegistersEachTime) {
    Words lines = {"ldp x0, x0, [x1]",     "ldp x0, x0, [x1]",  "ldp q0, q0, [x1]",  "stp x0, x0, [x1]",
                   "ldr x1, [x1], #8",     "str w1, [x1, #8]!", "ldr d1, [x1], #8",  "stp xzr, xzr, [sp, #-16]!",
                   "ldp x0, x1, [x1], #8", "stxr w0, x0, [x1]", "stxr w1, x0, [x1]", "stxp w2, x0, x2, [x1]",
                   "stxr w2, x0, [x1]",    "ldxp x0, x0, [x1]", "ldpsw x0, x0, [x1]"};
    EXPECT_EQ(refused_by_tenon({Target::aarch64}, lines), refused_by_gnu({Target::aarch64}, lines));
}

TEST(AArch64Fasm, BracketsWithoutARegisterAreALoadsLabelAndNeverANumber) {
    Scratch scratch;
    auto assemble = [&](const std::string& lines) {
        scratch.write("in.asm", "processor cpu64_v8\ncode64\nplace:\n" + lines);
        return scratch.run({"tenon", "fasm", "--target", "aarch64", "in.asm", "out.bin"}).status;
    };
    ASSERT_EQ(assemble("ldr x0,[x1+16]\nldr x0,[place]\n"), 0);
    EXPECT_EQ(scratch.read("out.bin"), std::string("\x20\x08\x40\xf9\xe0\xff\xff\x58"));
    for (const char* line : {"mov x0,[place]", "add x0,x0,[place]", "str x0,[place]", "b [place]"})
        EXPECT_EQ(assemble(line), 1) << line;
}

TEST(AArch64Typed, BuildersGiveTheWordsOfTheirText) {
    Workbench bench;
    EXPECT_EQ(bench.encode(make_instruction(Mnemonic::stp, {reg(fp), reg(lr), pre(sp, -16)})), 0xa9bf7bfd);
    EXPECT_EQ(bench.encode(make_instruction(Mnemonic::ldr, {reg(x0), mem(x1), imm(8)})), 0xf8408420);
    EXPECT_EQ(bench.encode(make_instruction(Mnemonic::ldr, {reg(w0), mem(x1, w2, Shift::sxtw, 2)})), 0xb862d820);
    EXPECT_EQ(bench.encode(make_instruction(Mnemonic::mrs, {reg(x0), keyword(SystemRegister::tpidr_el0)})), 0xd53bd040);
    EXPECT_EQ(bench.encode(make_instruction(Mnemonic::dmb, {keyword(Barrier::ish)})), 0xd5033bbf);
    EXPECT_EQ(bench.encode(make_instruction(Mnemonic::add, {reg(x0), reg(x0), imm(modified(Modifier::tprel_hi12, 0))})),
              0x91400000);
    Instruction branch = make_instruction(Mnemonic::b_cond, {imm(8)});
    branch.condition = static_cast<uint8_t>(inverse(Condition::eq));
    EXPECT_EQ(bench.encode(branch), 0x54000041);
}

TEST(AArch64Typed, OperandsThatNoTextCouldGiveAreRefused) {
    Instruction conditional = make_instruction(Mnemonic::b, {imm(8)}), overfull = make_instruction(Mnemonic::nop, {});
    conditional.condition = 1;
    overfull.operand_count = 7;
    Workbench bench;
    for (const Instruction& instruction :
         {conditional, overfull, make_instruction(Mnemonic{60000}, {}), make_instruction(Mnemonic::ret, {Operand{}}),
          make_instruction(Mnemonic::ret, {reg(Register{})}),
          make_instruction(Mnemonic::br, {reg(make_register(Bank::x, 32))}),
          make_instruction(Mnemonic::br, {reg(make_register(Bank::x, 65))}),
          make_instruction(Mnemonic::br, {reg(x0, Shape::s4)}), make_instruction(Mnemonic::br, {lane(reg(x0), 1)}),
          make_instruction(Mnemonic::ldr, {reg(x0), mem(w1)}), make_instruction(Mnemonic::ldr, {reg(x0), mem(x1, d2)}),
          make_instruction(Mnemonic::ldr, {reg(x0), mem(x1, x2, Shift::none, 3)}),
          make_instruction(Mnemonic::ld1, {list(v0, 257, Shape::s4), mem(x0)}),
          make_instruction(Mnemonic::dmb, {keyword(Pattern::vl1)}),
          make_instruction(Mnemonic::dmb, {keyword(KeywordSet::barrier, 16)})}) {
        EXPECT_FALSE(bench.encode(instruction)) << bench.print(instruction);
        EXPECT_EQ(bench.as.code().size(), 0u);
    }
}

TEST(AArch64Typed, AFixedAddressIsPrintedAsWhatItComesTo) {
    Workbench bench;
    bench.as.set_origin(0x40000ff0);
    EXPECT_EQ(bench.print(make_instruction(Mnemonic::bl, {imm(0x40000fe0)})), "bl .-16");
    EXPECT_EQ(bench.print(make_instruction(Mnemonic::adrp, {reg(x0), imm(0x40001000)})), ".inst 0xb0000000");
    EXPECT_EQ(bench.print(make_instruction(Mnemonic::add, {reg(x0), reg(x0), imm(lo12(0x40001234))})),
              ".inst 0x9108d000");
}

} // namespace
} // namespace tenon::aarch64
