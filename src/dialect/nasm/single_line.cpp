// The directives that define and remove single-line macros.
#include "dialect/nasm/preprocessor.h"

#include <algorithm>

namespace tenon::nasm {

// A name is not expanded, unless it is made of several pieces such as `%$prefix%$suffix`.
Word* Preprocessor::take_name(TokenSpan& operands) {
    size_t length = !operands.empty();
    while (length < operands.size() && !operands[length].spaced() && operands[length]->kind <= Kind::percent_name)
        ++length;
    Tokens pieces;
    TokenSpan name = length > 1 ? pieces = expanded(operands.first(length)) : operands.first(length);
    if (name.size() != 1 || (name[0]->kind != Kind::identifier && name[0]->kind != Kind::context_local))
        fail_expected("the name of a macro", name);
    operands = operands.subspan(length);
    return name[0]->kind == Kind::identifier ? name[0].word() : resolve_context(name[0].word());
}

// A context's macros and labels are ordinary ones, under names that no other context has.
Word* Preprocessor::resolve_context(Word* local) {
    std::string_view text = local->text().substr(local->text().find('$'));
    size_t depth = std::min(text.find_first_not_of('$'), text.size());
    if (depth > contexts_.size())
        throw Error{{},
                    fmt::format("`{}` needs a context stack that is {} deep, but it is {} deep", local->text(), depth,
                                contexts_.size()),
                    "`%push` makes a context"};
    return words_.join(contexts_.end()[-depth].prefix, local->name);
}

Word* Preprocessor::follow_aliases(Word* name) {
    for (uint64_t steps = 0; aliases_enabled_; ++steps) {
        Definition* alias = name->family->definitions;
        while (alias && !(alias->is_alias && alias->answers_to(name)))
            alias = alias->next;
        if (!alias)
            break;
        if (steps == limits_.nesting)
            fail({}, "`{}` is an alias of itself", name->text());
        Word* target = alias->tokens[0].word();
        name = target->kind == Kind::context_local ? resolve_context(target) : target;
    }
    return name;
}

// A macro that is defined again keeps its memory, so a counter in a loop allocates nothing.
Definition& Preprocessor::new_definition(Word* name, bool any_case, uint32_t parameter_count, bool is_alias) {
    if (!is_alias)
        name = follow_aliases(name);
    Definition *&first = name->family->definitions, *found = first;
    for (; found; found = found->next) {
        spend(cost_of_an_overload);
        if (found->any_case != any_case || !found->answers_to(name))
            continue;
        if (found->parameter_count == parameter_count || found->is_alias)
            break;
        if (!found->parameter_count || !parameter_count)
            fail({}, "the macro `{}` is defined both with and without parameters", name->text());
    }
    if (!found) {
        found = spare_definitions_ ? std::exchange(spare_definitions_, spare_definitions_->next)
                                   : new (words_.allocate<Definition>()) Definition;
        found->next = std::exchange(first, found);
    }
    *found = {.next = found->next,
              .name = name,
              .tokens = found->tokens,
              .capacity = found->capacity,
              .parameter_count = parameter_count,
              .any_case = any_case,
              .is_alias = is_alias};
    return *found;
}

void Preprocessor::set_body(Definition& definition, TokenSpan body) {
    if (body.size() > definition.capacity) {
        definition.capacity = std::max<size_t>(body.size(), 2 * definition.capacity);
        definition.tokens = words_.allocate<Token>(definition.capacity);
    }
    definition.size = body.size();
    for (size_t i = 0; i < body.size(); ++i)
        definition.tokens[i] = i ? body[i] : Token(body[0].word());
}

void Preprocessor::define_with_parameters(TokenSpan operands, bool expands_now) {
    Word* name = take_name(operands);
    std::vector<Word*> parameters;
    std::vector<uint8_t> flags;
    bool greedy = false;
    if (!operands.empty() && operands[0] == words_.open && !operands[0].spaced()) {
        do {
            parameters.push_back(nullptr);
            flags.push_back(0);
            for (operands = operands.subspan(1);; operands = operands.subspan(1)) {
                std::string_view text = operands.empty() ? "" : operands[0]->text();
                if (text == ")" || (text == "," && !greedy))
                    break;
                if (text == "=")
                    flags.back() |= Definition::evaluated;
                else if (text == "&" || text == "&&")
                    flags.back() |= Definition::quoted | (text == "&&" ? Definition::keeps_strings : 0);
                else if (text == "!")
                    flags.back() |= Definition::verbatim;
                else if (text == "+")
                    greedy = true;
                else if (!text.empty() && operands[0]->kind == Kind::identifier && !parameters.back())
                    parameters.back() = operands[0].word();
                else
                    fail_expected("`)` after the parameters", operands);
            }
        } while (operands[0] == words_.comma);
        operands = operands.subspan(1);
    }

    operands_.assign(operands.begin(), operands.end());
    std::map<const Word*, size_t> positions;
    for (size_t i = 0; i < parameters.size(); ++i)
        positions.emplace(parameters[i], i);
    for (size_t i = 0; i < operands_.size() && !parameters.empty(); ++i)
        if (auto found = positions.find(operands_[i].word()); found != positions.end())
            operands_[i] = Token(words_.argument(found->second), operands_[i].spaced());
    if (expands_now)
        expand(operands_);

    Definition& definition = new_definition(name, directive_any_case_, parameters.size());
    set_body(definition, operands_);
    definition.greedy = greedy;
    if (std::any_of(flags.begin(), flags.end(), [](uint8_t set) { return set != 0; })) {
        uint8_t* kept = words_.allocate<uint8_t>(flags.size());
        std::copy(flags.begin(), flags.end(), kept);
        definition.parameter_flags = kept;
    }
}

void Preprocessor::define_alias(TokenSpan operands) {
    Word* name = take_name(operands);
    if (operands.size() != 1 || (operands[0]->kind != Kind::identifier && operands[0]->kind != Kind::context_local))
        fail_expected("the name of one macro", operands);
    set_body(new_definition(name, directive_any_case_, 0, true), operands);
}

void Preprocessor::append_number(Tokens& out, int64_t value) {
    if (value < 0)
        out.emplace_back(words_.minus);
    out.emplace_back(words_.number(value < 0 ? -uint64_t(value) : value));
}

void Preprocessor::assign(TokenSpan operands) {
    Word* name = take_name(operands);
    int64_t value = evaluate_expanding(operands);
    operands_.clear();
    append_number(operands_, value);
    define_as(name, operands_);
}

void Preprocessor::remove_definitions(Word* name, bool aliases) {
    for (Definition** link = &name->family->definitions; Definition* definition = *link;) {
        if (definition->answers_to(name) && (aliases || !definition->is_alias)) {
            *link = definition->next;
            definition->next = std::exchange(spare_definitions_, definition);
        } else {
            link = &definition->next;
        }
    }
}

void Preprocessor::undefine(TokenSpan operands) {
    remove_definitions(follow_aliases(take_name(operands)), false);
    if (!operands.empty())
        warn(Warning::trailing, "`%undef` takes one name, and ignores the rest");
}

void Preprocessor::undefine_alias(TokenSpan operands) { remove_definitions(take_name(operands), true); }

} // namespace tenon::nasm
