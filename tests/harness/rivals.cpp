#include "harness/rivals.h"

#include "harness/lines.h"
#include "support/format.h"
#include "support/text.h"

#include <algorithm>
#include <elf.h>

namespace tenon::test {
namespace {

Words without(Words parts, const std::set<std::string>& unwanted) {
    std::erase_if(parts, [&](const std::string& part) { return unwanted.contains(part); });
    return parts;
}

} // namespace

Rivals::Rivals(Target target, Dialect dialect, const Words& flags, std::string before, std::string after)
    : before_(std::move(before) + "\n"), after_(std::move(after) + "\n") {
    Words files = dialect == Dialect::fasm ? Words{"input"} : Words{"input", "-o"};
    reference_ = dialect == Dialect::gnu    ? gnu_tool(target, "as")
                 : dialect == Dialect::nasm ? Words{"nasm", "-f", is_64_bit(target) ? "elf64" : "elf32"}
                                            : Words{"fasm"};
    ours_ = (dialect == Dialect::gnu ? tenon_as(target) : Words{"tenon"} + reference_) + flags + files + Words{"ours"};
    reference_ = reference_ + flags + files + Words{"reference"};
}

Rivals::Verdict Rivals::judge(const Words& assembler, const Words& parts) {
    folder_.write("input", before_ + joined(parts) + after_);
    std::vector<const std::string*> part_of_line(1 + std::ranges::count(before_, '\n'));
    for (const std::string& part : parts)
        part_of_line.insert(part_of_line.end(), 1 + std::ranges::count(part, '\n'), &part);

    Outcome outcome = folder_.run(assembler);
    Verdict verdict{.status = outcome.status, .messages = outcome.err.substr(0, 2000)};
    std::istringstream messages(to_lower(outcome.err));
    for (std::string message; std::getline(messages, message);) {
        auto has = [&](const char* words) { return message.find(words) != message.npos; };
        size_t line = 0;
        bool is_from_fasm = std::sscanf(message.c_str(), "input [%zu]:", &line) == 1;
        if (!(is_from_fasm || std::sscanf(message.c_str(), "input:%zu:", &line) == 1) || line >= part_of_line.size() ||
            !part_of_line[line])
            continue;
        // GNU as cannot name an earlier value of a symbol in a relocation, and tenon can.
        if (has(" warning: ") || has("redefined symbol cannot be used"))
            verdict.doubted.insert(*part_of_line[line]);
        else if (is_from_fasm || has("error: "))
            verdict.refused.insert(*part_of_line[line]);
        if (has(" not fit") || has(" must be between ") || has(" out of range"))
            verdict.too_large.insert(*part_of_line[line]);
    }
    return verdict;
}

std::string Rivals::disagreement(const Words& parts) {
    seen_ += parts.size();
    std::set<std::string> refused, left_out;
    for (size_t count = SIZE_MAX; std::exchange(count, left_out.size()) != left_out.size();) {
        Words kept = without(parts, left_out);
        Verdict theirs = judge(reference_, kept);
        refused.insert(theirs.refused.begin(), theirs.refused.end());
        left_out.merge(theirs.refused);
        left_out.merge(theirs.doubted);
        if (theirs.status || left_out.size() != count)
            continue;
        Verdict ours = judge(ours_, kept);
        if (ours.status == 0) {
            compared_ += kept.size();
            std::string difference = output_difference();
            return difference.empty() ? only_tenon_takes(parts, refused, left_out) : difference;
        }
        if (ours.status != 1 || ours.too_large.empty())
            return fmt::format("only tenon refuses this, with status {}:\n{}", ours.status, ours.messages);
        left_out.merge(ours.too_large);
    }
    return {}; // The reference refuses the source as a whole.
}

std::string Rivals::only_tenon_takes(const Words& parts, const std::set<std::string>& refused,
                                     const std::set<std::string>& left_out) {
    if (refused.empty())
        return {};
    Verdict ours = judge(ours_, parts);
    if (ours.status > 1)
        return fmt::format("tenon ends with status {}:\n{}", ours.status, ours.messages);
    // One error can cause or hide another, so each suspect is tried by itself.
    for (const std::string& suspect : without({refused.begin(), refused.end()}, ours.refused)) {
        std::set<std::string> others = left_out;
        others.erase(suspect);
        Words alone = without(parts, others);
        if (Verdict theirs = judge(reference_, alone); theirs.status && !judge(ours_, alone).status)
            return fmt::format("only tenon takes {}:\n{}", suspect, theirs.messages);
    }
    return {};
}

std::string Rivals::output_difference() const {
    std::string expected = folder_.read("reference"), found = folder_.read("ours");
    if (expected.starts_with(ELFMAG))
        return object_difference(folder_.path("reference"), folder_.path("ours"));
    size_t at = std::ranges::mismatch(expected, found).in1 - expected.begin();
    return expected == found ? ""
                             : fmt::format("at {:#x}: expected {}, found {}", at, hex(expected.substr(at, 12)),
                                           hex(found.substr(at, 12)));
}

} // namespace tenon::test
