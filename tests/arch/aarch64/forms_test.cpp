// Walks the whole table of forms beside GNU as.
#include "arch/aarch64/walk.h"
#include "harness/lines.h"
#include "harness/round_trip.h"

#include <map>
#include <set>

namespace tenon::aarch64 {
namespace {

using namespace test;

constexpr Target a64 = Target::aarch64;

bool loads_a_literal(const Form& form) { return form.class_at(1) == literal_class; }
bool has_keyword(const Form& form) { return form.class_at(0) == keyword_class || form.class_at(1) == keyword_class; }

// The one kind of line on which the two may disagree. GNU as drops whatever it does not understand in the address of
// such a load, where tenon refuses it.
bool is_first_faulting(const std::string& line) { return line.starts_with("ldff1"); }

// The lines for which GNU's verdict is not `refused`.
Words gnu_disagrees(const Words& lines, const std::vector<bool>& refused, const Words& flags) {
    std::vector<bool> refused_there = refused_by_gnu({a64, "", flags}, lines);
    Words different;
    for (size_t i = 0; i < lines.size(); ++i)
        if (refused_there[i] != refused[i])
            different.push_back((refused[i] ? "only GNU as takes: " : "only tenon takes: ") + lines[i]);
    return different;
}

std::string text_section(const Words& assembler, const Words& lines) {
    Scratch scratch;
    scratch.write("in.s", joined(lines));
    scratch.check(assembler + Words{"-W", "in.s", "-o", "out.o"});
    return section_bytes(scratch.path("out.o"), ".text");
}

struct Walk {
    Words accepted, refused;
    std::vector<uint32_t> words;
};

// The part of the table that GNU as 2.40 has, or the rest.
Walk walk_table(bool established) {
    Workbench bench;
    Walk walk;
    std::set<std::string> seen;
    for (const Form& form : Isa::all_forms()) {
        if (loads_a_literal(form))
            continue;
        if (established && !groups::established.has_all(Isa::needs[form.needs]))
            continue;
        Instruction typical = typical_instruction(form);
        if (!established && is_established(form, typical) && !has_keyword(form))
            continue;
        EXPECT_TRUE(bench.encode(typical)) << bench.print(typical);
        for (const Instruction& instruction : edge_instructions(form)) {
            const Form* fitting = isa::match<Isa>(instruction, {every_feature}).form;
            if (is_established(fitting ? *fitting : form, instruction) != established)
                continue;
            std::string line = bench.print(instruction);
            if (!seen.insert(line).second)
                continue;
            std::optional<uint32_t> word = bench.encode(instruction);
            (word ? walk.accepted : walk.refused).push_back(line);
            if (word)
                walk.words.push_back(*word);
        }
    }
    return walk;
}

void expect_words(const Walk& walk, const Words& assembler) {
    std::string bytes = text_section(assembler, walk.accepted), wrong;
    ASSERT_EQ(bytes.size(), 4 * walk.words.size()) << assembler[0];
    for (size_t i = 0; i < walk.words.size(); ++i)
        if (uint32_t word = load<uint32_t>(&bytes[4 * i]); word != walk.words[i])
            append(wrong, "{}: {:08x} from the table, {:08x} from the text\n", walk.accepted[i], walk.words[i], word);
    EXPECT_TRUE(wrong.empty()) << assembler[0] << "\n" << wrong;
}

TEST(AArch64Forms, EachOperandComesBackFromItsBits) {
    // Random bits seldom name a keyword.
    RoundTrip<Isa>::expect_of_all_forms({every_feature}, [](const Form& form) {
        return has_keyword(form) ? edge_instructions(form) : std::vector<Instruction>();
    });
}

TEST(AArch64Forms, EveryEdgeMatchesGnuAndSurvivesPrinting) {
    Walk walk = walk_table(true);
    ASSERT_GT(walk.accepted.size(), Isa::all_forms().size());
    ASSERT_GT(walk.refused.size(), Isa::all_forms().size());
    expect_words(walk, gnu_tool(a64, "as") + Words{"-march=all"});
    expect_words(walk, tenon_as(a64) + Words{"-march=all"});

    // llvm-mc checks what follows a `movprfx`, and allows `hlt` after any.
    for (std::string& line : walk.accepted)
        line += line.starts_with("movprfx") ? "; hlt #0" : "";
    Words disputed = llvm_disagrees({a64, "", {"-march=all"}}, walk.accepted, {"-triple=aarch64", "-mattr=+all"});
    // For this alias GNU as chooses a move, and llvm-mc a bit field.
    std::erase_if(disputed, [](const std::string& line) { return line.starts_with("uxtw"); });
    EXPECT_TRUE(disputed.empty()) << joined(disputed);

    std::erase_if(walk.refused, is_first_faulting);
    Words different = gnu_disagrees(walk.refused, std::vector(walk.refused.size(), true), {"-march=all"});
    EXPECT_TRUE(different.empty()) << joined(different);
}

TEST(AArch64Forms, EveryEdgeOfALaterFormMatchesLlvmAndSurvivesPrinting) {
    Walk walk = walk_table(false);
    ASSERT_GT(walk.refused.size(), 1000u);
    expect_words(walk, tenon_as(a64) + Words{"-march=all"});
    Words disputed = llvm_disagrees({a64, "", {"-march=all"}}, walk.accepted, {"-triple=aarch64", "-mattr=+all"});
    EXPECT_TRUE(disputed.empty()) << joined(disputed);
}

TEST(AArch64Random, InstructionsMatchGnuAs) {
    Workbench bench;
    Random random;
    Words lines;
    for (const Form& form : Isa::all_forms())
        if (Instruction drawn = random_instruction(form, random); !loads_a_literal(form) && is_established(form, drawn))
            lines.push_back(bench.print(drawn));
    expect_random_lines_match_gnu(
        {a64, "", {"-march=all", "-W"}}, lines,
        [](const std::string& line, bool tenon_takes_it) { return !tenon_takes_it && is_first_faulting(line); });
}

// One instruction that GNU as has for each mnemonic and set of features.
std::vector<Instruction> one_of_each_need() {
    std::set<std::pair<uint16_t, uint16_t>> seen;
    std::vector<Instruction> instructions;
    for (const Form& form : Isa::all_forms())
        if (!loads_a_literal(form) && is_established(form, typical_instruction(form)) &&
            seen.emplace(form.key, form.needs).second)
            instructions.push_back(typical_instruction(form));
    return instructions;
}

TEST(AArch64Forms, ArchitecturesAndExtensionsAllowWhatGnuAllows) {
    Words flags;
    for (const char* name : {"8", "8.1", "8.2", "8.3", "8.4", "8.5", "8.6", "8.7", "8.8", "9", "9.3"})
        flags.push_back(fmt::format("-march=armv{}-a", name));
    for (const char* names :
         {"crc+aes+sb", "crypto+lse+rng", "sha2+lor+tme", "rdma+rcpc+predres", "fp16+pauth", "compnum+flagm",
          "bf16+mops+hbc", "sve+cssc", "sve2-aes", "sve2-bitperm", "nosimd", "nofp"})
        flags.push_back(fmt::format("-march=armv8-a+{}", names));
    // GNU as takes these only on top of the version that introduced them.
    for (const char* names :
         {"sha3+dotprod", "sm4+i8mm", "fp16fml", "f32mm", "f64mm+bf16", "sve2+i8mm", "sve2-sha3", "sve2-sm4"})
        flags.push_back(fmt::format("-march=armv8.2-a+{}", names));
    flags = flags + Words{"-march=armv9.1-a+memtag+nosve",
                          "-march=armv8.4-a+fp16",
                          "-march=armv8-r",
                          "-march=armv8-a+rdm",
                          "-mcpu=cortex-a53",
                          "-mcpu=cortex-a76",
                          "-mcpu=neoverse-n2"};

    std::vector<Instruction> instructions = one_of_each_need();
    for (const std::string& flag : flags) {
        Workbench bench(flag);
        Words lines;
        std::vector<bool> refused;
        for (const Instruction& instruction : instructions) {
            lines.push_back(bench.print(instruction));
            refused.push_back(!bench.encode(instruction));
        }
        Words different = gnu_disagrees(lines, refused, {"-W", flag});
        EXPECT_TRUE(different.empty()) << flag << "\n" << joined(different);
    }
}

TEST(AArch64Forms, ThePrintedPreambleEnablesEverythingForGnuToo) {
    Workbench bench;
    Words lines;
    for (const Instruction& instruction : one_of_each_need())
        lines.push_back(bench.print(instruction));
    EXPECT_TRUE(same_lines_as_gnu({a64, bench.as.edit_encoder().print_preamble(false), {"-W"}}, lines));
}

TEST(AArch64Forms, SystemRegistersHaveGnusNumbersAndDirections) {
    // GNU as knows a name only in an architecture that has it, and no architecture has all.
    std::map<std::string, Words> lines_by_flag;
    for (const isa::Keyword& row : keywords::system_register.rows) {
        if (row.traits & trait::recent)
            continue;
        Words& lines = lines_by_flag[row.name.ends_with("_el3") ? "-march=armv9.3-a+memtag+sme" : "-march=all"];
        if (row.name != "dbgdtrtx_el0") // These two are one register.
            lines.push_back(fmt::format("mrs x1, {}", row.name));
        if (row.name != "dbgdtrrx_el0")
            lines.push_back(fmt::format("msr {}, x1", row.name));
    }
    for (const auto& [flag, lines] : lines_by_flag) {
        EXPECT_TRUE(text_section(gnu_tool(a64, "as") + Words{flag}, lines) == text_section(tenon_as(a64), lines));
        Words different = gnu_disagrees(lines, refused_by_tenon({a64}, lines), {flag});
        EXPECT_TRUE(different.empty()) << joined(different);
    }
}

} // namespace
} // namespace tenon::aarch64
