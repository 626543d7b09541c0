#include "harness/harness.h"

#include "support/format.h"

#include <algorithm>

namespace tenon::test {
namespace {

Words tenon_as(Target target) {
    return Words{"tenon", "as", "--target", std::string(target_name(target))} + default_flags(target);
}

Outcome assemble_with(const Scratch& folder, const Words& assembler, const Words& flags, const std::string& output) {
    return folder.run(assembler + flags + Words{"input.s", "-o", output});
}

// Empty if both assemblers succeed.
std::string assemble_both(const Scratch& folder, Target target, std::string_view source, const Words& flags) {
    folder.write("input.s", source);
    if (Outcome gnu = assemble_with(folder, gnu_tool(target, "as"), flags, "gnu.o"); gnu.status)
        return "GNU as refuses it:\n" + gnu.err.substr(0, 4000);
    if (Outcome ours = assemble_with(folder, tenon_as(target), flags, "ours.o"); ours.status)
        return fmt::format("tenon refuses it, with status {}:\n{}", ours.status, ours.err.substr(0, 6000));
    return {};
}

// In batches, since an assembler may stop after many errors.
std::vector<bool> refused_by(const Words& assembler, std::string_view preamble, const Words& lines,
                             const Words& flags) {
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
        Outcome outcome = assemble_with(folder, assembler, flags, "out.o");
        EXPECT_TRUE(assembler[0] != "tenon" || outcome.status <= 1) << "tenon ended with status " << outcome.status;
        std::istringstream messages(outcome.err);
        for (std::string message; std::getline(messages, message);)
            if (size_t line = 0; std::sscanf(message.c_str(), "input.s:%zu:", &line) == 1 &&
                                 message.find(" note: ") == message.npos && line < line_numbers.size() &&
                                 line_numbers[line] != SIZE_MAX)
                refused[line_numbers[line]] = true;
    }
    return refused;
}

} // namespace

testing::AssertionResult same_as_gnu(Target target, std::string_view source, const Words& flags) {
    Scratch folder;
    std::string problem = assemble_both(folder, target, source, flags);
    if (problem.empty())
        problem = object_difference(folder.path("gnu.o"), folder.path("ours.o"));
    return problem.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << problem;
}

testing::AssertionResult same_lines_as_gnu(Target target, std::string_view preamble, const Words& lines,
                                           const Words& flags) {
    std::string source = std::string(preamble) + "\n";
    for (size_t i = 0; i <= lines.size(); ++i)
        append(source, "test_line_{}: {}\n", i, i < lines.size() ? lines[i] : "");
    Scratch folder;
    std::string problem = assemble_both(folder, target, source, flags);
    if (!problem.empty())
        return testing::AssertionFailure() << problem;
    std::string difference = object_difference(folder.path("gnu.o"), folder.path("ours.o"));
    if (difference.empty())
        return testing::AssertionSuccess();
    Words expected = labelled_bytes(folder.path("gnu.o"), "test_line_", lines.size());
    Words found = labelled_bytes(folder.path("ours.o"), "test_line_", lines.size());
    for (size_t i = 0, shown = 0; i < lines.size() && shown < 60; ++i)
        if (expected[i] != found[i] && ++shown)
            append(problem, "{}: expected {}, found {}\n", lines[i], expected[i], found[i]);
    return testing::AssertionFailure() << (problem.empty() ? difference : problem);
}

std::vector<bool> refused_by_tenon(Target target, std::string_view preamble, const Words& lines, const Words& flags) {
    return refused_by(tenon_as(target), preamble, lines, flags);
}

std::vector<bool> refused_by_gnu(Target target, std::string_view preamble, const Words& lines, const Words& flags) {
    return refused_by(gnu_tool(target, "as"), preamble, lines, flags);
}

testing::AssertionResult refuses(Target target, std::string_view source, std::string_view message, const Words& flags) {
    Scratch folder;
    folder.write("input.s", source);
    Outcome outcome = assemble_with(folder, tenon_as(target), flags, "out.o");
    const std::string& text = outcome.err;
    if (outcome.status == 1 && text.find("input.s:") != text.npos && text.find(": error: ") != text.npos &&
        text.find(message) != text.npos && !folder.has("out.o"))
        return testing::AssertionSuccess();
    return testing::AssertionFailure() << "expected an error with \"" << message << "\", found status "
                                       << outcome.status << " and:\n"
                                       << text.substr(0, 2000);
}

} // namespace tenon::test
