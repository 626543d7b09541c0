// The preprocessor's functions, the directives that give their results a name, and the macros whose values are
// computed.
#include "dialect/nasm/preprocessor.h"

#include <algorithm>
#include <cstdlib>

namespace tenon::nasm {
namespace {

struct TimeMacro {
    std::string_view name;
    const char* format;
};

// Each is also there with `UTC_` before it.
constexpr TimeMacro time_macros[] = {
    {"DATE", "\"%Y-%m-%d\""}, {"TIME", "\"%H:%M:%S\""}, {"DATE_NUM", "%Y%m%d"}, {"TIME_NUM", "%H%M%S"}};

void check_argument_count(const FunctionCall& call, size_t least, size_t most) {
    size_t count = call.arguments.size();
    if (count < least || count > most)
        fail({}, "`{}` takes {} to {} arguments, not {}", call.name->text(), least, most, count);
}

} // namespace

void Preprocessor::define_functions(int pass) {
    using P = Preprocessor;
    using Function = void (P::*)(FunctionCall&);
    auto add = [&](std::string_view name, Function function, bool greedy = false) {
        bool is_function = name[0] == '%';
        Definition& definition = new_definition(words_.word(name), is_function, is_function);
        definition.function = function;
        definition.greedy = greedy;
    };
    add("%abs", &P::absolute, true);
    add("%cond", &P::choose);
    add("%count", &P::count_arguments);
    add("%eval", &P::evaluate_each);
    add("%num", &P::format_number);
    add("%sel", &P::select);
    add("%str", &P::stringify, true);
    add("%strcat", &P::concatenate, true);
    add("%strlen", &P::length_of, true);
    add("%substr", &P::substring);
    add("%tok", &P::tokens_of, true);
    for (std::string_view condition : condition_names())
        for (const char* start : {"%is", "%isn"})
            add(std::string(start).append(condition), &P::test_condition, true);

    add("__?FILE?__", &P::current_position);
    add("__?LINE?__", &P::current_position);
    add("__?BITS?__", &P::current_bits);
    add("__?PTR?__", &P::current_bits);
    add("__?POSIX_TIME?__", &P::current_time);
    for (const TimeMacro& macro : time_macros)
        for (const char* start : {"__?", "__?UTC_"})
            add(std::string(start).append(macro.name).append("?__"), &P::current_time);
    define_as(words_.word("__?PASS?__"), std::array{Token(words_.number(pass))});
}

void Preprocessor::define_by_function(TokenSpan operands, void (Preprocessor::*function)(FunctionCall&)) {
    Word* name = take_name(operands);
    FunctionCall call{name, {Tokens(operands.begin(), operands.end())}};
    (this->*function)(call);
    define_as(name, call.result);
}

// `%substr name 'text' start, length`, where the comma after the text is optional.
void Preprocessor::define_substring(TokenSpan operands) {
    Word* name = take_name(operands);
    Tokens tokens = expanded(operands);
    FunctionCall call{tokens_[0].word(), {{}}};
    for (size_t i = 0; i < tokens.size(); ++i) {
        if (i == 1 || tokens[i] == words_.comma)
            call.arguments.emplace_back();
        if (tokens[i] != words_.comma)
            call.arguments.back().push_back(tokens[i]);
    }
    if (call.arguments.size() == 2)
        call.arguments.push_back({words_.number(1)});
    substring(call);
    define_as(name, call.result);
}

std::string Preprocessor::text_of(TokenSpan tokens) {
    std::string text;
    for (Token token : tokens) {
        text.append(token.spaced() && !text.empty(), ' ').append(spelling_in_output(token.word()));
        spend(token->size);
    }
    return text;
}

// The contents of the one string that the tokens expand to.
std::string Preprocessor::string_of(TokenSpan tokens) {
    Tokens result = expanded(tokens);
    if (result.empty() || result[0]->kind != Kind::string)
        fail_expected("a quoted string", result);
    if (result.size() > 1)
        warn(Warning::trailing, fmt::format("`{}` after the string is ignored", result[1]->text()));
    return unquote(result[0]->text());
}

void Preprocessor::absolute(FunctionCall& call) {
    int64_t value = evaluate(expanded(call.arguments[0]));
    call.result = {words_.number(value < 0 ? -uint64_t(value) : value)};
}

void Preprocessor::choose(FunctionCall& call) {
    check_argument_count(call, 2, 3);
    call.arguments.resize(3);
    call.result = call.arguments[evaluate(expanded(call.arguments[0])) ? 1 : 2];
}

void Preprocessor::count_arguments(FunctionCall& call) { call.result = {words_.number(call.arguments.size())}; }

void Preprocessor::evaluate_each(FunctionCall& call) {
    for (const Tokens& argument : call.arguments) {
        if (!call.result.empty())
            call.result.emplace_back(words_.comma);
        append_number(call.result, evaluate(expanded(argument)));
    }
}

void Preprocessor::test_condition(FunctionCall& call) {
    call.result = {words_.number(test(*condition_named(call.name->text().substr(3)), call.arguments[0]))};
}

void Preprocessor::format_number(FunctionCall& call) {
    check_argument_count(call, 1, 3);
    int64_t values[] = {0, -1, 10};
    for (size_t i = 0; i < call.arguments.size(); ++i)
        if (!i || !call.arguments[i].empty())
            values[i] = evaluate(expanded(call.arguments[i]));
    uint64_t value = values[0], base = check_range({}, "the base", values[2], 2, 64);
    int64_t width = check_range({}, "the number of digits", values[1], -253, 253);
    std::string digits;
    for (; std::ssize(digits) < std::abs(width) || (width <= 0 && value); value /= base)
        digits.insert(0, 1, "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ@_"[value % base]);
    call.result = {words_.string(digits)};
}

void Preprocessor::select(FunctionCall& call) {
    int64_t index = evaluate(expanded(call.arguments[0]));
    if (index >= 1 && index < std::ssize(call.arguments))
        call.result = call.arguments[index];
    else
        warn(Warning::sel_range, fmt::format("`%sel` has no choice number {}", index));
}

void Preprocessor::stringify(FunctionCall& call) {
    call.result = {words_.string(text_of(expanded(call.arguments[0])))};
}

void Preprocessor::concatenate(FunctionCall& call) {
    std::string text;
    for (Token token : expanded(call.arguments[0])) {
        if (token->kind == Kind::string)
            text += unquote(token->text());
        else if (token != words_.comma)
            fail_expected("a quoted string", {&token, 1});
        spend(token->size);
    }
    call.result = {words_.string(text)};
}

void Preprocessor::length_of(FunctionCall& call) { call.result = {words_.number(string_of(call.arguments[0]).size())}; }

void Preprocessor::substring(FunctionCall& call) {
    check_argument_count(call, 2, 3);
    std::string text = string_of(call.arguments[0]);
    int64_t size = std::ssize(text),
            start = std::clamp<int64_t>(evaluate(expanded(call.arguments[1])), 1, size + 1) - 1;
    int64_t length = call.arguments.size() > 2 ? evaluate(expanded(call.arguments[2])) : -1;
    if (length < 0)
        length = std::max<int64_t>(size - start + length + 1, 0);
    call.result = {words_.string(std::string_view(text).substr(start, length))};
}

void Preprocessor::tokens_of(FunctionCall& call) {
    std::string text = string_of(call.arguments[0]);
    std::replace(text.begin(), text.end(), '\n', ' ');
    size_t size = text.size();
    words_.tokenize({text.append("  ").data(), size}, call.result);
}

void Preprocessor::search_path(FunctionCall& call) {
    std::string name = string_of(call.arguments[0]);
    call.result = {words_.string(sources_.search(name, settings_.include_folders, here()).value_or(name))};
}

void Preprocessor::current_position(FunctionCall& call) {
    SourcePosition position = sources_.position(here()).value_or(SourcePosition());
    call.result = {call.name->text() == "__?file?__" ? words_.string(position.file) : words_.number(position.line)};
}

void Preprocessor::current_bits(FunctionCall& call) {
    int64_t bits = evaluate(std::array{Token(words_.word("__?BITS?__"))});
    Word* pointer_size = words_.word(bits == 16 ? "word" : bits == 32 ? "dword" : "qword");
    call.result = {call.name->text() == "__?ptr?__" ? pointer_size : words_.number(bits)};
}

void Preprocessor::current_time(FunctionCall& call) {
    std::string_view name = call.name->text().substr(3, call.name->size - 6);
    bool universal = name.starts_with("utc_");
    std::tm fields = {};
    universal ? gmtime_r(&now_, &fields) : localtime_r(&now_, &fields);
    call.result = {words_.number(now_)};
    for (const TimeMacro& macro : time_macros)
        if (char text[32] = {}; equal_ignoring_case(macro.name, name.substr(universal ? 4 : 0)))
            call.result = {words_.word({text, std::strftime(text, sizeof text, macro.format, &fields)})};
}

} // namespace tenon::nasm
