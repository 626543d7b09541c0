// The console and Escape, through a pseudo-terminal.
#include "harness/harness.h"

#include <csignal>
#include <poll.h>
#include <pty.h>
#include <sstream>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

namespace tenon::test {
namespace {

class Console : public testing::Test {
protected:
    void SetUp() override {
        std::string program = tenon_program(), folder = scratch.path();
        winsize size{24, 200, 0, 0};
        child = forkpty(&terminal_, nullptr, nullptr, &size);
        ASSERT_GE(child, 0);
        if (child == 0) {
            setenv("TERM", "xterm", 1);
            setenv("EDITRC", "/dev/null", 1);
            if (chdir(folder.c_str()) == 0)
                execl(program.c_str(), "tenon", "basic", nullptr);
            _exit(127);
        }
        await("Ready.");
    }

    void TearDown() override {
        if (child > 0)
            end(SIGKILL);
        close(terminal_);
    }

    int end(int signal = 0) {
        int status = 0;
        kill(child, signal);
        waitpid(std::exchange(child, 0), &status, 0);
        return status;
    }

    void press(std::string_view keys) { ASSERT_EQ(write(terminal_, keys.data(), keys.size()), ssize_t(keys.size())); }

    /// Reads up to `text`, and gives what came before it.
    std::string await(const std::string& text) {
        size_t at;
        while ((at = unread_.find(text)) == unread_.npos) {
            char block[4096];
            pollfd wanted{terminal_, POLLIN, 0};
            ssize_t size = poll(&wanted, 1, 60'000) > 0 ? read(terminal_, block, sizeof block) : 0;
            if (size <= 0)
                throw std::runtime_error("waited for `" + text + "` after `" + unread_ + "`");
            std::erase(unread_.append(block, size), '\r');
        }
        std::string before = unread_.substr(0, at);
        unread_.erase(0, at + text.size());
        return before;
    }

    void await_prompt(const std::string& prompt = ">") {
        await(prompt);
        // libedit prompts before it takes over the terminal, which until then echoes keys and swallows Ctrl-D.
        termios settings;
        for (int tries = 0; tries < 200 && tcgetattr(terminal_, &settings) == 0 && settings.c_lflag & ICANON; ++tries)
            poll(nullptr, 0, 10);
    }

    void type(const std::string& line, const std::string& prompt = ">") {
        await_prompt(prompt);
        press(line + '\r');
        await("\n");
    }

    /// What a command prints.
    std::string command(const std::string& line) {
        type(line);
        return await("Ready.\n");
    }

    /// Whether a process has ended. One whose parent was killed may stay a zombie.
    bool ends_soon(const std::string& id) {
        for (int tries = 0; tries < 600; ++tries) {
            Outcome state = scratch.run({"cat", "/proc/" + id + "/stat"});
            if (state.status != 0 || state.out.find(") Z") != std::string::npos)
                return true;
            poll(nullptr, 0, 50);
        }
        return false;
    }

    Scratch scratch;
    pid_t child = 0;

private:
    int terminal_ = -1;
    std::string unread_;
};

testing::AssertionResult has(const std::string& text, const std::string& part) {
    return text.find(part) != text.npos ? testing::AssertionSuccess() : testing::AssertionFailure() << text;
}

TEST_F(Console, EntersListsAndRuns) {
    type("20 PRINT \"two\"");
    type("10 PRINT \"wrong\"");
    type("10 PRINT \"one\"");
    type("30 PRINT \"gone\"");
    type("30");
    type("40 x=5");
    EXPECT_EQ(command("LIST"), "   10 PRINT \"one\"\n   20 PRINT \"two\"\n   40 x=5\n");
    EXPECT_EQ(command("list 20,"), "   20 PRINT \"two\"\n   40 x=5\n");
    EXPECT_EQ(command("RUN"), "one\ntwo\n");
    EXPECT_EQ(command("FOR i=1 TO 2:PRINT ;x*i;:NEXT"), "510\n");
    EXPECT_EQ(command("GOTO 20"), "two\n");
    command("DELETE 10,20");
    EXPECT_EQ(command("LIST"), "   40 x=5\n");
    command("NEW");
    EXPECT_EQ(command("LIST"), "");
    command("OLD");
    EXPECT_EQ(command("LIST"), "   40 x=5\n");
    type("QUIT 3");
    EXPECT_EQ(WEXITSTATUS(end()), 3);
}

TEST_F(Console, EditsAndRecallsLines) {
    EXPECT_EQ(command("PRINT ;13\x02"
                      "2\x05"
                      "45\x7f"),
              "1234\n");
    EXPECT_EQ(command("\033[A+1"), "1235\n");
    type("10 PRINT ;1");
    type("EDIT 10");
    type("+1", "PRINT ;1");
    await("Ready.\n");
    EXPECT_EQ(command("RUN"), "2\n");
    await_prompt();
    press("\x04");
    EXPECT_EQ(end(), 0);
}

TEST_F(Console, NumbersAndRenumbers) {
    type("AUTO 5,2");
    type("ON 2 GOTO 7,9 ELSE 99", "5 ");
    type("PRINT \"GOTO 5\":REM GOTO 5", "7 ");
    type("IF 1 THEN RESTORE 7:GOSUB5", "9 ");
    type("", "11 ");
    await("Ready.\n");
    EXPECT_EQ(command("RENUMBER 100"), "Line 100 names line 99, which did not exist\n");
    EXPECT_EQ(command("LIST"), "  100 ON 2 GOTO 110,120 ELSE 99\n  110 PRINT \"GOTO 5\":REM GOTO 5\n"
                               "  120 IF 1 THEN RESTORE 110:GOSUB100\n");
}

TEST_F(Console, SavesLoadsAndBuilds) {
    type("10 [ MOV X0,#6");
    type("20   RET ]");
    command("SAVE \"six.bas\"");
    EXPECT_EQ(scratch.read("six.bas"), "10 [ MOV X0,#6\n20   RET ]\n");
    command("NEW");
    command("LOAD \"six.bas\"");
    command("RUN");
    EXPECT_EQ(command("BUILD \"six.arm\""), "");
    EXPECT_EQ(scratch.run(runner(Target::aarch64) + Words{"./six.arm"}).status, 6);

    EXPECT_TRUE(has(command("LOAD \"six.arm\""), "is an executable"));
    EXPECT_TRUE(has(command("LOAD \"missing\""), "missing"));
    EXPECT_TRUE(has(command("SAVE \"no/such/folder\""), "no/such/folder"));
    EXPECT_TRUE(has(command("PRINT (1"), "^"));
    EXPECT_EQ(command("LIST"), "   10 [ MOV X0,#6\n   20   RET ]\n");
}

TEST_F(Console, TakesABlockOverSeveralLinesAndListsItsArea) {
    command("DIM code% 99");
    type("[ .f MOV X0,#7 ; seven");
    type("RET", "[ ");
    type("EQUS \"a longer text\" ]:PRINT ;USR f", "[ ");
    EXPECT_EQ(await("Ready.\n"), "7\n");
    EXPECT_EQ(command("f!4=1:f?24=65"), "");
    EXPECT_EQ(command("DUMP"), "01041000                        .f\n"
                               "01041000 D28000E0               MOV X0,#7\n"
                               "01041004 00000001               RET\n"
                               "01041008 61206C6F6E676572       EQUS \"a longer text\"\n"
                               "01041010 2074657874000000        text...\n"
                               "01041018 41                     A\n");
    command("DIM other% 9:$other%=\"x\"");
    EXPECT_EQ(command("DUMP other%"), "01042000 780D                   x.\n");
    EXPECT_TRUE(has(command("DUMP 0"), "outside every area"));

    type("[ NOP");
    await_prompt("[ ");
    press("\x03");
    EXPECT_TRUE(has(await("Ready.\n"), "Escape"));
}

TEST_F(Console, RenumbersAbbreviatedAndCrunchedLines) {
    type("1 A=1:B=2:REMAINDER=A:IFREMAINDER>BTHEN1ELSEG.2");
    type("2 DIM s{a}:PROCGOTO1:RESTORE2:REMGOTO 1");
    command("REN.");
    EXPECT_EQ(command("L."), "   10 A=1:B=2:REMAINDER=A:IFREMAINDER>BTHEN10ELSEG.20\n"
                             "   20 DIM s{a}:PROCGOTO1:RESTORE20:REMGOTO 1\n");
}

TEST_F(Console, Helps) {
    EXPECT_TRUE(has(command("HELP"), "RENUMBER"));
    EXPECT_TRUE(has(command("HELP spawn"), "exit status"));
}

TEST_F(Console, ReadsKeysAndLines) {
    type("PRINT \"key\";:k=GET:INPUT \"line\",a$:PRINT k;a$");
    await("key");
    press("A");
    type("typed", "line?");
    EXPECT_EQ(await("Ready.\n"), "        65typed\n");
}

TEST_F(Console, EscapeStopsAnything) {
    command("kept=7:[ .spin B spin : .good MOV X0,#1 : RET ]");
    scratch.write("sleeper.bas", "WAIT 100000");
    for (std::string endless :
         {"REPEAT UNTIL FALSE", "CALL spin", "INPUT a$", "k=GET", "k=WAIT(SPAWN \"sleeper.bas\")"}) {
        type("PRINT \"started\";USR good:" + endless);
        await("started1\n");
        press("\x03");
        EXPECT_TRUE(has(await("Ready.\n"), "Escape")) << endless;
    }
    EXPECT_EQ(command("PRINT ;kept;USR good"), "71\n");

    type("10 ON ERROR PRINT \"trapped \";ERR:END");
    type("20 PRINT \"started\"");
    type("30 GOTO 30");
    type("RUN");
    await("started\n");
    press("\x03");
    EXPECT_TRUE(has(await("Ready.\n"), "trapped 17"));
}

TEST_F(Console, SurvivesAFault) {
    command("kept=7:[ .bad UDF #0 ]");
    EXPECT_TRUE(has(command("CALL bad"), "SIGILL"));
    EXPECT_EQ(command("PRINT ;kept"), "7\n");
}

TEST_F(Console, NoChildOutlivesIt) {
    scratch.write("sleeper.bas", "WAIT 100000");
    command("j=SPAWN \"sleeper.bas\":[ .good RET : .spin B spin ]:CALL good");
    std::string id = std::to_string(child);
    std::istringstream children(scratch.check({"cat", "/proc/" + id + "/task/" + id + "/children"}));
    type("PRINT \"started\":CALL spin");
    await("started\n");
    end(SIGKILL);
    int count = 0;
    for (; children >> id; ++count)
        EXPECT_TRUE(ends_soon(id));
    EXPECT_EQ(count, 2);
}

TEST(PipedConsole, TakesCommandsAndInputFromOneStream) {
    Outcome outcome = Scratch().run({"tenon", "basic"}, "10 INPUT a\n20 PRINT ;a*2\nRUN\n21\nPRINT ;a\n");
    EXPECT_TRUE(outcome.out.ends_with("Ready.\n?42\nReady.\n21\nReady.\n")) << outcome.out;
    EXPECT_EQ(outcome.status, 0);
}

} // namespace
} // namespace tenon::test
