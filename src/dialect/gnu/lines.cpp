// The loop over the source's lines. Most are repeated from the line cache, without being cut into statements.
#include "dialect/gnu/lookahead.h"
#include "dialect/gnu/parser.h"

namespace tenon::gnu {

void Parser::run_lines(Lexer& lexer, Lookahead* ahead) {
    LineCache::Line lines[128];
    while (!as_.options.shortcuts && has_more(lexer))
        statement(lexer.next());
    while (has_more(lexer)) {
        if (ahead && !macros_->empty()) // Its runs would all be refused.
            std::exchange(ahead, nullptr)->stop();
        Lookahead::Piece piece = ahead ? ahead->piece_at(lexer.at) : Lookahead::Piece{.end = lexer.end};
        if (piece.lines.empty())
            piece.lines = measure_lines(lexer.at, piece.end, lines);
        run_measured(lexer, piece.lines, piece.runs);
        while (piece.lines.empty() && has_more(lexer)) // No line break is left.
            statement(lexer.next());
    }
}

// The first line starts where the lexer is.
void Parser::run_measured(Lexer& lexer, std::span<const LineCache::Line> lines, const LineCache::Runs& runs) {
    LineCache& cache = as_.line_cache();
    const char* next = lexer.at;
    const uint8_t* run_bytes = runs.bytes;
    prefetch_first(lines, cache);
    for (const LineCache::Line& line : lines) {
        cache.prefetch((&line)[lines_fetched_ahead]);
        __builtin_prefetch(next + 1024); // Where runs pass over text, the processor does not fetch it by itself.
        const char* text = std::exchange(next, next + line.size);
        const uint8_t* bytes = line.mark ? std::exchange(run_bytes, run_bytes + line.key_size) : nullptr;
        // A line may have several statements, and one such as `.if` may take more lines.
        if (lexer.at == text) [[likely]] {
            lexer.at = next;
            if (line.mark ? cache.replay_run(line, text, bytes, runs)
                          : cache.replay({line.size, line.hash, line.key_size}, text) || usual_line({text, next - 1}))
                continue;
            lexer.at = text;
            if (!line.mark)
                new_line(line);
        }
        while (lexer.at < next && has_more(lexer))
            statement(lexer.next());
        if (!has_more(lexer))
            return;
    }
}

// Three kinds of line make up half of a compiler's debug information, and each is different. They are taken here, if
// gcc could have written them. False, with nothing done, for any other line. The line has no line break.
[[gnu::always_inline]] inline bool Parser::usual_line(std::string_view line) {
    static constexpr char loc[] = "\t.loc ", leb[] = "\t.uleb128 .L";
    auto is_plain = [&] { return !as_.is_observed() && !marks_labels_ && expressions_.names_are_plain(); };
    if (begins_with(line, ".L"))
        return is_plain() && usual_label(line);
    if (begins_with(line, loc))
        return is_plain() && usual_loc({line.begin() + std::strlen(loc), line.end()}, line.data() + 1);
    return begins_with(line, leb) && is_plain() &&
           usual_difference({line.begin() + std::strlen(leb) - 2, line.end()}, line.data() + 1);
}

// `.L12:`
inline bool Parser::usual_label(std::string_view line) {
    std::string_view name(line.data(), line.size() - 1);
    SymbolId id = line.back() == ':' ? as_.numbered_label(name) : 0;
    if (!id)
        return false;
    as_.begin_statement(name.data());
    as_.label_in_source(id, name);
    return true;
}

// `.uleb128 .LVL5-.LVL3`
inline bool Parser::usual_difference(std::string_view operand, Location statement) {
    size_t minus = std::countr_zero(bits_of(load<ByteVector>(operand.data()) == '-') | 1u << 31);
    if (minus >= operand.size() || !begins_with({operand.begin() + minus, operand.end()}, "-.L"))
        return false;
    SymbolId to = as_.numbered_label({operand.data(), minus});
    SymbolId from = to ? as_.numbered_label({operand.begin() + minus + 1, operand.end()}) : 0;
    if (!from)
        return false;
    as_.begin_statement(statement);
    as_.leb(as_.difference(to, from, operand.data() + minus), false, operand.data());
    return true;
}

// Carries out the line's first statement.
void Parser::new_line(LineCache::Line line) {
    const char* start = lexer_->at;
    Lexer::Statement first = lexer_->next();
    bool ends_in_label =
        line.key_size < LineCache::longest_key && *first.end == '\n' && is_digit(first.end[-(first.end > first.begin)]);
    bool is_all = first.plain && first.begin < first.end && lexer_->at == start + line.size;
    if (!is_all || (line.key_size != line.size && !ends_in_label))
        return statement(first);

    Scanner text(first.begin, first.end);
    as_.begin_statement(text.at);
    LineCache& cache = as_.line_cache();
    if (*text.at != '.') {
        if (macros_->empty() || !call_macro(text))
            cache.record(line, start, true, [&] { as_.instruction(text); });
        return;
    }
    std::string_view name = text.name();
    const Directive* known = find_directive(name);
    if (known && known->run.recorded)
        cache.record(line, start, false, [&] { run_directive(known, name, text); });
    else
        run_directive(known, name, text);
}

} // namespace tenon::gnu
