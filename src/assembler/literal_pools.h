#pragma once

#include "assembler/symbol.h"
#include "support/name_map.h"

#include <map>

namespace tenon {

/// The literals that wait to be laid down, for each subsection.
class LiteralPools {
public:
    struct Literal {
        Value value;
        Location location;
        SymbolId label;
        unsigned size;
    };
    struct Pool {
        std::vector<Literal> literals;
        HashIndex index;
    };

    std::map<StreamId, Pool> waiting;
    /// With `keeps_literal_order`.
    std::map<StreamId, unsigned> alignments;
};

} // namespace tenon
