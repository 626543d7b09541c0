// Calls to the C library, on every target that has one: from a block, from SYS, and from a saved executable.
#include "harness/harness.h"

namespace tenon::test {
namespace {

struct Caller {
    std::string name;
    Target target;
    /// Prints `text` with `puts`, and returns `abs(-5)`.
    std::string code;
};

void PrintTo(const Caller& caller, std::ostream* out) { *out << caller.name; }

class Library : public testing::TestWithParam<Caller> {};

TEST_P(Library, IsCalledByName) {
    Scratch scratch;
    scratch.write("program.bas",
                  "DIM code% 200:[ TARGET " + std::string(target_name(GetParam().target)) + ":" + GetParam().code + R"(
ALIGN:.text EQUS "from a block"+CHR$0:SAVE "saved.elf" ]
PRINT ;USR code%
SYS "printf","%d %s %.2f %lld"+CHR$10,1,"two",3,1<<40
SYS "ldexp",1.5,4 TO x:SYS "atoi","-7" TO n%:SYS "dlsym",0,"puts" TO puts%:SYS puts%,STR$(x+n%)
)");
    EXPECT_EQ(scratch.check({"tenon", "basic", "program.bas"}), "from a block\n5\n1 two 3.00 1099511627776\n17\n");
    Outcome saved = scratch.run(runner(GetParam().target) + Words{"./saved.elf"});
    EXPECT_EQ(saved.out, "from a block\n");
    EXPECT_EQ(saved.status, 5);
}

INSTANTIATE_TEST_SUITE_P(
    Basic, Library,
    testing::Values(
        Caller{"x86_64", Target::x86_64, R"(PUSH RAX:LEA RDI,[RIP+text]:CALL puts:MOV EDI,-5:POP RCX:JMP "abs")"},
        Caller{"i386", Target::i386,
               R"(SUB ESP,8:PUSH text:CALL puts:MOV DWORD PTR [ESP],-5:CALL "abs":ADD ESP,12:RET)"},
        Caller{"aarch64", Target::aarch64, "STR LR,[SP,#-16]!:ADR X0,text:BL puts:LDR LR,[SP],#16:MOV X0,#-5:B abs"},
        Caller{"arm", Target::arm, R"(PUSH {R4,LR}:ADR R0,text:BL puts:MVN R0,#4:BLX "abs":POP {R4,PC})"},
        Caller{"thumb", Target::arm,
               "SYNTAX unified:THUMB:PUSH {R4,LR}:ADR R0,text:BL puts:MVN R0,#4:BLX abs:POP {R4,PC}"},
        Caller{"riscv64", Target::riscv64,
               R"(ADDI SP,SP,-16:SD RA,0(SP):LLA A0,text:CALL "puts":LI A0,-5:JAL abs:LD RA,0(SP):ADDI SP,SP,16:RET)"}),
    [](const auto& row) { return row.param.name; });

TEST(Basic, SaysThatATargetHasNoLibrary) {
    Scratch scratch;
    scratch.write("program.bas", R"([ TARGET xtensa : J "puts" ])");
    EXPECT_NE(scratch.run({"tenon", "basic", "program.bas"}).err.find("C library for xtensa"), std::string::npos);
}

} // namespace
} // namespace tenon::test
