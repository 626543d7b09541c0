// The words and expressions of linker scripts.
#include "link/script/lexer.h"

#include "support/text.h"

#include <algorithm>

namespace tenon::linker {
namespace {

using Op = Expression::Op;

struct BinaryOperator {
    std::string_view text;
    int precedence;
    Op op;
};
// Longer spellings come before their prefixes.
constexpr BinaryOperator binary_operators[] = {
    {"||", 1, Op::logical_or}, {"&&", 2, Op::logical_and}, {"==", 6, Op::equal},      {"!=", 6, Op::not_equal},
    {"<<", 8, Op::shift_left}, {">>", 8, Op::shift_right}, {"<=", 7, Op::less_equal}, {">=", 7, Op::greater_equal},
    {"|", 3, Op::bit_or},      {"^", 4, Op::bit_xor},      {"&", 5, Op::bit_and},     {"<", 7, Op::less},
    {">", 7, Op::greater},     {"+", 9, Op::add},          {"-", 9, Op::subtract},    {"*", 10, Op::multiply},
    {"/", 10, Op::divide},     {"%", 10, Op::remainder},
};

// In `arguments`, `e` is an expression and `n` is a name. A `?` makes the rest optional.
struct Function {
    std::string_view name, arguments;
    Op op;
};
constexpr Function functions[] = {
    {"ABSOLUTE", "e", Op::absolute},
    {"ADDR", "n", Op::address_of},
    {"ALIGN", "e?e", Op::align},
    {"ALIGNOF", "n", Op::align_of},
    {"ASSERT", "en", Op::assertion},
    {"BLOCK", "e", Op::align_dot},
    {"CONSTANT", "n", Op::page_size},
    {"DATA_SEGMENT_ALIGN", "ee", Op::data_segment_align},
    {"DATA_SEGMENT_END", "e", Op::data_segment_end},
    {"DATA_SEGMENT_RELRO_END", "ee", Op::data_segment_relro_end},
    {"DEFINED", "n", Op::defined},
    {"LENGTH", "n", Op::length},
    {"LOADADDR", "n", Op::load_address_of},
    {"LOG2CEIL", "e", Op::log2_ceil},
    {"MAX", "ee", Op::max},
    {"MIN", "ee", Op::min},
    {"NEXT", "e", Op::align_dot},
    {"ORIGIN", "n", Op::origin},
    {"SEGMENT_START", "ne", Op::segment_start},
    {"SIZEOF", "n", Op::size_of},
};

constexpr uint32_t deepest_expression = 5000;

uint64_t parse_script_number(std::string_view text) {
    std::string_view digits = text;
    uint64_t scale = to_lower(text.back()) == 'k' ? 1 << 10 : to_lower(text.back()) == 'm' ? 1 << 20 : 1;
    digits.remove_suffix(scale != 1);
    unsigned base = digits.starts_with('0') ? 8 : 10;
    if (digits[0] == '$' || (digits.size() > 2 && digits[0] == '0' && to_lower(digits[1]) == 'x')) {
        base = 16;
        digits.remove_prefix(digits[0] == '$' ? 1 : 2);
    } else if (size_t suffix = std::string_view("hxobd").find(to_lower(digits.back())); suffix != text.npos) {
        base = std::array{16, 16, 8, 2, 10}[suffix];
        digits.remove_suffix(1);
    }
    uint64_t value = 0;
    for (char c : digits) {
        if (digit_value(c) >= base)
            fail(text, "`{}` is not a number", text);
        if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit_value(c), &value))
            fail(text, "`{}` does not fit in 64 bits", text);
    }
    if (__builtin_mul_overflow(value, scale, &value))
        fail(text, "`{}` does not fit in 64 bits", text);
    return value;
}

} // namespace

std::string_view spelling_of(Op op) {
    if (auto row = std::ranges::find(binary_operators, op, &BinaryOperator::op); row != std::end(binary_operators))
        return row->text;
    auto row = std::ranges::find(functions, op == Op::align_dot ? Op::align : op, &Function::op);
    return row == std::end(functions) ? "" : row->name;
}

const Expression* Script::make(Expression expression) {
    for (const Expression* operand : expression.operands)
        expression.depth = std::max(expression.depth, operand ? operand->depth + 1 : 0);
    if (expression.depth > deepest_expression)
        fail(expression.span, "an expression may have at most {} operators in a row", deepest_expression);
    return &expressions.emplace_back(expression);
}

std::string_view ScriptLexer::rest() {
    for (;;) {
        if (rest_.empty()) {
            if (outer_.empty())
                return rest_;
            rest_ = outer_.back();
            outer_.pop_back();
        } else if (is_space(rest_[0]) || rest_[0] == '\n') {
            skip(1);
        } else if (rest_[0] == '#') {
            skip(std::min(rest_.find('\n'), rest_.size()));
        } else if (rest_.starts_with("/*")) {
            size_t end = rest_.find("*/", 2);
            if (end == rest_.npos)
                fail(rest_.substr(0, 2), "this comment has no end");
            skip(end + 2);
        } else {
            return rest_;
        }
    }
}

void ScriptLexer::include(std::string_view text, Span at) {
    if (outer_.size() >= link_.options.limits.nesting)
        exceed_limit(at, "scripts that include each other", "nesting", link_.options.limits.nesting);
    outer_.push_back(std::exchange(rest_, text));
}

bool ScriptLexer::accept(std::string_view punctuation) {
    bool found = peek(punctuation);
    skip(found ? punctuation.size() : 0);
    return found;
}

void ScriptLexer::fail_expecting(std::string_view what) {
    if (at_end())
        fail(rest_.data(), "expected {}, but the script ends", what);
    size_t length = std::find_if_not(rest_.begin(), rest_.end(), is_name_char) - rest_.begin();
    std::string_view found = rest_.substr(0, std::max<size_t>(length, 1));
    fail(found, "expected {}, not `{}`", what, found);
}

void ScriptLexer::expect(std::string_view punctuation) {
    if (!accept(punctuation))
        fail_expecting(fmt::format("`{}`", punctuation));
}

bool ScriptLexer::closes(std::string_view closer) {
    if (at_end())
        expect(closer);
    return accept(closer);
}

bool ScriptLexer::accept_keyword(std::string_view keyword) {
    return peek(keyword) && (rest_.size() == keyword.size() || !is_name_char(rest_[keyword.size()])) && accept(keyword);
}

bool ScriptLexer::accept_call(std::string_view keyword) {
    if (!accept_keyword(keyword))
        return false;
    expect("(");
    return true;
}

// With no `enders`, the word is made of the characters of a symbol.
std::string_view ScriptLexer::word(std::string_view enders) {
    if (peek("\"")) {
        size_t end = rest_.find('"', 1);
        if (end == rest_.npos)
            fail(here(), "this string has no end");
        std::string_view quoted = rest_.substr(1, end - 1);
        skip(end + 1);
        return quoted;
    }
    size_t length = 0;
    while (length < rest_.size() && (is_name_char(rest_[length]) || (!enders.empty() && uint8_t(rest_[length]) > ' ' &&
                                                                     enders.find(rest_[length]) == enders.npos)))
        ++length;
    std::string_view found = rest_.substr(0, length);
    skip(length);
    return found;
}

std::string_view ScriptLexer::symbol() { return word({}); }
std::string_view ScriptLexer::name() { return word("(){},;:=<>\""); }
std::string_view ScriptLexer::path() { return word("(){},;\""); }

std::string_view ScriptLexer::require(std::string_view found, std::string_view what) {
    if (found.empty())
        fail_expecting(what);
    return found;
}

const Expression* ScriptLexer::combine(Op op, const Expression* left, const Expression* right, Span span) {
    return link_.script.make({op, span, 0, {}, {left, right}});
}

const Expression* ScriptLexer::bracketed_expression() {
    expect("(");
    const Expression* inner = expression();
    expect(")");
    return inner;
}

const Expression* ScriptLexer::expression() {
    NestingGuard guard(depth_, link_.options.limits, here(), "brackets");
    const Expression* condition = binary(1);
    Span span = here();
    if (!accept("?"))
        return condition;
    const Expression* if_true = expression();
    expect(":");
    return link_.script.make({Op::choose, span, 0, {}, {condition, if_true, expression()}});
}

const Expression* ScriptLexer::binary(int lowest_precedence) {
    const Expression* left = primary();
    for (;;) {
        std::string_view text = rest();
        auto found = std::find_if(std::begin(binary_operators), std::end(binary_operators),
                                  [&](const BinaryOperator& row) { return text.starts_with(row.text); });
        if (found == std::end(binary_operators) || found->precedence < lowest_precedence ||
            text.starts_with("/DISCARD/"))
            return left;
        skip(found->text.size());
        left = combine(found->op, left, binary(found->precedence + 1), text.substr(0, found->text.size()));
    }
}

// Null if there is no such function.
const Expression* ScriptLexer::call(std::string_view function) {
    auto row = std::find_if(std::begin(functions), std::end(functions),
                            [&](const Function& candidate) { return candidate.name == function; });
    if (row == std::end(functions) || !accept("("))
        return nullptr;
    Expression result{row->op, function};
    size_t count = 0;
    for (size_t i = 0; i < row->arguments.size() && !(row->arguments[i] == '?' && peek(")")); ++i) {
        if (row->arguments[i] == '?')
            continue;
        if (i)
            expect(",");
        if (row->arguments[i] == 'e')
            result.operands[count++] = expression();
        else
            result.name = peek("\"") ? name() : require(name(), "a name");
    }
    expect(")");
    if (result.op == Op::align && count == 1) {
        result.op = Op::align_dot;
    } else if (result.op == Op::page_size && result.name == "MAXPAGESIZE") {
        result.op = Op::max_page_size;
    } else if (result.op == Op::page_size && result.name != "COMMONPAGESIZE") {
        fail(result.name, "the constants are MAXPAGESIZE and COMMONPAGESIZE, not `{}`", result.name);
    }
    return link_.script.make(result);
}

const Expression* ScriptLexer::primary() {
    Span span = here();
    if (peek("("))
        return bracketed_expression();
    for (auto [sign, op] :
         {std::pair{"-", Op::negate}, {"~", Op::complement}, {"!", Op::logical_not}, {"+", Op::add}}) {
        if (accept(sign)) {
            NestingGuard guard(depth_, link_.options.limits, span, "signs");
            return op == Op::add ? primary() : combine(op, primary(), nullptr, span);
        }
    }
    bool quoted = peek("\"");
    std::string_view text = require(symbol(), "an expression");
    Script& script = link_.script;
    if (quoted)
        return script.make({Op::symbol, text, 0, text});
    if (is_digit(text[0]))
        return script.make({Op::number, text, parse_script_number(text)});
    if (text.size() > 1 && text[0] == '$' &&
        std::all_of(text.begin() + 1, text.end(), [](char c) { return digit_value(c) < 16; }))
        return script.make({Op::number, text, parse_script_number(text)});
    if (text == ".")
        return script.make({Op::dot, text});
    if (text == "SIZEOF_HEADERS" || text == "sizeof_headers")
        return script.make({Op::size_of_headers, text});
    const Expression* called = call(text);
    return called ? called : script.make({Op::symbol, text, 0, text});
}

} // namespace tenon::linker
