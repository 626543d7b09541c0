// The `%if` family, and the preprocessor's arithmetic.
#include "dialect/nasm/preprocessor.h"

#include <algorithm>

namespace tenon::nasm {

struct ConditionTable {
    struct Row {
        std::string_view name;
        Preprocessor::Test test;
        bool unexpanded;
    };

    using P = Preprocessor;
    static constexpr Row rows[] = {
        {"", &P::is_true},
        {"ctx", &P::is_context, true},
        {"def", &P::is_defined, true},
        {"defalias", &P::is_alias, true},
        {"empty", &P::is_empty},
        {"env", &P::is_environment},
        {"id", &P::is_identifier},
        {"idn", &P::is_identical},
        {"idni", &P::is_identical_in_any_case},
        {"macro", &P::is_macro, true},
        {"num", &P::is_number},
        {"str", &P::is_string},
        {"token", &P::is_token},
        {"usable", &P::is_usable, true},
        {"using", &P::is_in_use, true},
    };
};

namespace {

// Works out an expression of nothing but numbers, straight from its tokens. It gives up on anything else, errors
// included, and leaves that to the assembler's reader.
class Arithmetic {
public:
    explicit Arithmetic(TokenSpan tokens) : at_(tokens.data()), end_(at_ + tokens.size()) {}

    bool whole(int64_t& value) { return binary(value, 1, 0) && at_ == end_; }

private:
    static constexpr int deepest = 100;

    bool binary(int64_t& value, uint8_t lowest, int depth) {
        if (!unary(value, depth))
            return false;
        while (at_ < end_ && (*at_)->precedence >= lowest) {
            const Word* sign = at_++->word();
            int64_t right = 0;
            // A number with no tighter operator after it needs no descent.
            if (at_ < end_ && (*at_)->has_value && (at_ + 1 == end_ || at_[1]->precedence <= sign->precedence))
                right = (*at_++)->number;
            else if (!binary(right, sign->precedence + 1, depth))
                return false;
            if (!calculate(sign->op, value, right))
                return false;
        }
        return true;
    }

    bool unary(int64_t& value, int depth) {
        if (at_ == end_)
            return false;
        const Word* word = at_++->word();
        if (word->has_value) {
            value = word->number;
            return true;
        }
        char sign = word->size == 1 && depth < deepest ? word->spelling[0] : '\0';
        if (sign == '(')
            return binary(value, 1, depth + 1) && at_ < end_ && (*at_++)->spelling[0] == ')';
        if ((sign != '-' && sign != '+' && sign != '~' && sign != '!') || !unary(value, depth + 1))
            return false;
        value = sign == '-' ? wrapping_subtract(0, value) : sign == '~' ? ~value : sign == '!' ? !value : value;
        return true;
    }

    const Token *at_, *end_;
};

bool is_same_token(Token a, Token b, bool any_case) {
    if (a == b.word())
        return true;
    if (a->kind == Kind::string && b->kind == Kind::string) {
        std::string left = unquote(a->text()), right = unquote(b->text());
        return any_case ? equal_ignoring_case(left, right) : left == right;
    }
    return any_case && equal_ignoring_case(a->text(), b->text());
}

} // namespace

int64_t Preprocessor::evaluate(TokenSpan tokens) {
    if (int64_t value = 0; Arithmetic(tokens).whole(value))
        return value;
    if (tokens.empty())
        fail_expected("an expression", tokens);
    if (std::optional<int64_t> value = host_.evaluate(output(tokens)))
        return *value;
    throw Reported();
}

int64_t Preprocessor::evaluate_expanding(TokenSpan tokens) {
    operands_.assign(tokens.begin(), tokens.end());
    expand(operands_);
    return evaluate(operands_);
}

void Preprocessor::run_conditional(Line* line) {
    open_conditionals_.push_back(line);
    try {
        while (line->role != Role::endif) {
            if (line->role == Role::else_)
                return check_bare_else(*line);
            if (branch_is_taken(*line))
                return;
            line = next_branch(line);
        }
    } catch (Error& error) {
        error.span = error.span.begin ? error.span : here();
        skip_other_branches(line);
        throw;
    } catch (Reported&) {
        skip_other_branches(line);
        throw;
    }
    open_conditionals_.pop_back();
}

void Preprocessor::check_bare_else(const Line& line) {
    std::string_view rest = trim(std::string_view(line.text, line.size).substr(std::size("%else") - 1));
    if (!rest.empty() && rest[0] != ';')
        host_.report({rest, "what follows `%else` is ignored", "`%elif` takes a condition"}, Warning::trailing);
}

// `line` ends the branch that was taken.
void Preprocessor::skip_other_branches(Line* line) {
    if (open_conditionals_.empty())
        fail({}, "there is no `%if` before this");
    while (line->role != Role::endif) {
        bool after_else = line->role == Role::else_;
        line = next_branch(line);
        if (after_else && line->role != Role::endif)
            host_.report({line->text, "this branch comes after `%else`, so it is never taken"},
                         line->role == Role::elif ? Warning::else_elif : Warning::else_else);
    }
    open_conditionals_.pop_back();
}

// Moves past the `%elif`, `%else` or `%endif` that follows the branch which `line` starts, and gives it.
Line* Preprocessor::next_branch(Line* line) {
    Frame* frame = &frames_.back();
    if (line->skip && line->skip < frame->end - line) [[likely]] {
        frame->next = line + line->skip + 1;
        return line + line->skip;
    }
    // A macro may leave a conditional open, for its caller to close.
    for (size_t depth = 0;; frame = &frames_.back()) {
        if (frame->next == frame->end) {
            if (frame->kind == FrameKind::file)
                throw FatalError{{open_conditionals_.back()->text, "this `%if` has no `%endif`"}};
            end_frame();
            continue;
        }
        Line* next = frame->next++;
        if (!depth && next->role >= Role::elif && next->role <= Role::endif)
            return next;
        depth += (next->role == Role::if_) - (next->role == Role::endif);
    }
}

std::vector<std::string_view> Preprocessor::condition_names() {
    std::vector<std::string_view> names;
    for (const auto& row : ConditionTable::rows)
        names.push_back(row.name);
    return names;
}

// The number is twice the row, plus one for the negative form, plus two so that it is never 0.
std::optional<int64_t> Preprocessor::condition_named(std::string_view name) {
    for (size_t negated = 0; negated <= size_t{name.starts_with('n')}; ++negated)
        for (const auto& row : ConditionTable::rows)
            if (row.name == name.substr(negated))
                return 2 * (&row - ConditionTable::rows) + negated + 2;
    return std::nullopt;
}

bool Preprocessor::test(int64_t condition, Tokens& operands) {
    const auto& row = ConditionTable::rows[condition / 2 - 1];
    if (!row.unexpanded)
        expand(operands);
    return (this->*row.test)(operands) != (condition & 1);
}

bool Preprocessor::branch_is_taken(Line& line) {
    load_tokens(line);
    Word* directive = tokens_[0]->family;
    if (!directive->number) {
        std::optional<int64_t> condition = condition_named(directive->text().substr(line.role == Role::if_ ? 3 : 5));
        if (!condition)
            fail({}, "there is no conditional `{}`", tokens_[0]->text());
        directive->number = *condition;
    }
    tokens_.erase(tokens_.begin());
    return test(directive->number, tokens_);
}

bool Preprocessor::is_true(Tokens& operands) { return evaluate(operands) != 0; }

bool Preprocessor::is_context(Tokens& operands) {
    const Word* name = contexts_.empty() ? nullptr : contexts_.back().name;
    return name && std::any_of(operands.begin(), operands.end(), [&](Token t) { return t->family == name->family; });
}

bool Preprocessor::has_definition(TokenSpan operands, bool alias) {
    bool found = false;
    while (!operands.empty()) {
        Word* name = alias ? take_name(operands) : follow_aliases(take_name(operands));
        for (const Definition* definition = name->family->definitions; definition; definition = definition->next)
            found |= definition->answers_to(name) && definition->is_alias == alias;
    }
    return found;
}

bool Preprocessor::is_empty(Tokens& operands) { return operands.empty(); }

bool Preprocessor::is_environment(Tokens& operands) {
    bool found = false;
    for (Token token : operands) {
        std::string_view name = token->text().substr(token->kind == Kind::environment ? 2 : 0);
        if (token->kind != Kind::environment && token->kind != Kind::identifier && token->kind != Kind::string)
            fail_expected("the name of an environment variable", {&token, 1});
        found |= sources_.variable(is_quote(name[0]) ? unquote(name) : std::string(name), here()) != nullptr;
    }
    return found;
}

bool Preprocessor::is_identifier(Tokens& operands) {
    return !operands.empty() && operands[0]->kind == Kind::identifier;
}

bool Preprocessor::are_identical(Tokens& operands, bool any_case) {
    auto comma = std::find(operands.begin(), operands.end(), words_.comma);
    if (comma == operands.end())
        fail({}, "expected two pieces of text to compare, with a comma between them");
    return std::equal(operands.begin(), comma, comma + 1, operands.end(),
                      [&](Token a, Token b) { return is_same_token(a, b, any_case); });
}

bool Preprocessor::is_number(Tokens& operands) {
    for (Token token : operands)
        if (token->op != Op::add && token->op != Op::subtract)
            return token->kind == Kind::number;
    return false;
}

bool Preprocessor::is_string(Tokens& operands) { return !operands.empty() && operands[0]->kind == Kind::string; }

bool Preprocessor::is_token(Tokens& operands) { return operands.size() == 1; }

bool Preprocessor::is_usable(Tokens& operands) { return !macro_package(package_name(operands)).empty(); }

bool Preprocessor::is_in_use(Tokens& operands) {
    return is_usable(operands) && has_definition(std::array{Token(package_mark(package_name(operands)))}, false);
}

} // namespace tenon::nasm
