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
        uint64_t high_half = 0;
    };
    /// Its functions give numbers of literals, from 1.
    struct Pool {
        /// 0 if there is no such literal yet.
        uint32_t& find(Value value, unsigned size, uint64_t high_half = 0);
        uint32_t place(Value value, unsigned size, Location location, uint64_t high_half = 0);
        /// The same in a row of words, where a constant of 8 bytes is an aligned pair.
        uint32_t place_among_words(Value value, unsigned size, Location location);
        uint32_t add_word(Value value, Location location, uint32_t number);

        std::vector<Literal> literals;
        HashIndex index;
        std::map<uint64_t, uint32_t> pairs;
        /// A word of padding before a pair, which the next word takes.
        uint32_t gap = 0;
    };

    std::map<StreamId, Pool> waiting;
    /// With `keeps_literal_order`.
    std::map<StreamId, unsigned> alignments;
};

} // namespace tenon
