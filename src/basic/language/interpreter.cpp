#include "basic/language/interpreter.h"

#include "basic/language/compiler.h"
#include "basic/language/libraries.h"
#include "basic/language/tokens.h"
#include "support/text.h"

#include <algorithm>
#include <chrono>
#include <sys/resource.h>

namespace tenon::basic {
namespace {

constexpr size_t max_cached_evaluations = 1000;
// Real programs settle in three or four.
constexpr unsigned max_compilations = 10;

uintptr_t native_stack_position() { return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)); }

// FN and EVAL recurse on the processor's stack. A quarter of it is left for the deepest expression or block.
size_t native_stack_budget() {
    rlimit limit{};
    getrlimit(RLIMIT_STACK, &limit);
    return std::min<rlim_t>(limit.rlim_cur, 64 << 20) / 4 * 3;
}

std::chrono::nanoseconds steady_time() { return std::chrono::steady_clock::now().time_since_epoch(); }

} // namespace

Interpreter::Interpreter(EscapeKey& escape_key, size_t max_frames)
    : stack(max_frames), escape(escape_key), terminal(escape_key), assembly(*this), jobs(escape_key),
      random_state((hash_mix(steady_time().count(), 0) & low_mask(33)) | 1),
      native_stack_floor_(native_stack_position() - native_stack_budget()) {
    set_time(0);
}

int64_t Interpreter::time() const { return wrapping_subtract(steady_time().count() / 10'000'000, time_origin_); }

void Interpreter::set_time(int64_t centiseconds) {
    time_origin_ = wrapping_subtract(steady_time().count() / 10'000'000, centiseconds);
}

// ---- Running

// Runs until the function whose frame is at depth `base` has its result.
void Interpreter::execute(Statement* statement, size_t base) {
    EscapeKey& key = escape;
    for (;;) {
        try {
            do {
                site = statement;
                if (key.wants_attention()) [[unlikely]]
                    attend(*statement);
                statement = statement->run();
            } while (statement);
            return;
        } catch (BasicError& error) {
            statement = trap(std::move(error), base);
        } catch (std::bad_alloc&) {
            statement = trap({Fault::no_room, "No room: memory is full"}, base);
        }
    }
}

void Interpreter::attend(const Statement& statement) {
    escape.check();
    Site last = std::exchange(trace_.last, statement);
    // A line is shown each time that it is entered, or starts again.
    bool is_entered = statement.line != last.line || statement.text.data() < last.text.data();
    if (statement.line->number && statement.line->number < trace_.limit && is_entered)
        terminal.print(fmt::format("[{}] ", statement.line->number));
    if (trace_.follows_routines && stack.top().is_call())
        for (const auto& [key, routine] : routines_)
            if (routine.body && routine.body->next == &statement)
                terminal.print(routine.name + ' ');
}

void Interpreter::set_trace(int64_t limit, bool follows_routines) {
    trace_ = {limit, follows_routines, *site};
    escape.set_tracing(limit > 0 || follows_routines);
}

void Interpreter::quit(int64_t status) {
    assembly.give_warnings();
    terminal.restore();
    close_files();
    throw Quit{int(status & 0xff)};
}

Statement* Interpreter::trap(BasicError error, size_t base) {
    if (!error.site.line)
        error.site = *site;
    last_error = {int(error.number), error.site.line->number, error.message};
    if (!handler.start || handler.depth < base || error.number == Fault::fatal)
        throw error;
    ErrorHandler taken = handler;
    if (taken.is_local)
        stack.unwind_to(taken.depth);
    else
        stack.abandon();
    handler = taken;
    return taken.start;
}

void Interpreter::check_native_stack() const {
    if (native_stack_position() < native_stack_floor_) [[unlikely]]
        ControlStack::fail_full();
}

Datum Interpreter::call_function(const Routine& routine, std::span<const Parsed> arguments, Storage& result) {
    check_native_stack();
    const Site* caller = site;
    stack.enter(routine, arguments, Frame::Kind::function, nullptr);
    execute(routine.body->next, stack.depth());
    site = caller;
    if (result_.is_number()) [[likely]]
        return {result_.tag, result_.bits};
    return result.keep(result_);
}

void Interpreter::return_value(Datum value) {
    Frame* call = stack.current_call();
    if (!call || call->kind != Frame::Kind::function) [[unlikely]]
        fault(Fault::not_in_function, "Not in a function");
    result_ = value.is_number() ? value : result_storage_.keep(value);
    stack.leave(*call);
}

Datum Interpreter::evaluate(std::string_view text, Storage& result) {
    check_native_stack();
    auto known = evaluated_.find(text);
    if (known == evaluated_.end()) {
        auto fresh = std::make_shared<Evaluated>();
        Parser parser(*this, fresh->unit, fresh->unit.make<std::string>(text));
        fresh->term = parser.expression();
        if (!parser.done())
            parser.fail_expected(Fault::syntax, "the end of the expression");
        if (evaluated_.size() == max_cached_evaluations)
            evaluated_.clear();
        known = evaluated_.emplace(text, std::move(fresh)).first;
    }
    std::shared_ptr<Evaluated> running = known->second;
    return result.keep(running->term());
}

void Interpreter::flush_for_child() {
    terminal.flush();
    channels.flush();
}

void Interpreter::close_files() {
    channels.close(0);
    terminal.spool({});
}

// ---- Programs and commands

template <typename Start>
bool Interpreter::supervise(Start start) {
    std::optional<BasicError> failure;
    auto attempt = [&](auto work) {
        try {
            work();
        } catch (EndOfProgram&) {
        } catch (BasicError& error) {
            failure = failure.value_or(error);
        }
    };
    for (bool first = true;; first = false) {
        try {
            attempt([&] { execute(first ? start() : start_program(), 0); });
            break;
        } catch (Chain& chain) {
            if (chain.program)
                replace_program(std::move(*chain.program));
        }
    }
    stack.abandon();
    handler = {};
    saved_handlers.clear();
    saved_data.clear();
    terminal.restore();
    attempt([&] { assembly.give_warnings(); });
    attempt([&] { flush_for_child(); });
    if (failure)
        terminal.report(describe(*failure));
    if (failure && failure->number == Fault::unknown_variable && assembly.ahead_error)
        terminal.report(describe(*assembly.ahead_error));
    return !failure;
}

bool Interpreter::run() {
    return supervise([&] { return start_program(); });
}

bool Interpreter::run_command(std::string_view text, const MoreLines& more) {
    return supervise([&] {
        if (!compiled_)
            compile_program();
        Program command{"command", {{0, std::string(text)}}};
        Unit& unit = compile_text(command, more);
        if (unit.block_error)
            throw *unit.block_error;
        // At the console, a block may be the next thing that is typed.
        if (!unit.blocks.empty() || unit.reserves_areas || program_.lines.empty() || !compiled_->blocks.empty())
            assembly.claim_cursor();
        return unit.line_marks[0];
    });
}

Statement* Interpreter::start_program() {
    forget_code();
    compile_program();
    if (!compiled_->blocks.empty()) {
        assembly.check(*compiled_);
        assembly.assemble_ahead(*compiled_);
    }
    return compiled_->line_marks[0];
}

std::vector<std::string> Interpreter::renumber(int64_t start, int64_t step) {
    // Only the names that the program declares tell `REMAINDER=1:GOTO 10` from a remark.
    if (!compiled_)
        compile_program();
    std::vector<std::string> problems = program_.renumber(start, step, variables);
    forget_code();
    return problems;
}

Program& Interpreter::edit() {
    if (compiled_)
        forget_code();
    return program_;
}

void Interpreter::replace_program(Program program) {
    Program replaced = std::exchange(edit(), std::move(program));
    if (replaced.lines.empty())
        return;
    if (!earlier_programs_.empty() && !earlier_programs_.back().is_unsaved())
        earlier_programs_.pop_back();
    earlier_programs_.push_back(std::move(replaced));
}

void Interpreter::recover_program() {
    if (earlier_programs_.empty())
        fault(Fault::bad_command, "There is no earlier program");
    Program replaced = std::exchange(edit(), std::move(earlier_programs_.back()));
    earlier_programs_.pop_back();
    if (!replaced.lines.empty())
        earlier_programs_.push_front(std::move(replaced));
}

void Interpreter::forget_code() {
    stack.abandon();
    handler = {};
    saved_handlers.clear();
    saved_data.clear();
    machine_code.reset();
    memory.reset();
    assembly.reset();
    variables.clear();
    variables.forget_roles();
    pointers.reset();
    trace_.last = {};
    evaluated_.clear();
    libraries_.clear();
    routines_.clear();
    units_.clear();
    compiled_ = nullptr;
}

void Interpreter::compile_program() {
    compiled_ = &compile_text(program_);
    data = {compiled_, 0};
}

Unit& Interpreter::compile_text(const Program& text, const MoreLines& more) {
    std::map<std::string, Routine> routines_before = routines_;
    std::vector<std::string> further_lines;
    Compiler::Options options{compiled_ == nullptr};
    for (unsigned pass = 1;; ++pass) {
        Unit& unit = units_.emplace_back();
        const Program& copy = unit.make<Program>(text);
        for (const auto& [number, line] : copy.lines)
            unit.lines.push_back({number, line, copy.name});
        for (const std::string& line : further_lines)
            unit.lines.push_back({0, unit.arena.copy(line), copy.name});
        options.more = [&]() -> std::optional<std::string_view> {
            std::optional<std::string> line = more && pass == 1 ? more() : std::nullopt;
            if (!line)
                return std::nullopt;
            return unit.arena.copy(further_lines.emplace_back(*line));
        };
        Compiler compiler(*this, unit, options);
        compiler.compile();
        if (pass == max_compilations || !compiler.reconsider())
            return unit;
        for (auto& [key, routine] : routines_)
            if (auto before = routines_before.find(key); before == routines_before.end() || !before->second.body)
                routine = {routine.name};
        units_.pop_back();
    }
}

void Interpreter::load_library(const std::string& path) {
    if (libraries_.contains(path))
        return;
    Unit& unit = compile_text(library_at(path));
    libraries_.insert(path);
    assembly.check(unit);
    if (!unit.blocks.empty())
        assembly.claim_cursor();
}

Routine& Interpreter::routine(std::string_view keyword, std::string_view name) {
    std::string spelling = std::string(keyword).append(name);
    return routines_.try_emplace(to_lower(spelling), Routine{spelling}).first->second;
}

const Routine& Interpreter::routine_at(std::string_view keyword, int64_t address) {
    if (const Routine* named = pointers.routine_at(address)) {
        if (!named->name.starts_with(keyword))
            fault(Fault::bad_call, "Bad call: this points to {}", named->name);
        return *named;
    }
    std::string text = expand_tokens(memory.string_at(address, '\r'), TokenSet::russell);
    std::string name = fmt::format("`{:x}", std::hash<std::string>()(text));
    Routine& made = routine(keyword, name);
    if (!made.body && !made.error)
        compile_text({program_.name, {{0, fmt::format("DEF {}{} {}", keyword, name, text)}}});
    return made;
}

size_t Interpreter::line_index(int64_t number) const {
    if (std::optional<size_t> index = compiled_->find_line(number))
        return *index;
    fault(Fault::unknown_line, "No such line {}", number);
}

} // namespace tenon::basic
