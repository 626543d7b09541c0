// What GNU as 2.40 is too old for. The tables are compared with llvm-mc. Bytes and attributes that are spelt out here
// are those of GNU as 2.45.
#include "arch/riscv/architecture.h"
#include "arch/riscv/names.h"
#include "harness/lines.h"
#include "harness/random.h"
#include "newer.h"

namespace tenon::riscv {
namespace {

using namespace test;

std::string text_of(const Instruction& instruction) {
    std::string text(Isa::mnemonics[instruction.mnemonic].name);
    for (const Operand& operand : isa::operands_of(instruction)) {
        text += &operand == instruction.operands ? " " : ", ";
        if (operand.kind == OperandKind::keyword)
            append_keyword(text, Keyword(operand.shape), operand.value.constant);
        else if (operand.index)
            append_register(text, operand.index);
        else if (operand.kind == OperandKind::immediate || operand.value.constant)
            text += std::to_string(operand.value.constant);
        if (operand.reg) {
            text.append(operand.kind == OperandKind::memory, '(');
            append_register(text, operand.reg);
            text.append(operand.kind == OperandKind::memory, ')');
        }
    }
    return text;
}

// LLVM refuses some overlaps, with the mask too.
bool has_separate_vectors(const Instruction& instruction) {
    uint64_t used = 1;
    return std::ranges::none_of(isa::operands_of(instruction), [&](const Operand& operand) {
        return operand.reg.bank == v_bank &&
               std::exchange(used, used | 1ull << operand.reg.number) >> operand.reg.number & 1;
    });
}

/// Extensions that can be combined, of those that GNU as 2.40 lacks or has only some of.
struct Newer {
    std::string name;
    Target target;
    /// LLVM 19 calls some of them experimental.
    Words extensions, experimental;

    std::string architecture() const {
        return (is_64_bit(target) ? "rv64g_" : "rv32g_") + joined(extensions + experimental, "_");
    }
};
void PrintTo(const Newer& newer, std::ostream* out) { *out << newer.name; }

const Words ratified = {"zca",   "zcb",   "zcmp",   "zcmt",      "zcmop", "zba",  "zbb",  "zfa",   "zfh",   "zfbfmin",
                        "zimop", "zabha", "zicond", "zihintntl", "v",     "zvbb", "zvbc", "zvkng", "zvksg", "zvfbfwma"};
const Words not_yet_in_llvm = {"zacas", "zicfiss", "zicfilp"};

class RiscvNewerForms : public testing::TestWithParam<Newer> {};
INSTANTIATE_TEST_SUITE_P(
    , RiscvNewerForms,
    testing::Values(
        Newer{"rv64", Target::riscv64, ratified, not_yet_in_llvm},
        Newer{"rv32", Target::riscv32, ratified, not_yet_in_llvm},
        Newer{"thead",
              Target::riscv64,
              {"xtheadba", "xtheadbb", "xtheadbs", "xtheadcmo", "xtheadcondmov", "xtheadfmemidx", "xtheadmac",
               "xtheadmemidx", "xtheadmempair", "xtheadsync", "xtheadvdot", "xventanacondops"}},
        Newer{"sifive", Target::riscv64, {"xsfvcp", "xsfvqmaccdod", "xsfvqmaccqoq", "xsfvfnrclipxfqf", "xsfcease"}},
        Newer{"corev", Target::riscv32, {"xcvalu", "xcvbitmanip", "xcvelw", "xcvmac", "xcvmem", "xcvsimd"}}),
    [](const auto& info) { return info.param.name; });

// The lines come from random bits, through the printer's names for the operands.
TEST_P(RiscvNewerForms, MatchLlvmAndSurvivePrinting) {
    const Newer& newer = GetParam();
    const Context context{{Architecture(newer.architecture(), Edition::v20191213, {}).features()}};
    Random random;
    Words lines;
    for (const Form& form : Isa::all_forms()) {
        const FeatureSet& needs = Isa::needs[form.needs];
        if (!(context.features | feature::compress).has_all(needs) ||
            !needs.has_any(newer_extensions | groups::classic_thead) || form.details.expansion != Expansion::none ||
            needs.has_any(feature::zihintntl))
            continue;
        for (unsigned found = 0, tries = 0; found < 3; ++tries) {
            ASSERT_LT(tries, 10000u) << Isa::mnemonics[form.mnemonic()].name;
            Instruction instruction = isa::unpack<Isa>(form, random.word());
            if (Match match;
                isa::try_form<Isa>(form, isa::operands_of(instruction), context, match).misfit == isa::Misfit::none &&
                has_separate_vectors(instruction))
                lines.push_back(text_of(instruction)), ++found;
        }
    }
    Scratch scratch;
    scratch.write("in.s", ".option arch, " + newer.architecture() + "\n" + joined(lines));
    // LLVM 19 spells a few otherwise, and has another default for a conversion that is always exact.
    for (std::string& line : lines)
        if (line.starts_with("cv.sle") && line[6] != 't')
            line.insert(6, "t");
        else if (line.starts_with("c.sext.w"))
            line.replace(2, 6, "addiw") += ", 0";
        else if (line.starts_with("fcvt.s.bf16"))
            line += ", rne";
    scratch.write("llvm.s", joined(lines));
    std::string target(target_name(newer.target));
    std::string attributes = "-mattr=+" + joined(newer.extensions, ",+") + "m,+a,+d";
    for (const std::string& extension : newer.experimental)
        attributes += ",+experimental-" + extension;
    scratch.check({"llvm-mc-19", "-triple=" + target, "-filetype=obj", "llvm.s", "-o", "llvm.o", attributes});
    scratch.check({"tenon", "--target", target, "-S", "in.s", "-o", "printed.s"});
    std::string expected = section_bytes(scratch.path("llvm.o"), ".text");
    ASSERT_GT(lines.size(), 100u);
    for (const char* source : {"in.s", "printed.s"}) {
        scratch.check(tenon_as(newer.target) + Words{source, "-o", "ours.o"});
        std::string ours = section_bytes(scratch.path("ours.o"), ".text").substr(0, expected.size());
        size_t at = std::ranges::mismatch(ours, expected).in1 - ours.begin();
        EXPECT_EQ(hex(ours.substr(at & ~1, 8)), hex(expected.substr(at & ~1, 8))) << source << " at " << at;
    }
}

class RiscvNewer : public testing::Test {
protected:
    std::string code(const std::string& architecture, const std::string& source) {
        scratch_.check({"tenon", "as", "--target", "riscv64", "-march=" + architecture, "-misa-spec=20191213",
                        scratch_.write("in.s", source), "-o", "ours.o"});
        return hex(section_bytes(scratch_.path("ours.o"), ".text"));
    }
    std::string attribute(const std::string& architecture, const std::string& source = "") {
        code(architecture, source + "\nnop\n");
        std::string bytes = section_bytes(scratch_.path("ours.o"), ".riscv.attributes");
        return bytes.c_str() + bytes.find("rv");
    }

    Scratch scratch_;
};

TEST_F(RiscvNewer, WhatLlvmLacksTooHasTheBytesOfGnuAs) {
    const std::tuple<const char*, const char*, const char*> cases[] = {
        {"rv64ic_zihintntl", "ntl.p1; ntl.all; c.ntl.pall; c.ntl.s1", "0a 90 16 90 0e 90 12 90"},
        {"rv64g_xtheadvector",
         "th.vsetvli a0, a1, e32, m4, d2; csrr a0, th.vl; th.vlsseg3hu.v v4, (a0), a1, v0.t; th.vsuxw.v v4, (a0), v8",
         "57 f5 a5 02 73 25 00 c2 07 52 b5 48 27 62 85 1e"},
        {"rv64g_xtheadvector",
         "th.vaadd.vi v1, v2, -1; th.vwsmaccus.vx v2, a0, v4; th.vfncvt.f.f.v v1, v2; th.vadc.vim v1, v2, 3, v0",
         "d7 b0 2f 92 57 41 45 fe d7 10 2a 8a d7 b0 21 42"},
        {"rv64g_xtheadvector", "th.vmsge.vx v1, v2, a0; th.vmsgeu.vx v1, v2, a0, v0.t, v3",
         "d7 40 25 6e d7 a0 10 76 d7 41 25 6a d7 a1 01 62 d7 20 10 62 d7 a0 30 6a"},
        {"rv64g_xtheadvector_xtheadzvamo", "th.vamoaddw.v zero, v2, (a0), v3; th.vamomaxud.v v1, v2, (a0), v1, v0.t",
         "af 61 25 02 af 70 25 e4"},
        {"rv32i_zicsr", "csrr a0, medelegh; csrr a0, hedelegh", "73 25 20 31 73 25 20 61"},
        {"rv64i_zcb", ".balign 4; nop; nop", "01 00 01 00 01 00 01 00"},
        {"rv32i_zilsd", "ld a0, 8(a1); sd t1, -8(sp)", "03 b5 85 00 23 3c 61 fe"},
        {"rv32i_zclsd", "ld a0, 8(a1); sd s0, 16(a1); ld t1, 8(sp); sd zero, 8(sp)", "88 65 80 e9 22 63 02 e4"},
        {"rv64i_smrnmi_smctr", "mnret; sctrclr; csrr a0, mnstatus; csrr a0, mireg4; csrr a0, vsireg3; csrr a0, jvt",
         "73 00 20 70 73 00 40 10 73 25 40 74 73 25 50 35 73 25 30 25 73 25 70 01"},
        {"rv64gq_zfa", "fli.q fa0, 0x1p-16; fmvh.x.q a0, fa1; fmvp.q.x fa0, a1, a2; fround.q fa0, fa1",
         "53 05 11 f6 53 85 15 e6 53 85 c5 b6 53 f5 45 46"},
        {"rv64i_zicfilp", "tail far", "97 03 00 00 67 80 03 00"},
        {"rv32g_xtheadfmv_xtheadint", "th.fmv.hw.x fa0, a1; th.fmv.x.hw a0, fa1; th.ipush; th.ipop",
         "0b 95 05 a0 0b 95 05 c0 0b 00 40 00 0b 00 50 00"},
        {"rv32i_xcvbi", "cv.beqimm a0, -16, .; cv.bneimm a1, 15, . - 4", "0b 60 05 01 8b fe f5 fe"},
        {"rv64i_xmipslsp",
         "mips.ldp a0, a1, 72(a2); mips.lwp a0, a1, 68(a2); mips.sdp a0, a1, 72(a2); mips.swp a0, a1, 68(a2)",
         "0b 45 86 5c 0b 45 56 5c 0b 54 a6 5c 8b 52 a6 5c"},
        {"rv64i_xmipscbop_xmipscmov_xmipsexectl",
         "mips.pref 3, 257(a0); mips.ccmov a0, a1, a2, a3; mips.ehb; mips.ihb; mips.pause",
         "8b 01 15 10 0b 35 b6 6e 13 10 30 00 13 10 10 00 13 10 50 00"},
    };
    for (auto [architecture, source, bytes] : cases)
        EXPECT_EQ(code(architecture, source), bytes) << source;
}

TEST_F(RiscvNewer, ArchitecturesAreSpeltAsByTheGnuAsThatHasThem) {
    const std::pair<const char*, const char*> cases[] = {
        {"rv32imac", "rv32i2p1_m2p0_a2p1_c2p0_zmmul1p0"},
        {"rv32imac_zcb", "rv32i2p1_m2p0_a2p1_c2p0_zmmul1p0_zaamo1p0_zalrsc1p0_zca1p0_zcb1p0"},
        {"rv32if_zce", "rv32i2p1_f2p2_zicsr2p0_zca1p0_zcb1p0_zce1p0_zcf1p0_zcmp1p0_zcmt1p0"},
        {"rvi20u32_zabha", "rv32i2p1_zaamo1p0_zabha1p0"},
        {"rva23u64_zfh",
         "rv64i2p1_m2p0_a2p1_f2p2_d2p2_c2p0_b1p0_v1p0_zic64b1p0_zicbom1p0_zicbop1p0_zicboz1p0_ziccamoa1p0_ziccif1p0_"
         "zicclsm1p0_ziccrse1p0_zicntr2p0_zicond1p0_zicsr2p0_zihintntl1p0_zihintpause2p0_zihpm2p0_zimop1p0_zmmul1p0_"
         "za64rs1p0_zaamo1p0_zalrsc1p0_zawrs1p0_zfa1p0_zfh1p0_zfhmin1p0_zca1p0_zcb1p0_zcd1p0_zcmop1p0_zba1p0_zbb1p0_"
         "zbs1p0_zkt1p0_zvbb1p0_zve32f1p0_zve32x1p0_zve64d1p0_zve64f1p0_zve64x1p0_zvfhmin1p0_zvkb1p0_zvkt1p0_"
         "zvl128b1p0_zvl32b1p0_zvl64b1p0_supm1p0"},
        {"rv64i_zvksc_zvfh_sha_xsfvcp",
         "rv64i2p1_f2p2_h1p0_zicsr2p0_zfhmin1p0_zvbc1p0_zve32f1p0_zve32x1p0_zvfh1p0_zvfhmin1p0_zvkb1p0_zvks1p0_"
         "zvksc1p0_zvksed1p0_zvksh1p0_zvkt1p0_zvl32b1p0_sha1p0_shcounterenw1p0_shgatpa1p0_shtvala1p0_shvsatpa1p0_"
         "shvstvala1p0_shvstvecd1p0_ssstateen1p0_xsfvcp1p0"},
    };
    for (auto [given, spelt] : cases)
        EXPECT_EQ(attribute(given), spelt);
    EXPECT_EQ(attribute("rv64ic_zcb", ".option norvc"), "rv64i2p1");
}

TEST_F(RiscvNewer, TheLinkerFollowsDistancesInLeb128AndThreadLocalDescriptors) {
    code("rv64gc", R"(
        .globl _start
_start: call near
one:    .skip 130
near:   auipc a0, %tlsdesc_hi(own)
        ld t0, %tlsdesc_load_lo(near)(a0)
        addi a0, a0, %tlsdesc_add_lo(near)
        jalr t0, t0, %tlsdesc_call(near)
        .section .tdata, "awT"
        .skip 24
own:    .word 1
        .data
        .uleb128 one - _start, near - one, near - _start + 1, one - _start
)");
    scratch_.check({"tenon", "ld", "ours.o", "-o", "program"});
    EXPECT_EQ(hex(section_bytes(scratch_.path("program"), ".data")), "04 82 01 87 01 04");
    // The last of the four becomes `addi a0, a0, 24`.
    EXPECT_NE(hex(section_bytes(scratch_.path("program"), ".text")).find("13 05 85 01"), std::string::npos);
}

TEST_F(RiscvNewer, OtherDialectsTakeTheNewOperands) {
    scratch_.write("in.asm",
                   "fli.s fa0, 0.5\ncv.lb a0, a2(a1)\nc.not a0\n.option arch, rv32i_zcmp\ncm.push {ra, s0-s1}, -16\n");
    scratch_.check({"tenon", "--target", "riscv32", "in.asm", "-o", "ours.bin"});
    EXPECT_EQ(hex(scratch_.read("ours.bin").substr(0, 12)), "53 05 16 f0 2b b5 c5 08 75 9d 62 b8");
}

TEST(RiscvNewerOperands, AreMadeFromPlainValues) {
    for (unsigned index = 0; index < std::size(float_constants); ++index)
        EXPECT_EQ(float_constant(float_constants[index]).value.constant, index == 1 ? 32 : index);
    EXPECT_EQ(text_of({.mnemonic = uint16_t(Mnemonic::cm_pop), .operand_count = 1, .operands = {saved_registers(12)}}),
              "cm.pop {ra, s0-s11}");
}

TEST(RiscvNewerErrors, SayWhatIsWrong) {
    const std::pair<const char*, const char*> cases[] = {
        {"fli.s fa0, 0.3", "one of the 32 constants"},
        {"fli.s fa0, 0", "one of the 32 constants"},
        {"fli.s fa0, x", "a floating-point number"},
        {"fcvtmod.w.d a0, fa0, rne", "must be `rtz`"},
        {"cm.push {ra, s0-s10}, -48", "N is 1 to 9 or 11"},
        {"cm.push {ra, s1}, -16", "N is 1 to 9 or 11"},
        {"cm.push {s0}, -16", "N is 1 to 9 or 11"},
        {"cm.push {x1, x8-x18}, -16", "registers other than"},
        {"cm.push {ra, a0}, -16", "one of `s0` to `s11`"},
        {"cm.push {ra, s0-s3}, -16", "between -80 and -32, not -16"},
        {"cm.pop {ra}, 24", "a multiple of 16 between 16 and 64"},
        {"cm.mvsa01 s1, s1", "this register twice"},
        {"cm.mva01s s1, s8", "one of `s0` to `s7`"},
        {"amocas.d a1, a2, (a0)", "an even-numbered register"},
        {"ld a1, 0(a0)", "an even-numbered register"},
        {"sspush a0", "`ra` or `t0`"},
        {"th.lwia a0, (a0), 1, 1", "this register twice"},
        {"vror.vi v1, v2, 1", "needs the `zvkb` extension"},
        {"c.fld fa0, 0(a0)", "needs the `c` extension"},
        {".option arch, +c", "cannot be combined with `zcd`"},
        {".option arch, rva24u64", "unknown profile"},
        {".option arch, rv32e_zcmp\ncm.pop {ra, s0-s2}, 16", "this is x18"},
    };
    for (const auto& [source, message] : cases)
        EXPECT_TRUE(
            refuses(Target::riscv32, source, message, {"-march=rv32g_zfa_zcmp_zacas_zilsd_zicfiss_xtheadmemidx"}));
}

} // namespace
} // namespace tenon::riscv
