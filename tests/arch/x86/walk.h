// Makes source lines from the table of forms, in any of the four syntaxes, without the help of tenon's printer.
#pragma once

#include "tenon/detail/x86_layout.h"

#include <string>
#include <vector>

namespace tenon::x86::test {

using Lines = std::vector<std::string>;

struct Walk {
    /// Each form at its lowest and highest registers, and at the edges of its immediates and displacements.
    Lines valid;
    /// One step past those edges.
    Lines invalid;
};

/// The forms that GNU as 2.40 has. Leaves out those that need one of the extensions in `without`, a list with a blank
/// after each.
Walk walk_table(Syntax syntax, Mode mode, std::string_view without = {});

/// The forms that are newer, and in 64-bit mode r16 to r31 in every form that can have them.
Lines recent_lines(Syntax syntax, Mode mode);

/// A line for each older form, with any registers, address, immediate and decorations that it takes.
Lines random_lines(Syntax syntax, Mode mode);

} // namespace tenon::x86::test
