#include "target/emulator.h"

#include "object/machine.h"

namespace tenon {
namespace {

std::string_view fullest_cpu(Target target) {
    switch (target) {
    case Target::riscv32: return "rv32,v=true,vext_spec=v1.0,Zfh=true";
    case Target::riscv64: return "rv64,v=true,vext_spec=v1.0,Zfh=true";
    case Target::xtensa: return "de233_fpu";
    default: return "max";
    }
}

} // namespace

std::vector<std::string> emulator_command(Target target, std::string_view cpu) {
    std::string root = "/usr/" + std::string(machine_of(target).triple);
    // The library path keeps the emulated loader away from the host's libraries.
    return {"qemu-" + std::string(target_name(target)),
            "-cpu",
            std::string(cpu.empty() ? fullest_cpu(target) : cpu),
            "-L",
            root,
            "-E",
            "LD_LIBRARY_PATH=" + root + "/lib"};
}

} // namespace tenon
