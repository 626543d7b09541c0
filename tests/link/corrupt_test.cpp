// Damaged inputs give an error or an output, and never a crash. The links run in this process, and so are quick.
#include "harness/harness.h"
#include "link/link.h"
#include "link/script/pattern.h"
#include "object/flat_image.h"

#include <fnmatch.h>
#include <random>

namespace tenon::test {
namespace {

constexpr std::string_view varied_source = R"(
extern int outside(int);
int zeros[4], number = 3, *pointer = &number;
static const char *names[] = {"one", "two"};
__attribute__((section("table"), used)) static int entry = 1;
__attribute__((constructor)) static void early(void) { zeros[1] = number; }
int _start(int i) { return outside(names[i][0]) + zeros[i] + *pointer; }
)";

class DamagedInput : public testing::TestWithParam<Target> {
protected:
    void SetUp() override {
        folder_.write("a.c", varied_source);
        folder_.write("b.c", "int outside(int i) { return i; }");
        folder_.check(gnu_tool(GetParam(), "gcc") + Words{"-O2", "-g", "-funwind-tables", "-c", "a.c", "b.c"});
    }

    // Says whether the link succeeded.
    bool links(const std::string& bytes, const Words& before, const Words& after, unsigned variant,
               LinkInput::Kind kind = LinkInput::Kind::path) const {
        LinkOptions options;
        for (const std::string& name : before)
            options.inputs.push_back(LinkInput::file(folder_.path(name)));
        options.inputs.push_back({kind, folder_.write("damaged", bytes)});
        for (const std::string& name : after)
            options.inputs.push_back(LinkInput::file(folder_.path(name)));
        options.kind = std::array{LinkKind::executable, LinkKind::pie, LinkKind::relocatable}[variant % 3];
        options.gc_sections = options.eh_frame_header = variant % 2;
        options.fix_cortex_a53_843419 = variant % 2 ? LinkOptions::PageEndFix::either : LinkOptions::PageEndFix::none;
        options.map_file = variant % 5 ? "" : "-";
        options.limits.section_size = 1 << 20;
        Diagnostics diagnostics;
        LinkResult result = link(options, diagnostics);
        EXPECT_TRUE(diagnostics.has_errors() || !result.bytes.empty());
        diagnostics.render();
        return !diagnostics.has_errors();
    }

    void damage(const std::string& sound, const Words& before, const Words& after,
                LinkInput::Kind kind = LinkInput::Kind::path) const {
        const char* wanted = std::getenv("TENON_DAMAGE_ROUNDS");
        unsigned rounds = wanted ? std::atoi(wanted) : 150, refused = 0;
        ASSERT_TRUE(links(sound, before, after, 0, kind));
        std::mt19937 random(rounds);
        for (unsigned round = 0; round < rounds; ++round) {
            SCOPED_TRACE(round);
            std::string bytes = sound;
            for (unsigned count = 1 + random() % 8; count--;) {
                size_t at = random() % bytes.size(), size = std::min<size_t>(1 << random() % 4, bytes.size() - at);
                const char values[] = {0,
                                       1,
                                       0x7f,
                                       char(0x80),
                                       char(0xff),
                                       char(random()),
                                       char(bytes[at] + 1),
                                       sound[random() % sound.size()]};
                char value = values[random() % 8];
                bytes.replace(at, uint8_t(value) == 0xff ? size : 1, uint8_t(value) == 0xff ? size : 1, value);
            }
            if (round % 16 == 0)
                bytes.resize(random() % bytes.size());
            refused += !links(bytes, before, after, round, kind);
        }
        EXPECT_GT(refused, 0u);
    }

    Scratch folder_;
};

TEST_P(DamagedInput, Object) { damage(folder_.read("a.o"), {}, {"b.o"}); }

INSTANTIATE_TEST_SUITE_P(Targets, DamagedInput, testing::ValuesIn(all_targets),
                         [](const testing::TestParamInfo<Target>& info) {
                             return std::string(target_name(info.param));
                         });

class DamagedOther : public DamagedInput {};

TEST_P(DamagedOther, Archive) {
    folder_.check({"ar", "rcs", "b.a", "b.o"});
    damage(folder_.read("b.a"), {"a.o"}, {});
}

TEST_P(DamagedOther, SharedLibrary) {
    folder_.write("versions", "ONE { outside; };");
    // With ARM's unwind tables, the library would need a routine of libgcc.
    folder_.check(gnu_tool(GetParam(), "gcc") + Words{"-O2", "-c", "b.c"});
    folder_.check(
        {"tenon", "ld", "-shared", "-s", "-z", "max-page-size=16", "--version-script=versions", "b.o", "-o", "b.so"});
    damage(folder_.read("b.so"), {"a.o"}, {});
}

TEST_P(DamagedOther, Script) {
    folder_.write("c.s",
                  ".globl vectors, Reset_Handler\n.section .isr_vector, \"a\"\nvectors: Reset_Handler: .word 0\n");
    folder_.check(gnu_tool(GetParam(), "as") + Words{"c.s", "-o", "c.o"});
    folder_.check({"cp", source_path("tests/link/programs/lm3s6965evb.ld"), "board.ld"});
    damage(folder_.read("board.ld"), {"a.o", "b.o", "c.o"}, {}, LinkInput::Kind::script);
}

TEST_P(DamagedOther, CutFilesAreRefused) {
    folder_.check({"ar", "rcs", "b.a", "b.o"});
    for (const char* name : {"b.o", "b.a"}) {
        std::string whole = folder_.read(name);
        for (size_t size = 1; size + 1 < whole.size(); size += 1 + size / 8)
            EXPECT_FALSE(links(whole.substr(0, size), {"a.o"}, {}, 0)) << name << " cut to " << size;
    }
}

TEST_P(DamagedOther, ScriptAsEditorsSaveIt) {
    std::string script = "\xef\xbb\xbf/* caf\xc3\xa9 */\r\nSECTIONS\r\n{\r\n .text 0x1000 :\r\n { *(.text) }\r\n}";
    EXPECT_TRUE(links(script, {"a.o", "b.o"}, {}, 0, LinkInput::Kind::script));
    EXPECT_FALSE(links("x = " + std::string(100000, '(') + "1;", {"a.o", "b.o"}, {}, 0, LinkInput::Kind::script));
}

INSTANTIATE_TEST_SUITE_P(Targets, DamagedOther, testing::Values(Target::arm), [](const auto&) { return "arm"; });

TEST(LinkPattern, MatchesAsTheShellDoes) {
    constexpr std::string_view parts[] = {"a", "b", ".", "*", "?", "[ab]", "[!a]", "[a-c]", "\\*"};
    std::mt19937 random(1);
    for (int round = 0; round < 20000; ++round) {
        std::string pattern, name;
        for (unsigned count = random() % 6; count--;)
            pattern += parts[random() % std::size(parts)];
        for (unsigned count = random() % 6; count--;)
            name += "abc.*"[random() % 5];
        ASSERT_EQ(linker::Pattern(pattern).matches(name), fnmatch(pattern.c_str(), name.c_str(), 0) == 0)
            << pattern << " " << name;
    }
}

TEST(FlatImage, FillsGapsAndRefusesOverlaps) {
    const uint8_t bytes[] = {1, 2, 3};
    const ImageChunk apart[] = {{0x14, bytes}, {0x10, bytes}}, overlapping[] = {{0x12, bytes}, {0x10, bytes}};
    EXPECT_EQ(flat_binary(apart, {}), (std::vector<uint8_t>{1, 2, 3, 0, 1, 2, 3}));
    EXPECT_THROW(flat_binary(overlapping, {}), Error);
}

TEST(FlatImage, HexRecordsEndAtEach64K) {
    const uint8_t bytes[] = {1, 2, 3};
    const ImageChunk across[] = {{0xffff, bytes}}, too_high[] = {{0xffffffff, bytes}};
    std::vector<uint8_t> file = image_file(across, {FileFormat::ihex, 0x1234});
    EXPECT_EQ(std::string(file.begin(), file.end()),
              ":01FFFF000100\r\n:020000040001F9\r\n:020000000203F9\r\n:0400000500001234B1\r\n:00000001FF\r\n");
    EXPECT_THROW(intel_hex(too_high), Error);
}

} // namespace
} // namespace tenon::test
