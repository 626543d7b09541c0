// `tenon run`: links into memory, and becomes the program. So there is no file to clean up, and signals and the exit
// status need no passing on.
#include "cli/build.h"

#include "arch/emulator.h"
#include "object/elf/reader.h"
#include "support/process.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

namespace tenon::cli {
namespace {

// Returns only if it failed.
void become(const std::string& program, const std::vector<std::string>& words) {
    execvp(program.c_str(), argument_vector(words).data());
}

} // namespace

int run_command(Invocation& call) {
    std::optional<BuildOptions> options = read_build_options(call, BuildCommand::run);
    if (!options)
        return 0;
    if (options->link.kind == LinkKind::shared || !options->output.empty() || options->writes_dependencies)
        fail({}, "`tenon run` writes no program, so `-Wl,` cannot name an output or ask for a library");
    // A library that was found for linking must be found for running too.
    std::ranges::copy(options->link.library_folders, std::back_inserter(options->link.run_paths));
    std::vector<std::string> words = options->program_arguments;
    words.insert(words.begin(), options->link.inputs.front().name);
    LinkResult program = Build(*options, call.diagnostics).in_memory();
    if (call.diagnostics.has_errors())
        return 1;
    if (!identify_elf(program.bytes))
        fail({}, "{} gives a flat image, which only a machine can run", words[0]);
    flush_messages(call);

    int file = memfd_create("tenon-run", 0);
    if (file < 0 || write(file, program.bytes.data(), program.bytes.size()) != std::ssize(program.bytes))
        fail({}, "cannot hold the program in memory: {}", std::strerror(errno));
    std::string path = fmt::format("/proc/self/fd/{}", file);
    bool is_little_brother = host_target == Target::x86_64 && program.target == Target::i386 && !program.is_dynamic;
    if (program.target == host_target || is_little_brother)
        become(path, words);
    if (program.target == host_target)
        fail({}, "cannot start the program: {}", std::strerror(errno));

    const std::vector<std::string>& flags = options->assembler.machine_flags;
    std::vector<std::string> command =
        emulator_command(program.target, std::count(flags.begin(), flags.end(), "--cpu=lx106") ? "lx106" : "");
    command.insert(command.end(), {"-0", words[0], path});
    command.insert(command.end(), words.begin() + 1, words.end());
    become(command[0], command);
    throw Error{
        {}, fmt::format("cannot run {}: {}", command[0], std::strerror(errno)), "install the package `qemu-user`"};
}

} // namespace tenon::cli
