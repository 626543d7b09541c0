// The checks that the other tests lean on must be able to fail.
#include "harness/elf_file.h"
#include "harness/shrinking.h"

#include <algorithm>

namespace tenon::test {
namespace {

std::string difference_between(const std::string& reference, const std::string& other) {
    Scratch folder;
    folder.check(gnu_tool(Target::x86_64, "as") + Words{folder.write("a.s", reference + "\n"), "-o", "a.o"});
    folder.check(gnu_tool(Target::x86_64, "as") + Words{folder.write("b.s", other + "\n"), "-o", "b.o"});
    return object_difference(folder.path("a.o"), folder.path("b.o"));
}

TEST(Harness, SeesEachKindOfDifference) {
    // Each has one place where 1 is then changed to 2.
    for (std::string source :
         {".byte 1", ".bss; .skip 1", ".long x + 1", ".long x1", "x = 1", "x: .size x, 1", ".p2align 1; nop",
          ".section a1; nop", R"(.section a, "M", @progbits, 1; .short 0)", R"(.section a, "G", @progbits, g1; nop)",
          ".cfi_startproc; nop; .cfi_def_cfa_offset 1; nop; .cfi_endproc",
          ".cfi_startproc; .cfi_personality 0, p1; nop; .cfi_endproc", R"(.file 0 "a"; .loc 0 1; nop)",
          R"(.file 0 "a"; .loc 0 7 1; nop)", R"(.file 0 "a1"; .loc 0 7; nop)"}) {
        std::string changed = source;
        changed.at(source.find('1')) = '2';
        EXPECT_EQ(difference_between(source, source), "") << source;
        EXPECT_NE(difference_between(source, changed), "") << source;
    }
}

TEST(Harness, SeesATableThatCannotBeDecoded) {
    const std::string broken = ".section .debug_line; .long 99, 99";
    EXPECT_THROW(difference_between(broken, broken), std::runtime_error);
}

TEST(Harness, WhatIsMissingIsNotEmpty) {
    Scratch folder;
    EXPECT_THROW(folder.read("absent"), std::runtime_error);
    EXPECT_THROW(folder.run({"./absent"}), std::runtime_error);
    EXPECT_THROW(section_bytes(tenon_program(), ".absent"), std::runtime_error);
    EXPECT_THROW(files_in("tests", ".absent"), std::runtime_error);
    EXPECT_THROW(text_cases("tests/CMakeLists.txt"), std::runtime_error);
}

TEST(Harness, QuotedSourceIsNoMessage) {
    EXPECT_TRUE(refuses(Target::x86_64, ".byte 256 # telling", "does not fit"));
    EXPECT_FALSE(refuses(Target::x86_64, ".byte 256 # telling", "telling"));
}

TEST(Harness, AFailingCaseShrinks) {
    auto make = [](Random& random) {
        Words parts(500, "harmless");
        parts[random.below(200)] = "first";
        parts[200 + random.below(300)] = "second";
        return parts;
    };
    testing::AssertionResult result = no_random_case_fails(3, make, [](const Words& parts) {
        return std::ranges::count(parts, "first") && std::ranges::count(parts, "second") ? "both" : "";
    });
    EXPECT_FALSE(result);
    EXPECT_STREQ(result.message(), "both\nwith:\nfirst\nsecond\n");
}

} // namespace
} // namespace tenon::test
