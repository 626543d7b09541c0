// Compiles expressions.
#pragma once

#include "basic/language/arithmetic.h"
#include "basic/language/interpreter.h"
#include "basic/language/lexer.h"
#include "basic/language/spellings.h"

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
    std::vector<Parsed> subscript_list();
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
    /// The routine that a call means: a named one, or the one that a pointer in brackets leads to.
    struct Callee {
        Routine* named;
        std::function<const Routine&()> pointed;
    };

    Parsed variable_reference(std::string_view name, bool declares);
    void mention(Variable& variable, std::string_view name, bool declares);
    void note_read(Variable& variable) const { variable.last_reader = number_; }
    bool is_read(const Variable& variable) const { return variable.last_reader == number_; }
    Callee callee(std::string_view keyword);
    /// With their brackets, if there are any.
    std::vector<Parsed> routine_arguments(const Routine* routine);
    /// An abbreviation such as `M.` includes the bracket.
    void open_arguments(Word function) { function.is_abbreviation() ? void(accept('(')) : expect('('); }

    /// An argument that is one word, which a RETURN parameter would give a value.
    struct NamedArgument {
        const Routine* routine;
        size_t index;
        std::string_view name;
    };
    std::vector<NamedArgument> named_arguments_;
    /// As on the BBC, it exists by the time that its new value is worked out, so `n=n+1` can start from 0.
    const Variable* assigned_ = nullptr;
    Spellings spellings_;
    /// The DEF whose body the statement is in.
    Location routine_ = nullptr;
    /// Where a FOR's first value starts, TO is not a part of `GET$#`.
    bool awaits_to_ = false;

private:
    Parsed primary();
    Parsed keyword_factor(Word word);
    bool is_function_here(Word word);
    Parsed structure_path(std::string_view name, bool declares);
    Parsed address_of();
    Parsed data_pointer();
    Parsed element(Variable& array, std::string_view name);
    Parsed indirection(Cell cell, const Parsed& address);
    Parsed built_in(const BuiltIn* function, Word word);
    Parsed function_call();
    Parsed procedure_reference();
    bool register_follows(Location from);

    size_t number_ = ++in.variables.readers;
    unsigned nesting_ = 0, operators_ = 0;
    Location expression_start_ = nullptr;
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
