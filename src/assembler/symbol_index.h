// Finds symbols by name.
//
// Most of a compiler's symbols are numbered labels such as `.L12` and `.LVL345`, and it uses them roughly in order.
// Those go in pages of consecutive numbers, under a key that is the name itself. So a lookup compares no text, and
// mostly touches memory that the one before it touched.
#pragma once

#include "assembler/symbol.h"
#include "support/name_map.h"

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
    // The last eight bytes are taken apart as one word, since loops over them would mispredict.
    static Numbered split(std::string_view name) {
        constexpr uint64_t each_byte = 0x0101010101010101;
        const char* text = name.data();
        size_t size = name.size();
        if (size < 4 || text[0] != '.' || text[1] != 'L')
            return {};
        uint64_t last = size >= 8 ? load<uint64_t>(text + size - 8)
                                  : uint64_t{load<uint32_t>(text + size - 4)} << 32 | uint64_t{load<uint32_t>(text)}
                                                                                          << 8 * (8 - size);
        uint64_t values = last ^ '0' * each_byte;
        unsigned digits =
            std::countl_zero((((values & 0x7f * each_byte) + 0x76 * each_byte) | values) & 0x80 * each_byte) / 8;
        size_t stem = size - 2 - digits;
        if (digits == 0 || digits > 7 || stem > 5 || (digits > 1 && text[size - digits] == '0'))
            return {};
        // Neighbouring digits are joined into pairs, then fours, then one number.
        values &= ~uint64_t{0} << 8 * (8 - digits);
        values = (values * 10 + (values >> 8)) & 0x00ff00ff00ff00ff;
        values = (values * 100 + (values >> 16)) & 0x0000ffff0000ffff;
        auto number = static_cast<uint32_t>(values * 10'000 + (values >> 32));
        uint64_t first = size >= 8 ? load<uint64_t>(text) : last >> 8 * (8 - size);
        uint64_t end_mark = uint64_t{1} << 8 * stem;
        return {((first >> 16 & (end_mark - 1)) | end_mark) << 20 | number / page_size, number % page_size};
    }

    HashIndex named_, paged_;
    std::vector<Page> pages_;
};

} // namespace tenon
