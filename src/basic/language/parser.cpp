#include "basic/language/parser.h"

#include "basic/language/functions.h"
#include "basic/language/structures.h"
#include "basic/language/system_variables.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::basic {
namespace {

using Level = Parser::Level;

struct BinaryOperator {
    std::string_view sign;
    Op op;
    Level level;
};

// A sign comes before those that it starts with.
// clang-format off
constexpr BinaryOperator binary_operators[] = {
    {"^",   Op::power,               Level::power},
    {"*",   Op::multiply,            Level::product},
    {"/",   Op::divide,              Level::product},
    {".",   Op::matrix_product,      Level::product},
    {"DIV", Op::quotient,            Level::product},
    {"MOD", Op::remainder,           Level::product},
    {"+",   Op::add,                 Level::sum},
    {"-",   Op::subtract,            Level::sum},
    {"<<",  Op::shift_left,          Level::shift},
    {">>>", Op::shift_right_logical, Level::shift},
    {">>",  Op::shift_right,         Level::shift},
    {"<>",  Op::not_equal,           Level::comparison},
    {"<=",  Op::less_equal,          Level::comparison},
    {">=",  Op::greater_equal,       Level::comparison},
    {"<",   Op::less,                Level::comparison},
    {">",   Op::greater,             Level::comparison},
    {"==",  Op::equal,               Level::comparison},
    {"=",   Op::equal,               Level::comparison},
    {"AND", Op::bit_and,             Level::conjunction},
    {"OR",  Op::bit_or,              Level::disjunction},
    {"EOR", Op::bit_eor,             Level::disjunction},
};
// clang-format on

const BinaryOperator* peek_operator(Lexer& lexer) {
    Word word = lexer.peek_word();
    for (const BinaryOperator& row : binary_operators)
        if (word.is_keyword() ? word.is(row.sign) : word.text.empty() && lexer.rest().starts_with(row.sign))
            return &row;
    return nullptr;
}

bool any_calls(std::span<const Parsed> terms) {
    return std::any_of(terms.begin(), terms.end(), [](const Parsed& term) { return term.calls; });
}

// For a right operand that runs code, which could change the string or array on the left.
[[gnu::noinline]] Datum combine_held(Op op, Datum left, const Term& right, Storage& result) {
    Held held(left);
    return combine(op, held.get(), right(), result);
}

class Counted {
public:
    explicit Counted(unsigned& count) : count_(++count) {}
    ~Counted() { --count_; }

private:
    unsigned& count_;
};

struct VariableNode final : Assignable {
    VariableNode(Variable& named, std::string_view text, bool is_target)
        : variable(named), name(text), is_being_assigned(is_target) {}
    // A Term comes here only if the variable has no value.
    Datum evaluate() override {
        if (variable.labelled_line)
            return Datum::of(int64_t{variable.labelled_line});
        if (std::optional<int64_t> bound = memory_bound(name))
            return Datum::of(*bound);
        if (!is_being_assigned)
            fail_undefined(variable, name);
        return Datum::zero(variable.type);
    }
    Place locate() override { return {Place::Kind::variable, &variable}; }

    Variable& variable;
    std::string_view name;
    bool is_being_assigned;
};

template <Place::Kind kind>
struct Indirection final : Assignable {
    Indirection(Memory& shared, Term where) : memory(shared), address(where) {}
    Datum evaluate() override {
        if constexpr (kind == Place::Kind::byte)
            return Datum::of(int64_t{memory.read<uint8_t>(address().integer())});
        else if constexpr (kind == Place::Kind::word)
            return Datum::of(int64_t{memory.read<int32_t>(address().integer())});
        else
            return locate().load();
    }
    Place locate() override { return {kind, nullptr, nullptr, &memory, address().integer()}; }

    Memory& memory;
    Term address;
};

/// As the argument for a RETURN parameter, a routine is not called: it stands for the word that points to it.
struct RoutineNode final : Assignable {
    RoutineNode(Interpreter& interpreter, Routine& named, std::vector<Parsed> given)
        : in(interpreter), routine(named), arguments(std::move(given)) {}
    Datum evaluate() override { return in.call_function(routine, arguments, result); }
    Place locate() override {
        if (!arguments.empty())
            fault(Fault::arguments, "The result of {} cannot be given a value", routine.name);
        return Place::at(in.memory, Cell::word, in.pointers.address_of(routine));
    }

    Interpreter& in;
    Routine& routine;
    std::vector<Parsed> arguments;
    Storage result;
};

struct IndirectionSign {
    std::string_view sign;
    Cell cell;
};

constexpr IndirectionSign indirection_signs[] = {{"?", Cell::byte}, {"!", Cell::word},      {"]", Cell::quad},
                                                 {"|", Cell::real}, {"$$", Cell::c_string}, {"$", Cell::line}};

} // namespace

size_t Element::find_among_dimensions() {
    uint64_t indexes[max_dimensions];
    for (size_t i = 0; i < subscripts.size(); ++i)
        indexes[i] = subscripts[i]().integer();
    const Array* array = variable.array.get();
    if (!array || array->extents.size() != subscripts.size()) [[unlikely]]
        fail_subscript(0, 0);
    size_t index = 0;
    for (size_t i = 0; i < subscripts.size(); ++i) {
        if (indexes[i] >= array->extents[i]) [[unlikely]]
            fail_subscript(i, int64_t(indexes[i]));
        index = index * array->extents[i] + indexes[i];
    }
    return index;
}

void Element::fail_subscript(size_t dimension, int64_t index) const {
    if (!variable.array)
        fail_undefined(variable, name);
    const std::vector<size_t>& extents = variable.array->extents;
    if (extents.size() != subscripts.size())
        fault_at(name, Fault::subscript, "Subscripts: `{})` takes {}, not {}", variable.name, extents.size(),
                 subscripts.size());
    fault_at(name, Fault::subscript, "Subscript {} of `{})` is not between 0 and {}", index, variable.name,
             extents[dimension] - 1);
}

Parsed Parser::binary(Op op, const Parsed& left, const Parsed& right) {
    Term a = left, b = right;
    if ((op == Op::equal || op == Op::not_equal) && (left.is_word || right.is_word))
        return {unit.term([a, b, word_is_left = left.is_word, wanted = op == Op::equal] {
                    Datum first = a(), second = b();
                    return Datum::truth((word_is_left ? equals_word(first.integer(), second)
                                                      : equals_word(second.integer(), first)) == wanted);
                }),
                left.calls || right.calls};
    Storage* result = &unit.make<Storage>();
    Term term = with_operator(op, [&]<Op known>() {
        if (!right.calls)
            return unit.term([a, b, result] {
                Datum first = a();
                return combine<known>(first, b(), *result);
            });
        return unit.term([a, b, result] {
            Datum first = a();
            if (first.is_number()) [[likely]]
                return combine<known>(first, b(), *result);
            return combine_held(known, first, b, *result);
        });
    });
    return {term, left.calls || right.calls};
}

bool Parser::register_follows(Location from) {
    if (!is_register)
        return false;
    Lexer ahead({from, end});
    return is_register(ahead.peek_name());
}

Parsed Parser::expression(Level loosest) {
    if (nesting_ == 0) {
        operators_ = 0;
        expression_start_ = location();
    }
    Counted nested(nesting_);
    Location start = location();
    Parsed left = factor();
    bool compared = false;
    while (const BinaryOperator* row = peek_operator(*this)) {
        // Comparisons do not chain, so that `IF n<2 =1` returns from a function.
        if (row->level < loosest || (compared && row->level == Level::comparison))
            break;
        if (row->op == Op::matrix_product && !(left.assignable && since(start).ends_with("()")))
            break;
        size_t size = peek_word().is_keyword() ? peek_word().text.size() : row->sign.size();
        if (register_follows(at + size))
            break;
        if (++operators_ > max_operators)
            fault_at(at, Fault::syntax, "This expression has more than {} operators", max_operators);
        at += size;
        compared = row->level <= Level::comparison;
        left = binary(row->op, left, expression(Level(int(row->level) + 1)));
    }
    return left;
}

Parsed Parser::factor() {
    if (nesting_ > 2 * max_nesting)
        fault_at(location(), Fault::syntax, "This expression nests more than {} deep", max_nesting);
    Counted nested(nesting_);
    for (auto [sign, cell] : indirection_signs)
        if (peek() == sign[0] && !(is_register && cell == Cell::quad) && accept(sign))
            return indirection(cell, factor());
    if (accept('^'))
        return address_of();
    if (accept('+')) {
        Parsed operand = factor();
        return {operand, operand.calls};
    }
    if (!accept('-'))
        return primary();
    Parsed operand = factor();
    if (operand.is_constant() && operand.cell->is_number())
        return {unit.constant(combine_numbers<Op::subtract>(Datum::zero(Type::integer), *operand.cell))};
    return binary(Op::subtract, {unit.constant(Datum::zero(Type::integer))}, operand);
}

Parsed Parser::primary() {
    if (accept('(')) {
        Parsed inner = expression();
        expect(')');
        return {inner, inner.calls, nullptr, nullptr, inner.is_word};
    }
    char first = peek();
    if (first == '"')
        return {unit.constant(Datum::of(quoted_string()))};
    if (is_register && (accept("0x") || accept("0X") || accept("0b") || accept("0B")))
        return {unit.constant(digits_in_base(to_lower(at[-1]) == 'x' ? 4 : 1))};
    if (is_digit(first) || first == '&' || first == '%' || (first == '.' && end - at > 1 && is_digit(at[1])))
        return {unit.constant(number())};
    if (is_register && accept('.')) {
        std::string_view label = peek_name();
        return variable_reference(label.empty() ? "P%" : (skip(label), label), false);
    }
    Word word = peek_word();
    if (is_register) {
        // A label may be spelt like a function.
        std::string_view name = peek_name();
        const Variable* label = in.variables.find(name);
        Lexer after({name.data() + name.size(), end});
        bool has_argument = after.peek() == '"' || (after.accept('(') && !register_follows(after.at));
        if (label && label->is_label && (word.is_keyword() || is_keyword(name)))
            word = has_argument ? Word{name, name} : Word{name};
    }
    if (word.is_keyword() && is_function_here(word))
        return keyword_factor(word);
    // A keyword that has no place here is a name, unless it is all of a word in capitals.
    std::string_view name = word.is_keyword() ? peek_name() : word.text;
    if (name.empty() || (word.is_keyword() && is_keyword(name) && (is_upper_case(name) || word.is("THEN"))))
        fail_expected(Fault::syntax, "an expression");
    skip(name);
    if (name.starts_with('@') && name != "@%")
        return {unit.constant(Datum::of(system_variable(name, in.program())))};
    return variable_reference(name, false);
}

bool Parser::is_function_here(Word word) {
    const BuiltIn* function = find_built_in(word.keyword);
    if (!function)
        return word.is_any({"FN", "PROC"});
    // A block's label may be spelt like a function that has no argument here.
    const Variable* label = in.variables.find(word.text);
    if (Lexer after({word.text.data() + word.text.size(), end});
        label && label->is_label && function->form != BuiltIn::Form::bare && function->least > 0 &&
        (after.at_statement_end() || after.peek() == ',' || after.peek() == ')'))
        return false;
    std::string_view joined = word.is_abbreviation() ? "" : peek_name().substr(word.text.size());
    if (function->form == BuiltIn::Form::factor || function->form == BuiltIn::Form::factor_or_list)
        return operand_is_joined_to(word);
    return joined.empty() || Lexer(joined).peek_word().is_keyword();
}

void Parser::mention(Variable& variable, std::string_view name, bool declares) {
    if (declares)
        in.variables.declare(variable);
    else
        note_read(variable);
    mentions.push_back({&variable, name});
    spellings_.uses.push_back({&variable, name, declares, nesting_ ? expression_start_ : nullptr, routine_});
}

Parsed Parser::variable_reference(std::string_view name, bool declares) {
    Parsed parsed;
    bool is_number = true;
    const Variable* structure =
        member_follows(at) || (at < end && *at == '{') ? in.variables.find(std::string(name) + '{') : nullptr;
    if (is_register ? structure && structure->is_declared : member_follows(at) || (at < end && *at == '{')) {
        parsed = structure_path(name, declares);
    } else {
        bool is_array = at < end && *at == '(' && !register_follows(at + 1);
        at += is_array;
        Variable& variable = in.variables[is_array ? std::string_view(name.data(), name.size() + 1) : name];
        bool is_element = is_array && !accept(')');
        mention(variable, name, declares && !is_element);
        if (is_element) {
            parsed = element(variable, name);
        } else {
            auto& node = unit.make<VariableNode>(variable, name, &variable == assigned_);
            parsed = {{&variable.value, &node}, false, &variable, &node};
        }
        is_number = variable.element != Type::string;
    }
    char sign = peek();
    if ((sign != '?' && sign != '!') || !is_number)
        return parsed;
    ++at;
    if (parsed.variable)
        note_read(*parsed.variable);
    return indirection(sign == '?' ? Cell::byte : Cell::word, binary(Op::add, parsed, factor()));
}

Parsed Parser::element(Variable& array, std::string_view name) {
    std::vector<Parsed> subscripts = subscript_list();
    auto& node = unit.make<Element>(array, name, subscripts);
    return {Unit::term_of(node), any_calls(subscripts), nullptr, &node};
}

Parsed Parser::indirection(Cell cell, const Parsed& address) {
    ++impurities;
    Assignable* node = nullptr;
    auto make = [&]<Cell... known>() {
        ((cell == known && (node = &unit.make<Indirection<known>>(in.memory, address))), ...);
    };
    make.operator()<Cell::byte, Cell::word, Cell::quad, Cell::real, Cell::line, Cell::c_string>();
    return {Unit::term_of(*node), address.calls, nullptr, node, cell == Cell::word};
}

Parsed Parser::address_of() {
    ++impurities;
    Parsed of = peek_word().is_any({"FN", "PROC"}) ? factor() : target();
    if (!of.assignable)
        fault(Fault::syntax, "Only a variable or a routine has an address");
    return {unit.term([&pointers = in.pointers, node = of.assignable] {
                return Datum::of(pointers.address_of(node->locate()));
            }),
            of.calls};
}

// `PTR(a$)` and `PTR(s{})`.
Parsed Parser::data_pointer() {
    ++impurities;
    expect('(');
    Parsed of = factor();
    expect(')');
    if (as_structure(of))
        return {of, of.calls};
    if (!of.variable || of.variable->type != Type::string)
        fault(Fault::type_mismatch, "Type mismatch: PTR takes a channel, a string variable or a structure");
    return {unit.term(
        [&pointers = in.pointers, string = of.variable] { return Datum::of(pointers.address_of_text(*string)); })};
}

std::vector<Parsed> Parser::subscript_list() {
    Location start = location();
    std::vector<Parsed> subscripts = argument_list();
    if (subscripts.size() > max_dimensions)
        fault_at(since(start), Fault::subscript, "An array has at most {} dimensions", max_dimensions);
    return subscripts;
}

std::vector<Parsed> Parser::argument_list() {
    std::vector<Parsed> arguments;
    do
        arguments.push_back(expression());
    while (accept(','));
    expect(')');
    return arguments;
}

Term Parser::channel() {
    expect('#');
    return factor();
}

Parsed Parser::target() {
    Location start = location();
    std::string_view name = peek_name();
    if (is_keyword(name) && is_upper_case(name))
        fail_expected(Fault::syntax, "a variable");
    Parsed parsed = name.empty() ? factor() : (skip(name), variable_reference(name, true));
    if (!parsed.assignable)
        fault_at(since(start), Fault::syntax, "Expected a variable, found `{}`", since(start));
    if (parsed.variable)
        unit.ahead.push_back({AheadStep::Kind::change, false, nullptr, parsed.variable});
    return parsed;
}

Variable& Parser::declared_variable() {
    Location start = location();
    Variable* variable = target().variable;
    if (!variable)
        fault_at(since(start), Fault::syntax, "Expected a name, found `{}`", since(start));
    return *variable;
}

Parser::Callee Parser::callee(std::string_view keyword) {
    if (!accept('('))
        return {&in.routine(keyword, routine_name()), {}};
    // A real variable can hold the word too, so `^name` does not go through memory.
    Location start = location();
    bool names_variable = accept('^') && !peek_word().is_keyword();
    at = names_variable ? at : start;
    Term word = names_variable ? factor() : indirection(Cell::word, expression());
    expect(')');
    return {nullptr,
            [&in = in, keyword, word]() -> const Routine& { return in.routine_at(keyword, word().integer()); }};
}

std::vector<Parsed> Parser::routine_arguments(const Routine* routine) {
    std::vector<Parsed> arguments;
    if (!accept('(') || accept(')'))
        return arguments;
    do {
        std::string_view name = peek_name();
        char next = Lexer({name.data() + name.size(), end}).peek();
        bool is_routine = peek_word().is_any({"FN", "PROC"});
        if (routine && !name.empty() && (next == ',' || next == ')') && !is_routine &&
            !(is_keyword(name) && is_upper_case(name)))
            named_arguments_.push_back({routine, arguments.size(), name});
        arguments.push_back(taken_whole(expression()));
    } while (accept(','));
    expect(')');
    return arguments;
}

Parsed Parser::function_call() {
    ++impurities;
    Callee function = callee("FN");
    if (!function.named)
        return {unit.term([&in = in, find = function.pointed, arguments = routine_arguments(nullptr),
                           result = Storage()]() mutable { return in.call_function(find(), arguments, result); }),
                true};
    auto& node = unit.make<RoutineNode>(in, *function.named, routine_arguments(function.named));
    return {Unit::term_of(node), true, nullptr, &node};
}

Parsed Parser::procedure_reference() {
    Routine& procedure = in.routine("PROC", routine_name());
    auto& node = unit.make<RoutineNode>(in, procedure, routine_arguments(nullptr));
    return {unit.term([&procedure]() -> Datum {
                fault(Fault::syntax, "{} is a procedure, so it has no value", procedure.name);
            }),
            true, nullptr, &node};
}

Parsed Parser::keyword_factor(Word word) {
    skip(word.text);
    if (word.is("FN"))
        return function_call();
    if (word.is("PROC"))
        return procedure_reference();
    if (word.is("PTR") && peek() == '(')
        return data_pointer();
    // These are functions of their own: STR$~, GET$# and SUM LEN.
    for (std::string_view suffix : {"~", "#", "LEN"})
        if (peek_word().is(suffix) || (suffix.size() == 1 && rest().starts_with(suffix)))
            if (const BuiltIn* variant = find_built_in(std::string(word.keyword).append(suffix))) {
                at += suffix == "#" ? 0 : suffix.size();
                return built_in(variant, word);
            }
    return built_in(find_built_in(word.keyword), word);
}

Parsed Parser::built_in(const BuiltIn* function, Word word) {
    using Form = BuiltIn::Form;
    Location start = location();
    std::vector<Parsed> arguments;
    if (function->form == Form::channel) {
        expect('#');
        arguments = {factor()};
        if (bool is_count = word.is("GET$") && accept_unreserved("BY");
            is_count || (word.is("GET$") && !awaits_to_ && accept_keyword("TO"))) {
            function = find_built_in(is_count ? "GET$#BY" : "GET$#TO");
            arguments.push_back(factor());
        }
    } else if (function->form == Form::factor || (function->form == Form::factor_or_list && peek() != '(')) {
        arguments = {factor()};
    } else if (function->form != Form::bare && (function->least > 0 || peek() == '(')) {
        open_arguments(word);
        arguments = argument_list();
        if (arguments.size() < function->least || arguments.size() > function->most)
            fault_at(since(start), arguments.size() < function->least ? Fault::missing_comma : Fault::missing_bracket,
                     "{} takes {} to {} arguments, not {}", function->name, function->least, function->most,
                     arguments.size());
        if (word.is("DIM"))
            arguments[0] = taken_whole(arguments[0]);
    }
    impurities += function->effect != BuiltIn::Effect::none;
    bool calls = function->effect == BuiltIn::Effect::runs_code || any_calls(arguments);
    return {call_built_in(in, unit, *function, arguments), calls};
}

} // namespace tenon::basic
