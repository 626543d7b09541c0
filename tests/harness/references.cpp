// The reference tools of each target, and comparisons of whole files with them.
#include "harness/harness.h"

#include "object/target_info.h"

#include <filesystem>

namespace tenon::test {
namespace {

// Generated source cannot be read in the test, so it is left in the current folder.
testing::AssertionResult failure_on(const Scratch& folder) {
    std::filesystem::path kept = std::filesystem::absolute(std::filesystem::path(folder.path()).filename() += ".s");
    std::filesystem::copy_file(folder.path("input.s"), kept);
    return testing::AssertionFailure() << "with " << kept << ":\n";
}

} // namespace

Words default_flags(Target target) {
    if (target == Target::riscv32)
        return {"-march=rv32gc", "-mabi=ilp32"};
    return target == Target::riscv64 ? Words{"-march=rv64gc", "-mabi=lp64d"} : Words{};
}

Words tenon_as(Target target) {
    return Words{"tenon", "as", "--target", std::string(target_name(target))} + default_flags(target);
}

Words gnu_tool(Target target, std::string_view name) {
    Words command = {std::string(info_of(target == Target::riscv32 ? Target::riscv64 : target).triple) + "-" +
                     std::string(name)};
    if (name == "ld" && target == Target::riscv32)
        return command + Words{"-melf32lriscv"};
    if (name == "as" || (target == Target::riscv32 && (name == "gcc" || name == "g++")))
        return command + default_flags(target);
    return command;
}

Words runner(Target target) {
    if (target == host_target)
        return {};
    std::string qemu = "qemu-" + std::string(target_name(target)), root = "/usr/" + std::string(info_of(target).triple);
    if (target == Target::xtensa)
        return {qemu, "-cpu", "lx106"};
    return target == Target::riscv32 ? Words{qemu} : Words{qemu, "-L", root, "-E", "LD_LIBRARY_PATH=" + root + "/lib"};
}

testing::AssertionResult same_as_gnu(Target target, std::string_view source, const Words& flags) {
    Scratch folder;
    folder.write("input.s", source);
    for (const auto& [assembler, output] : {std::pair(gnu_tool(target, "as"), "gnu.o"), {tenon_as(target), "ours.o"}})
        if (Outcome outcome = folder.run(assembler + flags + Words{"input.s", "-o", output}); outcome.status)
            return failure_on(folder) << assembler[0] << " ends with status " << outcome.status << ":\n"
                                      << outcome.err.substr(0, 6000);
    std::string difference = object_difference(folder.path("gnu.o"), folder.path("ours.o"));
    return difference.empty() ? testing::AssertionSuccess() : failure_on(folder) << difference;
}

testing::AssertionResult survives_printing(Target target, std::string_view source, const Words& gnu_flags) {
    Scratch folder;
    Words tenon = {"tenon", "--target", std::string(target_name(target)), folder.write("input.s", source)};
    folder.check(tenon + Words{"-c", "-o", "direct.o"});
    folder.check(tenon + Words{"-S", "-o", "printed.s"});
    for (const Words& assembler : {tenon_as(target), gnu_tool(target, "as") + gnu_flags}) {
        folder.check(assembler + Words{"printed.s", "-o", "again.o"});
        if (std::string difference = object_difference(folder.path("direct.o"), folder.path("again.o"));
            !difference.empty())
            return testing::AssertionFailure() << "from " << assembler[0] << ":\n" << difference;
    }
    return testing::AssertionSuccess();
}

testing::AssertionResult refuses(Target target, std::string_view source, std::string_view message, const Words& flags) {
    Scratch folder;
    folder.write("input.s", source);
    Outcome outcome = folder.run(tenon_as(target) + flags + Words{"input.s", "-o", "out.o"});
    const std::string& text = outcome.err;
    if (outcome.status == 1 && text.find("input.s:") != text.npos && text.find(": error: ") != text.npos &&
        says(text, message) && !folder.has("out.o"))
        return testing::AssertionSuccess();
    return testing::AssertionFailure() << "expected an error with \"" << message << "\", found status "
                                       << outcome.status << " and:\n"
                                       << text.substr(0, 2000);
}

} // namespace tenon::test
