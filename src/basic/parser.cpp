#include "basic/parser.h"

#include "basic/functions.h"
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
    {"=",   Op::equal,               Level::comparison},
    {"AND", Op::bit_and,             Level::conjunction},
    {"OR",  Op::bit_or,              Level::disjunction},
    {"EOR", Op::bit_eor,             Level::disjunction},
};
// clang-format on

const BinaryOperator* peek_operator(Lexer& lexer) {
    Word word = lexer.peek_word();
    for (const BinaryOperator& row : binary_operators)
        if (word.is_keyword ? word.is(row.sign) : word.text.empty() && lexer.rest().starts_with(row.sign))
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
    VariableNode(Variable& named, std::string_view text) : variable(named), name(text) {}
    // A Term comes here only if the variable has no value.
    Datum evaluate() override { fail_undefined(variable, name); }
    Place locate() override { return {Place::Kind::variable, &variable}; }

    Variable& variable;
    std::string_view name;
};

template <Place::Kind kind>
struct Indirection final : Assignable {
    Indirection(Memory& shared, Term where) : memory(shared), address(where) {}
    Datum evaluate() override {
        if constexpr (kind == Place::Kind::byte)
            return Datum::of(int64_t{*memory.readable(address().integer(), 1)});
        else if constexpr (kind == Place::Kind::word)
            return Datum::of(int64_t{load<int32_t>(memory.readable(address().integer(), 4))});
        else
            return locate().load();
    }
    Place locate() override { return {kind, nullptr, nullptr, &memory, address().integer()}; }

    Memory& memory;
    Term address;
};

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
    if (nesting_ == 0)
        operators_ = 0;
    Counted nested(nesting_);
    Parsed left = factor();
    bool compared = false;
    while (const BinaryOperator* row = peek_operator(*this)) {
        // Comparisons do not chain, so that `IF n<2 =1` returns from a function.
        if (row->level < loosest || (compared && row->level == Level::comparison))
            break;
        if (row->op == Op::matrix_product && !(left.variable && left.variable->type == Type::array))
            break;
        if (register_follows(at + row->sign.size()))
            break;
        if (++operators_ > max_operators)
            fault_at(at, Fault::syntax, "This expression has more than {} operators", max_operators);
        at += row->sign.size();
        compared = row->level <= Level::comparison;
        left = binary(row->op, left, expression(Level(int(row->level) + 1)));
    }
    return left;
}

Parsed Parser::factor() {
    if (nesting_ > 2 * max_nesting)
        fault_at(location(), Fault::syntax, "This expression nests more than {} deep", max_nesting);
    Counted nested(nesting_);
    char sign = peek();
    if (sign == '?' || sign == '!' || sign == '$' || sign == '|') {
        ++at;
        return indirection(sign, factor());
    }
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
        return {inner, inner.calls};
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
    if (word.is_keyword && is_register) {
        std::string_view name = peek_name();
        const Variable* label = in.variables.find(name);
        Lexer after({name.data() + name.size(), end});
        bool has_argument = after.peek() == '"' || (after.accept('(') && !register_follows(after.at));
        if (label && label->is_label && !has_argument)
            word = {name, false};
    }
    if (word.text.empty())
        fail_expected(Fault::syntax, "an expression");
    if (word.is_keyword)
        return keyword_factor(word.text);
    skip(word.text);
    return variable_reference(word.text, false);
}

Parsed Parser::variable_reference(std::string_view name, bool declares) {
    bool is_array = at < end && *at == '(' && !register_follows(at + 1);
    at += is_array;
    Variable& variable = in.variables[is_array ? std::string_view(name.data(), name.size() + 1) : name];
    variable.is_declared |= declares;
    mentions.push_back({&variable, name});
    Parsed parsed;
    if (is_array && !accept(')')) {
        parsed = element(variable, name);
    } else {
        auto& node = unit.make<VariableNode>(variable, name);
        parsed = {{&variable.value, &node}, false, &variable, &node};
    }
    char sign = peek();
    if ((sign != '?' && sign != '!') || variable.element == Type::string)
        return parsed;
    ++at;
    return indirection(sign, binary(Op::add, parsed, factor()));
}

Parsed Parser::element(Variable& array, std::string_view name) {
    std::vector<Parsed> subscripts = argument_list();
    if (subscripts.size() > max_dimensions)
        fault_at(name, Fault::subscript, "An array has at most {} dimensions", max_dimensions);
    auto& node = unit.make<Element>(array, name, subscripts);
    return {Unit::term_of(node), any_calls(subscripts), nullptr, &node};
}

Parsed Parser::indirection(char sign, const Parsed& address) {
    ++impurities;
    auto make = [&]<Place::Kind kind>() -> Assignable* { return &unit.make<Indirection<kind>>(in.memory, address); };
    Assignable* node = sign == '?'   ? make.operator()<Place::Kind::byte>()
                       : sign == '!' ? make.operator()<Place::Kind::word>()
                       : sign == '|' ? make.operator()<Place::Kind::real>()
                                     : make.operator()<Place::Kind::string>();
    return {Unit::term_of(*node), address.calls, nullptr, node};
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
    if (is_keyword(name))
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

Parsed Parser::function_call() {
    Routine* routine = &in.routine("FN", routine_name());
    std::vector<Parsed> arguments = accept('(') ? argument_list() : std::vector<Parsed>();
    ++impurities;
    return {unit.term([&in = in, routine, arguments, result = Storage()]() mutable {
                return in.call_function(*routine, arguments, result);
            }),
            true};
}

Parsed Parser::keyword_factor(std::string_view keyword) {
    if (accept_keyword("FN"))
        return function_call();
    const BuiltIn* function = find_built_in(keyword);
    if (!function)
        fail_expected(Fault::syntax, "an expression");
    skip(keyword);
    // These are functions of their own: STR$~, GET$# and SUM LEN.
    for (std::string_view suffix : {"~", "#", "LEN"})
        if (peek_word().is(suffix) || rest().starts_with(suffix))
            if (const BuiltIn* variant = find_built_in(std::string(keyword).append(suffix))) {
                at += suffix == "#" ? 0 : suffix.size();
                return built_in(*variant);
            }
    return built_in(*function);
}

Parsed Parser::built_in(const BuiltIn& function) {
    using Form = BuiltIn::Form;
    Location start = location();
    std::vector<Parsed> arguments;
    if (function.form == Form::channel) {
        expect('#');
        arguments = {factor()};
    } else if (function.form == Form::factor || (function.form == Form::factor_or_list && peek() != '(')) {
        arguments = {factor()};
    } else if (function.form != Form::bare && (function.least > 0 || peek() == '(')) {
        expect('(');
        arguments = argument_list();
        if (arguments.size() < function.least || arguments.size() > function.most)
            fault_at(since(start), arguments.size() < function.least ? Fault::missing_comma : Fault::missing_bracket,
                     "{} takes {} to {} arguments, not {}", function.name, function.least, function.most,
                     arguments.size());
    }
    impurities += function.effect != BuiltIn::Effect::none;
    bool calls = function.effect == BuiltIn::Effect::runs_code || any_calls(arguments);
    return {call_built_in(in, unit, function, arguments), calls};
}

} // namespace tenon::basic
