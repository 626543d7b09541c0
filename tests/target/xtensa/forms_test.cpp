// Walks the table of forms. The lx106's rows are compared with GNU as, and the others with what qemu decodes.
#include "harness/lines.h"
#include "harness/random.h"
#include "support/format.h"
#include "target/xtensa/forms.h"
#include "target/xtensa/special_registers.h"

#include <map>
#include <set>
#include <sstream>

namespace tenon::xtensa {
namespace {

using namespace test;

constexpr Target target = Target::xtensa;
const Setting untransformed = {target, "", {"--no-transform"}};

std::string operand_text(const OperandType& type, int64_t number) {
    if (type.role <= Role::m_register)
        return fmt::format("{}{}", letter_of(type.role), number);
    return type.role == Role::label ? "outside" : std::to_string(number);
}

std::string line_of(const Form& form, const Numbers& numbers) {
    std::string line(form.name);
    for (unsigned i = 0; i < form.operand_count; ++i)
        line += (i ? ", " : " ") + operand_text(form.operand(i), numbers[i]);
    return line;
}

// Distinct numbers, so that two operands that changed places would show.
Numbers usual_numbers(const Form& form) {
    Numbers numbers = {};
    for (unsigned i = 0; i < form.operand_count; ++i) {
        const OperandType& type = form.operand(i);
        numbers[i] = std::clamp<int64_t>((3 + i) * type.step, type.low, type.high);
    }
    return numbers;
}

struct Lines {
    Words good, bad;
};

Lines table_lines(bool (*wanted)(Option)) {
    Lines lines;
    for (const Form& form : std::span(forms, form_count)) {
        if (!wanted(form.needs) || form.name == "j.l")
            continue;
        if (names_register(form)) {
            for (const SpecialRegister& row : special_registers(form.operand(1).role)) {
                if (!wanted(row.needs))
                    continue;
                bool allowed = access_of(form) & row.access;
                if (allowed)
                    lines.good.push_back(fmt::format("{} a15, {}", form.name, row.name));
                // With a dot, that write is called `wsr.intset`.
                allowed &= form.name != "wsr" || row.name != "interrupt";
                (allowed ? lines.good : lines.bad).push_back(fmt::format("{}.{} a0", form.name, row.name));
            }
            continue;
        }
        lines.good.push_back(line_of(form, usual_numbers(form)));
        for (unsigned i = 0; i < form.operand_count; ++i) {
            const OperandType& type = form.operand(i);
            std::set<int64_t> samples = {type.low,      type.high, type.low - type.step, type.high + type.step,
                                         type.high - 1, 0};
            for (int64_t bit = type.step; bit < type.high; bit *= 2)
                samples.insert({bit, bit + bit / 2});
            for (int64_t sample : samples) {
                Numbers numbers = usual_numbers(form);
                numbers[i] = sample;
                if (form.name == "extui" && i == 2)
                    numbers[3] = 1;
                if (type.role != Role::label)
                    (pack(type, sample) ? lines.good : lines.bad).push_back(line_of(form, numbers));
            }
        }
    }
    return lines;
}

bool in_lx106(Option option) { return option == Option::none; }
bool in_any(Option) { return true; }

Words random_lines() {
    Random random;
    Words lines;
    for (int round = 0; round < 30; ++round)
        for (const Form& form : std::span(forms, form_count)) {
            if (!in_lx106(form.needs) || form.name == "j.l" || names_register(form))
                continue;
            Numbers numbers = {};
            for (unsigned i = 0; i < form.operand_count; ++i) {
                const OperandType& type = form.operand(i);
                numbers[i] = type.role == Role::b4const    ? random.pick(b4const_values)
                             : type.role == Role::b4constu ? random.pick(b4constu_values)
                                                           : random.between(type.low, type.high, type.step);
            }
            lines.push_back(line_of(form, numbers));
        }
    return lines;
}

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
    for (const Form& form : std::span(forms, form_count)) {
        lines.push_back(line_of(form, usual_numbers(form)));
        beyond_lx106.push_back(form.needs != Option::none);
        beyond_esp32.push_back(form.needs >= Option::set_less);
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
        const Form* form = find_form(line.substr(1, line.find('\t', 1) - 1));
        if (form && form->operand_count && form->operand(form->operand_count - 1).role == Role::label)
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
    if (form.name == "rfue" || form.name == "rfme" || form.needs == Option::mul_high || special == "cacheattr" ||
        special == "prefctl" || special == "misc2" || special == "misc3" || special.starts_with("f64"))
        return "";
    if (form.needs == Option::other_cores)
        return "dsp3400";
    bool newer = form.needs == Option::floats || form.needs == Option::booleans || form.needs == Option::set_less ||
                 form.needs == Option::debug_memory || form.needs == Option::external_registers ||
                 form.name == "s32nb" || special == "br" || special == "memctl" || special == "fcr" || special == "fsr";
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
            theirs >> other;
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
    for (const Form& form : std::span(forms, form_count)) {
        if (names_register(form)) {
            for (const SpecialRegister& row : special_registers(form.operand(1).role))
                if (form.name == "wur" || form.name == "rur" || (form.name == "rsr" && row.needs != Option::none))
                    by_processor[processor_for(form, row.name)].push_back(fmt::format("{}.{} a3", form.name, row.name));
        } else if (form.needs != Option::none) {
            Numbers highest = {};
            for (unsigned i = 0; i < form.operand_count; ++i)
                highest[i] = form.operand(i).role == Role::a_register ? int(3 + i) : form.operand(i).high;
            Words& lines = by_processor[processor_for(form, "")];
            lines.push_back(line_of(form, usual_numbers(form)));
            if (highest != usual_numbers(form))
                lines.push_back(line_of(form, highest));
        }
    }
    by_processor.erase("");
    for (const auto& [processor, lines] : by_processor)
        expect_decoded_by_qemu(processor, lines);
}

} // namespace
} // namespace tenon::xtensa
