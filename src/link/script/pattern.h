#pragma once

#include <string_view>

namespace tenon::linker {

/// A shell-style wildcard: `*`, `?`, `[a-z]`, `[!a-z]` and `\`. It keeps a view of its text.
class Pattern {
public:
    explicit Pattern(std::string_view text, bool literal = false)
        : text_(text), prefix_(literal ? text : text.substr(0, text.find_first_of("*?[\\"))) {}

    std::string_view text() const { return text_; }
    /// What every match starts with.
    std::string_view prefix() const { return prefix_; }
    bool is_literal() const { return prefix_.size() == text_.size(); }
    bool matches_all() const { return prefix_.empty() && text_ == "*"; }

    bool matches(std::string_view name) const {
        if (is_literal())
            return name == text_;
        return name.starts_with(prefix_) && matches_rest(name.substr(prefix_.size()));
    }

private:
    bool matches_rest(std::string_view name) const;

    std::string_view text_, prefix_;
};

} // namespace tenon::linker
