#include "harness/harness.h"

#include <regex>

namespace tenon::test {
namespace {

// Its notes included.
std::string first_message(const std::string& messages) {
    size_t second = messages.find(": error: ", messages.find('\n'));
    return messages.substr(0, second == messages.npos ? second : messages.rfind('\n', second));
}

TEST(Mistakes, GetAMessageThatNamesTheCause) {
    Scratch folder;
    std::vector<TextCase> cases = text_cases("tests/cli/mistakes.txt");
    EXPECT_GE(cases.size(), 50);
    for (const TextCase& given : cases) {
        size_t bar = given.remark.find(" | ");
        ASSERT_NE(bar, std::string::npos) << given.name;
        folder.write(given.name, given.text);
        Outcome outcome = folder.run({"tenon", "--target", given.remark.substr(0, bar), given.name, "-o", "out"});
        std::string message = first_message(outcome.err);
        EXPECT_EQ(outcome.status, says(message, ": error: ") ? 1 : 0) << given.name;
        EXPECT_TRUE(message.starts_with(given.name + ":")) << message;
        EXPECT_TRUE(says(message, given.remark.substr(bar + 3))) << given.name;
    }
}

TEST(Mistakes, AreNotBlamedOnAHabitThatIsNotThere) {
    const std::pair<const char*, const char*> sources_and_notes[] = {
        {"nop; mvo %eax, %ebx\n", "did you mean `mov`?"},     {"mov $1, %eax; .glolb f\n", "did you mean `.globl`?"},
        {".intel_syntax noprefix\nmov 1, eax\n", ""},         {".intel_syntax noprefix\nmov al, 300\n", ""},
        {".arch i386\n.code32\ncmove %eax, %ebx\n", ".arch"}, {".macro twice a\n.endm\ntwice add, 2\n", ""},
    };
    for (auto [source, note] : sources_and_notes) {
        std::string message = Scratch().run({"tenon", "as", "--target", "x86_64"}, source).err;
        size_t start = message.find("\nnote: ");
        EXPECT_NE(message.find("error"), message.npos) << source;
        EXPECT_TRUE(start == message.npos || (*note && message.find(note, start) != message.npos)) << message;
    }
}

TEST(Textbook, AListingAssemblesOnceItsSyntaxIsNamed) {
    Scratch folder;
    std::string listing = contents_of(source_path("tests/cli/sum.s"));
    const std::string bytes = "31 c0 48 85 f6 74 0b 03 07 48 83 c7 04 48 ff ce eb f0 c3";
    const Words tenon = {"tenon", "--target", "x86_64"};
    folder.write("sum.s", listing);
    folder.write("included.s", ".include \"sum.s\" ; all of it\n");
    folder.write("named.s", ".intel_syntax noprefix\n" + listing);
    folder.write("windows.s", std::regex_replace(listing, std::regex("\n"), "\r\n"));
    EXPECT_NE(first_message(folder.run(tenon + Words{"-c", "sum.s"}).err).find("`--syntax intel`"), std::string::npos);
    folder.check(tenon + Words{"-S", "--syntax", "intel", "sum.s", "-o", "printed.s"});
    for (const char* source : {"sum.s", "included.s", "named.s", "windows.s", "printed.s"}) {
        folder.check(tenon + Words{"-c", "--syntax", "intel", source, "-o", "sum.o"});
        EXPECT_EQ(hex(section_bytes(folder.path("sum.o"), ".text")), bytes) << source;
    }
    EXPECT_EQ(folder.check({"tenon", "encode", "--target", "x86_64", listing}), bytes + "\n");
    EXPECT_EQ(folder.check({"tenon", "encode", "--target", "x86_64", "--syntax", "intel", "nop ; ret"}), "90 c3\n");

    folder.write("compiled.s", ".intel_syntax noprefix\nrep; nop\nret\n");
    folder.check(tenon + Words{"-c", "--syntax", "intel", "compiled.s"});
    EXPECT_EQ(hex(section_bytes(folder.path("compiled.o"), ".text")), "f3 90 c3");
}

TEST(Textbook, PrintingAsIntelDropsNoStatement) {
    Scratch folder;
    const Words tenon = {"tenon", "--target", "x86_64"};
    for (const char* source : {".macro m al\nnop ; ret\n.endm\nm al\n", "nop; ret\n.section .other\ninc eax\n"}) {
        folder.write("in.s", source);
        folder.check(tenon + Words{"-S", "--syntax", "intel", "in.s", "-o", "printed.s"});
        folder.check(tenon + Words{"-c", "printed.s"});
        EXPECT_EQ(hex(section_bytes(folder.path("printed.o"), ".text")), "90 c3") << source;
    }
}

} // namespace
} // namespace tenon::test
