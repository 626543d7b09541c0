// Whole programs: the cases and programs beside this file, the examples, and a comparison with Brandy.
#include "harness/harness.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>

namespace tenon::test {
namespace {

Words split(const std::string& text, const std::string& separator) {
    Words pieces;
    for (size_t start = 0, end; start < text.size(); start = end + separator.size()) {
        end = std::min(text.find(separator, start), text.size());
        pieces.push_back(text.substr(start, end - start));
    }
    return pieces;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
    for (size_t at = 0; (at = text.find(from, at)) != text.npos; at += to.size())
        text.replace(at, from.size(), to);
    return text;
}

Outcome run_basic(const std::string& program, const std::string& input = {}) {
    Scratch scratch;
    scratch.write("program.bas", program);
    return scratch.run({"tenon", "basic", "program.bas"}, input);
}

struct Case {
    std::string name;
    /// By the line that starts each. The program's is empty.
    std::map<std::string, std::string> parts;
};

std::vector<Case> all_cases() {
    std::vector<Case> cases;
    for (const auto& file : std::filesystem::directory_iterator(source_path("tests/basic/cases"))) {
        Words texts = split(contents_of(file.path()), "\n== ");
        for (const std::string& text : std::span(texts).subspan(1)) {
            Words lines = split(text, "\n");
            Case& added = cases.emplace_back(Case{file.path().stem().string() + "_" + lines[0], {}});
            std::string part;
            for (const std::string& line : std::span(lines).subspan(1))
                if (line.starts_with("--") || line.starts_with("=="))
                    part = line;
                else
                    added.parts[part] += line + '\n';
        }
    }
    // Programs with their output in a file of the same name.
    for (const char* folder : {"tests/basic/programs", "examples/basic"})
        for (const auto& file : std::filesystem::directory_iterator(source_path(folder))) {
            std::string name = file.path().stem();
            if (file.path().extension() == ".bas")
                cases.push_back({replaced(name, "-", "_"),
                                 {{"", contents_of(file.path())},
                                  {"--", contents_of(source_path("tests/basic/programs/" + name + ".out"))}}});
        }
    return cases;
}

class Program : public testing::TestWithParam<Case> {};

TEST_P(Program, Runs) {
    std::map<std::string, std::string> parts = GetParam().parts;
    const Words marks = {"", "--", "-- input", "-- error", "-- warning"};
    for (const auto& part : parts)
        ASSERT_EQ(std::ranges::count(marks, part.first), 1) << "there is no mark " << part.first;
    Outcome outcome = run_basic(parts[""], parts["-- input"]);
    // `\e` is the escape character, and a last `\` says that no newline follows.
    std::string expected = replaced(parts["--"], "\\e", "\033");
    EXPECT_EQ(outcome.out, expected.substr(0, expected.size() - (expected.ends_with("\\\n") ? 2 : 0)));
    EXPECT_EQ(outcome.status, parts["-- error"].empty() ? 0 : 1);
    Words messages = split(parts["-- error"] + parts["-- warning"], "\n");
    EXPECT_EQ(outcome.err.empty(), messages.empty()) << outcome.err;
    for (const std::string& message : messages)
        EXPECT_NE(outcome.err.find(message), std::string::npos) << outcome.err;
}

INSTANTIATE_TEST_SUITE_P(Basic, Program, testing::ValuesIn(all_cases()),
                         [](const auto& row) { return row.param.name; });

std::string spooled_by_brandy(const std::string& program) {
    Scratch scratch;
    scratch.write("program.bas", program);
    scratch.check({"env", "SDL_VIDEODRIVER=dummy", "timeout", "120", "brandy", "-quit", "program.bas"});
    return replaced(scratch.read("spooled.txt"), "\r", "");
}

class Listing : public testing::TestWithParam<TextCase> {};

TEST_P(Listing, PrintsWhatBrandyPrints) {
    const std::string& program = GetParam().text;
    std::string reference =
        spooled_by_brandy((program[0] == '1' ? "1 *SPOOL spooled.txt\n" : "*SPOOL spooled.txt\n") + program);
    Outcome outcome = run_basic(program);
    EXPECT_NE(outcome.out, "");
    // Brandy ends with its prompt.
    EXPECT_EQ(outcome.out + '>', reference);
    EXPECT_EQ(outcome.err, "");
}

INSTANTIATE_TEST_SUITE_P(Basic, Listing, testing::ValuesIn(text_cases("tests/basic/listings.txt")),
                         [](const auto& row) { return row.param.name; });

TEST(Basic, BehavesLikeBrandy) {
    std::string program = "1 *SPOOL spooled.txt\n";
    int number = 0;
    Words paragraphs = split(contents_of(source_path("tests/basic/like_brandy.txt")), "\n\n");
    for (const std::string& paragraph : std::span(paragraphs).subspan(1)) {
        int line = number += 100;
        Words lines = {"ON ERROR PRINT \"error \";ERR:GOTO " + std::to_string(number + 100),
                       "PRINT \"" +
                           replaced(paragraph.substr(0, std::min<size_t>(paragraph.find('\n'), 40)), "\"", "'") + '"'};
        for (const std::string& text : lines + split(paragraph, "\n"))
            program += std::to_string(line++) + ' ' + text + '\n';
    }
    std::string reference = spooled_by_brandy(program);
    ASSERT_GT(split(reference, "\n").size(), paragraphs.size());
    EXPECT_EQ(run_basic(program).out, reference);
}

TEST(Basic, ReadsFilesAsPeopleSaveThem) {
    std::string clean =
        "10 REM caf\xc3\xa9\n20 [ .f MOV X0,#7 \\ na\xc3\xafve\n30 RET ]\n40 READ a$\n50 PRINT a$;P%-f\n60 DATA x\n";
    for (const std::string& text :
         {clean, replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"), replaced(clean, "\n", "\n\r"),
          "\xef\xbb\xbf" + clean, clean.substr(0, clean.size() - 1), replaced(clean, "\n", " \t\n\n"),
          replaced(clean, " ", "\t"), clean + '\x1a'})
        EXPECT_EQ(run_basic(text).out, "x8\n") << text;
    EXPECT_EQ(run_basic("").status, 0);
    EXPECT_NE(run_basic("10\xc2\xa0PRINT").err.find("no-break space"), std::string::npos);
}

TEST(Basic, QuitGivesTheStatus) { EXPECT_EQ(run_basic("PRINT 1:QUIT 42").status, 42); }

TEST(Basic, SavedExecutablesRunOnTheirOwn) {
    Scratch scratch;
    scratch.check({"tenon", "basic", source_path("tests/basic/programs/asm-save.bas")});
    Outcome loader = scratch.run(runner(Target::aarch64) + Words{"./loader.arm"});
    EXPECT_EQ(loader.out, "from loader\n");
    EXPECT_EQ(loader.status, 7);
    Outcome kernel = scratch.run(runner(Target::riscv64) + Words{"./kernel.ee"});
    EXPECT_EQ(kernel.out, "from kernel\n");
    EXPECT_EQ(kernel.status, 9);
}

} // namespace
} // namespace tenon::test
