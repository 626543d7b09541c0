#include "basic/language/compiler.h"

#include "basic/assembly/block.h"
#include "support/text.h"

#include <algorithm>
#include <charconv>

namespace tenon::basic {

namespace {

int64_t take_label_number(Lexer& text) {
    int64_t number = 0;
    if (is_digit(text.peek()))
        text.at = std::from_chars(text.at, text.end, number).ptr;
    return number;
}

/// The text before the `\` that says that the line goes on. Empty if it has none, or if that is a comment in a block.
std::optional<std::string_view> before_continuation(std::string_view text) {
    bool in_string = false;
    for (size_t i = 0; i < text.size(); ++i) {
        in_string ^= text[i] == '"';
        if (in_string)
            continue;
        if (text[i] == '\\')
            return text.substr(0, i);
        if (text[i] == '[' || (text[i] == '{' && (i == 0 || !is_word_char(text[i - 1]))))
            break;
    }
    return std::nullopt;
}

bool ends_with_then(Lexer lexer) {
    bool then = false;
    for (; !lexer.done() && !lexer.peek_word().is("REM"); lexer.skip_token())
        then = lexer.peek_word().is("THEN");
    return then && lexer.done();
}

} // namespace

void Compiler::compile() {
    for (size_t i = 0; i <= unit.lines.size(); ++i)
        unit.line_marks.push_back(new_mark());
    for (size_t i = 0; i < unit.lines.size(); ++i)
        if (Lexer text(unit.lines[i].text); is_digit(text.peek()))
            unit.numeric_labels.emplace(take_label_number(text), i);
    for (; line_index_ < unit.lines.size(); ++line_index_)
        compile_line();

    // What follows has no line of its own.
    static constexpr Line no_line{0, "", "program"};
    line_index_ = unit.lines.size() - 1;
    Site last = unit.lines.empty() ? Site{&no_line, no_line.text} : Site{&line(), line().text};
    size_t first = order_.size();
    place(unit.line_marks.back());
    start({});
    end_statement();
    close_open(open_ifs_, Fault::missing_endif, "This IF has no ENDIF");
    close_open(open_whiles_, Fault::not_in_while, "This WHILE has no ENDWHILE");
    close_open(open_cases_, Fault::missing_endcase, "This CASE has no ENDCASE");
    for (const LoopNest& nest : loop_nests_)
        for (auto [level, mark] : nest.ends) {
            place(mark);
            emit_error({Fault::syntax, "The loop that EXIT leaves has no end"});
        }
    for (size_t i = first; i < order_.size(); ++i)
        static_cast<Site&>(*order_[i]) = last;
    link();
    if (unit.blocks.empty())
        unit.ahead = {};
}

void Compiler::close_open(std::vector<Open>& open, Fault number, std::string_view message) {
    for (const Open& unfinished : open) {
        if (unfinished.otherwise)
            place(unfinished.otherwise);
        place(unfinished.end);
        emit_error({number, std::string(message), {}, {}, unfinished.site});
    }
}

// From the end, so that each run of marks is followed once.
void Compiler::link() {
    for (size_t i = order_.size() - 1; i-- > 0;) {
        Statement* next = order_[i]->next ? order_[i]->next : order_[i + 1];
        order_[i]->next = next->is_mark ? next->next : next;
        if (!order_[i]->line) // A run starts at a mark, and Escape can come there.
            static_cast<Site&>(*order_[i]) = *order_[i + 1];
    }
    for (auto [mark, meant] : redirected_)
        mark->next = meant->next;
}

void Compiler::compile_line() {
    join_continued_lines();
    start(line().text);
    place(unit.line_marks[line_index_]);
    take_label_number(*this);
    line_label();
    while (!done())
        if (!accept(':'))
            compile_statement();
    for (Statement* otherwise : std::exchange(waiting_for_else_, {}))
        place(otherwise);
    if (line_end_)
        place(std::exchange(line_end_, nullptr));
    line_is_conditional_ = false;
    branches_leave_ = true;
}

void Compiler::join_continued_lines() {
    std::string joined;
    std::string_view last = line().text;
    for (size_t next = line_index_ + 1; next < unit.lines.size(); ++next) {
        Lexer following(unit.lines[next].text);
        std::optional<std::string_view> head = following.accept('\\') ? before_continuation(last) : std::nullopt;
        if (!head)
            break;
        joined += *head;
        last = {following.at, following.end};
        unit.lines[next].text.remove_prefix(unit.lines[next].text.size());
    }
    if (last.data() != line().text.data())
        unit.lines[line_index_].text = unit.arena.copy(joined.append(last));
}

void Compiler::line_label() {
    Location start = location();
    std::string_view name = accept('(') ? peek_name() : "";
    if (!name.empty())
        skip(name);
    if (name.empty() || !accept(')') || !options_.is_program) {
        at = start;
        return;
    }
    Variable& label = in.variables[name];
    in.variables.declare(label);
    // Where the lines' own numbers mean nothing, this one gets a number that no program uses.
    label.labelled_line = line().number + (unit.numeric_labels.empty() && line().number ? 0 : max_line_number + 1);
    unit.labelled_lines[label.labelled_line] = line_index_;
}

bool Compiler::continue_on_next_line() {
    if (line_index_ + 1 == unit.lines.size()) {
        std::optional<std::string_view> more = options_.more ? options_.more() : std::nullopt;
        if (!more)
            return false;
        unit.lines.push_back({0, *more, line().file});
        unit.line_marks.push_back(new_mark());
    }
    ++line_index_;
    start(line().text);
    place(unit.line_marks[line_index_]);
    emit_error({Fault::syntax, "This line is inside an assembly block", {}, {}, {&line(), line().text}});
    return true;
}

void Compiler::compile_statement() {
    size_t first = order_.size();
    Site site{&line(), rest()};
    statement_start_ = at;
    runs_on_ = awaits_to_ = false;
    assigned_ = nullptr;
    routine_ = scope_ ? definition_ : nullptr;
    mentions.clear();
    try {
        dispatch();
        // As on the BBC, a keyword is enough to start another.
        if (!runs_on_ && !at_statement_end() && !at_statement_keyword())
            fail_expected(Fault::syntax, "the end of the statement");
    } catch (BasicError& error) {
        if (!possible_assignments_.empty() && possible_assignments_.back().name.data() == site.text.data())
            possible_assignments_.back().has_failed = true;
        recover(std::move(error), first, site.text.data());
    }
    if (site.line == &line())
        site.text = since(site.text.data());
    for (size_t i = first; i < order_.size(); ++i)
        static_cast<Site&>(*order_[i]) = site;
}

// Puts the error before whatever the statement has made so far, and moves on to the next statement.
void Compiler::recover(BasicError error, size_t first, Location start) {
    emit_error(std::move(error));
    std::rotate(order_.begin() + ptrdiff_t(first), order_.end() - 1, order_.end());
    at = start;
    if (peek_word().is("IF") && ends_with_then(*this)) {
        at = end;
        return open_block_if(new_mark());
    }
    do
        skip_token();
    while (!at_statement_end());
}

void Compiler::block() {
    runs_on_ = true;
    Block& block = unit.make<Block>();
    block.scope = scope_;
    Statement* after = new_mark();
    emit_control([&assembly = in.assembly, &block, after](Statement&) {
        assembly.assemble(block);
        return after->next;
    });
    try {
        read_block(*this, block);
    } catch (BasicError& error) {
        if (!error.site.line)
            error.site = {&line(), line().text};
        unit.block_error = unit.block_error.value_or(error);
        block.error = error;
        at = end;
    }
    place(after);
    if (peek() == ';')
        at = end;
    if (!scope_)
        unit.ahead.push_back({AheadStep::Kind::block, is_certain(), &block});
}

void Compiler::emit_error(BasicError error) {
    emit([error] { throw error; });
}

Statement* Compiler::new_mark() { return &unit.adopt(new Statement); }

void Compiler::place(Statement* statement) { order_.push_back(statement); }

void Compiler::jump_to(Statement* mark) {
    place(new_mark());
    order_.back()->next = mark;
}

Statement* Compiler::line_end() { return line_end_ ? line_end_ : line_end_ = new_mark(); }

bool Compiler::is_outside_structures() const {
    return open_ifs_.empty() && open_whiles_.empty() && open_cases_.empty() && !open_loops_;
}

void Compiler::note_ahead(AheadStep step, size_t first_mention, size_t earlier_impurities) {
    if (scope_)
        return;
    // The step stands in for the change that its target noted, which would hide the old value in `P%=P%+4`.
    if (!unit.ahead.empty() && unit.ahead.back().kind == AheadStep::Kind::change &&
        unit.ahead.back().variable == step.variable)
        unit.ahead.pop_back();
    step.is_certain = is_certain() && impurities == earlier_impurities;
    for (size_t i = first_mention; i < mentions.size(); ++i)
        step.uses.push_back(mentions[i].variable);
    unit.ahead.push_back(std::move(step));
}

} // namespace tenon::basic
