#include "dialect/gnu/wide_numbers.h"

#include <algorithm>

namespace tenon::gnu {

std::string WideNumber::as_leb(bool is_signed) const {
    // A negative number's digits are those of its complement, inverted.
    __uint128_t rest = is_negative ? ~bits : bits;
    std::string bytes;
    for (bool more = true; more; rest >>= 7) {
        more = rest >> (7 - is_signed) != 0;
        bytes += static_cast<char>(((is_negative ? ~rest : rest) & 0x7f) | more << 7);
    }
    return bytes;
}

std::optional<WideNumber> read_wide_number(Scanner& text, Expressions& expressions) {
    Scanner ahead = text;
    std::string before;
    while (std::string_view("-+~(").find(ahead.peek()) != std::string_view::npos)
        before += *ahead.at++;
    Scanner digits = ahead;
    std::string_view word = ahead.word();
    bool is_label =
        word.find_first_not_of("0123456789") == word.size() - 1 && (word.ends_with('b') || word.ends_with('f'));
    if (!is_digit(digits.peek()) || is_label)
        return std::nullopt;
    for (ptrdiff_t open = std::ranges::count(before, '('); open > 0; --open)
        if (!ahead.accept(')'))
            return std::nullopt;
    if (!ahead.done() && *ahead.at != ',')
        return std::nullopt;

    WideNumber number{expressions.number(digits)};
    for (; !before.empty(); before.pop_back())
        if (before.back() == '~' || (before.back() == '-' && number.bits))
            number = {~number.bits + (before.back() == '-'), !number.is_negative};
    text = ahead;
    return number;
}

} // namespace tenon::gnu
