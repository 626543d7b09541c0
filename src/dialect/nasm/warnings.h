// Which warnings are shown, by the names that `-w` and `[warning]` know them by.
#pragma once

#include "support/diagnostics.h"

#include <cstdint>
#include <string_view>

namespace tenon::nasm {

enum class Warning : uint8_t {
    db_empty,
    float_overflow,
    label_orphan,
    number_overflow,
    else_elif,
    else_else,
    environment,
    macro_defaults,
    macro_params_legacy,
    macro_params_multi,
    macro_params_single,
    macro_redefined,
    rep_negative,
    sel_range,
    trailing,
    user,
    zeroing,
    other,
};

class Warnings {
public:
    /// Takes `+name`, `-name`, `no-name`, `*name`, `error` or `+error=name`. A name stands for all that start with it
    /// and a dash, and `all` for every one. `*` goes back to `initial`. Names that tenon has no use for are ignored.
    void set(std::string_view setting, const Warnings& initial);
    bool is_enabled(Warning kind) const { return enabled_ & bit(kind); }
    void report(Diagnostics& diagnostics, Warning kind, Error error) const;

private:
    static constexpr uint32_t bit(Warning kind) { return uint32_t{1} << static_cast<unsigned>(kind); }

    uint32_t enabled_ = ~uint32_t{0};
    /// NASM only warns before it cuts a value down. Here that takes an explicit request.
    uint32_t errors_ = bit(Warning::number_overflow) | bit(Warning::float_overflow);
};

/// For `align equ 1` and its like.
Error directive_as_name(Span span, std::string_view name);

} // namespace tenon::nasm
