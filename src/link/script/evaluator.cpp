#include "link/script/evaluator.h"

#include "link/messages.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::linker {

namespace {

bool is_binary(Expression::Op op) { return op >= Expression::Op::add && op <= Expression::Op::logical_or; }
bool divides(Expression::Op op) { return op == Expression::Op::divide || op == Expression::Op::remainder; }

uint64_t operate(Expression::Op op, uint64_t left, uint64_t right) {
    using enum Expression::Op;
    if (divides(op) && right == 0)
        return 0;
    switch (op) {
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

// `-Ttext` names both a section and the segment `text`.
std::optional<uint64_t> segment_address(const LinkOptions& options, std::string_view name) {
    if (name == "text-segment")
        return options.base;
    for (const LinkOptions::SectionStart& start : options.section_starts)
        if (start.segment == name)
            return start.address;
    return std::nullopt;
}

std::optional<uint64_t> early_value(Link& link, const Expression& expression, bool in_region = false) {
    using Op = Expression::Op;
    auto operand = [&](int index) { return early_value(link, *expression.operands[index], in_region); };
    if (expression.op == Op::number)
        return expression.number;
    if (expression.op == Op::defined) {
        const Symbol* symbol = link.symbols.find(expression.name);
        bool by_input = symbol && !symbol->is_undefined() && symbol->file;
        return by_input || !symbol || !symbol->set_by_script ? std::optional<uint64_t>(by_input) : std::nullopt;
    }
    if ((expression.op == Op::origin || expression.op == Op::length) && !in_region) {
        const MemoryRegion& region = *find_region(link, expression.name);
        return early_value(link, *(expression.op == Op::origin ? region.origin_given : region.length_given), true);
    }
    std::optional<uint64_t> left =
        is_binary(expression.op) || expression.op == Op::logical_not ? operand(0) : std::nullopt;
    if (!left || expression.op == Op::logical_not)
        return left ? std::optional<uint64_t>(!*left) : std::nullopt;
    std::optional<uint64_t> right = operand(1);
    return right ? std::optional(operate(expression.op, *left, *right)) : std::nullopt;
}

} // namespace

const Expression* known_branch(Link& link, const Expression& choice) {
    std::optional<uint64_t> condition = early_value(link, *choice.operands[0]);
    return condition ? choice.operands[*condition ? 1 : 2] : nullptr;
}

MemoryRegion* find_region(Link& link, std::string_view name) {
    if (MemoryRegion** found = link.script.regions_by_name.find(name))
        return *found;
    NearestName nearest(name);
    for (const MemoryRegion& region : link.script.regions)
        nearest.consider(region.name);
    throw Error{name, fmt::format("there is no memory region `{}`", name), nearest.note()};
}

ScriptValue Evaluator::at_dot(uint64_t value) const {
    return current ? ScriptValue{value, ScriptValue::Kind::relative, current}
                   : ScriptValue{value, ScriptValue::Kind::absolute, previous};
}

// Between output sections, a number or an absolute symbol is an address.
ScriptValue Evaluator::constant(uint64_t value) const {
    return {value, current || link_.script.sane_expressions ? ScriptValue::Kind::number : ScriptValue::Kind::absolute};
}

const Symbol* Evaluator::from_input(std::string_view name) const {
    if (const Symbol* original = link_.overridden.find(name))
        return original;
    const Symbol* symbol = link_.symbols.find(name);
    return symbol && symbol->file && !symbol->is_undefined() ? symbol : nullptr;
}

bool Evaluator::is_defined(std::string_view name) const {
    const ScriptValue* later = is_measuring_regions_ ? earlier_.values.find(name) : nullptr;
    return assigned_.find(name) || from_input(name) || (later && !later->section);
}

bool Evaluator::has_mode_bit(const Symbol& symbol) const {
    return link_.traits().functions_have_mode_bit && symbol.type == SymbolType::function && symbol.value & 1;
}

ScriptValue Evaluator::symbol_value(const Expression& expression) {
    const Symbol* input = from_input(expression.name);
    const ScriptValue* set = assigned_.find(expression.name);
    if (!set && !input)
        set = earlier_.values.find(expression.name);
    const Symbol* symbol = set || !input ? link_.symbols.find(expression.name) : input;
    if (!symbol || !symbol->is_defined()) {
        Error error = undefined_symbol_error(link_, link_.symbols.intern(expression.name), "the script");
        error.span = expression.span;
        fault(std::move(error));
        return {};
    }
    ++source_count_;
    source_ = symbol;
    if (set && set->kind == ScriptValue::Kind::relative)
        return *set;
    if (set)
        return {set->value, constant(0).kind, current ? nullptr : set->section};
    if (symbol->is_discarded())
        fault({expression.span, fmt::format("`{}` is in a section that is discarded", expression.name)});
    uint64_t address = symbol->address() - has_mode_bit(*symbol);
    return symbol->section ? ScriptValue{address, ScriptValue::Kind::relative, symbol->section->output}
                           : constant(address);
}

ScriptValue Evaluator::section_property(const Expression& expression) {
    OutputSection** found = link_.outputs_by_name.find(expression.name);
    if (!found) {
        bool is_measure = expression.op == Expression::Op::size_of || expression.op == Expression::Op::align_of;
        if (is_measure && expression.name == "NEXT_SECTION") {
            for (const Command& command : ahead)
                if (const OutputSection* next = command.section; next && next->size && next->is_allocated())
                    return {expression.op == Expression::Op::size_of ? next->size : next->alignment};
            return {};
        }
        if (!is_measure || !std::ranges::count(link_.script.sections, expression.name, &OutputSection::name))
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

// The rules are those of "The Section of an Expression" in GNU ld's manual.
ScriptValue Evaluator::arithmetic(const Expression& expression) {
    using enum ScriptValue::Kind;
    using Op = Expression::Op;
    ScriptValue left = evaluate(*expression.operands[0]), right = evaluate(*expression.operands[1]);
    if (divides(expression.op) && right.value == 0)
        fault({expression.span, "division by zero"});
    bool are_addresses = left.kind != number && right.kind != number;
    bool are_apart =
        are_addresses && (left.kind != right.kind || (left.kind == relative && left.section != right.section));
    // An object has no addresses yet, so a symbol in it must stay with its section.
    if (are_apart && link_.is_relocatable() && left.kind != right.kind) {
        (left.kind == absolute ? left : right) = {(left.kind == absolute ? left : right).value};
        are_addresses = are_apart = false;
    }
    if (are_apart)
        for (ScriptValue* side : {&left, &right})
            *side = {side->value, absolute};
    uint64_t value = operate(expression.op, left.value - left.base(), right.value - right.base());
    if (expression.op >= Op::less && expression.op <= Op::logical_or)
        return {value};
    ScriptValue result = left.kind == number || (!left.section && right.kind != number) ? right : left;
    bool picks_address = expression.op == Op::max || expression.op == Op::min || expression.op == Op::align;
    if (!picks_address && (left.kind == number) == (right.kind == number)) {
        bool has_one_origin = !current && result.kind == absolute && !(left.section && right.section);
        return {value, constant(0).kind, has_one_origin ? result.section : nullptr};
    }
    result.value = result.base() + value;
    return result;
}

// The next page, at the same offset, needs no padding in the file. With RELRO the start moves on a little further, so
// that the part to be protected ends with a page.
uint64_t Evaluator::start_data_segment(uint64_t page_size) {
    if (!std::has_single_bit(page_size))
        page_size = link_.max_page_size();
    uint64_t start = align_up(dot, page_size) + dot % page_size, alignment = earlier_.relro.alignment;
    if (link_.options.relro && earlier_.relro.size && alignment <= page_size) {
        uint64_t end = align_up(align_up(start, alignment) + earlier_.relro.size, page_size);
        start = (end - earlier_.relro.size) & -alignment;
    }
    relro = {start, 0, 1, link_.options.relro};
    return start;
}

uint64_t Evaluator::end_relro(uint64_t end) {
    if (!std::exchange(relro.open, false) || end == relro.start || relro.is_scattered)
        return end;
    relro.size = end - relro.start;
    return link_.relro_end = align_up(end, link_.max_page_size());
}

ScriptValue Evaluator::evaluate(const Expression& expression) {
    using enum Expression::Op;
    auto operand = [&](int index) { return evaluate(*expression.operands[index]); };
    switch (expression.op) {
    case Expression::Op::number: return constant(expression.number);
    case Expression::Op::dot: return at_dot(this->dot);
    case symbol: return symbol_value(expression);
    case negate:
    case complement:
    case logical_not: {
        ScriptValue result = operand(0);
        uint64_t offset = result.value - result.base();
        result.value = result.base() + (expression.op == negate       ? -offset
                                        : expression.op == complement ? ~offset
                                                                      : !offset);
        return result;
    }
    case choose: {
        auto sources = std::pair(source_count_, source_);
        ScriptValue condition = operand(0);
        std::tie(source_count_, source_) = sources;
        return operand(condition.value != condition.base() ? 1 : 2);
    }
    case absolute: return {operand(0).value, ScriptValue::Kind::absolute};
    case align_dot: return at_dot(operate(align, this->dot, operand(0).value));
    case log2_ceil: return {uint64_t(std::bit_width(std::max<uint64_t>(operand(0).value, 1) - 1))};
    case defined: return {is_defined(expression.name)};
    case assertion: {
        ScriptValue condition = operand(0);
        if (!condition.value)
            fault({expression.span, std::string(expression.name)});
        return condition;
    }
    case origin: {
        uint64_t start = find_region(link_, expression.name)->origin;
        return current ? at_dot(start) : ScriptValue{start, ScriptValue::Kind::absolute};
    }
    case length: return {find_region(link_, expression.name)->length};
    case size_of_headers: read_size_of_headers = true; return {link_.header_size};
    case max_page_size: return {link_.max_page_size()};
    case page_size: return {link_.options.common_page_size ? link_.options.common_page_size : 0x1000};
    case address_of:
    case load_address_of:
    case size_of:
    case align_of: return section_property(expression);
    case segment_start: {
        std::optional<uint64_t> given = segment_address(link_.options, expression.name);
        return given ? at_dot(*given) : operand(0);
    }
    case data_segment_align: return at_dot(start_data_segment(operand(0).value));
    case data_segment_relro_end: return at_dot(end_relro(operand(1).value));
    case data_segment_end: return operand(0);
    default: return arithmetic(expression);
    }
}

ScriptValue Evaluator::address(const Expression& expression) {
    ScriptValue result = evaluate(expression);
    return result.kind == ScriptValue::Kind::number && current ? at_dot(current->address + result.value) : result;
}

void Evaluator::assign(Symbol& symbol, const Expression& expression) {
    source_count_ = 0;
    ScriptValue result = address(expression);
    // A value that comes from one symbol is of that symbol's type. An ifunc's was copied before it got its stub.
    const Symbol* source = source_count_ == 1 && source_->type != SymbolType::indirect_function ? source_ : nullptr;
    bool is_thumb = source && has_mode_bit(*source);
    if (source)
        symbol.type = source->type;
    // Where the output can move, the relocations have already been chosen by whether the symbol moves with it.
    bool has_section = link_.is_position_independent() ? symbol.section != nullptr
                                                       : result.section || result.kind == ScriptValue::Kind::relative;
    OutputSection* home = result.section ? result.section : previous;
    symbol.section = !has_section ? nullptr : home ? &home->anchor : &link_.nowhere;
    symbol.value = result.value | is_thumb;
    assigned_[symbol.name] = result;
}

void Evaluator::measure_regions() {
    is_measuring_regions_ = true;
    for (MemoryRegion& region : link_.script.regions) {
        region.next = region.end = region.origin = number(region.origin_given, 0);
        region.length = number(region.length_given, 0);
        region.last = region.overflowed_by = nullptr;
    }
    is_measuring_regions_ = false;
}

} // namespace tenon::linker
