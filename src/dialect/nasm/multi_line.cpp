// Multi-line macros: their definition, the choice of one for a call, and the substitution of its parameters.
#include "dialect/nasm/preprocessor.h"

#include <algorithm>
#include <charconv>

namespace tenon::nasm {
namespace {

constexpr uint32_t unlimited_parameters = INT32_MAX;

// Each condition code is beside its inverse. Those of the last three have no name.
constexpr std::string_view condition_codes[][2] = {
    {"a", "na"},  {"ae", "nae"}, {"b", "nb"}, {"be", "nbe"}, {"c", "nc"},  {"e", "ne"},
    {"g", "ng"},  {"ge", "nge"}, {"l", "nl"}, {"le", "nle"}, {"o", "no"},  {"p", "np"},
    {"pe", "po"}, {"s", "ns"},   {"z", "nz"}, {"cxz", ""},   {"ecxz", ""}, {"rcxz", ""},
};

// Whether this would be the rest of a definition, such as `equ 1`, if a name came before it.
bool would_define_name(TokenSpan rest) {
    constexpr std::string_view words[] = {"equ", "db", "dw", "dd", "dq", "resb", "resw", "resd", "resq"};
    if (rest.empty() || rest[0]->text() == ":")
        return !rest.empty();
    return rest.size() > 1 && rest[1].spaced() && std::ranges::count(words, rest[0]->family->text());
}

} // namespace

// Leaves the default arguments in `operands`.
Signature Preprocessor::read_signature(Tokens& operands, bool count_is_optional) {
    TokenSpan rest = operands;
    Signature signature;
    signature.name = take_name(rest);
    Tokens tokens = expanded(rest);
    rest = tokens;
    auto accept = [&](std::string_view text) {
        bool found = !rest.empty() && equal_ignoring_case(rest[0]->text(), text);
        rest = rest.subspan(found);
        return found;
    };
    auto take_count = [&] {
        if (rest.empty() || rest[0]->kind != Kind::number || !rest[0]->has_value)
            fail_expected("the number of parameters", rest);
        int64_t count = check_range({}, "the number of parameters", rest[0]->number, 0, unlimited_parameters);
        rest = rest.subspan(1);
        return static_cast<uint32_t>(count);
    };
    // After a blank, `-1` or `+1` is a default argument.
    auto accept_adjacent = [&](std::string_view text) { return !rest.empty() && !rest[0].spaced() && accept(text); };
    if (count_is_optional && rest.empty()) {
        signature.most = unlimited_parameters;
        return signature;
    }
    signature.least = signature.most = take_count();
    if (accept_adjacent("-"))
        signature.most = accept("*") ? unlimited_parameters : take_count();
    if (signature.least > signature.most)
        fail({}, "the least number of parameters, {}, is above the most, {}", signature.least, signature.most);
    signature.greedy = accept_adjacent("+");
    accept(".nolist");
    operands.assign(rest.begin(), rest.end());
    return signature;
}

void Preprocessor::define_macro(Line& line) {
    std::span<Line> body = take_body(line, "%endmacro");
    load_tokens(line);
    std::string_view directive = tokens_[0]->family->text();
    tokens_.erase(tokens_.begin());
    Signature signature = read_signature(tokens_);
    Macro& macro = *new (words_.allocate<Macro>()) Macro{signature};
    macro.title = sources_.arena.copy(macro.name->text());
    macro.body = body;
    macro.any_case = directive.starts_with("%i");
    macro.recursive = directive.ends_with("rmacro");
    macro.standard = frames_.back().standard;

    if (!tokens_.empty()) {
        size_t first_argument = arguments_.size(), first_token = argument_tokens_.size();
        split_arguments(tokens_, macro.greedy ? std::max<size_t>(macro.most - macro.least, 1) : SIZE_MAX);
        size_t count = arguments_.size() - first_argument;
        TokenSpan* defaults = words_.allocate<TokenSpan>(count);
        for (size_t i = 0; i < count; ++i) {
            Range range = arguments_[first_argument + i];
            defaults[i] = words_.keep({argument_tokens_.data() + range.begin, range.end - range.begin});
        }
        macro.defaults = {defaults, count};
        arguments_.resize(first_argument);
        argument_tokens_.resize(first_token);
        if (count > macro.most - macro.least && !macro.greedy)
            warn(Warning::macro_defaults,
                 fmt::format("`{}` has more defaults than optional parameters", macro.name->text()));
    }

    macro.serial = ++macros_defined_;
    Overloads*& overloads = macro.name->family->macros;
    if (!overloads)
        overloads = &overloads_.emplace_back();
    auto& all = overloads->by_counts;
    Overloads::Key key = Overloads::key_of(macro, macro.any_case);
    auto clashes = [&](const Macro* other) {
        return other->name == macro.name && other->overlaps(macro) && !macro.standard && !other->standard;
    };
    auto next = all.lower_bound(key);
    if ((next != all.end() && clashes(next->second)) || (next != all.begin() && clashes(std::prev(next)->second)))
        warn(Warning::macro_redefined, fmt::format("the macro `{}` is defined again", macro.name->text()));
    all.insert_or_assign(next, key, overloads->newest = &macro);
}

void Preprocessor::remove_macro(TokenSpan operands) {
    operands_.assign(operands.begin(), operands.end());
    Signature wanted = read_signature(operands_);
    if (Overloads* overloads = wanted.name->family->macros;
        overloads && overloads->by_counts.erase(Overloads::key_of(wanted, directive_any_case_)))
        overloads->newest = nullptr;
}

// Appends to `arguments_`. The last of `most` arguments takes all that is left.
void Preprocessor::split_arguments(TokenSpan tokens, size_t most) {
    uint32_t at = argument_tokens_.size();
    argument_tokens_.insert(argument_tokens_.end(), tokens.begin(), tokens.end());
    const Token* all = argument_tokens_.data();
    uint32_t end = argument_tokens_.size();
    for (size_t count = 1;; ++count, ++at) {
        Range range{at, at};
        if (at < end && all[at] == words_.open_brace) {
            for (size_t depth = 1; depth && ++at < end;)
                depth += (all[at] == words_.open_brace) - (all[at] == words_.close_brace);
            if (at == end)
                fail({}, "a `{{` in the arguments of this macro is not closed");
            range = {range.begin + 1, at++};
            if (at < end && all[at] != words_.comma)
                fail({}, "the braces must enclose all of a macro's argument");
        } else {
            while (at < end && (all[at] != words_.comma || count == most))
                ++at;
            range.end = at;
        }
        arguments_.push_back(range);
        if (at == end || count == most)
            return;
    }
}

Macro* Preprocessor::find_macro(Word* name, size_t count) {
    const Overloads& overloads = *name->family->macros;
    auto fits = [&](const Macro* macro) { return macro->answers_to(name) && macro->takes(count); };
    if (overloads.newest && fits(overloads.newest))
        return overloads.newest;
    Macro* found = nullptr;
    for (const auto& [key, macro] : overloads.by_counts) {
        if (macro->least > count)
            break;
        spend(cost_of_an_overload);
        if (fits(macro) && (!found || macro->serial > found->serial))
            found = macro;
    }
    return found;
}

bool Preprocessor::is_macro(Tokens& operands) {
    Signature wanted = read_signature(operands, true);
    const Overloads* overloads = wanted.name->family->macros;
    if (!overloads)
        return false;
    // Those that start just below its most are the likeliest to overlap it.
    const auto& all = overloads->by_counts;
    auto end = wanted.greedy ? all.end() : all.lower_bound({wanted.most + 1, 0, false, nullptr});
    return std::any_of(std::reverse_iterator(end), all.rend(), [&](const auto& entry) {
        spend(cost_of_an_overload);
        return entry.second->answers_to(wanted.name) && entry.second->overlaps(wanted);
    });
}

// The macro that `name operands` calls, if any. Old NASM lost an empty last argument, and sources rely on that.
Macro* Preprocessor::match_call(Word* name, TokenSpan& operands, size_t& count) {
    const auto& all = name->family->macros->by_counts;
    auto candidate = std::find_if(all.begin(), all.end(), [&](const auto& entry) {
        return entry.second->answers_to(name) && (!entry.second->active_calls || entry.second->recursive);
    });
    if (candidate == all.end())
        return nullptr;

    count = !operands.empty();
    size_t depth = 0;
    Word* previous = words_.comma;
    for (Token token : operands) {
        if (token == words_.comma)
            count += !depth;
        else if (token == words_.open_brace)
            depth += depth || previous == words_.comma;
        else if (token == words_.close_brace)
            depth -= depth != 0;
        previous = token.word();
    }
    Macro* macro = find_macro(name, count);
    if (legacy_empty_arguments_ && count > 1 && operands.back() == words_.comma) {
        if (Macro* shorter = find_macro(name, count - 1); shorter || macro) {
            warn(Warning::macro_params_legacy, fmt::format("the empty last argument of `{}` is dropped", name->text()));
            macro = shorter ? shorter : macro;
            operands = operands.first(operands.size() - 1);
            --count;
        }
    } else if (legacy_empty_arguments_ && !macro && !count && line_->may_end_blank && (macro = find_macro(name, 1))) {
        warn(Warning::macro_params_legacy, fmt::format("the argument of `{}` expands to nothing", name->text()));
    }
    if (!macro && !candidate->second->standard)
        warn(Warning::macro_params_multi,
             fmt::format("there is a macro `{}`, but not one that takes {} arguments", name->text(), count));
    return macro && (!macro->active_calls || macro->recursive) ? macro : nullptr;
}

// Starts the macro that the line calls, if it calls one. Gives the line for the label before the call, or empty.
std::optional<std::string_view> Preprocessor::call_macro() {
    TokenSpan tokens = tokens_, operands = tokens.subspan(1);
    Word *name = tokens[0].word(), *label = nullptr;
    size_t count = 0;
    Macro* macro = name->family->macros ? match_call(name, operands, count) : nullptr;
    if (!macro) {
        size_t at = tokens.size() > 1 && tokens[1] == words_.colon ? 2 : 1;
        if (at >= tokens.size() || !tokens[at]->family->macros ||
            (name->kind != Kind::identifier && name->kind != Kind::context_local))
            return std::nullopt;
        label = std::exchange(name, tokens[at].word());
        operands = tokens.subspan(at + 1);
        if (!(macro = match_call(name, operands, count)))
            return std::nullopt;
    }

    if (macro->standard && !label && would_define_name(operands))
        throw directive_as_name({}, name->text());

    std::string_view label_line;
    if (label && !macro->takes_label)
        macro->takes_label = std::any_of(macro->body.begin(), macro->body.end(), [&](const Line& line) {
            operands_.clear();
            words_.tokenize({line.text, line.size}, operands_);
            return std::any_of(operands_.begin(), operands_.end(), [](Token t) { return t->kind == Kind::call_label; });
        });
    if (label && !*macro->takes_label)
        label_line = output(std::array{Token(label), Token(words_.colon)});

    uint32_t first_argument = arguments_.size(), first_token = argument_tokens_.size();
    if (count)
        split_arguments(operands, macro->greedy ? std::max<size_t>(macro->most, 1) : SIZE_MAX);
    count = arguments_.size() - first_argument;
    for (; count >= macro->least && count - macro->least < macro->defaults.size(); ++count) {
        TokenSpan fallback = macro->defaults[count - macro->least];
        uint32_t begin = argument_tokens_.size();
        for (Token token : fallback)
            argument_tokens_.push_back(token);
        arguments_.push_back({begin, static_cast<uint32_t>(argument_tokens_.size())});
    }
    check_length(argument_tokens_.size());
    push_frame(FrameKind::macro, macro->body);
    calls_.push_back({macro, name, label, nullptr, next_id_++, line_, line_in_call_, nullptr, first_argument,
                      first_token, static_cast<uint32_t>(count), 0});
    ++macro->active_calls;
    return label_line;
}

void Preprocessor::rotate(TokenSpan operands) {
    int64_t steps = evaluate_expanding(operands);
    if (!line_in_call_)
        fail({}, "`%rotate` is not inside a macro");
    Call& call = calls_.back();
    if (!call.count)
        fail({}, "this call has no arguments to rotate");
    call.rotation = (call.rotation + call.count + steps % int64_t{call.count}) % call.count;
}

TokenSpan Preprocessor::parameter(uint64_t number) const {
    const Call& call = calls_.back();
    if (number - 1 >= call.count)
        return {};
    uint32_t index = number - 1 + call.rotation;
    Range range = arguments_[call.first_argument + (index < call.count ? index : index - call.count)];
    return {argument_tokens_.data() + range.begin, range.end - range.begin};
}

// A name takes on the names and numbers that touch it, and a number takes on numbers.
[[gnu::always_inline]] inline void Preprocessor::append_pasting(Tokens& out, Token token) {
    if (!token.spaced() && token->kind <= Kind::number && !out.empty() && out.back()->kind <= Kind::number) {
        bool pastes = out.back()->kind != Kind::number || token->kind == Kind::number;
        // All that touches a name is read again as a whole, so `x+%1h` ends in one number.
        for (size_t i = out.size() - 1; !pastes && i > 0 && !out[i].spaced(); --i)
            pastes = out[i - 1]->kind == Kind::identifier;
        if (pastes)
            return words_.paste(out, token.word());
    }
    out.push_back(token);
}

// `spaced` says whether a blank is due before the next token.
inline void Preprocessor::append_all(Tokens& out, TokenSpan tokens, bool& spaced) {
    if (tokens.empty())
        return;
    append_pasting(out, Token(tokens[0].word(), std::exchange(spaced, false)));
    for (Token token : tokens.subspan(1))
        append_pasting(out, token);
}

void Preprocessor::substitute(TokenSpan tokens, Tokens& out) {
    bool spaced = false;
    for (Token token : tokens) {
        spaced |= token.spaced();
        if (token->kind < Kind::macro_name) {
            append_pasting(out, Token(token.word(), std::exchange(spaced, false)));
            continue;
        }
        if (token->kind == Kind::parameter && token->number && line_in_call_)
            append_all(out, parameter(token->number), spaced);
        else
            substitute_token(token, out, spaced);
        check_length(out.size());
    }
}

void Preprocessor::substitute_token(Token token, Tokens& out, bool& spaced) {
    auto append_word = [&](Word* word) { append_pasting(out, Token(word, std::exchange(spaced, false))); };
    if (token->kind == Kind::indirection) {
        NestingGuard guard(depth_, limits_, line_->text, "the nesting of `%[`");
        Tokens inside, result;
        words_.tokenize(token->text().substr(2, token->size - 3), inside);
        substitute(inside, result);
        expand(result);
        return append_all(out, result, spaced);
    }
    if (!line_in_call_) {
        if (token->kind != Kind::macro_name) // That one may be meant for a single-line macro.
            throw Error{{},
                        fmt::format("`{}` is not inside a macro", token->text()),
                        "as an operator, `%` needs a blank after it"};
        return append_word(token.word());
    }
    Call& call = calls_.back();
    switch (token->kind) {
    case Kind::macro_name: return append_word(token->number ? call.macro->name : call.name);
    case Kind::parameter: return append_word(words_.number(call.count));
    case Kind::call_label: return call.label ? append_word(call.label) : void();
    case Kind::parameter_range: return append_range(token.word(), out, spaced);
    case Kind::condition_code: return append_word(condition_code(token.word()));
    default:
        if (!call.prefix)
            call.prefix = unique_prefix(call.id);
        return append_word(words_.join(call.prefix, token->name));
    }
}

void Preprocessor::append_range(Word* range, Tokens& out, bool& spaced) {
    int64_t count = calls_.back().count, ends[2] = {};
    const char* at = range->spelling + 1;
    for (int64_t& end : ends) {
        at = std::from_chars(at + 1, range->spelling + range->size, end).ptr;
        if (!end || end < -count || end > count)
            fail({}, "`{}` is outside the {} arguments of this call", range->text(), count);
        end += end < 0 ? count + 1 : 0;
    }
    for (int64_t number = ends[0];; number += number < ends[1] ? 1 : -1) {
        append_all(out, parameter(number), spaced);
        if (number == ends[1])
            return;
        out.emplace_back(words_.comma, std::exchange(spaced, false));
    }
}

Word* Preprocessor::condition_code(Word* reference) {
    bool inverse = reference->number < 0;
    TokenSpan argument = parameter(inverse ? -uint64_t(reference->number) : reference->number);
    for (const auto& pair : condition_codes) {
        for (int side = 0; side < 2 && argument.size() == 1; ++side) {
            if (argument[0]->family->text() != pair[side])
                continue;
            if (pair[side ^ inverse].empty())
                fail({}, "the condition `{}` has no inverse", pair[side]);
            return words_.word(pair[side ^ inverse]);
        }
    }
    fail({}, "`{}` needs a condition code, not `{}`", reference->text(), spell(argument));
}

} // namespace tenon::nasm
