// Reads the text tables of instruction forms. Each target has a small program, tools/<target>_forms.cpp, that turns
// its rows into C++ constants while tenon is built.
//
// Columns are separated by two or more blanks, and `#` at the start of a line or column begins a comment. A row with
// alternatives stands for several. All the `{a|b|c}` groups of a row advance together, all its `<a|b>` groups do too,
// and the two kinds multiply. Brackets with no `|` inside are plain text.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::tools {

struct Row {
    std::string file;
    int line = 0;
    std::vector<std::string> columns;

    /// Empty past the last column, and for a column that is just `-`.
    std::string_view operator[](size_t column) const;
    /// Stops the build with a message at this row.
    [[noreturn]] void fail(const std::string& message) const;
};

/// The parts of `text` between separators, without blanks around them. Separators inside [] or {} do not count.
std::vector<std::string> split(std::string_view text, char separator);

/// Rows by their first column, each group in the order of the files.
std::map<std::string, std::vector<Row>> group_by_mnemonic(const std::vector<Row>& rows);

/// A mnemonic as a C++ name: `.` becomes `_`, and a keyword gets a `_` after it.
std::string identifier(std::string_view mnemonic);

/// The text of each file to write, by its name.
using Outputs = std::map<std::string, std::string>;

/// The whole of `main`. The arguments are the output folder and then the tables.
int run_generator(int argc, char** argv, const std::function<Outputs(const std::vector<Row>&)>& generate);

} // namespace tenon::tools
