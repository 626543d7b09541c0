// What the commands do with unusual files, and when the system fails them.
#include "harness/harness.h"

#include "support/format.h"

#include <filesystem>

namespace tenon::test {
namespace {

class Files : public testing::Test {
protected:
    Files() {
        folder.write("a.s", ".globl _start\n_start: mov $7, %edi\n.data\n.byte 1\n");
        folder.write("a.asm", "mov edi, 7\nstatus: db 1\n");
        folder.write("a.fasm", "format ELF64\nmov edi, 7\n");
        folder.check({"tenon", "--target", "x86_64", "-c", "a.s"});
    }

    /// In the script, `tenon` has a target and a time limit.
    Outcome shell(const std::string& script) const {
        return folder.run(
            {"bash", "-c", R"(tenon() { timeout 60 "$0" "$@" --target x86_64; }; )" + script, tenon_program()});
    }

    /// `tenon` with every call of one kind failing. A leak checker cannot work under a tracer.
    Outcome with_failing(const std::string& injection, const Words& arguments) const {
        return folder.run(Words{"strace", "-qq", "-o", "trace", "-E", "ASAN_OPTIONS=detect_leaks=0", "-e",
                                "inject=" + injection, tenon_program()} +
                          arguments);
    }

    Scratch folder;
};

TEST_F(Files, APipeGivesWhatTheFileGives) {
    folder.write("a.S", "#define SEVEN 7\nmov $SEVEN, %edi\n.byte 1\n");
    folder.write("a.ld", "SECTIONS { . = 0x10000; .text : { *(.text) } }\n");
    folder.write("a.inc", ".byte 5\n");
    folder.write("twice.s", ".include \"in.inc\"\n.incbin \"in.inc\"\nnop\n.byte 1\n");
    folder.write("a.txt", folder.read("a.s"));
    folder.write("a.options", "a.s\n");
    const std::pair<std::string, std::string> uses[] = {
        {"s", "in.s -o out"},       {"S", "in.S -o out"},          {"asm", "in.asm -o out"},
        {"fasm", "in.fasm -o out"}, {"o", "in.o -o out"},          {"txt", "--dialect gnu in.txt -o out"},
        {"inc", "twice.s -o out"},  {"ld", "a.s -T in.ld -o out"}, {"options", "@in.options -o out"},
        {"s", "as in.s -o out"},    {"asm", "nasm in.asm -o out"}, {"fasm", "fasm in.fasm out"},
        {"o", "ld in.o -o out"},    {"ld", "ld a.o in.ld -o out"},
    };
    for (const auto& [extension, command] : uses) {
        Outcome outcome = shell(fmt::format("set -e; rm -f in.*; cp a.{0} in.{0}; tenon {1}; mv out expected\n"
                                            "rm in.{0}; mkfifo in.{0}; timeout 60 dd status=none if=a.{0} of=in.{0} &\n"
                                            "tenon {1}; wait; cmp out expected",
                                            extension, command));
        EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.out << outcome.err;
    }
    EXPECT_EQ(shell("tenon run --dialect nasm <(cat a.asm)").status, 7);
    EXPECT_EQ(shell("cat a.asm | tenon run --dialect nasm -").status, 7);
}

TEST_F(Files, ALinkIsReplacedUnlessItLeadsToADescriptor) {
    for (const char* command : {"tenon a.s -o link", "tenon as a.s -o link", "tenon ld a.o -o link",
                                "tenon nasm a.asm -o link", "tenon fasm a.fasm link"}) {
        EXPECT_EQ(shell("echo kept > old; ln -sf old link; " + std::string(command)).status, 0) << command;
        EXPECT_EQ(folder.read("old"), "kept\n") << command;
        EXPECT_FALSE(std::filesystem::is_symlink(folder.path("link")) || folder.read("link").empty()) << command;
    }
    EXPECT_EQ(shell("tenon nasm a.asm -o /proc/self/fd/3 3> open").status, 0);
    EXPECT_EQ(hex(folder.read("open")), "66 bf 07 00 00 00 01");
}

TEST_F(Files, TwoOutputsCannotShareAName) {
    folder.write("sub/a.s", "nop\n");
    folder.write("map.asm", "[map all out]\nnop\n");
    for (const char* command :
         {"a.s -o out --listing ./out", "a.s -o out --map sub/../out", "a.s -o out -MF out", "a.s -c -o out -MF out",
          "a.s -o x --map out --listing out", "-c a.s sub/a.s", "as a.s -o out --MD out", "as a.s -o out -al=out",
          "ld a.o -o out -Map out", "ld a.o -o out --dependency-file out", "nasm a.asm -o out -l out",
          "nasm a.asm -o out -MD out", "nasm a.asm -o out -Z out", "nasm map.asm -o out"}) {
        folder.write("out", "before");
        Outcome outcome = shell("tenon " + std::string(command));
        EXPECT_NE(outcome.err.find("would both be written"), std::string::npos) << command << "\n" << outcome.err;
        EXPECT_EQ(folder.read("out"), "before") << command;
    }
    EXPECT_NE(shell("tenon as -o a.s < a.s").err.find("would replace the input"), std::string::npos);
}

TEST_F(Files, NoProgramIsLeftIfAnotherOutputFails) {
    for (const char* command :
         {"a.s --listing no/such", "a.s -MF no/such", "a.s --map no/such", "-c a.s --listing no/such",
          "as a.s --MD no/such", "nasm a.asm -l no/such", "nasm a.asm -MD no/such"}) {
        EXPECT_EQ(shell("tenon " + std::string(command) + " -o out").status, 1) << command;
        EXPECT_FALSE(folder.has("out")) << command;
    }
}

TEST_F(Files, AreWrittenWithoutProc) {
    folder.check({"tenon", "ld", "a.o", "-o", "expected"});
    for (int run = 0; run < 2; ++run) {
        EXPECT_EQ(with_failing("linkat:error=ENOENT", {"ld", "a.o", "-o", "out"}).status, 0);
        EXPECT_TRUE(folder.read("out") == folder.read("expected"));
    }
    EXPECT_EQ(std::filesystem::status(folder.path("out")).permissions(),
              std::filesystem::status(folder.path("expected")).permissions());
    EXPECT_EQ(folder.check({"ls", "-A"}), "a.asm\na.fasm\na.o\na.s\nexpected\nout\ntrace\n");
}

TEST_F(Files, AnErrorFromClosingIsReported) {
    Words command = {"as", "--target", "x86_64", "a.s", "-o", "out"};
    // A loader may close files before the program starts, so only the last call fails.
    with_failing("close:error=EIO:when=65535", command);
    std::string last = folder.check({"grep", "-c", "^close(", "trace"});
    last.pop_back();
    folder.write("out", "before");
    EXPECT_EQ(with_failing("close:error=EDQUOT:when=" + last, command).err,
              "tenon: error: cannot write out: Disk quota exceeded\n");
    EXPECT_EQ(folder.read("out"), "before");
    std::filesystem::remove(folder.path("out"));
    EXPECT_EQ(with_failing("close:error=EDQUOT:when=" + last, command).status, 1);
    EXPECT_EQ(folder.check({"ls", "-A"}), "a.asm\na.fasm\na.o\na.s\ntrace\n");
}

// The pipe holds tenon up until the file that it has mapped is shorter. A second reading to check the shortcuts would
// see other bytes.
TEST_F(Files, AnInputThatShrinksIsAnError) {
    folder.write("included.s", ".incbin \"long\"\n.include \"gate\"\n");
    for (const char* command : {"size=0; tenon as long gate", "size=99999; tenon as included.s"}) {
        folder.write("long", std::string(100'000, '\n'));
        Outcome outcome = shell(fmt::format("unset TENON_CHECK_SHORTCUTS; rm -f gate; mkfifo gate; {} -o out &\n"
                                            "timeout 60 sh -c \"exec 3> gate; truncate -s $size long\"; wait $!",
                                            command));
        EXPECT_EQ(outcome.status, 1);
        EXPECT_EQ(outcome.err, "tenon: error: long changed while it was being read\n");
        EXPECT_FALSE(folder.has("out"));
    }
}

TEST_F(Files, MakeUnderstandsEveryName) {
    namespace fs = std::filesystem;
    for (std::string name : {"a=b", "a;b", "a|b", "a b", "a#b", "a$b", "a:b", "a%b", "a\\ b", "a\\;b", "a&", "é"}) {
        std::string source = name + ".in", included = "also " + name, output = "out " + name;
        folder.write(source, "%include '" + included + "'\n");
        folder.write(included, "nop\n");
        folder.check({"tenon", "nasm", source, "-o", output, "-MD", "rule", "-MP"});
        // The recipe goes right after the rule, whose target is the first and so the goal.
        std::string rule = folder.read("rule");
        folder.write("Makefile", rule.insert(rule.find("\n\n") + 1, "\ttrue\n") +
                                     (name == "a%b" ? "all: out\\ a%b\n.DEFAULT_GOAL = all\n" : ""));
        auto is_stale = [&] {
            Outcome outcome = folder.run({"make", "-rq"});
            EXPECT_EQ(outcome.err, "") << rule;
            return outcome.status == 1;
        };
        for (const std::string& input : {source, included}) {
            EXPECT_FALSE(is_stale()) << rule;
            fs::file_time_type written = fs::last_write_time(folder.path(output));
            fs::last_write_time(folder.path(output), written - std::chrono::hours(1));
            fs::last_write_time(folder.path(input == source ? included : source), written - std::chrono::hours(2));
            fs::last_write_time(folder.path(input), written);
            EXPECT_TRUE(is_stale()) << rule;
            fs::last_write_time(folder.path(output), written);
        }
        fs::remove(folder.path(included));
        EXPECT_TRUE(is_stale()) << rule;
    }
}

// Looking through the whole line for each error takes 1,000 times as long.
TEST_F(Files, ErrorsOnOneLongLineAreQuick) {
    std::string line;
    for (int i = 0; i < 1000; ++i)
        append(line, ".byte {};", 1000 + i);
    folder.write("long.s", line + std::string(8'000'000, ';') + "\n");
    Outcome outcome = folder.run({"prlimit", "--cpu=3", tenon_program(), "as", "--no-threads", "long.s"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_NE(outcome.err.find("1900 does not fit"), std::string::npos);
}

} // namespace
} // namespace tenon::test
