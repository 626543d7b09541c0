#include "basic/language/interpreter.h"
#include "fuzz/fuzz.h"
#include "harness/harness.h"
#include "support/files.h"

namespace tenon::test {
namespace {

// A file is called TARGET-WHAT.accepted or TARGET-WHAT.refused.
TEST(Fuzz, InputsThatOnceFailed) {
    size_t count = 0;
    for (bool accepted : {true, false})
        for (const std::string& path : files_in("tests/fuzz/found", accepted ? ".accepted" : ".refused")) {
            std::string name = path.substr(path.rfind('/') + 1);
            EXPECT_EQ(fuzz(name.substr(0, name.find('-')), InputFile(path).text()), accepted) << name;
            ++count;
        }
    EXPECT_GT(count, 0u);
}

TEST(Fuzz, EscapeBeforeTheFirstStatement) {
    basic::EscapeKey key;
    basic::Interpreter interpreter(key);
    interpreter.edit() = basic::Program::parse("10 A=1", "program");
    key.press();
    EXPECT_FALSE(interpreter.run());
    EXPECT_EQ(interpreter.last_error.message, "Escape");
    EXPECT_EQ(interpreter.last_error.line, 10);
}

TEST(Fuzz, BasicIsConfined) {
    Scratch folder;
    std::string kept = folder.write("kept", "END"), fresh = folder.path("fresh");
    for (const std::string& program :
         {"X=OPENOUT \"" + fresh + '"', "*SPOOL " + fresh, "*DELETE " + kept, "*CD " + folder.path(),
          "J=SPAWN \"" + kept + '"', std::string("[ .f RET ]\nCALL f"), std::string("ON ERROR GOTO 2\nGOTO 2")})
        EXPECT_FALSE(fuzz("basic", "0" + program)) << program;
    EXPECT_FALSE(folder.has("fresh"));
    EXPECT_TRUE(folder.has("kept"));
}

} // namespace
} // namespace tenon::test
