// A literal template does what the same text does, whatever shortcuts it takes.
#include "tenon/aarch64.h"
#include "tenon/emitter.h"
#include "tenon/x86.h"

#include <gtest/gtest.h>

namespace tenon {
namespace {

std::vector<uint8_t> code_of(Emitter& code) {
    Object object = code.finish();
    return {object.sections[1].bytes.begin(), object.sections[1].bytes.end()};
}

TEST(TemplateBytes, TakeARegisterWhateverTheFirstUseWas) {
    for (EmitterOptions::Text text : {EmitterOptions::Text::none, EmitterOptions::Text::intel}) {
        Emitter code(Target::x86_64, {.text = text}), expected(Target::x86_64, {.text = text});
        for (Register second : {x86::rbx, x86::rsp, x86::r12}) {
            code.emit("inc eax; mov rdx, [% + %]; inc ecx", x86::rax, second);
            expected.emit_text("inc eax; mov rdx, [% + %]; inc ecx", x86::rax, second);
        }
        EXPECT_EQ(code_of(code), code_of(expected));
        if (text != EmitterOptions::Text::none) {
            EXPECT_EQ(code.text(), expected.text());
        }
    }
}

TEST(TemplateBytes, FollowTheProcessorAndTheMode) {
    Emitter narrow(Target::x86_64);
    narrow.emit("inc %; .code32; inc %", x86::eax, x86::eax);
    EXPECT_EQ(code_of(narrow), (std::vector<uint8_t>{0xff, 0xc0, 0x40}));

    Emitter all(Target::aarch64), old(Target::aarch64, {.machine_flags = {"-march=armv8-a"}});
    all.emit("crc32w w0, w0, %", aarch64::w1);
    EXPECT_THROW(old.emit("crc32w w0, w0, %", aarch64::w1), Failure);
}

TEST(TemplateBytes, AreTakenBackWhenALaterStatementFails) {
    Emitter code(Target::aarch64);
    EXPECT_THROW(code.emit("add x0, x0, #%; add x1, x1, #%", 1, 4097), Failure);
    code.emit("add x0, x0, #%; add x1, x1, #%", -1, 4096);
    EXPECT_EQ(code_of(code), (std::vector<uint8_t>{0x00, 0x04, 0x00, 0xd1, 0x21, 0x04, 0x40, 0x91}));
}

} // namespace
} // namespace tenon
