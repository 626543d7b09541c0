// A template's instruction as bytes and the places where its arguments go, so that emitting it chooses no form.
//
// A pattern is a shortcut for the usual values. It gives up on any other, and the general encoder then has its say.
#pragma once

#include "tenon/detail/field.h"
#include "tenon/target.h"
#include "tenon/template.h"

#include <memory>
#include <optional>
#include <span>

namespace tenon::emit {

/// Changes one field of one operand.
struct Patch {
    enum Kind : uint8_t {
        reg,
        index,
        operand,
        add_scaled, ///< Adds `factor` times an integer.
        symbol,
        named, ///< `source` counts the template's names, not its arguments.
    };

    Kind kind;
    uint8_t place;
    uint32_t source;
    int64_t factor = 0;

    /// For the kinds that need no symbols: `reg`, `index` and `add_scaled`.
    void apply_number(Operand& changed, const Argument& argument) const {
        if (kind == add_scaled)
            changed.value.constant =
                wrapping_add(changed.value.constant, wrapping_multiply(argument.value.constant, factor));
        else
            (kind == reg ? changed.reg : changed.index).number = argument.number;
    }
};

/// How a template's arguments lie in memory: as Arguments for an Emitter, and as plain numbers for a CodeBuffer.
struct ArgumentLayout {
    uint32_t stride, register_number, constant;
};
inline constexpr ArgumentLayout as_arguments{sizeof(Argument), offsetof(Argument, number), offsetof(Argument, value)},
    as_numbers{sizeof(int64_t), 0, 0};

/// One form of the instruction.
struct BytePattern {
    virtual ~BytePattern() = default;
    /// Writes up to 32 bytes, and gives the end of the instruction. Null if no form from here on takes the arguments.
    /// It reads the first argument even if the template has none.
    virtual uint8_t* write(uint8_t* out, const void* arguments) const = 0;

    /// The form to try next.
    std::unique_ptr<BytePattern> next;

protected:
    uint8_t* write_next(uint8_t* out, const void* arguments) const {
        return next ? next->write(out, arguments) : nullptr;
    }
};

/// A register's number, from the text or from an argument. Reading it takes no branch.
struct RegisterSource {
    uint32_t offset = 0;
    uint8_t mask = 0, fixed = 0;

    unsigned number(const void* arguments) const {
        return (static_cast<const uint8_t*>(arguments)[offset] & mask) | fixed;
    }
};

/// The same for a constant.
struct ConstantSource {
    uint32_t offset = 0;
    uint64_t factor = 0, fixed = 0;

    int64_t value(const void* arguments) const {
        return static_cast<int64_t>(fixed + factor * load<uint64_t>(static_cast<const uint8_t*>(arguments) + offset));
    }
};

/// Where a branch holds the distance to its label, which its pattern leaves 0.
struct LabelField {
    /// Null for one of x86's jumps that are short where they can be.
    const isa::Field* field = nullptr;
    /// The distance is `back` bytes before the end of the instruction, and `addend` more than that from there.
    int back = 0, addend = 0;
};

/// Where each part of an operand comes from.
struct OperandSource {
    RegisterSource reg, index;
    ConstantSource constant;
    /// Set if the operand is a label. It is filled in if there is a pattern.
    LabelField* label = nullptr;
};

using OperandSources = std::span<const OperandSource, Instruction::max_operands>;

/// Each is null where the instruction has no pattern. They assume the target's default settings.
/// An instruction that names a symbol has one only if `label` is given.
std::unique_ptr<BytePattern> byte_pattern(Target target, const Instruction& instruction, std::span<const Patch> patches,
                                          ArgumentLayout layout = as_arguments, LabelField* label = nullptr);
std::unique_ptr<BytePattern> x86_64_pattern(const Instruction& instruction, OperandSources sources);
std::unique_ptr<BytePattern> aarch64_pattern(const Instruction& instruction, OperandSources sources);

} // namespace tenon::emit
