#include "basic/language/program.h"

#include "basic/language/lexer.h"
#include "basic/language/replace_file.h"
#include "basic/language/tokens.h"
#include "support/files.h"
#include "support/text.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

namespace tenon::basic {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

size_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

std::string bytes_of_file(const std::string& path) {
    return numbering_errors(Fault::file_not_found, [&] { return std::string(InputFile(path).text()); });
}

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

struct Row {
    uint32_t index;
    std::string_view whole;
    std::optional<uint32_t> number;
    std::string_view text;
};

// Where only some rows have numbers, and those rise but leave no room for the others, they are labels.
bool numbers_are_labels(std::span<const Row> rows) {
    std::optional<uint32_t> last_given;
    uint32_t free = 0;
    bool is_crowded = false;
    for (const Row& row : rows) {
        if (row.number && last_given && *row.number <= *last_given)
            return false;
        is_crowded |= row.number && *row.number < free;
        last_given = row.number ? row.number : last_given;
        free = row.number.value_or(last_given ? free : row.index) + 1;
    }
    return is_crowded;
}

bool starts_with_number(const std::pair<const uint32_t, std::string>& line) {
    return is_digit(Lexer(line.second).peek());
}

bool loads_as(std::string_view text, const std::map<uint32_t, std::string>& lines) {
    try {
        return Program::parse(text, {}).lines == lines;
    } catch (BasicError&) {
        return false;
    }
}

/// Finds the line numbers that statements name. It is given the lines in order, to keep out of blocks.
class ReferenceFinder {
public:
    explicit ReferenceFinder(const Variables& declared) : declared_(declared) {}

    std::vector<std::string_view> find(std::string_view line) {
        std::vector<std::string_view> found;
        Lexer lexer(line, &declared_);
        bool number_may_follow = false;
        while (!lexer.done() && !(block_depth_ > 0 && (lexer.peek() == '\\' || lexer.peek() == ';'))) {
            Word word = lexer.peek_word();
            char next = lexer.peek();
            if (block_depth_ == 0 && word.is_any({"REM", "DATA"}))
                break;
            if (word.is_any({"PROC", "FN"}) && block_depth_ == 0) {
                lexer.skip(lexer.peek_name());
                number_may_follow = false;
                continue;
            }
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
    const Variables& declared_;
    size_t block_depth_ = 0;
};

} // namespace

Program Program::parse(std::string_view text, std::string name) {
    Program program;
    ProgramFile& file = program.file;
    program.name = std::move(name);
    if (text.starts_with("\177ELF"))
        fault(Fault::file, "`{}` is an executable, not a BASIC program; SPAWN runs it", program.name);
    std::optional<std::string> listing = listing_of_tokenised(text);
    if ((file.is_tokenised = listing.has_value()))
        text = *listing;
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
        fault(Fault::file, "`{}` is in UTF-16; save it as UTF-8", program.name);
    if (text.find('\0') != text.npos || text.ends_with("\r\xff"))
        fault(Fault::file, "`{}` is not a BASIC program in plain text, nor a whole tokenised one", program.name);
    if ((file.has_byte_order_mark = text.starts_with(byte_order_mark)))
        text.remove_prefix(byte_order_mark.size());
    text.remove_suffix(text.ends_with('\x1a')); // The end-of-file mark of DOS.
    std::string_view first_end = text.substr(std::min(text.find_first_of("\r\n"), text.size()));
    for (std::string_view line_end : {"\r", "\r\n", "\n\r"})
        file.line_end = first_end.starts_with(line_end) ? line_end : file.line_end;

    std::vector<Row> rows;
    while (!text.empty()) {
        Row row{++file.rows, take_text_line(text), {}, {}};
        row.number = take_line_number(row.text = row.whole);
        if (row.index == 1 && row.whole.starts_with("#!"))
            file.interpreter_line = row.whole;
        else if (!row.whole.empty())
            rows.push_back(row);
    }
    bool has_labels = numbers_are_labels(rows);
    uint32_t previous = 0;
    for (const Row& row : rows) {
        bool is_numbered = row.number && !has_labels;
        file.rows = is_numbered ? 0 : file.rows;
        previous = is_numbered ? *row.number : file.rows ? row.index : previous + 1;
        if (!program.lines.emplace(previous, is_numbered ? row.text : row.whole).second)
            fault(Fault::syntax, "`{}` has two lines numbered {}; the second is in row {}", program.name, previous,
                  row.index);
    }
    return program;
}

Program Program::load(const std::string& path) {
    std::string bytes = bytes_of_file(path);
    Program program = parse(bytes, path);
    program.note_file(path, bytes);
    return program;
}

void Program::note_file(const std::string& path, std::string_view bytes) {
    std::error_code no_folder;
    file.path = path == "-" ? "" : std::filesystem::absolute(path, no_folder);
    file.hash = hash_of(bytes);
    saved_hash = hash_of(listing({}, 0));
}

bool Program::is_unsaved() const { return !lines.empty() && saved_hash != hash_of(listing({}, 0)); }

std::string Program::file_text() const {
    std::string text(file.has_byte_order_mark ? byte_order_mark : "");
    uint32_t row = 1;
    if (!file.interpreter_line.empty()) {
        text.append(file.interpreter_line).append(file.line_end);
        ++row;
    }
    size_t start = text.size();
    // A file without numbers stays so, as long as each line can have the row of its number.
    if (lines.begin()->first >= row && lines.rbegin()->first <= file.rows + lines.size() && file.rows) {
        for (const auto& [number, line] : lines) {
            for (; row < number; ++row)
                text.append(file.line_end);
            text.append(line).append(file.line_end);
            ++row;
        }
        if (loads_as(text, lines))
            return text;
        text.resize(start);
    }
    for (const auto& [number, line] : lines)
        append(text, "{}{}{}{}", number, line.empty() ? "" : " ", line, file.line_end);
    return text;
}

void Program::save(const std::string& path) {
    if (lines.empty())
        fault(Fault::file, "There is no program to save, so `{}` is left as it is", path);
    std::string text = file_text();
    replace_file(path, text);
    note_file(path, text);
    file.is_tokenised = false;
}

void Program::save() {
    if (file.path.empty())
        throw BasicError{Fault::file, "This program has no file yet", "give it one with SAVE \"name\""};
    bool has_changed = file_exists(file.path) && hash_of(bytes_of_file(file.path)) != file.hash;
    if (file.is_tokenised || has_changed)
        throw BasicError{Fault::file,
                         fmt::format(fmt::runtime(has_changed ? "Something else has changed `{}`"
                                                              : "`{}` is tokenised, and SAVE writes text"),
                                     file.path),
                         "to replace it, give SAVE its name"};
    save(std::string(file.path));
}

void Program::enter(std::string_view line) {
    if (line.substr(0, line.find_last_not_of('\r') + 1).find_first_of(std::string_view("\0\r", 2)) != line.npos)
        fault(Fault::syntax, "A line cannot hold CHR$0 or CHR$13, since it could not be loaded again");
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

std::vector<std::string> Program::renumber(int64_t start, int64_t step, const Variables& declared) {
    if (start < 0 || start > max_line_number || step < 1 || step > max_line_number ||
        start + step * (int64_t(lines.size()) - 1) > max_line_number)
        fault(Fault::syntax, "Line numbers must rise, from 0 to at most {}", max_line_number);
    std::map<int64_t, uint32_t> new_numbers;
    for (const auto& line : lines) {
        new_numbers[line.first] = uint32_t(start);
        start += step;
    }
    bool has_labels = std::any_of(lines.begin(), lines.end(), starts_with_number);
    std::vector<std::string> problems;
    std::map<uint32_t, std::string> renumbered;
    ReferenceFinder finder(declared);
    for (const auto& [number, text] : lines) {
        std::string& changed = renumbered[new_numbers[number]];
        Location copied = text.data();
        for (std::string_view digits : finder.find(has_labels ? std::string_view() : text)) {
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
    file.rows = 0;
    return problems;
}

std::string Program::listing(LineRange range, unsigned number_width) const {
    std::string text;
    for (auto line = lines.lower_bound(range.first); line != lines.end() && line->first <= range.last; ++line)
        append(text, "{:>{}}{}{}\n", line->first, number_width, line->second.empty() ? "" : " ", line->second);
    return text;
}

} // namespace tenon::basic
