// The Recorder's functions. They need the whole AssemblerCore, whose header includes this one at its end.
#pragma once

#include "assembler/core.h"

namespace tenon {

inline AssemblerCore& Recorder::spoil() const {
    as_->recording_.is_spoiled = true;
    return *as_;
}

inline const AssemblerOptions& Recorder::options() const { return as_->options; }
inline const Preferences& Recorder::preferences() const { return options().preferences; }
inline const Encoder& Recorder::encoder() const { return as_->encoder(); }
inline unsigned Recorder::address_size() const { return as_->address_size(); }
inline Location Recorder::statement() const { return as_->statement(); }

inline ExpressionReader& Recorder::reader() const { return *(as_->reader->is_recorded ? *as_ : spoil()).reader; }

inline bool Recorder::has_origin() const { return *as_->has_origins_ && spoil().origin(); }

[[gnu::always_inline]] inline Value Recorder::use(std::string_view name) const {
    SymbolId id = as_->symbol_in_source(name);
    if (std::exchange(as_->recording_.symbol, id) || !(*as_)[id].stands_for_itself())
        spoil();
    return as_->use(id);
}

// Adding a number is the only sum that does not look at a symbol.
inline Value Recorder::combine(Operator op, Value left, Value right, Location location) const {
    bool is_blind = right.is_constant() && (left.is_constant() || op == Operator::add || op == Operator::subtract);
    return (is_blind ? *as_ : spoil()).combine(op, left, right, location);
}

inline LinearValue Recorder::combine(Operator op, const LinearValue& left, const LinearValue& right,
                                     Location location) const {
    return (left.value.is_constant() && right.value.is_constant() ? *as_ : spoil()).combine(op, left, right, location);
}

inline int64_t Recorder::constant(Value value, Span location) const {
    return value.is_constant() ? value.constant : spoil().constant(value, location);
}

inline int64_t Recorder::read_constant(Scanner& text) const {
    Location start = text.location();
    Value value = reader().expression(text);
    return constant(value, text.since(start));
}

inline void Recorder::put(uint64_t value, unsigned size) const { as_->code().put(value, size); }
inline uint8_t* Recorder::tail() const { return as_->code().tail(); }
inline void Recorder::commit(uint8_t* end) const { as_->code().commit(end); }

inline void Recorder::data(Value value, unsigned size, Location location) const {
    as_->recording_.references += !value.is_constant();
    as_->data(value, size, location);
}

inline void Recorder::leb(Value value, bool is_signed, Location location) const {
    (value.is_constant() ? *as_ : spoil()).leb(value, is_signed, location);
}

[[gnu::always_inline]] inline void Recorder::fixup(uint16_t type, Value value, unsigned back, Location location,
                                                   uint16_t flags) const {
    ++as_->recording_.references;
    as_->fixup(type, value, back, location, flags);
}

[[gnu::always_inline]] inline void Recorder::item(const Item& item) const {
    ++as_->recording_.references;
    as_->item(item);
}

} // namespace tenon
