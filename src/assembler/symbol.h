#pragma once

#include "tenon/instruction.h"
#include "tenon/object.h"

#include <string_view>

namespace tenon {

using SectionId = uint32_t; ///< 0 is none.
using StreamId = uint32_t;  ///< 0 is none.

/// A place in a section before layout: so many fixed bytes and so many variable items into a stream.
struct Position {
    StreamId stream = 0;
    uint32_t offset = 0;
    uint32_t items = 0;

    constexpr bool operator==(const Position&) const = default;
};

enum class SymbolKind : uint8_t {
    undefined,
    label,      ///< At `position`, plus `value`.
    constant,   ///< `value`.
    expression, ///< `value` is the index of a Node.
    common,     ///< `value` is the alignment.
};

struct Symbol {
    enum Flags : uint16_t {
        binding_given = 1 << 0,   ///< The source chose `binding`. If not, an undefined symbol is global.
        temporary = 1 << 1,       ///< Left out of the object unless a relocation must name it.
        redefinable = 1 << 2,     ///< Set by an assignment that a later one may replace.
        used = 1 << 3,            ///< Some Value names it.
        in_relocation = 1 << 4,   ///< Some relocation names it.
        always_written = 1 << 5,  ///< In the object even if temporary, or undefined and unused.
        superseded = 1 << 6,      ///< An earlier value of a name that was assigned again.
        must_be_defined = 1 << 7, ///< It is an error if this stays undefined.
        stale = 1 << 8,           ///< With passes: the definition is the previous pass's.
        predicted = 1 << 9,       ///< With passes: used in this pass before its definition.
        weak_reference = 1 << 10, ///< Named by `.weakref`: weak unless it is also used directly.
        large = 1 << 11,          ///< A common symbol of the large code model.
        visiting = 1 << 12,       ///< Its expression is being evaluated.
        of_section = 1 << 13,     ///< The start of a section, written as SymbolType::section.
        transparent = 1 << 14,    ///< Another name that never becomes a label of its own, as `.weakref` makes one.
    };

    const char* name_text = nullptr; ///< Points at the definition in the source, or else at the first mention.
    int64_t value = 0;
    Position position;
    uint32_t name_size = 0;
    /// An index into the assembler's sizes, or 0.
    uint32_t size = 0;
    uint16_t flags = 0;
    SymbolKind kind = SymbolKind::undefined;
    Binding binding = Binding::local;
    SymbolType type = SymbolType::none;
    Visibility visibility = Visibility::normal;
    /// As in Object::Symbol.
    uint8_t marks = 0;
    /// The target's own. An alias takes them over.
    uint8_t target_flags = 0;

    std::string_view name() const { return {name_text, name_size}; }
    /// Whether an expression gets the symbol itself by this name, and not a number or a later symbol.
    bool stands_for_itself() const { return kind != SymbolKind::constant && !(flags & superseded); }
    bool is_defined() const { return kind != SymbolKind::undefined && kind != SymbolKind::common; }
};

enum class Operator : uint8_t {
    identity, ///< Just `left`.
    add,
    subtract,
    multiply,
    divide,
    remainder,
    divide_unsigned,
    remainder_unsigned,
    shift_left,
    shift_right, ///< Logical.
    shift_right_signed,
    bit_and,
    bit_or,
    bit_xor,
    // These give 1 or 0.
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
    logical_and,
    logical_or,
};

/// An operation that has to wait for layout, or for a later definition.
struct Node {
    Value left, right;
    Location location = nullptr;
    Operator op = Operator::identity;
};

/// A Value plus scaled registers, as an address in brackets has them.
struct LinearValue {
    struct Term {
        Register reg;
        /// Whether the source multiplied it, even by one. That makes it the index rather than the base.
        bool scaled = false;
        int32_t scale = 0;
    };

    /// What GNU's Intel syntax has said about the operand in the midst of the sum.
    struct Words {
        Register segment;
        /// In bytes, from `dword ptr` and its kin.
        uint8_t size = 0;
        bool offset = false, brackets = false;
    };

    Value value;
    /// In order of first mention. Terms that cancel are removed.
    Term terms[4];
    uint8_t term_count = 0;
    Words words;

    LinearValue() = default;
    LinearValue(Value plain) : value(plain) {}
    explicit LinearValue(Register reg) : terms{{reg, false, 1}}, term_count(1) {}
};

} // namespace tenon
