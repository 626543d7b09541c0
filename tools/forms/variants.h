// Macros, and the rows `variant`, which let one row stand for several sizes or kinds of operand.
#pragma once

#include "table.h"

namespace tenon::tools {

using Macros = std::map<std::string, std::string>;

/// One of the things that a row stands for.
struct Variant {
    /// Later ones win.
    std::vector<const Macros*> macros;
    /// The row's other words, and those that its variants bring.
    std::vector<std::string> words;

    /// `text` with each `$name` replaced.
    std::string expanded(const Row& row, std::string text) const;
};

class Variants {
public:
    explicit Variants(const std::vector<Row>& rows);

    static bool takes(const Row& row) { return row[0] == "variant" || row[0] == "columns" || row[0].starts_with('$'); }
    /// All the combinations of the variants among `words`.
    std::vector<Variant> of(const std::vector<std::string>& words) const;

private:
    void apply(std::vector<Variant>& all, const std::string& word, const std::string& inside) const;

    Macros plain_;
    /// By name, the words of each alternative.
    std::map<std::string, std::vector<std::vector<std::string>>> alternatives_;
    /// The macros that a table with `columns` gives to each of those variants.
    std::map<std::string, Macros> columns_;
    /// The same for each word `$name=text`.
    mutable std::map<std::string, Macros> assignments_;
};

} // namespace tenon::tools
