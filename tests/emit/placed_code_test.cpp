#include "harness/harness.h"
#include "tenon/tenon.h"

namespace tenon::test {
namespace {

using enum Target;

const KnownSymbol outside[] = {{"far_away", 0x2000}, {"thumb_code", 0x2001}};

// The bytes, or the first message.
std::string placed(uint64_t address, std::string_view text, Target target, Dialect dialect = Dialect::gnu) {
    Result<std::vector<uint8_t>> code = assemble_at(address, text, {target, dialect}, outside);
    return code.diagnostics.empty() ? hex(std::string(code->begin(), code->end())) : code.diagnostics[0].text;
}

TEST(PlacedCode, ANumberOrASymbolInABranchIsAnAddressInEveryDialect) {
    const std::tuple<Target, std::string, std::string_view> calls[] = {
        {x86_64, "call ", "e8 fb 0f 00 00"},   {i386, "call ", "e8 fb 0f 00 00"},
        {aarch64, "bl ", "00 04 00 94"},       {aarch64, "cbz x0, ", "00 80 00 b4"},
        {aarch64, "adr x0, ", "00 80 00 10"},  {Target::arm, "bl ", "fe 03 00 eb"},
        {riscv32, "jal ", "ef 10 00 00"},      {riscv64, "jal ", "ef 10 00 00"},
        {Target::xtensa, "call0 ", "c5 ff 00"}};
    for (const auto& [target, call, bytes] : calls)
        for (Dialect dialect : {Dialect::gnu, Dialect::nasm, Dialect::fasm})
            for (const char* destination : {"0x2000", "far_away"})
                if (dialect != Dialect::fasm || target < riscv32) {
                    EXPECT_EQ(placed(0x1000, call + destination, target, dialect), bytes)
                        << target_name(target) << int(dialect);
                }
    EXPECT_EQ(placed(0xffffffff81000000, "call 0xffffffff81001000", x86_64), "e8 fb 0f 00 00");
    EXPECT_EQ(placed(0xc0001000, "loop 0xc0001010", i386), "e2 0e");
    EXPECT_EQ(placed(0x7c00, "bits 16\njmp short 0x7bf0", i386, Dialect::nasm), "eb ee");
    EXPECT_EQ(placed(0x1000, "bl thumb_code", Target::arm), "fe 03 00 fa");
}

TEST(PlacedCode, StartsAtItsAddressWhateverTheAlignment) {
    EXPECT_EQ(placed(0x1003, "a: .long a", i386), "03 10 00 00");
    EXPECT_EQ(placed(0x1003, "ret; .balign 2, 1; ret; .balign 8, 2; a: .long a", i386), "c3 c3 02 02 02 08 10 00 00");
    EXPECT_EQ(placed(0x1003, "dd $, $$", i386, Dialect::nasm), "03 10 00 00 03 10 00 00");
    EXPECT_EQ(placed(0x1006, "ret\nalign 8, db 2\ndd $", i386, Dialect::nasm), "c3 02 08 10 00 00");
    EXPECT_EQ(placed(0x1003, "dd $", i386, Dialect::fasm), "03 10 00 00");
    EXPECT_EQ(placed(0x1006, ".data; .balign 4; a: .long a", i386), "00 00 08 10 00 00");
    EXPECT_EQ(placed(0x1002, ".thumb; ldr r0, =0x12345679", Target::arm), "00 48 79 56 34 12");
    EXPECT_EQ(placed(0x1000, ".thumb; .balign 4; bx lr", Target::arm), "70 47");
    EXPECT_EQ(placed(0x1000, "", x86_64), "");
}

TEST(PlacedCode, ReadsEitherSyntaxAndPrefersItsOwnLabels) {
    EXPECT_EQ(placed(0, "mov eax, 1; ret", x86_64), "b8 01 00 00 00 c3");
    EXPECT_EQ(placed(0, "movl $1, %eax; ret", x86_64), "b8 01 00 00 00 c3");
    EXPECT_EQ(placed(0, ".globl far_away; far_away: jmp far_away", x86_64), "eb fe");
}

TEST(PlacedCode, RefusesWhatCannotRunThere) {
    for (Dialect dialect : {Dialect::gnu, Dialect::nasm, Dialect::fasm}) {
        EXPECT_TRUE(placed(0x1001, "nop\n  mvo eax, 1", x86_64, dialect).starts_with("<text>:2:")) << int(dialect);
        EXPECT_TRUE(placed(0x1001, "nop\ncall absent", x86_64, dialect).starts_with("<text>:2:6:")) << int(dialect);
        EXPECT_FALSE(assemble_at(0x7000'0000'0000, "call far_away", {x86_64, dialect}, outside));
        EXPECT_FALSE(assemble_at(0xffffffff, "nop\nnop", {i386, dialect}));
    }
    EXPECT_TRUE(says(placed(0x1002, "nop", aarch64), "cannot have instructions at 0x1002"));
    EXPECT_FALSE(assemble_at(0x1002, "nop", {Target::arm}));
    EXPECT_FALSE(assemble_at(0x1000, "loop 0x1100", {i386}));
    const KnownSymbol statement[] = {{"a]\nint3\n[extern b"}};
    EXPECT_FALSE(assemble_at(0, "nop", {x86_64, Dialect::nasm}, statement));
}

} // namespace
} // namespace tenon::test
