// Random programs of jumps, alignment and label differences must settle where GNU as settles.
#include "harness/harness.h"

#include "assembler/symbol_index.h"
#include "support/format.h"

#include <map>
#include <random>

namespace tenon::test {
namespace {

struct LayoutCase {
    const char* name;
    Target target;
    std::string_view preamble;
    /// Each takes a label.
    std::vector<std::string_view> jumps;
    std::string_view filler;
    /// About how many fillers a short jump can cross.
    unsigned reach;
};

void PrintTo(const LayoutCase& given, std::ostream* out) { *out << given.name; }

std::string random_program(const LayoutCase& given, unsigned seed) {
    constexpr unsigned labels = 300;
    std::mt19937 random(seed);
    auto near = [&](unsigned label) { return std::min<unsigned>(labels - 1, std::max(label, 6u) - 6 + random() % 13); };
    std::string text(given.preamble), data = ".data\n";
    for (unsigned label = 0; label < labels; ++label) {
        append(text, "\nl{}: {}l{}\n", label, given.jumps[random() % given.jumps.size()], near(label));
        append(text, ".rept {}; {}; .endr\n", random() % (given.reach / 2), given.filler);
        if (random() % 6 == 0)
            append(text, ".p2align {}\n", 2 + random() % 3);
        if (random() % 12 == 0 && given.target != Target::riscv32 && given.target != Target::riscv64)
            append(text, ".p2align 4,,{}\n", 1 + random() % 12);
        // Where the linker may shorten code, distances are relocations, and no LEB128 number can follow them.
        unsigned other = near(label);
        if (other != label && given.target != Target::xtensa)
            append(data, ".long l{} - l{}\n", other, label);
        if (other > label && given.target < Target::riscv32)
            append(data, ".uleb128 l{} - l{}\n", other, label);
    }
    return text + data;
}

class RandomLayout : public testing::TestWithParam<LayoutCase> {};

TEST_P(RandomLayout, SettlesLikeGnuAs) {
    for (unsigned seed = 0; seed < 12; ++seed)
        ASSERT_TRUE(same_as_gnu(GetParam().target, random_program(GetParam(), seed))) << "seed " << seed;
}

INSTANTIATE_TEST_SUITE_P(
    Target, RandomLayout,
    testing::Values(
        LayoutCase{"x86_64", Target::x86_64, "", {"jmp ", "jne ", "call "}, "nop", 128},
        LayoutCase{"i386", Target::i386, "", {"jmp ", "jb "}, "inc %eax", 128},
        LayoutCase{"aarch64", Target::aarch64, "", {"b ", "b.eq ", "tbz x0, 3, ", "adr x1, "}, "nop", 16},
        LayoutCase{"arm", Target::arm, "", {"b ", "bne "}, "mov r0, r1", 16},
        LayoutCase{
            "thumb", Target::arm, ".syntax unified\n.arch armv7-a\n.thumb", {"b ", "beq ", "bne "}, "adds r0, r1", 128},
        LayoutCase{"riscv32", Target::riscv32, "", {"j ", "beqz a0, ", "blt a0, a1, ", "jal "}, "nop", 128},
        LayoutCase{
            "riscv64", Target::riscv64, ".option norelax", {"j ", "bnez s0, ", "bge a0, a1, "}, "add a0, a1, a2", 500},
        LayoutCase{"xtensa", Target::xtensa, ".begin no-transform", {"j ", "beqz a2, "}, "add a2, a3, a4", 32}),
    [](const auto& info) { return info.param.name; });

// Each jump is just in reach until the next one grows. That takes more sweeps than are made in full.
TEST(Layout, WorkListSettlesLikeGnuAs) {
    std::mt19937 random(3);
    for (int round = 0; round < 8; ++round) {
        std::string text;
        for (int i = 0; i < 200; ++i)
            append(text, "jmp t{}\nt{}: .skip 125\n", i + 1, i);
        text += ".skip 200\nt200: ret\n";
        for (int i = 0; i < 100; ++i)
            append(text, "u{}: jne u{}\n.skip {}\n.p2align {},,{}\n", i, std::min<int>(99, i + random() % 5),
                   random() % 70, random() % 5, random() % 16);
        ASSERT_TRUE(same_as_gnu(Target::x86_64, text));
    }
}

TEST(Layout, MoreSectionsThanAnIndexHolds) {
    std::string text;
    for (int i = 0; i < 66'000; ++i)
        append(text, ".section .t{0},\"ax\"\nf{0}: ret\n", i);
    Scratch folder;
    folder.check({"tenon", "as", "--target", "x86_64", folder.write("a.s", text + "jmp f65900\n"), "-o", "a.o"});
    EXPECT_NE(folder.check({"readelf", "-sW", "a.o"}).find(" 66003 f65999\n"), std::string::npos);
    EXPECT_NE(folder.check({"readelf", "-rW", "a.o"}).find(".t65900 - 4"), std::string::npos);
}

// Numbered labels have a fast path of their own, which must tell apart just the names that differ.
TEST(SymbolIndex, AgreesWithAMap) {
    std::mt19937 random(5);
    std::map<std::string, SymbolId> expected;
    std::vector<Symbol> symbols(1);
    SymbolIndex index;
    for (int round = 0; round < 100'000; ++round) {
        std::string name = ".L";
        for (int count = random() % 8; count > 0; --count)
            name += "AB/:_0\xb1"[random() % 7];
        for (int count = random() % 10; count > 0; --count)
            name += "0019"[random() % 4];
        auto [entry, is_new] = expected.try_emplace(name, symbols.size());
        ASSERT_EQ(index.find(name, symbols), is_new ? 0 : entry->second) << name;
        if (is_new) {
            index.claim(name, symbols) = entry->second;
            symbols.push_back({.name_text = entry->first.data(), .name_size = static_cast<uint32_t>(name.size())});
        }
    }
}

// Repeating a line's bytes is a fast path. A listing turns it off.
TEST(LineCache, GivesWhatParsingGives) {
    const std::pair<const char*, Words> programs[] = {
        {"x86_64",
         {"push %ax", "mov $1, %eax", "lock", "incl (%ebx)", ".code32", ".code64", ".code16", "mov $k, %ecx",
          "k = k + 1", ".byte 1"}},
        {"arm",
         {".thumb", ".arm", ".syntax unified", "adds r0, r1", "add r0, r1", "it eq; addeq r0, r1", "mov r0, #k",
          "k = k ^ 1", ".balign 4", "nop"}},
        {"riscv64", {".option rvc", ".option norvc", "addi a0, a0, 1", "li a0, k", "k = k + 999", "ret", ".byte 1, 2"}},
        {"aarch64",
         {"mov x0, k", "k = k + 1", "ret", ".byte 1", "add r, r, 1", ".unreq r; r .req x3", ".unreq r; r .req x4"}},
    };
    std::mt19937 random(4);
    for (const auto& [target, lines] : programs) {
        std::string text = "k = 0\n";
        text += target == std::string("aarch64") ? "r .req x1\n"
                : target == std::string("arm")   ? ".syntax unified\n"
                                                 : "";
        for (int i = 0; i < 3000; ++i) {
            const std::string& line = lines[random() % lines.size()];
            text += line == "lock" ? "lock\nincl (%ebx)\n" : line + "\n";
        }
        Scratch folder;
        folder.write("a.s", text);
        folder.check({"tenon", "--target", target, "-c", "a.s", "-o", "cached.o"});
        folder.check({"tenon", "--target", target, "-c", "a.s", "-o", "parsed.o", "--listing", "a.lst"});
        EXPECT_TRUE(folder.read("cached.o") == folder.read("parsed.o")) << target;
    }
}

} // namespace
} // namespace tenon::test
