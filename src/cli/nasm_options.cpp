// NASM's options do not follow getopt's rules: `-MD` may or may not take the next word, and `-MF` is one option while
// `-MD file` is not `-M -D file`. So they are matched against a table.
#include "cli/nasm_options.h"

#include "cli/paths.h"
#include "dialect/nasm/lexer.h"
#include "support/files.h"

#include <algorithm>
#include <cstdlib>
#include <deque>

namespace tenon::cli {
namespace {

struct NasmFormatName {
    std::string_view name;
    NasmFormat format;
    std::string_view extension;
};

constexpr NasmFormatName nasm_formats[] = {{"bin", NasmFormat::binary, ""},
                                           {"ith", NasmFormat::intel_hex, ".ith"},
                                           {"elf", NasmFormat::elf32, ".o"},
                                           {"elf32", NasmFormat::elf32, ".o"},
                                           {"elf64", NasmFormat::elf64, ".o"}};

struct NasmCommandLine : NasmOptions {
    std::deque<std::string> words;
    std::string_view extension;
    std::string debug_format = "dwarf";
    int response_files = 0;

    void set_format(std::string_view name) {
        for (const NasmFormatName& row : nasm_formats) {
            if (equal_ignoring_case(row.name, name)) {
                format = row.format;
                settings.format = row.name;
                extension = row.extension;
                return;
            }
        }
        throw Error{
            {}, fmt::format("the output format `{}` is not supported", name), "there are elf64, elf32, bin and ith"};
    }

    void set_optimization(std::string_view flags) {
        settings.optimization = 2;
        for (Scanner text(flags); text.at < text.end; ++text.at) {
            if (is_digit(*text.at))
                settings.optimization = is_digit(text.at[1]) || (text.at > flags.data() && is_digit(text.at[-1]))
                                            ? 2
                                            : std::min(*text.at - '0', 2);
            else if (*text.at != 'x' && *text.at != 'v' && *text.at != '+')
                fail({}, "there is no optimisation level `-O{}`", flags);
        }
    }

    void add_line(std::string_view directive, std::string_view text) {
        settings.preamble.push_back(fmt::format("{}{}", directive, text));
    }

    // Each line is one argument, or an option and its value.
    void read_response_file(std::string_view path) {
        if (++response_files > 100)
            fail({}, "the response file {} names itself", path);
        InputFile file{std::string(path)};
        std::vector<std::string> found;
        for (std::string_view rest = without_byte_order_mark(file.text(), path); !rest.empty();) {
            std::string_view line = rest.substr(0, rest.find('\n'));
            rest.remove_prefix(std::min(line.size() + 1, rest.size()));
            Scanner text(trim(line));
            if (text.peek() == '-')
                found.emplace_back(nasm::take_field(text));
            if (!text.done())
                found.emplace_back(text.rest());
        }
        words.insert(words.begin(), found.begin(), found.end());
    }
};

enum class Takes : uint8_t {
    nothing,
    value,          ///< Joined to the option, or the next word.
    joined,         ///< Whatever is joined to the option, if anything.
    optional_value, ///< The next word, unless that is an option.
};

struct NasmOption {
    std::string_view name;
    Takes takes;
    void (*apply)(NasmCommandLine& line, std::string_view value);
};

#define DO(statement) [](NasmCommandLine& to [[maybe_unused]], std::string_view value [[maybe_unused]]) { statement; }
using Action = NasmOptions::Action;

// clang-format off
constexpr NasmOption nasm_options[] = {
    {"-f",          Takes::value,          DO(to.set_format(value))},
    {"-o",          Takes::value,          DO(to.output = value)},
    {"-l",          Takes::value,          DO(to.listing = value)},
    {"-I",          Takes::value,          DO(to.settings.include_folders.emplace_back(value))},
    {"-i",          Takes::value,          DO(to.settings.include_folders.emplace_back(value))},
    {"-D",          Takes::value,          DO(to.add_line("", nasm::definition_line(value)))},
    {"-d",          Takes::value,          DO(to.add_line("", nasm::definition_line(value)))},
    {"-U",          Takes::value,          DO(to.add_line("%undef ", value))},
    {"-u",          Takes::value,          DO(to.add_line("%undef ", value))},
    {"-P",          Takes::value,          DO(to.add_line("%include ", nasm::quote(value)))},
    {"-p",          Takes::value,          DO(to.add_line("%include ", nasm::quote(value)))},
    {"--include",   Takes::value,          DO(to.add_line("%include ", nasm::quote(value)))},
    {"--pragma",    Takes::value,          DO(to.add_line("%pragma ", value))},
    {"--before",    Takes::value,          DO(to.add_line("", value))},
    {"--no-line",   Takes::nothing,        DO(to.settings.ignore_line_directives = true)},
    {"-E",          Takes::nothing,        DO(to.action = Action::preprocess)},
    {"-e",          Takes::nothing,        DO(to.action = Action::preprocess)},
    {"-M",          Takes::nothing,        DO(to.action = Action::list_dependencies)},
    {"-MG",         Takes::nothing,        DO(to.action = Action::list_dependencies; to.settings.tolerate_missing_files = true)},
    {"-MD",         Takes::optional_value, DO(to.writes_dependencies = true; if (!value.empty()) to.dependency_file = value)},
    {"-MF",         Takes::value,          DO(to.writes_dependencies = true; to.dependency_file = value)},
    {"-MT",         Takes::value,          DO(to.dependency_target = value)},
    {"-MQ",         Takes::value,          DO(to.dependency_target = quote_for_make(value))},
    {"-MP",         Takes::nothing,        DO(to.phony_targets = true)},
    {"-g",          Takes::joined,         DO(to.debug = true; if (!value.empty()) to.debug_format = value)},
    {"-F",          Takes::value,          DO(to.debug = true; to.debug_format = value)},
    {"-O",          Takes::joined,         DO(to.set_optimization(value))},
    {"-w",          Takes::value,          DO(to.settings.warnings.set(value, {}))},
    {"-W",          Takes::value,          DO(to.settings.warnings.set(value, {}))},
    {"--prefix",    Takes::value,          DO(to.settings.global_names.prefix = value)},
    {"--gprefix",   Takes::value,          DO(to.settings.global_names.prefix = value)},
    {"--suffix",    Takes::value,          DO(to.settings.global_names.suffix = value)},
    {"--postfix",   Takes::value,          DO(to.settings.global_names.suffix = value)},
    {"--gpostfix",  Takes::value,          DO(to.settings.global_names.suffix = value)},
    {"--lprefix",   Takes::value,          DO(to.settings.local_names.prefix = value)},
    {"--lpostfix",  Takes::value,          DO(to.settings.local_names.suffix = value)},
    {"-s",          Takes::nothing,        DO(to.message_file = "-")},
    {"-Z",          Takes::value,          DO(to.message_file = value)},
    {"-@",          Takes::value,          DO(to.read_response_file(value))},
    {"-v",          Takes::nothing,        DO(to.action = Action::show_version)},
    {"--v",         Takes::nothing,        DO(to.action = Action::show_version)},
    {"--version",   Takes::nothing,        DO(to.action = Action::show_version)},
    {"-h",          Takes::joined,         DO(to.action = Action::show_help)},
    {"--help",      Takes::nothing,        DO(to.action = Action::show_help)},
    // These change nothing in the output.
    {"-a",             Takes::nothing, DO()},
    {"-X",             Takes::value,   DO()},
    {"-L",             Takes::value,   DO()},
    {"--keep-all",     Takes::nothing, DO()},
    {"--reproducible", Takes::nothing, DO()},
    {"--limit-",       Takes::value,   DO()},
};
// clang-format on
#undef DO

void read_option(NasmCommandLine& line, std::string word) {
    if (word.starts_with("--limit-"))
        word.erase(8, word.find('=') - 8);
    bool is_long = word.starts_with("--");
    std::string name = is_long ? to_lower(word.substr(0, word.find('='))) : word;
    const NasmOption* option =
        std::find_if(std::begin(nasm_options), std::end(nasm_options), [&](const NasmOption& row) {
            return name == row.name || (!is_long && row.takes != Takes::nothing && name.starts_with(row.name));
        });
    if (option == std::end(nasm_options))
        throw Error{{}, fmt::format("the option `{}` is not supported", word), "`tenon nasm -h` lists those that are"};
    bool joined = word.size() > option->name.size();
    std::string value = joined ? word.substr(option->name.size() + is_long) : "";
    bool optional = option->takes == Takes::optional_value && !line.words.empty() &&
                    (line.words[0] == "-" || !line.words[0].starts_with('-'));
    if (!joined && (option->takes == Takes::value || optional)) {
        if (line.words.empty())
            fail({}, "the option `{}` needs a value", word);
        value = std::move(line.words[0]);
        line.words.pop_front();
    }
    option->apply(line, value);
}

// The options are parted by blanks, or by the first character if that is no `-`.
void read_environment(NasmCommandLine& line) {
    const char* variable = std::getenv("NASMENV");
    std::string_view rest = variable ? variable : "";
    char separator = rest.empty() || rest[0] == '-' ? ' ' : rest[0];
    while (!rest.empty()) {
        std::string_view word = rest.substr(0, rest.find(separator));
        rest.remove_prefix(std::min(word.size() + 1, rest.size()));
        if (!word.empty())
            line.words.emplace_back(word);
    }
}

void complete(NasmCommandLine& line) {
    if (line.input.empty())
        throw Error{{}, "there is no input file", "`tenon nasm -h` shows the usage"};
    line.settings.flat = line.format == NasmFormat::binary || line.format == NasmFormat::intel_hex;
    line.debug = line.debug && !line.settings.flat && line.debug_format != "null";
    if (line.debug && !equal_ignoring_case(line.debug_format, "dwarf"))
        throw Error{{}, fmt::format("the debug format `{}` is not supported", line.debug_format), "use `-F dwarf`"};

    std::string object = with_extension(line.input, line.extension);
    if (object == line.input)
        object = "nasm.out";
    if (line.output.empty())
        line.output = line.action == Action::preprocess ? "-" : object;
    if (line.output != "-")
        object = line.output;
    if (line.dependency_target.empty())
        line.dependency_target = quote_for_make(object);
    if (line.dependency_file.empty())
        line.dependency_file = line.action == Action::list_dependencies ? "-" : with_extension(object, ".d");
    line.writes_dependencies |= line.action == Action::list_dependencies;
}

} // namespace

NasmOptions read_nasm_options(std::span<char* const> arguments) {
    NasmCommandLine line;
    line.set_format("bin");
    read_environment(line);
    line.words.insert(line.words.end(), arguments.begin(), arguments.end());
    for (bool options_end = false; !line.words.empty();) {
        std::string word = std::move(line.words[0]);
        line.words.pop_front();
        if (!options_end && word == "--")
            options_end = true;
        else if (!options_end && word.size() > 1 && word[0] == '-')
            read_option(line, std::move(word));
        else if (!line.input.empty())
            fail({}, "there can be only one input file, but there are {} and {}", line.input, word);
        else
            line.input = std::move(word);
        if (line.action == Action::show_version || line.action == Action::show_help)
            return line;
    }
    complete(line);
    return line;
}

} // namespace tenon::cli
