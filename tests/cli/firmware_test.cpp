#include "harness/harness.h"

#include "support/bits.h"
#include "support/format.h"

namespace tenon::test {
namespace {

class Firmware : public testing::Test {
protected:
    Firmware() {
        folder.write("a.s", ".thumb\n.globl _start\n_start: ldr r0, =value\nbl helper\n.ltorg\n.fill 300, 1, 7\n"
                            ".data\nvalue: .long _start\n.bss\nspare: .skip 8\n");
        folder.write("b.s", ".thumb\n.globl helper\n.thumb_func\nhelper: bx lr\n");
        folder.write(
            "board.ld",
            "MEMORY { rom : ORIGIN = 0x10000000, LENGTH = 64K\nram : ORIGIN = 0x20000000, LENGTH = 4K }\n"
            "SECTIONS { .text : { *(.text) } > rom .data : { *(.data) } > ram AT> rom .bss : { *(.bss) } > ram }\n");
    }

    std::string build(const Words& options) const {
        return folder.check(Words{"tenon", "--target", "arm", "a.s", "b.s"} + options);
    }

    /// The word at `index` of a UF2 file's block.
    static uint32_t field(const std::string& file, size_t block, size_t index) {
        return load<uint32_t>(&file.at(512 * block + 4 * index));
    }

    Scratch folder;
};

TEST_F(Firmware, ImagesHoldWhatObjcopyTakesFromTheProgram) {
    build({"-T", "board.ld", "-o", "program"});
    folder.check(gnu_tool(Target::arm, "objcopy") + Words{"-O", "binary", "program", "expected"});
    for (const char* name : {"a.bin", "kernel.img", "game.gba", "boot.rom", "GO.COM"}) {
        build({"-T", "board.ld", "-o", name});
        EXPECT_EQ(hex(folder.read(name)), hex(folder.read("expected"))) << name;
    }
    build({"-T", "board.ld", "-o", "a.img", "--format", "elf"});
    EXPECT_TRUE(folder.read("a.img") == folder.read("program"));
}

TEST_F(Firmware, SRecordsAreGnusInEachWidth) {
    folder.check({"tenon", "--target", "arm", "-c", "a.s", "b.s"});
    for (std::string base : {"0x100", "0xff00", "0x10000", "0xffff00", "0x80000000"}) {
        folder.write("at.ld", "ENTRY(_start) SECTIONS { . = " + base + "; .text : { *(.text) *(.data) } }");
        build({"-T", "at.ld", "-o", "a.srec"});
        folder.check({"tenon", "ld", "a.o", "b.o", "-T", "at.ld", "--oformat", "srec", "-o", "from-ld"});
        EXPECT_EQ(folder.read("from-ld"), folder.read("a.srec"));
        build({"-T", "at.ld", "-o", "program"});
        folder.check(gnu_tool(Target::arm, "objcopy") + Words{"-O", "srec", "program", "expected"});
        // The first record is a comment, in which GNU's tools put the file's name.
        std::string expected = folder.read("expected");
        EXPECT_EQ(folder.read("a.srec"), "S0030000FC" + expected.substr(expected.find('\r'))) << base;
    }
}

TEST_F(Firmware, NasmsRecordsAreNasms) {
    for (std::string origin : {"0x13", "0xfff3", "0x12345678"}) {
        folder.write("a.asm", "org " + origin + "\ntimes 70 db 1\n");
        for (const char* format : {"srec", "ith"}) {
            folder.check({"nasm", "-f", format, "a.asm", "-o", "expected"});
            folder.check({"tenon", "nasm", "-f", format, "a.asm", "-o", "ours"});
            EXPECT_EQ(folder.read("ours"), folder.read("expected"));
        }
    }
}

TEST_F(Firmware, Uf2HasAlignedPages) {
    build({"--base", "0x20000010", "-o", "a.bin"});
    build({"--base", "0x20000010", "-o", "a.uf2", "--family", "RP2350_ARM_S"});
    std::string file = folder.read("a.uf2"), memory;
    ASSERT_EQ(file.size(), 1024);
    for (uint32_t block = 0; block < 2; ++block) {
        const uint32_t header[] = {0x0a324655, 0x9e5d5157, 0x2000, 0x20000000 + 256 * block, 256, block, 2, 0xe48bff59};
        for (size_t i = 0; i < std::size(header); ++i)
            EXPECT_EQ(field(file, block, i), header[i]) << i;
        EXPECT_EQ(field(file, block, 127), 0x0ab16f30);
        memory += file.substr(512 * block + 32, 256);
    }
    std::string expected = std::string(16, '\0') + folder.read("a.bin");
    expected.resize(512);
    EXPECT_EQ(hex(memory), hex(expected));

    Outcome unnamed = folder.run({"tenon", "--target", "arm", "b.s", "--format", "uf2"});
    EXPECT_NE(unnamed.err.find("--family"), std::string::npos);
    EXPECT_EQ(field(folder.read("b.uf2"), 0, 2), 0);
}

TEST_F(Firmware, Uf2ForTheRp2040HasNoHolesInASector) {
    folder.write("apart.ld", "SECTIONS { .text 0x10000000 : { *(.text) } .data 0x10003100 : { *(.data) } }");
    build({"-T", "apart.ld", "-o", "a.uf2", "--family", "0xe48bff56"});
    std::string file = folder.read("a.uf2");
    ASSERT_EQ(file.size(), 18 * 512);
    for (uint32_t block = 0; block < 18; ++block)
        EXPECT_EQ(field(file, block, 3), 0x10000000 + 256 * block + (block < 16 ? 0 : 0x2000));
    EXPECT_EQ(field(file, 17, 8), 0x10000000);
}

TEST_F(Firmware, AnImageIsRecordedAtItsFirstOrigin) {
    folder.write("a.fasm", "processor cpu32_v7\ncode32\norg 0x8000\ndb 1\norg 0x9000\ndb 2\n");
    folder.write("a.asm", "org 0x8000\ndb 1, 2\n");
    for (const char* source : {"a.fasm", "a.asm"}) {
        folder.check({"tenon", "--target", source[2] == 'f' ? "arm" : "i386", source, "-o", "a.hex"});
        EXPECT_EQ(folder.read("a.hex"), ":0280000001027B\r\n:00000001FF\r\n") << source;
    }
}

TEST_F(Firmware, TakesTheLinkersOptions) {
    folder.check({"tenon", "--target", "arm", "-c", "b.s"});
    folder.check({"ar", "rc", "libb.a", "b.o"});
    folder.write("c.s", ".long top\n");
    std::string report =
        folder.check({"tenon", "--target", "arm", "c.s", "-Wl,-T", "-Wl,board.ld", "-Wl,--whole-archive", "libb.a",
                      "--defsym", "top=ORIGIN(ram)+LENGTH(ram)", "--print-memory-usage", "-o", "c.bin"});
    EXPECT_EQ(hex(folder.read("c.bin")), "00 10 00 20 70 47");
    EXPECT_NE(report.find("rom:           6 B        64 KB"), std::string::npos) << report;
}

TEST_F(Firmware, TheListingHasFinalAddressesAndBytes) {
    auto expect_lines = [&](const Words& command, const Words& lines) {
        std::string listing = folder.check(command + Words{"--listing", "-"});
        for (const std::string& line : lines)
            EXPECT_NE(listing.find(line), std::string::npos) << line << "\n" << listing;
    };
    expect_lines({"tenon", "--target", "arm", "a.s", "b.s", "-T", "board.ld", "-o", "a.bin"},
                 {"4 10000002 00 f0 99 f8  ", "8 20000000 00 00 00 10  ", "10 20000004      ", "4 10000138 70 47  "});
    // The linker shortens the call, and drops the section that nothing uses.
    folder.write("c.s", "_start: call f\nf: ret\n.data\n.byte 1\n");
    expect_lines({"tenon", "--target", "riscv64", "c.s", "--base", "0x8000", "--gc-sections", "-o", "a.bin"},
                 {"1 00008000 ef 00 40 00    ", "2 00008004 82 80  ", "4" + std::string(35, ' ') + ".byte"});
    folder.write("a.asm", "org 0x7c00\nmov si, text\nsection .data\ntext: dw text\n");
    expect_lines({"tenon", "--target", "i386", "a.asm", "-o", "a.img"},
                 {"2 00007c00 be 04 7c  ", "4 00007c04 04 7c  "});
    // The code that ends the program comes between these lines.
    folder.write("c.s", "nop\n.byte 7\n");
    expect_lines({"tenon", "--target", "aarch64", "c.s", "-Wl,-Ttext=0x8000"},
                 {"1 00008000 1f 20 03 d5    ", "2 0000800c 07    "});
    folder.write("a.fasm", "org 0x100\ndw $\norg 0x500\ndw $\n");
    expect_lines({"tenon", "--target", "i386", "a.fasm", "-o", "a.com"}, {"2 00000100 00 01  ", "4 00000500 00 05  "});
}

} // namespace
} // namespace tenon::test
