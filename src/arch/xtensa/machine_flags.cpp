#include "arch/xtensa/machine_flags.h"

#include "support/error.h"

#include <algorithm>
#include <charconv>

namespace tenon::xtensa {
namespace {

/// `--NAME` turns it on, and `--no-NAME` off.
struct Switch {
    std::string_view name;
    bool MachineFlags::*setting;
};
constexpr Switch switches[] = {
    {"transform", &MachineFlags::transform},
    {"longcalls", &MachineFlags::long_calls},
    {"link-relax", &MachineFlags::relocates_local_labels},
    {"text-section-literals", &MachineFlags::text_section_literals},
    {"separate-prop-tables", &MachineFlags::separate_property_tables},
};

// clang-format off
constexpr std::string_view flags_without_effect[] = {
    // What tenon does anyway.
    "-EL", "--no-target-align", "--no-absolute-literals", "--no-trampolines",
    // Where one of these would matter, it is GNU as or else tenon that gives an error.
    "--no-auto-litpools", "--trampolines",
    // These cores have no bundles.
    "--flix", "--no-generate-flix", "--no-allow-flix",
    // GNU as at most warns.
    "--density", "--no-density", "--warn-unaligned-targets",
};
// clang-format on

} // namespace

MachineFlags::MachineFlags(std::span<const std::string> flags) {
    for (const std::string& flag : flags)
        read(flag);
}

void MachineFlags::read(std::string_view flag) {
    bool negated = flag.starts_with("--no-");
    for (const Switch& row : switches)
        if (flag.starts_with("--") && flag.substr(negated ? 5 : 2) == row.name) {
            this->*row.setting = !negated;
            return;
        }
    std::string_view value = flag.substr(flag.find('=') + 1);
    if (flag.starts_with("--cpu=") || flag.starts_with("-mcpu=")) {
        const isa::FeatureRow* found = feature_table.find("processor", value);
        if (!found)
            fail({}, "unknown Xtensa processor `{}`; the choices are `lx106` and `esp32`", value);
        processor = found->name;
        features = found->all;
    } else if (flag.starts_with("--auto-litpool-limit=")) {
        // The limit keeps pools within reach, which tenon sees to by counting bytes.
        int64_t limit = 0;
        bool is_number = std::from_chars(value.begin(), value.end(), limit).ptr == value.end();
        if (!is_number || limit < 100 || limit > 10000)
            fail({}, "`--auto-litpool-limit` must be between 100 and 10000, not `{}`", value);
        text_section_literals = true;
    } else if (flag == "--auto-litpools") {
        text_section_literals = true;
    } else if (flag == "--abi-call0" || flag == "--abi-windowed") {
        abi = flag == "--abi-call0" ? Abi::call0 : Abi::windowed;
    } else if (std::ranges::find(flags_without_effect, flag) == std::end(flags_without_effect)) {
        fail({}, "`{}` is not supported for Xtensa", flag);
    }
}

} // namespace tenon::xtensa
