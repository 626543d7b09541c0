// Text from strangers reaches nothing outside itself, and is stopped before it takes much time, memory or stack.
#include "harness/harness.h"
#include "tenon/c.h"
#include "tenon/emitter.h"
#include "tenon/tenon.h"

#include <filesystem>
#include <functional>
#include <pthread.h>

namespace tenon::test {
namespace {

struct Hostile {
    Dialect dialect;
    std::string text;
    std::string_view refusal = "if this is meant";
};

std::string times(size_t count, std::string_view piece) {
    std::string text;
    while (count--)
        text += piece;
    return text;
}

testing::AssertionResult stops_with(const Result<Object>& result, std::string_view words) {
    if (result)
        return testing::AssertionFailure() << "it was accepted";
    const Diagnostic& last = result.diagnostics.back();
    return last.line ? says(last.text, words) : testing::AssertionFailure() << "it has no place: " << last.text;
}

void on_small_stack(std::function<void()> work) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_t thread;
    auto run = [](void* given) -> void* { return (*static_cast<std::function<void()>*>(given))(), nullptr; };
    ASSERT_EQ(pthread_create(&thread, &attributes, run, &work), 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
}

TEST(Untrusted, ReachesNoFileOrVariableUnlessItIsTrusted) {
    Scratch folder;
    std::string file = '"' + folder.write("there", "nop\n") + '"';
    const Hostile cases[] = {
        {Dialect::gnu, ".include " + file, "use files"},
        {Dialect::gnu, ".incbin " + file, "use files"},
        {Dialect::gnu, ".section .deplibs, \"MS\", @0x6fff4c04, 1\n.asciz " + file, "name libraries"},
        {Dialect::nasm, "%include " + file, "use files"},
        {Dialect::nasm, "%require " + file, "use files"},
        {Dialect::nasm, "%pathsearch found " + file, "use files"},
        {Dialect::nasm, "incbin " + file, "use files"},
        {Dialect::nasm, "extern f, " + file, "name libraries"},
        {Dialect::nasm, "%defstr path %!PATH\ndb path", "read the environment"},
        {Dialect::nasm, "%ifenv PATH\nnop\n%endif", "read the environment"},
        {Dialect::fasm, "include " + file, "use files"},
        {Dialect::fasm, "file " + file, "use files"},
    };
    for (const auto& [dialect, text, refusal] : cases) {
        EXPECT_TRUE(
            stops_with(assemble(text, {Target::x86_64, dialect}), "untrusted text cannot " + std::string(refusal)))
            << text;
        EXPECT_TRUE(assemble(text, {.target = Target::x86_64, .dialect = dialect, .trusted = true})) << text;

        tenon_settings settings{"x86_64", tenon_dialect(dialect), true};
        tenon_object* trusted = tenon_assemble_with(&settings, text.data(), text.size(), nullptr);
        EXPECT_NE(trusted, nullptr) << text;
        tenon_object_free(trusted);
        EXPECT_EQ(tenon_assemble("x86_64", settings.dialect, text.data(), text.size(), nullptr), nullptr) << text;
    }
}

TEST(Untrusted, LearnsNothingOfTheMachine) {
    for (auto [dialect, word] :
         {std::pair(Dialect::gnu, ".incbin"), {Dialect::nasm, "incbin"}, {Dialect::fasm, "file"}})
        EXPECT_TRUE(
            stops_with(assemble(word + std::string(" \"%PATH%/absent\""), {Target::x86_64, dialect}), "use files"));
    for (bool trusted : {false, true}) {
        std::vector<uint8_t> file =
            to_elf(*assemble(".file 0 \"a.c\"\n.file 1 \"a.c\"\n.loc 1 1\nnop", {.trusted = trusted}));
        std::string bytes(file.begin(), file.end());
        EXPECT_EQ(bytes.find(std::filesystem::current_path().string()) != bytes.npos, trusted);
    }
}

TEST(Untrusted, HasTightLimitsOfSize) {
    const Hostile cases[] = {
        {Dialect::gnu, ".zero 17 << 20", "`section-size=N`"},
        {Dialect::gnu, ".irp n, a, b, c\n.section \\n\n.zero 6 << 20\n.endr", "the size of all sections"},
        {Dialect::gnu, ".irp n, a, b, c\n.section \\n\n.org 6 << 20\n.endr", "the size of all sections"},
        {Dialect::gnu, ".irp n, 1, 2, 3\n.text \\n\n.zero 6 << 20\n.endr", "the size of all sections"},
        {Dialect::gnu, ".rept 300000\n.endr", "`repeats=N`"},
        {Dialect::gnu, ".macro m a\nm \\a\\a\n.endm\nm " + times(1000, "x"), "`expansion=N`"},
        {Dialect::nasm, "section a\ntimes 9 << 20 db 0\nsection b\ntimes 9 << 20 db 0", "the size of all sections"},
        {Dialect::nasm, "%rep 300000\n%endrep", "`repeats=N`"},
        {Dialect::fasm, "a: rb 1 - (b - a)\nb:", "`passes=N`"},
        {Dialect::fasm, "rb 17 shl 20\ndb 1", "`section-size=N`"},
        {Dialect::fasm, "times 300000 nop", "`repeats=N`"},
    };
    for (const auto& [dialect, text, refusal] : cases)
        EXPECT_TRUE(
            stops_with(assemble(text, {.target = Target::x86_64, .dialect = dialect, .milliseconds = 0}), refusal))
            << text;
    auto loops = [](bool trusted, std::vector<std::string> limits) {
        return assemble("repeat 260000\nend repeat", {.target = Target::x86_64,
                                                      .dialect = Dialect::fasm,
                                                      .trusted = trusted,
                                                      .limits = std::move(limits),
                                                      .milliseconds = 0});
    };
    EXPECT_FALSE(loops(false, {}));
    EXPECT_TRUE(loops(false, {"repeats=999999"}));
    EXPECT_TRUE(loops(true, {}));
}

TEST(Untrusted, ListsOfDataAndTheirRelocationsCountTowardsTheSize) {
    const Hostile cases[] = {{Dialect::nasm, "times 100 dq 1, 2"},
                             {Dialect::nasm, "times 30 dd $, $"},
                             {Dialect::fasm, "repeat 100\ndq %, %\nend repeat"},
                             {Dialect::fasm, "repeat 100\ndq 1, 2\nend repeat"},
                             {Dialect::fasm, "repeat 30\ndd $, $\nend repeat"}};
    for (const Hostile& one : cases)
        EXPECT_TRUE(stops_with(
            assemble(one.text, {.target = Target::i386, .dialect = one.dialect, .limits = {"section-size=1000"}}),
            "past the limit of 1000"))
            << one.text;
}

// No other limit would stop these for minutes.
TEST(Untrusted, RunsOutOfTime) {
    const Hostile cases[] = {
        {Dialect::gnu, "x = 0\n.rept 1000000000\nx = (x + 1)\n.endr"},
        {Dialect::nasm, "%rep 1000000000\n%endrep"},
        {Dialect::fasm, "while 1\nend while"},
    };
    for (const Hostile& one : cases)
        EXPECT_TRUE(stops_with(assemble(one.text, {.target = Target::x86_64,
                                                   .dialect = one.dialect,
                                                   .limits = {"repeats=99999999999", "expansion=99999999999"},
                                                   .milliseconds = 20}),
                               "past the limit of 20 ms"))
            << one.text;
}

TEST(Untrusted, NestingNeverOverflowsASmallStack) {
    std::string brackets = times(5000, "(") + "1" + times(5000, ")"), signs = times(5000, "-~") + "1", chain, calls;
    for (int i = 0; i < 1100; ++i) {
        std::string name = "a" + std::to_string(i), next = "a" + std::to_string(i + 1);
        chain += "%define " + name + " " + next + "\n";
        calls += "%macro " + name + " 0\n" + (i == 990 ? "nop\n" : "") + next + "\n%endmacro\n";
    }
    const Hostile cases[] = {
        {Dialect::gnu, ".macro a\na\n.endm\na"},
        {Dialect::gnu, ".macro a\n.irp x, 1\n.rept 1\na\n.endr\n.endr\n.endm\na"},
        {Dialect::gnu, ".long " + brackets},
        {Dialect::gnu, ".long " + signs},
        {Dialect::gnu, ".intel_syntax noprefix\nmov eax, " + times(5000, "[") + "1" + times(5000, "]"),
         "nested too deeply"},
        {Dialect::nasm, chain + "dd a0"},
        {Dialect::nasm, "dd " + brackets},
        {Dialect::nasm, "%if " + brackets + "\n%endif"},
        {Dialect::nasm, times(5000, "times 1 ") + "nop"},
        {Dialect::nasm, "db " + times(5000, "%[") + "1" + times(5000, "]")},
        {Dialect::nasm, calls + "a0"},
        {Dialect::fasm, times(1100, "macro a { a }\n") + "a"},
        {Dialect::fasm, "dd " + brackets},
        {Dialect::fasm, "if " + brackets + "\nend if"},
        {Dialect::fasm, "db " + times(5000, "1 dup ") + "0"},
    };
    on_small_stack([&] {
        for (const Hostile& one : cases)
            for (bool trusted : {false, true})
                EXPECT_TRUE(stops_with(
                    assemble(one.text, {.target = Target::x86_64, .dialect = one.dialect, .trusted = trusted}),
                    one.refusal))
                    << one.text.substr(0, 40);
        for (Target target : all_targets)
            for (const std::string& text : {".long " + brackets, std::string(".macro a\na\n.endm\na")})
                EXPECT_THROW(Emitter(target).emit_text(text), Failure);
        EXPECT_TRUE(assemble(".macro a n\n.if \\n\na (\\n-1)\n.endif\n.endm\na 5"));
    });
}

} // namespace
} // namespace tenon::test
