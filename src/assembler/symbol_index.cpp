#include "assembler/symbol_index.h"

#include "support/text.h"

#include <algorithm>

namespace tenon {

SymbolIndex::Numbered SymbolIndex::split_any(std::string_view name) {
    if (!begins_with(name, ".L") || name.size() > 2 + longest_stem + most_digits)
        return {};
    char padded[48] = {};
    return split({padded, name.copy(padded, name.size())});
}

SymbolId SymbolIndex::find(std::string_view name, const std::vector<Symbol>& symbols) const {
    Numbered numbered = split_any(name);
    const Family* family = numbered ? const_cast<SymbolIndex*>(this)->find_family(numbered.stem) : nullptr;
    if (family && numbered.number < family->symbols.size())
        return family->symbols[numbered.number];
    return named_.find(hash_name(name), [&](SymbolId id) { return same_text(symbols[id].name(), name); });
}

SymbolId& SymbolIndex::claim(std::string_view name, const std::vector<Symbol>& symbols) {
    if (Numbered numbered = split_any(name))
        if (SymbolId* slot = make_room(numbered, name, symbols.size()))
            return *slot;
    return named_.claim(hash_name(name), [&](SymbolId id) { return same_text(symbols[id].name(), name); });
}

// A name that is refused once is refused for good, so it is always looked for in the same place.
SymbolId* SymbolIndex::make_room(Numbered numbered, std::string_view name, size_t symbol_count) {
    constexpr size_t most_families = 128, slots_per_symbol = 16;
    uint8_t& number = family_number(numbered.stem);
    if (!number) {
        if (families_.size() == most_families || !std::all_of(name.begin(), name.end(), is_name_char))
            return nullptr;
        families_.reserve(most_families);
        families_.push_back({numbered.stem});
        stemless_ = numbered.stem.is_empty() ? &families_.back() : stemless_;
        number = families_.size();
    }
    Family& family = families_[number - 1];
    if (size_t size = family.symbols.size(); numbered.number >= size) {
        size_t added = std::max<size_t>(numbered.number + 16 - size, size);
        family.is_closed |= numbered_slots_ + added > spare_slots_ + slots_per_symbol * symbol_count;
        if (family.is_closed)
            return nullptr;
        numbered_slots_ += added;
        family.symbols.resize(size + added);
    }
    return &family.symbols[numbered.number];
}

} // namespace tenon
