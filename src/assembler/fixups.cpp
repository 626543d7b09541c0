// Turns fixups into bytes or relocations, by the target's table.
#include "assembler/assembler.h"

#include "object/machine.h"

#include <algorithm>

namespace tenon {
namespace {

bool is_direct(const RelocationKind& kind) {
    return kind.formula.referent == Referent::symbol || kind.formula.referent == Referent::plt_entry;
}

bool is_thread_local(const RelocationKind& kind) {
    return kind.formula.referent >= Referent::tp_offset && kind.formula.referent <= Referent::tls_desc_entry;
}

} // namespace

void Encoder::resolve(const Fixup& fixup) const { as->resolve(fixup); }

void Assembler::apply(const Fixup& fixup, int64_t result) {
    const RelocationKind& kind = (*encoder_->traits.relocations)[fixup.type];
    if (kind.apply(place_of(fixup), result)) [[likely]]
        return;
    // Addresses wrap around in a 32-bit address space.
    if (address_size() == 4 && fits_unsigned(result, 32) && kind.apply(place_of(fixup), sign_extend(result, 32)))
        return;
    unsigned size = kind.field->size;
    bool is_plain_data = size > 0 && size < 8 && kind.formula.origin == Origin::zero &&
                         kind.field->runs[0].width == 8 * size && kind.range.high == either_bits(8 * size).high;
    if (!(is_plain_data && fits_as_mask(result, size) && kind.write(place_of(fixup), result)))
        fail(fixup.location, "the {} {}", kind.formula.origin == Origin::zero ? "value" : "distance",
             kind.explain_misfit(result));
}

void Assembler::resolve(const Fixup& original) {
    Fixup fixup = original;
    Value& value = fixup.value;
    for (const Symbol* symbol : {&symbols_[value.plus], &symbols_[value.minus]}) {
        if (symbol->kind == SymbolKind::expression)
            constant(value, fixup.location);
        if (symbol->kind == SymbolKind::undefined && (symbol->flags & Symbol::must_be_defined))
            fail(fixup.location, "`{}` is not defined", symbol->name());
    }
    if (value.minus) {
        const Symbol& from = symbols_[value.minus];
        fixup.type = section_of(from) == current_section() ? encoder_->relative_twin(fixup.type) : 0;
        if (!fixup.type && !from.is_defined())
            fail(fixup.location, "cannot subtract `{}`, which is not defined", from.name());
        if (!fixup.type)
            fail(fixup.location, "no relocation can subtract an address in section `{}` here",
                 sections_[section_of(from)]->name);
        value.constant = wrapping_add(value.constant, fixup.offset - offset_of(from));
        value.minus = 0;
    }

    const RelocationKind& kind = (*encoder_->traits.relocations)[fixup.type];
    const Symbol& symbol = symbols_[value.plus];
    bool must = kind.flags & RelocationKind::assembler_only;
    bool at_fixed_address = !value.plus && section_->origin;
    Origin origin = kind.formula.origin;
    if (is_direct(kind) && (at_fixed_address || !(kind.flags & RelocationKind::left_to_linker))) {
        uint64_t place = fixup.offset + (at_fixed_address ? *section_->origin : 0);
        bool here = value.plus && (must ? section_of(symbol) == current_section() : is_local_here(symbol));
        uint64_t target = value.constant + (here ? offset_of(symbol) : 0);
        bool is_distance = origin == Origin::place || origin == Origin::place_word;
        if ((origin == Origin::zero && !value.plus) || (is_distance && here) ||
            (origin < Origin::got && at_fixed_address))
            return apply(fixup, from_origin(origin, target, place));
    }
    if (must && value.plus && !symbol.is_defined())
        fail(fixup.location, "`{}` is not defined, and this field cannot be left to the linker", symbol.name());
    if (must)
        fail(fixup.location, "this must be {}: the field cannot be left to the linker",
             origin == Origin::zero ? "a constant" : "a place in this section");
    bool from_merged = original.value.minus && (sections_[section_of(symbol)]->flags & SectionFlag::mergeable);
    relocate(fixup, from_merged);
}

void Assembler::relocate(const Fixup& fixup, bool keep_symbol) {
    const RelocationKind& kind = (*encoder_->traits.relocations)[fixup.type];
    SymbolId id = fixup.value.plus;
    int64_t addend = fixup.value.constant;
    Symbol& symbol = symbols_[id];
    if (symbol.kind == SymbolKind::expression ||
        (symbol.kind == SymbolKind::undefined && (symbol.flags & Symbol::must_be_defined)))
        constant(fixup.value, fixup.location);
    if (id && is_thread_local(kind) && options.preferences.infers_thread_local)
        symbol.type = symbol.type == SymbolType::section ? SymbolType::section : SymbolType::per_thread;
    const Section& home = *sections_[section_of(symbol)];
    if (symbol.kind == SymbolKind::label && home.discarded)
        fail(fixup.location, "`{}` is in a section that is not part of the output", symbol.name());
    // The linker finds a piece of a merged section by the offset, so the addend must not be mixed into it.
    bool needs_symbol = keep_symbol || (kind.flags & RelocationKind::keeps_symbol) || !is_direct(kind) ||
                        (home.flags & SectionFlag::per_thread) || ((home.flags & SectionFlag::mergeable) && addend);
    if (!needs_symbol && binds_locally(symbol)) {
        addend = wrapping_add(addend, offset_of(symbol));
        id = home.symbol;
    }
    // Addresses wrap around, and a kernel's `start - 0xc0000000` counts on it.
    if (address_size() == 4 && addend < INT32_MIN && fits_signed(addend, 33))
        addend = sign_extend(addend, 32);
    if (!machine_of(options.target).explicit_addends) {
        bool whole_word = kind.field == &field32 && fits_either(addend, 32);
        bool fits = whole_word || (addend >= kind.range.low && addend <= kind.range.high);
        // The field may have no room for the lowest bits.
        auto is_kept = [&] { return !(addend & (kind.multiple - 1)) || kind.read(place_of(fixup)) == addend; };
        if (kind.field->size && !(fits && kind.write(place_of(fixup), addend) && is_kept()))
            fail(fixup.location, "the offset {}", kind.explain_misfit(addend));
        addend = 0;
    } else if (address_size() == 4 && !fits_either(addend, 32)) {
        fail(fixup.location, "the offset {} does not fit in 32 bits", addend);
    }
    add_relocation(fixup.offset, fixup.type, id, addend);
}

void Assembler::add_relocation(uint64_t offset, uint32_t type, SymbolId symbol, int64_t addend) {
    symbols_[symbol].flags |= Symbol::in_relocation;
    section_->relocations.push_back({offset, type, symbol, addend});
}

// A linker that shortens code changes the distances in it, so those stay differences.
inline Value Assembler::reduce_fixup(const Fixup& fixup) {
    Value value = fixup.value;
    // The GOT has entries for names, even for those of constants.
    if (symbols_[value.plus].kind == SymbolKind::constant) [[unlikely]] {
        Formula formula = (*encoder_->traits.relocations)[fixup.type].formula;
        if ((value.modifier && formula.referent == Referent::got_entry) ||
            (encoder_->traits.names_fixed_targets && formula.origin == Origin::place && !value.minus &&
             !section_->origin))
            return value;
    }
    if (value.minus && value.plus != value.minus && keeps_difference(value.plus) &&
        section_of(symbols_[value.minus]) == current_section())
        return value;
    if (value.minus && encoder_->leaves_distances_to_linker()) {
        Value to = reduce(Value::of(value.plus)), from = reduce(Value::of(value.minus));
        if (!to.minus && !from.minus && to.plus &&
            (sections_[section_of(symbols_[from.plus])]->flags & SectionFlag::code)) {
            value.constant = wrapping_add(value.constant, wrapping_subtract(to.constant, from.constant));
            value.plus = to.plus;
            value.minus = from.plus;
            return value;
        }
    }
    return reduce(value);
}

void Assembler::resolve_fixups(SectionId id) {
    Section& section = *sections_[id];
    if (section.stale || section.discarded)
        return;
    select_stream(section.streams.front());
    std::vector<Fixup> fixups = std::move(stream_->fixups);
    section.relocations.reserve(fixups.size());
    for (Fixup& fixup : fixups) {
        prefetch(fixups, &fixup);
        try {
            fixup.value = reduce_fixup(fixup);
            encoder_->resolve(fixup);
        } catch (Error& error) {
            if (!error.span.begin)
                error.span = fixup.location;
            report(std::move(error));
        }
    }
    // The items' fixups came last. Relocations at one offset keep their order, which can matter.
    auto by_offset = [](const Object::Relocation& a, const Object::Relocation& b) { return a.offset < b.offset; };
    std::vector<Object::Relocation>& relocations = section.relocations;
    auto late = std::is_sorted_until(relocations.begin(), relocations.end(), by_offset);
    if (!std::is_sorted(late, relocations.end(), by_offset))
        std::stable_sort(late, relocations.end(), by_offset);
    std::inplace_merge(relocations.begin(), late, relocations.end(), by_offset);
}

void Assembler::explicit_relocation(Value place, uint16_t type, Value value, Location location) {
    notify(&Observer::on_relocation, place, type, value);
    if (place.is_constant())
        place.plus = section_->symbol;
    explicit_relocations_.push_back({place, {value, location, 0, type}});
}

void Assembler::place_explicit_relocations() {
    for (ExplicitRelocation& spelt : explicit_relocations_)
        diagnostics.attempt([&] {
            Value place = reduce(spelt.place), value = reduce(spelt.fixup.value);
            SectionId id = section_of(symbols_[place.plus]);
            if (!id || place.minus || value.minus || symbols_[value.plus].kind == SymbolKind::expression)
                fail(spelt.fixup.location, "a relocation needs a place in a section, and a symbol plus a constant");
            select_stream(sections_[id]->streams.front());
            uint64_t at = offset_of(symbols_[place.plus]) + place.constant;
            const RelocationKind& kind = (*encoder_->traits.relocations)[spelt.fixup.type];
            if (!kind.name.ends_with("VTENTRY") && (at > code().size() || kind.field->size > code().size() - at))
                fail(spelt.fixup.location, "the relocation lies outside section `{}`", section_->name);
            if (value.constant && !machine_of(options.target).explicit_addends)
                relocate({value, spelt.fixup.location, static_cast<uint32_t>(at), spelt.fixup.type}, true);
            else
                add_relocation(at, spelt.fixup.type, value.plus, value.constant);
        });
}

} // namespace tenon
