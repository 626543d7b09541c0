#include "cli/dependencies.h"

#include "support/error.h"

#include <utility>

namespace tenon::cli {
namespace {

// What Make takes for syntax depends on where in a rule the name stands.
enum class RulePart : uint8_t { target, first_input, later_input };

std::string quote_for_make(std::string_view path, RulePart part) {
    if (path.find('\n') != path.npos || path.ends_with('\\'))
        fail({}, "a dependency file cannot name `{}`: Make has no spelling for a line break, or for a last backslash",
             path);
    std::string quoted;
    size_t backslashes = 0;
    for (char c : path) {
        if (c == ' ' || c == '\t' || c == '#' || c == ':' || c == (part == RulePart::target ? '%' : '|'))
            quoted.append(backslashes + 1, '\\');
        else if (c == ';') // Make looks for it twice, and halves the backslashes each time.
            quoted.append(3 * backslashes + 3, '\\');
        else if (c == '$')
            quoted += '$';
        backslashes = c == '\\' ? backslashes + 1 : 0;
        // No backslash keeps this from making an assignment. Ninja knows no functions, so it stays plain where it can.
        if (c == '=' && part != RulePart::later_input)
            quoted += "$(strip =)";
        else
            quoted += c;
    }
    return quoted;
}

} // namespace

std::string make_target(std::string_view path) {
    return quote_for_make(path, RulePart::target) + (path.ends_with('&') ? " " : ""); // `&:` would make a group.
}

std::string dependency_rule(std::string_view target, std::span<const std::string> inputs, bool phony) {
    std::string rule = std::string(target) + ":", empty_rules;
    RulePart part = RulePart::first_input;
    for (const std::string& input : inputs) {
        if (input == "-")
            continue;
        rule += " \\\n " + quote_for_make(input, std::exchange(part, RulePart::later_input));
        if (phony)
            append(empty_rules, "\n{}:\n", make_target(input));
    }
    return rule + '\n' + empty_rules;
}

} // namespace tenon::cli
