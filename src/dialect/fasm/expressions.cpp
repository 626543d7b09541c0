#include "dialect/fasm/compiler.h"

#include "dialect/fasm/literals.h"
#include "tenon/x86.h"

namespace tenon::fasm {
namespace {

struct BinaryOperator {
    Op op = Op::end;
    unsigned priority = 0;
};

constexpr unsigned product_priority = 2;

BinaryOperator binary_operator(const Cursor& tokens) {
    switch (tokens.kind()) {
    case '+': return {Op::add, 1};
    case '-': return {Op::subtract, 1};
    case '*': return {Op::multiply, product_priority};
    case '/': return {Op::divide, product_priority};
    case Token::word: break;
    default: return {};
    }
    switch (tokens.keyword()) {
    case Keyword::mod: return {Op::remainder, 3};
    case Keyword::and_: return {Op::bit_and, 4};
    case Keyword::or_: return {Op::bit_or, 4};
    case Keyword::xor_: return {Op::bit_xor, 4};
    case Keyword::shl: return {Op::shift_left, 5};
    case Keyword::shr: return {Op::shift_right, 5};
    default: return {};
    }
}

Op prefix_operator(Keyword word) {
    switch (word) {
    case Keyword::not_: return Op::complement;
    case Keyword::bsf: return Op::lowest_bit;
    case Keyword::bsr: return Op::highest_bit;
    case Keyword::rva: return Op::rva;
    case Keyword::plt: return Op::plt;
    default: return Op::end;
    }
}

} // namespace

bool is_lone_string(Cursor tokens) { return tokens.accept(Token::string) && !binary_operator(tokens).priority; }

bool is_foreign_register(std::string_view name) {
    if (name.size() != 2 && name.size() != 3)
        return false;
    return (to_lower(name[0]) == 'z' && is_digit(name[1]) && is_digit(name.back())) ||
           equal_ignoring_case(name, "wr") || equal_ignoring_case(name, "ip0") || equal_ignoring_case(name, "ip1");
}

Code Compiler::compile(Cursor& tokens, unsigned priority) {
    Code start = steps_.size();
    binary(tokens, priority);
    return finish(start);
}

Code Compiler::finish(Code start) {
    steps_.emplace_back();
    program_.longest_code = std::max(program_.longest_code, steps_.size() - start);
    return start;
}

Code Compiler::constant(Wide value) {
    push_number(value);
    return finish(steps_.size() - 1);
}

std::optional<Wide> Compiler::take_constant(Code code) {
    if (steps_[code].op != Op::number || steps_[code + 1].op != Op::end)
        return std::nullopt;
    Wide value = steps_[code].number();
    drop(code);
    return value;
}

void Compiler::push(Op op, Location at, uint32_t index, uint8_t detail) {
    Step& step = steps_.emplace_back();
    step.op = op;
    step.detail = detail;
    step.index = index;
    step.at = at;
}

void Compiler::push_number(Wide value) {
    push(Op::number, nullptr, 0, value < 0);
    steps_.back().bits = static_cast<uint64_t>(value);
}

// An operation that fails is kept, because it is an error only if a pass reaches it.
void Compiler::push_operator(Op op, Location at, Code operands) {
    size_t count = op >= Op::add ? 2 : 1;
    bool left_is_real = steps_[operands].op == Op::real && op < Op::equal;
    if (left_is_real || (steps_.back().op == Op::real && op < Op::equal))
        fail(left_is_real ? steps_[operands].at : steps_.back().at,
             "a floating-point number cannot be part of a calculation");
    if (folding_ && steps_.size() == operands + count && steps_[operands].op == Op::number &&
        steps_.back().op == Op::number) {
        if (Wide value = steps_[operands].number(); !calculate(op, value, steps_.back().number())) {
            drop(operands);
            return push_number(value);
        }
    }
    push(op, at);
}

void Compiler::binary(Cursor& tokens, unsigned priority) {
    Code start = steps_.size();
    unary(tokens);
    for (BinaryOperator next; (next = binary_operator(tokens)).priority > priority;) {
        Location at = tokens.take().at;
        binary(tokens, next.priority);
        push_operator(next.op, at, start);
    }
}

void Compiler::unary(Cursor& tokens) {
    while (tokens.accept('+')) {
    }
    Op op = tokens.kind() == '-' ? Op::negate : prefix_operator(tokens.keyword());
    if (op == Op::end)
        return primary(tokens);

    Location at = tokens.take().at;
    NestingGuard guard(depth_, as_.options.limits, at, "operators");
    Code start = steps_.size();
    // A minus takes a whole product, wherever it stands: `12/-2*3` is `12/-(2*3)`.
    binary(tokens, op == Op::negate ? product_priority - 1 : term_priority);
    if (op == Op::negate && steps_.back().op == Op::real)
        steps_.back().detail ^= 1;
    else
        push_operator(op, at, start);
}

void Compiler::primary(Cursor& tokens) {
    if (tokens.kind() == Token::number)
        return number(tokens);
    if (tokens.kind() == Token::string) {
        const Token& string = tokens.take();
        return push_number(string_value(unquoted(string), string.text()));
    }
    if (tokens.kind() == '(') {
        NestingGuard guard(depth_, as_.options.limits, tokens.take().at, "brackets");
        binary(tokens, 0);
        tokens.expect(')', "`)`");
        return;
    }
    Keyword keyword = tokens.keyword();
    if (tokens.kind() != Token::word || (is_reserved(keyword) && keyword < Keyword::here))
        tokens.fail_expected("an expression");
    const Token& name = tokens.take();
    if (keyword >= Keyword::here) {
        push(Op::special, name.at, 0, static_cast<uint8_t>(keyword));
    } else if (Register reg = register_of(name)) {
        push(Op::reg, name.at);
        steps_.back().reg = reg;
    } else {
        push(Op::variable, name.at, variable(name));
    }
}

void Compiler::number(Cursor& tokens) {
    const Token* first = &tokens.take();
    if (std::optional<uint64_t> value = integer_literal(first->text()))
        return push_number(*value);
    if (!is_real_literal(first->text()))
        fail(first->text(), "`{}` is not a number", first->text());
    if (to_lower(first->text().back()) == 'e' && (tokens.accept('+') || tokens.accept('-'))) {
        std::string_view exponent = tokens.expect(Token::number, "an exponent").text();
        if (exponent.find_first_not_of("0123456789") < exponent.size() - (to_lower(exponent.back()) == 'f'))
            fail(exponent, "`{}` is not an exponent", exponent);
    }
    push(Op::real, first->at, text_of({first, tokens.at}).size());
}

bool Compiler::starts_expression(const Cursor& tokens) const {
    switch (tokens.kind()) {
    case Token::number:
    case Token::string:
    case '(':
    case '+':
    case '-': return true;
    case Token::word:
        return !is_reserved(tokens.keyword()) || tokens.keyword() >= Keyword::here ||
               prefix_operator(tokens.keyword()) != Op::end;
    default: return false;
    }
}

bool Compiler::starts_operand(const Cursor& tokens) const {
    const Token& before = tokens.at[-1];
    Keyword word = names_[before.name].keyword;
    bool ends = before.kind == ']' || before.kind == ')' ||
                (before.kind <= Token::string && (!is_reserved(word) || word >= Keyword::here));
    return ends && !binary_operator(tokens).priority &&
           (starts_expression(tokens) || tokens.kind() == '[' || tokens.keyword() == Keyword::size);
}

// Takes what could be part of an expression, whether or not it makes one.
void Compiler::skip_expression(Cursor& tokens) const {
    do
        tokens.take();
    while ((starts_expression(tokens) || binary_operator(tokens).priority || tokens.kind() == ')') &&
           !starts_operand(tokens));
}

VariableId Compiler::anonymous(uint32_t number, const Token& spelling) {
    if (anonymous_.size() <= number)
        anonymous_.resize(number + 1);
    if (!anonymous_[number])
        anonymous_[number] = variables_.add(spelling.name);
    return anonymous_[number];
}

VariableId Compiler::variable(const Token& token) {
    NameId id = token.name;
    Keyword keyword = names_[id].keyword;
    if (keyword == Keyword::previous_anonymous || keyword == Keyword::next_anonymous)
        return anonymous(scope.anonymous + (keyword == Keyword::next_anonymous), token);
    if (token.kind != Token::word)
        fail(token.text(), "expected a name, found `{}`", token.text());
    if (is_reserved(keyword) || keyword == Keyword::anonymous)
        fail(token.text(), "`{}` is a reserved word, so it cannot name a value", token.text());
    if (token.at[0] == '.' && scope.prefix && !token.text().starts_with("..")) {
        (text_ = names_[scope.prefix].text()) += token.text();
        id = names_.intern_copy(text_);
    } else if (Register reg = register_of(token)) {
        if (names_.family != Family::x86 || !x86::is_apx_register(reg))
            fail(token.text(), "`{}` is a register, so it cannot name a value", token.text());
        return take_from_register(token);
    }
    if (!names_[id].variable)
        names_[id].variable = variables_.add(id);
    return names_[id].variable;
}

// r16 to r31 are registers only in source that has no variable of the name, which earlier lines may have used.
VariableId Compiler::take_from_register(const Token& token) {
    Register reg = std::exchange(names_[token.name].reg, {});
    VariableId id = variable(token);
    for (Step& step : steps_)
        if (step.op == Op::reg && step.reg == reg && std::string_view(step.at, token.size) == token.text()) {
            step.op = Op::variable;
            step.reg = {};
            step.index = id;
        }
    return id;
}

VariableId Compiler::new_label(const Token& token) {
    Keyword keyword = names_[token.name].keyword;
    if (keyword == Keyword::anonymous)
        return anonymous(++scope.anonymous, token);
    if (keyword == Keyword::previous_anonymous || keyword == Keyword::next_anonymous)
        fail(token.text(), "`{}` refers to an anonymous label, which is defined with `@@:`", token.text());
    VariableId id = variable(token);
    if (token.at[0] != '.')
        scope.prefix = token.name;
    return id;
}

} // namespace tenon::fasm
