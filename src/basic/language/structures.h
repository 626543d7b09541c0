// `s{}`, `s.member` and `s{(i)}.member(j)`.
#pragma once

#include "basic/language/heap.h"
#include "basic/language/parser.h"

namespace tenon::basic {

/// A structure, or a path into one.
struct StructurePath final : Assignable {
    struct Step {
        /// As in Layout::Member. The first step is the variable.
        std::string name;
        std::string_view text;
        std::vector<Term> subscripts = {};
        /// The last layout that it was looked up in, and what was found.
        const Layout* layout = nullptr;
        const Layout::Member* member = nullptr;
    };

    explicit StructurePath(Variable& named) : variable(named) {}

    Datum evaluate() override;
    Place locate() override;
    bool is_variable() const { return steps.size() == 1 && steps[0].subscripts.empty(); }
    bool is_structure() const { return steps.back().name.ends_with('{'); }
    bool is_whole() const {
        return is_structure() || (steps.back().name.ends_with('(') && steps.back().subscripts.empty());
    }

    Variable& variable;
    std::vector<Step> steps;

private:
    std::shared_ptr<Array> view_;
};

/// Null unless this is all of a structure, or of an array of them.
StructurePath* as_structure(const Parsed& parsed);

/// In an expression a structure is its address. This undoes that, for the places that take it whole.
Parsed taken_whole(Parsed parsed);

/// What follows the name in `DIM name{...}`. The function gives the layout and the extents.
std::function<Layout::Member()> structure_definition(Parser& text);

/// One more than each bound of a DIM.
std::vector<size_t> extents_of(std::span<const Parsed> bounds, std::string_view name);

} // namespace tenon::basic
