// `tenon basic` becomes the program `tenon-basic`, so that the other commands pay nothing for it or for libedit.
#include "cli/commands.h"
#include "support/process.h"

#include <cerrno>
#include <cstring>
#include <unistd.h>

namespace tenon::cli {

int basic_command(Invocation& call) {
    if (call.target)
        fail({}, "`tenon basic` takes no --target; a block chooses one with TARGET");
    std::string program = sibling_program("tenon-basic");
    call.argv[0] = program.data();
    execv(program.c_str(), call.argv);
    fail({}, "cannot run {}: {}", program, std::strerror(errno));
}

} // namespace tenon::cli
