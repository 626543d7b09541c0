// Runs the cases in cases/*.txt. Each line starts with a mark:
//
//   == name targets...   a case, run once for each target; `hosted` are those with a libc, and `all` is all
//   -- file              the lines up to the next mark are a file; a `.s` file is assembled by GNU as
//   $ command            must succeed; a word `{a,b}` runs this and the commands after it once for each choice
//   ! command            must fail with status 1, and make no `a.out`
//   > text               is in the output of the command before, with runs of blanks as one
//   < text               is not
//   # words              a remark, except in a file
//
// `ld` is tenon's, and `cc` and `c++` link with it. `run` runs a program for the target. `same` links with both tenon
// and GNU ld, and compares the symbols and the image. `both` only links, to `a.out` and `gnu.out`, and `agree` then
// wants a tool to say the same of the two. `save-script` keeps what `--verbose` printed. `landing-pads` wants the
// listing before to have `endbr` at the start of each PLT entry.
// `@/` stands for programs/, and `%` for the target.
#include "harness/harness.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace tenon::test {
namespace {

struct LinkCase {
    std::string name;
    Target target;
    Words lines;
};

void PrintTo(const LinkCase& given, std::ostream* out) { *out << given.name; }

Words split(const std::string& text, char separator) {
    Words words;
    std::istringstream stream(text);
    for (std::string word; std::getline(stream, word, separator);)
        words.push_back(word);
    return words;
}

std::vector<Target> targets_named(const std::string& word) {
    if (word == "all")
        return {std::begin(all_targets), std::end(all_targets)};
    if (word == "hosted")
        return {Target::x86_64, Target::i386, Target::aarch64, Target::arm, Target::riscv64};
    return {find_target(word).value()};
}

bool is_marked(const std::string& line) {
    return line.starts_with("-- ") || (line.size() > 2 && line[1] == ' ' && line.find_first_of("$!><") == 0);
}

std::vector<LinkCase> read_link_cases() {
    std::vector<LinkCase> cases;
    for (const auto& entry : std::filesystem::directory_iterator(source_path("tests/link/cases"))) {
        std::ifstream file(entry.path());
        size_t first = cases.size();
        for (std::string line; std::getline(file, line);) {
            if (!line.starts_with("== ")) {
                if (!is_marked(line) && line.find_first_of("=$!><") == 0)
                    throw std::runtime_error("this line has a mistyped mark: " + line);
                for (size_t i = first; i < cases.size(); ++i)
                    cases[i].lines.push_back(line);
                continue;
            }
            first = cases.size();
            Words words = split(line, ' ');
            if (words.size() < 3)
                throw std::runtime_error("this case names no target: " + line);
            for (size_t i = 2; i < words.size(); ++i)
                for (Target target : targets_named(words[i]))
                    cases.push_back(
                        {entry.path().stem().string() + "_" + words[1] + "_" + std::string(target_name(target)),
                         target});
        }
    }
    std::sort(cases.begin(), cases.end(), [](const LinkCase& a, const LinkCase& b) { return a.name < b.name; });
    return cases;
}

std::string with_single_blanks(std::string text) {
    std::replace(text.begin(), text.end(), '\t', ' ');
    text.erase(std::unique(text.begin(), text.end(), [](char a, char b) { return a == ' ' && b == ' '; }), text.end());
    return text;
}

class LinkCases : public testing::TestWithParam<LinkCase> {
protected:
    void play(size_t next) {
        const Words& lines = GetParam().lines;
        while (next < lines.size() && !HasFailure()) {
            const std::string& line = lines[next++];
            SCOPED_TRACE(line);
            if (line.starts_with("-- ")) {
                std::string text;
                for (; next < lines.size() && !is_marked(lines[next]); ++next)
                    text += lines[next] + "\n";
                add_file(line.substr(3), text);
            } else if (line.starts_with("> ") || line.starts_with("< ")) {
                EXPECT_GT(commands_, 0) << "no command has run";
                EXPECT_EQ(output_.find(line.substr(2)) != output_.npos, line[0] == '>') << output_.substr(0, 6000);
            } else if (size_t open = line.find('{'); open != line.npos && is_marked(line)) {
                size_t close = line.find('}', open);
                for (const std::string& choice : split(line.substr(open + 1, close - open - 1), ',')) {
                    SCOPED_TRACE(choice);
                    execute(line.substr(0, open) + choice + line.substr(close + 1));
                    play(next);
                }
                return;
            } else if (is_marked(line)) {
                execute(line);
            } else {
                EXPECT_TRUE(line.empty() || line[0] == '#') << "this line has no mark, and is not in a file";
            }
        }
    }

    int commands_ = 0;

private:
    void add_file(const std::string& name, const std::string& text) {
        folder_.write(name, text);
        if (name.ends_with(".s"))
            folder_.check(gnu_tool(GetParam().target, "as") + Words{name, "-o", name.substr(0, name.size() - 1) + "o"});
    }

    Words command_for(const std::string& program) const {
        Target target = GetParam().target;
        if (program == "cc" || program == "c++") {
            if (!folder_.has("ld"))
                std::filesystem::create_symlink(tenon_program(), folder_.path("ld"));
            return gnu_tool(target, program == "cc" ? "gcc" : "g++") + Words{"-B" + folder_.path() + "/"};
        }
        if (program == "ld")
            return {"tenon", "ld"};
        if (program == "run")
            return runner(target);
        if (program == "gnu-ld")
            return gnu_tool(target, "ld");
        bool is_binutils = program == "as" || program == "objdump" || program == "objcopy" || program == "nm" ||
                           program == "addr2line";
        return is_binutils ? gnu_tool(target, program) : Words{program};
    }

    void link_with_both(const Words& arguments) {
        folder_.check(command_for("gnu-ld") + arguments + Words{"-o", "gnu.out"});
        Outcome outcome = folder_.run(command_for("ld") + arguments);
        output_ = outcome.err;
        EXPECT_EQ(outcome.status, 0) << output_;
    }

    void expect_agreement(const Words& tool) {
        auto report = [&](const std::string& file) {
            std::string text = folder_.check(command_for(tool[0]) + Words(tool.begin() + 1, tool.end()) + Words{file});
            if (size_t name = text.find(file); name != text.npos)
                text.erase(name, file.size());
            return with_single_blanks(text);
        };
        output_ = report("a.out");
        EXPECT_EQ(output_, report("gnu.out"));
    }

    // Each entry has one jump, and only the PLT's header is never reached indirectly.
    void expect_landing_pads() {
        size_t jumps = 0, pads = 0;
        for (const std::string& row : split(output_, '\n')) {
            jumps += row.starts_with(" jmp");
            pads += row.starts_with(" endbr");
        }
        EXPECT_GE(pads, 2u) << output_;
        EXPECT_GE(pads, jumps - 1) << output_;
    }

    void compare_with_gnu(const Words& arguments) {
        link_with_both(arguments);
        folder_.check(command_for("ld") + arguments + Words{"--oformat=binary", "-o", "ours.bin"});
        folder_.check(command_for("objcopy") + Words{"-O", "binary", "gnu.out", "gnu.bin"});
        auto addresses = [&](const char* file) {
            std::string list;
            for (const std::string& row : split(folder_.check(command_for("nm") + Words{"--defined-only", file}), '\n'))
                list += row.substr(0, row.find(' ')) + row.substr(row.rfind(' ')) + "\n";
            return list;
        };
        EXPECT_EQ(addresses("gnu.out"), addresses("a.out"));
        EXPECT_EQ(folder_.read("gnu.bin"), folder_.read("ours.bin"));
    }

    void execute(const std::string& line) {
        Words words = split(line.substr(2), ' ');
        std::erase(words, "");
        for (std::string& word : words) {
            if (size_t at = word.find('%'); at != word.npos)
                word.replace(at, 1, target_name(GetParam().target));
            if (size_t at = word.find("@/"); at != word.npos)
                word.replace(at, 1, source_path("tests/link/programs"));
        }
        Words arguments(words.begin() + 1, words.end());
        bool must_fail = line[0] == '!';
        ++commands_;
        for (const char* own : {"same", "both", "agree", "landing-pads", "save-script"})
            ASSERT_FALSE(must_fail && words[0] == own) << "this cannot be expected to fail";
        if (words[0] == "same")
            return compare_with_gnu(arguments);
        if (words[0] == "both")
            return link_with_both(arguments);
        if (words[0] == "agree")
            return expect_agreement(arguments);
        if (words[0] == "landing-pads")
            return expect_landing_pads();
        if (words[0] == "save-script") {
            size_t start = output_.find("=\n") + 2;
            return void(folder_.write(words[1], output_.substr(start, output_.find("\n====", start) - start)));
        }
        if (must_fail)
            std::filesystem::remove(folder_.path("a.out"));
        Outcome outcome = folder_.run(command_for(words[0]) + arguments);
        output_ = with_single_blanks(outcome.out + outcome.err);
        EXPECT_EQ(outcome.status, must_fail) << output_.substr(0, 6000);
        EXPECT_FALSE(must_fail && folder_.has("a.out"));
    }

    Scratch folder_;
    std::string output_;
};

TEST_P(LinkCases, Plays) {
    play(0);
    EXPECT_GT(commands_, 0);
}

INSTANTIATE_TEST_SUITE_P(Cases, LinkCases, testing::ValuesIn(read_link_cases()),
                         [](const testing::TestParamInfo<LinkCase>& info) { return info.param.name; });

} // namespace
} // namespace tenon::test
