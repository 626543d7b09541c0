// Making and defining symbols.
#include "assembler/symbols.h"

#include <algorithm>

namespace tenon {
namespace {

// An assignment looks only this deep, so that a long chain of them stays linear. The rest waits for layout.
constexpr uint32_t levels_at_assignment = 6;

} // namespace

SymbolId SymbolTable::symbol(std::string_view name) {
    SymbolId& id = symbol_index_.claim(name, symbols_);
    if (!id)
        id = add_symbol(name, begins_with(name, ".L") || begins_with(name, "..") ? local_label_flags_ : 0);
    return id;
}

// Out of line, so that finding a label saves no registers.
[[gnu::noinline]] SymbolId SymbolTable::add_label(SymbolId& slot, std::string_view name) {
    return slot = add_symbol(name, local_label_flags_);
}

SymbolId SymbolTable::other_numbered_label(std::string_view name) {
    return is_digit(name.back()) && Scanner::end_of_name(name.data()) == name.end() ? symbol(name) : 0;
}

SymbolId SymbolTable::symbol_copying_name(std::string_view name) {
    SymbolId id = find_symbol(name);
    return id ? id : symbol(names_.copy(name));
}

SymbolId SymbolTable::find_symbol(std::string_view name) const { return symbol_index_.find(name, symbols_); }

SymbolId SymbolTable::new_symbol(std::string_view name) {
    if (!in_passes_ || context_.source_has_ended())
        return add_symbol(name, Symbol::temporary);
    if (nameless_used_ == nameless_.size())
        nameless_.push_back(add_symbol(name, Symbol::temporary));
    SymbolId id = nameless_[nameless_used_++];
    symbols_[id].name_text = name.data();
    symbols_[id].name_size = name.size();
    return id;
}

void SymbolTable::define(SymbolId id, const Symbol& definition, Span location) {
    Symbol& symbol = symbols_[id];
    bool may_replace = (symbol.flags & Symbol::stale) || (symbol.flags & definition.flags & Symbol::redefinable);
    if (symbol.kind != SymbolKind::undefined && !may_replace)
        throw Error{location, fmt::format("`{}` is already defined", symbol.name()), "the first definition is here",
                    symbol.name()};
    if (symbol.flags & Symbol::predicted) {
        bool same = symbol.kind == definition.kind &&
                    (symbol.kind == SymbolKind::expression
                         ? nodes_[symbol.value].left == nodes_[definition.value].left
                         : symbol.value == definition.value && symbol.position == definition.position);
        if (!same)
            passes_.unsettle(symbol.name(), location);
    }
    symbol.flags = (symbol.flags & ~(Symbol::stale | Symbol::predicted | Symbol::redefinable)) | definition.flags;
    symbol.kind = definition.kind;
    symbol.value = definition.value;
    symbol.position = definition.position;
    if (location.size == symbol.name_size && location.begin &&
        same_text(symbol.name(), {location.begin, location.size}))
        symbol.name_text = location.begin;
}

SymbolId SymbolTable::label_at(Position position) {
    SymbolId id = new_symbol();
    define(id, {.position = position, .kind = SymbolKind::label}, {});
    return id;
}

SymbolId SymbolTable::undefine(SymbolId id) {
    Symbol& old = symbols_[id];
    if (!(old.flags & Symbol::redefinable) || in_passes_)
        return id;
    Symbol next = old;
    next.flags &= ~(Symbol::used | Symbol::redefinable | Symbol::weak_reference);
    next.kind = SymbolKind::undefined;
    next.value = next.size = 0;
    if ((old.flags & (Symbol::used | Symbol::weak_reference)) || context_.is_observed()) {
        old.flags = (old.flags | Symbol::temporary | Symbol::superseded) & ~Symbol::binding_given;
        old.binding = Binding::local;
        SymbolId& slot = symbol_index_.claim(old.name(), symbols_);
        id = slot = add_symbol({}, 0);
    }
    symbols_[id] = next;
    return id;
}

SymbolId SymbolTable::assign(SymbolId id, Value value, bool redefinable, Span location) {
    if (value.modifier)
        fail(location, "a symbol cannot stand for a value with a relocation operator");
    Value reduced = value.is_constant() ? value : reduce_afresh(value, levels_at_assignment);
    id = redefinable ? undefine(id) : id;

    Symbol definition{.value = reduced.constant,
                      .flags = uint16_t(redefinable ? Symbol::redefinable : 0),
                      .kind = SymbolKind::constant};
    if (!reduced.is_constant()) {
        definition.kind = SymbolKind::expression;
        definition.value = static_cast<int64_t>(nodes_.size());
        nodes_.push_back({reduced, {}, location.begin ? location.begin : context_.statement()});
        deferred_.push_back(id);
    }
    define(id, definition, location);
    context_.notify(&Observer::on_assign, id, value);
    if (!in_passes_ && becomes_label(symbols_[id], reduced)) {
        nodes_.pop_back();
        make_alias(id, reduced);
    }
    return id;
}

// An alias is a label in its own right: its own binding decides how it is relocated.
void SymbolTable::make_alias(SymbolId id, Value label) {
    Symbol& alias = symbols_[id];
    const Symbol& original = symbols_[label.plus];
    alias.kind = SymbolKind::label;
    alias.position = original.position;
    alias.value = wrapping_add(original.value, label.constant);
    alias.target_flags |= original.target_flags;
    // The target may need more than the address, as it does for a Thumb function.
    if (!context_.options.preferences.alias_takes_type && !original.target_flags)
        return;
    if (original.type != SymbolType::section &&
        (alias.type == SymbolType::none || original.type == SymbolType::indirect_function))
        alias.type = original.type;
    if (!alias.size)
        alias.size = original.size;
}

void SymbolTable::common(SymbolId id, uint64_t size, uint64_t alignment, Span location) {
    if (symbols_[id].kind == SymbolKind::common && !(symbols_[id].flags & Symbol::stale)) {
        if (int64_t first = size_of(id).value_or(0).constant; uint64_t(first) != size)
            context_.warn(location,
                          fmt::format("`{}` already has the size {}, which it keeps", symbols_[id].name(), first));
        if (context_.options.preferences.last_common_alignment_wins)
            symbols_[id].value = static_cast<int64_t>(alignment);
        return;
    }
    define(id, {.value = static_cast<int64_t>(alignment), .kind = SymbolKind::common}, location);
    set_size(id, static_cast<int64_t>(size), location.begin);
    Symbol& symbol = symbols_[id];
    if (symbol.binding == Binding::weak)
        fail(location, "`{}` cannot be both weak and common", symbol.name());
    symbol.binding = Binding::global;
    symbol.flags |= Symbol::binding_given;
    if (symbol.type == SymbolType::none && context_.options.preferences.common_is_object)
        symbol.type = SymbolType::data;
}

void SymbolTable::set_binding(SymbolId id, Binding binding) {
    symbols_[id].binding = binding;
    symbols_[id].flags |= Symbol::binding_given;
    if (binding != Binding::local)
        symbols_[id].flags &= ~Symbol::temporary;
}

void SymbolTable::set_size(SymbolId id, Value size, Location location) {
    symbols_[id].size = sizes_.size();
    sizes_.push_back({size, location});
}

std::optional<Value> SymbolTable::size_of(SymbolId id) const {
    return symbols_[id].size ? std::optional(sizes_[symbols_[id].size].value) : std::nullopt;
}

// Older symbols come first, so that a chain of assignments is worked out link by link, without recursion.
void SymbolTable::settle_symbols() {
    ++stamp_;
    std::stable_sort(deferred_.begin(), deferred_.end()); // It is nearly in order, which suits this sort.
    for (SymbolId id : deferred_) {
        if (symbols_[id].kind != SymbolKind::expression)
            continue;
        try {
            reduce_symbol(id, UINT32_MAX);
        } catch (Error& error) {
            context_.report(std::move(error));
            symbols_[id].kind = SymbolKind::constant;
        }
    }
}

void SymbolTable::make_predictions() {
    for (Symbol& symbol : symbols_) {
        symbol.flags &= ~(Symbol::predicted | Symbol::used | Symbol::always_written);
        if (symbol.kind != SymbolKind::undefined && !(symbol.flags & Symbol::of_section))
            symbol.flags |= Symbol::stale;
        symbol.size = 0;
    }
    sizes_.resize(1);
    nameless_used_ = 0;
}

void SymbolTable::drop_predictions() {
    for (Symbol& symbol : symbols_) {
        if (!(symbol.flags & Symbol::stale))
            continue;
        if (symbol.flags & Symbol::predicted)
            passes_.unsettle(symbol.name(), symbol.name());
        symbol.kind = SymbolKind::undefined;
        symbol.flags &= ~Symbol::stale;
    }
}

Value SymbolTable::use_in_pass(SymbolId id) {
    Symbol& symbol = symbols_[id];
    symbol.flags |= Symbol::used;
    if (symbol.kind == SymbolKind::undefined || (symbol.flags & Symbol::stale))
        symbol.flags |= Symbol::predicted;
    if (symbol.kind == SymbolKind::constant)
        return symbol.value;
    // A variable is assigned in place, so no Value may name it.
    return symbol.kind == SymbolKind::expression ? nodes_[symbol.value].left : Value::of(id);
}

void SymbolTable::expect_symbols(size_t size) {
    // Memory that is reserved but never touched costs nothing, while growing copies.
    symbols_.reserve(std::min(size / (size < 4 << 20 ? 96 : 64), most_symbols));
    symbol_index_.expect_source(size);
}

void SymbolTable::fail_too_many() const { throw FatalError{{context_.statement(), "there are too many symbols"}}; }

} // namespace tenon
