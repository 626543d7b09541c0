// Messages, modes, flags, padding, relaxation, and instructions that are built without a parser.
#include "arch/targets.h"
#include "assembler/assembler.h"
#include "harness/harness.h"
#include "harness/random.h"
#include "tenon/x86.h"

namespace tenon::x86 {
namespace {

using namespace tenon::test;

TEST(X86Errors, SayWhatIsWrong) {
    constexpr std::pair<const char*, const char*> mistakes[] = {
        {"moov %eax, %ebx", "did you mean `mov`?"},
        {"mov %eaxx, %ebx", "did you mean `eax`?"},
        {"addb $256, %al", "between -128 and 255, not 256"},
        {"addq $0x80000000, %rax", "move it into a register first"},
        {"mov %eax, %bx", "must be a 16-bit register"},
        {"add %eax", "takes 2 or 3 operands, not 1"},
        {"aaa", "does not exist in 64-bit mode"},
        {"pushl %eax", "does not exist in 64-bit mode"},
        {".code32; mov %r8d, %eax", "`r8d` exists only in 64-bit mode"},
        {"mov %ah, %sil", "`ah` cannot be used in an instruction that needs a REX prefix"},
        {"mov (%rax,%rsp), %eax", "`rsp` cannot be the index"},
        {"mov (%rax,%ebx), %eax", "their sizes differ"},
        {"mov (%rax,%rbx,3), %eax", "must be 1, 2, 4 or 8, not 3"},
        {"mov (%rip,%rbx), %eax", "cannot have an index"},
        {"mov (%bx), %eax", "no 16-bit addresses"},
        {".code16; mov (%ax), %ax", "bx or bp, plus si or di"},
        {"lock mov %eax, (%rax)", "cannot be locked"},
        {"lock add %eax, %ebx", "only if its destination is memory"},
        {"rep add %eax, %ebx", "cannot be repeated"},
        {"movsb (%rax), (%rdi)", "always uses the address in `rsi`"},
        {"vaddps %zmm0, %zmm1, %zmm2{z}", "{z} needs a mask"},
        {"vaddps (%rax){1to8}, %zmm1, %zmm2", "cannot broadcast that many"},
        {"vaddps {rn-sae}, %ymm0, %ymm1, %ymm2", "takes no rounding mode"},
        {"vpgatherdd (%rax,%zmm1), %zmm2", "needs a mask"},
        {"vpgatherdd %xmm0, (%rax,%xmm1), %xmm1", "uses this register twice"},
        {"{evex} vpand %xmm0, %xmm1, %xmm2", "has no EVEX encoding"},
        {"movw $x@GOT, %ax", "`@GOT` has no relocation"},
        {"loop 1f; .skip 200; 1:", "200"},
        {"addb $1f-., %al; .skip 300; 1:", "between -128 and 255"},
        {".arch core2; vpaddd %ymm0, %ymm1, %ymm2", "allow it with `.arch .avx2`"},
        {".arch .noavx; vaddps %zmm0, %zmm1, %zmm2", "needs avx512f"},
        {".arch .avx5120", "did you mean"},
        {".intel_syntax noprefix; mov eax, dword [rax]", "`dword` needs `ptr`"},
        {".intel_syntax noprefix; mov eax, [rax-rbx]", "cannot be subtracted"},
        {".intel_syntax noprefix; movl eax, 1", "is AT&T syntax; here it is `mov`"},
        {".intel_syntax; mov eax, 1", "`.intel_syntax noprefix`"},
        {"stosd", "is Intel syntax; here it is `stosl`"},
        {".intel_syntax noprefix; mov ax, [dx]", "no 16-bit addresses"},
        {".intel_syntax noprefix; lgdt byte ptr [rax]", "leave the size out"},
        {".intel_syntax noprefix; .long eax", "can only be compared"},
        {".intel_syntax noprefix; .long near", "keyword of Intel syntax"},
        {".if %rax < %rbx; .endif", "can only be compared"},
        {"push later; later = %rax", "make it a register before that"},
        {"place: place = %rax", "already defined"},
        {"data16 paddb %mm0, %mm1", "would become another instruction"},
        {"{disp32}; jmp .", "in the same statement"},
        {"{disp16} incl (%rax)", "cannot have a displacement of that size"},
        {"addr32 loopq .", "a prefix asks for a 32-bit address"},
        {"bndmk (%eax), %bnd0", "needs a 64-bit address"},
        {"bndmk (%rip), %bnd0", "faults with an address that is relative"},
        {"addq $x@SIZE, %rax", "must be a constant"},
        {"mov 8@GOTPCREL(%rip), %rax", "needs a symbol"},
        {".code16; .arch i286; mov %fs:(%bx), %ax", "`fs` needs i386"},
        {".code16; .arch i286; mov (%ebx), %ax", "`ebx` needs i386"},
        {".code16; .arch i286; jecxz .", "needs i386"},
        {".code32; .arch i686; .code64", "no 64-bit mode"},
        {".code32; .arch athlon; addps %xmm0, %xmm0", "needs sse"},
        {".sse_check error; addps %xmm0, %xmm0", "is an SSE instruction"},
        {".operand_check error; inc (%rax)", "nothing gives the operand size"},
    };
    for (auto [source, message] : mistakes)
        EXPECT_TRUE(refuses(Target::x86_64, source, message)) << source;
}

TEST(X86Padding, EverySizeMatchesGnuInEveryMode) {
    std::string source;
    for (int size = 1; size < 256; ++size)
        append(source, ".skip {}, 0xcc; ret; .p2align 8\n.nops {}; .p2align 8\n", 255 - size, size);
    EXPECT_TRUE(same_as_gnu(Target::x86_64, source));
    EXPECT_TRUE(same_as_gnu(Target::i386, ".code16\n" + source));
    for (const Words& flags : {Words{}, {"-mtune=core2"}, {"-march=pentiumpro"}, {"-march=i386", "-mtune=core2"}})
        EXPECT_TRUE(same_as_gnu(Target::i386, source, flags)) << testing::PrintToString(flags);
}

TEST(X86Jumps, SettleWhereGnusDo) {
    Random random;
    constexpr unsigned count = 4000;
    std::string source;
    for (unsigned i = 0; i < count; ++i) {
        unsigned target = std::min(i + random.below(24) - std::min(i, 12u), count - 1);
        append(source, "l{}: {} l{}; .skip {}\n", i, random.below(3) ? "jne" : "jmp", target, random.below(20));
        source += random.below(8) ? "" : ".p2align 4,,10\n";
    }
    EXPECT_TRUE(same_as_gnu(Target::x86_64, source));
    EXPECT_TRUE(same_as_gnu(Target::i386, ".code16\n" + source));
    EXPECT_TRUE(same_as_gnu(Target::i386, ".code16; .arch i286\n" + source));
}

TEST(X86Jumps, NojumpsLeavesAShortOneToTheLinker) {
    EXPECT_TRUE(same_as_gnu(Target::i386, ".code16; .arch i286, nojumps; jz elsewhere; jz 1f; .skip 200; 1:"));
}

// GNU as gives the prefix for 32 bits, but an immediate of 16.
TEST(X86Modes, Code16gccPushesAllOfAnAddress) {
    Scratch folder;
    folder.write("a.s", ".code16gcc; push $elsewhere");
    folder.check({"tenon", "as", "--target", "i386", "a.s", "-o", "a.o"});
    EXPECT_EQ(section_bytes(folder.path("a.o"), ".text"), std::string("\x66\x68\0\0\0\0", 6));
}

// GNU as looks through the quotes, and finds a number or an operator.
TEST(X86Intel, AQuotedWordIsASymbol) {
    Scratch folder;
    folder.write("att.s", "mov byte(%rip), %al; call offset; .long eax, not\n");
    folder.write("intel.s", R"(.intel_syntax noprefix; mov al, [rip+"byte"]; call "offset"; .long "eax", "not")");
    folder.check(gnu_tool(Target::x86_64, "as") + Words{"att.s", "-o", "att.o"});
    folder.check({"tenon", "as", "--target", "x86_64", "intel.s", "-o", "intel.o"});
    EXPECT_EQ(object_difference(folder.path("att.o"), folder.path("intel.o")), "");
}

TEST(X86Flags, ChangeWhatTheyChangeInGnu) {
    constexpr const char* source = ".globl f\nf: jmp f; call g; ret; mov g@GOTPCREL(%rip), %rax\n"
                                   "addps %xmm1, %xmm2; movaps %xmm9, %xmm2; psllw $1, %xmm3; pblendvb %xmm1, %xmm2\n"
                                   "movss %xmm1, %xmm2; movss (%rax), %xmm2; cvttsd2si (%rax), %eax; ldmxcsr (%rax)\n"
                                   "cvtpd2dq (%rax), %xmm1\n"
                                   "paddb %mm0, %mm1; popcnt %eax, %ebx; cmpltps %xmm1, %xmm2; fsubp\n"
                                   ".p2align 4; ret; .p2align 4, 0x90\n";
    for (const char* flag :
         {"-n", "-mshared", "-mrelax-relocations=no", "-msse2avx", "-madd-bnd-prefix", "-march=corei7"})
        EXPECT_TRUE(same_as_gnu(Target::x86_64, source, {flag})) << flag;
    for (const char* flag : {"-march=i486", "-mtune=i486", "-march=i586"})
        EXPECT_TRUE(same_as_gnu(Target::i386, "shl $1, %eax; shl %eax; wait", {flag})) << flag;
    EXPECT_TRUE(same_as_gnu(Target::x86_64, "mov eax, [rbx]", {"-msyntax=intel", "-mnaked-reg"}));
    EXPECT_TRUE(same_as_gnu(Target::x86_64, "mov (%rax,%riz,2), %eax", {"-mindex-reg"}));
    EXPECT_TRUE(refuses(Target::x86_64, "addps %xmm0, %xmm0", "SSE", {"-msse-check=error"}));
    EXPECT_TRUE(refuses(Target::x86_64, "inc (%rax)", "operand size", {"-moperand-check=error"}));
    EXPECT_TRUE(same_as_gnu(Target::x86_64, "vgatherdps %xmm1, (%rax,%xmm1), %xmm1", {"-moperand-check=none"}));
    for (const Words& flags : {Words{"-malign-branch-boundary=32"}, {"-march=i686"}, {"--32", "-march=iamcu"}})
        EXPECT_EQ(Scratch().run(Words{"tenon", "as", "--target", "x86_64"} + flags, "nop").status, 1) << flags.back();
}

TEST(X86Addresses, FasmReachesTheTopOfFourGibibytes) {
    Scratch folder;
    folder.write("high.asm", "use64\nmov ecx, [dword 0xfee00000]\nmov eax, [dword 0xfee00000]\nmov ecx, [dword -1]\n"
                             "mov ecx, [fs:0x80000000]\nmov ecx, [fs:-1]\nmov ecx, [dword 0x7fffffff]\n"
                             "mov eax, [qword 0xfee00000]\nlea rcx, [dword -1]\n");
    folder.check({"fasm", "high.asm", "reference.bin"});
    folder.check({"tenon", "fasm", "high.asm", "ours.bin"});
    EXPECT_EQ(folder.read("ours.bin"), folder.read("reference.bin"));
}

// The bytes in hexadecimal, or the error.
std::string encoded(Mnemonic mnemonic, std::initializer_list<Operand> operands, uint64_t flags = 0,
                    unsigned condition = 0) {
    Diagnostics diagnostics;
    Assembler as({.target = Target::x86_64}, make_encoder, diagnostics);
    as.switch_to(as.section(standard_section(".text")));
    Instruction instruction{.mnemonic = uint16_t(mnemonic), .condition = uint8_t(condition), .flags = flags};
    for (const Operand& operand : operands)
        instruction.operands[instruction.operand_count++] = operand;
    std::string text;
    try {
        as.instruction(instruction);
    } catch (const Error& error) {
        text = error.message;
    }
    for (uint8_t byte : as.code().span())
        append(text, "{:02x}", byte);
    return text;
}

TEST(X86Typed, BuildersGiveTheInstructionsTheyName) {
    EXPECT_EQ(encoded(Mnemonic::mov, {reg(r9), mem(rbx, rcx, 8, -8)}), "4c8b4ccbf8");
    EXPECT_EQ(encoded(Mnemonic::add, {sized(word, in_segment(fs, absolute(40))), imm(1)}, flag::lock),
              "6466f08304252800000001");
    EXPECT_EQ(encoded(Mnemonic::setcc, {reg(sil)}, 0, unsigned(opposite(Condition::l))), "400f9dc6");
    EXPECT_EQ(encoded(Mnemonic::stos, {}, flag::rep | flag::of(Suffix::q)), "f348ab");
    EXPECT_EQ(encoded(Mnemonic::add, {reg(r31), reg(r16), mem(r17, r18)}, flag::no_flags), "62ec8014030411");
    EXPECT_EQ(encoded(Mnemonic::ccmpcc, {reg(ebx), reg(eax)}, flag::default_of | flag::default_cf, unsigned(always)),
              "62f44c0a39c3");
    EXPECT_EQ(encoded(Mnemonic::vaddps, {masked(reg(zmm(1)), k(2), true), reg(zmm(2)), broadcast(mem(rax, 8))}),
              "62f16cda584802");
}

TEST(X86Typed, NonsenseIsRefusedAndLeavesNoBytes) {
    EXPECT_EQ(encoded(Mnemonic::push, {reg(r64_of(32))}), "x86 has no register number 32 of this kind");
    EXPECT_EQ(encoded(Mnemonic::lea, {reg(rax), mem(rax, rbx, 3)}), "the scale of an index must be 1, 2, 4 or 8");
    EXPECT_EQ(encoded(Mnemonic::lea, {reg(rax), mem(xmm0)}), "`xmm0` cannot be the base of an address");
    EXPECT_EQ(encoded(Mnemonic::setcc, {reg(al)}, 0, 16), "the condition must be between 0 and 15, not 16");
    EXPECT_EQ(encoded(Mnemonic(0xffff), {}), "this is not an x86 instruction");
}

} // namespace
} // namespace tenon::x86
