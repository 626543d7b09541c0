#include "dialect/gnu/macro.h"

#include "dialect/gnu/parser.h"

#include <algorithm>

namespace tenon::gnu {
namespace {

std::string_view name_at(std::string_view text, size_t at) {
    size_t end = at;
    while (end < text.size() && is_name_char(text[end]))
        ++end;
    return text.substr(at, end - at);
}

} // namespace

// A blank stays only between two characters that could be part of a name. So `a + b` is one argument, and `a b` two.
std::string squeeze_blanks(std::string_view text, std::string_view argument_chars) {
    auto holds_blank = [&](char c) {
        return is_name_char(c) || c == '"' || c == '\'' || c == '\\' || argument_chars.find(c) != argument_chars.npos;
    };
    std::string out;
    out.reserve(text.size() + text_padding);
    for (Scanner rest(text); rest.at < rest.end;) {
        char c = *rest.at;
        if (is_space(c)) {
            if (holds_blank(rest.peek()) && !rest.done() && !out.empty() && holds_blank(out.back()))
                out += ' ';
        } else if (c == '"') {
            const char* start = rest.at++;
            while (rest.at < rest.end && *rest.at != '"')
                rest.at += 1 + (*rest.at == '\\');
            rest.at = std::min(rest.at + 1, rest.end);
            out.append(start, rest.at);
        } else if (c == '\'' && rest.at + 1 < rest.end) {
            out += std::to_string(read_character(rest));
        } else {
            out += *rest.at++;
        }
    }
    return out;
}

ArgumentReader::ArgumentReader(Scanner& operands, MacroSyntax syntax, Parser& parser)
    : syntax_(syntax), parser_(parser), location_(operands.location()) {
    squeezed_ = squeeze_blanks(operands.rest(), syntax.argument_chars);
    size_t size = squeezed_.size();
    squeezed_.append(text_padding, '\0');
    text = Scanner(squeezed_.data(), squeezed_.data() + size);
}

void ArgumentReader::separator() {
    text.accept(',');
    text.skip_space();
}

std::string ArgumentReader::argument() {
    std::string out;
    char first = text.peek();
    if (first == '%' && syntax_.alternate) {
        // Symbols keep views of their names, so the expression is read from text that stays.
        if (kept_.empty())
            kept_ = parser_.keep({text.at, text.end}, location_);
        Scanner lasting(kept_.end() - (text.end - text.at - 1), kept_.end());
        Location start = lasting.at;
        out = std::to_string(parser_.constant(lasting));
        text.at += 1 + (lasting.at - start);
    } else if (first == '"' || (first == '<' && syntax_.alternate)) {
        bool keeps_quotes = first == '"' && syntax_.alternate;
        out.append(keeps_quotes, '"');
        while (!done() && (*text.at == '"' || (*text.at == '<' && syntax_.alternate)))
            read_quoted(out);
        out.append(keeps_quotes, '"');
    } else {
        read_bare(out);
    }
    return out;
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
void ArgumentReader::read_bare(std::string& out) {
    const char* start = text.at;
    const char*& at = text.at;
    for (int depth = 0; !done() && *at != ',' && (depth || *at != ' ') && !(*at == '<' && syntax_.alternate); ++at) {
        if (*at == '"')
            at = std::min(std::find(at + 1, text.end, '"'), text.end - 1);
        depth = std::max(0, depth + (*at == '(' || *at == '[') - (*at == ')' || *at == ']'));
    }
    out.append(start, at);
}

std::optional<uint32_t> Macro::parameter_index(std::string_view word) const {
    uint32_t number =
        parameter_numbers_.find(hash_name(word), [&](uint32_t at) { return parameters_[at - 1].name == word; });
    return number ? std::optional(number - 1) : std::nullopt;
}

void Macro::add_parameter(Parameter parameter) {
    uint32_t& number = parameter_numbers_.claim(
        hash_name(parameter.name), [&](uint32_t at) { return parameters_[at - 1].name == parameter.name; });
    if (number)
        fail(name, "there are two parameters called `{}`", parameter.name);
    parameters_.push_back(std::move(parameter));
    number = parameters_.size();
}

void Macro::read_parameters(ArgumentReader& reader) {
    for (; !reader.done(); reader.separator()) {
        Parameter parameter{std::string(reader.text.name())};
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
        add_parameter(std::move(parameter));
    }
}

std::vector<std::string> Macro::read_arguments(ArgumentReader& reader, bool alternate) const {
    std::vector<std::string> values(parameters_.size());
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
            values[next] = parameters_[next].takes_rest ? std::string(reader.text.rest()) : reader.argument();
            ++next;
        }
    }
    for (size_t i = 0; i < values.size(); ++i) {
        if (values[i].empty() && parameters_[i].required)
            fail({}, "macro `{}` needs a value for `{}`", name, parameters_[i].name);
        if (values[i].empty())
            values[i] = parameters_[i].default_value;
    }
    return values;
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

bool Macro::expand(std::span<const std::string> arguments, uint64_t number, bool alternate, uint64_t room,
                   std::string& out) {
    if (cut_for_alternate_ != alternate)
        cut_body(alternate);
    for (const Piece& piece : pieces_) {
        out += piece.text;
        if (piece.kind == Piece::Kind::parameter)
            out += arguments[piece.index];
        else if (piece.kind == Piece::Kind::number)
            out += std::to_string(number);
        else if (piece.kind == Piece::Kind::local)
            append(out, ".LL{}_{}", number, piece.index);
        if (out.size() > room)
            return false;
    }
    return true;
}

} // namespace tenon::gnu
