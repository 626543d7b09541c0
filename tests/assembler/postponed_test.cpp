// Instructions that wait for a number which is defined after them.
#include "harness/harness.h"

#include "arch/targets.h"
#include "assembler/assembler.h"
#include "dialect/dialect.h"

namespace tenon::test {
namespace {

class Postponed : public testing::TestWithParam<Target> {
protected:
    /// Reads `count` additions of numbers that go round.
    void read_additions(Assembler& as, unsigned count, bool number_comes_first) {
        std::string source = fmt::format("n = 0\n.rept {0}\nadd {1}, {1}, #base + n % 251\nn = n + 1\n.endr\n", count,
                                         GetParam() == Target::arm ? "r0" : "x0");
        source.insert(number_comes_first ? 0 : source.size(), "base = 2\n");
        gnu::assemble(as, diagnostics.sources.add("", source), {});
    }

    Diagnostics diagnostics;
    Assembler late{{GetParam()}, encoder_factory(GetParam()), diagnostics};
};

TEST_P(Postponed, EachGetsItsOwnBytesPastSixteenBitsOfThem) {
    constexpr unsigned count = 66000;
    Assembler early({GetParam()}, encoder_factory(GetParam()), diagnostics);
    read_additions(early, count, true);
    read_additions(late, count, false);
    SectionId text = late.current_section();
    ASSERT_EQ(late.fixups(text).size(), count);
    Object expected = early.finish(), found = late.finish();
    ASSERT_EQ(diagnostics.error_count(), 0u);
    ASSERT_EQ(found.sections[text].bytes.size(), 4 * count);
    EXPECT_TRUE(std::ranges::equal(found.sections[text].bytes, expected.sections[text].bytes));
}

TEST_P(Postponed, OneThatIsOverwrittenIsAnError) {
    struct : Observer {
    } watcher; // It turns off the check of shortcuts, whose second run would lack the patch.
    late.add_observer(watcher);
    read_additions(late, 1, false);
    constexpr uint8_t byte[] = {1};
    late.patch(late.current_section(), 3, byte);
    late.finish();
    ASSERT_EQ(diagnostics.error_count(), 1u);
    EXPECT_NE(diagnostics.render().back().text.find("was overwritten"), std::string::npos);
}

INSTANTIATE_TEST_SUITE_P(, Postponed, testing::Values(Target::arm, Target::aarch64));

} // namespace
} // namespace tenon::test
