#include "support/format.h"

#include <fmt/format-inl.h>

// fmt's headers leave these to its library.
template char fmt::detail::decimal_point_impl(locale_ref);
template fmt::detail::thousands_sep_result<char> fmt::detail::thousands_sep_impl(locale_ref);
template fmt::detail::dragonbox::decimal_fp<float> fmt::detail::dragonbox::to_decimal(float) noexcept;
template fmt::detail::dragonbox::decimal_fp<double> fmt::detail::dragonbox::to_decimal(double) noexcept;

namespace tenon {

void append_formatted(std::string& text, fmt::string_view format, fmt::format_args arguments) {
    text += fmt::vformat(format, arguments);
}

} // namespace tenon
