#include "link/script/evaluator.h"

#include "link/messages.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::linker {

MemoryRegion* find_region(Link& link, std::string_view name) {
    const auto& aliases = link.script.region_aliases;
    // An alias may name an earlier one.
    for (auto alias = aliases.rbegin(); alias != aliases.rend(); ++alias)
        if (alias->first == name)
            name = alias->second;
    if (MemoryRegion** found = link.script.regions_by_name.find(name))
        return *found;
    NearestName nearest(name);
    for (const MemoryRegion& region : link.script.regions)
        nearest.consider(region.name);
    throw Error{name, fmt::format("there is no memory region `{}`", name), nearest.note()};
}

ScriptValue Evaluator::at_dot(uint64_t value) const {
    return {value, ScriptValue::Kind::relative, current ? current : previous};
}

const Symbol* Evaluator::before_script(const Symbol* symbol) const {
    if (!symbol || !symbol->set_by_script || symbol->file || assigned_.find(symbol->name))
        return symbol;
    for (const auto& [overridden, original] : link_.overridden)
        if (overridden == symbol)
            return &original;
    return nullptr;
}

ScriptValue Evaluator::symbol_value(const Expression& expression) {
    const Symbol* named = link_.symbols.find(expression.name);
    const Symbol* symbol = before_script(named);
    symbol = symbol ? symbol : named;
    if (!symbol || !symbol->is_defined()) {
        Error error = undefined_symbol_error(link_, link_.symbols.intern(expression.name), "the script");
        error.span = expression.span;
        fault(std::move(error));
        return {};
    }
    if (symbol->is_discarded())
        fault({expression.span, fmt::format("`{}` is in a section that is discarded", expression.name)});
    if (symbol->section)
        return {symbol->address(), ScriptValue::Kind::relative, symbol->section->output};
    bool is_number = current && !link_.script.sane_expressions;
    return {symbol->value, is_number ? ScriptValue::Kind::number : ScriptValue::Kind::absolute};
}

ScriptValue Evaluator::section_property(const Expression& expression) {
    OutputSection** found = link_.outputs_by_name.find(expression.name);
    if (!found) {
        if (expression.op == Expression::Op::address_of || expression.op == Expression::Op::load_address_of)
            fault({expression.name, fmt::format("there is no output section `{}`", expression.name)});
        return {};
    }
    switch (OutputSection* section = *found; expression.op) {
    case Expression::Op::address_of: return {section->address, ScriptValue::Kind::relative, section};
    case Expression::Op::load_address_of: return {section->load_address, ScriptValue::Kind::absolute};
    case Expression::Op::size_of: return {section->size};
    default: return {section->alignment};
    }
}

uint64_t Evaluator::operate(const Expression& expression, uint64_t left, uint64_t right) {
    using enum Expression::Op;
    if ((expression.op == divide || expression.op == remainder) && right == 0) {
        fault({expression.span, "division by zero"});
        return 0;
    }
    switch (expression.op) {
    case add: return left + right;
    case subtract: return left - right;
    case multiply: return left * right;
    case divide: return int64_t(right) == -1 ? -left : int64_t(left) / int64_t(right);
    case remainder: return int64_t(right) == -1 ? 0 : int64_t(left) % int64_t(right);
    case shift_left: return left << right % 64;
    case shift_right: return left >> right % 64;
    case bit_and: return left & right;
    case bit_or: return left | right;
    case bit_xor: return left ^ right;
    case max: return std::max(left, right);
    case min: return std::min(left, right);
    case less: return left < right;
    case less_equal: return left <= right;
    case greater: return left > right;
    case greater_equal: return left >= right;
    case equal: return left == right;
    case not_equal: return left != right;
    case logical_and: return left && right;
    case logical_or: return left || right;
    default: return right ? (left + right - 1) / right * right : left;
    }
}

ScriptValue Evaluator::arithmetic(const Expression& expression) {
    using enum ScriptValue::Kind;
    using Op = Expression::Op;
    ScriptValue left = evaluate(*expression.operands[0]), right = evaluate(*expression.operands[1]);
    bool is_test = expression.op >= Op::less && expression.op <= Op::logical_or;
    if (left.kind != relative && right.kind != relative) {
        bool is_number = is_test || left.kind == right.kind;
        return {operate(expression, left.value, right.value), is_number && left.kind == number    ? number
                                                              : is_number && (current || is_test) ? number
                                                                                                  : absolute};
    }
    if (left.kind == right.kind) {
        uint64_t value = operate(expression, left.value, right.value);
        if (expression.op == Op::max || expression.op == Op::min)
            return value == left.value ? left : right;
        return {value, current || is_test ? number : absolute};
    }
    ScriptValue &place = left.kind == relative ? left : right, other = left.kind == relative ? right : left;
    // Inside a section, an address meets a number as an offset. Alignment is always about the whole address.
    uint64_t base =
        current && other.kind == number && place.section && expression.op != Op::align ? place.section->address : 0;
    place.value -= base;
    uint64_t value = operate(expression, left.value, right.value);
    if (is_test)
        return {value};
    bool stays_address = expression.op == Op::add || expression.op == Op::align ||
                         (expression.op == Op::subtract && left.kind == relative);
    if (other.kind == number ? current || stays_address : !current && stays_address)
        return {value + base, relative, place.section};
    return {value, current && expression.op == Op::subtract ? number : absolute};
}

// The next page, at the same offset, needs no padding in the file. With RELRO the start moves on a little further, so
// that the part to be protected ends with a page.
uint64_t Evaluator::start_data_segment(uint64_t page_size) {
    if (!std::has_single_bit(page_size))
        page_size = link_.max_page_size();
    uint64_t start = align_up(dot, page_size) + dot % page_size, alignment = earlier_relro_.alignment;
    if (link_.options.relro && earlier_relro_.size && alignment <= page_size) {
        uint64_t end = align_up(align_up(start, alignment) + earlier_relro_.size, page_size);
        start = (end - earlier_relro_.size) & -alignment;
    }
    relro = {start, 0, 1, link_.options.relro};
    return start;
}

uint64_t Evaluator::end_relro(uint64_t end) {
    if (!std::exchange(relro.open, false) || end == relro.start)
        return end;
    relro.size = end - relro.start;
    return link_.relro_end = align_up(end, link_.max_page_size());
}

ScriptValue Evaluator::evaluate(const Expression& expression) {
    using enum Expression::Op;
    auto operand = [&](int index) { return evaluate(*expression.operands[index]); };
    auto changed = [](ScriptValue old, uint64_t value) {
        return ScriptValue{value, old.kind == ScriptValue::Kind::number ? old.kind : ScriptValue::Kind::absolute};
    };
    switch (expression.op) {
    case Expression::Op::number: return {expression.number};
    case Expression::Op::dot: return at_dot(this->dot);
    case symbol: return symbol_value(expression);
    case negate:
    case complement: {
        ScriptValue inner = operand(0);
        return changed(inner, expression.op == negate ? -inner.value : ~inner.value);
    }
    case logical_not: return {!operand(0).value};
    case choose: return operand(operand(0).value ? 1 : 2);
    case absolute: return {operand(0).value, ScriptValue::Kind::absolute};
    case log2_ceil: return {uint64_t(std::bit_width(std::max<uint64_t>(operand(0).value, 1) - 1))};
    case defined: {
        const Symbol* found = before_script(link_.symbols.find(expression.name));
        return {found && !found->is_undefined()};
    }
    case assertion: {
        ScriptValue condition = operand(0);
        if (!condition.value)
            fault({expression.span, std::string(expression.name)});
        return condition;
    }
    case origin: return {find_region(link_, expression.name)->origin, ScriptValue::Kind::absolute};
    case length: return {find_region(link_, expression.name)->length};
    case size_of_headers: read_size_of_headers = true; return {link_.header_size};
    case max_page_size: return {link_.max_page_size()};
    case page_size: return {link_.options.common_page_size ? link_.options.common_page_size : 0x1000};
    case address_of:
    case load_address_of:
    case size_of:
    case align_of: return section_property(expression);
    case segment_start:
        return expression.name == "text-segment" && link_.options.base ? ScriptValue{*link_.options.base} : operand(0);
    case data_segment_align: return at_dot(start_data_segment(operand(0).value));
    case data_segment_relro_end: return at_dot(end_relro(operand(1).value));
    case data_segment_end: return operand(0);
    default: return arithmetic(expression);
    }
}

ScriptValue Evaluator::address(const Expression& expression, bool numbers_are_offsets) {
    ScriptValue result = evaluate(expression);
    if (result.kind == ScriptValue::Kind::number && current && numbers_are_offsets)
        return at_dot(current->address + result.value);
    return result;
}

void Evaluator::assign(Symbol& symbol, const Expression& expression) {
    ScriptValue result = address(expression, !link_.script.sane_expressions);
    // Where the output can move, the relocations have already been chosen by whether the symbol moves with it.
    bool has_section =
        link_.is_position_independent() ? symbol.section != nullptr : result.kind == ScriptValue::Kind::relative;
    OutputSection* home = result.section ? result.section : previous;
    symbol.section = !has_section ? nullptr : home ? &home->anchor : &link_.nowhere;
    symbol.value = result.value;
    assigned_[symbol.name] = true;
}

} // namespace tenon::linker
