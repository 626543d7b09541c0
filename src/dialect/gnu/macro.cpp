#include "dialect/gnu/macro.h"

#include "dialect/gnu/parser.h"

#include <algorithm>
#include <charconv>

namespace tenon::gnu {
namespace {

std::string_view name_at(std::string_view text, size_t at) {
    return text.substr(at, Scanner::end_of_name(text.data() + at) - (text.data() + at));
}

// The first `\` or `&` from `at` on, or else the end.
size_t next_parameter_mark(std::string_view text, size_t at) {
    for (; at < text.size(); at += sizeof(ByteVector)) {
        ByteVector bytes = load<ByteVector>(text.data() + at);
        if (uint32_t found = bits_of((bytes == '\\') | (bytes == '&')))
            return std::min(at + std::countr_zero(found), text.size());
    }
    return text.size();
}

} // namespace

BlankHolders::BlankHolders(std::string_view argument_chars) {
    for (std::string_view characters : {argument_chars, std::string_view("\"'\\")})
        for (char c : characters)
            others_[uint8_t(c)] = true;
}

// A blank stays only between two characters that could be part of a name. So `a + b` is one argument, and `a b` two.
std::string_view squeeze_blanks(std::string_view text, const BlankHolders& holders, Arena& arena) {
    // The two characters of `'x` become up to three digits.
    char *first = arena.allocate(text.size() + text.size() / 2 + 1), *out = first;
    for (const char *at = text.begin(), *end = text.end(); at < end;) {
        char c = *at;
        if (uint8_t(c) > '\'') [[likely]] {
            *out++ = *at++;
        } else if (is_space(c)) {
            at = Scanner(at, end).location();
            *out = ' ';
            out += at < end && out != first && holders.has(*at) && holders.has(out[-1]);
        } else if (c == '"') {
            const char* start = at++;
            while (at < end && *at != '"')
                at += 1 + (*at == '\\');
            out = std::copy(start, at = std::min(at + 1, end), out);
        } else if (Scanner rest(at, end); c == '\'' && at + 1 < end) {
            out = std::to_chars(out, out + 3, read_character(rest)).ptr;
            at = rest.at;
        } else {
            *out++ = *at++;
        }
    }
    *out = 0;
    return {first, out};
}

ArgumentReader::ArgumentReader(Scanner& operands, MacroSyntax syntax, Parser& parser)
    : syntax_(syntax), parser_(parser), location_(operands.location()) {
    text = Scanner(squeeze_blanks(operands.rest(), syntax.blank_holders, parser.sources().arena));
}

void ArgumentReader::separator() {
    text.accept(',');
    text.skip_space();
}

std::string_view ArgumentReader::argument() {
    char first = text.peek();
    if (first != '"' && !(syntax_.alternate && (first == '%' || first == '<'))) [[likely]]
        return read_bare();
    std::string out;
    if (first == '%') {
        if (!std::exchange(has_origin_, true))
            parser_.sources().add_expansion({text.at, text.end}, location_);
        ++text.at;
        out = std::to_string(parser_.constant(text));
    } else {
        bool keeps_quotes = first == '"' && syntax_.alternate;
        out.append(keeps_quotes, '"');
        while (!done() && (*text.at == '"' || (*text.at == '<' && syntax_.alternate)))
            read_quoted(out);
        out.append(keeps_quotes, '"');
    }
    return parser_.sources().arena.copy(out);
}

void ArgumentReader::read_quoted(std::string& out) {
    const char*& at = text.at;
    char open = *at++;
    for (int depth = 0; !done();) {
        char c = *at++;
        if ((c == '!' && syntax_.alternate) || (c == '\\' && open == '"')) {
            out.append(c == '\\', c);
            out.append(!done(), *at);
            at += !done();
        } else if (open == '"' && c == '"' && *at == '"' && !done()) {
            out += *at++;
        } else if (open == '"' ? c == '"' : c == '>' && depth-- == 0) {
            return;
        } else {
            depth += c == '<';
            out += c;
        }
    }
    fail(location_, "an argument here has no closing `{}`", open == '"' ? '"' : '>');
}

// Brackets hold blanks together, but not commas.
std::string_view ArgumentReader::read_bare() {
    const char *start = text.at, *at = start;
    for (int depth = 0; at < text.end; ++at) {
        at = Scanner::end_of_name(at);
        if (at >= text.end || *at == ',' || (*at == ' ' && !depth) || (*at == '<' && syntax_.alternate))
            break;
        if (*at == '"')
            at = std::min(std::find(at + 1, text.end, '"'), text.end - 1);
        depth = std::max(0, depth + (*at == '(' || *at == '[') - (*at == ')' || *at == ']'));
    }
    return {start, text.at = at};
}

std::optional<uint32_t> Macro::parameter_index(std::string_view word) const {
    uint32_t number = parameter_numbers_.find(hash_name(word),
                                              [&](uint32_t at) { return same_text(parameters_[at - 1].name, word); });
    return number ? std::optional(number - 1) : std::nullopt;
}

void Macro::add_parameter(Parameter parameter) {
    uint32_t& number = parameter_numbers_.claim(
        hash_name(parameter.name), [&](uint32_t at) { return parameters_[at - 1].name == parameter.name; });
    if (number)
        fail(name, "there are two parameters called `{}`", parameter.name);
    parameters_.push_back(parameter);
    number = parameters_.size();
}

void Macro::read_parameters(ArgumentReader& reader) {
    for (; !reader.done(); reader.separator()) {
        Parameter parameter{reader.text.name()};
        if (parameter.name.empty())
            fail(name, "expected the name of a parameter, found `{}`", reader.text.rest());
        if (!parameters_.empty() && parameters_.back().takes_rest)
            fail(name, "only the last parameter can be `:vararg`");
        if (reader.text.accept(':')) {
            parameter.required = reader.text.accept_name("req");
            parameter.takes_rest = !parameter.required && reader.text.accept_name("vararg");
            if (!parameter.required && !parameter.takes_rest)
                fail(name, "expected `req` or `vararg` after `{}:`", parameter.name);
        }
        if (reader.text.accept('='))
            parameter.default_value = reader.argument();
        add_parameter(parameter);
    }
}

void Macro::read_arguments(ArgumentReader& reader, bool alternate, std::vector<std::string_view>& values) const {
    values.assign(parameters_.size(), {});
    size_t next = 0;
    for (bool has_keywords = false; !reader.done(); reader.separator()) {
        Scanner ahead = reader.text;
        std::string_view keyword = ahead.name();
        if (!alternate && !keyword.empty() && ahead.at[0] == '=' && ahead.at[1] != '=') {
            std::optional<uint32_t> index = parameter_index(keyword);
            if (!index)
                fail({}, "macro `{}` has no parameter `{}`", name, keyword);
            reader.text.at = ahead.at + 1;
            values[*index] = reader.argument();
            has_keywords = true;
        } else if (has_keywords) {
            fail({}, "an argument without a name cannot follow one with a name");
        } else if (next == parameters_.size()) {
            fail({}, "macro `{}` takes {} argument{}, so `{}` is too many", name, next, next == 1 ? "" : "s",
                 reader.text.rest());
        } else {
            values[next] = parameters_[next].takes_rest ? reader.text.rest() : reader.argument();
            ++next;
        }
    }
    for (size_t i = 0; i < values.size(); ++i) {
        if (values[i].empty() && parameters_[i].required)
            fail({}, "macro `{}` needs a value for `{}`", name, parameters_[i].name);
        if (values[i].empty())
            values[i] = parameters_[i].default_value;
    }
}

void Macro::cut_body(bool alternate) {
    pieces_.clear();
    cut_for_alternate_ = alternate;
    NameMap<uint32_t> locals;
    uint32_t local_count = 0;
    size_t copied = 0, at = 0, last_bracket = body.rfind(')');
    auto replace = [&](size_t end, Piece::Kind kind, uint32_t index = 0) {
        pieces_.push_back({body.substr(copied, at - copied), kind, index});
        copied = at = end;
    };
    // A name is replaced together with the mark before it, and an `&` after it that only joins.
    auto replace_name = [&](size_t start, bool joins) {
        std::string_view word = name_at(body, start);
        size_t end = start + word.size();
        size_t joined = end + (joins && end < body.size() && body[end] == '&');
        if (std::optional<uint32_t> index = parameter_index(word))
            replace(joined, Piece::Kind::parameter, *index);
        else if (const uint32_t* local = word.empty() ? nullptr : locals.find(word))
            replace(joined, Piece::Kind::local, *local);
        else
            at = std::max(end, at + 1);
    };
    for (bool starts_line = true; at < body.size();) {
        if (!alternate && (at = next_parameter_mark(body, at)) == body.size())
            break;
        char c = body[at], next = at + 1 < body.size() ? body[at + 1] : '\0';
        if (c == '\\' && next == '(' && last_bracket != body.npos && last_bracket > at) {
            size_t close = body.find(')', at);
            replace(at + 2, Piece::Kind::nothing);
            at = close;
            replace(close + 1, Piece::Kind::nothing);
        } else if (c == '\\' && next == '@') {
            replace(at + 2, Piece::Kind::number);
        } else if (c == '\\' && next == '&') {
            at += 2;
        } else if (c == '\\' || c == '&') {
            replace_name(at + 1, c == '&');
        } else if (alternate && starts_line && equal_ignoring_case(name_at(body, at), "local")) {
            Scanner names(body.substr(at + 5));
            do
                locals[names.name()] = local_count++;
            while (names.accept(','));
            replace(names.at - body.data(), Piece::Kind::nothing);
        } else if (alternate && is_name_char(c)) {
            replace_name(at, true);
        } else {
            ++at;
        }
        starts_line = c == '\n' || c == ';' || (starts_line && is_space(c));
    }
    pieces_.push_back({body.substr(copied), Piece::Kind::nothing});
}

std::optional<std::string_view> Macro::expand(std::span<const std::string_view> arguments, uint64_t number,
                                              bool alternate, uint64_t room, Arena& arena) {
    if (cut_for_alternate_ != alternate)
        cut_body(alternate);
    char made[2 * text_padding];
    auto inserted = [&](const Piece& piece) -> std::string_view {
        switch (piece.kind) {
        case Piece::Kind::parameter: return arguments[piece.index];
        case Piece::Kind::number: return {made, std::to_chars(made, made + text_padding, number).ptr};
        case Piece::Kind::local: return {made, fmt::format(".LL{}_{}", number, piece.index).copy(made, text_padding)};
        default: return {};
        }
    };
    uint64_t size = 0;
    for (const Piece& piece : pieces_)
        size += piece.text.size() + inserted(piece).size();
    if (size > room)
        return std::nullopt;
    char *first = arena.allocate(size + 1), *out = first;
    for (const Piece& piece : pieces_) {
        out = append_padded(out, piece.text);
        out = append_padded(out, inserted(piece));
    }
    *out = 0;
    return std::string_view(first, size);
}

} // namespace tenon::gnu
