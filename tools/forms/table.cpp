#include "table.h"

#include <fstream>
#include <iostream>
#include <stdexcept>

namespace tenon::tools {
namespace {

std::string trimmed(std::string_view text) {
    size_t first = text.find_first_not_of(" \t\r");
    return first == text.npos ? "" : std::string(text.substr(first, text.find_last_not_of(" \t\r") - first + 1));
}

std::vector<std::string> columns_of(std::string_view line) {
    std::vector<std::string> columns;
    for (size_t at = line.find_first_not_of(' '); at != line.npos;) {
        bool comment = line[at] == '#' && (columns.empty() || at + 1 == line.size() || line[at + 1] == ' ');
        if (comment)
            break;
        size_t end = std::min(line.find("  ", at), line.size());
        columns.push_back(trimmed(line.substr(at, end - at)));
        at = line.find_first_not_of(' ', end);
    }
    return columns;
}

// `text` with each group replaced by its alternative number `choice`. `count` learns how many the groups have.
std::string choose(const Row& row, std::string text, std::string_view brackets, size_t choice, size_t& count) {
    for (size_t close = 0; (close = text.find(brackets[1], close)) != text.npos;) {
        size_t open = text.rfind(brackets[0], close);
        std::string inside = open == text.npos ? "" : text.substr(open + 1, close - open - 1);
        if (inside.find('|') == inside.npos || inside.find(brackets[1]) != inside.npos) {
            ++close;
            continue;
        }
        std::vector<std::string> alternatives(1);
        int depth = 0;
        for (char c : inside) {
            depth += (c == '<') - (c == '>');
            if (c == '|' && depth <= 0)
                alternatives.emplace_back();
            else
                alternatives.back() += c;
        }
        if (alternatives.size() == 1) {
            ++close;
            continue;
        }
        if (count && count != alternatives.size())
            row.fail("groups that advance together differ in length");
        count = alternatives.size();
        text.replace(open, close - open + 1, alternatives[choice]);
        close = open + alternatives[choice].size();
    }
    return text;
}

std::vector<Row> expand(const Row& row, std::string_view brackets) {
    std::vector<Row> rows;
    size_t count = 0;
    do {
        Row one = row;
        for (std::string& column : one.columns)
            column = trimmed(choose(row, column, brackets, rows.size(), count));
        rows.push_back(std::move(one));
    } while (rows.size() < count);
    return rows;
}

void read_table(const std::string& path, std::vector<Row>& rows) {
    std::ifstream file(path);
    if (!file)
        throw std::runtime_error("cannot read " + path);
    int number = 0;
    for (std::string line; std::getline(file, line);) {
        Row row{path, ++number, columns_of(line)};
        if (row.columns.empty())
            continue;
        for (const Row& outer : expand(row, "{}"))
            for (Row& inner : expand(outer, "<>"))
                rows.push_back(std::move(inner));
    }
}

// An unchanged file keeps its date, so that what includes it is not compiled again.
void write_if_changed(const std::string& path, const std::string& text) {
    std::ifstream old(path);
    if (old && std::string(std::istreambuf_iterator<char>(old), {}) == text)
        return;
    if (!(std::ofstream(path) << text << std::flush))
        throw std::runtime_error("cannot write " + path);
}

} // namespace

std::string_view Row::operator[](size_t column) const {
    return column < columns.size() && columns[column] != "-" ? std::string_view(columns[column]) : std::string_view();
}

void Row::fail(const std::string& message) const {
    throw std::runtime_error(file + ":" + std::to_string(line) + ": error: " + message);
}

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> parts;
    int depth = 0;
    size_t start = 0;
    for (size_t at = 0; at <= text.size() && !text.empty(); ++at) {
        if (at == text.size() || (text[at] == separator && depth == 0)) {
            parts.push_back(trimmed(text.substr(start, at - start)));
            start = at + 1;
        } else {
            depth += (text[at] == '[' || text[at] == '{') - (text[at] == ']' || text[at] == '}');
        }
    }
    return parts;
}

std::vector<std::string> words_of(std::string_view text) {
    std::vector<std::string> words = split(text, ' ');
    std::erase_if(words, [](const std::string& word) { return word.empty() || word == "-"; });
    return words;
}

std::vector<std::string> words_from(const Row& row, size_t first) {
    std::string text;
    for (size_t column = first; column < row.columns.size(); ++column)
        text += row.columns[column] + " ";
    return words_of(text);
}

std::string identifier(std::string_view name) {
    constexpr std::string_view keywords[] = {"and",   "or",    "xor",   "not",   "int",
                                             "break", "float", "const", "union", "default"};
    std::string text(name);
    std::replace_if(
        text.begin(), text.end(), [](char c) { return !std::isalnum(c); }, '_');
    return std::isdigit(text[0]) ? "n" + text : index_in(keywords, text) < 0 ? text : text + "_";
}

std::string braced(const std::string& elements) { return "{" + elements + "},"; }

std::string quoted(const std::string& name) { return braced('"' + name + "\"," + listed(name.size())); }

std::string array(const std::string& declaration, const std::string& elements) {
    return declaration + "[] = {\n" + elements + "};\n";
}

size_t Pool::add(const std::string& element) {
    auto [entry, is_new] = indexes_.emplace(element, indexes_.size());
    if (is_new)
        text_ += element + "\n";
    return entry->second;
}

std::string mnemonics_header(const std::string& target, const std::vector<std::string>& mnemonics,
                             const std::string& more, const std::string& include) {
    std::string text = "#pragma once\n\n#include " + include + "\n\nnamespace tenon::" + target + " {\n\n";
    text += "enum class Mnemonic : uint16_t {\n";
    for (const std::string& name : mnemonics)
        text += "    " + identifier(name) + ",\n";
    return text + "};\n" + more + "\n} // namespace tenon::" + target + "\n";
}

int run_generator(int argc, char** argv, const std::function<Outputs(const std::vector<Row>&)>& generate) {
    try {
        std::vector<Row> rows;
        for (int i = 2; i < argc; ++i)
            read_table(argv[i], rows);
        for (const auto& [name, text] : generate(rows))
            write_if_changed(argv[1] + ("/" + name), "// Generated from the tables of forms. Do not edit.\n" + text);
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}

} // namespace tenon::tools
