#include "cli/preprocess.h"

#include "object/target_info.h"
#include "support/parts.h"
#include "support/process.h"

namespace tenon::cli {
namespace {

// The target's own preprocessor knows its macros and headers. Without one, the host's is told the basics.
std::vector<std::string> preprocessor_for(Target target) {
    if (target == host_target)
        return {"cpp"};
    std::string triple(info_of(target).triple);
    if (file_exists("/usr/bin/" + triple + "-cpp"))
        return {triple + "-cpp"};
    std::vector<std::string> command = {"cpp", "-undef", "-D__ELF__", "-isystem", "/usr/" + triple + "/include"};
    for (std::string_view macro : Parts(info_of(target).macros, ' '))
        command.push_back("-D" + std::string(macro));
    return command;
}

} // namespace

std::string preprocessed(const std::string& path, Target target, const SourceOptions& options) {
    std::vector<std::string> command = preprocessor_for(target);
    command.insert(command.end(), {"-x", "assembler-with-cpp"});
    for (const std::string& folder : options.include_folders)
        command.insert(command.end(), {"-I", folder});
    for (const std::string& definition : options.definitions)
        command.push_back("-D" + definition);
    command.push_back(path.starts_with('-') || path.starts_with('@') ? "./" + path : path);
    std::string text;
    if (run_program(command, "cpp", &text) != 0)
        fail({}, "the C preprocessor failed on {}", path);
    return text;
}

} // namespace tenon::cli
