// Finds symbols by name.
//
// Most of a compiler's symbols are numbered labels such as `.L12` and `.LVL345`, and it uses them roughly in order.
// Those with one stem are a family, which keeps them in an array by number. So a lookup compares no text, and mostly
// touches memory that the one before it touched.
#pragma once

#include "assembler/symbol.h"
#include "support/name_map.h"
#include "support/vectors.h"

namespace tenon {

class SymbolIndex {
public:
    void expect_source(size_t size) { spare_slots_ += size / 16; }

    /// 0 if there is none.
    SymbolId find(std::string_view name, const std::vector<Symbol>& symbols) const;
    /// If the slot holds 0, the caller stores a new symbol there.
    SymbolId& claim(std::string_view name, const std::vector<Symbol>& symbols);

    /// The same slot, or null unless `name` is a numbered label that its family has room for.
    /// `name` starts with `.L`, and is in padded text. It need not be known to be a name.
    [[gnu::always_inline]] SymbolId* numbered_slot(std::string_view name) {
        Numbered numbered = split(name);
        // Without -g most labels have no stem, and their family is found without waiting for the hash.
        Family* family = !numbered ? nullptr : numbered.stem.is_empty() ? stemless_ : find_family(numbered.stem);
        return family && numbered.number < family->symbols.size() ? &family->symbols[numbered.number] : nullptr;
    }

private:
    /// The bytes between `.L` and the number. The last byte is their count plus one.
    struct Stem {
        uint64_t head = 0, tail = 0;

        bool is_empty() const { return tail >> 56 == 1; }
        bool operator==(const Stem&) const = default;
    };
    struct Numbered {
        Stem stem;
        uint32_t number = 0;

        /// False for a name of another kind.
        explicit operator bool() const { return stem.tail; }
    };
    struct Family {
        Stem stem;
        std::vector<SymbolId> symbols;
        /// Its numbers were too sparse, so those past the array are kept by name.
        bool is_closed = false;
    };

    static constexpr size_t longest_stem = 15, most_digits = 7;

    // A stem with no digits, and a number without leading zeros.
    [[gnu::always_inline]] static Numbered split(std::string_view name) {
        const char* text = name.data() + 2;
        size_t size = name.size() - 2;
        if (size > longest_stem + most_digits)
            return {};
        auto digits_at = [&](int at) { return bits_of(are_between(load<ByteVector>(text + at), '0', '9')) << at; };
        uint32_t end = 1u << size, digits = (size > 16 ? digits_at(0) | digits_at(16) : digits_at(0)) & (end - 1);
        size_t stem = std::countr_zero(digits | end), count = size - stem;
        if (digits + (digits & -digits) != end || stem > longest_stem || count > most_digits ||
            (text[stem] == '0' && count > 1))
            return {};
        auto word_at = [&](int at) { return load<uint64_t>(text + at) & load<uint64_t>(mask_of_first(stem) + at); };
        return {{word_at(0), word_at(8) | (stem + 1) << 56}, short_decimal(text + stem, count)};
    }
    static Numbered split_any(std::string_view name);

    /// Where the stem's family is named, or would be.
    uint8_t& family_number(Stem stem) {
        uint8_t at = (stem.head + (stem.tail << 8)) * 0x9e3779b97f4a7c15 >> 56;
        while (family_numbers_[at] && families_[family_numbers_[at] - 1].stem != stem)
            ++at;
        return family_numbers_[at];
    }
    Family* find_family(Stem stem) {
        size_t number = family_number(stem);
        return number ? &families_[number - 1] : nullptr;
    }
    SymbolId* make_room(Numbered numbered, std::string_view name, size_t symbol_count);

    HashIndex named_;
    /// Its room is reserved at once, so that they never move.
    std::vector<Family> families_;
    Family* stemless_ = nullptr;
    /// A hash table of indexes into `families_`, counted from 1.
    uint8_t family_numbers_[256] = {};
    /// The arrays together stay within this, plus a share for each symbol, so that memory is linear.
    size_t spare_slots_ = 4096, numbered_slots_ = 0;
};

} // namespace tenon
