// Walks the table of forms. The lx106's rows are compared with GNU as, and the others with what qemu decodes.
#include "arch/xtensa/forms.h"
#include "harness/lines.h"
#include "harness/random.h"
#include "harness/round_trip.h"
#include "support/format.h"

#include <map>
#include <set>
#include <sstream>

namespace tenon::xtensa {
namespace {

using namespace test;

constexpr Target target = Target::xtensa;
const Setting untransformed = {target, "", {"--no-transform"}};

/// The numbers that an operand takes, be they those of registers.
struct OperandType {
    char letter;
    bool is_label;
    int64_t low, high, step;
};

OperandType type_of(const Form& form, unsigned index) {
    const Slot& slot = slot_of(form, index);
    if (uint64_t set = slot.reg.allowed)
        return {letter_of(form, index), false, std::countr_zero(set), int(std::bit_width(set)) - 1,
                std::countr_zero(set & (set - 1)) - std::countr_zero(set)};
    return {0, role_of(form, index) == Role::label, std::min(slot.number.low, slot.number.high), slot.number.high,
            slot.number.step};
}

bool needs(const Form& form, const isa::FeatureSet& any) { return Isa::needs[form.needs].has_any(any); }

std::string operand_text(const OperandType& type, int64_t number) {
    if (type.letter)
        return fmt::format("{}{}", type.letter, number);
    return type.is_label ? "outside" : std::to_string(number);
}

std::string line_of(const Form& form, const Numbers& numbers) {
    std::string line(name_of(form));
    for (unsigned i = 0; i < form.use_count; ++i)
        line += (i ? ", " : " ") + operand_text(type_of(form, i), numbers[i]);
    return line;
}

// Distinct numbers, so that two operands that changed places would show.
Numbers usual_numbers(const Form& form) {
    Numbers numbers = {};
    for (unsigned i = 0; i < form.use_count; ++i) {
        OperandType type = type_of(form, i);
        numbers[i] = std::clamp<int64_t>((3 + i) * type.step, type.low, type.high);
    }
    return numbers;
}

struct Lines {
    Words good, bad;
};

Lines table_lines(bool (*wanted)(uint16_t needs)) {
    Lines lines;
    for (const Form& form : Isa::all_forms()) {
        if (!wanted(form.needs) || name_of(form) == "j.l")
            continue;
        if (named_registers(form)) {
            for (const isa::Keyword& row : named_registers(form)->rows) {
                if (!wanted(row.needs))
                    continue;
                bool allowed = can_access(form, row);
                if (allowed)
                    lines.good.push_back(fmt::format("{} a15, {}", name_of(form), row.name));
                // With a dot, that write is called `wsr.intset`.
                allowed &= name_of(form) != "wsr" || row.name != "interrupt";
                (allowed ? lines.good : lines.bad).push_back(fmt::format("{}.{} a0", name_of(form), row.name));
            }
            continue;
        }
        lines.good.push_back(line_of(form, usual_numbers(form)));
        for (unsigned i = 0; i < form.use_count; ++i) {
            OperandType type = type_of(form, i);
            std::set<int64_t> samples = {type.low,      type.high, type.low - type.step, type.high + type.step,
                                         type.high - 1, 0};
            for (int64_t bit = type.step; bit < type.high; bit *= 2)
                samples.insert({bit, bit + bit / 2});
            for (int64_t sample : samples) {
                Numbers numbers = usual_numbers(form);
                numbers[i] = sample;
                if (name_of(form) == "extui" && i == 2)
                    numbers[3] = 1;
                if (!type.is_label)
                    (pack(form, numbers).misfit ? lines.bad : lines.good).push_back(line_of(form, numbers));
            }
        }
    }
    return lines;
}

bool in_lx106(uint16_t needed) { return !needed; }
bool in_any(uint16_t) { return true; }

Words random_lines() {
    Random random;
    Words lines;
    for (int round = 0; round < 30; ++round)
        for (const Form& form : Isa::all_forms()) {
            if (!in_lx106(form.needs) || name_of(form) == "j.l" || named_registers(form))
                continue;
            Numbers numbers = {};
            for (unsigned i = 0; i < form.use_count; ++i) {
                OperandType type = type_of(form, i);
                numbers[i] = role_of(form, i) == Role::common
                                 ? isa::unpack<Isa>(form, random.word()).operands[i].value.constant
                                 : random.between(type.low, type.high, type.step);
            }
            lines.push_back(line_of(form, numbers));
        }
    return lines;
}

TEST(XtensaTable, EachOperandComesBackFromItsBits) { RoundTrip<Isa>::expect_of_all_forms({every_feature}); }

TEST(XtensaRandom, InstructionsMatchGnuAs) { expect_random_lines_match_gnu(untransformed, random_lines()); }

TEST(XtensaRandom, InstructionsAreNarrowedAsByGnuAs) {
    Words lines = random_lines();
    std::erase_if(lines, [](const std::string& line) { return line.ends_with("outside"); });
    expect_random_lines_match_gnu({target, "", {"--no-target-align"}}, lines);
}

TEST(XtensaForms, ZerosAreTransformedAsByGnuAs) {
    EXPECT_TRUE(
        same_lines_as_gnu({target, "", {"--no-target-align"}}, {"addmi a2, a3, 0", "or a1, a1, a1", "beqi a2, 0, .",
                                                                "bnei a3, 0, .", "blti a4, 0, .", "bgei a5, 0, ."}));
}

TEST(XtensaForms, Lx106FormsMatchGnuAs) {
    Words lines = table_lines(in_lx106).good;
    EXPECT_GT(lines.size(), 2000u);
    EXPECT_TRUE(same_lines_as_gnu(untransformed, lines));
}

TEST(XtensaForms, OneStepPastEachEdgeIsRefused) {
    Words all = table_lines(in_any).bad, known = table_lines(in_lx106).bad;
    EXPECT_EQ(lines_where(all, refused_by_tenon(untransformed, all), false), Words{});
    // The architecture leaves the result of this one undefined.
    EXPECT_EQ(lines_where(known, refused_by_gnu(untransformed, known), false), Words{"slli a3, a4, 32"});
}

TEST(XtensaForms, EachProcessorTakesItsOwnOptionsOnly) {
    Words lines;
    std::vector<bool> beyond_lx106, beyond_esp32;
    for (const Form& form : Isa::all_forms()) {
        lines.push_back(line_of(form, usual_numbers(form)));
        beyond_lx106.push_back(form.needs != 0);
        beyond_esp32.push_back(!processors::esp32.has_all(Isa::needs[form.needs]));
    }
    EXPECT_EQ(refused_by_tenon({target, "", {"--no-transform", "--cpu=lx106"}}, lines), beyond_lx106);
    EXPECT_EQ(refused_by_tenon({target, "", {"--no-transform", "--cpu=esp32"}}, lines), beyond_esp32);
    Words optional = lines_where(lines, beyond_lx106, true);
    EXPECT_EQ(lines_where(optional, refused_by_gnu(untransformed, optional), false), Words{});
}

TEST(XtensaForms, PrintedTextAssemblesToTheSameObject) {
    Scratch scratch;
    scratch.write("in.s", ".begin no-transform\n" + joined(table_lines(in_any).good) + ".end no-transform\n" +
                              "_add a2, a3, a4\nadd a2, a3, a4\nmovi a2, outside@plt+4\nj.l outside, a3\n");
    scratch.check({"tenon", "--target", "xtensa", "-S", "in.s", "-o", "printed.s"});
    scratch.check({"tenon", "as", "--target", "xtensa", "--noexecstack", "in.s", "-o", "direct.o"});
    scratch.check({"tenon", "as", "--target", "xtensa", "printed.s", "-o", "again.o"});
    EXPECT_EQ(object_difference(scratch.path("direct.o"), scratch.path("again.o")), "");
}

TEST(XtensaForms, WhatObjdumpPrintsIsAssembledAsByGnuAs) {
    Random random;
    std::string bytes;
    for (unsigned i = 0; i < 60000; ++i) {
        uint32_t word = random.word();
        for (unsigned field = 0; field < 24; field += 4)
            if (random.below(5) < 2)
                word &= ~(15u << field);
        if ((word & 15) < 14)
            bytes.append(reinterpret_cast<const char*>(&word), size_of_word(word));
    }
    Scratch scratch;
    scratch.write("words.bin", bytes);
    std::istringstream listing(
        scratch.check(gnu_tool(target, "objdump") +
                      Words{"-D", "-bbinary", "-mxtensa", "--no-show-raw-insn", "--no-addresses", "words.bin"}));
    std::set<std::string> distinct;
    for (std::string line; std::getline(listing, line);) {
        if (!line.starts_with('\t') || line[1] == '.')
            continue;
        const isa::MnemonicRow* row = Isa::find_mnemonic(line.substr(1, line.find('\t', 1) - 1));
        if (row && form_of(*row).use_count && role_of(form_of(*row), form_of(*row).use_count - 1) == Role::label)
            line = line.substr(0, line.find_last_of(" \t") + 1) + "outside";
        // The lx106's tools have `rer` and `wer` without their operands.
        if (line != "\trer" && line != "\twer" && !(line.starts_with("\tslli") && line.ends_with(" 32")))
            distinct.insert(line);
    }
    Words lines(distinct.begin(), distinct.end());
    lines = lines_where(lines, refused_by_gnu(untransformed, lines), false);
    EXPECT_GT(lines.size(), 10000u);
    EXPECT_TRUE(same_lines_as_gnu(untransformed, lines));
}

TEST(XtensaForms, MatchLlvmWhereItKnowsThem) {
    Scratch scratch;
    Words lines = table_lines(in_any).good;
    std::erase_if(lines, [](const std::string& line) { return line.ends_with("outside"); });
    const Words llvm = {"llvm-mc-19", "-triple=xtensa", "-mattr=+density", "-filetype=obj", "-o", "llvm.o"};
    std::vector<bool> unknown(lines.size());
    std::istringstream errors(scratch.run(llvm, joined(lines)).err);
    for (std::string line; std::getline(errors, line);)
        if (line.starts_with("<stdin>:"))
            unknown.at(std::stoul(line.substr(8)) - 1) = true;
    lines = lines_where(lines, unknown, false);
    ASSERT_GT(lines.size(), 1000u);
    ASSERT_EQ(scratch.run(llvm, joined(lines)).status, 0);
    scratch.check(
        {"tenon", "as", "--target", "xtensa", "--no-transform", "-o", "ours.o", scratch.write("in.s", joined(lines))});
    std::string theirs = section_bytes(scratch.path("llvm.o"), ".text"),
                ours = section_bytes(scratch.path("ours.o"), ".text");
    for (size_t i = 0; i < lines.size(); ++i)
        ASSERT_EQ(ours.substr(3 * i, 3), theirs.substr(3 * i, 3)) << lines[i];
}

// One of qemu's processors that has the instruction, or nothing if none does.
std::string processor_for(const Form& form, std::string_view special) {
    if (name_of(form) == "rfue" || name_of(form) == "rfme" || needs(form, feature::mul_high) ||
        special == "cacheattr" || special == "prefctl" || special == "misc2" || special == "misc3" ||
        special.starts_with("f64"))
        return "";
    if (needs(form, feature::other_cores))
        return "dsp3400";
    bool newer = needs(form, feature::floats) || needs(form, feature::booleans) || needs(form, feature::set_less) ||
                 needs(form, feature::debug_memory) || needs(form, feature::external_registers) ||
                 name_of(form) == "s32nb" || special == "br" || special == "memctl" ||
                 special.starts_with("configid") || special == "fcr" || special == "fsr";
    return newer ? "de233_fpu" : "dc233c";
}

// qemu logs the instructions that it translates, before it runs them. The program jumps to the slot that its number
// of arguments picks, and goes on until something faults; the next run starts at the first slot that was not seen.
void expect_decoded_by_qemu(const std::string& processor, const Words& lines) {
    constexpr uint64_t base = 0x400000, first_slot = base + 16, slot_size = 12;
    std::string source = ".begin no-transform\n.global _start\n_start: l32i a15, a1, 0\naddx2 a15, a15, a15\n"
                         "call0 1f\n.org 12\n1: j dispatch\n";
    for (size_t i = 0; i < lines.size(); ++i) {
        std::string line = lines[i];
        bool jumps = line.ends_with("outside");
        if (jumps)
            line.replace(line.size() - 7, 7, ". + 12");
        append(source, ".org {}\n{}\n{}", 16 + i * slot_size, line, jumps ? "" : "nop\nnop\nnop\n");
    }
    append(source,
           ".org {}\nill\ndispatch: addx4 a15, a15, a0\naddi a15, a15, -5\nmovi a0, 0\njx a15\n.end no-transform\n",
           16 + lines.size() * slot_size);
    Scratch scratch;
    scratch.check({"tenon", "as", "--target", "xtensa", scratch.write("in.s", source), "-o", "in.o"});
    scratch.check(gnu_tool(target, "ld") +
                  Words{"--no-relax", fmt::format("-Ttext={:#x}", base), "in.o", "-o", "program"});

    Words decoded(lines.size());
    for (size_t i = 0; i < lines.size(); ++i) {
        if (decoded[i].empty()) {
            std::istringstream log(
                scratch.run(Words{"qemu-xtensa", "-cpu", processor, "-d", "in_asm", "program"} + Words(i, "-")).err);
            for (std::string line; std::getline(log, line);) {
                uint64_t offset = line.starts_with("0x") ? std::stoul(line, nullptr, 16) - first_slot : 1;
                if (offset % slot_size == 0 && offset / slot_size < lines.size())
                    decoded[offset / slot_size] = line.substr(line.find(':') + 1);
            }
        }
        // Compares word by word, and numbers by value.
        std::istringstream ours(lines[i]), theirs(decoded[i]);
        for (std::string word, other; ours >> word;) {
            ASSERT_TRUE(theirs >> other) << lines[i] << " is decoded as" << decoded[i];
            if (word == "outside")
                word = std::to_string(first_slot + (i + 1) * slot_size);
            if (word[0] == '-' || std::isdigit(word[0]))
                EXPECT_EQ(int32_t(std::strtoll(other.c_str(), nullptr, 0)), std::stoi(word)) << lines[i] << decoded[i];
            else
                EXPECT_EQ(other, word) << lines[i] << decoded[i];
        }
    }
}

TEST(XtensaForms, OptionsDecodeAsThemselvesInQemu) {
    std::map<std::string, Words> by_processor;
    for (const Form& form : Isa::all_forms()) {
        if (named_registers(form)) {
            for (const isa::Keyword& row : named_registers(form)->rows)
                if (name_of(form) == "wur" || name_of(form) == "rur" || (name_of(form) == "rsr" && row.needs != 0))
                    by_processor[processor_for(form, row.name)].push_back(
                        fmt::format("{}.{} a3", name_of(form), row.name));
        } else if (form.needs != 0) {
            Numbers highest = {};
            for (unsigned i = 0; i < form.use_count; ++i)
                highest[i] = form.class_at(i) == a_class ? 3 + i : type_of(form, i).high;
            Words& lines = by_processor[processor_for(form, "")];
            lines.push_back(line_of(form, usual_numbers(form)));
            if (highest != usual_numbers(form))
                lines.push_back(line_of(form, highest));
        }
    }
    by_processor.erase("");
    ASSERT_FALSE(by_processor.empty());
    for (const auto& [processor, lines] : by_processor)
        expect_decoded_by_qemu(processor, lines);
}

} // namespace
} // namespace tenon::xtensa
