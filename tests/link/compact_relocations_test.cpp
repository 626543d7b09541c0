// CREL tables. No assembler that the tests can count on writes them, so one takes the place of an ordinary table.
#include "harness/harness.h"
#include "support/bits.h"

#include <elf.h>

namespace tenon::test {
namespace {

// The first table of relocations is replaced.
template <typename Header, typename Section>
std::string with_compact_table(std::string object, const std::string& table) {
    constexpr uint32_t compact_type = 0x40000014;
    auto* bytes = reinterpret_cast<uint8_t*>(object.data());
    uint8_t* place = bytes + load<Header>(bytes).e_shoff;
    while (load<Section>(place).sh_type != SHT_REL && load<Section>(place).sh_type != SHT_RELA)
        place += sizeof(Section);
    auto section = load<Section>(place);
    section.sh_type = compact_type;
    section.sh_offset = object.size();
    section.sh_size = table.size();
    store(place, section);
    return object + table;
}

class CompactRelocations : public testing::Test {
protected:
    // The symbols `a` and `b` are the object's first and second.
    std::string object_of(Target target, const std::string& source) {
        folder_.write("a.s", ".globl a, b\n" + source);
        folder_.check(gnu_tool(target, "as") + Words{"a.s", "-o", "a.o"});
        return folder_.read("a.o");
    }

    Outcome link(const std::string& object) {
        folder_.write("b.o", object);
        return folder_.run({"tenon", "ld", "b.o", "--defsym=a=0x1000", "--defsym=b=0x2000", "--oformat=binary"});
    }

    std::string image_of(const std::string& object) {
        Outcome outcome = link(object);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return folder_.read("a.out");
    }

    Scratch folder_;
};

TEST_F(CompactRelocations, GiveTheSameImage) {
    std::string plain = object_of(Target::x86_64, ".quad a + 5, b + 5\n.skip 1000\n.long a - 300 - .\n");
    // Three entries with addends, at multiples of 8. The last step is too long for one byte, and its changes are
    // negative.
    std::string table = "\x1f"
                        "\x07\x01\x01\x05"
                        "\x09\x01"
                        "\xf7\x07\x7f\x01\xcf\x7d";
    EXPECT_EQ(image_of(with_compact_table<Elf64_Ehdr, Elf64_Shdr>(plain, table)), image_of(plain));
    for (size_t size = 1; size < table.size(); ++size) {
        Outcome outcome = link(with_compact_table<Elf64_Ehdr, Elf64_Shdr>(plain, table.substr(0, size)));
        EXPECT_NE(outcome.err.find("a table of relocations is incomplete"), std::string::npos) << size;
    }
}

TEST_F(CompactRelocations, HoldAddendsWhereTheTargetHasThemInPlace) {
    std::string expected = image_of(object_of(Target::i386, ".long a + 5, b - 2\n"));
    auto image_with = [&](const std::string& source, const std::string& table) {
        return image_of(with_compact_table<Elf32_Ehdr, Elf32_Shdr>(object_of(Target::i386, source), table));
    };
    EXPECT_EQ(image_with(".long a, b\n", "\x16\x07\x01\x01\x05\x0d\x01\x79"), expected);
    EXPECT_EQ(image_with(".long a + 5, b - 2\n", "\x12\x03\x01\x01\x05\x01"), expected);
}

} // namespace
} // namespace tenon::test
