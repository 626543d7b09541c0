// Choices, loops and jumps.
#include "basic/language/compiler.h"
#include "support/text.h"

#include <algorithm>

namespace tenon::basic {
namespace {

using Kind = Frame::Kind;

[[gnu::always_inline]] inline bool holds(const Term& condition) { return condition().integer() != 0; }

template <typename Choices, typename Matches>
[[gnu::always_inline]] inline Statement* choose(const Choices& choices, Statement* otherwise, Matches matches) {
    for (const auto& choice : choices)
        for (const Term& candidate : choice.values)
            if (matches(candidate()))
                return choice.start->next;
    return otherwise->next;
}

// A byte is stepped through its Place, which keeps it in range.
Variable* plain_counter(Variable* variable) { return variable && variable->type == Type::byte ? nullptr : variable; }

// Steps a loop that counts in an array's element or in memory.
bool step_in_place(Frame& loop) {
    Datum limit = loop.limit, step = loop.step;
    Place place = loop.counter_place->locate();
    Datum sum = combine_numbers<Op::add>(place.load(), step);
    bool again =
        !(step.real() > 0 ? combine_numbers<Op::greater>(sum, limit) : combine_numbers<Op::less>(sum, limit)).integer();
    place.store(sum);
    return again;
}

[[gnu::always_inline]] inline bool step_loop(Frame& loop) {
    if (Datum* counter = loop.counter) [[likely]] {
        if (counter->is_integer()) {
            int64_t step = int64_t(loop.step.bits), limit = int64_t(loop.limit.bits), sum;
            bool overflows = __builtin_add_overflow(int64_t(counter->bits), step, &sum);
            counter->bits = sum;
            return !overflows && (step > 0 ? sum <= limit : sum >= limit);
        }
        if (counter->is_real()) {
            double step = std::bit_cast<double>(loop.step.bits), limit = std::bit_cast<double>(loop.limit.bits);
            double sum = counter->real() + step;
            *counter = Datum::of(sum);
            return step > 0 ? sum <= limit : sum >= limit;
        }
    }
    return step_in_place(loop);
}

} // namespace

// ---- IF

void Compiler::after_then_or_else() {
    runs_on_ = !is_digit(peek());
    if (!runs_on_)
        goto_statement();
}

void Compiler::open_block_if(Statement* otherwise) {
    open_ifs_.push_back({{&line(), since(statement_start_)}, new_mark(), otherwise});
}

void Compiler::if_statement() {
    Term condition = expression();
    Statement* otherwise = new_mark();
    emit_control([condition, otherwise](Statement& self) { return holds(condition) ? self.next : otherwise->next; });
    bool has_then = accept_keyword("THEN");
    if (has_then && done()) {
        // In `IF a IF b THEN`, either failure skips the lines that follow.
        for (Statement* earlier : std::exchange(waiting_for_else_, {}))
            redirected_.emplace_back(earlier, otherwise);
        return open_block_if(otherwise);
    }
    waiting_for_else_.push_back(otherwise);
    line_is_conditional_ = true;
    after_then_or_else();
}

void Compiler::else_statement() {
    bool starts_line = trim({line().text.data(), statement_start_}).empty();
    if (starts_line && !open_ifs_.empty() && open_ifs_.back().otherwise) {
        jump_to(open_ifs_.back().end);
        place(std::exchange(open_ifs_.back().otherwise, nullptr));
        if (Location joined = at; location() == joined && accept_keyword("IF")) {
            has_else_if_ = true;
            size_t depth = open_ifs_.size();
            if_statement();
            if (options_.else_if_shares_endif && open_ifs_.size() > depth) {
                open_ifs_[depth - 1].otherwise = open_ifs_.back().otherwise;
                open_ifs_.pop_back();
            }
            return;
        }
    } else {
        branches_leave_ &= after_leaving_ == order_.size();
        // Every IF before it that fails comes here, as on the BBC.
        jump_to(line_end());
        for (Statement* otherwise : std::exchange(waiting_for_else_, {}))
            place(otherwise);
        line_is_conditional_ = true;
    }
    after_then_or_else();
}

void Compiler::endif_statement() {
    if (open_ifs_.empty() || line_is_conditional_)
        return;
    if (open_ifs_.back().otherwise)
        place(open_ifs_.back().otherwise);
    place(open_ifs_.back().end);
    open_ifs_.pop_back();
}

// ---- CASE

void Compiler::case_statement() {
    auto& choices = unit.make<std::vector<Choice>>();
    Statement* otherwise = new_mark();
    open_cases_.push_back({{&line(), rest()}, new_mark(), otherwise, &choices});
    Parsed subject = expression();
    if (!accept_keyword("OF"))
        fail_expected(Fault::missing_of, "OF");
    if (subject.is_word)
        return emit_control([word = Term(subject), &choices, otherwise](Statement&) {
            return choose(choices, otherwise,
                          [value = word().integer()](Datum candidate) { return equals_word(value, candidate); });
        });
    emit_control([subject = Term(subject), &choices, otherwise, unused = Storage()](Statement&) mutable {
        Datum value = subject();
        std::optional<Held> held;
        if (!value.is_number())
            value = held.emplace(value).get();
        return choose(choices, otherwise,
                      [&](Datum candidate) { return combine<Op::equal>(value, candidate, unused).integer(); });
    });
}

Compiler::Open& Compiler::current_case() {
    if (open_cases_.empty())
        fault_at(since(statement_start_), Fault::missing_endcase, "{} is not in a CASE", since(statement_start_));
    return open_cases_.back();
}

void Compiler::when_statement() {
    Open& open = current_case();
    jump_to(open.end);
    Choice choice{{}, new_mark()};
    place(choice.start);
    try {
        do
            choice.values.push_back(expression());
        while (accept(','));
        runs_on_ = !peek_word().text.empty();
        if (!runs_on_ && !at_statement_end())
            fail_expected(Fault::syntax, "`,` or `:`");
    } catch (BasicError& error) {
        // The CASE meets the mistake while it is choosing.
        error.site = {&line(), line().text};
        choice.values.push_back(unit.term([error]() -> Datum { throw error; }));
        at = end;
    }
    if (open.otherwise)
        open.choices->push_back(std::move(choice));
}

void Compiler::otherwise_statement() {
    Open& open = current_case();
    jump_to(open.end);
    if (open.otherwise)
        place(std::exchange(open.otherwise, nullptr));
    runs_on_ = true;
}

void Compiler::endcase_statement() {
    if (open_cases_.empty())
        return;
    if (open_cases_.back().otherwise)
        place(open_cases_.back().otherwise);
    place(open_cases_.back().end);
    open_cases_.pop_back();
}

// ---- Loops

void Compiler::for_statement() {
    ++open_loops_;
    Location name = location();
    Parsed counter = target();
    ++nest_of(Kind::for_loop).level;
    counters_.push_back({counter.variable, since(name)});
    counter.variable = plain_counter(counter.variable);
    if (counter.variable && counter.variable->type > Type::real)
        fault_at(name, Fault::type_mismatch, "Type mismatch: a FOR loop counts in a number");
    expect('=');
    awaits_to_ = true;
    Term first = expression();
    awaits_to_ = false;
    if (!accept_keyword("TO"))
        fail_expected(Fault::missing_to, "TO");
    size_t first_limit_mention = mentions.size();
    Term limit = expression();
    Term step = accept_keyword("STEP") ? expression() : unit.constant(Datum::of(int64_t{1}));
    if (Variable* variable = counters_.back().variable) {
        note_read(*variable);
        // One variable does not count two loops at once, nor set its own limit.
        constexpr size_t loops_compared = 20;
        for (std::span<const Mention> others :
             {std::span<const Mention>(counters_).last(std::min(counters_.size(), loops_compared)),
              std::span<const Mention>(mentions).subspan(first_limit_mention)})
            for (const Mention& other : others)
                if (other.variable == variable)
                    spellings_.uses.push_back({variable, other.text, false, name});
    }
    runs_on_ = !peek_word().text.empty();
    emit_control([&stack = in.stack, counter, first, limit, step](Statement& self) {
        Variable* variable = counter.variable;
        variable ? variable->assign(first()) : counter.assignable->locate().store(first());
        Type type = variable ? variable->type : counter().type();
        Datum last = limit().as_number(type), stride = step().as_number(type);
        if (stride.real() == 0)
            fault(Fault::zero_step, "The STEP is zero");
        Frame& loop = stack.push_loop(Kind::for_loop, self.next);
        loop.counter = variable ? &variable->value : nullptr;
        loop.counter_place = counter.assignable;
        loop.limit = last;
        loop.step = stride;
        return self.next;
    });
}

void Compiler::next_statement() {
    do {
        open_loops_ -= open_loops_ > 0 && !line_is_conditional_;
        Variable* named = at_statement_end() || peek() == ',' ? nullptr : named_counter();
        auto own = named ? std::find_if(counters_.rbegin(), counters_.rend(),
                                        [&](const Mention& open) { return open.variable == named; })
                         : counters_.rend();
        named = plain_counter(named);
        // It also ends the loops inside its own.
        size_t ended = own == counters_.rend() ? 1 : own - counters_.rbegin() + 1;
        counters_.resize(counters_.size() - std::min(ended, counters_.size()));
        emit_control([&stack = in.stack, counter = named ? &named->value : nullptr](Statement& self) {
            Frame* loop = stack.surface([counter](const Frame& frame) {
                return frame.kind == Kind::for_loop && (!counter || frame.counter == counter);
            });
            if (!loop) [[unlikely]]
                fault(Fault::not_in_for, "Not in a FOR loop{}", counter ? " with this variable" : "");
            if (step_loop(*loop)) [[likely]]
                return loop->resume;
            stack.pop();
            return self.next;
        });
        while (ended--)
            close_loop(Kind::for_loop);
    } while (accept(','));
}

void Compiler::repeat_statement() {
    ++open_loops_;
    ++nest_of(Kind::repeat_loop).level;
    runs_on_ = true;
    emit_control([&stack = in.stack](Statement& self) { return stack.push_loop(Kind::repeat_loop, self.next).resume; });
}

void Compiler::until_statement() {
    open_loops_ -= open_loops_ > 0 && !line_is_conditional_;
    emit_control([&stack = in.stack, condition = Term(expression())](Statement& self) {
        Frame* loop = stack.surface_kind(Kind::repeat_loop);
        if (!loop) [[unlikely]]
            fault(Fault::not_in_repeat, "Not in a REPEAT loop");
        if (!holds(condition))
            return loop->resume;
        stack.pop();
        return self.next;
    });
    close_loop(Kind::repeat_loop);
}

void Compiler::while_statement() {
    ++nest_of(Kind::while_loop).level;
    Statement* after = new_mark();
    open_whiles_.push_back({{&line(), rest()}, after});
    runs_on_ = true;
    emit_control([&stack = in.stack, condition = Term(expression()), after](Statement& self) {
        if (!holds(condition))
            return after->next;
        stack.push_loop(Kind::while_loop, self.next).condition = &condition;
        return self.next;
    });
}

void Compiler::endwhile_statement() {
    emit_control([&stack = in.stack](Statement& self) {
        Frame* loop = stack.surface_kind(Kind::while_loop);
        if (!loop) [[unlikely]]
            fault(Fault::not_in_while, "Not in a WHILE loop");
        if (holds(*loop->condition))
            return loop->resume;
        stack.pop();
        return self.next;
    });
    close_loop(Kind::while_loop);
    if (!open_whiles_.empty()) {
        place(open_whiles_.back().end);
        open_whiles_.pop_back();
    }
}

Variable* Compiler::named_counter() {
    size_t use = spellings_.uses.size();
    Variable* variable = target().variable;
    if (variable)
        spellings_.uses[use].sets = false;
    return variable;
}

void Compiler::close_loop(Kind kind) {
    LoopNest& nest = nest_of(kind);
    if (auto exit = nest.ends.extract(nest.level--))
        place(exit.mapped());
}

void Compiler::exit_statement() {
    Kind kind = accept_keyword("FOR")      ? Kind::for_loop
                : accept_keyword("REPEAT") ? Kind::repeat_loop
                                           : Kind::while_loop;
    if (kind == Kind::while_loop && !accept_keyword("WHILE"))
        fail_expected(Fault::syntax, "FOR, REPEAT or WHILE");
    Variable* named = kind == Kind::for_loop && !at_statement_end() ? named_counter() : nullptr;
    int level = nest_of(kind).level;
    for (auto open = counters_.rbegin(); named && open != counters_.rend() && open->variable != named; ++open)
        --level;
    Statement*& after = nest_of(kind).ends[level];
    after = after ? after : new_mark();
    named = plain_counter(named);
    emit_control([&stack = in.stack, kind, counter = named ? &named->value : nullptr, after = after](Statement&) {
        if (!stack.surface(
                [&](const Frame& frame) { return frame.kind == kind && (!counter || frame.counter == counter); }))
            fault(Fault::bad_exit, "Bad EXIT: there is no such loop to leave");
        stack.pop();
        return after->next;
    });
}

// ---- Jumps

Compiler::Destination Compiler::destination() {
    Term number = expression();
    if (number.is_constant() && number.cell->is_integer() && options_.is_program)
        if (std::optional<size_t> index = unit.find_line(number.cell->integer()))
            return [mark = unit.line_marks[*index]] { return mark->next; };
    return [&in = in, number] { return in.line_start(number().integer()); };
}

void Compiler::goto_statement() {
    emit_control([to = destination()](Statement&) { return to(); });
}

void Compiler::gosub_statement() {
    emit_control([&stack = in.stack, to = destination()](Statement& self) {
        Statement* start = to();
        stack.push(Kind::subroutine, self.next);
        return start;
    });
}

void Compiler::return_statement() {
    emit_control([&stack = in.stack](Statement&) {
        Frame* subroutine = stack.surface_kind(Kind::subroutine);
        if (!subroutine)
            fault(Fault::not_in_subroutine, "Not in a subroutine");
        stack.pop();
        return subroutine->resume;
    });
}

void Compiler::on_statement() {
    if (accept_keyword("ERROR"))
        return on_error_statement();
    // There is no window to be closed.
    if (accept_keyword("CLOSE"))
        return remark();
    if (at_statement_end())
        return emit_vdu({23, 1, 1, 0, 0, 0, 0, 0, 0, 0});
    Term selector = expression();
    bool is_goto = accept_keyword("GOTO"), is_gosub = !is_goto && accept_keyword("GOSUB");
    // Each takes where to return to, and gives where to go.
    std::vector<std::function<Statement*(Statement*)>> choices;
    do {
        if (is_goto || is_gosub)
            choices.emplace_back([&stack = in.stack, to = destination(), is_gosub](Statement* resume) {
                Statement* start = to();
                if (is_gosub)
                    stack.push(Kind::subroutine, resume);
                return start;
            });
        else if (accept_keyword("PROC"))
            choices.push_back(procedure_call());
        else
            fail_expected(Fault::on_syntax, "GOTO, GOSUB or PROC");
    } while (accept(','));
    Statement* otherwise = peek_word().is("ELSE") ? waiting_for_else_.emplace_back(new_mark()) : nullptr;
    emit_control([selector, choices, otherwise](Statement& self) {
        int64_t choice = selector().integer();
        if (choice >= 1 && choice <= int64_t(choices.size()))
            return choices[choice - 1](self.next);
        if (!otherwise)
            fault(Fault::on_range, "ON range: {} is not between 1 and {}", choice, choices.size());
        return otherwise->next;
    });
}

// ---- Ends

void Compiler::end_statement() {
    // On RISC OS, this asks for more memory.
    if (accept('='))
        return emit([size = Term(expression())] { size(); });
    emit([] { throw EndOfProgram{}; });
}

void Compiler::stop_statement() { emit_error({Fault::fatal, "Stopped"}); }

void Compiler::quit_statement() {
    Term status = at_statement_end() ? unit.constant(Datum::zero(Type::integer)) : expression();
    emit([&in = in, status] { in.quit(status().integer()); });
}

void Compiler::run_statement() {
    if (!at_statement_end())
        return chain_statement();
    emit([] { throw Chain{}; });
}

void Compiler::chain_statement() {
    emit([name = expression()] { throw Chain{Program::load(file_name(name()))}; });
}

} // namespace tenon::basic
