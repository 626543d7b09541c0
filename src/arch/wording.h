// Phrases for the messages that say what an operand must be.
#pragma once

#include "support/error.h"

#include <string>
#include <vector>

namespace tenon {

/// Gathers what would fit, each thing once.
class Alternatives {
public:
    void add(std::string text);
    void clear() { items_.clear(); }
    bool empty() const { return items_.empty(); }

    /// "a, b or c". A long list is cut short.
    std::string text() const;

private:
    std::vector<std::string> items_;
};

/// The row of a NameTable. For a name that it lacks, the error is "unknown `what` ...", with the nearest name.
template <typename Table>
auto& named_row(const Table& table, std::string_view what, std::string_view name, Span where) {
    auto* row = table.find(name);
    if (!row)
        throw Error{where, fmt::format("unknown {} `{}`", what, name), table.suggest(name)};
    return *row;
}

/// "the `what` must be a multiple of 4 between 0 and 60, not 7".
std::string out_of_range(std::string_view what, int64_t number, int64_t low, int64_t high, unsigned step);

} // namespace tenon
