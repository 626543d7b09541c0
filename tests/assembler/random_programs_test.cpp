// Random programs of jumps, alignment and differences of labels must settle where GNU as settles.
#include "harness/lines.h"
#include "harness/rivals.h"
#include "harness/shrinking.h"

#include "support/format.h"

#include <algorithm>

namespace tenon::test {
namespace {

using Patterns = std::vector<std::string_view>;

/// What a target's programs are made of. In a pattern, `{}` is a label, or in `measures` a difference of two.
struct Repertoire {
    const char* name;
    Target target;
    std::string_view preamble;
    Words flags;
    /// Every instruction's size is a multiple of `unit`. A short jump crosses about `reach` bytes.
    unsigned unit, reach;
    Patterns jumps;
    /// These also reach other sections, and names that the linker resolves.
    Patterns far_jumps;
    Patterns measures, fillers;
    /// The linker may shorten code, so a distance in it is a pair of relocations, which not every directive can hold.
    bool distances_are_open = false;
    /// Not where tenon pads in a way of its own.
    bool aligns = true;
};

void PrintTo(const Repertoire& given, std::ostream* out) { *out << given.name; }

class ProgramWriter {
public:
    ProgramWriter(const Repertoire& given, Random& random) : given_(given), random_(random) {
        // With a .debug_info, no unit is made up, which on some targets is meant to differ.
        text_ = std::string(given.preamble) + "\n.file 1 \"a.c\"\n.section .debug_info\n.long 0\n";
        for (function_ = 0; function_ < function_count; ++function_)
            write_function();
    }

    std::string text() const { return text_ + ".data\n" + data_; }

private:
    static constexpr int function_count = 12, label_count = 60;

    // Compilers' numbered labels have a fast path of their own.
    static std::string label(int function, int number) {
        return fmt::format("{}{}", number % 4 ? ".L" : "place", function * label_count + number);
    }
    std::string label(int number) const { return label(function_, number); }
    int near(int number) { return std::clamp<int>(number + random_.between(-spread_, spread_), 0, label_count - 1); }
    void write(const Patterns& patterns, const std::string& operand) {
        append(text_, "\t{}\n", fmt::format(fmt::runtime(random_.pick(patterns)), operand));
    }

    void write_unwind_rule(const std::string& rule) {
        if (given_.target != Target::xtensa) // There, GNU as has none.
            append(text_, "\t.cfi_{}\n", rule);
    }

    void write_function() {
        spread_ = random_.pick({3, 8, 30});
        append(text_, "{}\n",
               random_.one_in(2) ? fmt::format(".section .text.{}, \"ax\"", random_.below(3))
                                 : fmt::format(".text {}", random_.below(3)));
        text_ += given_.aligns ? ".p2align 2\n" : "";
        append(text_, "{1} f{0}\n.type f{0}, %function\nf{0}:\n1:\n", function_,
               random_.pick({".globl", ".weak", ".local"}));
        write_unwind_rule("startproc");
        for (int number = 0; number < label_count; ++number) {
            append(text_, "{}:\n", label(number));
            write_jump(number);
            write_stretch(number);
            if (given_.aligns)
                write_alignment();
            write_distance(number);
        }
        append(text_, "1: {1}\n.size f{0}, . - f{0}\n", function_, given_.fillers[0]);
        write_unwind_rule("endproc");
        if (!given_.distances_are_open)
            write_table();
    }

    void write_jump(int number) {
        switch (random_.below(16)) {
        case 0: return write(given_.far_jumps, "outside");
        case 1: return write(given_.far_jumps, fmt::format("f{}", random_.below(function_count)));
        case 2: return write(given_.far_jumps, label(random_.below(function_count), random_.below(label_count)));
        case 3: return write(given_.jumps, random_.pick({"1b", "1f", "."}));
        case 4: return write(given_.jumps, fmt::format("{} + {}", label(near(number)), 4 * random_.below(4)));
        case 5: text_ += "1:\n"; [[fallthrough]];
        default: return write(given_.jumps, label(near(number)));
        }
    }

    void write_stretch(int number) {
        if (random_.one_in(3))
            append(text_, "\t.loc 1 {} {}\n", 1 + random_.below(300), random_.below(40));
        for (unsigned count = 1 + random_.below(3); count > 0; --count)
            write(given_.fillers, "");
        if (random_.one_in(6))
            write_unwind_rule(fmt::format("def_cfa_offset {}", 8 * random_.below(40)));
        if (unsigned units = random_.below(2 * given_.reach / spread_ / given_.unit + 1); units && random_.one_in(2))
            append(text_, "\t.skip {}\n\t{}\n", units * given_.unit, given_.fillers[0]);
        if (given_.distances_are_open)
            return;
        auto [first, last] = std::minmax({near(number), near(number)});
        if (random_.one_in(8))
            write(given_.measures, fmt::format("({} - {})", label(last), label(first)));
        if (last <= number && given_.unit == 1 && random_.one_in(12))
            append(text_, "\t.uleb128 {} - {}\n", label(last), label(first));
        if (last <= number && random_.one_in(12))
            append(text_, "\t.skip 4 + (({} - {}) & 12)\n\t{}\n", label(last), label(first), given_.fillers[0]);
    }

    void write_alignment() {
        unsigned exponent = 2 + random_.below(4);
        switch (random_.below(16)) {
        case 0: return append(text_, "\t.p2align {}\n", exponent);
        case 1: return append(text_, "\t.balign {}\n", 1 << exponent);
        case 2: return append(text_, "\t.p2align {},,{}\n", exponent, 1 + random_.below(1 << exponent));
        case 3: return append(text_, "\t.p2align 4,,10\n\t.p2align 3\n");
        default: break;
        }
    }

    void write_distance(int number) {
        int other = near(number);
        if (other == number)
            return;
        std::string to = label(other), from = label(number);
        switch (random_.below(given_.distances_are_open ? 3 : 7)) {
        case 0: return append(data_, ".long {} - {} + {}\n", to, from, random_.between(-9, 9));
        case 1: return append(data_, ".short {} - {}\n", to, from);
        case 2: return append(data_, ".long {}, {}{}\n", to, from, given_.target == Target::xtensa ? "" : " - .");
        // GNU as gets a positive one wrong if it knows it at once.
        case 3: return append(data_, ".sleb128 {} - {}\n", other < number ? to : from, other < number ? from : to);
        case 4: return append(data_, ".long ({} - {}) / 2\n", to, from);
        case 5: return append(data_, ".set d{0}, {1} - {2}\n.long d{0}\n", function_ * label_count + number, to, from);
        default: break;
        }
    }

    // As in a table of exception handlers, the size of one number depends on those that follow it.
    void write_table() {
        append(data_, ".uleb128 3f - 2f\n2:\n");
        for (unsigned count = random_.below(90); count > 0; --count) {
            int last = random_.below(label_count);
            append(data_, ".uleb128 {} - {}\n", label(last), label(random_.below(last + 1)));
        }
        append(data_, "3: .balign 4\n");
    }

    const Repertoire& given_;
    Random& random_;
    std::string text_, data_;
    int function_ = 0;
    /// How many labels away a jump may go.
    int spread_ = 0;
};

class RandomPrograms : public testing::TestWithParam<Repertoire> {};

TEST_P(RandomPrograms, SettleAsInGnuAs) {
    Rivals rivals(GetParam().target, Dialect::gnu, GetParam().flags);
    ASSERT_TRUE(no_random_case_fails(
        6, [](Random& random) { return lines_in(ProgramWriter(GetParam(), random).text()); },
        [&](const Words& lines) { return rivals.disagreement(lines); }));
    EXPECT_EQ(rivals.share_compared(), 1);
}

// clang-format off
const Patterns x86_jumps = {"jmp {}", "jne {}", "jb {}", "call {}"};
const Patterns riscv_jumps = {"j {}", "jal {}", "beqz a0, {}", "bnez t0, {}", "blt a0, a1, {}"};
const Repertoire repertoires[] = {
    {"x86_64", Target::x86_64, "", {}, 1, 128, x86_jumps, {"jmp {}", "je {}", "call {}", "lea {}(%rip), %rax"},
     {"mov ${}, %eax", "add ${}, %rcx", "lea {}(%rbx), %rax"}, {"nop", "push %rbx", "mov 8(%rsp), %r9"}},
    {"i386", Target::i386, "", {}, 1, 128, x86_jumps, {"jmp {}", "je {}", "call {}", "mov ${}, %eax"},
     {"mov ${}, %eax", "push ${}"}, {"nop", "inc %eax", "mov 8(%esp), %ecx"}},
    {"aarch64", Target::aarch64, "", {}, 4, 128, {"b {}", "b.eq {}", "tbz x0, 3, {}", "adr x1, {}", "ldr w0, {}"},
     {"b {}", "bl {}", "cbz x0, {}", "adrp x0, {}", "ldr x0, ={}"}, {"mov x0, #{}", "add x0, x1, #{} & 0xfff"},
     {"nop", "add x0, x1, x2", "ldr w0, =0x12345678"}},
    {"arm", Target::arm, ".arch armv7-a", {}, 4, 64, {"b {}", "bne {}", "bl {}", "ldr r0, {}"},
     {"b {}", "bleq {}", "movw r0, #:lower16:{}"}, {"mov r0, #{} & 0xff", "ldr r0, [r1, #{} & 0xfff]"}, {"nop", "mov r0, r1"}},
    {"thumb", Target::arm, ".syntax unified; .arch armv7-a; .thumb", {}, 2, 256,
     {"b {}", "beq {}", "bne {}", "bl {}", "it lt; blt {}"}, {"b {}", "bne {}", "bl {}"},
     {"ldr.w r0, [r1, #{} & 0x7c]", "add.w r0, r1, #{} & 0xff"}, {"nop", "adds r0, r1", "ldr r0, [r1, #200]"}},
    {"riscv32", Target::riscv32, "", {}, 2, 256, riscv_jumps, {"j {}", "beqz a0, {}", "call {}", "la a0, {}"},
     {}, {"nop", "addi a0, a0, 1", "xor t0, t1, t2"}, true},
    {"riscv64", Target::riscv64, "", {}, 2, 4096, riscv_jumps, {"j {}", "bge a0, a1, {}", "tail {}", "lw a0, {}"},
     {}, {"nop", "li a0, 0x12345", "xor t0, t1, t2"}, true},
    {"riscv64_norelax", Target::riscv64, "", {"-mno-relax"}, 2, 256, riscv_jumps, {"j {}", "bge a0, a1, {}", "tail {}"},
     {}, {"nop", "li a0, 0x12345", "xor t0, t1, t2"}, true},
    {"xtensa", Target::xtensa, "", {"--no-transform", "--no-link-relax"}, 1, 32, {"j {}", "beqz a2, {}", "bgez a3, {}"}, {"j {}"},
     {"nop"}, {"nop", "add a2, a3, a4", "mov.n a2, a3"}},
    {"xtensa_transformed", Target::xtensa, "", {"--no-target-align", "--no-link-relax"}, 1, 128,
     {"j {}", "beqz a2, {}", "bnez.n a3, {}", "beq a2, a3, {}", "bbsi a2, 7, {}"}, {"j {}"},
     {"nop"}, {"nop", "add a2, a3, a4", "movi a2, 1000"}, false, false},
};
// clang-format on

INSTANTIATE_TEST_SUITE_P(, RandomPrograms, testing::ValuesIn(repertoires),
                         [](const auto& info) { return info.param.name; });

} // namespace
} // namespace tenon::test
