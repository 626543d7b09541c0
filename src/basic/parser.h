// Compiles expressions.
#pragma once

#include "basic/arithmetic.h"
#include "basic/interpreter.h"
#include "basic/lexer.h"

namespace tenon::basic {

struct BuiltIn;

class Parser : public Lexer {
public:
    /// From loosest to tightest.
    enum class Level : uint8_t { disjunction, conjunction, comparison, shift, sum, product, power, factor };
    static constexpr unsigned max_nesting = 200, max_operators = 2000;

    /// The text must live as long as the unit.
    Parser(Interpreter& interpreter, Unit& owner, std::string_view text)
        : Lexer(text, &interpreter.variables), in(interpreter), unit(owner) {}

    Parsed expression(Level loosest = Level::disjunction);
    Parsed factor();
    /// Something to assign to.
    Parsed target();
    /// A name, with `()` if it is an array's, that is about to get a value.
    Variable& declared_variable();
    /// After `(`: up to and including `)`.
    std::vector<Parsed> argument_list();
    /// `#` and a factor.
    Term channel();
    Parsed binary(Op op, const Parsed& left, const Parsed& right);

    Interpreter& in;
    Unit& unit;

    /// Set for an instruction's operands. An expression then stops before a register, and a label is no keyword.
    std::function<bool(std::string_view)> is_register;

    /// Every variable that was read so far, with its place in the text.
    struct Mention {
        Variable* variable;
        std::string_view text;
    };
    std::vector<Mention> mentions;
    /// Counts what makes a value depend on more than `mentions`.
    size_t impurities = 0;

protected:
    Parsed variable_reference(std::string_view name, bool declares);

private:
    Parsed primary();
    Parsed keyword_factor(std::string_view keyword);
    Parsed element(Variable& array, std::string_view name);
    Parsed indirection(char sign, const Parsed& address);
    Parsed built_in(const BuiltIn& function);
    Parsed function_call();
    bool register_follows(Location from);

    unsigned nesting_ = 0, operators_ = 0;
};

/// `array(subscripts)`.
struct Element final : Assignable {
    Element(Variable& array, std::string_view text, const std::vector<Parsed>& indexes)
        : variable(array), name(text), subscripts(indexes.begin(), indexes.end()) {}

    Datum evaluate() override {
        size_t index = find();
        return variable.array->get(index);
    }
    Place locate() override {
        size_t index = find();
        return {Place::Kind::element, nullptr, variable.array, nullptr, int64_t(index)};
    }
    /// The index into `variable.array`, which then exists.
    [[gnu::always_inline]] size_t find() {
        if (subscripts.size() != 1)
            return find_among_dimensions();
        uint64_t index = subscripts[0]().integer();
        const Array* array = variable.array.get();
        if (!array || array->extents.size() != 1 || index >= array->extents[0]) [[unlikely]]
            fail_subscript(0, int64_t(index));
        return index;
    }

    Variable& variable;
    std::string_view name;
    std::vector<Term> subscripts;

private:
    size_t find_among_dimensions();
    [[noreturn, gnu::cold]] void fail_subscript(size_t dimension, int64_t index) const;
};

} // namespace tenon::basic
