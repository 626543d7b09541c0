// The loads and stores whose effect AArch64 leaves open when two of their registers are the same.
#pragma once

#include "tenon/detail/bits.h"
#include "tenon/instruction.h"

#include <span>

namespace tenon::aarch64 {

constexpr bool loads_one_register_twice(std::span<const Operand> operands) {
    return operands[0].reg.number == operands[1].reg.number;
}

constexpr unsigned base_position(std::span<const Operand> operands) {
    return operands[1].kind == OperandKind::memory ? 1 : 2;
}

constexpr bool transfers_its_base(std::span<const Operand> operands) {
    unsigned at = base_position(operands), base = operands[at].reg.number;
    return operands[0].reg.number == base || operands[at - 1].reg.number == base;
}

constexpr bool reuses_its_status(std::span<const Operand> operands) {
    unsigned status = operands[0].reg.number;
    return operands[1].reg.number == status || operands[2].reg.number == status || operands.back().reg.number == status;
}

/// A bit for each of those, in that order.
enum HazardCheck : uint8_t { checks_pair = 1, checks_base = 2, checks_status = 4 };

TENON_INLINE bool is_unpredictable(unsigned checks, std::span<const Operand> operands) {
    return (checks & checks_pair && loads_one_register_twice(operands)) ||
           (checks & checks_base && transfers_its_base(operands)) ||
           (checks & checks_status && reuses_its_status(operands));
}

} // namespace tenon::aarch64
