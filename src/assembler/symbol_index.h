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
        Family* family = numbered.stem == 1 ? stemless_ : numbered.stem ? find_family(numbered.stem) : nullptr;
        return family && numbered.number < family->symbols.size() ? &family->symbols[numbered.number] : nullptr;
    }

private:
    struct Numbered {
        /// The bytes between `.L` and the number, with a one after them. 0 for a name of another kind.
        uint64_t stem = 0;
        uint32_t number = 0;
    };
    struct Family {
        uint64_t stem = 0;
        std::vector<SymbolId> symbols;
        /// Its numbers were too sparse, so those past the array are kept by name.
        bool is_closed = false;
    };

    // Up to seven bytes that are no digits, and a number of up to seven digits without leading zeros.
    [[gnu::always_inline]] static Numbered split(std::string_view name) {
        const char* text = name.data() + 2;
        size_t size = name.size() - 2;
        if (size > 14)
            return {};
        uint32_t end = 1u << size, digits = bits_of(are_between(load<ByteVector>(text), '0', '9')) & (end - 1);
        size_t stem = std::countr_zero(digits | end), count = size - stem;
        if (digits + (digits & -digits) != end || (stem | count) > 7 || (text[stem] == '0' && count > 1))
            return {};
        uint64_t end_mark = uint64_t{1} << 8 * stem;
        return {(load<uint64_t>(text) & (end_mark - 1)) | end_mark, short_decimal(text + stem, count)};
    }
    static Numbered split_any(std::string_view name);

    /// Where the stem's family is named, or would be.
    uint8_t& family_number(uint64_t stem) {
        uint8_t at = stem * 0x9e3779b97f4a7c15 >> 56;
        while (family_numbers_[at] && families_[family_numbers_[at] - 1].stem != stem)
            ++at;
        return family_numbers_[at];
    }
    Family* find_family(uint64_t stem) {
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
