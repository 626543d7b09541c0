// Labels and numerical constants over the passes. A name that is used ahead of its definition gets its value from the
// previous pass. Each such guess is noted, and one that turns out wrong asks the assembler for another pass.
#pragma once

#include "assembler/assembler.h"
#include "dialect/fasm/names.h"
#include "dialect/fasm/number.h"

namespace tenon::fasm {

struct Variable {
    enum Kind : uint8_t {
        constant,     ///< Set by `=` or `load`, perhaps several times.
        fixed_label,  ///< A label with a given address, one in a virtual block, or an `extrn`.
        moving_label, ///< A label in the output, which moves when code before it changes size.
        space,        ///< `value` is the number of an addressing space.
    };

    Number value;
    Location defined_at = nullptr;
    NameId name = 0;
    /// The assembler's label for it, once there has been a need for one.
    SymbolId symbol = 0;
    /// The last pass in which each of these happened.
    int32_t defined_in = -1, used_in = -1, guessed_in = -1;
    Kind kind = constant;
    /// Of the data that it labels.
    uint8_t size = 0;
    /// A constant that is set more than once cannot be used ahead.
    bool reassigned = false;
    /// Unless `none`, `symbol` is at `value`. An ARM or Thumb function's public name is there too.
    enum Anchor : uint8_t { none, place, arm_function, thumb_function } anchor = none;
};

class Variables {
public:
    Variables(Assembler& assembler, const Names& names) : as_(assembler), names_(names), variables_(1) {}

    VariableId add(NameId name) {
        variables_.emplace_back().name = name;
        return variables_.size() - 1;
    }
    void reserve(size_t count) { variables_.reserve(count); }
    Variable& operator[](VariableId id) { return variables_[id]; }
    std::string_view name_of(VariableId id) const { return names_[variables_[id].name].text(); }

    void begin_pass();
    /// Checks the guesses, and reports the names that have no definition.
    void end_pass(bool in_object);
    /// False once it is known that this pass is not the last, so that its messages will not count.
    bool may_be_last_pass() const { return settled_; }
    void unsettle(std::string_view what, Location at);

    Number read(VariableId id, Location at) {
        Variable& variable = variables_[id];
        variable.used_in = pass_;
        return variable.defined_in == pass_ ? variable.value : guess_value(id, at);
    }
    /// Throws if the name is taken.
    void define(VariableId id, const Number& value, Variable::Kind kind, uint8_t size, Location at);

    bool is_definite(VariableId id) const { return variables_[id].defined_in == pass_; }
    bool is_defined(VariableId id, Location at);
    bool is_used(VariableId id, Location at);

private:
    struct Guess {
        enum Subject : uint8_t { value, defined, used } subject;
        bool answer;
        VariableId variable;
        Location at;
    };

    Number guess_value(VariableId id, Location at);
    bool is_usable_ahead(const Variable& variable, int32_t pass) const {
        return variable.defined_in == pass && !variable.reassigned && variable.kind != Variable::space;
    }
    Error undefined(const Guess& guess, bool suggest, bool in_object) const;

    Assembler& as_;
    const Names& names_;
    std::vector<Variable> variables_;
    std::vector<Guess> guesses_;
    int32_t pass_ = 0;
    bool settled_ = true;
    /// How far the latest label has moved since the previous pass. Those ahead have probably moved as far.
    Wide drift_ = 0;
};

} // namespace tenon::fasm
