#include "harness/harness.h"

#include "dialect/gnu/lexer.h"
#include "support/floats.h"

#include <random>

namespace tenon::test {
namespace {

class GnuDirectives : public testing::TestWithParam<TextCase> {};

TEST_P(GnuDirectives, AgreeWithGnuAs) {
    const TextCase& given = GetParam();
    constexpr std::string_view refused = "refused: ";
    if (given.remark.empty()) {
        EXPECT_TRUE(same_as_gnu(Target::x86_64, given.text));
        return;
    }
    ASSERT_TRUE(given.remark.starts_with(refused)) << given.remark;
    Scratch folder;
    Outcome outcome = folder.run(
        {"tenon", "as", "--target", "x86_64", "--limit", "expansion=1000000", folder.write("input.s", given.text)});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(says(outcome.err, given.remark.substr(refused.size())));
    EXPECT_FALSE(folder.has("a.out"));
}

TEST_P(GnuDirectives, SurviveWindowsLineEnds) {
    std::string saved = "\xef\xbb\xbf";
    for (char c : GetParam().text.substr(0, GetParam().text.find_last_not_of('\n') + 1))
        saved += c == '\n' ? "\r\n" : std::string(1, c);
    Scratch folder;
    Words assemble = {"tenon", "as", "--target", "x86_64", "--limit", "expansion=1000000", "-o"};
    int status = GetParam().remark.empty() ? 0 : 1;
    ASSERT_EQ(folder.run(assemble + Words{"clean.o"}, GetParam().text).status, status);
    ASSERT_EQ(folder.run(assemble + Words{"saved.o"}, saved).status, status);
    EXPECT_TRUE(status || folder.read("clean.o") == folder.read("saved.o"));
}

INSTANTIATE_TEST_SUITE_P(Case, GnuDirectives, testing::ValuesIn(text_cases("tests/dialect/gnu/directives.txt")),
                         [](const auto& info) { return info.param.name; });

TEST(GnuComments, FollowEachTargetsRule) {
    for (Target target : all_targets)
        for (std::string source : {".byte 8 // 2", "// .byte 2", "/ .byte 2", "here: / .byte 2", ".byte 1; // .byte 2",
                                   ".byte 1 /*\n*/, 2", ".irp word, a//b\n.ascii \"\\word\"\n.endr"}) {
            source = ".data\n" + source + "\n";
            if (Scratch().run(gnu_tool(target, "as"), source).status == 0)
                EXPECT_TRUE(same_as_gnu(target, source)) << target_name(target) << source;
            else
                EXPECT_TRUE(refuses(target, source, "error: ")) << target_name(target) << source;
        }
    EXPECT_TRUE(refuses(Target::riscv64, "// first\n", "`//` starts no comment here"));
    EXPECT_TRUE(refuses(Target::arm, ".section a, \"aw\", @nobits\n", "write `%nobits`"));
}

std::string data_of(const std::string& source) {
    Scratch folder;
    folder.check(tenon_as(Target::x86_64) + Words{folder.write("a.s", ".data\n" + source), "-o", "a.o"});
    return hex(section_bytes(folder.path("a.o"), ".data"));
}

TEST(GnuValues, CanBeInBase64) {
    EXPECT_EQ(data_of(".base64 \"QQ==\", \"QUI=\",\"//+A/wAB\" # after"), "41 41 42 ff ff 80 ff 00 01");
}

TEST(GnuMacros, CanBeNamedByALabel) {
    EXPECT_TRUE(
        same_as_gnu(Target::x86_64,
                    "nop\npair: .macro a, b\n.byte \\a, \\b\n.endm\nplace:\n.macro other\n.endm\npair 1, 2\nother\n"));
}

// Here GNU as 2.40 goes against its own manual.
TEST(GnuValues, AreRightWhereTheReferenceIsNot) {
    EXPECT_EQ(data_of(".byte e\nk = 1\n.eqv e, k\n.byte e\nk = 2\n.byte e"), "01 01 02");
    EXPECT_EQ(data_of(".octa 0 - 2"), "fe ff ff ff ff ff ff ff ff ff ff ff ff ff ff ff");
}

TEST(GnuSizes, ChainsAndListsHaveNoLimit) {
    constexpr int count = 30'000;
    std::string chain = ".long a0\n", sum = ".long 0", parameters, arguments;
    for (int i = 0; i < count; ++i) {
        append(chain, "a{} = a{} + 1\n", i, i + 1);
        sum += " + late";
        append(parameters, ", p{}", i);
        append(arguments, "{} ", i);
    }
    EXPECT_EQ(data_of(fmt::format("{}a{} = 0\n.if a0\n.byte 1\n.endif", chain, count)), "30 75 00 00 01");
    EXPECT_TRUE(refuses(Target::x86_64, fmt::format("{}a{} = a100\n", chain, count), "is defined in terms of itself"));
    EXPECT_EQ(data_of(sum + "\nlate = 1"), "30 75 00 00");
    EXPECT_EQ(data_of(fmt::format(".macro m{}\n.long \\p{}\n.endm\nm {}", parameters, count - 1, arguments)),
              "2f 75 00 00");
}

// Each would take minutes if a line's cost grew with the lines before it.
TEST(GnuSizes, TimeGrowsWithTheSource) {
    std::string sizes = "x = late\n", places = "x = 0\n", values = ".altmacro\n.irp x";
    for (int i = 0; i < 30'000; ++i) {
        sizes += "x = (3 * x + 1) & 7\n.skip x\n";
        places += "1: jmp 1f\n1: x = (x + 1b - start) & 3\n.skip x\n";
        values += ", %1000000000 + 1000000000";
    }
    Scratch folder;
    for (const std::string& source : {sizes + "late = 1\n", "start: " + places, values + "\n.endr\n"})
        folder.check({"prlimit", "--cpu=40", tenon_program(), "as", "--target", "x86_64", folder.write("a.s", source)});
}

TEST(GnuFiles, IncludesAreFoundAndListed) {
    Scratch folder;
    folder.write("with space/inner.inc", ".byte value\n");
    folder.write("with space/blob", "abcdef");
    folder.write("a.s", ".data\nvalue = 1\n.include \"inner.inc\"\nvalue = 2\n.include \"inner.inc\"\n.incbin "
                        "\"blob\", 1, 2\n.byte given\n");
    folder.check({"tenon", "as", "-I", "with space", "--defsym", "given=0x33", "--MD", "a.d", "a.s", "-o", "a.o"});
    EXPECT_EQ(hex(section_bytes(folder.path("a.o"), ".data")), "01 02 62 63 33");
    EXPECT_EQ(folder.read("a.d"), "a.o: \\\n a.s \\\n with\\ space/inner.inc \\\n with\\ space/blob\n");
}

TEST(GnuLexer, VectorScanEqualsPlainScan) {
    std::mt19937 random(1);
    for (int round = 0; round < 20'000; ++round) {
        std::string text(random() % 100, 'a');
        for (int marks = 0; marks < 3 && !text.empty(); ++marks)
            text[random() % text.size()] = static_cast<char>(random());
        size_t size = text.size();
        text.append(text_padding, static_cast<char>(random()));
        char comment = "#@/"[round % 3];
        size_t expected = std::min(text.find_first_of(std::string("\n\"'/:;<=") + comment), size);
        size_t found = gnu::find_mark(text.data(), text.data() + size, comment) - text.data();
        ASSERT_EQ(std::min(found, size), expected) << hex(text);
        text[size] = '\n';
        Scanner scanner(std::string_view(text).substr(0, size));
        const char *start = scanner.location(), *end = scanner.end;
        ASSERT_EQ(Scanner(scanner).name().end(), std::find_if_not(start, end, is_name_char)) << hex(text);
        ASSERT_EQ(Scanner(scanner).word().end(), std::find_if_not(start, end, is_word_char)) << hex(text);
    }
}

TEST(GnuFloats, RoundLikeTheCLibrary) {
    std::mt19937_64 random(2);
    for (int round = 0; round < 3000; ++round) {
        std::string text =
            fmt::format("{}.{}e{}", random() % 1000, random() >> random() % 64, int(random() % 630) - 330);
        double expected = std::strtod(text.c_str(), nullptr);
        ASSERT_EQ(load<uint64_t>(encode_float(text, float64).value().data()), std::bit_cast<uint64_t>(expected))
            << text;
    }
}

} // namespace
} // namespace tenon::test
