// A compiled program. Text is read once, into closures that point straight at their variables, their operands and the
// statement that comes next, so that running it looks nothing up.
#pragma once

#include "basic/language/memory.h"
#include "support/arena.h"

#include <optional>

namespace tenon::basic {

struct Block;

/// Somewhere that a value can be stored.
struct Place {
    using Kind = Cell;

    /// A string is a view, of the place itself.
    Datum load() const;
    void store(Datum value) const;
    bool holds_string() const;
    static Place at(Memory& memory, Cell cell, int64_t address) { return {cell, nullptr, nullptr, &memory, address}; }

    Kind kind = Kind::variable;
    Variable* variable = nullptr;
    std::shared_ptr<Array> array = {};
    Memory* memory = nullptr;
    /// The element's index, or the address.
    int64_t offset = 0;
};

[[noreturn, gnu::cold]] void fail_undefined(const Variable& variable, Span span = {});

struct Expression {
    virtual ~Expression() = default;
    virtual Datum evaluate() = 0;
};

/// An expression that can also be assigned to.
struct Assignable : Expression {
    virtual Place locate() = 0;
};

/// An expression as its user holds it. A constant or a defined variable is read from `cell`, without a call.
struct Term {
    [[gnu::always_inline]] Datum operator()() const {
        if (cell->is_defined())
            return *cell;
        return node->evaluate();
    }
    bool is_constant() const { return !node; }
    explicit operator bool() const { return cell != nullptr; }

    const Datum* cell = nullptr;
    Expression* node = nullptr;
};

/// A Term, and what the compiler knows about it.
struct Parsed : Term {
    /// It calls FN, EVAL or USR, which may change any string or array.
    bool calls = false;
    /// If it is just a variable.
    Variable* variable = nullptr;
    Assignable* assignable = nullptr;
    /// It is a `!` word, which `=` compares in 32 bits.
    bool is_word = false;
};

/// As it is, this only marks a position. Linking then makes every `next` skip such marks.
struct Statement : Site {
    virtual ~Statement() = default;
    /// Gives the statement to run next, or null when a function has its result.
    virtual Statement* run() { return next; }

    Statement* next = nullptr;
    bool is_mark = true;
};

struct Routine {
    struct Parameter {
        Variable* variable;
        bool by_return;
    };

    std::string name;
    std::vector<Parameter> parameters;
    /// Null until a DEF is compiled.
    Statement* body = nullptr;
    /// Every parameter is a number, passed by value.
    bool is_plain = true;
    /// Instead of a body: what is wrong with the DEF.
    std::shared_ptr<BasicError> error = {};
    /// Of a word that holds this address, once the program has asked for it.
    int64_t address = 0;
};

struct DataItem {
    uint32_t line;
    std::string_view text;
};

/// What matters to assembling ahead, in the order of the text.
struct AheadStep {
    enum class Kind : uint8_t { block, dim, set_cursor, change };

    Kind kind;
    /// Not conditional, and in no loop.
    bool is_certain = false;
    Block* block = nullptr;
    /// What a `dim` or a `change` sets.
    Variable* variable = nullptr;
    /// The size or the address, if it depends on nothing but `uses`.
    Term value = {};
    std::vector<Variable*> uses = {};
    /// Where a `dim` leaves its area for the statement to take.
    std::optional<int64_t>* reserved = nullptr;
};

/// Owns what was compiled from one program, command or EVAL.
class Unit {
public:
    template <typename T, typename... Arguments>
    T& make(Arguments&&... arguments) {
        T* made = new T(std::forward<Arguments>(arguments)...);
        own(made, [](void* owned) { delete static_cast<T*>(owned); });
        return *made;
    }

    template <typename Function>
    Term term(Function function) {
        struct Closure final : Expression {
            explicit Closure(Function&& body) : function(std::move(body)) {}
            Datum evaluate() override { return function(); }
            Function function;
        };
        return term_of(adopt(new Closure(std::move(function))));
    }
    Term constant(Datum value);
    static Term term_of(Expression& node);

    /// A node is deleted through its base, so no closure needs a deleter of its own.
    Expression& adopt(Expression* node);
    Statement& adopt(Statement* statement);

    std::optional<size_t> find_line(int64_t number) const;

    std::deque<Line> lines;
    /// A mark for each of `lines`, and one for the end.
    std::vector<Statement*> line_marks;
    /// Where the text of a line starts with a number, that is the one that GOTO means. Gives the index in `lines`.
    std::map<int64_t, size_t> numeric_labels;
    /// The same for the values of labels in brackets.
    std::map<int64_t, size_t> labelled_lines;
    std::vector<DataItem> data;
    std::vector<Block*> blocks;
    /// For a label within one DEF, or with 0 outside all: the first of `blocks` that sets it.
    std::map<std::pair<unsigned, const Variable*>, size_t> first_setters;
    std::vector<AheadStep> ahead;
    bool reserves_areas = false;
    Arena arena;
    /// The first block that could not be read.
    std::optional<BasicError> block_error;

private:
    void own(void* object, void (*deleter)(void*));

    std::vector<std::unique_ptr<void, void (*)(void*)>> owned_;
};

} // namespace tenon::basic
