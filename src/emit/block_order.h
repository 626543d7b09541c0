// Orders a function's basic blocks.
//
// The order follows the heaviest successor that is still unplaced, and when there is none goes on from the heaviest
// block that a placed one leads to. So each block comes after one of its predecessors, whose unwind rules it inherits.
// A block that only its label leads to comes after the others of its section, and inherits from a block that leaves.
#pragma once

#include "tenon/emitter.h"

namespace tenon::emit {

struct BlockWalk {
    /// A loop's head is a block that a walk from the entry comes back to before it has left it.
    std::vector<bool> is_loop_head;
    /// The blocks that the entry does not lead to, and from which all such blocks can be reached.
    std::vector<uint32_t> strays;
};

struct BlockOrder {
    std::vector<uint32_t> blocks;
    /// How many of them are hot.
    size_t hot_count = 0;
    /// For each block, its place in the order and the predecessor that it was reached from.
    std::vector<uint32_t> place, parent;
};

BlockWalk walk_blocks(std::span<const Block> graph, bool finds_strays);
BlockOrder order_blocks(std::span<const Block> graph, std::span<const uint32_t> strays, bool has_cold_section);

} // namespace tenon::emit
