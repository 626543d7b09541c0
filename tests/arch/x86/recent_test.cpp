// The instructions that are newer than GNU as 2.40. Their references are llvm-mc, and bytes that GNU as 2.46 gave.
#include "arch/targets.h"
#include "arch/x86/forms.h"
#include "harness/lines.h"
#include "object/relocation.h"
#include "support/format.h"
#include "walk.h"

#include <regex>
#include <set>

namespace tenon::x86::test {
namespace {

using namespace tenon::test;

struct KnownCode {
    Lines lines;
    std::string bytes;
};

KnownCode known_code() {
    KnownCode known;
    for (const std::string& row : lines_in(contents_of(source_path("tests/arch/x86/recent.txt"))))
        if (!row.starts_with('#')) {
            known.bytes += row.substr(0, row.find(' '));
            known.lines.push_back(row.substr(row.find_first_not_of(' ', row.find(' '))));
        }
    return known;
}

// In hexadecimal. The name's ending gives the dialect.
std::string code_of(const std::string& name, const std::string& source) {
    Scratch folder;
    folder.write(name, source);
    Words tenon = {"tenon", "--target", "x86_64"};
    folder.check(tenon + Words{"-c", name, "-o", "direct.o"});
    std::string code = section_bytes(folder.path("direct.o"), ".text"), digits;
    for (const char* syntax : {"att", "intel"}) {
        folder.check(tenon + Words{"-S", "--syntax", syntax, name, "-o", "printed.s"});
        folder.check(tenon + Words{"-c", "printed.s", "-o", "again.o"});
        EXPECT_EQ(hex(section_bytes(folder.path("again.o"), ".text")), hex(code)) << name << " as " << syntax;
    }
    for (char byte : code)
        append(digits, "{:02x}", uint8_t(byte));
    return digits;
}

TEST(X86Recent, EveryDialectGivesTheKnownBytes) {
    auto [lines, bytes] = known_code();
    std::string intel = joined(lines);
    EXPECT_EQ(code_of("a.s", ".intel_syntax noprefix\n" + intel), bytes);
    std::string common = std::regex_replace(intel, std::regex("(?:([yz])mm)?(word|byte) ptr"), "$1$2");
    EXPECT_EQ(code_of("a.asm", "bits 64\n" + std::regex_replace(common, std::regex("xmmword"), "oword")), bytes);
    EXPECT_EQ(code_of("a.fasm", "format ELF64\nsection '.text' executable\n" +
                                    std::regex_replace(common, std::regex("xmmword"), "xword")),
              bytes);
}

TEST(X86Recent, EachMnemonicHasKnownBytes) {
    std::set<unsigned> covered;
    for (const std::string& line : known_code().lines) {
        std::string name = line.substr(line.starts_with('{') ? line.find(' ') + 1 : 0);
        covered.insert(find_spelling(name.substr(0, name.find(' ')), Syntax::intel)->mnemonic);
    }
    for (unsigned mnemonic = unsigned(Mnemonic::ccmpcc); mnemonic < mnemonic_count; ++mnemonic)
        if (const Spelling& spelling = spellings_of(mnemonic)[0]; belongs_to(spelling, Syntax::nasm)) {
            EXPECT_TRUE(covered.contains(mnemonic)) << text_of(spelling);
        }
    EXPECT_EQ(code_of("a.s", "sm2; sm3; sm4; udb; sete %eax; lkgs %rax; lldt %r16d; rmpupdate (%rcx), %rax"),
              "f20fa6c0f30fa6e8f30fa7f0d662f47f1844c0f20f00f0d59000d0f20f01fe");
}

TEST(X86Recent, ClangsShiftsByOneNeedNoCount) {
    EXPECT_EQ(code_of("a.s", "{nf} sarl %esi, %eax; {nf} shrb (%r16), %dl; {nf} rolq %rax; {nf} shlb %cl, %al"),
              "62f47c1cd1fe62fc6c1cd02862f4fc0cd1c062f47c0cd2e0");
}

TEST(X86Recent, FormsMatchLlvm) {
    Lines lines = recent_lines(Syntax::att, Mode::bits64);
    // These have several encodings, among which llvm-mc and GNU as choose differently. llvm-mc also exchanges the
    // registers of `urdmsr`.
    const Words differing = {"movbe", "{evex} set", "cfcmov", "xchg",  "vmovq", "sldt", "str",
                             "lar",   "lsl",        "msr %",  "s, %r", ", %es", ", %gs"};
    std::erase_if(lines, [&](const std::string& line) {
        return std::any_of(differing.begin(), differing.end(),
                           [&](auto& part) { return line.find(part) != line.npos; });
    });
    ASSERT_GT(lines.size(), 10000u);
    EXPECT_EQ(joined(llvm_disagrees({Target::x86_64}, lines, {"-triple=x86_64"})), "");
}

TEST(X86Recent, RelocationsSayWhereTheInstructionStarts) {
    constexpr std::pair<const char*, const char*> cases[] = {
        {"mov x@GOTPCREL(%rip), %r16", "CODE_4_GOTPCRELX"},
        {"{rex2} call *x@GOTPCREL(%rip)", "CODE_4_GOTPCRELX"},
        {"imul x@GOTPCREL(%rip), %r16", "CODE_4_GOTPCRELX"},
        {"movrs x@GOTPCREL(%rip), %eax", "CODE_4_GOTPCRELX"},
        {"movrs x@GOTPCREL(%rip), %rax", "CODE_5_GOTPCRELX"},
        {"add %rax, x@GOTPCREL(%rip), %rbx", "CODE_6_GOTPCRELX"},
        {"{nf} add %rax, x@GOTPCREL(%rip)", "GOTPCREL"},
        {"lea x@GOTPCREL(%rip), %r16", "GOTPCREL"},
        {"mov x@GOTPCREL(%r16), %rax", "GOTPCREL"},
        {"add x@GOTTPOFF(%rip), %r16", "CODE_4_GOTTPOFF"},
        {"movrs x@GOTTPOFF(%rip), %rax", "CODE_5_GOTTPOFF"},
        {"{nf} add x@GOTTPOFF(%rip), %rax", "CODE_6_GOTTPOFF"},
        {"lea x@TLSDESC(%rip), %r16", "CODE_4_GOTPC32_TLSDESC"},
        {"add $x, %rax, %rbx", "32S"},
        {".intel_syntax noprefix; jmpabs x", "64"},
    };
    std::string source, expected, found;
    for (auto [line, type] : cases) {
        append(source, "{}\n", line);
        append(expected, "{}\n", type);
    }
    Scratch folder;
    folder.write("a.s", source);
    folder.check(tenon_as(Target::x86_64) + Words{"a.s", "-o", "a.o"});
    // This readelf has no names for the newer types, so their numbers are looked up.
    for (const std::string& row : lines_in(folder.check({"readelf", "-rW", "a.o"})))
        if (unsigned type = 0; std::sscanf(row.c_str(), "%*16[0-9a-f] %*8x%8x", &type) == 1)
            append(found, "{}\n", x86::relocation_table(Target::x86_64)[type].name.substr(sizeof "R_X86_64"));
    EXPECT_EQ(found, expected);
}

TEST(X86Recent, UnwindTablesNumberTheNewRegisters) {
    Scratch folder;
    folder.write("names.s", ".cfi_startproc; .cfi_offset %r16, -16; .cfi_offset r31, -24; .cfi_endproc\n");
    folder.write("numbers.s", ".cfi_startproc; .cfi_offset 130, -16; .cfi_offset 145, -24; .cfi_endproc\n");
    folder.check(tenon_as(Target::x86_64) + Words{"names.s", "-o", "names.o"});
    folder.check(gnu_tool(Target::x86_64, "as") + Words{"numbers.s", "-o", "numbers.o"});
    EXPECT_EQ(object_difference(folder.path("numbers.o"), folder.path("names.o")), "");
}

TEST(X86Recent, OlderSourceKeepsItsLabels) {
    std::string both =
        "mov al, r16\nmov ecx, [r17d]\ndd r17d, r18\nr17d:\npush2 db 1\nerets dw push2, erets\nr18 db 2\n";
    std::pair<Words, std::string> sources[] = {
        {{"nasm", "-fbin", "a", "-o", "a.bin"}, "bits 64\n" + both + "r16 equ 7\nmovrs\nsm3\njmp movrs\ndd sm3\n"},
        {{"fasm", "a", "a.bin"}, "use64\n" + both + "r16 = 7\nif defined r19\nnop\nend if\n"}};
    for (const auto& [command, source] : sources) {
        Scratch folder;
        folder.write("a", source);
        folder.check(command);
        std::string expected = folder.read("a.bin");
        folder.check(Words{"tenon"} + command);
        EXPECT_EQ(hex(folder.read("a.bin")), hex(expected)) << command[0];
    }
    EXPECT_EQ(code_of("a.asm", "mov eax, r16\nextern r16\nhere pop2 r17, r18\n"), "b80000000062fc74108fc2");
    EXPECT_EQ(code_of("a.s", ".intel_syntax noprefix; pop r31; .arch .noapx_f; pop r31"), "d5115f8f042500000000");
}

TEST(X86Recent, MistakesAreExplained) {
    constexpr std::pair<const char*, const char*> mistakes[] = {
        {"vpand (%r16), %xmm0, %xmm1", "cannot use r16 to r31"},
        {"pshufb (%rax,%r17), %xmm1", "cannot use r16 to r31"},
        {"xsave (%r16)", "cannot use r16 to r31"},
        {"{rex2} jmp .", "cannot have a REX2 prefix"},
        {"{rex2} rdtsc", "cannot have a REX2 prefix"},
        {"{rex2} add %eax, %ebx, %ecx", "cannot have a REX2 prefix"},
        {"add %r16b, %ah", "`ah` cannot be used in an instruction that needs a REX prefix"},
        {"add %al, %ah, %bl", "`ah` cannot be used in an instruction that needs an EVEX prefix"},
        {"{nf} adc %eax, %ebx", "does not take {nf}"},
        {"lock {nf} add %eax, (%rbx)", "cannot be locked"},
        {"shl %eax, %ebx", "must be"},
        {"push2 %rsp, %rax", "faults if it uses `rsp`"},
        {"pop2 %rax, %rax", "uses this register twice"},
        {"ccmpe {dfv=pf} %eax, %ebx", "expected `of`, `sf`, `zf`, `cf` or `}`"},
        {"ccmpe {dfv=cf,cf} %eax, %ebx", "in this list already"},
        {"ccmpe {dfv=cf", "expected"},
        {"rmpread %rax, (%rdx)", "always uses the address in `rcx`"},
        {".code32; push %r16w", "exists only in 64-bit mode"},
        {".code32; {nf} inc %eax", "exists only in 64-bit mode"},
        {".arch znver5; mov (%r16), %eax", "`r16` needs apx_f"},
        {".arch znver5; {rex2} nop", "needs apx_f"},
        {".arch .noapx_nf; {nf} inc %eax", "needs apx_nf"},
        {".arch corei7; .arch .avx10.1; vaddbf16 %xmm0, %xmm0, %xmm0", "needs avx10.2"},
    };
    for (auto [source, message] : mistakes)
        EXPECT_TRUE(refuses(Target::x86_64, source, message)) << source;
}

TEST(X86Manual, ListsEveryProcessorAndExtension) {
    std::string page = contents_of(source_path("docs/targets/x86.md"));
    size_t start = page.find("| processors |");
    std::set<std::string> listed, known;
    for (const std::string& row : lines_in(page.substr(start, page.find("\n\n", start) - start))) {
        std::istringstream names(row.substr(row.find('`') + 1, row.rfind('`') - row.find('`') - 1));
        listed.insert(std::istream_iterator<std::string>(names), {});
    }
    for (const isa::FeatureRow& row : feature_table.rows())
        if (row.kind == "processor" || row.kind == "extension")
            known.emplace(row.name);
    EXPECT_EQ(listed, known);
}

} // namespace
} // namespace tenon::x86::test
