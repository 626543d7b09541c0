// A program as text: what is typed, listed, loaded and saved.
#pragma once

#include "basic/language/error.h"

#include <map>
#include <vector>

namespace tenon::basic {

inline constexpr uint32_t max_line_number = 99'999'999;

class Variables;

struct LineRange {
    uint32_t first = 0, last = max_line_number;
};

/// The file that a program was last loaded from or saved in.
struct ProgramFile {
    /// Absolute, since `*CD` may follow. Empty if there is no such file.
    std::string path = {};
    /// Of its bytes then.
    size_t hash = 0;
    bool is_tokenised = false;

    // What SAVE keeps, besides the lines.
    bool has_byte_order_mark = false;
    std::string interpreter_line = {};
    std::string_view line_end = "\n";
    /// Unless its lines have numbers.
    uint32_t rows = 0;
};

class Program {
public:
    /// Takes text or tokens. Lines without numbers are numbered as they come.
    static Program parse(std::string_view text, std::string name);
    static Program load(const std::string& path);
    void save(const std::string& path);
    /// To its own file, unless that would lose what is there.
    void save();
    /// Whether losing it would lose work.
    bool is_unsaved() const;

    /// Takes a line that starts with its number. With nothing after that, the line is deleted.
    void enter(std::string_view line);
    void erase(LineRange range);
    /// Also changes the numbers after GOTO and its kind. Gives a message for each that names no line.
    std::vector<std::string> renumber(int64_t start, int64_t step, const Variables& declared);
    std::string listing(LineRange range, unsigned number_width) const;

    /// For messages.
    std::string name = "program";
    /// What follows each number and one blank.
    std::map<uint32_t, std::string> lines;
    ProgramFile file = {};
    /// Of the listing, when it was last loaded or saved.
    size_t saved_hash = 0;

private:
    std::string file_text() const;
    void note_file(const std::string& path, std::string_view bytes);
};

} // namespace tenon::basic
