// What Debian's GNU as is too old to judge.
#include "arch/aarch64/walk.h"
#include "arch/statements.h"
#include "harness/lines.h"
#include "tenon/aarch64.h"
#include "tenon/emitter.h"

namespace tenon::aarch64 {
namespace {

using namespace test;

std::string section_from(const std::string& source, const std::string& name, const std::string& file = "in.s") {
    Scratch scratch;
    scratch.write(file, source);
    scratch.check({"tenon", "--target", "aarch64", "-c", file, "-o", "out.o"});
    return section_bytes(scratch.path("out.o"), name);
}

TEST(AArch64Later, EachLineGivesTheWordBesideIt) {
    std::string source;
    Words expected = lines_in(contents_of(source_path("tests/arch/aarch64/later_words.txt")));
    std::erase_if(expected, [](const std::string& line) { return line.starts_with('#'); });
    for (const std::string& line : expected)
        source += line.substr(9) + "\n";
    std::string bytes = section_from(source, ".text");
    ASSERT_GT(expected.size(), 100u);
    ASSERT_EQ(bytes.size(), 4 * expected.size());
    for (size_t i = 0; i < expected.size(); ++i)
        EXPECT_EQ(fmt::format("{:08x}", load<uint32_t>(&bytes[4 * i])), expected[i].substr(0, 8)) << expected[i];
}

TEST(AArch64Later, EveryDialectReadsTheOperands) {
    const std::string lines =
        "smlall za.s[w9, 4:7, vgx2], {z2.b-z3.b}, z4.b[5]\nzero {za1.s, za0.d}\nzero {}\n"
        "ld1w {za2v.s[w13, 1]}, p3/z, [x0]\nst1h {z1.h, z9.h}, pn9, [x2]\nmovt zt0[2, mul vl], z3\n";
    std::string words = section_from(lines, ".text");
    EXPECT_EQ(words.size(), 24u);
    EXPECT_EQ(section_from(lines, ".text", "in.asm"), words);
    EXPECT_EQ(section_from("format ELF64\nsection '.text' executable\n" + lines, ".text", "in.fasm"), words);
    EXPECT_TRUE(survives_printing(Target::aarch64, "zero {za0.d}\n"));
}

TEST(AArch64Later, TheNewNamesAreStillSymbols) {
    EXPECT_EQ(section_from("format ELF64\nsection '.text' executable\nz1 = 8\nmov x0, z1\nadd x0, x0, z1 + 1\nz2: ldr "
                           "x0, [z2]\nldr w0, z2\nb z2\n",
                           ".text", "in.fasm"),
              section_from("mov x0, 8; add x0, x0, 9; 1: ldr x0, 1b; ldr w0, 1b; b 1b", ".text"));
    EXPECT_TRUE(same_lines_as_gnu({Target::aarch64, ".arch armv9-a\nza = 8; pn1 = 3; zt0 = 16; za1h = 2; za.s = 1"},
                                  {"mov x0, za", "mov w0, za.s", "mov z0.b, pn1", "mov z0.b, p0/m, za1h",
                                   "ldr x0, [x1, zt0]", "pn8: ldr q0, pn8"}));
    EXPECT_EQ(section_from("section .data\nzero dd 7\nzip\ndd zip - zero\n", ".data", "in.asm"),
              std::string("\7\0\0\0\4\0\0\0", 8));
    EXPECT_EQ(section_from("format ELF64\nsection '.data'\nzero db 7\ncast db cast - zero\n", ".data", "in.fasm"),
              "\7\1");
}

TEST(AArch64Later, OffsetsAndLabelsMayComeLater) {
    EXPECT_EQ(section_from("sum .req za1\nback: cbgt w1, #n, on; zero za.d[w8, n:n+1]; addha sum.s, p0/m, p0/m, z0.s\n"
                           "on: retaasppc back; n = 2",
                           ".text"),
              section_from(".inst 0x75010061, 0xc00c8001, 0xc0900001, 0x5500007f", ".text"));
}

TEST(AArch64Later, MessagesSayWhatWouldFit) {
    constexpr std::pair<std::string_view, std::string_view> cases[] = {
        {".arch armv9-a+sme; zero {zt0}", "`sme2` extension"},
        {"fmla za.s[w12, 0], {z0.s-z1.s}, z0.s", "from `[w8, 0, vgx2]` to `[w11, 7, vgx2]`"},
        {"zero za.d[w8, 0]", "vgx2"},
        {"zero za.d[w8, 0:2]", "two or four offsets"},
        {"zero {za4.s}", "za0.s to za3.s"},
        {"mov za4h.s[w12, 0], p0/m, z0.s", "numbered at most 3"},
        {"ldr za[w12, 1], [x0, #2, mul vl]", "the offset of operand 1"},
        {"frintn {z1.s-z4.s}, {z0.s-z3.s}", "every fourth one of z0 to z28"},
        {"ld1b {z8.b, z16.b}, pn8/z, [x0]", "one of z0 to z7 or z16 to z23"},
        {"ld1b {z0.b, z4.b}, pn8/z, [x0]", "two that are 8 apart"},
        {"ld2b {z0.b, z8.b}, p0/z, [x0]", "operand 1 of `ld2b` must be"},
        {"ptrue pn7.b", "one of pn8 to pn15"},
        {"addha z0.s, p0/m, p0/m, z0.s", "must be zaN.s or zaN.d"},
        {"mrrs x0, x1, sctlr_el1", "of 128 bits"},
        {"prfm ir, [x0, x1]", "operand 1 of `prfm` must be"},
        {"cbeq x0, x1, elsewhere", "elsewhere"},
        {"cbeq x0, x1, far; .skip 1020; far:", "out of range"},
        {"retaasppc on; on:", "out of range"},
        {".aeabi_attribute 1, 1", "needs an `.aeabi_subsection`"},
        {".aeabi_subsection a, optional, ntbs; .aeabi_subsection a, required, ntbs", "declared otherwise"},
        {".aeabi_subsection a, optional, uleb128; .aeabi_attribute 1, 1; .aeabi_attribute 1, 2", "another value"},
    };
    for (auto [source, message] : cases)
        EXPECT_TRUE(refuses(Target::aarch64, ".arch all\n" + std::string(source), message)) << source;
}

TEST(AArch64Later, PrintedTextEnablesAnExtensionWhereItIsFirstUsed) {
    Scratch scratch;
    scratch.write("in.s", "mrs x0, fpmr\nzero {zt0}\nzero {zt0}\ncbeq x0, #n, .\ndc civaps, x0\nat s1e2a, x3\nn = 1\n");
    scratch.check({"tenon", "--target", "aarch64", "-S", "in.s", "-o", "out.s"});
    std::string text = scratch.read("out.s");
    EXPECT_NE(text.find("s3_3_c4_c4_2\n\t.arch_extension sme2\n\tzero {zt0}\n\tzero"), text.npos) << text;
    scratch.check(tenon_as(Target::aarch64) + Words{"out.s", "-o", "out.o"});
    EXPECT_EQ(section_bytes(scratch.path("out.o"), ".text"), section_from(scratch.read("in.s"), ".text"));
}

TEST(AArch64Later, BuildersGiveTheWordsOfTheirText) {
    using namespace sme;
    Workbench bench;
    Operand counter = reg(pn(8), Shape::zeroing), column = braced(slice(reg(columns(1), Shape::h), w13, 2));
    EXPECT_EQ(bench.encode(make_instruction(Mnemonic::ld1b, {strided(z1, 4, Shape::b), counter, mem(x0)})), 0xa1408001);
    EXPECT_EQ(bench.encode(make_instruction(Mnemonic::st1h, {column, reg(p0), mem(x0)})), 0xe07fa00a);
    EXPECT_EQ(bench.encode(make_instruction(Mnemonic::zero, {slice(reg(za, Shape::d), w9, 2, 2, 4)})), 0xc00da001);
    EXPECT_EQ(bench.encode(make_instruction(Mnemonic::zero, {tiles(5)})), 0xc0080005);
    EXPECT_EQ(bench.encode(make_instruction(Mnemonic::movt, {zt0_vl(1), reg(z0)})), 0xc04f13e0);
    EXPECT_EQ(bench.encode(make_instruction(Mnemonic::zero, {braced(reg(make_register(Bank::zt, 1)))})), std::nullopt);
}

TEST(AArch64Later, TemplatesTakeArgumentsInSlicesAndGroups) {
    Emitter code(Target::aarch64);
    std::string text;
    for (uint8_t i = 0; i < 3; ++i) {
        Register selector = make_register(Bank::w, 9 + i), vector = make_register(Bank::z, 2 * i);
        code.emit("fmla za.s[%, %], {z0.s-z1.s}, %.s; zero za.d[w8, %:%]", selector, i, vector, 2 * i, 2 * i + 1);
        code.emit("addha %.s, p0/m, p0/m, z1.s; ld1b %, %/z, [x0]", sme::tile(i), strided(vector, 2, Shape::b),
                  sme::pn(8 + i));
        append(text, "fmla za.s[w{0}, {1}], {{z0.s-z1.s}}, z{2}.s; zero za.d[w8, {2}:{2}+1]\n", 9 + i, i, 2 * i);
        append(text, "addha za{}.s, p0/m, p0/m, z1.s; ld1b {{z{}.b, z{}.b}}, pn{}/z, [x0]\n", i, 2 * i, 2 * i + 8,
               8 + i);
    }
    EXPECT_THROW(code.emit("zero za.d[w8, %:%]", 0, 2), Failure);
    Object object = code.finish();
    EXPECT_EQ(std::string(object.sections[1].bytes.begin(), object.sections[1].bytes.end()),
              section_from(text, ".text"));
}

TEST(AArch64Later, BuildAttributesAreWrittenAndNotLinked) {
    using namespace std::string_literals;
    const std::string source =
        ".aeabi_subsection aeabi_feature_and_bits, optional, ULEB128\n.aeabi_attribute Tag_Feature_GCS, 1\n"
        ".aeabi_subsection mine, required, ntbs\n.aeabi_attribute 200, \"x\"\n"
        ".aeabi_subsection aeabi_feature_and_bits\n.aeabi_attribute 0, 1\n.aeabi_attribute 2, 1\n.globl "
        "_start\n_start: ret\n";
    EXPECT_EQ(section_from(source, ".ARM.attributes"),
              "A\x21\0\0\0aeabi_feature_and_bits\0\1\0\2\1\0\1\x0f\0\0\0mine\0\0\1\xc8\1x\0"s);
    Scratch scratch;
    scratch.write("in.s", source);
    scratch.check({"tenon", "--target", "aarch64", "in.s", "-o", "out"});
    EXPECT_EQ(scratch.read("out").find("aeabi"), std::string::npos);
}

TEST(AArch64Later, UnwindTablesTellOfTagsAndOfSigningWithThePlace) {
    const std::string start = ".cfi_startproc\n.cfi_mte_tagged_frame\nnop\n", end = "\n.cfi_endproc\n";
    std::string table = section_from(start + ".cfi_negate_ra_state_with_pc; .cfi_offset vg, -16" + end, ".eh_frame");
    EXPECT_EQ(table.substr(9, 4), std::string("zRG\0", 4));
    EXPECT_EQ(table, section_from(start + ".cfi_escape 0x2c; .cfi_offset 46, -16" + end, ".eh_frame"));
}

} // namespace
} // namespace tenon::aarch64
