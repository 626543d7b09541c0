#include "object/machine.h"

#include <elf.h>
#include <utility>

namespace tenon {
namespace {

// In the order of Target.
constexpr Machine machines[] = {
    {"x86_64", "x86_64-linux-gnu", EM_X86_64, true},    {"i386", "i686-linux-gnu", EM_386, false},
    {"aarch64", "aarch64-linux-gnu", EM_AARCH64, true}, {"arm", "arm-linux-gnueabihf", EM_ARM, false},
    {"riscv32", "riscv32-linux-gnu", EM_RISCV, true},   {"riscv64", "riscv64-linux-gnu", EM_RISCV, true},
    {"xtensa", "xtensa-lx106-elf", EM_XTENSA, true},
};

// A `*` stands for the rest of a triple's first part.
constexpr std::pair<std::string_view, Target> spellings[] = {
    {"x86_64", Target::x86_64},    {"x64", Target::x86_64},       {"amd64", Target::x86_64},
    {"x86", Target::i386},         {"i386", Target::i386},        {"i486", Target::i386},
    {"i586", Target::i386},        {"i686", Target::i386},        {"ia32", Target::i386},
    {"aarch64", Target::aarch64},  {"arm64", Target::aarch64},    {"arm", Target::arm},
    {"arm32", Target::arm},        {"armhf", Target::arm},        {"armel", Target::arm},
    {"armv*", Target::arm},        {"thumb", Target::arm},        {"thumbv*", Target::arm},
    {"aarch32", Target::arm},      {"riscv32*", Target::riscv32}, {"rv32*", Target::riscv32},
    {"riscv64*", Target::riscv64}, {"rv64*", Target::riscv64},    {"xtensa", Target::xtensa},
};

} // namespace

const Machine& machine_of(Target target) { return machines[static_cast<size_t>(target)]; }

std::string_view target_name(Target target) { return machine_of(target).name; }

std::optional<Target> find_target(std::string_view name) {
    if (name.starts_with("x86-64"))
        return Target::x86_64;
    name = name.substr(0, name.find('-'));
    if (name.ends_with("eb") || name.ends_with("be"))
        return std::nullopt;
    for (auto [spelling, target] : spellings)
        if (spelling.ends_with('*') ? name.starts_with(spelling.substr(0, spelling.size() - 1)) : name == spelling)
            return target;
    return std::nullopt;
}

std::optional<Target> target_of_elf(uint16_t elf_machine, bool is_64) {
    for (Target target : all_targets)
        if (machine_of(target).elf_machine == elf_machine && is_64_bit(target) == is_64)
            return target;
    return std::nullopt;
}

} // namespace tenon
