// The text between `[` and `]`, split into statements.
#pragma once

#include "basic/language/code.h"

#include <list>

namespace tenon::basic {

class Compiler;

/// What OPT takes.
enum OptionBit : int64_t { list_code = 1, refuse_unknown = 2, store_elsewhere = 4, check_limit = 8 };

struct BlockItem : Site {
    enum class Kind : uint8_t { label, instruction, integer, real, literal, string, align, option, macro, save };

    /// An expression among the operands. It is compiled when the target's parser first asks for it.
    struct Operand {
        size_t begin, end;
        uint8_t level;
        std::optional<Target> target;
        Term term;
        std::vector<Variable*> variables;
        bool is_pure;
        /// If it names a routine of the C library instead.
        std::string native = {};
    };

    bool is_data() const { return kind >= Kind::integer && kind <= Kind::string; }

    Kind kind = Kind::instruction;
    /// Of a number.
    uint8_t size = 0;
    /// A whole instruction, or a directive's operands.
    std::string_view source;
    /// The same for the target's parser, with `_` in place of what might mislead it, such as the `%` of `x1%`.
    std::string_view masked;
    /// A label is a variable, or else an array's element.
    Variable* variable = nullptr;
    Assignable* element = nullptr;
    Unit* unit = nullptr;
    mutable std::list<Operand> operands;
};

struct Block : Site {
    /// By its brackets, or by TARGET.
    Target target = Target::aarch64;
    bool names_target = false;
    bool has_instructions = false, has_macros = false;
    std::vector<BlockItem> items;
    std::set<Variable*> labels;

    Unit* unit = nullptr;
    /// Among the unit's blocks.
    size_t index = 0;
    /// The DEF that it is in, or 0.
    unsigned scope = 0;
    std::optional<BasicError> error;
};

/// Reads from the opening bracket to the closing one, which may be on a later line.
void read_block(Compiler& compiler, Block& block);

/// The first word of an instruction, in lower case.
std::string mnemonic_of(std::string_view instruction);

} // namespace tenon::basic
