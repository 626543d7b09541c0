// Orders a function's basic blocks, and joins them with as few jumps as that order allows.
//
// The order follows the heaviest successor that is still unplaced, and when there is none goes on from the heaviest
// block that a placed one leads to. So each block comes after one of its predecessors, whose unwind rules it inherits.
#include "emit/emitter_state.h"

#include <algorithm>
#include <queue>

namespace tenon {
namespace {

struct BlockOrder {
    std::vector<uint32_t> blocks;
    /// How many of them are hot.
    size_t hot_count = 0;
    /// For each block, its place in the order and the predecessor that it was reached from.
    std::vector<uint32_t> place, parent;
};

// A block with a label of its own can be reached in ways that the graph does not show.
BlockOrder order_blocks(std::span<const Block> graph, bool keep_all, bool has_cold_section) {
    BlockOrder order{{}, 0, std::vector(graph.size(), Block::none), std::vector(graph.size(), Block::none)};
    auto lighter = [&](uint32_t a, uint32_t b) {
        return std::pair(graph[a].weight, b) < std::pair(graph[b].weight, a);
    };
    std::priority_queue<uint32_t, std::vector<uint32_t>, decltype(lighter)> waiting(lighter);
    bool hot = true;
    auto is_cold = [&](uint32_t block) { return has_cold_section && block != 0 && graph[block].weight == 0; };

    for (uint32_t block = 0, unseen = 0; block != Block::none;) {
        order.place[block] = order.blocks.size();
        order.blocks.push_back(block);
        hot &= !is_cold(block);
        order.hot_count += hot;
        uint32_t best = Block::none;
        for (uint32_t successor : {graph[block].next, graph[block].taken}) {
            if (successor == Block::none || order.place[successor] != Block::none)
                continue;
            order.parent[successor] = block;
            waiting.push(successor);
            if (!(hot && is_cold(successor)) && (best == Block::none || graph[successor].weight > graph[best].weight))
                best = successor;
        }
        for (; block == 0 && keep_all && ++unseen < graph.size();)
            if (order.parent[unseen] == Block::none) {
                order.parent[unseen] = 0;
                waiting.push(unseen);
            }
        for (; best == Block::none && !waiting.empty(); waiting.pop())
            if (order.place[waiting.top()] == Block::none)
                best = waiting.top();
        block = best;
    }
    return order;
}

// A loop's head is a block that a walk from the entry comes back to before it has left it.
std::vector<bool> loop_heads(std::span<const Block> graph) {
    enum Progress : uint8_t { unseen, at_next, at_taken, leaving, left };
    std::vector<uint8_t> progress(graph.size(), unseen);
    std::vector<bool> heads(graph.size());
    std::vector<uint32_t> path = {0};
    for (progress[0] = at_next; !path.empty();) {
        uint32_t block = path.back(), step = progress[block]++;
        uint32_t successor = step == at_next ? graph[block].next : step == at_taken ? graph[block].taken : Block::none;
        if (step == leaving) {
            path.pop_back();
        } else if (successor != Block::none && progress[successor] == unseen) {
            progress[successor] = at_next;
            path.push_back(successor);
        } else if (successor != Block::none && progress[successor] != left) {
            heads[successor] = true;
        }
    }
    return heads;
}

Condition mirrored(Condition condition) {
    constexpr Condition swapped[] = {Condition::eq,    Condition::ne,         Condition::gt,    Condition::le,
                                     Condition::lt,    Condition::ge,         Condition::above, Condition::below_equal,
                                     Condition::below, Condition::above_equal};
    return swapped[static_cast<size_t>(condition)];
}

class BlockEmitter {
public:
    BlockEmitter(Emitter& code, Emitter::State& state, std::span<const Block> graph, std::span<const Label> labels)
        : code_(code), state_(state), graph_(graph), labels_(labels.begin(), labels.end()),
          order_(order_blocks(graph, !labels.empty(), state.function != 0)), rules_at_exit_(graph.size()) {
        while (labels_.size() < graph.size())
            labels_.push_back(code.label());
    }

    void run(const std::function<void(uint32_t)>& body) {
        std::vector<bool> is_loop_head = loop_heads(graph_);
        std::vector<UnwindRule> at_entry = state_.unwind_rules;
        for (size_t place = 0; place < order_.blocks.size(); ++place) {
            uint32_t block = order_.blocks[place];
            if (place == order_.hot_count)
                start_cold_part();
            if (is_loop_head[block] && place < order_.hot_count)
                code_.align(state_.processor.loop_alignment);
            code_.bind(labels_[block]);
            set_unwind_rules(block == 0 ? at_entry : rules_at_exit_[order_.parent[block]]);
            body(block);
            rules_at_exit_[block] = state_.unwind_rules;
            bool is_last = place + 1 == order_.blocks.size() || place + 1 == order_.hot_count;
            state_.guarded([&] {
                leave(graph_[block], place < order_.hot_count, is_last ? Block::none : order_.blocks[place + 1]);
            });
        }
    }

private:
    void start_cold_part() {
        std::string name = std::string(state_.as[state_.function].name()) + ".cold";
        state_.guarded([&] {
            state_.start_symbol(name, {Binding::local, Visibility::normal, 4, ".text.unlikely", state_.unwinds});
        });
    }

    // The function starts by remembering its state, so going back to that and replaying reaches any other.
    void set_unwind_rules(const std::vector<UnwindRule>& wanted) {
        auto same = [](const UnwindRule& a, const UnwindRule& b) {
            return a.kind == b.kind && a.reg == b.reg && a.offset == b.offset && a.value == b.value;
        };
        std::vector<UnwindRule>& current = state_.unwind_rules;
        if (!state_.unwinds)
            return;
        state_.guarded([&] {
            if (current.size() > wanted.size() || !std::equal(current.begin(), current.end(), wanted.begin(), same)) {
                state_.as.unwind({UnwindRule::Kind::restore_state});
                state_.as.unwind({UnwindRule::Kind::remember_state});
                current.clear();
            }
            while (current.size() < wanted.size())
                state_.as.unwind(wanted[current.size()]);
        });
    }

    void emit(const TemplateText& text, std::initializer_list<Argument> arguments) {
        state_.emit(emit::TemplateCache::find(code_.target(), text, arguments), arguments);
    }

    void branch(const Block& block, Condition condition, Label target) {
        const Idioms& processor = state_.processor;
        if (processor.has_flags)
            emit(processor.branch, {condition, target});
        else if (processor.condition_names[static_cast<size_t>(condition)].empty())
            emit(processor.branch, {mirrored(condition), block.right, block.left, target});
        else
            emit(processor.branch, {condition, block.left, block.right, target});
    }

    void leave(const Block& block, bool is_hot, uint32_t following) {
        uint32_t next = block.next, taken = block.taken == next ? Block::none : block.taken;
        Condition condition = block.condition;
        auto is_far = [&](uint32_t to) {
            return !state_.processor.branches_reach_far && (order_.place[to] < order_.hot_count) != is_hot;
        };
        // The branch goes to the successor that does not follow, or else to the likelier one.
        if (taken != Block::none && next != following &&
            (taken == following ||
             (is_far(taken) != is_far(next) ? is_far(taken) : graph_[next].weight > graph_[taken].weight))) {
            std::swap(next, taken);
            condition = opposite(condition);
        }
        if (taken != Block::none && is_far(taken)) {
            Label past = code_.label();
            branch(block, opposite(condition), past);
            emit(state_.processor.jump, {labels_[taken]});
            state_.as.label(past.symbol);
        } else if (taken != Block::none) {
            branch(block, condition, labels_[taken]);
        }
        if (next != Block::none && next != following)
            emit(state_.processor.jump, {labels_[next]});
    }

    Emitter& code_;
    Emitter::State& state_;
    std::span<const Block> graph_;
    std::vector<Label> labels_;
    BlockOrder order_;
    std::vector<std::vector<UnwindRule>> rules_at_exit_;
};

} // namespace

void Emitter::blocks(std::span<const Block> graph, const std::function<void(uint32_t)>& body,
                     std::span<const Label> labels) {
    state_->guarded([&] {
        if (graph.empty() || (!labels.empty() && labels.size() != graph.size()))
            fail({}, "there must be at least one block, and either no labels or one for each");
        for (const Block& block : graph) {
            auto exists = [&](uint32_t index) { return index == Block::none || index < graph.size(); };
            if (!exists(block.next) || !exists(block.taken) ||
                (block.taken != Block::none && block.next == Block::none))
                fail({}, "block {} goes to a block that does not exist", &block - graph.data());
            if (!(block.weight >= 0) || block.condition > Condition::below_equal)
                fail({}, "block {} has a negative weight or an unknown condition", &block - graph.data());
        }
    });
    BlockEmitter(*this, *state_, graph, labels).run(body);
}

} // namespace tenon
