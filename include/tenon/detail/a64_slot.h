// What the inline encoders keep of an `isa::Slot`.
#pragma once

#include "tenon/aarch64_operands.h"
#include "tenon/detail/field.h"
#include "tenon/detail/typed.h"

namespace tenon::a64::planning {

/// The generated header lists them.
enum class Codec : uint8_t;

struct Slot {
    static constexpr uint8_t untied = 255;

    isa::RegisterField reg, index;
    isa::Field number;
    Codec codec;
    uint8_t tie, tie_offset;
    struct Details {
        uint8_t size, amount;
        aarch64::Shift first, last;
        bool is_extract_width;

        constexpr unsigned width() const { return 8u << size; }
        constexpr bool extracts() const { return is_extract_width; }
    } details;
};

} // namespace tenon::a64::planning
