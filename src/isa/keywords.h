// Operands that are names for numbers, such as system registers and barriers.
#pragma once

#include "isa/features.h"

namespace tenon::isa {

struct Keyword {
    std::string_view name;
    uint32_t number;
    /// An index into the target's `needs`.
    uint16_t needs;
    /// The target's own.
    uint16_t traits;
};

/// One kind of keyword.
struct Keywords {
    /// In the order of their names in lower case.
    std::span<const Keyword> rows;
    /// Indexes into `rows`, by number and then in the order of the table.
    const uint16_t* by_number = nullptr;

    /// In any letter case. Null if there is none.
    const Keyword* find(std::string_view name) const;
    const Keyword* find(int64_t number) const;
    /// "did you mean `x`?", or empty.
    std::string suggest(std::string_view name) const;
};

} // namespace tenon::isa
