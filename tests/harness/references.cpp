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

constexpr std::string_view line_label = "test_line_";

std::string with_labels(std::string_view preamble, const Words& lines) {
    std::string source = std::string(preamble) + "\n";
    for (size_t i = 0; i <= lines.size(); ++i)
        append(source, "{}{}: {}\n", line_label, i, i < lines.size() ? lines[i] : "");
    return source;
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
    Scratch folder;
    std::string problem = assemble_both(folder, target, with_labels(preamble, lines), flags);
    if (!problem.empty())
        return testing::AssertionFailure() << problem;
    std::string difference = object_difference(folder.path("gnu.o"), folder.path("ours.o"));
    if (difference.empty())
        return testing::AssertionSuccess();
    Words expected = labelled_bytes(folder.path("gnu.o"), line_label, lines.size());
    Words found = labelled_bytes(folder.path("ours.o"), line_label, lines.size());
    for (size_t i = 0, shown = 0; i < lines.size() && shown < 60; ++i)
        if (expected[i] != found[i] && ++shown)
            append(problem, "{}: expected {}, found {}\n", lines[i], expected[i], found[i]);
    return testing::AssertionFailure() << (problem.empty() ? difference : problem);
}

Words llvm_disagrees(Target target, std::string_view preamble, const Words& lines, const Words& flags,
                     const Words& llvm_flags) {
    Words llvm = Words{"llvm-mc-19", "-filetype=obj"} + llvm_flags, sample, taken, different;
    for (size_t i = 0; i < lines.size(); i += 5)
        sample.push_back(lines[i]);
    std::vector<bool> refused = refused_by(llvm, preamble, sample, {});
    for (size_t i = 0; i < sample.size(); ++i)
        if (!refused[i])
            taken.push_back(sample[i]);
    EXPECT_GT(taken.size(), sample.size() / 2);

    Scratch folder;
    folder.write("input.s", with_labels(preamble, taken));
    folder.check(llvm + Words{"input.s", "-o", "llvm.o"});
    folder.check(tenon_as(target) + flags + Words{"input.s", "-o", "ours.o"});
    Words theirs = labelled_bytes(folder.path("llvm.o"), line_label, taken.size()),
          ours = labelled_bytes(folder.path("ours.o"), line_label, taken.size());
    for (size_t i = 0; i < taken.size(); ++i)
        if (theirs[i] != ours[i])
            different.push_back(fmt::format("{}: llvm-mc {}, tenon {}", taken[i], theirs[i], ours[i]));
    return different;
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
