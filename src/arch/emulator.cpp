#include "arch/emulator.h"

#include "object/target_info.h"

namespace tenon {

std::vector<std::string> emulator_command(Target target, std::string_view cpu) {
    std::string root = "/usr/" + std::string(info_of(target).triple);
    // The library path keeps the emulated loader away from the host's libraries.
    return {"qemu-" + std::string(target_name(target)),
            "-cpu",
            std::string(cpu.empty() ? info_of(target).emulated_cpu : cpu),
            "-L",
            root,
            "-E",
            "LD_LIBRARY_PATH=" + root + "/lib"};
}

} // namespace tenon
