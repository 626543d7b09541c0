// Parses `db` and its kin. Constant items that follow each other become one run of bytes.
#include "dialect/fasm/literals.h"
#include "dialect/fasm/parser.h"

namespace tenon::fasm {

void Parser::add_item(DataItem::Kind kind, Location start, uint32_t first, uint32_t second) {
    program_.items.push_back({kind, first, second, static_cast<uint32_t>(start - text_.data())});
    bytes_open_ = kind == DataItem::bytes;
}

void Parser::constant_bytes(const void* bytes, size_t size) {
    if (!size)
        return;
    if (!bytes_open_)
        add_item(DataItem::bytes, text_.data(), program_.bytes.size());
    program_.bytes.put({static_cast<const uint8_t*>(bytes), size});
    program_.items.back().second += size;
}

void Parser::data(Cursor& tokens, const Name& directive) {
    uint32_t first = program_.items.size();
    bytes_open_ = false;
    do
        data_item(tokens, directive);
    while (tokens.accept(','));
    Statement& statement = add(Statement::data);
    statement.unit = directive.detail;
    statement.index = first;
    statement.count = program_.items.size() - first;
}

void Parser::data_item(Cursor& tokens, const Name& directive) {
    unsigned unit = directive.detail;
    Location start = tokens.done() ? nullptr : tokens.at->at;
    if (tokens.accept(Keyword::uninitialised))
        return add_item(DataItem::uninitialised, start);
    if ((unit == 1 || directive.keyword == Keyword::wide_text) && is_lone_string(tokens) &&
        tokens.keyword(1) != Keyword::dup) {
        string_.clear();
        append_unquoted(string_, tokens.take());
        if (unit == 1)
            return constant_bytes(string_.data(), string_.size());
        for (char c : string_)
            constant_bytes(std::array<char, 2>{c, 0}.data(), 2);
        return;
    }

    Code code = compiler_.expression(tokens);
    if (tokens.accept(Keyword::dup))
        return duplicate(tokens, directive, code, start);
    if ((unit == 4 || unit == 6 || unit == 10) && tokens.accept(':'))
        return add_item(DataItem::pair, start, code, compiler_.expression(tokens));
    const Step& step = program_.steps[code];
    if (step.op == Op::real) {
        bool no_infinity = names_.family == Family::arm && unit == 2;
        constant_bytes(real_bytes({step.at, step.index}, step.detail, unit, no_infinity).data(), unit);
        return compiler_.drop(code);
    }
    if (unit == 10)
        fail(start, "`dt` takes a floating-point number, or two integers as `high:low`");
    if (step.op == Op::number && fits_in(step.number(), unit))
        if (std::optional<Wide> value = compiler_.take_constant(code))
            return constant_bytes(&*value, unit);
    add_item(DataItem::value, start, code);
}

void Parser::duplicate(Cursor& tokens, const Name& directive, Code count, Location start) {
    NestingGuard guard(depth_, as_.options.limits, start, "`dup`");
    size_t at = program_.items.size();
    add_item(DataItem::duplicate, start, count);
    bool is_list = tokens.accept('(');
    do
        data_item(tokens, directive);
    while (is_list && tokens.accept(','));
    if (is_list)
        tokens.expect(')', "`,` or `)`");
    program_.items[at].second = program_.items.size() - at - 1;
    bytes_open_ = false;
}

} // namespace tenon::fasm
