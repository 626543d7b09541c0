// The one list of the targets.
#include "arch/targets.h"

#include "support/parts.h"

#include <algorithm>

namespace tenon {
namespace {

constexpr const TargetInfo* targets[] = {&x86_64_info,  &i386_info,    &aarch64_info, &arm_info,
                                         &riscv32_info, &riscv64_info, &xtensa_info};
static_assert(std::size(targets) == std::size(all_targets));

std::optional<Target> first_target(auto is_wanted) {
    auto found = std::ranges::find_if(targets, [&](const TargetInfo* info) { return is_wanted(*info); });
    return found == std::end(targets) ? std::nullopt : std::optional((*found)->target);
}

} // namespace

const TargetInfo& info_of(Target target) {
    return **std::ranges::find(targets, target, [](const TargetInfo* info) { return info->target; });
}

std::string_view target_name(Target target) { return info_of(target).name; }

std::optional<Target> find_target(std::string_view name) {
    name = name.starts_with("x86-64") ? "x86_64" : name.substr(0, name.find('-'));
    if (name.ends_with("eb") || name.ends_with("be"))
        return std::nullopt;
    return first_target([&](const TargetInfo& info) {
        for (std::string_view other : Parts(info.spellings, ' '))
            if (other.ends_with('*') ? name.starts_with(other.substr(0, other.size() - 1)) : name == other)
                return true;
        return name == info.name;
    });
}

std::optional<Target> target_of_elf(uint16_t elf_machine, bool is_64) {
    return first_target(
        [&](const TargetInfo& info) { return info.elf_machine == elf_machine && is_64_bit(info.target) == is_64; });
}

} // namespace tenon
