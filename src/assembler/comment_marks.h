#pragma once

namespace tenon {

/// What starts a comment in a target's GNU source. On every target, `#` does at the start of a statement, and `/* */`
/// works anywhere.
struct CommentMarks {
    enum class Slashes : unsigned char {
        never,
        /// `//`, anywhere on a line.
        doubled,
        /// `/`, at the start of a statement. On such a target, a line break inside `/* */` still ends the statement.
        leading,
    };

    /// Starts one anywhere on a line. `/` stands for none.
    char anywhere = '#';
    Slashes slashes = Slashes::never;
};

} // namespace tenon
