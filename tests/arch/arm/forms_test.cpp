// Walks the tables of forms, and compares every line that they suggest with GNU as.
#include "arch/arm/forms.h"
#include "form_lines.h"
#include "harness/lines.h"
#include "harness/round_trip.h"

#include <fnmatch.h>
#include <fstream>

namespace tenon::test {
namespace {

constexpr const char* armv8 = ".syntax unified; .arch armv8.6-a; .fpu crypto-neon-fp-armv8.1; .arch_extension fp16;"
                              ".arch_extension dotprod; .arch_extension i8mm; ";
constexpr const char* old_units = ".syntax unified; .arch armv7-a; .fpu fpa; .arch_extension maverick;"
                                  ".arch_extension xscale; .arch_extension iwmmxt; .arch_extension iwmmxt2; ";
const Words quiet = {"-mno-warn-deprecated"};

// The instruction itself, without what the line has around it.
std::string instruction_in(std::string line) {
    for (std::string_view before : {".balign ", "it ", "vpst; ", "vpste; ", "vpnott; "})
        if (line.starts_with(before) && (before == ".balign " || line.find("; nop") != line.npos))
            line.erase(0, line.find(';') + 2);
    return line.substr(0, line.find(';'));
}

class Differences {
public:
    Differences() {
        std::ifstream file(source_path("tests/arch/arm/differences.txt"));
        for (std::string line; std::getline(file, line);)
            if (line.size() > 2 && line[0] != '#')
                patterns_.push_back(line);
    }

    bool allow(char kind, const std::string& line) const {
        return std::any_of(patterns_.begin(), patterns_.end(), [&](const std::string& pattern) {
            return pattern[0] == kind && fnmatch(pattern.c_str() + 2, instruction_in(line).c_str(), FNM_EXTMATCH) == 0;
        });
    }

private:
    Words patterns_;
};

/// Checks that tenon refuses what GNU as refuses and, if `both_ways`, takes what it takes. Gives what both take.
Words comparable(const Setting& setting, const Words& lines, bool both_ways) {
    Differences differences;
    Words taken = taken_by_both(setting, lines, [&](const std::string& line, bool tenon_takes_it) {
        return tenon_takes_it ? differences.allow('+', line) : !both_ways || differences.allow('-', line);
    });
    std::erase_if(taken, [&](const std::string& line) { return differences.allow('!', line); });
    return taken;
}

class ArmForms : public testing::TestWithParam<bool> {
protected:
    std::string mode() const { return GetParam() ? ".thumb" : ".arm"; }
    Setting newest() const { return {Target::arm, armv8 + mode(), quiet}; }
    Setting with_old_units() const { return {Target::arm, old_units + mode(), quiet}; }
};

TEST_P(ArmForms, AgreeWithGnuAsAtAndPastTheEdgesAndPrintAsTheSameObject) {
    Words lines = extreme_arm_lines(GetParam());
    Words taken = comparable(newest(), lines, true);
    EXPECT_GT(taken.size(), lines.size() / 2);
    EXPECT_TRUE(same_lines_as_gnu(newest(), taken));

    Words llvm = {"-triple=armv8.6a",
                  "-mattr=+crypto,+fullfp16,+fp16fml,+dotprod,+i8mm,+bf16,+crc,+virtualization,+trustzone,+mp"};
    Words flags = {"-march=armv8.6-a+crypto+fp16+i8mm", "-mfpu=crypto-neon-fp-armv8.1", "-W"};
    Words disputed = llvm_disagrees({Target::arm, ".syntax unified; " + mode(), flags}, taken, llvm);
    // These have several encodings, among which llvm-mc and GNU as choose differently. Those choices also
    // move the lines that are relative to the PC.
    std::erase_if(disputed, [](const std::string& line) {
        return line.starts_with(".balign") ||
               fnmatch("@(?(f)@(ldm|stm)|push|pop|mul|add|sub|rsb|adr|mov|vmvn.i|*#-0])*", instruction_in(line).c_str(),
                       FNM_EXTMATCH) == 0;
    });
    EXPECT_EQ(disputed, Words());

    EXPECT_TRUE(survives_printing(Target::arm, newest().preamble + "\n" + joined(taken), quiet));
}

TEST_P(ArmForms, AreAvailableOnlyWhereTheProcessorHasThem) {
    Words core, floating;
    for (const std::string& line : typical_arm_lines(GetParam()))
        if (std::string text = instruction_in(line); !text.starts_with("it"))
            (text[0] == 'v' || text[0] == 'f' ? floating : core).push_back(line);
    Words architectures = {"armv4t", "armv5te", "armv6", "armv6t2", "armv7-a", "armv7-r", "armv7ve"};
    if (!GetParam())
        architectures = architectures + Words{"armv1", "armv2", "armv3", "armv4xm"};
    if (GetParam())
        architectures =
            architectures + Words{"armv6s-m", "armv7-m", "armv7e-m", "armv8-m.base", "armv8-m.main", "armv8.1-m.main"};
    auto compare = [&](const std::string& settings, const Words& lines) {
        Setting setting = {Target::arm, ".syntax unified; " + settings + "; " + mode(), quiet};
        Words taken = comparable(setting, lines, false);
        EXPECT_GT(taken.size(), 100u) << settings;
        EXPECT_TRUE(same_lines_as_gnu(setting, taken)) << settings;
    };
    for (const std::string& architecture : architectures)
        compare(".arch " + architecture, core);
    for (const char* fpu : {"vfpv2", "vfpv3-d16", "fpv5-d16", "neon"})
        compare(std::string(".arch armv8-a; .fpu ") + fpu, floating);
}

TEST_P(ArmForms, OfTheOldUnitsAgreeWithGnuAsAndPrintAsTheSameObject) {
    Words lines = extreme_arm_lines(GetParam(), ArmUnit::old) + random_arm_lines(GetParam(), ArmUnit::old);
    Words taken = comparable(with_old_units(), lines, true);
    EXPECT_GT(taken.size(), lines.size() / 2);
    EXPECT_TRUE(same_lines_as_gnu(with_old_units(), taken));
    EXPECT_TRUE(survives_printing(Target::arm, with_old_units().preamble + "\n" + joined(taken), quiet));
}

TEST(ArmOldUnits, AreAvailableOnlyWhereTheProcessorHasThem) {
    Words lines = typical_arm_lines(false, ArmUnit::old);
    for (const char* settings : {".cpu xscale; .fpu fpe", ".cpu ep9312", ".arch iwmmxt", ".cpu iwmmxt2; .fpu fpa11"}) {
        Setting setting = {Target::arm, settings};
        EXPECT_GT(comparable(setting, lines, true).size(), 50u) << settings;
    }
}

constexpr const char* mainline = ".syntax unified; .thumb; .arch armv8.1-m.main; ";

TEST(ArmMProfile, AgreesWithGnuAsAndLlvmAndPrintsAsTheSameObject) {
    Setting setting = {Target::arm, mainline};
    for (const char* extension : {"mve.fp", "fp.dp", "pacbti", "cdecp0", "cdecp7"})
        setting.preamble += fmt::format(".arch_extension {}; ", extension);
    Words lines = m_profile_lines(), taken = comparable(setting, lines, true);
    EXPECT_GT(taken.size(), lines.size() / 2);
    EXPECT_TRUE(same_lines_as_gnu(setting, taken));
    EXPECT_TRUE(survives_printing(Target::arm, setting.preamble + "\n" + joined(taken)));

    // A line that llvm-mc refuses may leave it in a block. It has no bit for the sign of `vmla`, and one for that of 0.
    std::erase_if(lines, [](const std::string& line) {
        return fnmatch("@(*;*|vmla?(s).u*|*#-0]*|vscclrm {VPR})", line.c_str(), FNM_EXTMATCH) == 0;
    });
    lines = lines_where(lines, refused_by_tenon(setting, lines), false);
    Words llvm = {"-triple=thumbv8.1m.main", "-mattr=+mve.fp,+fp64,+pacbti,+8msecext,+cdecp0,+cdecp7"};
    // Only every fifth line is compared, and llvm-mc alone can vouch for those that GNU as gets wrong.
    Differences differences;
    for (const std::string& line : Words(lines))
        lines.insert(lines.end(), differences.allow('!', line) ? 5 : 0, line);
    EXPECT_EQ(llvm_disagrees({Target::arm, ".syntax unified", {"-mcpu=cortex-m85+cdecp0+cdecp7"}}, lines, llvm),
              Words());
}

TEST(ArmMProfile, HasMveOnlyWithItsExtensions) {
    Words lines = typical_arm_lines(true, ArmUnit::m_profile);
    std::erase_if(lines, [](const std::string& line) { return line.starts_with("vpt"); });
    for (const std::string& line : typical_arm_lines(true))
        if (fnmatch("@(vmov|vldr|vstr|vldm|vstm|vpush|vpop|vadd|vins|vmrs|vmsr)*", line.c_str(), FNM_EXTMATCH) == 0)
            lines.push_back(line);
    for (const char* extension : {"dsp", "mve"}) {
        Setting setting = {Target::arm, mainline + std::string(".arch_extension ") + extension};
        EXPECT_TRUE(same_lines_as_gnu(setting, comparable(setting, lines, false))) << extension;
    }
}

TEST(ArmTable, EachOperandComesBackFromItsBits) {
    RoundTrip<arm::Isa>::expect_of_all_forms({{arm::every_feature}}, [](const arm::Form& form) {
        // In the short form of `add rd, pc, #-4`, the first operand has no choice.
        std::vector<Instruction> examples;
        if (form.use_count > form.operand_count() && arm::slot_of(form, 1).reg.allowed == 1 << arm::pc.number)
            for (int number : {-4, -8})
                examples.push_back({.operand_count = 2, .operands = {arm::operand(arm::pc), arm::immediate(number)}});
        return examples;
    });
}

class ArmRandom : public ArmForms {};

TEST_P(ArmRandom, InstructionsMatchGnuAs) {
    Differences differences;
    Words lines = random_arm_lines(GetParam());
    std::erase_if(lines, [&](const std::string& line) { return differences.allow('!', line); });
    expect_random_lines_match_gnu(newest(), lines, [&](const std::string& line, bool tenon_takes_it) {
        return differences.allow(tenon_takes_it ? '+' : '-', line);
    });
}

std::string set_name(const testing::TestParamInfo<bool>& run) { return run.param ? "Thumb" : "A32"; }
INSTANTIATE_TEST_SUITE_P(, ArmForms, testing::Bool(), set_name);
INSTANTIATE_TEST_SUITE_P(, ArmRandom, testing::Bool(), set_name);

} // namespace
} // namespace tenon::test
