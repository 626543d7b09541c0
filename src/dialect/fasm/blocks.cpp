// The directives that take a block in braces. All are macros: `rept`, `irp` and `match` differ only in how they bind
// their parameters, and in being expanded as soon as their `}` has come.
#include "dialect/fasm/preprocessor.h"

#include <algorithm>

namespace tenon::fasm {
namespace {

const Token* find_kind(const Token* at, const Token* end, uint8_t kind) {
    return std::find_if(at, end, [&](const Token& token) { return token.kind == kind; });
}

// The comma that ends a pattern of `match`. A token after `=` is taken literally.
const Token* end_of_pattern(const Token* at, const Token* end) {
    while (at < end && at->kind != ',')
        at += at->kind == '=' && at + 1 < end ? 2 : 1;
    return at;
}

} // namespace

const Token* Preprocessor::open_block(Line& line, Keyword kind) {
    const Token *start = line.tokens.data(), *end = start + line.tokens.size();
    const Token* comma = kind == Keyword::match ? end_of_pattern(start, end) : end; // A pattern may have braces.
    const Token* brace = find_kind(comma == end ? start : comma, end, '{');
    definition_.state = Definition::before_brace;
    definition_.kind = kind;
    definition_.header.assign(start, brace);
    definition_.body.clear();
    definition_.origin = line.origin;
    definition_.header_is_text = line.is_text;
    return brace;
}

const Token* Preprocessor::collect(Line& line) {
    Cursor tokens(line.tokens, names_);
    if (definition_.state == Definition::before_brace) {
        definition_.state = Definition::closed;
        tokens.expect('{', "`{`");
        definition_.state = Definition::in_body;
    }
    const Token* brace = find_kind(tokens.at, tokens.end, '}');
    if (brace != tokens.at) {
        // A block that is left open in a repeated one takes in the later turns, and so can grow without end.
        size_t room = definition_.body.capacity();
        if (size_t(brace - tokens.at) > Token::max_size)
            fail(tokens.at->text(), "a line of a block may have at most {} tokens", Token::max_size);
        definition_.body.push_back({line.origin, 0, uint32_t(brace - tokens.at), Token::new_line});
        definition_.body.insert(definition_.body.end(), tokens.at, brace);
        count_expansion((definition_.body.capacity() - room) * sizeof(Token), definition_.origin);
    }
    if (brace == tokens.end)
        return brace;
    close_block();
    return brace + 1;
}

void Preprocessor::close_block() {
    // The block may define others.
    Buffer header(*this), body(*this), subject(*this);
    header.swap(definition_.header);
    body.swap(definition_.body);
    definition_.state = Definition::closed;
    Keyword kind = definition_.kind;
    Line call{header, definition_.origin, definition_.header_is_text};
    Cursor tokens(call.tokens.subspan(1), names_);
    try {
        if (kind == Keyword::macro || kind == Keyword::struc)
            return define_macro(tokens, kind, keep(body));
        if (kind == Keyword::postpone) {
            tokens.expect_end();
            make_text(call, frame_);
            return postponed_.push_back({header[0], keep(body)});
        }
        Frame frame(*this, names_[header[0].name].text(), call);
        if (kind == Keyword::match  ? bind_match(tokens, subject)
            : kind == Keyword::rept ? bind_rept(tokens, frame)
                                    : bind_iteration(tokens, kind, frame))
            expand(body, frame);
    } catch (Error& error) {
        report(std::move(error), call);
    }
}

// ---- Macros with names

void Preprocessor::define_macro(Cursor header, Keyword kind, Tokens body) {
    Macro macro;
    NameId name = read_name(header);
    if (Keyword word = names_[name].keyword;
        kind == Keyword::macro && word != Keyword::none && word <= Keyword::postpone)
        fail(header.at[-1].text(), "a macro cannot have the name of a directive of the preprocessor");
    bool grouped = false;
    for (bool more = !header.done(); more; more = header.accept(',')) {
        grouped = grouped || header.accept('[');
        macro.parameters.push_back(read_parameter(header));
        macro.parameters.back().fallback = keep(macro.parameters.back().fallback);
        macro.group_start += !grouped;
        if (!grouped && header.accept('&')) {
            macro.parameters.back().greedy = true;
            break;
        }
    }
    if (grouped)
        header.expect(']', "`,` or `]`");
    header.expect_end();

    macro.name = names_[name].text();
    macro.body = body;
    macro.places_label = kind == Keyword::struc && std::any_of(body.begin(), body.end(), [](const Token& token) {
                             return token.is_name() && token.text() == ".";
                         });
    macro.previous = std::exchange(kind == Keyword::macro ? names_[name].macro : names_[name].struc, macros_.size());
    macros_.push_back(std::move(macro));
}

Preprocessor::Parameter Preprocessor::read_parameter(Cursor& tokens) {
    Parameter parameter{read_name(tokens)};
    if (tokens.accept('*')) {
        parameter.required = true;
    } else if (tokens.accept('=') || tokens.accept(':')) {
        const Token* start = tokens.at;
        if (tokens.kind() == '<') {
            read_argument(tokens, parameter);
        } else {
            for (int depth = 0; !tokens.done() && tokens.kind() != ',' && tokens.kind() != '&'; tokens.take())
                if ((depth += (tokens.kind() == '[') - (tokens.kind() == ']')) < 0)
                    break;
        }
        parameter.fallback = {start, tokens.at};
    }
    return parameter;
}

Preprocessor::Argument Preprocessor::read_argument(Cursor& tokens, const Parameter& parameter) {
    const Token* start = tokens.at;
    if (tokens.kind() == '<' && !parameter.greedy) {
        int depth = 0;
        do {
            if (tokens.done())
                fail(start->text(), "this argument has no closing `>`");
            depth += (tokens.kind() == '<') - (tokens.kind() == '>');
            tokens.take();
        } while (depth);
        if (tokens.at - start > 2 || !parameter.required)
            return {{start + 1, tokens.at - 1}, true};
    } else {
        tokens.at = parameter.greedy ? tokens.end : find_kind(start, tokens.end, ',');
        if (tokens.at != start)
            return {{start, tokens.at}};
    }
    if (parameter.required)
        fail(start[-1].text(), "the argument `{}` needs a value", names_[parameter.name].text());
    Tokens fallback = parameter.fallback;
    bool bracketed = !fallback.empty() && fallback[0].kind == '<';
    return {bracketed ? fallback.subspan(1, fallback.size() - 2) : fallback, bracketed};
}

void Preprocessor::invoke(uint32_t id, Line& line, const Token* label) {
    Macro& macro = macros_[id];
    if (label && !macro.places_label) {
        Token definition[] = {*label, {":", 0, 1, ':'}};
        emit({definition, line.origin, false});
    }
    Frame frame(*this, macro.name, line);
    frame.label = label;

    Cursor tokens(line.tokens.subspan(label ? 2 : 1), names_);
    const std::vector<Parameter>& parameters = macro.parameters;
    size_t group_size = parameters.size() - macro.group_start;
    bool more = !tokens.done();
    for (size_t i = 0; i < parameters.size(); ++i) {
        arguments_.push_back(read_argument(tokens, parameters[i]));
        if (!(more = tokens.accept(',')) && !tokens.done())
            tokens.fail_expected("`,` after an argument in `<` and `>`");
        if (more && group_size && i + 1 == parameters.size()) {
            i -= group_size;
            ++frame.groups;
        }
    }
    if (more)
        fail((tokens.done() ? tokens.at[-1] : *tokens.at).text(), "too many arguments: `{}` takes {}", macro.name,
             parameters.size());
    for (size_t i = 0; i < parameters.size(); ++i)
        bind(i < macro.group_start ? Binding::single : Binding::per_group, parameters[i].name, frame.first_argument + i,
             i < macro.group_start ? 0 : group_size);

    macro.active = true;
    expand(macro.body, frame);
    macro.active = false;
}

// ---- Blocks that are expanded at once. Each of these says whether there is anything to expand.

bool Preprocessor::bind_rept(Cursor header, Frame& frame) {
    const Token* start = header.at;
    Wide count = read_count(header);
    if (count < 0)
        fail(start->text(), "`rept` needs a count that is not negative, not {}", to_text(count));
    if (const Limits& limits = as_.options.limits; count + turns_ > limits.repeats)
        exceed_limit(frame.call.origin, "the turns of `rept`", "repeats", limits.repeats);
    turns_ += frame.groups = count;
    for (bool more = !header.done(); more; more = header.accept(',')) {
        NameId name = read_name(header);
        const Token* base = header.at;
        Wide first = header.accept(':') ? read_count(header) : 1;
        if (first < INT64_MIN || first + count > INT64_MAX)
            fail(base->text(), "a counter must fit in 64 bits with its sign");
        bind(Binding::counter, name, static_cast<int64_t>(first));
    }
    header.expect_end();
    return count != 0;
}

// An expression of numbers and symbolic constants. A counter's name may follow it without a comma.
Wide Preprocessor::read_count(Cursor& tokens) {
    const Token* start = tokens.at;
    compiler_.drop(compiler_.expression(tokens));
    Buffer numbers(*this);
    numbers.push_back(start[-1]);
    unfold({start, tokens.at}, numbers);
    Cursor unfolded(Tokens(numbers).subspan(1), names_);
    std::optional<Wide> value = compiler_.take_constant(compiler_.expression(unfolded));
    unfolded.expect_end();
    if (!value)
        throw Error{start->text(), "the preprocessor cannot work this value out",
                    "it knows only numbers and symbolic constants; `repeat` can count with labels and `=` values"};
    return *value;
}

// Replaces each symbolic constant by its value in brackets, to any depth.
void Preprocessor::unfold(Tokens tokens, std::vector<Token>& result) {
    NestingGuard guard(depth_, as_.options.limits, frame_->call.origin, "symbolic constants");
    count_expansion(tokens.size_bytes(), frame_->call.origin);
    for (const Token& token : tokens) {
        const Name& name = names_[token.name];
        if (name.constant) {
            result.push_back({"(", 0, 1, '('});
            unfold(constants_[name.constant].value, result);
            result.push_back({")", 0, 1, ')'});
        } else {
            result.push_back(name.keyword == Keyword::line_number ? make_token(std::to_string(line_number_)) : token);
        }
    }
}

bool Preprocessor::bind_iteration(Cursor header, Keyword kind, Frame& frame) {
    Parameter parameter = read_parameter(header);
    header.expect(',', "`,`");
    if (kind == Keyword::irp) {
        do
            arguments_.push_back(read_argument(header, parameter));
        while (header.accept(','));
    } else if (kind == Keyword::irps) {
        while (!header.done())
            arguments_.push_back({{&header.take(), 1}});
    } else {
        for (uint32_t at = names_[read_name(header)].constant; at; at = constants_[at].previous)
            arguments_.push_back({constants_[at].value});
        std::reverse(arguments_.begin() + frame.first_argument, arguments_.end());
    }
    header.expect_end();
    bind(Binding::per_group, parameter.name, frame.first_argument, 1);
    frame.groups = arguments_.size() - frame.first_argument;
    return frame.groups != 0;
}

// Each name takes as few tokens as it can, so after a mismatch only the latest one needs to take more.
bool Preprocessor::bind_match(Cursor header, std::vector<Token>& subject) {
    const Token *pattern = header.at, *pattern_end = end_of_pattern(header.at, header.end);
    header.at = pattern_end;
    header.expect(',', "`,` and the text to match");
    substitute(header.rest(), subject);

    const Token *text = subject.data(), *text_end = text + subject.size();
    const Token* after_name = nullptr;
    size_t first = arguments_.size();
    for (const Token* at = pattern; at < pattern_end || text < text_end;) {
        if (text == text_end)
            return false;
        if (at < pattern_end && at->is_name()) {
            arguments_.push_back({{text++, 1}});
            after_name = ++at;
        } else if (at < pattern_end && same_token(at[at->kind == '='], *text)) {
            at += 1 + (at->kind == '=');
            ++text;
        } else if (after_name) {
            Tokens& taken = arguments_.back().tokens;
            taken = {taken.data(), taken.size() + 1};
            text = taken.data() + taken.size();
            at = after_name;
        } else {
            return false;
        }
    }
    for (const Token* at = pattern; at < pattern_end; at += 1 + (at->kind == '='))
        if (at->is_name())
            bind(Binding::single, name_to_define(*at), first++);
    return true;
}

} // namespace tenon::fasm
