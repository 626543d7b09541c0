#pragma once

#include <algorithm>
#include <iterator>
#include <string_view>

namespace tenon {

/// The pieces of a text between separators, as a range of views.
class Parts {
public:
    constexpr Parts(std::string_view text, char separator) : rest_(text), separator_(separator) {}

    constexpr Parts begin() const { return *this; }
    static constexpr std::default_sentinel_t end() { return {}; }

    constexpr std::string_view operator*() const { return rest_.substr(0, rest_.find(separator_)); }
    constexpr void operator++() { rest_.remove_prefix(std::min((**this).size() + 1, rest_.size())); }
    constexpr bool operator==(std::default_sentinel_t) const { return rest_.empty(); }

private:
    std::string_view rest_;
    char separator_;
};

} // namespace tenon
