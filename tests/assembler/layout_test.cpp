// The fast paths of the core must give what the general ones give.
#include "harness/rivals.h"
#include "harness/shrinking.h"

#include "assembler/symbol_index.h"
#include "support/format.h"

#include <map>

namespace tenon::test {
namespace {

// Each jump is just in reach until the next one grows. That takes more sweeps than are made in full.
TEST(Layout, WorkListSettlesLikeGnuAs) {
    auto make = [](Random& random) {
        Words parts;
        for (int i = 0; i < 200; ++i)
            parts.push_back(fmt::format("jmp t{}\nt{}: .skip 125", i + 1, i));
        parts.emplace_back(".skip 200\nt200: ret");
        for (unsigned i = 0; i < 100; ++i)
            parts.push_back(fmt::format("u{}: jne u{}\n.fill {}\n.p2align {},,{}", i,
                                        std::min(99u, i + random.below(5)), random.below(70), random.below(5),
                                        random.below(16)));
        return parts;
    };
    Rivals rivals(Target::x86_64, Dialect::gnu);
    ASSERT_TRUE(no_random_case_fails(8, make, [&](const Words& parts) { return rivals.disagreement(parts); }));
    EXPECT_EQ(rivals.share_compared(), 1);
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
    Random random;
    std::map<std::string, SymbolId> expected;
    std::vector<Symbol> symbols(1);
    SymbolIndex index;
    for (int round = 0; round < 100'000; ++round) {
        std::string name = ".L";
        for (int count = random.below(random.one_in(4) ? 19 : 8); count > 0; --count)
            name += "AB/:_0\xb1"[random.below(7)];
        for (int count = random.below(10); count > 0; --count)
            name += "0019"[random.below(4)];
        auto [entry, is_new] = expected.try_emplace(name, symbols.size());
        ASSERT_EQ(index.find(name, symbols), is_new ? 0 : entry->second) << name;
        if (is_new) {
            index.claim(name, symbols) = entry->second;
            symbols.push_back({.name_text = entry->first.data(), .name_size = static_cast<uint32_t>(name.size())});
        }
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
