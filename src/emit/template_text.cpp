#include "emit/template_text.h"

#include "dialect/gnu/lexer.h"
#include "dialect/textbook.h"
#include "emit/processors.h"

#include <algorithm>
#include <charconv>

namespace tenon::emit {
namespace {

constexpr std::string_view argument_prefix = ".L.argument";
using StatementKind = TemplateStatement::Kind;

// `%` becomes a mark, and `@data` a name, since either could start a comment or an operator.
// `origins` learns where in the line each byte of the result, and its end, came from.
std::string mark_holes(std::string_view line, std::vector<uint32_t>& origins) {
    std::string marked;
    origins.clear();
    bool quoted = false;
    for (size_t at = 0; at < line.size(); ++at) {
        std::string_view word = line.substr(at, 5);
        bool is_area =
            !quoted && (word == "@data" || word == "@glob") && !(at + 5 < line.size() && is_word_char(line[at + 5]));
        if (line[at] == TemplateStatement::hole_mark)
            fail({}, "a template cannot hold the byte 0x01");
        quoted ^= line[at] == '"' && (at == 0 || line[at - 1] != '\\');
        if (is_area)
            marked += word == "@data" ? data_name : glob_name;
        else
            marked += is_hole(line, at) ? TemplateStatement::hole_mark : line[at];
        origins.resize(marked.size(), at);
        at += is_area ? 4 : word.starts_with("%%");
    }
    origins.push_back(line.size());
    return marked;
}

// Whether it has only numbers, arguments and operators.
bool is_arithmetic(std::string_view operand) {
    for (size_t at = 0, size; at < operand.size(); at += std::max<size_t>(size, 1)) {
        size = std::find_if_not(operand.begin() + at, operand.end(), is_name_char) - operand.begin() - at;
        std::string_view word = operand.substr(at, size);
        if (operand[at] == '[' ||
            !(word.starts_with("0x") || word.starts_with(argument_prefix) || std::ranges::all_of(word, is_digit)))
            return false;
    }
    return true;
}

} // namespace

uint32_t TemplateStatement::hole_count() const { return std::count(marked.begin(), marked.end(), hole_mark); }

std::vector<TemplateStatement> split_template(std::string_view text, const Encoder& encoder) {
    CommentMarks comment = encoder.traits.comment;
    comment.slashes = CommentMarks::Slashes::doubled; // A template stands in C++ source, and has no macros to cut.
    std::vector<TemplateStatement> statements;
    Sources sources;
    bool is_listing = text.find(';') != text.npos && text.find('\n') != text.npos &&
                      has_semicolon_comments(sources.arena.copy(text), encoder);
    std::vector<uint32_t> origins;
    uint32_t first_argument = 0;
    for (size_t start = 0; start < text.size();) {
        std::string_view line = text.substr(start, text.find('\n', start) - start);
        start += line.size() + 1;
        uint32_t argument = std::exchange(first_argument, first_argument + count_holes(line));
        std::string_view marked = sources.arena.copy(
            mark_holes(line.substr(0, is_listing ? find_unquoted(line, ";") : line.size()), origins));
        std::string_view whole;
        auto add = [&](StatementKind kind, std::string_view part) {
            part = trim(part);
            // The lexer copies a statement that has a comment inside it.
            bool is_copy =
                std::less()(part.data(), marked.data()) || std::less()(marked.data() + marked.size(), part.data());
            std::string_view place = is_copy ? whole : part;
            size_t from = place.data() - marked.data(), to = std::min(from + place.size(), marked.size());
            statements.push_back(
                {kind, std::string(part), argument, trim(line.substr(origins[from], origins[to] - origins[from]))});
            argument += statements.back().hole_count();
        };
        for (gnu::Lexer lexer(marked, comment, sources); lexer.at < lexer.end;) {
            const char* begin = lexer.at;
            gnu::Lexer::Statement found = lexer.next();
            whole = {begin, lexer.at};
            for (Scanner rest(found.begin, found.end); !rest.done();) {
                Scanner ahead = rest;
                std::string_view name =
                    ahead.accept(TemplateStatement::hole_mark) ? ahead.since(rest.at) : ahead.name();
                if (!name.empty() && *ahead.at == ':' && ahead.at < ahead.end) {
                    add(StatementKind::label, name);
                    rest.at = ahead.at + 1;
                } else {
                    add(rest.peek() == '.' ? StatementKind::directive : StatementKind::instruction,
                        Scanner(rest).rest());
                    break;
                }
            }
        }
    }
    return statements;
}

std::string fill_holes(Target target, const TemplateStatement& statement, std::span<const Argument> arguments) {
    std::string text;
    uint32_t next = statement.first_argument;
    // Where the last argument of each kind ends.
    size_t after_number = 0, after_address = 0, after_other = 0;
    for (char c : statement.marked) {
        if (c != TemplateStatement::hole_mark) {
            text += c;
            continue;
        }
        // An integer is spelt out too, since some places take only digits.
        const Argument& argument = arguments[next++];
        if (argument.kind == Argument::integer && argument.value.constant >= 0)
            append(text, "{}", argument.value.constant);
        else if (argument.kind == Argument::integer || argument.kind == Argument::symbol ||
                 argument.kind == Argument::operand)
            append(text, "{}{}", argument_prefix, next - 1);
        else
            text += spelling(target, argument);
        (argument.kind != Argument::integer ? after_other
         : argument.detail                  ? after_address
                                            : after_number) = text.size();
    }
    size_t after_integer = std::max(after_number, after_address);
    size_t place = after_integer > after_other ? branch_destination(target, text) : text.size();
    // In a branch, AArch64 takes a number for a distance, and the other targets take it for an address.
    if (bool is_address = after_address > place; after_integer > place && after_other <= place &&
                                                 is_address == (target == Target::aarch64) &&
                                                 is_arithmetic(std::string_view(text).substr(place)))
        text.insert(place, fmt::format(" {}+(", is_address ? zero_name : here_name)) += ')';
    return text;
}

Value TemplateReader::symbol_value(std::string_view name) {
    uint32_t index = 0;
    const char* end = name.data() + name.size();
    if (!name.starts_with(argument_prefix) ||
        std::from_chars(name.data() + argument_prefix.size(), end, index).ptr != end || index >= arguments.size())
        return named(name);
    if (arguments[index].kind != Argument::operand)
        return unmarked(arguments[index].value);
    return Value::of(stand_ins_.emplace_back(index, as->new_symbol()).second);
}

bool TemplateReader::parse(std::string_view filled, Instruction& instruction,
                           std::vector<std::pair<uint32_t, uint8_t>>* places) {
    Scanner text(filled);
    stand_ins_.clear();
    instruction = {.location = text.location()};
    bool is_instruction = line.encoder().parse(text, instruction);
    text.expect_end();
    std::span<Operand> operands(instruction.operands, instruction.operand_count);
    size_t placed = 0;
    for (const std::pair<uint32_t, SymbolId>& stand_in : stand_ins_) {
        auto place = std::find_if(operands.begin(), operands.end(),
                                  [&](const Operand& one) { return one.value == Value::of(stand_in.second); });
        if (place == operands.end() || place->index || (place->reg && line.options().target != Target::arm))
            continue; // A parser that looks ahead reads a name twice.
        ++placed;
        if (places)
            places->emplace_back(stand_in.first, place - operands.begin());
        else
            put_operand(*place, *arguments[stand_in.first].whole);
    }
    auto same_argument = [](const auto& a, const auto& b) { return a.first == b.first; };
    if (placed != size_t(std::unique(stand_ins_.begin(), stand_ins_.end(), same_argument) - stand_ins_.begin()))
        fail({}, "an Operand can only fill a hole that is a whole operand");
    make_position_independent(line.options().target, instruction);
    return is_instruction;
}

} // namespace tenon::emit
