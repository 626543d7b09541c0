#include "basic/compiler.h"

#include "basic/block.h"
#include "basic/functions.h"
#include "support/name_table.h"

#include <algorithm>
#include <charconv>

namespace tenon::basic {

struct StatementTable {
    struct Row {
        std::string_view name;
        /// Null for a word that only joins the parts of a statement or an expression.
        void (Compiler::*compile)();
    };

    using C = Compiler;
    // clang-format off
    static constexpr Row rows[] = {
        {"IF", &C::if_statement},           {"ELSE", &C::else_statement},       {"ENDIF", &C::endif_statement},
        {"CASE", &C::case_statement},       {"WHEN", &C::when_statement},       {"OTHERWISE", &C::otherwise_statement},
        {"ENDCASE", &C::endcase_statement}, {"FOR", &C::for_statement},         {"NEXT", &C::next_statement},
        {"REPEAT", &C::repeat_statement},   {"UNTIL", &C::until_statement},     {"WHILE", &C::while_statement},
        {"GOTO", &C::goto_statement},       {"GOSUB", &C::gosub_statement},     {"ENDWHILE", &C::endwhile_statement},
        {"RETURN", &C::return_statement},   {"ON", &C::on_statement},           {"END", &C::end_statement},
        {"STOP", &C::stop_statement},       {"QUIT", &C::quit_statement},       {"RUN", &C::run_statement},
        {"CHAIN", &C::chain_statement},

        {"DEF", &C::def_statement},         {"PROC", &C::proc_statement},       {"ENDPROC", &C::endproc_statement},
        {"LOCAL", &C::local_statement},     {"LIBRARY", &C::library_statement}, {"INSTALL", &C::library_statement},
        {"CALL", &C::call_statement},       {"ERROR", &C::error_statement},     {"REPORT", &C::report_statement},

        {"LET", &C::assignment},            {"SWAP", &C::swap_statement},       {"DIM", &C::dim_statement},
        {"CLEAR", &C::clear_statement},     {"TIME", &C::time_statement},       {"DATA", &C::data_statement},
        {"READ", &C::read_statement},       {"RESTORE", &C::restore_statement}, {"REM", &C::remark},
        {"LEFT$", &C::left_assignment},     {"MID$", &C::middle_assignment},    {"RIGHT$", &C::right_assignment},

        {"PRINT", &C::print_statement},     {"INPUT", &C::input_statement},     {"BPUT", &C::bput_statement},
        {"CLOSE", &C::close_statement},     {"PTR", &C::ptr_statement},         {"EXT", &C::ext_statement},
        {"VDU", &C::vdu_statement},         {"CLS", &C::cls_statement},         {"COLOUR", &C::colour_statement},
        {"COLOR", &C::colour_statement},    {"MODE", &C::mode_statement},       {"OFF", &C::cursor_off_statement},
        {"WIDTH", &C::width_statement},     {"WAIT", &C::wait_statement},       {"OSCLI", &C::oscli_statement},

        {"AND"}, {"OR"}, {"EOR"}, {"DIV"}, {"THEN"}, {"OF"}, {"TO"}, {"STEP"}, {"FN"}, {"TAB"}, {"SPC"},
    };
    // clang-format on
};

namespace {

constexpr NameTable statement_table(StatementTable::rows);

int64_t take_label_number(Lexer& text) {
    int64_t number = 0;
    if (is_digit(text.peek()))
        text.at = std::from_chars(text.at, text.end, number).ptr;
    return number;
}

bool ends_with_then(std::string_view text) {
    Lexer lexer(text);
    bool then = false;
    for (; !lexer.done() && !lexer.peek_word().is("REM"); lexer.skip_token())
        then = lexer.peek_word().is("THEN");
    return then && lexer.done();
}

} // namespace

bool is_keyword(std::string_view word) { return statement_table.find(word) || find_built_in(word); }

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
    end_statement();
    close_open(open_ifs_, Fault::missing_endif, "This IF has no ENDIF");
    close_open(open_whiles_, Fault::not_in_while, "This WHILE has no ENDWHILE");
    close_open(open_cases_, Fault::missing_endcase, "This CASE has no ENDCASE");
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
}

void Compiler::compile_line() {
    start(line().text);
    place(unit.line_marks[line_index_]);
    take_label_number(*this);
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

bool Compiler::continue_on_next_line() {
    if (line_index_ + 1 == unit.lines.size())
        return false;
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
    runs_on_ = false;
    mentions.clear();
    try {
        dispatch();
        if (!runs_on_ && !at_statement_end())
            fail_expected(Fault::syntax, "the end of the statement");
    } catch (BasicError& error) {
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
    if (peek_word().is("IF") && ends_with_then(rest())) {
        at = end;
        return open_block_if(new_mark());
    }
    do
        skip_token();
    while (!at_statement_end());
}

void Compiler::dispatch() {
    char first = peek();
    if (first == '[' || first == '{')
        return block();
    if (accept('='))
        return result_statement();
    if (accept('*'))
        return star_command();

    Word word = peek_word();
    std::string_view name = peek_name();
    Lexer after({name.data() + name.size(), end});
    bool assigns = after.accept('=') || after.accept("+=") || after.accept("-=");
    if (!word.is_keyword) {
        if (!assigns && after.peek_word().is("INPUT") && equal_ignoring_case(name, "LINE"))
            return line_statement();
        if (name.empty() && std::string_view("?!$|").find(first) == std::string_view::npos)
            fail_expected(Fault::syntax, "a statement");
        try {
            return assignment();
        } catch (BasicError&) {
            if (!assigns)
                refuse_if_unsupported(name);
            throw;
        }
    }
    const StatementTable::Row* row = statement_table.find(word.text);
    bool is_statement = row && row->compile;
    // `data1 = 5` and `log2 = 1` are assignments, and `IF1=x` is not.
    if (word.text.size() < name.size() && is_digit(name[word.text.size()]) && assigns &&
        !word.is_any({"IF", "UNTIL", "WHILE", "PROC"}))
        return assignment();
    if (assigns && name == word.text && !word.is_any({"TIME", "ELSE", "OTHERWISE", "REM", "DATA"}))
        fault_at(name, Fault::syntax, "`{}` is a keyword, so it cannot be a variable", name);
    if (!is_statement)
        fail_expected(Fault::syntax, "a statement");
    skip(word.text);
    (this->*row->compile)();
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
    if (peek() == '\\')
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
