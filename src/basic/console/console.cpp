#include "basic/console/console.h"

#include "basic/language/parser.h"
#include "support/name_table.h"

#include <algorithm>

namespace tenon::basic {
namespace {

class Console {
public:
    Console(Interpreter& interpreter, const ReadLine& read_line) : in_(interpreter), read_line_(read_line) {}

    void run() {
        say("tenon BASIC " TENON_VERSION ". HELP lists the commands.\n");
        for (bool ready = true;;) {
            std::string text;
            Line line{0, {}, "command"};
            try {
                if (ready)
                    say(in_.terminal.column ? "\nReady.\n" : "Ready.\n");
                in_.escape.release();
                std::optional<std::string> typed = read_line_(">", {});
                if (!typed)
                    return;
                line.text = text = std::move(*typed);
                ready = carry_out(text);
            } catch (BasicError& error) {
                if (!error.site.line && !text.empty() && error.number != Fault::escape)
                    error.site = {&line, trim(text)};
                in_.terminal.report(error.number == Fault::escape ? "Escape\n" : describe(error));
                ready = true;
            }
        }
    }

private:
    struct Command {
        std::string_view name;
        void (Console::*run)(Parser& text);
        /// The fewest letters that can stand for it, before a dot.
        size_t shortest;
    };

    // Says whether the line was more than an entry to the program.
    bool carry_out(const std::string& text) {
        static constexpr Command commands[] = {
            {"AUTO", &Console::automatic, 2},    {"BUILD", &Console::build, 2},    {"DELETE", &Console::erase, 3},
            {"EDIT", &Console::edit, 2},         {"HELP", &Console::help, 2},      {"LIST", &Console::list, 1},
            {"LOAD", &Console::load, 2},         {"NEW", &Console::start_anew, 3}, {"OLD", &Console::recover, 1},
            {"RENUMBER", &Console::renumber, 3}, {"SAVE", &Console::save, 2},      {"DUMP", &Console::dump, 2},
        };
        static constexpr NameTable command_table(commands);

        Unit unit;
        Parser parser(in_, unit, text);
        if (parser.done())
            return false;
        if (is_digit(parser.peek())) {
            in_.edit().enter(text);
            return false;
        }
        Location start = parser.at;
        parser.at = std::find_if_not(start, parser.end, is_letter);
        std::string_view word = parser.since(start);
        const Command* command = command_table.find(word);
        bool has_dot = parser.at < parser.end && *parser.at == '.';
        const Variable* structure = in_.variables.find(std::string(word) + '{');
        if (has_dot && structure && structure->is_declared) {
            command = nullptr;
        } else if (has_dot) {
            for (const Command& row : commands)
                if (word.size() >= row.shortest && equal_ignoring_case(word, row.name.substr(0, word.size())))
                    command = &row;
            ++parser.at;
        }
        // `list%=1` and `old=2` are statements.
        if (command &&
            (parser.done() || std::string_view("=%$_({#?!+*/").find(parser.peek()) == std::string_view::npos))
            (this->*command->run)(parser);
        else
            in_.run_command(text, [&] { return read_line_("[ ", {}); });
        return true;
    }

    void say(std::string_view text) {
        in_.terminal.print(text);
        in_.terminal.flush();
    }

    static void expect_end(Parser& text) {
        if (!text.done())
            text.fail_expected(Fault::syntax, "the end of the command");
    }

    static std::optional<uint32_t> line_number(Parser& text) {
        if (!is_digit(text.peek()))
            return std::nullopt;
        return uint32_t(std::min<double>(text.number().real(), max_line_number + 1));
    }

    /// `first,second`, where either may be missing. A single number is both.
    static LineRange line_range(Parser& text) {
        std::optional<uint32_t> first = line_number(text),
                                last = text.accept(',') || text.accept('-') ? line_number(text) : first;
        expect_end(text);
        return {first.value_or(0), last.value_or(max_line_number)};
    }

    static std::pair<uint32_t, uint32_t> start_and_step(Parser& text, uint32_t usual_start) {
        uint32_t start = line_number(text).value_or(usual_start),
                 step = text.accept(',') ? line_number(text).value_or(10) : 10;
        expect_end(text);
        if (step == 0)
            fault(Fault::syntax, "The step must be at least 1");
        return {start, step};
    }

    // A value that came from FN would need a running program.
    static Datum last_value(Parser& text) {
        Parsed value = text.expression();
        if (value.calls)
            fault(Fault::syntax, "A command cannot call a function");
        expect_end(text);
        return value();
    }

    static std::string path(Parser& text) { return file_name(last_value(text)); }

    void automatic(Parser& text) {
        const auto& lines = in_.program().lines;
        auto [number, step] = start_and_step(text, lines.empty() ? 10 : lines.rbegin()->first / 10 * 10 + 10);
        for (;; number += step) {
            auto old = lines.find(number);
            std::optional<std::string> typed =
                read_line_(fmt::format("{:>5} ", number), old == lines.end() ? "" : old->second);
            if (!typed || trim(*typed).empty())
                return;
            in_.edit().enter(fmt::format("{} {}", number, *typed));
        }
    }

    void build(Parser& text) { in_.assembly.build(path(text)); }

    void dump(Parser& text) {
        in_.assembly.list_area(text.done() ? std::nullopt : std::optional(last_value(text).integer()));
    }

    void erase(Parser& text) {
        if (text.done())
            text.fail_expected(Fault::syntax, "a line number");
        LineRange range = line_range(text);
        in_.edit().erase(range);
    }

    void edit(Parser& text) {
        std::optional<uint32_t> number = line_number(text);
        if (!number)
            text.fail_expected(Fault::syntax, "a line number");
        expect_end(text);
        auto line = in_.program().lines.find(*number);
        if (line == in_.program().lines.end())
            fault(Fault::unknown_line, "No such line {}", *number);
        if (std::optional<std::string> typed = read_line_(fmt::format("{:>5} ", *number), line->second))
            in_.edit().enter(fmt::format("{} {}", *number, *typed));
    }

    void help(Parser& text) { say(help_text(trim(text.rest()))); }
    void list(Parser& text) { say(in_.program().listing(line_range(text), 5)); }

    void load(Parser& text) { in_.replace_program(Program::load(path(text))); }

    void start_anew(Parser& text) {
        expect_end(text);
        in_.replace_program({});
    }

    void recover(Parser& text) {
        expect_end(text);
        in_.recover_program();
    }

    void renumber(Parser& text) {
        auto [start, step] = start_and_step(text, 10);
        for (const std::string& problem : in_.renumber(start, step))
            say(problem + '\n');
    }

    void save(Parser& text) { in_.save_program(text.done() ? std::nullopt : std::optional(path(text))); }

    Interpreter& in_;
    const ReadLine& read_line_;
};

} // namespace

void run_console(Interpreter& interpreter, const ReadLine& read_line) { Console(interpreter, read_line).run(); }

} // namespace tenon::basic
