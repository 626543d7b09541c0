// Runs hosts/checks.cpp on each host and with each unwinder.
#include "harness/harness.h"

#include <filesystem>

namespace tenon::test {
namespace {

std::string built(const std::string& name) { return std::filesystem::path(tenon_program()).replace_filename(name); }

void make_objects(const Scratch& folder, Target host) {
    folder.check(tenon_as(host) +
                 Words{source_path("tests/jit/hosts/" + std::string(target_name(host)) + ".s"), "-o", "code.o"});
    folder.check(gnu_tool(host, "g++") +
                 Words{"-fPIC", "-O2", "-falign-labels=16", "-S", source_path("tests/jit/hosts/compiled.cc")});
    folder.check(tenon_as(host) + Words{"compiled.s", "-o", "compiled.o"});
}

TEST(Hosts, ThisOneWithEachUnwinder) {
    Scratch folder;
    make_objects(folder, host_target);
    EXPECT_EQ(folder.check({built("tests/jit_checks_gcc")}), "all hold with libgcc_s.so.1\n");
    EXPECT_EQ(folder.check({built("tests/jit_checks_llvm")}), "all hold with libunwind.so.1\n");
    // Here the heap cannot have shared memory.
    EXPECT_EQ(folder.check({"prlimit", "--fsize=4096", built("tests/jit_checks_gcc"), "quick"}),
              "all hold with libgcc_s.so.1\n");
}

// Only what loading needs is compiled, as one unit.
void check_under_emulator(Target host, const std::string& arch) {
    Scratch folder;
    make_objects(folder, host);
    Words sources = files_in("src/jit", ".cpp") + files_in("src/jit/heap", ".cpp");
    std::erase(sources, source_path("src/jit/c_api.cpp"));
    for (const char* name : {"support/diagnostics", "support/error", "support/memory", "support/sources",
                             "support/text", "support/format", "object/relocation"})
        sources.push_back(source_path("src/" + std::string(name) + ".cpp"));
    std::string unit;
    for (const std::string& path : sources + Words{source_path("src/arch/" + arch + "/relocations.cpp"),
                                                   source_path("tests/jit/hosts/checks.cpp")})
        unit += "#include \"" + path + "\"\n";
    // What is left undefined reads and writes files, and names other targets.
    folder.check(gnu_tool(host, "g++") + Words{"-std=c++20", "-I" + source_path("src"), "-I" + source_path("include"),
                                               "-I" + built("generated"),
                                               "-Wl,--unresolved-symbols=ignore-all,-z,undefs,-E",
                                               folder.write("unit.cpp", unit)});
    EXPECT_EQ(folder.check(runner(host) + Words{"./a.out", "quick"}), "all hold with libgcc_s.so.1\n");
}

TEST(CrossBuilt, AArch64) { check_under_emulator(Target::aarch64, "aarch64"); }
TEST(CrossBuilt, RiscV) { check_under_emulator(Target::riscv64, "riscv"); }

} // namespace
} // namespace tenon::test
