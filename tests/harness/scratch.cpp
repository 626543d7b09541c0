#include "harness/harness.h"

#include "support/text.h"

#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tenon::test {
namespace {

// One of a command's standard streams, as a file in memory.
struct Channel {
    int descriptor = memfd_create("channel", MFD_CLOEXEC);
    ~Channel() { close(descriptor); }
    std::string text() const { return contents_of("/proc/self/fd/" + std::to_string(descriptor)); }
};

} // namespace

std::string contents_of(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file)
        throw std::runtime_error("cannot read " + path);
    std::ostringstream text;
    text << file.rdbuf();
    return text.str();
}

Scratch::Scratch() : folder_(std::filesystem::temp_directory_path() / "tenon-test-XXXXXX") {
    if (!mkdtemp(folder_.data()))
        throw std::runtime_error("cannot make " + folder_);
}

Scratch::~Scratch() { std::filesystem::remove_all(folder_); }

std::string Scratch::path(std::string_view name) const {
    return name.empty() ? folder_ : std::string(std::filesystem::path(folder_) / name);
}

std::string Scratch::write(std::string_view name, std::string_view contents) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    if (!(std::ofstream(path(name), std::ios::binary) << contents << std::flush))
        throw std::runtime_error("cannot write " + path(name));
    return path(name);
}

std::string Scratch::read(std::string_view name) const { return contents_of(path(name)); }

bool Scratch::has(std::string_view name) const { return std::filesystem::exists(path(name)); }

Outcome Scratch::run(const Words& command, std::string_view input) const {
    Words words = command;
    if (words[0] == "tenon")
        words[0] = tenon_program();
    std::vector<char*> arguments;
    for (std::string& word : words)
        arguments.push_back(word.data());
    arguments.push_back(nullptr);

    Channel channels[3];
    if (pwrite(channels[0].descriptor, input.data(), input.size(), 0) != std::ssize(input))
        throw std::runtime_error("cannot store a command's input");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder_.c_str());
    for (int i = 0; i < 3; ++i)
        posix_spawn_file_actions_adddup2(&actions, channels[i].descriptor, i);
    pid_t child = 0;
    int failure = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ), status = 0;
    posix_spawn_file_actions_destroy(&actions);
    if (failure || waitpid(child, &status, 0) != child)
        throw std::runtime_error("cannot run " + words[0]);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), channels[1].text(), channels[2].text()};
}

std::string Scratch::check(const Words& command) const {
    Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 0) << testing::PrintToString(command) << "\n" << outcome.err.substr(0, 4000);
    return outcome.out;
}

Words files_in(std::string_view folder, std::string_view extension) {
    Words paths;
    for (const auto& entry : std::filesystem::directory_iterator(source_path(folder)))
        if (entry.path().extension() == extension)
            paths.push_back(entry.path());
    if (paths.empty())
        throw std::runtime_error(std::string(folder) + " has no files that end in " + std::string(extension));
    std::sort(paths.begin(), paths.end());
    return paths;
}

std::vector<TextCase> text_cases(std::string_view file) {
    std::vector<TextCase> cases;
    std::istringstream lines(contents_of(source_path(file)));
    for (std::string line; std::getline(lines, line);) {
        size_t blank = std::min(line.find(' ', 4), line.size());
        if (line.starts_with("=== "))
            cases.push_back({line.substr(4, blank - 4), line.substr(std::min(blank + 1, line.size()))});
        else if (trim(line).starts_with("=="))
            throw std::runtime_error(std::string(file) + " has a mistyped mark: " + line);
        else if (!cases.empty())
            cases.back().text += line + "\n";
    }
    if (cases.empty())
        throw std::runtime_error(std::string(file) + " has no cases");
    return cases;
}

testing::AssertionResult says(const std::string& messages, std::string_view words) {
    std::istringstream lines(messages);
    for (std::string line; std::getline(lines, line);) {
        size_t margin = line.find_first_not_of(" 0123456789");
        bool is_quoted = margin != line.npos && line[margin] == '|';
        if (!is_quoted && line.find(words) != line.npos)
            return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "expected \"" << words << "\" in:\n" << messages.substr(0, 2000);
}

void PrintTo(const TextCase& given, std::ostream* out) { *out << given.name; }

Words operator+(Words a, const Words& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

} // namespace tenon::test
