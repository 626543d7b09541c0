#include "basic/program.h"

#include "basic/lexer.h"
#include "support/sources.h"
#include "support/text.h"

#include <charconv>

namespace tenon::basic {
namespace {

std::optional<uint32_t> take_line_number(std::string_view& line) {
    Location digits = Lexer(line).location(), end = line.data() + line.size();
    uint32_t number = 0;
    auto [after, problem] = std::from_chars(digits, end, number);
    if (after == digits)
        return std::nullopt;
    if (problem != std::errc() || number > max_line_number)
        fault(Fault::syntax, "Line number {} is too big: the last is {}", std::string_view(digits, after),
              max_line_number);
    line = {after + (after < end && *after == ' '), end};
    return number;
}

std::string_view take_text_line(std::string_view& text) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    // Acorn's machines end a line with LF CR.
    text.remove_prefix(text.starts_with("\r\n") || text.starts_with("\n\r") ? 2 : !text.empty());
    while (!line.empty() && is_space(line.back()))
        line.remove_suffix(1);
    return line;
}

/// Finds the line numbers that statements name. It is given the lines in order, to keep out of blocks.
class ReferenceFinder {
public:
    std::vector<std::string_view> find(std::string_view line) {
        std::vector<std::string_view> found;
        Lexer lexer(line);
        bool number_may_follow = false;
        while (!lexer.done() && lexer.peek() != '\\') {
            Word word = lexer.peek_word();
            char next = lexer.peek();
            if (block_depth_ == 0 && word.is_any({"REM", "DATA"}))
                break;
            if (number_may_follow && is_digit(next)) {
                Location start = lexer.at;
                lexer.number();
                std::string_view digits = lexer.since(start);
                if (lexer.at_statement_end() || lexer.peek() == ',')
                    found.push_back(digits);
                number_may_follow = lexer.accept(',');
                continue;
            }
            block_depth_ += next == '[' || next == '{';
            block_depth_ -= block_depth_ > 0 && (next == ']' || next == '}');
            number_may_follow = block_depth_ == 0 && word.is_any({"GOTO", "GOSUB", "RESTORE", "THEN", "ELSE"});
            lexer.skip_token();
        }
        return found;
    }

private:
    size_t block_depth_ = 0;
};

} // namespace

Program Program::parse(std::string_view text, std::string name) {
    if (text.starts_with("\177ELF"))
        fault(Fault::file, "`{}` is an executable, not a BASIC program; SPAWN runs it", name);
    if (text.find('\0') != text.npos || text.ends_with("\r\xff"))
        fault(Fault::file, "`{}` is not a BASIC program in plain text", name);
    text.remove_suffix(text.ends_with('\x1a')); // The end-of-file mark of DOS.
    Program program;
    program.name = std::move(name);
    uint32_t previous = 0;
    bool numbered = false;
    for (uint32_t row = 1; !text.empty(); ++row) {
        std::string_view line = take_text_line(text);
        std::optional<uint32_t> given = take_line_number(line);
        if (!given && (line.empty() || (row == 1 && line.starts_with("#!"))))
            continue;
        numbered |= given.has_value();
        previous = given.value_or(numbered ? previous + 1 : row);
        if (!program.lines.emplace(previous, line).second)
            fault(Fault::syntax, "`{}` has two lines numbered {}; the second is in row {}", program.name, previous,
                  row);
    }
    return program;
}

Program Program::load(const std::string& path) {
    Sources sources;
    return parse(numbering_errors(Fault::file_not_found, [&] { return sources.load(path); }), path);
}

void Program::save(const std::string& path) const {
    numbering_errors(Fault::file, [&] { write_file(path, listing({}, 0)); });
}

void Program::enter(std::string_view line) {
    uint32_t number = take_line_number(line).value();
    if (trim(line).empty())
        lines.erase(number);
    else
        lines[number] = take_text_line(line);
}

void Program::erase(LineRange range) {
    if (range.first <= range.last)
        lines.erase(lines.lower_bound(range.first), lines.upper_bound(range.last));
}

std::vector<std::string> Program::renumber(int64_t start, int64_t step) {
    if (start < 0 || start > max_line_number || step < 1 || step > max_line_number ||
        start + step * (int64_t(lines.size()) - 1) > max_line_number)
        fault(Fault::syntax, "Line numbers must rise, from 0 to at most {}", max_line_number);
    std::map<int64_t, uint32_t> new_numbers;
    for (const auto& line : lines) {
        new_numbers[line.first] = uint32_t(start);
        start += step;
    }
    std::vector<std::string> problems;
    std::map<uint32_t, std::string> renumbered;
    ReferenceFinder finder;
    for (const auto& [number, text] : lines) {
        std::string& changed = renumbered[new_numbers[number]];
        Location copied = text.data();
        for (std::string_view digits : finder.find(text)) {
            auto target = new_numbers.find(Lexer(digits).number().integer());
            if (target == new_numbers.end()) {
                problems.push_back(
                    fmt::format("Line {} names line {}, which did not exist", new_numbers[number], digits));
                continue;
            }
            changed.append(copied, digits.data()).append(std::to_string(target->second));
            copied = digits.data() + digits.size();
        }
        changed.append(copied, text.data() + text.size());
    }
    lines = std::move(renumbered);
    return problems;
}

std::string Program::listing(LineRange range, unsigned number_width) const {
    std::string text;
    for (auto line = lines.lower_bound(range.first); line != lines.end() && line->first <= range.last; ++line)
        append(text, "{:>{}}{}{}\n", line->first, number_width, line->second.empty() ? "" : " ", line->second);
    return text;
}

} // namespace tenon::basic
