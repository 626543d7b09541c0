// What the emitter's tests share.
#pragma once

#include "harness/harness.h"
#include "tenon/emitter.h"
#include "tenon/tenon.h"

namespace tenon::test {

using TextKind = EmitterOptions::Text;

inline std::string as_text(std::span<const uint8_t> bytes) { return {bytes.begin(), bytes.end()}; }

inline std::string code_of(Emitter& code) { return hex(as_text(code.finish().sections[1].bytes)); }

template <typename Work>
std::string failure_of_call(Work work) {
    try {
        work();
    } catch (const Failure& failure) {
        return failure.what();
    }
    return "no failure";
}

#define EXPECT_REFUSED(call, words) EXPECT_PRED_FORMAT2(testing::IsSubstring, words, failure_of_call([&] { call; }))

/// tenon makes the same file of the emitter's text, and GNU as the same object.
inline void expect_text_gives(const Object& object, const Emitter& code) {
    Scratch folder;
    std::string direct = folder.write("direct.o", as_text(to_elf(object)));
    Result<Object> assembled = assemble(code.text(), {code.target()});
    ASSERT_TRUE(assembled) << assembled.diagnostics[0].text;
    std::string again = folder.write("again.o", as_text(to_elf(*assembled)));
    EXPECT_TRUE(folder.read(direct) == folder.read(again)) << object_difference(direct, again);
    if (code.target() == Target::xtensa) // There GNU as lays code out in its own way.
        return;
    folder.check(gnu_tool(code.target(), "as") + Words{folder.write("a.s", code.text()), "-o", "gnu.o"});
    EXPECT_EQ(object_difference(folder.path("gnu.o"), direct), "");
}

} // namespace tenon::test
