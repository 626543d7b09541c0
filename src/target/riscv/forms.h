// What the rows in forms/*.txt are made of, and what they become. The generator reads this too.
#pragma once

#include "object/relocation.h"

#include <string_view>

namespace tenon::riscv {

/// What a form can need: extensions, and a few settings of the assembler.
inline constexpr std::string_view feature_names[] = {
    "rv32",   "rv64",   "pic",     "compress", "e",      "m",        "a",      "f",       "d",
    "q",      "c",      "h",       "zicsr",    "zmmul",  "zifencei", "zicond", "zawrs",   "zihintpause",
    "zfh",    "zfhmin", "zicbom",  "zicbop",   "zicboz", "zba",      "zbb",    "zbc",     "zbs",
    "zbkb",   "zbkc",   "zbkx",    "zknd",     "zkne",   "zknh",     "zksed",  "zksh",    "zve32x",
    "zve32f", "zve64x", "svinval", "zfinx",    "zdinx",  "zqinx",    "zhinx",  "zhinxmin"};

using Features = uint64_t;

/// 0 for a name that no form needs.
constexpr Features feature(std::string_view name) {
    for (size_t i = 0; i < std::size(feature_names); ++i)
        if (feature_names[i] == name)
            return Features{1} << i;
    return 0;
}

inline constexpr Features rv32 = feature("rv32"), rv64 = feature("rv64"), pic = feature("pic"),
                          compress = feature("compress"), embedded = feature("e"), rvc = feature("c");
inline constexpr Features settings = rv32 | rv64 | pic | compress;
/// These keep floating-point numbers in the integer registers.
inline constexpr Features in_x =
    feature("zfinx") | feature("zdinx") | feature("zqinx") | feature("zhinx") | feature("zhinxmin");

/// An operand has a set of these, and a form lists those that each of its operands must have.
enum OperandClass : uint16_t {
    is_x = 1 << 0,
    is_f = 1 << 1,
    is_v = 1 << 2,
    is_x_or_f = 1 << 3,
    is_value = 1 << 4,
    is_memory = 1 << 5,
    // These are about the register, or the base of a memory operand.
    is_compact = 1 << 6, ///< Numbers 8 to 15.
    is_zero = 1 << 7,
    not_zero = 1 << 8,
    is_sp = 1 << 9,
    not_sp = 1 << 10,
    is_first = 1 << 11, ///< The same as the first operand.
};
inline constexpr unsigned class_bits = 12, max_form_operands = 5;

struct RegisterType {
    std::string_view name;
    uint16_t classes = 0;
    uint8_t mask = 0;
    /// The number is multiplied by this, which puts it into every field that has a bit here.
    uint32_t places = 0;
};

inline constexpr uint32_t at_rd = 1 << 7, at_rs1 = 1 << 15, at_rs2 = 1 << 20, at_rs3 = 1 << 27, at_low = 1 << 2;

// clang-format off
inline constexpr RegisterType register_types[] = {
    {""},
    {"rd",    is_x, 31, at_rd},     {"rs1", is_x, 31, at_rs1},       {"rs2", is_x, 31, at_rs2},
    {"fd",    is_f, 31, at_rd},     {"fs1", is_f, 31, at_rs1},       {"fs2", is_f, 31, at_rs2},      {"fs3", is_f, 31, at_rs3},
    {"vd",    is_v, 31, at_rd},     {"vs1", is_v, 31, at_rs1},       {"vs2", is_v, 31, at_rs2},
    {"xd",    is_x_or_f, 31, at_rd}, {"xs1", is_x_or_f, 31, at_rs1}, {"xs2", is_x_or_f, 31, at_rs2}, {"xs3", is_x_or_f, 31, at_rs3},
    {"rd=rs1",     is_x, 31, at_rd | at_rs1},
    {"fs1=fs2",    is_f, 31, at_rs1 | at_rs2},
    {"vs1=vs2",    is_v, 31, at_rs1 | at_rs2},
    {"vd=vs1=vs2", is_v, 31, at_rd | at_rs1 | at_rs2},
    {"zero",  is_x | is_zero},      {"sp", is_x | is_sp},            {"same", is_x | is_first},
    {"v0",    is_v | is_zero},      {"vtemp", is_v | not_zero},
    {"rd!",   is_x | not_zero, 31, at_rd},
    {"rd-sp", is_x | not_sp, 31, at_rd},
    {"rd!sp", is_x | not_zero | not_sp, 31, at_rd},
    {"crs2",  is_x, 31, at_low},    {"cfs2", is_f, 31, at_low},      {"cxs2", is_x_or_f, 31, at_low},
    {"crs2!", is_x | not_zero, 31, at_low},
    {"rd'",   is_x | is_compact, 7, at_low},      {"rs1'", is_x | is_compact, 7, at_rd},
    {"xd'",   is_x_or_f | is_compact, 7, at_low}, {"xs1'", is_x_or_f | is_compact, 7, at_rd},
    {"fd'",   is_f | is_compact, 7, at_low},
};
// clang-format on

enum class ValueRole : uint8_t {
    number,
    nonzero,
    shift,    ///< Less than the width of a register. With `low` 1, a shift by 0 has no encoding.
    plus_one, ///< Stored less one.
    upper6,   ///< The 20 bits of `lui`, where they are a signed 6-bit number other than 0.
    /// A number, or a name of the kind in `ValueType::keyword`.
    named_number,
    /// Just such a name.
    keyword,
    // These take the relocation operators that suit them.
    low_i,
    low_s,
    upper,
    tprel_add,
    // These are left to the form's expansion.
    constant,
    absolute, ///< A constant, where labels are not constants too.
    label,
    callee,
};

struct ValueType {
    std::string_view name;
    ValueRole role = ValueRole::number;
    int32_t low = 0, high = 0;
    uint16_t step = 1;
    BitRun runs[5] = {};
    /// A value of `Keyword` in tenon/riscv.h.
    uint8_t keyword = 0;
    /// The bits for an optional operand that is left out.
    uint32_t if_absent = 0;
};

// clang-format off
inline constexpr ValueType value_types[] = {
    // name          role                     low    high  step  bits: {from, width, to}
    {""},
    {"0"},
    {"simm12",       ValueRole::low_i,      -2048,   2047,  1, {{0, 12, 20}}},
    {"store12",      ValueRole::low_s,      -2048,   2047,  1, {{0, 5, 7}, {5, 7, 25}}},
    {"block12",      ValueRole::number,     -2048,   2016, 32, {{5, 7, 25}}},
    {"upper20",      ValueRole::upper,          0, 0xfffff, 1, {{0, 20, 12}}},
    {"shamt",        ValueRole::shift,          0,     63,  1, {{0, 6, 20}}},
    {"shamt5",       ValueRole::number,         0,     31,  1, {{0, 5, 20}}},
    {"uimm5",        ValueRole::number,         0,     31,  1, {{0, 5, 15}}},
    {"simm5",        ValueRole::number,       -16,     15,  1, {{0, 5, 15}}},
    {"simm5+1",      ValueRole::plus_one,     -15,     16,  1, {{0, 5, 15}}},
    {"byte2",        ValueRole::number,         0,      3,  1, {{0, 2, 30}}},
    {"round4",       ValueRole::number,         0,     10,  1, {{0, 4, 20}}},
    {"simm6",        ValueRole::number,       -32,     31,  1, {{0, 5, 2}, {5, 1, 12}}},
    {"nzsimm6",      ValueRole::nonzero,      -32,     31,  1, {{0, 5, 2}, {5, 1, 12}}},
    {"cshamt",       ValueRole::shift,          1,     63,  1, {{0, 5, 2}, {5, 1, 12}}},
    {"upper6",       ValueRole::upper6,         1, 0xfffff, 1, {{0, 5, 2}, {5, 1, 12}}},
    {"shifted6",     ValueRole::nonzero, -0x20000, 0x1f000, 0x1000, {{12, 5, 2}, {17, 1, 12}}},
    {"frame10",      ValueRole::number,         4,   1020,  4, {{2, 1, 6}, {3, 1, 5}, {4, 2, 11}, {6, 4, 7}}},
    {"stack10",      ValueRole::nonzero,     -512,    496, 16, {{4, 1, 6}, {5, 1, 2}, {6, 1, 5}, {7, 2, 3}, {9, 1, 12}}},
    {"word7",        ValueRole::number,         0,    124,  4, {{2, 1, 6}, {3, 3, 10}, {6, 1, 5}}},
    {"double8",      ValueRole::number,         0,    248,  8, {{3, 3, 10}, {6, 2, 5}}},
    {"loadword8",    ValueRole::number,         0,    252,  4, {{2, 3, 4}, {5, 1, 12}, {6, 2, 2}}},
    {"loaddouble9",  ValueRole::number,         0,    504,  8, {{3, 2, 5}, {5, 1, 12}, {6, 3, 2}}},
    {"storeword8",   ValueRole::number,         0,    252,  4, {{2, 4, 9}, {6, 2, 7}}},
    {"storedouble9", ValueRole::number,         0,    504,  8, {{3, 3, 10}, {6, 3, 7}}},
    {"ciw8",         ValueRole::number,         0,    255,  1, {{0, 8, 5}}},
    {"css6",         ValueRole::number,         0,     63,  1, {{0, 6, 7}}},
    {"cl5",          ValueRole::number,         0,     31,  1, {{0, 2, 5}, {2, 3, 10}}},
    {"rm",           ValueRole::keyword,        0,      7,  1, {{0, 3, 12}}, 1, 7 << 12},
    {"exact",        ValueRole::keyword,        0,      7,  1, {{0, 3, 12}}, 1},
    {"csr",          ValueRole::named_number,   0,   4095,  1, {{0, 12, 20}}, 2},
    {"before",       ValueRole::keyword,        1,     15,  1, {{0, 4, 24}}, 3},
    {"after",        ValueRole::keyword,        1,     15,  1, {{0, 4, 20}}, 3},
    {"vtype10",      ValueRole::named_number,   0,   1023,  1, {{0, 10, 20}}, 4},
    {"vtype11",      ValueRole::named_number,   0,   2047,  1, {{0, 11, 20}}, 4},
    {"vm",           ValueRole::keyword,        0,      0,  1, {}, 5, 1 << 25},
    {"tprel",        ValueRole::tprel_add},
    {"constant",     ValueRole::constant},
    {"absolute",     ValueRole::absolute},
    {"address",      ValueRole::label},
    {"target",       ValueRole::label},
    {"callee",       ValueRole::callee},
};
// clang-format on

/// The major opcodes, as the tables and `.insn` name them.
struct Opcode {
    std::string_view name;
    uint8_t bits;
};
inline constexpr Opcode opcodes[] = {
    {"C0", 0x00},       {"C1", 0x01},     {"C2", 0x02},    {"LOAD", 0x03},      {"LOAD_FP", 0x07}, {"CUSTOM_0", 0x0b},
    {"MISC_MEM", 0x0f}, {"OP_IMM", 0x13}, {"AUIPC", 0x17}, {"OP_IMM_32", 0x1b}, {"STORE", 0x23},   {"STORE_FP", 0x27},
    {"CUSTOM_1", 0x2b}, {"AMO", 0x2f},    {"OP", 0x33},    {"LUI", 0x37},       {"OP_32", 0x3b},   {"MADD", 0x43},
    {"MSUB", 0x47},     {"NMSUB", 0x4b},  {"NMADD", 0x4f}, {"OP_FP", 0x53},     {"OP_V", 0x57},    {"CUSTOM_2", 0x5b},
    {"BRANCH", 0x63},   {"JALR", 0x67},   {"JAL", 0x6f},   {"SYSTEM", 0x73},    {"CUSTOM_3", 0x7b}};

/// What is done with a form's word, other than laying it down.
enum class Expansion : uint8_t {
    none,
    branch,
    jump,
    // An `auipc` to the word's rs1 comes first.
    call,
    pc_relative,
    from_got,
    tls_initial_exec,
    tls_general_dynamic,

    load_constant,
    sign_extend,
    zero_extend,
    not_less, ///< The word compares vectors for less, and its result is inverted.
};

struct Form {
    /// `class_bits` for each operand.
    uint64_t classes;
    Features needs;
    uint32_t bits;
    uint8_t operand_count;
    Expansion expansion;
    uint8_t registers[max_form_operands];
    uint8_t values[max_form_operands];
};

/// What the parser must expect at one operand. The same word can be a register, a keyword or a symbol.
enum Syntax : uint8_t {
    takes_x = is_x,
    takes_f = is_f,
    takes_v = is_v,
    takes_number = 1 << 3,
    takes_label = 1 << 4,
};
inline constexpr unsigned syntax_keyword_shift = 5;

struct MnemonicRow {
    std::string_view name;
    uint16_t first_form;
    uint8_t form_count;
    /// For each operand: where another follows it, and where it is the last.
    uint8_t syntax[max_form_operands][2];
};

extern const Form forms[];
/// By Mnemonic. The rows for the formats of `.insn` come last, and their names start with a dot.
extern const MnemonicRow mnemonics[];
extern const uint16_t mnemonic_count;

const MnemonicRow* find_mnemonic(std::string_view name);
std::string suggest_mnemonic(std::string_view name);

inline std::span<const Form> forms_of(const MnemonicRow& row) { return {forms + row.first_form, row.form_count}; }
constexpr unsigned size_of_word(uint32_t word) { return (word & 3) == 3 ? 4 : 2; }

} // namespace tenon::riscv
