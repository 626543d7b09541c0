// Uses tenon as others get it: installed, packaged, and fetched into their own builds.
#include "harness/harness.h"

#include <iterator>

namespace tenon::test {
namespace {

std::string build_folder() { return tenon_program().substr(0, tenon_program().rfind('/')); }

void expect_programs_work(const Scratch& folder, const std::string& root) {
    std::string program = folder.path(root + "/bin/tenon");
    EXPECT_EQ(folder.check({"ls", root + "/bin"}), "tenon\n");
    EXPECT_EQ(folder.check({program, "run", "--target", "x86_64", source_path("examples/hello.asm")}),
              "Hello from tenon\n");
    EXPECT_EQ(folder.check({program, "basic", folder.write("a.bas", "PRINT \"ok\"\n")}), "ok\n");
    std::string prefix = folder.check({program, "prefix"});
    prefix.pop_back();
    EXPECT_TRUE(prefix.starts_with(folder.path()));
    folder.check({"gcc", "-B" + prefix, folder.write("a.c", "int main(void) { return 7; }\n")});
    EXPECT_EQ(folder.run({"./a.out"}).status, 7);
}

TEST(Package, Installs) {
    Scratch folder;
    folder.check({"cmake", "--install", build_folder(), "--prefix", folder.path("root")});
    expect_programs_work(folder, "root");
    folder.check({"cmake", "-S", source_path("tests/package/consumer"), "-B", "build", "-GNinja",
                  "-DCMAKE_PREFIX_PATH=" + folder.path("root")});
    folder.check({"cmake", "--build", "build"});
    EXPECT_EQ(folder.check({"build/consumer"}), "42 on " + std::string(target_name(host_target)) + "\n");

    Words compile = {
        "gcc", "-Wall", "-Werror",
        folder.write(
            "c.c", "#include <tenon/c.h>\nint main(void) { return !tenon_assemble(0, TENON_GNU, \"nop\", 3, 0); }\n")};
    std::istringstream flags(
        folder.check({"pkg-config", "--cflags", "--libs", folder.path("root/lib/pkgconfig/tenon.pc")}));
    compile.insert(compile.end(), std::istream_iterator<std::string>(flags), {});
    folder.check(compile);
    folder.check({"./a.out"});
}

TEST(Package, MakesADebianPackage) {
    Scratch folder;
    folder.check({"cpack", "--config", build_folder() + "/CPackConfig.cmake", "-B", folder.path(), "-D",
                  "CPACK_DEBIAN_FILE_NAME=tenon.deb"});
    folder.check({"dpkg-deb", "-x", "tenon.deb", "root"});
    expect_programs_work(folder, "root/usr");
}

// One build shows three things: FetchContent, cross-building, and the JIT on AArch64.
TEST(Package, IsFetchedAndCrossBuilt) {
    Scratch folder;
    folder.check({"git", "init", "-q", "-b", "main", "repository"});
    Words git = {"git",
                 "--git-dir=" + folder.path("repository/.git"),
                 "-C",
                 source_path(""),
                 "--work-tree=.",
                 "-c",
                 "user.name=test",
                 "-c",
                 "user.email=test"};
    folder.check(git + Words{"add", "CMakeLists.txt", "cmake", "include", "src", "tools"});
    folder.check(git + Words{"commit", "-qm", "The library"});
    // The cross toolchain has no zlib or zstd, and this program compresses nothing.
    for (const char* library : {"libz.a", "libzstd.a"})
        folder.write(library, "!<arch>\n");
    folder.check({"cmake", "-S", source_path("tests/package/consumer"), "-B", "build", "-GNinja",
                  "-DTENON_URL=file://" + folder.path("repository"), "-DCMAKE_SYSTEM_NAME=Linux",
                  "-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++", "-DTENON_GENERATED=" + build_folder() + "/generated",
                  "-DCMAKE_UNITY_BUILD=ON",
                  "-DCMAKE_EXE_LINKER_FLAGS=-static -Wl,--unresolved-symbols=ignore-all -L" + folder.path()});
    folder.check({"cmake", "--build", "build"});
    EXPECT_EQ(folder.check(runner(Target::aarch64) + Words{"build/consumer"}), "42 on aarch64\n");
}

} // namespace
} // namespace tenon::test
