#include "basic/language/star_commands.h"

#include "basic/language/lexer.h"
#include "support/files.h"
#include "support/name_table.h"

#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>

namespace tenon::basic {
namespace {

/// In quotes, or else up to a blank or, for the last, the end.
std::string take_file_name(Lexer& text, bool is_last = true) {
    if (text.peek() == '"')
        return file_name(Datum::of(text.quoted_string()));
    std::string_view name = trim(text.rest());
    text.skip(name = name.substr(0, is_last ? name.npos : name.find(' ')));
    return file_name(Datum::of(name));
}

template <auto call>
void with_file(Interpreter&, Lexer& text) {
    if (std::string name = take_file_name(text); call(name.c_str()) != 0)
        fault(Fault::file, "Cannot use `{}`: {}", name, std::strerror(errno));
}

int make_folder(const char* name) { return mkdir(name, 0777); }

void catalogue(Interpreter& in, Lexer& text) {
    std::string folder = text.done() ? "." : take_file_name(text);
    std::set<std::string> names;
    std::error_code problem, unknown_kind;
    for (std::filesystem::directory_iterator entry(folder, problem), end; !problem && entry != end;
         entry.increment(problem))
        if (std::string name = entry->path().filename(); !name.starts_with('.'))
            names.insert(name + (entry->is_directory(unknown_kind) ? "/" : ""));
    if (problem)
        fault(Fault::file_not_found, "Cannot list `{}`: {}", folder, problem.message());
    for (const std::string& name : names)
        in.terminal.print(name + '\n');
}

void rename_file(Interpreter&, Lexer& text) {
    std::string from = take_file_name(text, false), to = take_file_name(text);
    if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) != 0)
        fault(Fault::file, "Cannot rename `{}` to `{}`: {}", from, to, std::strerror(errno));
}

void type_file(Interpreter& in, Lexer& text) {
    in.channels.flush();
    numbering_errors(Fault::file_not_found, [&] { in.terminal.print(InputFile(take_file_name(text)).text()); });
}

void hexadecimal_size(Interpreter&, Lexer& text) {
    if (trim(text.rest()) != "64")
        fault(Fault::unsupported, "Hexadecimal constants always have 64 bits here");
}

void quit(Interpreter& in, Lexer&) { in.quit(0); }

struct StarCommand {
    std::string_view name;
    /// Null for one that sets what a terminal does not have, or what is always so here.
    void (*run)(Interpreter& in, Lexer& text) = nullptr;
};

// clang-format off
constexpr StarCommand star_commands[] = {
    {"CAT", catalogue},                {"CD", with_file<chdir>},         {"DIR", with_file<chdir>},
    {"DELETE", with_file<unlink>},     {"DEL", with_file<unlink>},       {"ERASE", with_file<unlink>},
    {"MKDIR", with_file<make_folder>}, {"CDIR", with_file<make_folder>}, {"RMDIR", with_file<rmdir>},
    {"RENAME", rename_file},           {"TYPE", type_file},              {"QUIT", quit}, {"BYE", quit},
    {"HEX", hexadecimal_size},
    {"SPOOL", [](Interpreter& in, Lexer& text) { in.terminal.spool(take_file_name(text)); }},
    {"FX"}, {"TV"}, {"KEY"}, {"OPT"}, {"ESC"}, {"FONT"}, {"REFRESH"}, {"FLOAT"}, {"LOWERCASE"},
};
// clang-format on

constexpr NameTable star_command_table(star_commands);

} // namespace

void run_star_command(Interpreter& in, std::string_view text) {
    Lexer lexer(text);
    while (lexer.accept('*')) {
    }
    if (lexer.done() || lexer.peek() == '|')
        return;
    Location start = lexer.at;
    lexer.at = std::find_if_not(start, lexer.end, is_letter);
    const StarCommand* command =
        star_command_table.find(lexer.at == start && lexer.accept('.') ? "CAT" : lexer.since(start));
    if (!command)
        fault(Fault::bad_command,
              "Bad command: the * commands are CAT, CD, DELETE, MKDIR, QUIT, RENAME, RMDIR, SPOOL and TYPE");
    if (command->run)
        command->run(in, lexer);
}

} // namespace tenon::basic
