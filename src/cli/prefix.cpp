// `tenon prefix`: the folder of links through which gcc finds tenon as `as` and `ld`. The build makes one for each
// target beside the program, and installing keeps them there.
#include "cli/commands.h"

#include "support/process.h"

namespace tenon::cli {

int prefix_command(Invocation& call) {
    if (call.argc > 1)
        fail({}, "`tenon prefix` takes only `--target`, not `{}`", call.argv[1]);
    std::string program = own_path();
    std::string folder = fmt::format("{}/prefix/tenon-{}/", program.substr(0, program.rfind('/')),
                                     target_name(call.target.value_or(host_target)));
    if (!file_exists(folder + "as"))
        throw Error{{},
                    fmt::format("the folder {} is missing", folder),
                    "install tenon with `cmake --install`, instead of copying the program"};
    print(folder + "\n");
    return 0;
}

} // namespace tenon::cli
