#include "harness/lines.h"

#include "support/format.h"

#include <algorithm>

namespace tenon::test {
namespace {

constexpr std::string_view line_label = "test_line_";

std::string with_labels(std::string_view preamble, const Words& lines) {
    std::string source = std::string(preamble) + "\n";
    for (size_t i = 0; i <= lines.size(); ++i)
        append(source, "{}{}: {}\n", line_label, i, i < lines.size() ? lines[i] : "");
    return source;
}

// The lines for which the reference and `tenon as` give other bytes.
Words differing_lines(const Setting& setting, const Words& lines, const Words& reference) {
    Scratch folder;
    folder.write("input.s", with_labels(setting.preamble, lines));
    folder.check(reference + Words{"input.s", "-o", "reference.o"});
    folder.check(tenon_as(setting.target) + setting.flags + Words{"input.s", "-o", "ours.o"});
    Words expected = labelled_bytes(folder.path("reference.o"), line_label, lines.size());
    Words found = labelled_bytes(folder.path("ours.o"), line_label, lines.size());
    Words different;
    for (size_t i = 0; i < lines.size(); ++i)
        if (expected[i] != found[i])
            different.push_back(fmt::format("{}: expected {}, found {}", lines[i], expected[i], found[i]));
    return different;
}

// In batches, since an assembler may stop after many errors.
std::vector<bool> refused_by(const Words& assembler, std::string_view preamble, const Words& lines) {
    constexpr size_t batch = 900;
    Scratch folder;
    std::vector<bool> refused(lines.size());
    for (size_t first = 0; first < lines.size(); first += batch) {
        std::string source = std::string(preamble) + "\n";
        std::vector<size_t> line_numbers(1 + std::count(source.begin(), source.end(), '\n'), SIZE_MAX);
        for (size_t i = first; i < std::min(first + batch, lines.size()); ++i) {
            source += lines[i] + "\n";
            line_numbers.insert(line_numbers.end(), 1 + std::count(lines[i].begin(), lines[i].end(), '\n'), i);
        }
        folder.write("input.s", source);
        Outcome outcome = folder.run(assembler + Words{"input.s", "-o", "out.o"});
        EXPECT_TRUE(assembler[0] != "tenon" || outcome.status <= 1) << "tenon ended with status " << outcome.status;
        std::istringstream messages(outcome.err);
        bool blames_a_line = false;
        for (std::string message; std::getline(messages, message);)
            if (size_t line = 0; std::sscanf(message.c_str(), "input.s:%zu:", &line) == 1 &&
                                 message.find(" note: ") == message.npos && line < line_numbers.size() &&
                                 line_numbers[line] != SIZE_MAX)
                refused[line_numbers[line]] = blames_a_line = true;
        EXPECT_TRUE(outcome.status == 0 || blames_a_line) << assembler[0] << " fails, but not for any line:\n"
                                                          << outcome.err.substr(0, 2000);
    }
    return refused;
}

} // namespace

std::string joined(const Words& lines, std::string_view after_each) {
    std::string text;
    for (const std::string& line : lines)
        (text += line) += after_each;
    return text;
}

Words lines_in(const std::string& text) {
    Words lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);)
        lines.push_back(line);
    return lines;
}

Words lines_where(const Words& lines, const std::vector<bool>& marks, bool mark) {
    Words chosen;
    for (size_t i = 0; i < lines.size(); ++i)
        if (marks[i] == mark)
            chosen.push_back(lines[i]);
    return chosen;
}

std::vector<bool> refused_by_tenon(const Setting& setting, const Words& lines) {
    return refused_by(tenon_as(setting.target) + setting.flags, setting.preamble, lines);
}

std::vector<bool> refused_by_gnu(const Setting& setting, const Words& lines) {
    return refused_by(gnu_tool(setting.target, "as") + setting.flags, setting.preamble, lines);
}

Words taken_by_both(const Setting& setting, const Words& lines, const Excuse& excuse) {
    std::vector<bool> theirs = refused_by_gnu(setting, lines), ours = refused_by_tenon(setting, lines);
    Words taken;
    std::string disputed;
    for (size_t i = 0; i < lines.size(); ++i)
        if (!theirs[i] && !ours[i])
            taken.push_back(lines[i]);
        else if (theirs[i] != ours[i] && !(excuse && excuse(lines[i], !ours[i])))
            append(disputed, "only {} takes: {}\n", ours[i] ? "GNU as" : "tenon", lines[i]);
    EXPECT_TRUE(disputed.empty()) << setting.preamble << joined(setting.flags, " ") << "\n" << disputed.substr(0, 6000);
    return taken;
}

testing::AssertionResult same_lines_as_gnu(const Setting& setting, const Words& lines) {
    if (lines.empty())
        return testing::AssertionFailure() << "there are no lines to compare";
    testing::AssertionResult result =
        same_as_gnu(setting.target, setting.preamble + "\n\t" + joined(lines, "\n\t"), setting.flags);
    if (!result && std::string_view(result.message()).find(" ends with status ") == std::string_view::npos)
        result
            << joined(differing_lines(setting, lines, gnu_tool(setting.target, "as") + setting.flags)).substr(0, 6000);
    return result;
}

void expect_random_lines_match_gnu(const Setting& setting, const Words& lines, const Excuse& excuse) {
    Words taken = taken_by_both(setting, lines, excuse);
    ASSERT_GT(taken.size(), lines.size() * 3 / 4);
    // A line that comes again may just have its bytes repeated.
    for (size_t i = 0, count = taken.size(); i < count; i += 4)
        taken.insert(taken.end(), 2, std::string(taken[i]));
    EXPECT_TRUE(same_lines_as_gnu(setting, taken));
}

Words llvm_disagrees(const Setting& setting, const Words& lines, const Words& llvm_flags) {
    Words llvm = Words{"llvm-mc-19", "-filetype=obj"} + llvm_flags, sample;
    for (size_t i = 0; i < lines.size(); i += 5)
        sample.push_back(lines[i]);
    Words taken = lines_where(sample, refused_by(llvm, setting.preamble, sample), false);
    EXPECT_GT(taken.size(), sample.size() / 2);
    return differing_lines(setting, taken, llvm);
}

} // namespace tenon::test
