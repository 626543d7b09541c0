// Finds symbols by name.
//
// Most of a compiler's symbols are numbered labels such as `.L12` and `.LVL345`, and it uses them roughly in order.
// Those go in pages of consecutive numbers, under a key that is the name itself. So a lookup compares no text, and
// mostly touches memory that the one before it touched.
#pragma once

#include "assembler/symbol.h"
#include "support/name_map.h"
#include "support/text.h"

namespace tenon {

class SymbolIndex {
public:
    /// 0 if there is none.
    SymbolId find(std::string_view name, const std::vector<Symbol>& symbols) const {
        Numbered numbered = split(name);
        if (!numbered.key)
            return named_.find(hash_name(name), [&](SymbolId id) { return same_text(symbols[id].name(), name); });
        uint32_t page = paged_.find(numbered.hash(), [&](uint32_t at) { return pages_[at - 1].key == numbered.key; });
        return page ? pages_[page - 1].symbols[numbered.slot] : 0;
    }

    /// If the slot holds 0, the caller stores a new symbol there.
    SymbolId& claim(std::string_view name, const std::vector<Symbol>& symbols) {
        Numbered numbered = split(name);
        if (!numbered.key)
            return named_.claim(hash_name(name), [&](SymbolId id) { return same_text(symbols[id].name(), name); });
        uint32_t& page = paged_.claim(numbered.hash(), [&](uint32_t at) { return pages_[at - 1].key == numbered.key; });
        if (!page) {
            pages_.push_back({numbered.key});
            page = pages_.size();
        }
        return pages_[page - 1].symbols[numbered.slot];
    }

private:
    static constexpr unsigned page_size = 30;

    struct Page {
        uint64_t key;
        SymbolId symbols[page_size] = {};
    };
    struct Numbered {
        /// 0 for a name of another kind.
        uint64_t key = 0;
        unsigned slot = 0;

        uint32_t hash() const { return key * 0x9e3779b97f4a7c15 >> 32; }
    };

    // `.L`, up to five bytes, and a number of up to seven digits without leading zeros.
    static Numbered split(std::string_view name) {
        if (name.size() < 3 || name[0] != '.' || name[1] != 'L')
            return {};
        const char *stem = name.data() + 2, *end = name.data() + name.size(), *digits = end;
        uint32_t number = 0;
        for (uint32_t scale = 1; is_digit(digits[-1]); scale *= 10)
            number += scale * (*--digits - '0');
        if (digits == end || end - digits > 7 || digits - stem > 5 || (*digits == '0' && end - digits > 1))
            return {};
        uint64_t key = 1;
        for (; stem < digits; ++stem)
            key = key << 8 | uint8_t(*stem);
        return {key << 20 | number / page_size, number % page_size};
    }

    HashIndex named_, paged_;
    std::vector<Page> pages_;
};

} // namespace tenon
