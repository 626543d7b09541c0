// The source after preprocessing, in the form that the passes run. Names are resolved, blocks are jumps, expressions
// are code for a stack, and data that is constant is already bytes, so a pass reads no text but instructions'.
#pragma once

#include "dialect/fasm/names.h"
#include "dialect/fasm/number.h"
#include "support/byte_buffer.h"

namespace tenon::fasm {

/// One operation of an expression.
struct Step {
    Op op = Op::end;
    /// The sign of a `number` or `real`, or the Keyword of a `special`.
    uint8_t detail = 0;
    Register reg;
    /// A variable, the length of a `real`, the error of an `invalid`, or how many steps to skip.
    uint32_t index = 0;
    union {
        Location at = nullptr;
        uint64_t bits;
    };

    Wide number() const { return Wide{bits} - (Wide{detail} << 64); }
};

/// The index of an expression's first step. 0 is none.
using Code = uint32_t;

struct DataItem {
    enum Kind : uint8_t {
        bytes,         ///< `second` of the program's bytes, from `first` on.
        value,         ///< `first` is code.
        pair,          ///< The code of `first:second`.
        uninitialised, ///< One unit.
        duplicate,     ///< `first` is the code of a count for the next `second` items.
    };

    Kind kind = bytes;
    uint32_t first = 0, second = 0;
    /// From the start of the statement.
    uint32_t offset = 0;
};

/// What `.name`, `@b` and `@f` mean on a line.
struct Scope {
    NameId prefix = 0;
    /// How many `@@` have come.
    uint32_t anonymous = 0;
    /// The file that is being read, for `file`.
    uint32_t file = 0;

    bool operator==(const Scope&) const = default;
};

struct Statement {
    enum Kind : uint8_t {
        instruction, ///< `code` is its first Operand, and `index` its Encoding.
        directive,   ///< One that is rare enough to be read from its text on every pass.
        label,       ///< `variable`, of size `unit`, at `code` or else here.
        space_label, ///< `variable`.
        assign,      ///< `variable` = `unit` `code`.
        data,        ///< `count` items of size `unit`, from `index` on.
        reserve,     ///< `code` times `unit`.
        load,        ///< `variable` `unit` from `index`:`code`.
        store,       ///< `unit` `value` at `index`:`code`.
        org,         ///< `code`.
        align,       ///< `code`.
        end_virtual,
        assertion,    ///< `code`.
        jump_unless,  ///< To `index`, if `code` is false or there is none.
        loop,         ///< `code` turns, or else without end. `index` is the statement after the loop.
        leave_unless, ///< Leaves the loop that `index` starts, if `code` is false or there is none.
        next_turn,    ///< `index` starts the loop. A turn counts `count` times against the limit.
        invalid,      ///< `index` is the error to report if this is reached.
    };
    /// For `load` and `store`, instead of a space's label: `:offset` in the output.
    static constexpr uint32_t whole_output = ~uint32_t{0};

    Location begin = nullptr;
    uint32_t size = 0;
    Kind kind = instruction;
    /// For an instruction, the size that it had when it last assembled.
    uint8_t unit = 0;
    /// An instruction whose bytes depend on more than its text.
    bool varies = false;
    /// A loop that no `break` can leave.
    bool is_times = false;
    union {
        VariableId variable = 0;
        Code value;
        uint32_t count;
    };
    Code code = 0;
    uint32_t index = 0;
    uint32_t scope = 0;

    std::string_view text() const { return {begin, size}; }
};

struct Program {
    std::vector<Statement> statements;
    std::vector<Step> steps{1};
    std::vector<DataItem> items;
    ByteBuffer bytes;
    std::vector<Scope> scopes{1};
    std::vector<Error> errors;
    /// The path of each source file, once for each time that it was read.
    std::vector<std::string> files;
    /// No expression needs a deeper stack.
    size_t longest_code = 1;

    uint32_t add_error(Error error) {
        errors.push_back(std::move(error));
        return errors.size() - 1;
    }
};

} // namespace tenon::fasm
