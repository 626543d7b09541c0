// The generated tables, and the ways to search them.
#include "support/name_table.h"
#include "target/aarch64/features.h"
#include "target/aarch64/form.h"

#include <algorithm>

namespace tenon::aarch64 {

#include "aarch64/forms.inc"

constexpr NameTable mnemonic_index(mnemonic_names);

std::span<const Form> all_forms() { return std::span(form_table).subspan(1, std::size(form_table) - 2); }
std::span<const MnemonicName> all_mnemonic_names() { return mnemonic_names; }
const MnemonicName* find_mnemonic(std::string_view name) { return mnemonic_index.find(name); }
std::string suggest_mnemonic(std::string_view name) { return mnemonic_index.suggest(name); }

std::span<const Keyword> keywords_of(KeywordSet set) {
    auto index = static_cast<size_t>(set);
    return {keyword_table + keyword_set_starts[index], keyword_table + keyword_set_starts[index + 1]};
}

const Keyword* find_keyword(KeywordSet set, std::string_view name) {
    auto before = [](const Keyword& keyword, std::string_view wanted) {
        return std::lexicographical_compare(keyword.name.begin(), keyword.name.end(), wanted.begin(), wanted.end(),
                                            [](char a, char b) { return to_lower(a) < to_lower(b); });
    };
    std::span<const Keyword> keywords = keywords_of(set);
    auto found = std::lower_bound(keywords.begin(), keywords.end(), name, before);
    return found != keywords.end() && equal_ignoring_case(found->name, name) ? &*found : nullptr;
}

const Keyword* find_keyword(KeywordSet set, int64_t number) {
    std::span<const Keyword> keywords = keywords_of(set);
    std::span<const uint16_t> order(keywords_by_number + (keywords.data() - keyword_table), keywords.size());
    auto found = std::lower_bound(order.begin(), order.end(), number,
                                  [](uint16_t index, int64_t wanted) { return keyword_table[index].number < wanted; });
    return found != order.end() && keyword_table[*found].number == number ? &keyword_table[*found] : nullptr;
}

} // namespace tenon::aarch64
