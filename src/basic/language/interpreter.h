// All that a running program can see and change, and the loop that runs it.
#pragma once

#include "basic/assembly/assembly.h"
#include "basic/language/channels.h"
#include "basic/language/control_stack.h"
#include "basic/language/pointers.h"
#include "basic/language/program.h"
#include "basic/language/terminal.h"
#include "basic/runner/jobs.h"
#include "basic/runner/machine_code.h"

namespace tenon::basic {

// These are thrown to end a program.
struct EndOfProgram {};
struct Quit {
    int status;
};
struct Chain {
    /// Without one, the same program starts again.
    std::optional<Program> program;
};

struct ErrorTrap {
    Statement* start = nullptr;
    /// The frames that ON ERROR LOCAL keeps.
    size_t depth = 0;
    bool is_local = false;
};

struct ErrorHandler : ErrorTrap {
    /// What ON ERROR LOCAL took the place of.
    ErrorTrap outer = {};
};

struct DataPointer {
    const Unit* unit = nullptr;
    size_t item = 0;
};

class Interpreter {
public:
    explicit Interpreter(EscapeKey& escape_key, size_t max_frames = ControlStack::max_frames);

    // These report an error that nothing traps, and then give false. QUIT is thrown on.

    /// RUN.
    bool run();
    /// Gives a line, or nothing at the end of the input.
    using MoreLines = std::function<std::optional<std::string>()>;
    /// Runs a line that has no number, and the further lines of a block that it leaves open.
    bool run_command(std::string_view text, const MoreLines& more);
    /// Gives a message for each number that names no line.
    std::vector<std::string> renumber(int64_t start, int64_t step);

    const Program& program() const { return program_; }
    /// For a change to the program, which also clears the variables.
    Program& edit();
    /// NEW, LOAD and CHAIN. The program that goes is kept for OLD.
    void replace_program(Program program);
    /// OLD. Each further one goes back by another program, and at last comes round again.
    void recover_program();
    /// Without a name, to its own file.
    void save_program(const std::optional<std::string>& path) { path ? program_.save(*path) : program_.save(); }
    /// Before the process ends, so that a failure is heard of.
    void close_files();

    // The rest is for compiled code.

    Datum call_function(const Routine& routine, std::span<const Parsed> arguments, Storage& result);
    /// `= value`.
    void return_value(Datum value);
    Datum evaluate(std::string_view text, Storage& result);
    /// Lets another process's output follow ours, and lets it read our files.
    void flush_for_child();

    Routine& routine(std::string_view keyword, std::string_view name);
    /// For `FN(pointer)`. If `^` did not give the address, the rest of a DEF is there, as a string.
    const Routine& routine_at(std::string_view keyword, int64_t address);
    /// TRACE shows the lines below `limit`, or the routines.
    void set_trace(int64_t limit, bool follows_routines);
    [[noreturn]] void quit(int64_t status);
    void load_library(const std::string& path);
    /// Where the program's line is among its lines.
    size_t line_index(int64_t number) const;
    Statement* line_start(int64_t number) const { return compiled_->line_marks[line_index(number)]->next; }
    const Unit& compiled() const { return *compiled_; }

    /// In centiseconds.
    int64_t time() const;
    void set_time(int64_t centiseconds);

    Variables variables;
    ControlStack stack;
    Memory memory;
    Pointers pointers{memory};
    EscapeKey& escape;
    Terminal terminal;
    Channels channels;
    Assembly assembly;
    MachineCode machine_code{*this};
    Jobs jobs;

    /// The statement that is running.
    const Site* site = nullptr;
    ErrorHandler handler;
    DataPointer data;
    /// What LOCAL ERROR and LOCAL DATA have put aside.
    std::vector<ErrorHandler> saved_handlers;
    std::vector<DataPointer> saved_data;
    struct {
        int64_t number = 0, line = 0;
        std::string message;
    } last_error;
    /// The 33 bits behind RND, and what RND(1) last gave.
    uint64_t random_state;
    double last_random = 0;

private:
    struct Evaluated {
        Unit unit;
        Term term;
    };

    void execute(Statement* statement, size_t base);
    [[gnu::cold]] Statement* trap(BasicError error, size_t base);
    template <typename Start>
    bool supervise(Start start);
    Statement* start_program();
    void compile_program();
    Unit& compile_text(const Program& text, const MoreLines& more = {});
    [[gnu::cold]] void attend(const Statement& statement);
    void forget_code();
    void check_native_stack() const;

    Program program_;
    /// The last that was replaced, and before it all that were never saved.
    std::deque<Program> earlier_programs_;
    /// The program, its libraries and past commands, which a label or a handler may still point into.
    std::deque<Unit> units_;
    Unit* compiled_ = nullptr;
    std::map<std::string, Routine> routines_;
    std::set<std::string> libraries_;
    std::map<std::string, std::shared_ptr<Evaluated>, std::less<>> evaluated_;

    struct {
        int64_t limit = 0;
        bool follows_routines = false;
        /// The last statement that ran.
        Site last = {};
    } trace_;

    Datum result_ = Datum::undefined();
    Storage result_storage_;
    uintptr_t native_stack_floor_;
    int64_t time_origin_ = 0;
};

} // namespace tenon::basic
