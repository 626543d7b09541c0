// Making and defining symbols.
#include "assembler/assembler.h"

#include <algorithm>

namespace tenon {
namespace {

// An assignment looks only this deep, so that a long chain of them stays linear. The rest waits for layout.
constexpr uint32_t levels_at_assignment = 6;

} // namespace

void Assembler::make_room_for_symbols() {
    if (symbols_.size() == most_symbols)
        throw FatalError{{statement_, "there are too many symbols"}};
    symbols_.reserve(std::clamp<size_t>(2 * symbols_.size(), 32, most_symbols));
}

SymbolId Assembler::symbol(std::string_view name) {
    SymbolId& id = symbol_index_.claim(name, symbols_);
    if (!id)
        id = add_symbol(name, begins_with(name, ".L") || begins_with(name, "..") ? local_label_flags_ : 0);
    return id;
}

SymbolId Assembler::symbol_copying_name(std::string_view name) {
    SymbolId id = find_symbol(name);
    return id ? id : symbol(names_.copy(name));
}

SymbolId Assembler::find_symbol(std::string_view name) const { return symbol_index_.find(name, symbols_); }

SymbolId Assembler::new_symbol(std::string_view name) {
    if (!options.passes || source_ended_)
        return add_symbol(name, Symbol::temporary);
    if (nameless_used_ == nameless_.size())
        nameless_.push_back(add_symbol(name, Symbol::temporary));
    SymbolId id = nameless_[nameless_used_++];
    symbols_[id].name_text = name.data();
    symbols_[id].name_size = name.size();
    return id;
}

void Assembler::define(SymbolId id, const Symbol& definition, Span location) {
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
            unsettle(symbol.name(), location);
    }
    symbol.flags = (symbol.flags & ~(Symbol::stale | Symbol::predicted | Symbol::redefinable)) | definition.flags;
    symbol.kind = definition.kind;
    symbol.value = definition.value;
    symbol.position = definition.position;
    if (location.size == symbol.name_size && location.begin &&
        same_text(symbol.name(), {location.begin, location.size}))
        symbol.name_text = location.begin;
}

void Assembler::label(SymbolId id, Span location) {
    Symbol definition;
    if (section_->origin) {
        definition.kind = SymbolKind::constant;
        definition.value = wrapping_add(*section_->origin, offset());
    } else {
        definition.kind = SymbolKind::label;
        definition.position = position();
        definition.value = static_cast<int64_t>(offset() - definition.position.offset);
    }
    define(id, definition, location);
    notify(&Observer::on_label, id);
    if (encoder_->traits.watches_labels && symbols_[id].name_size) {
        Mute mute(*this);
        encoder_->on_label(id);
    }
}

void Assembler::label_in_source(SymbolId id, std::string_view name) {
    Symbol& symbol = symbols_[id];
    if (symbol.kind != SymbolKind::undefined || places_at_once() || observed_ || stream_->reserved) [[unlikely]]
        return label_again(id, name);
    symbol.name_text = name.data();
    symbol.kind = SymbolKind::label;
    symbol.position = position();
    if (encoder_->traits.watches_labels)
        encoder_->on_label(id);
}

void Assembler::label_again(SymbolId id, std::string_view name) {
    id = undefine(id);
    Symbol& symbol = symbols_[id];
    bool is_here = section_->origin ? symbol.kind == SymbolKind::constant &&
                                          symbol.value == wrapping_add(*section_->origin, offset())
                                    : symbol.kind == SymbolKind::label && symbol.position == position() &&
                                          uint64_t(symbol.value) == offset() - symbol.position.offset;
    if (symbol.kind == SymbolKind::common &&
        (section_->flags & SectionFlag::writable)) { // As in C, it gets its contents now.
        symbol.kind = SymbolKind::undefined;
        symbol.size = 0;
    }
    if (!is_here || (symbol.flags & Symbol::stale))
        label(id, name);
}

SymbolId Assembler::label_here() {
    SymbolId id = new_symbol();
    label(id);
    return id;
}

SymbolId Assembler::label_at(Position position) {
    SymbolId id = new_symbol();
    define(id, {.position = position, .kind = SymbolKind::label}, {});
    return id;
}

Value Assembler::here() {
    return section_->origin ? wrapping_add(*section_->origin, offset()) : Value::of(label_here());
}

SymbolId Assembler::undefine(SymbolId id) {
    Symbol& old = symbols_[id];
    if (!(old.flags & Symbol::redefinable) || options.passes)
        return id;
    Symbol next = old;
    next.flags &= ~(Symbol::used | Symbol::redefinable | Symbol::weak_reference);
    next.kind = SymbolKind::undefined;
    next.value = next.size = 0;
    if ((old.flags & (Symbol::used | Symbol::weak_reference)) || observed_) {
        old.flags = (old.flags | Symbol::temporary | Symbol::superseded) & ~Symbol::binding_given;
        old.binding = Binding::local;
        SymbolId& slot = symbol_index_.claim(old.name(), symbols_);
        id = slot = add_symbol({}, 0);
    }
    symbols_[id] = next;
    return id;
}

SymbolId Assembler::assign(SymbolId id, Value value, bool redefinable, Span location) {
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
        nodes_.push_back({reduced, {}, location.begin ? location.begin : statement_});
        deferred_.push_back(id);
    }
    define(id, definition, location);
    notify(&Observer::on_assign, id, value);
    if (!options.passes && becomes_label(symbols_[id], reduced)) {
        nodes_.pop_back();
        make_alias(id, reduced);
    }
    return id;
}

// An alias is a label in its own right: its own binding decides how it is relocated.
void Assembler::make_alias(SymbolId id, Value label) {
    Symbol& alias = symbols_[id];
    const Symbol& original = symbols_[label.plus];
    alias.kind = SymbolKind::label;
    alias.position = original.position;
    alias.value = wrapping_add(original.value, label.constant);
    alias.target_flags |= original.target_flags;
    // The target may need more than the address, as it does for a Thumb function.
    if (!options.preferences.alias_takes_type && !original.target_flags)
        return;
    if (original.type != SymbolType::section &&
        (alias.type == SymbolType::none || original.type == SymbolType::indirect_function))
        alias.type = original.type;
    if (!alias.size)
        alias.size = original.size;
}

void Assembler::common(SymbolId id, uint64_t size, uint64_t alignment, Span location) {
    if (symbols_[id].kind == SymbolKind::common && !(symbols_[id].flags & Symbol::stale)) {
        if (int64_t first = size_of(id).value_or(0).constant; uint64_t(first) != size)
            warn(location, fmt::format("`{}` already has the size {}, which it keeps", symbols_[id].name(), first));
        if (options.preferences.last_common_alignment_wins)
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
    if (symbol.type == SymbolType::none && options.preferences.common_is_object)
        symbol.type = SymbolType::data;
}

void Assembler::set_binding(SymbolId id, Binding binding) {
    symbols_[id].binding = binding;
    symbols_[id].flags |= Symbol::binding_given;
    if (binding != Binding::local)
        symbols_[id].flags &= ~Symbol::temporary;
}

void Assembler::set_size(SymbolId id, Value size, Location location) {
    symbols_[id].size = sizes_.size();
    sizes_.push_back({size, location});
}

std::optional<Value> Assembler::size_of(SymbolId id) const {
    return symbols_[id].size ? std::optional(sizes_[symbols_[id].size].value) : std::nullopt;
}

void Assembler::symbol_version(SymbolId id, std::string_view versioned_name, Unversioned original, Location location) {
    notify(&Observer::on_symbol_version, id, versioned_name, original);
    versions_.push_back({id, names_.copy(versioned_name), original, location});
}

// Older symbols come first, so that a chain of assignments is worked out link by link, without recursion.
void Assembler::settle_symbols() {
    ++stamp_;
    std::stable_sort(deferred_.begin(), deferred_.end()); // It is nearly in order, which suits this sort.
    for (SymbolId id : deferred_) {
        if (symbols_[id].kind != SymbolKind::expression)
            continue;
        try {
            reduce_symbol(id, UINT32_MAX);
        } catch (Error& error) {
            report(std::move(error));
            symbols_[id].kind = SymbolKind::constant;
        }
    }
}

} // namespace tenon
