// A template's instruction as bytes and the places where its arguments go, so that emitting it chooses no form.
//
// A pattern is a shortcut for the usual values. It gives up on any other, and the general encoder then has its say.
#pragma once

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
};

/// One form of the instruction.
struct BytePattern {
    virtual ~BytePattern() = default;
    /// Writes up to 32 bytes, and gives the end of the instruction. Null if no form from here on takes the arguments.
    /// It reads the first argument even if the template has none.
    virtual uint8_t* write(uint8_t* out, const Argument* arguments) const = 0;

    /// The form to try next.
    std::unique_ptr<BytePattern> next;

protected:
    uint8_t* write_next(uint8_t* out, const Argument* arguments) const {
        return next ? next->write(out, arguments) : nullptr;
    }
};

/// A register's number, from the text or from an argument. Reading it takes no branch.
struct RegisterSource {
    /// In bytes.
    uint32_t offset = 0;
    uint8_t mask = 0, fixed = 0;

    unsigned number(const Argument* arguments) const {
        return (reinterpret_cast<const Argument*>(reinterpret_cast<const char*>(arguments) + offset)->number & mask) |
               fixed;
    }
};

/// The same for a constant.
struct ConstantSource {
    uint32_t argument = 0;
    uint64_t factor = 0, fixed = 0;

    int64_t value(const Argument* arguments) const {
        return static_cast<int64_t>(fixed + factor * static_cast<uint64_t>(arguments[argument].value.constant));
    }
};

/// Where each part of an operand comes from.
struct OperandSource {
    RegisterSource reg, index;
    ConstantSource constant;
};

using OperandSources = std::span<const OperandSource, Instruction::max_operands>;

/// Each is null where the instruction has no pattern. They assume the target's default settings.
std::unique_ptr<BytePattern> byte_pattern(Target target, const Instruction& instruction,
                                          std::span<const Patch> patches);
std::unique_ptr<BytePattern> x86_64_pattern(const Instruction& instruction, OperandSources sources);
std::unique_ptr<BytePattern> aarch64_pattern(const Instruction& instruction, OperandSources sources);

} // namespace tenon::emit
