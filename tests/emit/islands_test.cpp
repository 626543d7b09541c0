// Where islands go. conventions_test.cpp runs code that has them.
#include "emitted.h"

#include "support/bits.h"
#include "tenon/aarch64.h"
#include "tenon/arm.h"
#include "tenon/riscv.h"

#include <algorithm>
#include <cstring>

namespace tenon::test {
namespace {

TEST(Islands, LeaveTypedCallsAlone) {
    Emitter code(Target::aarch64);
    Label done = code.label();
    code(aarch64::Mnemonic::tbz, aarch64::x0, 0, done);
    for (int i = 0; i < 9000; ++i)
        code(aarch64::Mnemonic::add, aarch64::x0, aarch64::x0, 1);
    code.bind(done);
    Object object = code.finish();
    std::vector<uint32_t> words(object.sections[1].size / 4);
    std::memcpy(words.data(), object.sections[1].bytes.data(), 4 * words.size());
    constexpr uint32_t add_one = 0x91000400, jump = 0x14000000;
    EXPECT_EQ(std::ranges::count(words, add_one), 9000);
    uint32_t stop = bits(words[0], 5, 14);
    EXPECT_EQ(words.at(stop - 1), jump + 2);
    EXPECT_EQ(words.at(stop), jump + words.size() - stop);
}

TEST(Islands, AreNotLaidWhereAllIsInReach) {
    Emitter code(Target::arm);
    code.function("f");
    code.emit("ldr r0, =0x12345678");
    for (int i = 0; i < 950; ++i)
        code.emit("nop");
    EXPECT_EQ(code.finish().sections[1].size, 4 + 4 * 950 + 4);
}

TEST(Islands, ServeAShortReachAmongManyLongOnes) {
    Emitter a32(Target::arm);
    for (int i = 0; i < 300; ++i)
        a32.load_constant(arm::r0, 0x12345678 + i);
    a32.load_constant(arm::d(0), 1.234);
    EXPECT_NO_THROW(a32.finish());

    Emitter wide(Target::aarch64);
    std::vector<Label> labels;
    for (int i = 0; i < 9000; ++i)
        wide.emit("cbz x0, %", labels.emplace_back(wide.label()));
    wide.emit("tbz x0, #0, %", labels.emplace_back(wide.label()));
    for (int i = 0; i < 9000; ++i)
        wide.emit("nop");
    for (Label label : labels)
        wide.bind(label);
    EXPECT_NO_THROW(wide.finish());
}

TEST(Islands, ComeBetweenJumpTables) {
    Emitter code(Target::arm);
    Label start = code.label();
    code.bind(start);
    code.load_constant(arm::r0, 0x12345678);
    for (int i = 0; i < 3; ++i)
        code.jump_table(arm::r1, std::vector(400, start));
    EXPECT_NO_THROW(code.finish());
}

TEST(Islands, StayOutOfItBlocks) {
    for (int shift = 0; shift < 5; ++shift) {
        Emitter code(Target::arm, {.machine_flags = {"-mthumb"}, .text = TextKind::gnu});
        code.emit("vldr d0, =0x123456789");
        for (int i = 0; i < shift; ++i)
            code.emit("nop");
        for (int i = 0; i < 150; ++i) {
            code.emit("itttt eq");
            for (int j = 0; j < 4; ++j)
                code(Opcode(arm::Mnemonic::mov).when(arm::eq), arm::r0, arm::r1);
        }
        code.finish();
        size_t island = code.text().find("\tb ");
        ASSERT_NE(island, std::string::npos);
        EXPECT_EQ(code.text().find("itttt", island), code.text().find(":\n\t", island) + 3);
    }
}

TEST(Islands, RiscvNeedsASpareRegisterToGoFarBack) {
    for (Register spare : {Register(), Register(riscv::t6)}) {
        Emitter code(Target::riscv64, {.spare = spare});
        code.function("_start");
        code.emit(".top: nop; .skip 1100000; nop; bnez a0, .top");
        Object object = code.finish();
        EXPECT_EQ(bool(link({&object, 1})), bool(spare));
    }
}

TEST(Islands, StayOutOfCodeThatCountsBytes) {
    auto load_and_pad = [](Emitter& code) {
        code.emit("ldr r0, =0x12345678");
        for (int i = 0; i < 1100; ++i)
            code.emit("nop");
    };
    Emitter before(Target::arm), after(Target::arm);
    before.emit("beq %", 8);
    load_and_pad(before);
    EXPECT_THROW(before.finish(), Failure);

    load_and_pad(after);
    EXPECT_REFUSED(after.emit("beq %", -8), "counts bytes");
    EXPECT_REFUSED(after.emit_text("add pc, pc, r0"), "counts bytes");
    after.keep_together(12);
    after.emit("beq %; nop; nop", 8);
    EXPECT_TRUE(code_of(after).ends_with("00 00 00 0a 00 f0 20 e3 00 f0 20 e3"));
}

} // namespace
} // namespace tenon::test
