// Books print x86 code with GNU's directives, but with Intel's operands and `;` before comments. To GNU as the operands
// are AT&T's until a directive says otherwise, and `;` starts the next statement. These tell the two habits apart.
#pragma once

#include "assembler/encoder.h"

namespace tenon {

// All the text is padded, as a Scanner needs it.

/// The place of the first of `marks` that is outside quotes, or else the size.
size_t find_unquoted(std::string_view line, std::string_view marks);

enum class Wording : uint8_t { statement, doubtful, prose };

/// What the text after a `;` reads as.
Wording wording_of(std::string_view text, const Encoder& encoder);

/// Whether the text has several lines, and plainly uses `;` for comments and not between statements.
bool has_semicolon_comments(std::string_view text, const Encoder& encoder);

bool has_syntax_directive(std::string_view text);

/// Whether instructions in the text name registers, and none of them with `%`.
bool has_only_bare_registers(std::string_view text, const Encoder& encoder);

/// For a few x86 instructions whose syntax nobody has named.
bool snippet_is_intel(std::string_view text, const Encoder& encoder);

} // namespace tenon
