// Walks the table of forms, and disassembled words, and compares each line with GNU as.
#include "arch/riscv/forms.h"
#include "harness/lines.h"
#include "harness/random.h"
#include "harness/round_trip.h"
#include "newer.h"
#include "support/format.h"
#include "tenon/riscv.h"

#include <set>
#include <sstream>

namespace tenon::riscv {
namespace {

using namespace test;

// All that tenon takes and GNU as 2.40 does not. `RiscvNewerForms` has the extensions, and other files the rest.
bool is_newer_than_gnu_as(const isa::MnemonicRow& row, const Form& form) {
    return Isa::needs[form.needs].has_any(newer_extensions) || row.name == "lga" ||
           (form.use_count == 3 && isa::slot_of<Isa>(form, 2).details.role == Role::tlsdesc_call) ||
           ((row.name == "flq" || row.name == "fsq") && form.details.expansion != Expansion::none);
}

struct Machine {
    Target target;
    std::string extensions;
    /// What it lacks, of all that a form can need.
    FeatureSet missing;

    std::string architecture() const { return (is_64_bit(target) ? "rv64" : "rv32") + extensions; }
    Words flags() const { return {"-march=" + architecture(), is_64_bit(target) ? "-mabi=lp64" : "-mabi=ilp32"}; }
    Setting setting() const { return {target, "", flags()}; }
    bool has(const isa::MnemonicRow& row, const Form& form) const {
        return !Isa::needs[form.needs].has_any(missing | (is_64_bit(target) ? feature::rv32 : feature::rv64)) &&
               !is_newer_than_gnu_as(row, form);
    }
};

void PrintTo(const Machine& machine, std::ostream* out) { *out << machine.architecture(); }

const std::string every_extension = "cvh_zicbom_zicbop_zicboz_zihintpause_zawrs_zfh_zba_zbb_zbc_zbs_zk_zks_svinval";
constexpr FeatureSet not_in_small = every_feature - (feature::rv32 | feature::rv64 | groups::in_x | feature::zicsr);

const Machine machines[] = {
    {Target::riscv64, "gq" + every_extension, feature::pic | groups::in_x | groups::classic_thead},
    {Target::riscv32, "g" + every_extension, feature::pic | groups::in_x | feature::q | groups::classic_thead},
    {Target::riscv64, "i_zqinx_zhinx", not_in_small},
    {Target::riscv32, "i_zqinx_zhinx", not_in_small},
};

/// The first of `good` is the usual one. `doubtful` ones are refused, or taken by another form.
struct Samples {
    Words good, doubtful;
};

char letter_of(const Form& form, unsigned index) {
    return form.class_at(index) == f_class ? 'f' : form.class_at(index) == v_class ? 'v' : 'x';
}

Samples register_samples(const Form& form, unsigned index) {
    Samples samples;
    for (unsigned number : {10 + index, 0u, 1u, 2u, 7u, 8u, 15u, 16u, 31u})
        (isa::slot_of<Isa>(form, index).reg.fits(number) ? samples.good : samples.doubtful)
            .push_back(fmt::format("{}{}", letter_of(form, index), number));
    return samples;
}

Samples value_samples(const Form& form, unsigned index, bool is_64) {
    const isa::Field& type = isa::slot_of<Isa>(form, index).number;
    Role role = isa::slot_of<Isa>(form, index).details.role;
    switch (form.class_at(index)) {
    case rounding_class: return {{"rtz", "rne", "rdn", "rup", "rmm", "dyn"}, {"1"}};
    case csr_class: return {{"mstatus", "pmpaddr63", "hpmcounter31h"}, {"pmpaddr64"}};
    case fence_class: return {{"rw", "i", "o", "r", "w", "iorw"}, {"wr", "3"}};
    case mask_class: return {{"v0.t"}, {"v1.t", "v0"}};
    case vector_type_class: return {{"e32, m2, ta, ma", "e8", "e64, mf8", "e16, m8, tu, mu"}, {"m2, e32", "e128"}};
    default: break;
    }
    switch (role) {
    case Role::tprel_add: return {{"%tprel_add(outside)"}, {"%lo(outside)"}};
    case Role::label: return {{"outside", "outside+4", "s1"}};
    case Role::callee: return {{"outside", "f1"}};
    case Role::upper6: return {{"1", "31", "0xfffe0", "0xfffff"}, {"0", "32", "0xfffdf", "-1"}};
    case Role::absolute: return {{"0x12345678", "0", "-1", "0x7ffff800"}};
    case Role::constant: return {{"0x12345678", "0", "-1", "2048", "0x7ffff800", "0xffffffff", "-0x80000000"}};
    default: break;
    }
    int64_t high = role == Role::shift && !is_64 ? 31 : type.high;
    Samples samples{
        {std::to_string(high), std::to_string(type.low)},
        {std::to_string(high + type.step), std::to_string(type.low - type.step), "0", std::to_string(high - 1)}};
    for (int64_t bit = type.step; bit < high; bit *= 2)
        samples.good.push_back(std::to_string(bit));
    if (role == Role::low_i || role == Role::low_s)
        samples.good =
            samples.good + Words{"%lo(outside+24)", "%lo(0x12fff)", "%tprel_lo(outside)", "%pcrel_lo(outside)"};
    if (role == Role::upper)
        samples.good =
            samples.good + Words{"%hi(outside+0x4800)",      "%hi(0x12800)",           "%pcrel_hi(outside)",
                                 "%tprel_hi(outside)",       "%got_pcrel_hi(outside)", "%tls_ie_pcrel_hi(outside)",
                                 "%tls_gd_pcrel_hi(outside)"};
    return samples;
}

Samples operand_samples(const Form& form, unsigned index, bool is_64) {
    if (isa::slot_of<Isa>(form, index).tie == 0)
        return {{"same"}};
    if (form.class_at(index) < memory_class)
        return register_samples(form, index);
    Samples values = value_samples(form, index, is_64);
    if (form.class_at(index) != memory_class)
        return values;
    Samples bases = register_samples(form, index), samples;
    for (auto list : {&Samples::good, &Samples::doubtful}) {
        for (const std::string& value : values.*list)
            (samples.*list).push_back(value + "(" + bases.good[0] + ")");
        for (const std::string& base : bases.*list)
            (samples.*list).push_back(values.good[0] + "(" + base + ")");
    }
    return samples;
}

std::string line_of(std::string_view mnemonic, const Words& operands) {
    std::string line(mnemonic);
    for (size_t i = 0; i < operands.size(); ++i)
        line += (i ? ", " : " ") + (operands[i] == "same" ? operands[0] : operands[i]);
    return line;
}

// An address cannot be built in x0, which GNU as does not notice.
bool builds_address_in(const Form& form, unsigned index) {
    return form.details.expansion > Expansion::call && form.details.expansion < Expansion::load_constant &&
           isa::slot_of<Isa>(form, index).reg.spread & at_rs1;
}

/// Each operand of each form is varied in turn.
Samples table_lines(const Machine& machine) {
    Samples lines;
    for (const isa::MnemonicRow& row : std::span(Isa::mnemonics, Isa::mnemonic_count))
        for (const Form& form : isa::forms_of<Isa>(row)) {
            if (!machine.has(row, form))
                continue;
            std::vector<Samples> samples;
            Words usual;
            for (unsigned i = 0; i < form.use_count; ++i) {
                samples.push_back(operand_samples(form, i, is_64_bit(machine.target)));
                usual.push_back(samples[i].good[0]);
            }
            lines.good.push_back(line_of(row.name, usual));
            for (unsigned i = 0; i < form.use_count; ++i)
                for (auto list : {&Samples::good, &Samples::doubtful})
                    for (const std::string& sample : samples[i].*list) {
                        bool plain_register = form.class_at(i) < memory_class && size_of_word(form.bits) == 4;
                        if (plain_register && !sample.ends_with("31") && sample.substr(1) != "0")
                            continue;
                        if (sample == usual[i] || (sample == "x0" && builds_address_in(form, i)))
                            continue;
                        Words operands = usual;
                        operands[i] = sample;
                        bool may_need_scratch = form.details.expansion == Expansion::not_less && sample == "v0";
                        (may_need_scratch ? lines.doubtful : lines.*list).push_back(line_of(row.name, operands));
                    }
        }
    return lines;
}

std::string random_register(const Form& form, unsigned index, Random& random) {
    const Slot& slot = isa::slot_of<Isa>(form, index);
    if (slot.tie == 0)
        return "same";
    uint64_t numbers = slot.reg.allowed & ~uint64_t{builds_address_in(form, index)};
    return fmt::format("{}{}", letter_of(form, index), random.bit_of(numbers));
}

std::string random_value(const Form& form, unsigned index, bool is_64, Random& random) {
    const isa::Field& type = isa::slot_of<Isa>(form, index).number;
    Role role = isa::slot_of<Isa>(form, index).details.role;
    if (role == Role::constant || role == Role::absolute)
        return std::to_string(is_64 && role == Role::constant ? random.between(INT64_MIN, INT64_MAX)
                                                              : random.between(INT32_MIN, INT32_MAX));
    if (form.class_at(index) > number_class || role >= Role::tprel_add || random.one_in(4))
        return random.pick(value_samples(form, index, is_64).good);
    return std::to_string(random.between(type.low, role == Role::shift && !is_64 ? 31 : type.high, type.step));
}

std::string random_line(const isa::MnemonicRow& row, const Form& form, bool is_64, Random& random) {
    Words operands;
    for (unsigned i = 0; i < form.use_count; ++i) {
        std::string reg = form.class_at(i) <= memory_class ? random_register(form, i, random) : "";
        std::string value = form.class_at(i) >= memory_class ? random_value(form, i, is_64, random) : "";
        operands.push_back(form.class_at(i) == memory_class ? value + "(" + reg + ")" : value + reg);
    }
    return line_of(row.name, operands);
}

void expect_agreement(const Machine& machine, const Words& lines) {
    EXPECT_TRUE(same_lines_as_gnu(machine.setting(), taken_by_both(machine.setting(), lines)));
}

class RiscvForms : public testing::TestWithParam<Machine> {};
INSTANTIATE_TEST_SUITE_P(, RiscvForms, testing::ValuesIn(machines),
                         [](const auto& info) { return info.param.architecture().substr(0, 11); });

TEST(RiscvTable, EachOperandComesBackFromItsBits) {
    RoundTrip<Isa>::expect_of_all_forms({{every_feature - feature::rv32}});
}

TEST_P(RiscvForms, EveryFormMatchesGnuAs) {
    Words lines = table_lines(GetParam()).good;
    EXPECT_GT(lines.size(), 2000u);
    EXPECT_TRUE(same_lines_as_gnu(GetParam().setting(), lines));
}

TEST_P(RiscvForms, OneStepPastEachEdgeIsRefusedAsByGnuAs) {
    expect_agreement(GetParam(), table_lines(GetParam()).doubtful);
}

TEST_P(RiscvForms, PrintedTextAssemblesToTheSameObject) {
    const Machine& machine = GetParam();
    Scratch scratch;
    scratch.write("in.s", ".option arch, " + machine.architecture() + "\n" + joined(table_lines(machine).good));
    std::string target(target_name(machine.target));
    Words as = tenon_as(machine.target) + machine.flags();
    scratch.check({"tenon", "--target", target, "-S", "in.s", "-o", "printed.s"});
    scratch.check(as + Words{"--noexecstack", "in.s", "-o", "direct.o"});
    scratch.check(as + Words{"printed.s", "-o", "again.o"});
    EXPECT_EQ(object_difference(scratch.path("direct.o"), scratch.path("again.o")), "");
    EXPECT_TRUE(same_as_gnu(machine.target, scratch.read("printed.s"), machine.flags()));
}

class RiscvRandom : public RiscvForms {};
INSTANTIATE_TEST_SUITE_P(, RiscvRandom, testing::Values(machines[0], machines[1]),
                         [](const auto& info) { return info.param.architecture().substr(0, 4); });

TEST_P(RiscvRandom, InstructionsMatchGnuAs) {
    Random random;
    Words lines;
    for (int round = 0; round < 3; ++round)
        for (const isa::MnemonicRow& row : std::span(Isa::mnemonics, Isa::mnemonic_count))
            for (const Form& form : isa::forms_of<Isa>(row))
                if (GetParam().has(row, form))
                    lines.push_back(random_line(row, form, is_64_bit(GetParam().target), random));
    expect_random_lines_match_gnu(GetParam().setting(), lines);
}

class RiscvSweeps : public RiscvForms {};
INSTANTIATE_TEST_SUITE_P(, RiscvSweeps, testing::Values(machines[0], machines[1]),
                         [](const auto& info) { return info.param.architecture().substr(0, 4); });

// The table cannot show a compression that it lacks, so this tries every mix of the registers and numbers that matter.
TEST_P(RiscvSweeps, CompressionMatchesGnuAs) {
    const Words registers = {"zero", "ra", "sp", "s0", "a5", "a6"};
    const Words numbers = {"0", "1", "4", "16", "31", "32", "-32", "-33", "496", "1020"};
    Words lines;
    for (const std::string& a : registers)
        for (const std::string& b : registers) {
            for (const char* name : {"mv", "move", "neg", "not", "sext.w", "zext.b", "jalr", "c.mv", "c.add", "c.and"})
                lines.push_back(line_of(name, {a, b}));
            for (const char* name : {"add", "addw", "sub", "subw", "and", "or", "xor"})
                for (const std::string& c : registers)
                    lines.push_back(line_of(name, {a, b, c}));
            for (const char* name :
                 {"add", "addi", "addw", "addiw", "and", "andi", "ori", "sll", "slli", "srl", "srai"})
                for (const std::string& number : numbers)
                    lines.push_back(line_of(name, {a, b, number}));
        }
    expect_agreement(GetParam(), lines);
}

TEST_P(RiscvSweeps, WhatObjdumpPrintsIsAssembledAsByGnuAs) {
    Random random;
    std::string words;
    for (unsigned i = 0; i < 16000; ++i) {
        // Zeroed fields are what most aliases and system instructions need.
        uint32_t word = random.word() & ~127u;
        for (unsigned field : {7, 15, 20, 27})
            if (random.one_in(4))
                word &= ~(31u << field);
        uint8_t opcode = random.pick(keywords::opcode.rows).number;
        append(words, ".insn {:#x}\n", opcode < 3 ? (random.word() & 0xfffc) | opcode : word | opcode);
    }
    for (unsigned number = 0; number < 4096; ++number)
        append(words, "csrr a0, {}\n", number);
    Scratch scratch;
    scratch.write("words.s", words);
    scratch.check(gnu_tool(GetParam().target, "as") + GetParam().flags() + Words{"words.s", "-o", "words.o"});
    // objdump is several times faster without symbols to search.
    scratch.check(gnu_tool(GetParam().target, "strip") + Words{"words.o"});
    std::set<std::string> lines;
    for (const char* style : {"-Mnumeric", "-Mno-aliases"}) {
        std::istringstream listing(
            scratch.check(gnu_tool(GetParam().target, "objdump") +
                          Words{"-d", style, "--no-show-raw-insn", "--no-addresses", "words.o"}));
        for (std::string line; std::getline(listing, line);) {
            line = line.substr(0, line.find(" #"));
            // Without addresses, a jump's target is left out.
            if (line.starts_with('\t') && line[1] != '.')
                lines.insert(line.ends_with(',') || line.ends_with('\t') ? line + "outside" : line);
        }
    }
    EXPECT_GT(lines.size(), 12000u);
    expect_agreement(GetParam(), {lines.begin(), lines.end()});
}

} // namespace
} // namespace tenon::riscv
