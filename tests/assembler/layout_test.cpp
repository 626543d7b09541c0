// The fast paths of the core must give what the general ones give.
#include "harness/harness.h"

#include "assembler/symbol_index.h"
#include "support/format.h"

#include <map>
#include <random>

namespace tenon::test {
namespace {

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

TEST(Layout, AndFixupsGoOnAfterAnError) {
    Scratch folder;
    folder.write("a.s", "nonsense\n.byte b - a\na: .skip 300\nb: .org 0\n.byte c - a\nc:\n");
    std::string errors = folder.run({"tenon", "as", "--target", "x86_64", "a.s"}).err;
    for (const char* place : {"a.s:1:", "a.s:2:", "a.s:4:", "a.s:5:"})
        EXPECT_NE(errors.find(place), std::string::npos) << errors;
}

} // namespace
} // namespace tenon::test
