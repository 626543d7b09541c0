// A file is split into lines once. Each line that opens a block knows where the block ends, so the body of a macro or
// loop is just a range of lines, and a branch that is not taken costs one jump.
#pragma once

#include "dialect/nasm/words.h"
#include "support/sources.h"

namespace tenon::nasm {

/// What a line does to the structure of a file.
enum class Role : uint8_t { plain, if_, elif, else_, endif, macro, endmacro, rep, endrep };

struct Line {
    /// Once the line has been tokenised, this leaves out the indentation and comment.
    const char* text = nullptr;
    /// Null until the line is first run from the body of a macro or loop.
    const Token* tokens = nullptr;
    uint32_t size = 0;
    uint32_t token_count = 0;
    /// The distance to the next branch or to the end of the block, or 0 if there is none.
    uint32_t skip = 0;
    Role role = Role::plain;
    /// Whether it has parameters or anything else to replace first.
    bool substitutes = false;
    /// It ends in a parameter or macro that stands by itself, so expanding to nothing leaves a blank.
    bool may_end_blank = false;
};

/// Leaves out lines with nothing but a comment, and joins those that end in a backslash.
std::vector<Line> split_lines(std::string_view text, Sources& sources);

} // namespace tenon::nasm
