// The expansion of single-line macros.
//
// What is left of the line sits on a stack, next token on top. A macro's body is pushed from its end, and each token is
// expanded as it lands. So a call inside a body finds its arguments already expanded, and can reach past the body for
// them, while a call in the line itself gets them as they were written. That is the order in which NASM does it.
#include "dialect/nasm/preprocessor.h"

#include <algorithm>

namespace tenon::nasm {
namespace {

class InProgress {
public:
    explicit InProgress(Definition& definition) : definition_(definition) { definition.in_progress = true; }
    InProgress(const InProgress&) = delete;
    ~InProgress() { definition_.in_progress = false; }

private:
    Definition& definition_;
};

bool is_inert(const Word* word) { return !word->family->definitions && word->kind < Kind::argument; }

// The one token that `word` stands for, where that is all there is to it. Most macros are like that.
[[gnu::always_inline]] inline Word* plain_replacement(const Word* word) {
    const Definition& first = *word->family->definitions;
    bool plain = first.name == word && first.size == 1 && !first.parameter_count && !first.is_alias &&
                 is_inert(first.tokens[0].word());
    return plain ? first.tokens[0].word() : nullptr;
}

bool starts_paste(const Word* word) {
    return word->kind <= Kind::percent_name && word->kind != Kind::number && word->kind != Kind::real;
}

bool touches(Token left, Token right) {
    return !right.spaced() && right->kind <= Kind::percent_name && right->kind != Kind::real &&
           starts_paste(left.word());
}

} // namespace

// Pasting can spell the name of another macro, so the line is gone over until nothing more is pasted.
void Preprocessor::expand(Tokens& tokens) {
    for (uint64_t round = 0;; ++round) {
        size_t at = 0, size = tokens.size();
        for (Token* token = tokens.data(); at < size; ++at, ++token) {
            if (!(*token)->family->definitions)
                continue;
            Word* replacement = plain_replacement(token->word());
            if (!replacement)
                break;
            Token result(replacement, token->spaced());
            if ((at && touches(token[-1], result)) || (at + 1 < size && touches(result, token[1])))
                break;
            *token = result;
            changed_ = true;
        }
        if (at == size || !expand_round(tokens, at, round == 0))
            return;
        if (round == limits_.nesting)
            exceed_limit(here(), "the nesting of pasted macros", "nesting", limits_.nesting);
    }
}

Tokens Preprocessor::expanded(TokenSpan tokens) {
    Tokens result(tokens.begin(), tokens.end());
    expand(result);
    return result;
}

// Expands and pastes the tokens from `from` on. Says whether anything was pasted.
bool Preprocessor::expand_round(Tokens& tokens, size_t from, bool first) {
    size_t floor = pending_.size();
    size_t outer_floor = std::exchange(pending_floor_, floor), outer_lowest = pending_lowest_;
    pending_.insert(pending_.end(), tokens.rbegin(), tokens.rend() - from);
    tokens.resize(from);
    bool pasted = false, paste_next = false, expanded_any = first;
    while (pending_.size() > floor) {
        pending_lowest_ = pending_.size() - 1;
        if (pending_.back()->family->definitions && expand_top())
            expanded_any = changed_ = true;
        check_length(tokens.size());
        for (; pending_.size() > pending_lowest_; pending_.pop_back()) {
            Token token = pending_.back();
            if (token->kind == Kind::paste) {
                paste_next = !tokens.empty();
                changed_ = true;
            } else if (paste_next && (token->kind == Kind::argument || tokens.back()->kind == Kind::argument)) {
                // In `%xdefine`, this must wait for the arguments.
                tokens.insert(tokens.end(), {Token(words_.word("%+")), token});
                paste_next = false;
            } else if (paste_next || (!tokens.empty() && touches(tokens.back(), token) &&
                                      words_.join(tokens.back().word(), token.word()))) {
                words_.paste(tokens, token.word());
                pasted = true;
                paste_next = false;
            } else {
                tokens.push_back(token);
            }
        }
    }
    spend(tokens.size());
    pending_floor_ = outer_floor;
    pending_lowest_ = outer_lowest;
    return pasted && expanded_any;
}

[[gnu::always_inline]] inline void Preprocessor::push_expanding(Token token) {
    if (!token->family->definitions)
        return pending_.push_back(token);
    if (Word* replacement = plain_replacement(token.word()))
        return pending_.push_back(Token(replacement, token.spaced()));
    pending_.push_back(token);
    if (token->kind != Kind::paste)
        expand_top();
}

// If the top of the stack calls a macro, replaces the call with all that it expands to.
bool Preprocessor::expand_top() {
    Token call = pending_.back();
    Word* name = call.word();
    if (name->kind == Kind::paste)
        return false;
    if (name->kind == Kind::context_local) {
        if (contexts_.empty()) // It may be stored for a time when there is one.
            return false;
        name = resolve_context(name);
    }
    Definition* definition = name->family->definitions;
    while (definition && !(definition->answers_to(name) && (aliases_enabled_ || !definition->is_alias)))
        definition = definition->next;
    if (!definition || (definition->in_progress && !definition->parameter_count))
        return false;

    NestingGuard guard(depth_, limits_, line_->text, "the nesting of single-line macros");
    if (definition->parameter_count)
        return expand_call(name, call);
    pending_.pop_back();
    pending_lowest_ = std::min(pending_lowest_, pending_.size());
    push_body(*definition, name, call_ranges_.size());
    if (pending_.size() > pending_floor_)
        pending_.back().add_space(call.spaced());
    return true;
}

// Notes in `call_ranges_` where the arguments after the name on top lie on the stack. Gives the height of the stack
// under the closing bracket.
size_t Preprocessor::scan_arguments() {
    uint32_t end = pending_.size() - 2;
    size_t brackets = 1, braces = 0;
    for (uint32_t at = end; at-- > pending_floor_;) {
        Word* word = pending_[at].word();
        if (word->kind != Kind::punctuation)
            continue;
        braces += (word == words_.open_brace) - (braces && word == words_.close_brace);
        if (braces)
            continue;
        brackets += (word == words_.open) - (word == words_.close);
        if (!brackets || (word == words_.comma && brackets == 1)) {
            call_ranges_.push_back({at + 1, end});
            end = at;
            if (!brackets)
                return at;
        }
    }
    fail({}, "the arguments of `{}` have no closing `)`", pending_.back()->text());
}

bool Preprocessor::expand_call(Word* name, Token call) {
    if (pending_.size() < pending_floor_ + 2 || pending_.end()[-2] != words_.open)
        return false;
    size_t first_range = call_ranges_.size(), first_token = call_tokens_.size();
    size_t rest = scan_arguments(), count = call_ranges_.size() - first_range;
    Definition* definition = name->family->definitions;
    for (; definition; definition = definition->next)
        if (definition->answers_to(name) && (definition->parameter_count == count || definition->function ||
                                             (definition->greedy && count + 1 >= definition->parameter_count)))
            break;
    if (!definition || (definition->in_progress && !definition->function)) {
        if (!definition)
            warn(Warning::macro_params_single,
                 fmt::format("there is a macro `{}`, but not one that takes {} arguments", name->text(), count));
        call_ranges_.resize(first_range);
        return false;
    }

    if (definition->greedy) {
        size_t last = first_range + definition->parameter_count - 1;
        uint32_t end = last < call_ranges_.size() ? call_ranges_[last].end : rest + 1;
        call_ranges_.resize(last);
        call_ranges_.push_back({static_cast<uint32_t>(rest + 1), end});
    }
    // The arguments move off the stack, still last token first.
    for (size_t i = first_range; i < call_ranges_.size(); ++i) {
        Range range = call_ranges_[i];
        uint8_t flags = definition->parameter_flags ? definition->parameter_flags[i - first_range] : 0;
        if (range.end - range.begin >= 2 && pending_[range.end - 1] == words_.open_brace &&
            pending_[range.begin] == words_.close_brace && !(flags & Definition::verbatim))
            range = {range.begin + 1, range.end - 1};
        call_ranges_[i].begin = call_tokens_.size();
        for (uint32_t at = range.begin; at < range.end; ++at)
            call_tokens_.push_back(at + 1 < range.end ? pending_[at] : Token(pending_[at].word()));
        call_ranges_[i].end = call_tokens_.size();
    }
    pending_.resize(rest);
    pending_lowest_ = std::min(pending_lowest_, rest);
    for (size_t i = 0; definition->parameter_flags && i < definition->parameter_count; ++i) {
        Range range = call_ranges_[first_range + i];
        prepare_argument(range, definition->parameter_flags[i]);
        call_ranges_[first_range + i] = range;
    }

    push_body(*definition, name, first_range);
    if (pending_.size() > pending_floor_)
        pending_.back().add_space(call.spaced());
    call_ranges_.resize(first_range);
    call_tokens_.resize(first_token);
    return true;
}

// For a parameter that is declared as `=name` or `&name`.
void Preprocessor::prepare_argument(Range& range, uint8_t flags) {
    if (!(flags & (Definition::evaluated | Definition::quoted)))
        return;
    Tokens tokens(call_tokens_.rend() - range.end, call_tokens_.rend() - range.begin);
    expand(tokens);
    if (flags & Definition::evaluated) {
        int64_t value = evaluate(tokens);
        tokens.clear();
        append_number(tokens, value);
    }
    bool kept = flags & Definition::keeps_strings && tokens.size() == 1 && tokens[0]->kind == Kind::string;
    if (flags & Definition::quoted && !kept)
        tokens = {Token(words_.string(text_of(tokens)))};
    range.begin = call_tokens_.size();
    call_tokens_.insert(call_tokens_.end(), tokens.rbegin(), tokens.rend());
    range.end = call_tokens_.size();
}

void Preprocessor::push_body(Definition& definition, Word* called_as, size_t first_range) {
    if (definition.function)
        return call_function(definition, called_as, first_range);
    InProgress mark(definition);
    spend(definition.size);
    check_length(pending_.size());
    auto push = [&](Token token) __attribute__((always_inline)) {
        if (token->kind == Kind::own_name || token->kind == Kind::macro_name) [[unlikely]]
            pending_.emplace_back(token->number ? definition.name : called_as, token.spaced());
        else
            push_expanding(token);
    };
    size_t height_at_comma = pending_.size();
    for (size_t i = definition.size; i-- > 0;) {
        Token token = definition.tokens[i];
        switch (token->kind) {
        case Kind::argument: {
            Range range = call_ranges_[first_range + token->number];
            spend(range.end - range.begin);
            check_length(pending_.size());
            for (uint32_t at = range.begin; at < range.end; ++at)
                push(call_tokens_[at]);
            if (pending_.size() > pending_floor_)
                pending_.back().add_space(token.spaced());
            break;
        }
        case Kind::conditional_comma:
            if (pending_.size() != height_at_comma)
                pending_.emplace_back(words_.comma, token.spaced());
            height_at_comma = pending_.size();
            break;
        default: push(token);
        }
    }
}

void Preprocessor::call_function(Definition& definition, Word* name, size_t first_range) {
    FunctionCall call{name->family};
    for (size_t i = first_range; i < call_ranges_.size(); ++i)
        call.arguments.emplace_back(call_tokens_.rend() - call_ranges_[i].end,
                                    call_tokens_.rend() - call_ranges_[i].begin);
    (this->*definition.function)(call);
    spend(call.result.size());
    for (size_t i = call.result.size(); i-- > 0;)
        push_expanding(i ? call.result[i] : Token(call.result[0].word()));
}

} // namespace tenon::nasm
