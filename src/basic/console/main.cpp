// `tenon-basic`, which `tenon basic` starts. It is a program of its own so that the assembler loads none of it.
#include "basic/console/console.h"
#include "basic/console/line_editor.h"

#include <clocale>
#include <unistd.h>

namespace tenon::basic {
namespace {

// A signal handler can reach nothing but a global.
constinit EscapeKey escape_key;

void catch_interrupts() {
    struct sigaction action {};
    action.sa_handler = [](int) { escape_key.press(); };
    sigaction(SIGINT, &action, nullptr);
}

void open_console(Interpreter& interpreter) {
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return run_console(interpreter,
                           [&](const std::string&, const std::string&) { return interpreter.terminal.read_line(); });
    std::setlocale(LC_CTYPE, "");
    LineEditor editor(escape_key);
    run_console(interpreter,
                [&](const std::string& prompt, const std::string& draft) { return editor.read(prompt, draft); });
}

int run_main(std::span<char*> arguments) {
    std::string_view first = arguments.empty() ? "" : arguments[0];
    bool wants_help = first == "--help" || first == "-h";
    if (arguments.size() > 1 || (first.size() > 1 && first.starts_with('-'))) {
        std::fputs("usage: tenon basic [FILE]\nRuns a BASIC program, or opens the console.\n",
                   wants_help ? stdout : stderr);
        return wants_help ? 0 : 1;
    }
    catch_interrupts();
    // Passing a limit on the size of files is then an error, and not the end of the console.
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        Interpreter interpreter(escape_key);
        bool has_failed = false;
        if (arguments.empty()) {
            open_console(interpreter);
        } else {
            interpreter.edit() = Program::load(arguments[0]);
            has_failed = !interpreter.run();
        }
        interpreter.close_files();
        return has_failed ? 1 : 0;
    } catch (Quit& quit) {
        return quit.status;
    } catch (BasicError& error) {
        std::fputs(describe(error).c_str(), stderr);
        return 1;
    }
}

} // namespace
} // namespace tenon::basic

int main(int argc, char** argv) { return tenon::basic::run_main({argv + 1, argv + argc}); }
