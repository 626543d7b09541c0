// Arithmetic on Values. What is known is folded at once. The rest becomes a Node, which `reduce` tries again later.
#include "assembler/symbols.h"

#include "assembler/layout.h"
#include "support/raised_flag.h"

#include <algorithm>
#include <deque>

namespace tenon {
namespace {

int64_t calculate(Operator op, int64_t a, int64_t b, Location location) {
    uint64_t left = a, right = b;
    if (b == 0 && op >= Operator::divide && op <= Operator::remainder_unsigned)
        fail(location, "division by zero");
    switch (op) {
    case Operator::identity: return a;
    case Operator::add: return wrapping_add(a, b);
    case Operator::subtract: return wrapping_subtract(a, b);
    case Operator::multiply: return wrapping_multiply(a, b);
    case Operator::divide: return b == -1 ? wrapping_subtract(0, a) : a / b;
    case Operator::remainder: return b == -1 ? 0 : a % b;
    case Operator::divide_unsigned: return static_cast<int64_t>(left / right);
    case Operator::remainder_unsigned: return static_cast<int64_t>(left % right);
    case Operator::shift_left: return right < 64 ? static_cast<int64_t>(left << right) : 0;
    case Operator::shift_right: return right < 64 ? static_cast<int64_t>(left >> right) : 0;
    case Operator::shift_right_signed: return a >> std::min<uint64_t>(right, 63);
    case Operator::bit_and: return a & b;
    case Operator::bit_or: return a | b;
    case Operator::bit_xor: return a ^ b;
    case Operator::equal: return a == b;
    case Operator::not_equal: return a != b;
    case Operator::less: return a < b;
    case Operator::less_equal: return a <= b;
    case Operator::greater: return a > b;
    case Operator::greater_equal: return a >= b;
    case Operator::logical_and: return a && b;
    case Operator::logical_or: return a || b;
    }
    return 0;
}

bool leaves_left_unchanged(Operator op, int64_t right) {
    if (op == Operator::multiply || op == Operator::divide)
        return right == 1;
    bool shifts = op >= Operator::shift_left && op <= Operator::shift_right_signed;
    return (shifts || op == Operator::bit_or || op == Operator::bit_xor) && right == 0;
}

void add_term(LinearValue& sum, LinearValue::Term term, int64_t factor, bool merges, Location location) {
    LinearValue::Term* end = sum.terms + sum.term_count;
    LinearValue::Term* same =
        std::find_if(sum.terms, end, [&](const auto& other) { return merges && other.reg == term.reg; });
    if (same == end) {
        if (sum.term_count == std::size(sum.terms))
            fail(location, "this address has too many registers");
        sum.terms[sum.term_count++] = {term.reg};
    }
    int64_t scale = same->scale + check_range(location, "a register's factor", factor, -65536, 65536) * term.scale;
    same->scale = static_cast<int32_t>(check_range(location, "a register's factor", scale, -65536, 65536));
    same->scaled |= term.scaled;
    if (scale == 0)
        std::copy(same + 1, sum.terms + sum.term_count--, same);
}

constexpr uint32_t deepest_recursion = 32;
// Each statement may ask about the end of one long chain of definitions. Only those that must know follow it all.
constexpr uint32_t levels_in_source = 24;

// Marks a symbol for as long as its value is being worked out.
class Visit {
public:
    Visit(Symbol& symbol, const Node& node, uint32_t& depth) : symbol_(symbol), depth_(depth) {
        if (symbol.flags & Symbol::visiting)
            fail(node.location, "`{}` is defined in terms of itself", symbol.name());
        symbol.flags |= symbol.name_size ? Symbol::visiting : 0;
        ++depth_;
    }
    Visit(const Visit&) = delete;
    ~Visit() {
        symbol_.flags &= ~Symbol::visiting;
        --depth_;
    }

private:
    Symbol& symbol_;
    uint32_t& depth_;
};

} // namespace

[[gnu::always_inline]] inline std::optional<int64_t> SymbolTable::distance(Symbol& to, Symbol& from) {
    if (&to == &from)
        return 0;
    if (to.kind != SymbolKind::label || from.kind != SymbolKind::label)
        return std::nullopt;
    if (in_passes_)
        for (Symbol* label : {&to, &from})
            if (label->flags & Symbol::stale)
                label->flags |= Symbol::predicted;
    if (to.position.stream == from.position.stream && to.position.items == from.position.items)
        return wrapping_add(int64_t{to.position.offset} - from.position.offset,
                            wrapping_subtract(to.value, from.value));
    if ((!sections_.is_laid_out() && !sections_.layout()) || sections_.section_of(to) != sections_.section_of(from))
        return std::nullopt;
    return sections_.is_laid_out() ? static_cast<int64_t>(sections_.offset_of(to) - sections_.offset_of(from))
                                   : sections_.layout()->distance(to, from);
}

[[gnu::always_inline]] inline std::optional<Value> SymbolTable::fold_sum(Value left, Value right, bool subtract,
                                                                         Location location, bool reducing) {
    if (right.modifier && (left.modifier || subtract))
        fail(location, "a relocation operator cannot be used in this part of an expression");
    Value sum(subtract ? wrapping_subtract(left.constant, right.constant)
                       : wrapping_add(left.constant, right.constant));
    sum.modifier = left.modifier | right.modifier;
    SymbolId plus[] = {SymbolId(left.plus), SymbolId(subtract ? right.minus : right.plus)};
    SymbolId minus[] = {SymbolId(left.minus), SymbolId(subtract ? right.plus : right.minus)};
    // The symbol that a relocation operator is about must stay.
    SymbolId pinned = left.modifier ? left.plus : right.modifier ? right.plus : 0;
    // On RISC-V, GNU as leaves even a label minus itself to the linker.
    auto cancels_itself = [&] {
        const Encoder& encoder = context_.encoder();
        return (plus[0] && plus[1]) || (minus[0] && minus[1]) || !encoder.leaves_distances_to_linker() ||
               encoder.traits.leaves_distances_in_data;
    };
#pragma GCC unroll 2
    for (SymbolId& to : plus)
#pragma GCC unroll 2
        for (SymbolId& from : minus)
            if (to && from && to != pinned &&
                (reducing || (to == from && cancels_itself()) || !keeps_difference(symbols_[to].name_size ? to : from)))
                if (std::optional<int64_t> between = distance(symbols_[to], symbols_[from])) {
                    sum.constant = wrapping_add(sum.constant, *between);
                    to = from = 0;
                }
    if ((plus[0] && plus[1]) || (minus[0] && minus[1]))
        return std::nullopt;
    sum.plus = plus[0] | plus[1];
    sum.minus = minus[0] | minus[1];
    return sum;
}

[[gnu::always_inline]] inline std::optional<Value> SymbolTable::fold(Operator op, Value left, Value right,
                                                                     Location location) {
    if (left.is_constant() && right.is_constant())
        return calculate(op, left.constant, right.constant, location);
    if (op == Operator::add || op == Operator::subtract)
        return fold_sum(left, right, op == Operator::subtract, location);
    return fold_other(op, left, right, location);
}

std::optional<Value> SymbolTable::fold_other(Operator op, Value left, Value right, Location location) {
    if (op == Operator::identity || (right.is_constant() && leaves_left_unchanged(op, right.constant)))
        return left;
    if (left.modifier || right.modifier)
        fail(location, "a value with a relocation operator can only be added to");
    if (op == Operator::multiply) {
        if (left.is_constant())
            std::swap(left, right);
        if (right.is_constant() && right.constant >= -1 && right.constant <= 1)
            return right.constant ? combine(right.constant < 0 ? Operator::subtract : Operator::add, 0, left, location)
                                  : Value();
    }
    if (op == Operator::bit_or && left == Value())
        return right;
    if (op >= Operator::equal && op <= Operator::greater_equal)
        if (std::optional<Value> gap = fold_sum(left, right, true, location); gap && gap->is_constant())
            return calculate(op, gap->constant, 0, location);
    // GNU source compares names that have no value, as in `.if \condition != al`. They equal nothing but themselves.
    auto is_undefined = [&](Value value) { return value.plus && !value.minus && !symbols_[value.plus].is_defined(); };
    auto is_address = [&](Value value) { return !value.minus && symbols_[value.plus].kind == SymbolKind::label; };
    if (must_decide_ && (op == Operator::equal || op == Operator::not_equal) &&
        (is_undefined(left) || is_undefined(right) || (is_address(left) && right.is_constant()) ||
         (left.is_constant() && is_address(right))))
        return op == Operator::not_equal;
    return std::nullopt;
}

Value SymbolTable::combine(Operator op, Value left, Value right, Location location) {
    if (right.is_constant() && !left.minus && (op == Operator::add || op == Operator::subtract)) {
        left.constant = (op == Operator::add ? wrapping_add : wrapping_subtract)(left.constant, right.constant);
        return left;
    }
    std::optional<Value> folded = fold(op, left, right, location);
    return folded ? *folded : defer(op, left, right, location);
}

Value SymbolTable::difference(SymbolId to, SymbolId from, Location location) {
    Value left = use(to), right = use(from);
    if (!left.plus || !right.plus || keeps_difference(to))
        return combine(Operator::subtract, left, right, location);
    if (std::optional<int64_t> between = distance(symbols_[to], symbols_[from]))
        return *between;
    left.minus = from;
    return left;
}

Value SymbolTable::defer(Operator op, Value left, Value right, Location location) {
    // Only sums get here with a modifier, and it belongs to the whole.
    uint8_t modifier = left.modifier | right.modifier;
    left.modifier = right.modifier = 0;
    SymbolId id = add_symbol({}, Symbol::temporary);
    symbols_[id].kind = SymbolKind::expression;
    symbols_[id].value = static_cast<int64_t>(nodes_.size());
    nodes_.push_back({left, right, location, op});
    deferred_.push_back(id);
    Value result = Value::of(id);
    result.modifier = modifier;
    return result;
}

LinearValue SymbolTable::combine(Operator op, const LinearValue& left, const LinearValue& right, Location location) {
    LinearValue result;
    auto add_terms = [&](const LinearValue& from, int64_t factor, bool scaled) {
        for (int i = 0; i < from.term_count; ++i)
            add_term(result, {from.terms[i].reg, scaled || from.terms[i].scaled, from.terms[i].scale}, factor,
                     context_.options.preferences.merges_registers, location);
    };
    if (op == Operator::add || op == Operator::subtract || left.term_count + right.term_count == 0) {
        add_terms(left, 1, false);
        add_terms(right, op == Operator::add ? 1 : -1, false);
    } else if (op == Operator::multiply && (!left.term_count || !right.term_count)) {
        add_terms(left.term_count ? left : right, constant((left.term_count ? right : left).value, location), true);
    } else if (op == Operator::shift_left && !right.term_count) {
        add_terms(left,
                  int64_t{1} << check_range(location, "a register's shift", constant(right.value, location), 0, 16),
                  true);
    } else {
        fail(location, "registers in an address can only be added, and multiplied by constants");
    }
    result.value = combine(op, left.value, right.value, location);
    return result;
}

// Debug information is mostly differences of labels, and constants that came late.
Value SymbolTable::reduce_further(Value value) {
    Symbol &plus = symbols_[value.plus], &minus = symbols_[value.minus];
    std::optional<int64_t> known;
    if (plus.kind == SymbolKind::label && minus.kind == SymbolKind::label)
        known = distance(plus, minus);
    else if (plus.kind == SymbolKind::constant && !value.minus && !is_left_to_linker(plus) && !in_passes_)
        known = plus.value;
    if (!known)
        return reduce_afresh(value, context_.source_has_ended() || in_passes_ ? UINT32_MAX : levels_in_source);
    value.constant = wrapping_add(value.constant, *known);
    value.plus = value.minus = 0;
    return value;
}

Value SymbolTable::reduce_afresh(Value value, uint32_t levels) {
    stamp_ += !sections_.is_laid_out() && !sections_.layout(); // Layout starts afresh with each sweep.
    return reduce_within(value, levels);
}

Value SymbolTable::reduce_within(Value value, uint32_t levels) {
    if (value.is_constant())
        return value;
    auto reduced_symbol = [&](SymbolId id) {
        return !id || symbols_[id].kind == SymbolKind::label ? Value::of(id) : reduce_symbol(id, levels);
    };
    Value plus = reduced_symbol(value.plus), minus = reduced_symbol(value.minus);
    plus.constant = wrapping_add(plus.constant, value.constant);
    Value reduced = fold_sum(plus, minus, true, nullptr, true).value_or(value);
    reduced.modifier = value.modifier;
    return reduced;
}

Value SymbolTable::reduce_symbol(SymbolId id, uint32_t levels) {
    Symbol& symbol = symbols_[id];
    if (symbol.kind == SymbolKind::label || !symbol.is_defined())
        return Value::of(id);
    if (symbol.flags & Symbol::stale)
        symbol.flags |= Symbol::predicted;
    if (symbol.kind == SymbolKind::constant)
        return is_left_to_linker(symbol) ? Value::of(id) : symbol.value;
    if (levels == 0)
        return Value::of(id);

    // Remembering results keeps an expression that shares its parts from taking exponential time.
    size_t index = symbol.value;
    evaluations_.resize(nodes_.size());
    if (evaluations_[index].stamp == stamp_)
        return evaluations_[index].result;
    const Node& node = nodes_[index];
    Visit visit(symbol, node, depth_);
    if (depth_ == deepest_recursion)
        reduce_operands_first(id);
    Value left = reduce_within(node.left, levels - 1);
    Value result = fold(node.op, left, reduce_within(node.right, levels - 1), node.location).value_or(Value::of(id));

    bool is_final = !sections_.layout() && (context_.source_has_ended() || !in_passes_);
    if (is_final && result.is_constant() && symbol.name_size) {
        symbol.kind = SymbolKind::constant;
        symbol.value = result.constant;
    } else if (is_final && symbol.name_size && becomes_label(symbol, result)) {
        make_alias(id, result);
        result = Value::of(id);
    }
    evaluations_[index] = {result, stamp_};
    return result;
}

// A chain of definitions can be longer than the stack is deep. This works out its links from the far end, so that each
// finds the results that it needs remembered.
void SymbolTable::reduce_operands_first(SymbolId first) {
    struct Step {
        SymbolId id = 0;
        int operands_done = 0;
        std::optional<Visit> visit = {};
    };
    std::deque<Step> path;
    for (path.emplace_back().id = first;;) {
        Step& step = path.back();
        const Node& node = node_of(symbols_[step.id]);
        const SymbolId operands[] = {SymbolId(node.left.plus), SymbolId(node.left.minus), SymbolId(node.right.plus),
                                     SymbolId(node.right.minus)};
        if (step.operands_done < std::ssize(operands)) {
            SymbolId id = operands[step.operands_done++];
            if (Symbol& operand = symbols_[id];
                operand.kind == SymbolKind::expression && evaluations_[operand.value].stamp != stamp_) {
                path.emplace_back().id = id;
                path.back().visit.emplace(operand, node_of(operand), depth_);
            }
            continue;
        }
        if (path.size() == 1)
            return;
        SymbolId ready = step.id;
        path.pop_back();
        reduce_symbol(ready, UINT32_MAX);
    }
}

int64_t SymbolTable::constant(Value value, Span location) {
    if (!(value = reduce(value)).is_constant()) {
        RaisedFlag deciding(must_decide_, context_.options.preferences.compares_undefined_names && !in_passes_ &&
                                              !context_.source_has_ended());
        value = reduce_afresh(value, UINT32_MAX);
    }
    if (value.is_constant())
        return value.constant;
    // Name the first symbol that stands in the way.
    for (uint64_t steps = 0; steps < context_.options.limits.nesting; ++steps) {
        for (const Symbol* symbol : {&symbols_[value.plus], &symbols_[value.minus]})
            if (symbol->kind == SymbolKind::undefined && symbol->name_size)
                fail(location, "this must be a constant, but `{}` is not defined{}", symbol->name(),
                     context_.source_has_ended() || in_passes_ ? "" : " yet");
        if (symbols_[value.plus].kind != SymbolKind::expression)
            break;
        const Node& node = node_of(symbols_[value.plus]);
        Value left = reduce(node.left);
        value = left.is_constant() ? reduce(node.right) : left;
    }
    bool same_section = value.plus && value.minus &&
                        sections_.section_of(symbols_[value.plus]) == sections_.section_of(symbols_[value.minus]);
    fail(location, "this must be a constant, but it depends on {}",
         same_section ? "the size of jumps or padding, which is not known yet"
                      : "an address that only the linker knows");
}

} // namespace tenon
