#include "arch/wording.h"

#include <algorithm>

namespace tenon {

void Alternatives::add(std::string text) {
    if (std::find(items_.begin(), items_.end(), text) == items_.end())
        items_.push_back(std::move(text));
}

std::string Alternatives::text() const {
    constexpr size_t most = 12;
    size_t count = std::min(items_.size(), most);
    bool are_long = std::any_of(items_.begin(), items_.end(), [](const std::string& item) { return item.size() > 24; });
    std::string text;
    for (size_t i = 0; i < count; ++i)
        text += (i == 0 ? "" : i + 1 < items_.size() ? ", " : are_long ? ", or " : " or ") + items_[i];
    return count < items_.size() ? text + " or another" : text;
}

std::string out_of_range(std::string_view what, int64_t number, int64_t low, int64_t high, unsigned step) {
    return fmt::format("the {} must be {}between {} and {}, not {}", what,
                       step > 1 ? fmt::format("a multiple of {} ", step) : "", low, high, number);
}

} // namespace tenon
