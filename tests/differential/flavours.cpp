#include "differential/flavours.h"

#include "support/format.h"

namespace tenon::test {
namespace {

// clang-format off
const Patterns arm_plain = {
    "nop", "mov r{0}, r{1}", "movs r{0}, #{2}", "adds r{0}, r{1}, #{2}", "add ip, r{1}, r{0}, lsl #2", "cmp r10, #-{2}",
    "ldr r{0}, [r{1}, #{2}]", "str r{0}, [sp]", "ldr lr, [r{1}, #-{2}]", "ldr fp, [r{1}], #4", "vadd.f32 s{0}, s{1}, s0",
    "ite eq\n\tmoveq r{0}, r{1}\n\taddne r{0}, r{1}, #{2}", "it ne\n\tbne {3}\n\tmov r{0}, r{1}", "sdiv r{0}, r{1}, r8",
    "it eq\n\tldrbeq r{0}, [r{1}] @ a comment"};
const Patterns riscv_plain = {"nop", "addi a{0}, a{1}, {2}", "lw a{0}, {2}(sp)", "li a{0}, {2}", "li a{0}, 0x{0}{1}345678",
                              "slli a{0}, a{0}, {1}", "mv s{0}, a{1}", "andi a{0}, a{0}, -{2}"};
const Patterns riscv_references = {"bnez a{0}, {3}", "j {3}", "call {4}", "lla a{0}, {4}", "la a{0}, {4}"};
const Patterns intel_plain = {
    "nop", "push {2}", "add ecx, {2}", "mov eax, [ebx+{2}]", "lea edx, [esi+edi*4-{2}]", "imul eax, counter, {2}", "shl counter, {1}",
    "test counter, {2}", "paddd xmm{0}, xmm{1}", "mov byte [ebp+{2}], {0}", "vaddps ymm{0}, ymm{1}, [eax+{2}]", "pushf"};
const Patterns intel_references = {"jne {3}", "jmp {3}", "jmp {4}", "call {4}", "mov eax, {4}", "mov ecx, [{4}]", "add ecx, {3}-first"};

} // namespace

std::vector<Flavour> gnu_flavours() {
  return {
    {"x86_64", Target::x86_64, "",
     {"nop", "movq %mm{0}, %rax", "movl ${2}, %ecx", "addl {2}(%rsp), %edx", "movq $-{2}, 300(%rsp)", "orb %sil, %al",
      "vpaddd {2}(%rax,%rbx,4), %ymm{0}, %ymm{1} ", "vpternlogd $1, 1{2}000(%rax,%rbx,4), %zmm{0}, %zmm{1}{{%k1}}"},
     {"jne {3}", "jmp {4}", "call {4}", "call {4}@PLT", "leaq {4}(%rip), %rax", "movl $1, {4}", "ds jmp {3}"},
     {{".allow_index_reg", ".disallow_index_reg"}, {".arch push", ".arch pop"}}},
    {"i386", Target::i386, "",
     {"nop", "movl ${2}, %ecx", "addl {2}(%esp), %edx", "incl %eax"},
     {"jne {3}", "jmp {3}", "call {4}", "leal {4}@GOTOFF(%ebx), %eax", "pushl ${4}"},
     {{".code16", ".code32"}}},
    {"aarch64", Target::aarch64, "",
     {"nop", "add x{0}, x{1}, {2}", "ldr w{0}, [x{1}, {2}]", "fadd d{0}, d{1}, d0"},
     {"b.ne {3}", "bl {4}", "cbz w{0}, {3}", "adrp x{0}, {4}", "add x0, x0, :lo12:{4}",
      "ldr x{0}, ={4}", "ldr w0, =0x12345678", ".ltorg"},
     {{"temporary .req x9", ".unreq temporary"}}},
    {"thumb", Target::arm, ".syntax unified\n.arch armv7ve\n.fpu vfpv3\n.thumb", arm_plain,
     {"bne {3}", "b {4}", "bl {4}", "bl outside(PLT)", "adr r{0}, {3}", "ldr r{0}, {3}", "movw r{0}, #:lower16:{4}"},
     {{".arm", ".thumb"}}},
    {"riscv32", Target::riscv32, "", riscv_plain, riscv_references,
     {{".option norvc", ".option rvc"}, {".option push; .option pic", ".option pop"}}},
    {"riscv64", Target::riscv64, "", riscv_plain, riscv_references,
     {{".option norvc", ".option rvc"}, {".option norelax", ".option relax"}}},
    {"xtensa", Target::xtensa, "",
     {"nop", "add a{0}, a{1}, a8", "addi a{0}, a{1}, {2}", "l32i a{0}, a{1}, {2}", "movi a{0}, -{2}", "mov.n a{0}, a{1}"},
     {"j {3}", "beqz a{0}, {3}", "bne a{0}, a{1}, {3}", "call0 outside"},
     {{".begin no-transform", ".end no-transform"}}, Dialect::gnu, {"--no-transform", "--no-link-relax"}},
  };
}

std::vector<Flavour> all_flavours() {
  std::vector<Flavour> all = gnu_flavours();
  all.insert(all.end(), {
    {"nasm_x86_64", Target::x86_64, "", intel_plain, intel_references,
     {{"default rel", "default abs"}, {"bits 32", "bits 64"}}, Dialect::nasm},
    {"nasm_i386", Target::i386, "", intel_plain, intel_references,
     {{"bits 16", "bits 32"}, {"cpu 686", "cpu any"}}, Dialect::nasm},
    {"fasm", Target::x86_64, "use32", intel_plain, intel_references,
     {{"use64", "use32"}, {"use16", "use32"}}, Dialect::fasm},
  });
  return all;
}
// clang-format on

void PrintTo(const Flavour& given, std::ostream* out) { *out << given.name; }

std::string filled(std::string_view pattern, Random& random, std::string_view number, std::string_view label,
                   std::string_view symbol) {
    unsigned first = random.below(8), second = random.below(8);
    return fmt::format(fmt::runtime(pattern), first, second, number, label, symbol);
}

} // namespace tenon::test
