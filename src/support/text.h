// Classes of characters, and comparisons that ignore ASCII case.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace tenon {

enum CharClass : uint8_t {
    space_char = 1,
    digit_char = 2,
    word_char = 4, ///< Letters, digits and `_`.
    name_char = 8, ///< Those, `.`, `$` and every byte past ASCII.
};

inline constexpr std::array<uint8_t, 256> char_classes = [] {
    std::array<uint8_t, 256> classes{};
    for (int c = 0; c < 256; ++c) {
        bool digit = c >= '0' && c <= '9';
        bool word = digit || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
        bool name = word || c == '.' || c == '$' || c >= 0x80;
        bool space = c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v';
        classes[c] = space * space_char | digit * digit_char | word * word_char | name * name_char;
    }
    return classes;
}();

constexpr bool is_space(char c) { return char_classes[uint8_t(c)] & space_char; }
constexpr bool is_digit(char c) { return uint8_t(c - '0') < 10; }
constexpr bool is_letter(char c) { return uint8_t((c | 0x20) - 'a') < 26; }
constexpr bool is_word_char(char c) { return char_classes[uint8_t(c)] & word_char; }
constexpr bool is_name_char(char c) { return char_classes[uint8_t(c)] & name_char; }
constexpr char to_lower(char c) { return uint8_t(c - 'A') < 26 ? char(c | 0x20) : c; }

/// 0 to 35 for a digit or letter, and 255 for anything else.
constexpr unsigned digit_value(char c) { return is_digit(c) ? c - '0' : is_letter(c) ? (c | 0x20) - 'a' + 10 : 255; }

constexpr bool equal_ignoring_case(std::string_view a, std::string_view b) {
    if (a.size() != b.size())
        return false;
    for (size_t i = 0; i < a.size(); ++i)
        if (to_lower(a[i]) != to_lower(b[i]))
            return false;
    return true;
}

/// `text.starts_with(literal)`, which gcc leaves as a call of `memcmp`.
template <size_t size>
[[gnu::always_inline]] inline bool begins_with(std::string_view text, const char (&literal)[size]) {
    return text.size() >= size - 1 && __builtin_memcmp(text.data(), literal, size - 1) == 0;
}

constexpr std::string_view trim(std::string_view text) {
    while (!text.empty() && is_space(text.front()))
        text.remove_prefix(1);
    while (!text.empty() && is_space(text.back()))
        text.remove_suffix(1);
    return text;
}

std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

/// Finds the candidate that a misspelt word most likely meant.
class NearestName {
public:
    explicit NearestName(std::string_view word) : word_(word), distance_(word.size() <= 4 ? 2 : 3) {}

    void consider(std::string_view candidate);
    /// "did you mean `x`?", or empty if nothing was near.
    std::string note() const;

private:
    std::string_view word_;
    std::string best_;
    size_t distance_; ///< A candidate must be nearer than this.
};

} // namespace tenon
