// An instruction as a value. Text, templates and typed calls all become one of these, and a target encodes or prints
// it. The layout is shared by all targets; each says in its own header what its numbers mean.
#pragma once

#include "tenon/target.h"

#include <concepts>
#include <cstdint>

namespace tenon {

/// An index into an assembler's symbols. 0 is none.
using SymbolId = uint32_t;

/// A place in source text, or null. Text stays in memory while it is assembled, so a pointer is enough.
using Location = const char*;

/// `constant + plus - minus`. An expression of any other shape that is not yet known becomes a nameless symbol.
struct Value {
    int64_t constant = 0;
    uint64_t plus : 28 = 0;
    uint64_t minus : 28 = 0;
    /// The target's number for a relocation operator such as `@plt` or `:lo12:`. 0 is none.
    uint64_t modifier : 8 = 0;

    constexpr Value() = default;
    constexpr Value(int64_t number) : constant(number) {}
    /// It would lose its fraction.
    Value(std::floating_point auto) = delete;
    static constexpr Value of(SymbolId symbol, int64_t addend = 0) {
        Value value(addend);
        value.plus = symbol & 0xfffffff;
        return value;
    }

    constexpr bool is_constant() const { return plus == 0 && minus == 0 && modifier == 0; }
    constexpr bool operator==(const Value&) const = default;
};

struct RegisterFields {
    /// The target's number for a kind and size of register. 0 is no register.
    uint8_t bank = 0;
    uint8_t number = 0;

    constexpr explicit operator bool() const { return bank != 0; }
    constexpr bool operator==(const RegisterFields&) const = default;
};

/// A register of any target.
struct Register : RegisterFields {
    constexpr Register() = default;
    constexpr Register(uint8_t in_bank, uint8_t with_number) : RegisterFields{in_bank, with_number} {}
    constexpr explicit Register(uint8_t in_bank) : RegisterFields{in_bank} {}
    constexpr Register(RegisterFields fields) : RegisterFields(fields) {}
};

/// A register as a target's header names it, so that an emitter can refuse another target's. It converts to Register
/// instead of deriving from it, since `test ? rax : variable` would not compile otherwise.
template <Target family>
struct RegisterOf : RegisterFields {
    constexpr RegisterOf() = default;
    constexpr RegisterOf(uint8_t in_bank, uint8_t with_number) : RegisterFields{in_bank, with_number} {}
    constexpr RegisterOf& operator=(Register other) {
        bank = other.bank, number = other.number;
        return *this;
    }
};

enum class OperandKind : uint8_t {
    none,
    reg,       ///< `reg`, perhaps with a shape, lane or shift
    immediate, ///< `value`: a number, label or symbol
    real,      ///< `value.constant` holds the bits of a double
    memory,    ///< `reg` + `index` scaled by `shift` and `amount` + `value`
    list,      ///< several registers
    shift,     ///< a shift or extension that stands as an operand of its own
    condition, ///< the target's condition number, in `value.constant`
    keyword,   ///< a system register, barrier, rounding mode or other name
};

struct Operand {
    OperandKind kind = OperandKind::none;
    /// The size of a memory access, or the arrangement of a vector.
    uint8_t shape = 0;
    Register reg = {};
    Register index = {};
    uint8_t shift = 0;
    uint8_t amount = 0;
    /// Whatever else the target's syntax has: write-back, masks, segments, lanes.
    uint64_t flags = 0;
    Value value = {};
    Location location = nullptr;
};

struct Instruction {
    static constexpr unsigned max_operands = 6;

    /// An index into the target's table of mnemonics.
    uint16_t mnemonic = 0;
    uint8_t operand_count = 0;
    /// The target's number for a condition that is part of the mnemonic.
    uint8_t condition = 0;
    /// Prefixes and suffixes, in bits that the target assigns.
    uint64_t flags = 0;
    Location location = nullptr;
    /// Destination first, whatever the syntax.
    Operand operands[max_operands];
};

} // namespace tenon
