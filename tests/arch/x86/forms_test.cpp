// Walks the table of forms, and compares each with GNU as, NASM and fasm.
#include "harness/lines.h"
#include "support/format.h"
#include "walk.h"

#include <algorithm>
#include <regex>

namespace tenon::x86::test {
namespace {

using namespace tenon::test;

struct Variant {
    Syntax syntax;
    Mode mode;

    unsigned bits() const { return 16 << unsigned(mode); }
    Target target() const { return mode == Mode::bits64 ? Target::x86_64 : Target::i386; }
    std::string preamble() const {
        constexpr const char* formats[] = {".code{}\n", ".intel_syntax noprefix; .code{}\n", "bits {}\n", "use{}\n"};
        return fmt::format(fmt::runtime(formats[unsigned(syntax)]), bits());
    }
    Setting setting() const { return {target(), preamble()}; }
};

std::string variant_name(const testing::TestParamInfo<Variant>& info) {
    return Words{"att", "intel", "nasm", "fasm"}[unsigned(info.param.syntax)] + std::to_string(info.param.bits());
}

struct Exception {
    const char *pattern, *reason;
};

// clang-format off
constexpr Exception only_tenon_is_silent[] = {
    {R"(\bf(add|mul|subr?|divr?)$)",                 "GNU as warns that it means the form that pops"},
    {R"(\bf(add|mul)p (%st\(.\), %st\(0\)|st\(0\),))", "GNU as warns that it turns the operands round"},
    {R"(\bf(ld|stp?|comp?)l %st)",                   "GNU as warns that it drops the suffix"},
    {R"(\b(retf|lret|iret)\b)",                      "in 64-bit mode GNU as warns that it takes 32 bits"},
    {R"(\bv(p4dpwssd|4fn?madd))",                    "GNU as warns unless the register is the first of its four"},
    {R"(\bprefetchit)",                              "GNU as warns that it does nothing unless relative to rip"},
    {R"(\bbnd(ld|st)x .*[,*][248]\b)",               "GNU as warns that the scale does nothing"},
    {R"(\blea[wldq]? .*s:)",                         "GNU as warns that the segment does nothing"},
    {R"(\b(movdir64b|enqcmds?) e?\w+, zmmword)",     "GNU as refuses the size that the processor's manual gives"},
    {R"((gather|scatter).*(\(,%|\[)[xyz]mm)",        "in 16-bit mode GNU as refuses a vector index with no base"},
    {R"(\b(salc|ud[01]|ud2b)$|\brmpupdate .*[(\[])", "only later releases of GNU as take these"},
    {R"(\b(arpl|lldt|ltr|ver[rw])[ldq]? .*\b[er]\w)", "GNU as 2.40 takes only 16-bit registers"},
};
// clang-format on

bool is_exception(const std::string& line, bool tenon_takes_it) {
    static const std::regex any_of_them = [] {
        std::string all;
        for (const Exception& exception : only_tenon_is_silent)
            append(all, "{}{}", all.empty() ? "" : "|", exception.pattern);
        return std::regex(all);
    }();
    return tenon_takes_it && std::regex_search(line, any_of_them);
}

Lines taken_by_gnu(const Variant& variant) {
    Lines all = walk_table(variant.syntax, variant.mode).valid;
    std::vector<bool> refused = refused_by_gnu(variant.setting(), all);
    Lines taken = lines_where(all, refused, false);
    taken_by_both(variant.setting(), lines_where(all, refused, true), is_exception);
    EXPECT_GT(taken.size(), 20000u);
    EXPECT_LT(all.size() - taken.size(), all.size() / 100);
    return taken;
}

std::string code_in(const Scratch& folder, const std::string& object) {
    return section_bytes(folder.path(object), ".text");
}

// Prints a source file in both GNU syntaxes. GNU as and tenon must each turn that into the file's own code.
void expect_round_trip(Target target, const std::string& name, const std::string& source, size_t most_byte_lines) {
    Scratch folder;
    folder.write(name, source);
    Words tenon = {"tenon", "--target", std::string(target_name(target))};
    folder.check(tenon + Words{"-c", name, "-o", "direct.o"});
    std::string code = code_in(folder, "direct.o");
    for (const char* syntax : {"att", "intel"}) {
        folder.check(tenon + Words{"-S", "--syntax", syntax, name, "-o", "printed.s"});
        folder.check(gnu_tool(target, "as") + Words{"printed.s", "-o", "gnu.o"});
        folder.check(tenon + Words{"-c", "printed.s", "-o", "again.o"});
        EXPECT_TRUE(code_in(folder, "gnu.o") == code) << "GNU as, from " << syntax;
        EXPECT_TRUE(code_in(folder, "again.o") == code) << "tenon, from " << syntax;
        std::string printed = folder.read("printed.s");
        size_t byte_lines = 0;
        for (size_t at = 0; (at = printed.find(".byte", at + 1)) != printed.npos;)
            ++byte_lines;
        EXPECT_LE(byte_lines, most_byte_lines) << syntax;
    }
}

class X86GnuForms : public testing::TestWithParam<Variant> {};

TEST_P(X86GnuForms, MatchGnuAs) { EXPECT_TRUE(same_lines_as_gnu(GetParam().setting(), taken_by_gnu(GetParam()))); }

TEST_P(X86GnuForms, RefuseOneStepPastEachEdge) {
    Lines lines = walk_table(GetParam().syntax, GetParam().mode).invalid;
    ASSERT_GT(lines.size(), 1000u);
    EXPECT_EQ(joined(lines_where(lines, refused_by_tenon(GetParam().setting(), lines), false)), "");
}

class X86Random : public testing::TestWithParam<Variant> {};

TEST_P(X86Random, InstructionsMatchGnuAs) {
    expect_random_lines_match_gnu(GetParam().setting(), random_lines(GetParam().syntax, GetParam().mode), is_exception);
}

constexpr Variant gnu_variants[] = {{Syntax::att, Mode::bits64},   {Syntax::att, Mode::bits32},
                                    {Syntax::att, Mode::bits16},   {Syntax::intel, Mode::bits64},
                                    {Syntax::intel, Mode::bits32}, {Syntax::intel, Mode::bits16}};
INSTANTIATE_TEST_SUITE_P(, X86GnuForms, testing::ValuesIn(gnu_variants), variant_name);
INSTANTIATE_TEST_SUITE_P(, X86Random, testing::ValuesIn(gnu_variants), variant_name);

TEST(X86Printing, EveryFormSurvivesInBothSyntaxes) {
    for (Variant variant : {Variant{Syntax::att, Mode::bits64}, Variant{Syntax::att, Mode::bits16}})
        expect_round_trip(variant.target(), "forms.s", variant.preamble() + joined(taken_by_gnu(variant)), 100);
}

// The lines that NASM or fasm takes without a word. fasm stops at its first error, so it gets a few lines at a time.
Lines taken_by_reference(const Variant& variant, const Words& command, const Lines& all) {
    size_t batch = variant.syntax == Syntax::fasm ? 200 : all.size();
    const char* place = variant.syntax == Syntax::fasm ? "forms.asm [%zu]" : "forms.asm:%zu:";
    Scratch folder;
    Lines taken;
    for (size_t first = 0; first < all.size(); first += batch) {
        Lines lines(all.begin() + first, all.begin() + std::min(first + batch, all.size()));
        for (size_t before = 0; before != lines.size();) {
            before = lines.size();
            folder.write("forms.asm", variant.preamble() + joined(lines));
            std::istringstream messages(folder.run(command).err);
            std::vector<bool> refused(lines.size());
            for (std::string message; std::getline(messages, message);)
                if (size_t line = 0; std::sscanf(message.c_str(), place, &line) == 1)
                    refused.at(line - 2) = true;
            lines = lines_where(lines, refused, false);
        }
        taken.insert(taken.end(), lines.begin(), lines.end());
    }
    return taken;
}

// `left_out` has the instructions that docs/targets/x86.md lists as differing.
void expect_same_as_reference(const Variant& variant, const Words& command, std::string_view extensions,
                              const Words& left_out) {
    Lines all = walk_table(variant.syntax, variant.mode, extensions).valid;
    std::erase_if(all, [&](const std::string& line) {
        return line.find("elsewhere") != line.npos ||
               std::any_of(left_out.begin(), left_out.end(),
                           [&](const std::string& start) { return line.starts_with(start); });
    });
    Lines lines = taken_by_reference(variant, command, all);
    ASSERT_GT(lines.size(), all.size() * 9 / 10);
    Scratch folder;
    folder.write("forms.asm",
                 variant.preamble() +
                     joined(lines, variant.syntax == Syntax::nasm ? "\ntimes ($$-$)&15 nop\n" : "\nalign 16\n") +
                     "nop");
    folder.check(command);
    std::string expected = folder.read("forms.bin");
    folder.check(Words{"tenon"} + command);
    std::string found = folder.read("forms.bin");
    ASSERT_EQ(found.size(), 16 * lines.size() + 1);
    Lines different;
    for (size_t i = 0; i < lines.size(); ++i)
        if (expected.compare(16 * i, 16, found, 16 * i, 16))
            different.push_back(lines[i]);
    EXPECT_EQ(joined(different), "");
}

TEST(X86Forms, MatchNasm) {
    for (Mode mode : {Mode::bits64, Mode::bits32})
        expect_same_as_reference({Syntax::nasm, mode}, {"nasm", "-fbin", "forms.asm", "-o", "forms.bin"},
                                 "avx512_fp16 avx512_bf16 avx_ne_convert ",
                                 {"retw ", "ptwrite", "monitor", "vmgexit", "enqcmd"});
}

TEST(X86Forms, MatchFasm) {
    expect_same_as_reference({Syntax::fasm, Mode::bits64}, {"fasm", "forms.asm", "forms.bin"},
                             "avx512_fp16 avx512_bf16 avx_ne_convert cmpccxadd amx_tile amx_int8 kl widekl rao_int ",
                             {"rdpid", "monitor", "umonitor", "xbegin", "vpcmpneqw", "vpcmpnltw", "vpcmpnlew",
                              "vpshrdvw", "vcompress", "vpcompress", "vexpand", "vpexpand", "vpermil2", "vprot",
                              "vpshl", "vpsha"});
}

TEST(X86Printing, JumpsForThe8086Survive) {
    expect_round_trip(Target::i386, "old.asm", "bits 16\ncpu 8086\njz done\ntimes 200 nop\ndone: ret\n", 0);
}

TEST(X86Printing, NasmsEncodingsSurvive) {
    Variant variant{Syntax::nasm, Mode::bits64};
    Lines lines = walk_table(variant.syntax, variant.mode).valid;
    expect_round_trip(variant.target(), "forms.asm", "extern elsewhere\n" + joined(lines), lines.size() / 25);
}

} // namespace
} // namespace tenon::x86::test
