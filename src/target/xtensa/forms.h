// What the rows in forms.txt are made of, and what they become. The generator reads this too.
#pragma once

#include "object/relocation.h"

#include <optional>
#include <string_view>

namespace tenon::xtensa {

/// The parts of the architecture that the lx106 lacks. Those before `set_less` are in the ESP32.
enum class Option : uint8_t {
    none,
    windows,
    loops,
    mul_high,
    divide,
    min_max,
    sign_extend,
    atomic,
    booleans,
    floats,
    mac16,
    user_registers,
    debug_memory,
    external_registers,
    more_interrupts,
    configuration_names,
    set_less,
    caches,
    other_cores,
};
inline constexpr std::string_view option_descriptions[] = {"",
                                                           "windowed registers",
                                                           "zero-overhead loops",
                                                           "the high half of a multiply",
                                                           "integer division",
                                                           "minimum and maximum",
                                                           "sign extension and clamping",
                                                           "multiprocessor synchronisation",
                                                           "boolean registers",
                                                           "floating point",
                                                           "the MAC16 unit",
                                                           "user registers",
                                                           "debug access to memory",
                                                           "external registers",
                                                           "more interrupt levels, timers or breakpoints",
                                                           "names for the registers 176 and 208",
                                                           "`salt` and `saltu`",
                                                           "caches",
                                                           "another core"};

enum class Role : uint8_t {
    // The same numbers as Bank in tenon/xtensa.h.
    a_register = 1,
    f_register,
    b_register,
    m_register,
    number,
    negated,    ///< Stored as `bias` less the number.
    small_step, ///< 0 is not allowed, and its encoding means -1.
    b4const,    ///< An index into a table of sixteen common constants.
    b4constu,
    special_register,
    user_register,
    label,
};

/// By Bank, from 1.
inline constexpr std::string_view bank_letters = "afbm";
constexpr char letter_of(Role register_role) { return bank_letters[size_t(register_role) - 1]; }

struct OperandType {
    std::string_view name;
    Role role;
    int32_t low = 0, high = 0;
    uint16_t step = 1;
    BitRun runs[2] = {};
    /// Taken from the number before it is stored.
    int8_t bias = 0;
};

// clang-format off
inline constexpr OperandType operand_types[] = {
    // name         role                       low   high  step  bits: {from, width, to}
    {"ar",          Role::a_register,            0,    15,   1, {{0, 4, 12}}},
    {"as",          Role::a_register,            0,    15,   1, {{0, 4, 8}}},
    {"at",          Role::a_register,            0,    15,   1, {{0, 4, 4}}},
    {"as=at",       Role::a_register,            0,    15,   1, {{0, 4, 8}, {0, 4, 4}}},
    {"scratch",     Role::a_register,            0,    15},
    {"fr",          Role::f_register,            0,    15,   1, {{0, 4, 12}}},
    {"fs",          Role::f_register,            0,    15,   1, {{0, 4, 8}}},
    {"ft",          Role::f_register,            0,    15,   1, {{0, 4, 4}}},
    {"br",          Role::b_register,            0,    15,   1, {{0, 4, 12}}},
    {"bs",          Role::b_register,            0,    15,   1, {{0, 4, 8}}},
    {"bt",          Role::b_register,            0,    15,   1, {{0, 4, 4}}},
    {"bs4",         Role::b_register,            0,    12,   4, {{0, 4, 8}}},
    {"bs8",         Role::b_register,            0,     8,   8, {{0, 4, 8}}},
    {"mw",          Role::m_register,            0,     3,   1, {{0, 2, 12}}},
    {"mx",          Role::m_register,            0,     1,   1, {{0, 1, 14}}},
    {"my",          Role::m_register,            2,     3,   1, {{0, 1, 6}}},
    {"s4",          Role::number,                0,    15,   1, {{0, 4, 8}}},
    {"t4",          Role::number,                0,    15,   1, {{0, 4, 4}}},
    {"simm7",       Role::number,              -32,    95,   1, {{0, 4, 12}, {4, 3, 4}}},
    {"simm8",       Role::number,             -128,   127,   1, {{0, 8, 16}}},
    {"simm8x256",   Role::number,           -32768, 32512, 256, {{8, 8, 16}}},
    {"simm12",      Role::number,            -2048,  2047,   1, {{0, 8, 16}, {8, 4, 8}}},
    {"uimm8",       Role::number,                0,   255,   1, {{0, 8, 16}}},
    {"uimm8x2",     Role::number,                0,   510,   2, {{1, 8, 16}}},
    {"uimm8x4",     Role::number,                0,  1020,   4, {{2, 8, 16}}},
    {"uimm4x4",     Role::number,                0,    60,   4, {{2, 4, 12}}},
    {"uimm4x16",    Role::number,                0,   240,  16, {{4, 4, 20}}},
    {"spill",       Role::number,              -64,    -4,   4, {{2, 4, 12}}},
    {"frame",       Role::number,                0, 32760,   8, {{3, 12, 12}}},
    {"rotation",    Role::number,               -8,     7,   1, {{0, 4, 4}}},
    {"sign_bit",    Role::number,                7,    22,   1, {{0, 4, 4}}, 7},
    {"low_bit",     Role::number,                0,    31,   1, {{0, 4, 8}, {4, 1, 16}}},
    {"width",       Role::number,                1,    16,   1, {{0, 4, 20}}, 1},
    {"left_shift",  Role::negated,               1,    31,   1, {{0, 4, 4}, {4, 1, 20}}, 32},
    {"right_shift", Role::number,                0,    31,   1, {{0, 4, 8}, {4, 1, 20}}},
    {"sar_shift",   Role::number,                0,    31,   1, {{0, 4, 8}, {4, 1, 4}}},
    {"bit",         Role::number,                0,    31,   1, {{0, 4, 4}, {4, 1, 12}}},
    {"small_step",  Role::small_step,           -1,    15,   1, {{0, 4, 4}}},
    {"b4const",     Role::b4const,              -1,   256,   1, {{0, 4, 12}}},
    {"b4constu",    Role::b4constu,              2, 65536,   1, {{0, 4, 12}}},
    {"special",     Role::special_register,      0,   255,   1, {{0, 8, 8}}},
    {"user_read",   Role::user_register,         0,   255,   1, {{0, 8, 4}}},
    {"user_write",  Role::user_register,         0,   255,   1, {{0, 8, 8}}},
    {"label",       Role::label},
};
// clang-format on

inline constexpr int32_t b4const_values[] = {-1, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 32, 64, 128, 256};
inline constexpr int32_t b4constu_values[] = {32768, 65536, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 32, 64, 128, 256};

inline constexpr unsigned max_form_operands = 4;

struct Form {
    std::string_view name;
    uint32_t bits;
    Option needs;
    uint8_t operand_count;
    uint8_t operands[max_form_operands];

    const OperandType& operand(unsigned index) const { return operand_types[operands[index]]; }
};

/// By Mnemonic.
extern const Form forms[];
extern const uint16_t form_count;

const Form* find_form(std::string_view name);
std::string suggest_mnemonic(std::string_view name);

/// A register's number, or an immediate, for each operand.
using Numbers = std::array<int64_t, max_form_operands>;

/// The bits for one operand, or nothing if it has no encoding. A label has no bits.
std::optional<uint32_t> pack(const OperandType& type, int64_t number);
std::optional<uint32_t> pack(const Form& form, const Numbers& numbers);

constexpr unsigned size_of_word(uint32_t word) { return word & 8 ? 2 : 3; }

} // namespace tenon::xtensa
