#include "basic/runner/jobs.h"

#include "basic/runner/platform.h"
#include "object/elf/reader.h"
#include "support/files.h"
#include "support/process.h"

#include <sys/wait.h>

namespace tenon::basic {
namespace {

std::vector<std::string> command_for(const std::string& path) {
    // With a folder in front, it is neither an option nor a name to look for in the PATH.
    std::string explicit_path = path.starts_with('/') ? path : "./" + path;
    InputFile file(explicit_path);
    std::optional<ElfIdentity> identity = identify_elf(file.bytes());
    if (!identity)
        return {own_path(), explicit_path};
    if (!identity->target)
        fault(Fault::job, "`{}` is for a processor that tenon does not know", path);
    std::vector<std::string> command = emulator_for(*identity->target);
    command.push_back(explicit_path);
    return command;
}

} // namespace

int64_t Jobs::spawn(const std::string& path) {
    children_.emplace_back(numbering_errors(Fault::file_not_found, [&] { return command_for(path); }));
    return int64_t(children_.size());
}

int64_t Jobs::wait(int64_t job) {
    if (uint64_t(job) - 1 >= children_.size())
        fault(Fault::job, "There is no job {}", job);
    int status = children_[job - 1].wait(escape_);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

} // namespace tenon::basic
