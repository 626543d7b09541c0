#include "emit/block_order.h"

#include <queue>

namespace tenon::emit {
namespace {

size_t successor_count(const Block& block) { return 2 + block.cases.size(); }

// It may be `none`.
uint32_t successor_of(const Block& block, size_t number) {
    return number == 0 ? block.next : number == 1 ? block.taken : block.cases[number - 2];
}

} // namespace

BlockWalk walk_blocks(std::span<const Block> graph, bool finds_strays) {
    BlockWalk walk{std::vector<bool>(graph.size())};
    // For each block, 0 if it is unseen, and else one more than the number of its successors that have been taken.
    std::vector<size_t> progress(graph.size());
    std::vector<uint32_t> path;
    auto walk_from = [&](uint32_t start) {
        for (progress[start] = 1, path = {start}; !path.empty();) {
            uint32_t block = path.back();
            size_t number = progress[block]++ - 1;
            uint32_t successor =
                number < successor_count(graph[block]) ? successor_of(graph[block], number) : Block::none;
            if (number == successor_count(graph[block])) {
                path.pop_back();
            } else if (successor != Block::none && !progress[successor]) {
                progress[successor] = 1;
                path.push_back(successor);
            } else if (successor != Block::none && progress[successor] <= successor_count(graph[successor]) + 1) {
                walk.is_loop_head[successor] = true;
            }
        }
    };
    walk_from(0);
    if (!finds_strays)
        return walk;
    std::vector<bool> has_predecessor(graph.size());
    for (const Block& block : graph)
        for (size_t number = 0; number < successor_count(block); ++number)
            if (uint32_t successor = successor_of(block, number); successor != Block::none)
                has_predecessor[successor] = true;
    for (bool is_in_cycle : {false, true})
        for (uint32_t block = 0; block < graph.size(); ++block)
            if (!progress[block] && has_predecessor[block] == is_in_cycle)
                walk_from(walk.strays.emplace_back(block));
    return walk;
}

BlockOrder order_blocks(std::span<const Block> graph, std::span<const uint32_t> strays, bool has_cold_section) {
    BlockOrder order{{}, 0, std::vector(graph.size(), Block::none), std::vector(graph.size(), Block::none)};
    auto is_cold = [&](uint32_t block) { return has_cold_section && block != 0 && graph[block].weight == 0; };
    // Whether it is hot, whether a placed block leads to it, its weight, and its number counted backwards.
    std::priority_queue<std::tuple<bool, bool, double, uint32_t>> waiting;
    auto wait = [&](uint32_t block, bool is_led_to) {
        waiting.emplace(!is_cold(block), is_led_to, graph[block].weight, ~block);
    };
    for (uint32_t stray : strays)
        wait(stray, false);
    bool hot = true;
    for (uint32_t block = 0; block != Block::none;) {
        order.place[block] = order.blocks.size();
        order.blocks.push_back(block);
        hot &= !is_cold(block);
        order.hot_count += hot;
        uint32_t best = Block::none;
        for (size_t number = 0; number < successor_count(graph[block]); ++number) {
            uint32_t successor = successor_of(graph[block], number);
            if (successor == Block::none || order.place[successor] != Block::none)
                continue;
            order.parent[successor] = block;
            wait(successor, true);
            bool can_fall_through = number < 2 && !(hot && is_cold(successor));
            if (can_fall_through && (best == Block::none || graph[successor].weight > graph[best].weight))
                best = successor;
        }
        for (; best == Block::none && !waiting.empty(); waiting.pop())
            if (uint32_t heaviest = ~std::get<uint32_t>(waiting.top()); order.place[heaviest] == Block::none)
                best = heaviest;
        block = best;
    }
    return order;
}

} // namespace tenon::emit
