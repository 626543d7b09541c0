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
    if (!given.remark.starts_with(refused)) {
        EXPECT_TRUE(same_as_gnu(Target::x86_64, given.text));
        return;
    }
    Scratch folder;
    Outcome outcome = folder.run(
        {"tenon", "as", "--target", "x86_64", "--limit", "expansion=1000000", folder.write("input.s", given.text)});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_NE(outcome.err.find(given.remark.substr(refused.size())), std::string::npos) << outcome.err;
    EXPECT_FALSE(folder.has("a.out"));
}

TEST_P(GnuDirectives, SurviveWindowsLineEnds) {
    std::string saved = "\xef\xbb\xbf";
    for (char c : GetParam().text.substr(0, GetParam().text.find_last_not_of('\n') + 1))
        saved += c == '\n' ? "\r\n" : std::string(1, c);
    Scratch folder;
    Words assemble = {"tenon", "as", "--target", "x86_64", "--limit", "expansion=1000000", "-o"};
    EXPECT_EQ(folder.run(assemble + Words{"clean.o"}, GetParam().text).status,
              folder.run(assemble + Words{"saved.o"}, saved).status);
    EXPECT_TRUE(folder.read("clean.o") == folder.read("saved.o"));
}

INSTANTIATE_TEST_SUITE_P(Case, GnuDirectives, testing::ValuesIn(text_cases("tests/dialect/gnu/directives.txt")),
                         [](const auto& info) { return info.param.name; });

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
