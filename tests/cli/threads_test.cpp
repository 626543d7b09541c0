// How many threads a command takes, and what it leaves behind.
#include "harness/harness.h"

#include "support/processors.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tenon::test {
namespace {

TEST(Quota, CountsWholeProcessors) {
    EXPECT_EQ(processors_in_quota("max 100000\n"), 0);
    EXPECT_EQ(processors_in_quota(""), 0);
    EXPECT_EQ(processors_in_quota("50000 100000\n"), 1);
    EXPECT_EQ(processors_in_quota("200000 100000\n"), 2);
    EXPECT_EQ(processors_in_quota("250000 100000\n"), 3);
}

TEST(JobSlots, AreTakenIfThereAreAnyAndGivenBack) {
    if (processor_count() < 2)
        GTEST_SKIP() << "one processor needs no slot";
    Scratch folder;
    ASSERT_EQ(mkfifo(folder.path("slots").c_str(), 0600), 0);
    int slots = open(folder.path("slots").c_str(), O_RDWR | O_NONBLOCK);
    setenv("MAKEFLAGS", ("-j2 --jobserver-auth=fifo:" + folder.path("slots")).c_str(), 1);
    EXPECT_EQ(SpareProcessors(8).count(), 0);
    ASSERT_EQ(write(slots, "+", 1), 1);
    {
        SpareProcessors first(8), second(8);
        EXPECT_EQ(first.count(), 1);
        EXPECT_EQ(second.count(), 0);
    }
    // A link this large takes the slot, and does not run its destructors.
    folder.write("a.s", ".globl _start\n_start: .zero 9000000\n");
    folder.check({"tenon", "as", "--target", "x86_64", "a.s", "-o", "a.o"});
    folder.check({"tenon", "ld", "a.o"});
    char token[4] = {};
    EXPECT_EQ(read(slots, token, sizeof token), 1);
    EXPECT_STREQ(token, "+");

    // make closes its pipe for most commands, and still names it.
    setenv("MAKEFLAGS", "-j2 --jobserver-auth=200,201", 1);
    EXPECT_EQ(SpareProcessors(1).count(), 1);
    unsetenv("MAKEFLAGS");
    close(slots);
}

TEST(Perf, ListsTheStepsOfALink) {
    Scratch folder;
    folder.write("a.s", ".globl _start\n_start: ret\n");
    folder.check({"tenon", "as", "--target", "x86_64", "a.s", "-o", "a.o"});
    std::string report = folder.check({"tenon", "ld", "--perf", "a.o"});
    for (const char* row : {"speed-up on 64\nread inputs ", "\nscan relocations ", "\nwrite ", "\nall "})
        EXPECT_NE(report.find(row), std::string::npos) << report;
}

} // namespace
} // namespace tenon::test
