// A program as text: what is typed, listed, loaded and saved.
#pragma once

#include "basic/error.h"

#include <map>

namespace tenon::basic {

inline constexpr uint32_t max_line_number = 99'999'999;

struct LineRange {
    uint32_t first = 0, last = max_line_number;
};

class Program {
public:
    /// Lines without numbers are numbered as they come.
    static Program parse(std::string_view text, std::string name);
    static Program load(const std::string& path);
    void save(const std::string& path) const;

    /// Takes a line that starts with its number. With nothing after that, the line is deleted.
    void enter(std::string_view line);
    void erase(LineRange range);
    /// Also changes the numbers after GOTO and its kind. Gives a message for each that names no line.
    std::vector<std::string> renumber(int64_t start, int64_t step);
    std::string listing(LineRange range, unsigned number_width) const;

    /// For messages.
    std::string name = "program";
    /// What follows each number and one blank.
    std::map<uint32_t, std::string> lines;
};

} // namespace tenon::basic
