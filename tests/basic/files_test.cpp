// No way of saving, loading or writing loses a user's work.
#include "harness/harness.h"

#include <filesystem>

namespace tenon::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

class UsersFiles : public testing::Test, protected Scratch {
protected:
    Outcome type(const std::string& commands) { return run({"tenon", "basic"}, commands); }
    /// No file may pass 1,000 bytes.
    Outcome on_a_full_disk(const Words& arguments, const std::string& commands = {}) {
        return run(Words{"prlimit", "--fsize=1000", tenon_program(), "basic"} + arguments, commands);
    }
    static bool says(const std::string& text, const std::string& part) { return text.find(part) != text.npos; }
};

TEST_F(UsersFiles, SaveAfterChainGoesToTheChainedProgramsFile) {
    write("menu.bas", "10 CHAIN \"game.bas\"\n");
    write("game.bas", "10 REM game\n");
    type("LOAD \"menu.bas\"\nRUN\n20 REM more\nSAVE\n");
    EXPECT_EQ(read("menu.bas"), "10 CHAIN \"game.bas\"\n");
    EXPECT_EQ(read("game.bas"), "10 REM game\n20 REM more\n");
}

TEST_F(UsersFiles, SaveAfterAChangeOfFolderGoesToTheSameFile) {
    fs::create_directory(path("other"));
    write("a.bas", "10 REM ours\n");
    write("other/a.bas", "10 REM theirs\n");
    type("LOAD \"a.bas\"\n*CD other\n20 END\nSAVE\n");
    EXPECT_EQ(read("a.bas"), "10 REM ours\n20 END\n");
    EXPECT_EQ(read("other/a.bas"), "10 REM theirs\n");
}

TEST_F(UsersFiles, SaveOfNothingIsRefused) {
    write("a.bas", "10 REM work\n");
    EXPECT_TRUE(says(type("SAVE \"a.bas\"\n").err, "no program to save"));
    EXPECT_TRUE(says(type("LOAD \"a.bas\"\n10\nSAVE\n").err, "no program to save"));
    EXPECT_TRUE(says(type("LOAD \"a.bas\"\nNEW\n10 END\nSAVE\n").err, "no file yet"));
    EXPECT_EQ(read("a.bas"), "10 REM work\n");
}

TEST_F(UsersFiles, LoadAndSaveChangeNothing) {
    for (std::string text :
         {"#!/usr/bin/env -S tenon basic\nPRINT 1\n\n  GOTO 2\n", "#!/bin/basic\n10 END\n",
          "\357\273\27710 REM caf\xc3\xa9\r\n20\r\n30 END\r\n", "10 REM\r20 END\r", "REM a\nREM b\n1 REM c\n"}) {
        fs::permissions(write("a.bas", text), fs::perms(0750));
        EXPECT_EQ(type("LOAD \"a.bas\"\nSAVE\n").err, "");
        EXPECT_EQ(read("a.bas"), text);
        EXPECT_EQ(fs::status(path("a.bas")).permissions(), fs::perms(0750));
    }
}

TEST_F(UsersFiles, RowsGetNumbersWhenTheyNeedThem) {
    write("a.bas", "#!/bin/basic\nGOTO 100\n");
    type("LOAD \"a.bas\"\n100 END\nSAVE\n");
    EXPECT_EQ(read("a.bas"), "#!/bin/basic\n2 GOTO 100\n100 END\n");
}

TEST_F(UsersFiles, SaveGoesThroughLinks) {
    write("real.bas", "10 REM old\n");
    fs::create_symlink("real.bas", path("link.bas"));
    fs::create_symlink("unmade.bas", path("dangling.bas"));
    fs::create_symlink("loop.bas", path("loop.bas"));
    EXPECT_TRUE(says(type("10 END\nSAVE \"link.bas\"\nSAVE \"dangling.bas\"\nSAVE \"loop.bas\"\n").err, "loop.bas"));
    EXPECT_TRUE(fs::is_symlink(path("link.bas")));
    EXPECT_EQ(read("real.bas") + read("unmade.bas"), "10 END\n10 END\n");
}

TEST_F(UsersFiles, SaveReachesTheDiskBeforeTheOldFileGoes) {
    write("a.bas", "10 REM old\n");
    run({"strace", "-o", "calls", "-e", "trace=fsync,/rename", tenon_program(), "basic"}, "10 END\nSAVE \"a.bas\"\n");
    ASSERT_TRUE(says(read("calls"), "rename"));
    EXPECT_LT(read("calls").find("fsync"), read("calls").find("rename"));
}

TEST_F(UsersFiles, SaveWithoutANameSparesAnotherProgramsChanges) {
    write("a.bas", "10 REM old\n");
    Outcome outcome = type("LOAD \"a.bas\"\nf=OPENOUT\"a.bas\":BPUT#f,\"10 REM edited\":CLOSE#f\nSAVE\n");
    EXPECT_TRUE(says(outcome.err, "Something else has changed"));
    EXPECT_EQ(read("a.bas"), "10 REM edited\n");
}

TEST_F(UsersFiles, AFailedSaveLosesNothing) {
    write("kept.bas", "10 REM old\n");
    Outcome outcome =
        on_a_full_disk({}, "10 PRINT \"still here\"\n20 REM " + std::string(2000, 'x') + "\nSAVE \"kept.bas\"\nRUN\n");
    EXPECT_TRUE(says(outcome.err, "kept.bas"));
    EXPECT_TRUE(says(outcome.out, "still here"));
    EXPECT_EQ(read("kept.bas"), "10 REM old\n");
    EXPECT_EQ(check({"find", ".", "-name", ".tenon-*"}), "");
}

TEST_F(UsersFiles, AFailedLoadKeepsTheProgram) {
    write("twice.bas", "10 REM\n20 REM\n20 REM\n");
    write("cut.bbc", "\r\0\12\11\xf1"s);
    Outcome outcome = type("10 REM mine\nLOAD \"twice.bas\"\nLOAD \"cut.bbc\"\nCHAIN \"missing\"\nSAVE \"a.bas\"\n");
    EXPECT_TRUE(says(outcome.err, "two lines") && says(outcome.err, "whole tokenised") && says(outcome.err, "missing"));
    EXPECT_EQ(read("a.bas"), "10 REM mine\n");
}

TEST_F(UsersFiles, OldFindsEveryUnsavedProgram) {
    write("b.bas", "10 CHAIN \"c.bas\"\n");
    write("c.bas", "10 END\n");
    type("10 REM first\nNEW\n10 CHAIN \"b.bas\"\nRUN\nLOAD \"b.bas\"\nOLD\nOLD\nSAVE \"2\"\nOLD\nSAVE \"1\"\n");
    EXPECT_EQ(read("2"), "10 CHAIN \"b.bas\"\n");
    EXPECT_EQ(read("1"), "10 REM first\n");
}

TEST_F(UsersFiles, ALineThatCouldNotBeLoadedIsRefused) {
    EXPECT_TRUE(says(type("10 END\n20 REM \0\n30 REM\rx\nSAVE \"a.bas\"\n"s).err, "CHR$0"));
    EXPECT_EQ(read("a.bas"), "10 END\n");
}

TEST_F(UsersFiles, AFullDiskIsAnErrorAndSparesTheOtherFiles) {
    for (const char* ending : {"CLOSE#0", "END", "QUIT"}) {
        write("a.bas", "f=OPENOUT\"big\":g=OPENOUT\"small\":BPUT#f,STRING$(2000,\"x\"):BPUT#g,\"all\":"s + ending);
        Outcome outcome = on_a_full_disk({"a.bas"});
        EXPECT_EQ(outcome.status, 1) << ending;
        EXPECT_TRUE(says(outcome.err, "`big`")) << ending;
        EXPECT_EQ(read("small"), "all\n");
    }
}

TEST_F(UsersFiles, AFileCanBeRewrittenWhileItIsRead) {
    write("data", "a\nb\n");
    type("i=OPENIN\"data\":o=OPENOUT\"data\":WHILE NOT EOF#i:BPUT#o,GET$#i+\"!\":ENDWHILE\n");
    EXPECT_EQ(read("data"), "a!\nb!\n");
}

TEST_F(UsersFiles, AFileThatCannotBeReadDoesNotSeemEmptyOrMissing) {
    EXPECT_TRUE(says(type("PRINT EOF#OPENIN\".\"\n").err, "Is a directory"));
    write("a.bas", "REPEAT UNTIL OPENIN\"a.bas\"=0");
    EXPECT_TRUE(says(run({"prlimit", "--nofile=20", tenon_program(), "basic", "a.bas"}).err, "Too many open files"));
}

// The bytes are what release 0.1.0 wrote.
TEST_F(UsersFiles, DataFilesKeepTheirFormat) {
    std::string released =
        "\x40\xff\xff\xff\xfe\x88\0\0\xf8\x3f\0\0\0\0\0\2ih\x60\0\0\1\0\0\0\0\0\2\0\0\1\0"s + std::string(256, 'x');
    write("old", released);
    Outcome outcome = type("f=OPENIN\"old\":INPUT#f,a%,b,c$,d%,e$:PRINT ;a%;b;c$;~d%;LEN e$;EOF#f\n"
                           "f=OPENOUT\"new\":PRINT#f,a%,b,c$,d%,e$\n");
    EXPECT_TRUE(says(outcome.out, "-21.5hi10000000000256-1\n")) << outcome.out;
    EXPECT_EQ(read("new"), released);
}

TEST_F(UsersFiles, TokenisedProgramsLoadAndAreNotReplacedUnasked) {
    // FOR, TO, PRINT, NEXT, GOTO with a line's number, WHILE, FALSE, ENDWHILE and REM.
    std::string acorn = "\r\0\12\20\xe3I=1\xb8"
                        "2:\xf1;I:\xed"
                        "\r\0\24\11\xe5\x8d\x64\x68\x43"
                        "\r\3\xe8\15\xc8\x95\xa3:\xce:\xf4 \xf1"
                        "\r\xff"s;
    std::string russell = "\20\12\0\xe3I=1\xb8"
                          "2:\xf1;I:\xed\r"
                          "\11\24\0\xe5\x8d\x64\x68\x43\r"
                          "\14\xe8\3\xc7\xa3:\xce:\xf4 \xf1\r"
                          "\0\xff\xff"s;
    for (const std::string& tokens : {acorn, russell}) {
        write("a.bbc", tokens);
        EXPECT_EQ(check({"tenon", "basic", "a.bbc"}), "1\n2\n");
        EXPECT_TRUE(says(type("LOAD \"a.bbc\"\nSAVE\nSAVE \"a.bas\"\n").err, "is tokenised"));
        EXPECT_EQ(read("a.bbc"), tokens);
        EXPECT_EQ(read("a.bas"), "10 FOR I=1 TO2:PRINT;I:NEXT\n20 GOTO1000\n1000 WHILE FALSE:ENDWHILE:REM \xf1\n");
    }
}

} // namespace
} // namespace tenon::test
