// Reads the text tables of instruction forms, which tools/forms turns into C++ constants while tenon is built.
//
// Columns are separated by two or more blanks, and `#` at the start of a line or column begins a comment. A row with
// alternatives stands for several. All the `{a|b|c}` groups of a row advance together, all its `<a|b>` groups do too,
// and the two kinds multiply. Brackets with no `|` inside are plain text.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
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

/// The words of a column, without any `-` that holds a place.
std::vector<std::string> words_of(std::string_view text);

/// The same for all the columns from `first` on.
std::vector<std::string> words_from(const Row& row, size_t first);

/// -1 if the value is not there.
template <typename Range, typename Value>
int index_in(const Range& range, const Value& value) {
    auto found = std::find(std::begin(range), std::end(range), value);
    return found == std::end(range) ? -1 : static_cast<int>(found - std::begin(range));
}

/// The same for the element that has this `name`.
template <typename Range>
int index_named(const Range& range, std::string_view name) {
    auto found = std::find_if(std::begin(range), std::end(range), [&](const auto& one) { return one.name == name; });
    return found == std::end(range) ? -1 : static_cast<int>(found - std::begin(range));
}

// Pieces of C++. Each element of an initialiser brings its own comma.

template <typename Numbers>
std::string listed_all(const Numbers& numbers) {
    std::string text;
    for (auto number : numbers)
        text += std::to_string(number) + (std::cmp_greater(+number, INT64_MAX) ? "u," : ",");
    return text;
}
template <typename... Numbers>
std::string listed(Numbers... numbers) {
    return (listed_all(std::array{+numbers}) + ...);
}
/// A name as C++ can have it: `.` and `-` become `_`, and so on.
std::string identifier(std::string_view name);
std::string braced(const std::string& elements);
/// A string_view. Its size is given, which spares the compiler from counting.
std::string quoted(const std::string& name);
/// `declaration` is like `constexpr Form forms`.
std::string array(const std::string& declaration, const std::string& elements);

/// Gives each distinct element of an array its index.
class Pool {
public:
    size_t add(const std::string& element);
    const std::string& text() const { return text_; }

private:
    std::map<std::string, size_t> indexes_;
    std::string text_;
};

/// A public header with the target's `enum class Mnemonic`, and then `more`.
std::string mnemonics_header(const std::string& target, const std::vector<std::string>& mnemonics,
                             const std::string& more = "", const std::string& include = "<cstdint>");

/// The text of each file to write, by its name.
using Outputs = std::map<std::string, std::string>;

/// The whole of `main`. The arguments are the output folder and then the tables.
int run_generator(int argc, char** argv, const std::function<Outputs(const std::vector<Row>&)>& generate);

} // namespace tenon::tools
