// The options of GNU as that are ARM's own.
#include "arch/arm/encoder.h"

namespace tenon::arm {
namespace {

// clang-format off
/// These describe the code or choose warnings, and change nothing in a little-endian EABI object.
constexpr std::string_view flags_without_effect[] = {
    "-k", "-EL", "-mlittle-endian", "-mapcs-26", "-mapcs-32", "-mapcs-float", "-mapcs-frame", "-mapcs-reentrant",
    "-mapcs-stack-check", "-matpcs", "-mfloat-abi=hard", "-mfloat-abi=soft", "-mfloat-abi=softfp", "-mwarn-deprecated",
    "-mno-warn-deprecated", "-mwarn-restrict-it", "-mno-warn-restrict-it", "-mwarn-syms", "-mno-warn-syms",
};
// clang-format on

} // namespace

void ArmEncoder::apply_flags() {
    std::optional<std::string_view> architecture, cpu, fpu;
    for (std::string_view flag : line.options().machine_flags) {
        std::string_view value = flag.substr(flag.find('=') + 1), name = flag.substr(0, flag.size() - value.size());
        if (name == "-march=")
            architecture = value;
        else if (name == "-mcpu=")
            cpu = value;
        else if (name == "-mfpu=" || flag == "-mno-fpu")
            fpu = name.empty() ? "softfpa" : value;
        else if (flag == "-mthumb")
            state |= in_thumb;
        else if (flag == "-mthumb-interwork")
            interworks_ = true;
        else if (flag == "--fix-v4bx")
            fixes_bx_ = true;
        else if (name == "-meabi=" && (value == "4" || value == "5"))
            eabi_version_ = value[0] - '0';
        else if (name == "-mimplicit-it=" &&
                 (value == "always" || value == "thumb" || value == "arm" || value == "never"))
            implicit_it_ = value == "always" || value == "thumb";
        else if (name == "-mfp16-format=" && (value == "ieee" || value == "alternative"))
            set_half_format(value == "ieee");
        else if (std::ranges::find(flags_without_effect, flag) == std::end(flags_without_effect))
            fail({}, "the ARM target does not support `{}`", flag);
    }

    // Whatever their order, a processor overrules an architecture, and its extensions add to the FPU.
    if (architecture)
        processor_.select_architecture(*architecture);
    if (cpu)
        processor_.select_cpu(*cpu);
    if ((cpu ? cpu : architecture) == "all" && !line.options().preferences.whole_instruction_set)
        processor_.name_everything();
    if (fpu)
        processor_.add_fpu(*fpu);
    features_of_flags_ = processor_.features();
}

} // namespace tenon::arm
