// examples/jit, on both of its processors.
#include "harness/harness.h"
#include "jit/back_ends.h"

#include <filesystem>

namespace tenon::test {
namespace {

std::string example_jit() { return std::filesystem::path(tenon_program()).replace_filename("example-jit"); }

// With 27 it takes 111 steps, and peaks at 9232.
constexpr const char* collatz = R"(
    while 1 < n {
        if n & 1 { n = 3 * n + 1; } else { n = n >> 1; }
        if peak < n { peak = n; }
        steps = steps + 1;
    }
    return steps + (peak == 9232) * 100 + (81985529216486895 - 81985529216486890);)";

TEST(ExampleJit, RunsOnTheHost) {
    Scratch scratch;
    EXPECT_EQ(scratch.check({example_jit(), collatz, "27"}), "216\n");
    EXPECT_EQ(scratch.run({example_jit(), "n = 1;\nreturn n +;", "0"}).err, "line 2: expected a name\n");
}

TEST(ExampleJit, LinksNothingOfTheAssembler) {
    constexpr std::string_view message = "there is no directive";
    EXPECT_NE(contents_of(tenon_program()).find(message), std::string::npos);
    EXPECT_EQ(contents_of(example_jit()).find(message), std::string::npos);
}

TEST(ExampleJit, RunsOnAArch64) {
    example::A64BackEnd back_end;
    std::string source = ".data\nvariables: .quad 27, 0, 0\n.text\n.globl _start\n"
                         "_start: ldr x0, =variables\nbl program\nmov x8, 93\nsvc 0\nprogram:\n";
    for (uint8_t byte : example::compile(collatz, back_end))
        source += ".byte " + std::to_string(byte) + "\n";
    Scratch scratch;
    scratch.write("jit.s", source);
    scratch.check(tenon_as(Target::aarch64) + Words{"jit.s", "-o", "jit.o"});
    scratch.check({"tenon", "ld", "jit.o", "-o", "jit"});
    EXPECT_EQ(scratch.run(runner(Target::aarch64) + Words{"./jit"}).status, 216);
}

} // namespace
} // namespace tenon::test
