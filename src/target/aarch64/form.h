// The shape of the tables that tools/aarch64_forms.cpp makes from forms/*.txt.
//
// Each operand falls into one class, such as "x register" or "address with an index". The mnemonic and the classes of
// its operands make a 64-bit key, and one hash lookup finds the few forms that have this key. Each form has a Field
// for each operand, which checks the operand's value and packs it. The first form whose fields all fit wins.
#pragma once

#include "tenon/aarch64_operands.h"

#include <span>
#include <string>
#include <string_view>

namespace tenon::aarch64 {

constexpr Shape shape_of(const Operand& operand) { return static_cast<Shape>(operand.shape); }
constexpr Shift shift_of(const Operand& operand) { return static_cast<Shift>(operand.shift); }
constexpr bool is_general(Register reg) { return bank_of(reg) == Bank::w || bank_of(reg) == Bank::x; }
constexpr bool is_scalar_or_vector(Register reg) { return bank_of(reg) >= Bank::b && bank_of(reg) <= Bank::v; }

// clang-format off
inline constexpr std::string_view bank_letters = "?wxbhsdqvzp";
inline constexpr std::string_view shape_names[] = {
    "", ".b", ".h", ".s", ".d", ".q", ".8b", ".16b", ".4h", ".8h", ".2s", ".4s", ".1d", ".2d", ".1q", ".4b", ".2h", "/z", "/m"};
inline constexpr std::string_view shift_names[] = {
    "", "lsl", "lsr", "asr", "ror", "msl", "mul", "mul vl", "uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"};
inline constexpr std::string_view keyword_set_names[] = {
    "", "system_register", "pstate", "barrier", "barrier_nxs", "isb", "prefetch", "sve_prefetch", "pattern", "at", "dc",
    "ic", "tlbi", "bti", "csync", "rctx", "control"};

struct ConditionName {
    std::string_view name;
    uint8_t number;
};
/// The first 16 are in order. The last 11 are SVE's names, and `ul`, which are not branch suffixes without a dot.
inline constexpr ConditionName condition_names[] = {
    {"eq", 0}, {"ne", 1}, {"cs", 2}, {"cc", 3}, {"mi", 4}, {"pl", 5}, {"vs", 6}, {"vc", 7}, {"hi", 8}, {"ls", 9},
    {"ge", 10}, {"lt", 11}, {"gt", 12}, {"le", 13}, {"al", 14}, {"nv", 15}, {"hs", 2}, {"lo", 3},
    {"ul", 3}, {"none", 0}, {"any", 1}, {"nlast", 2}, {"last", 3}, {"first", 4}, {"nfrst", 5}, {"pmore", 8},
    {"plast", 9}, {"tcont", 10}, {"tstop", 11}};
// clang-format on

// ---- Classes of operands. A register without a shape has its bank as its class.

inline constexpr unsigned shape_count = std::size(shape_names);

enum OperandClass : uint8_t {
    class_immediate = static_cast<uint8_t>(Bank::p) + 1,
    class_real,
    class_literal,
    class_shift,
    class_condition,
    class_keyword,
    class_updated_register, ///< `x0!`
    class_offset,           ///< `[x0, #8]`
    class_pre_index,
    class_vl_offset,
    class_w_index,
    class_x_index,
    /// Addresses with `z` registers. Each of these is followed by its twin with 64-bit elements.
    class_z_index,
    class_z_offset = class_z_index + 2,
    class_z_x_index = class_z_offset + 2,
    class_z_z_index = class_z_x_index + 2,
    /// Then a class for each shape of: v, z and p registers; v and z lanes; v and z lists; lanes of v lists.
    class_shaped = class_z_z_index + 2,
    class_invalid = class_shaped + 8 * shape_count,
};

constexpr uint8_t class_of_shaped(const Operand& operand) {
    unsigned bank = operand.reg.bank - static_cast<unsigned>(Bank::v);
    bool is_list = operand.kind == OperandKind::list;
    if (!is_list && bank_of(operand.reg) == Bank::x && !operand.shape && operand.flags == write_back)
        return class_updated_register;
    constexpr uint8_t first_group[] = {0, 3, 5, 7}, banks[] = {3, 2, 2, 1};
    uint64_t syntax = 2 * is_list + operand.flags;
    if (operand.flags > has_lane || bank >= banks[syntax] || operand.shape >= shape_count)
        return class_invalid;
    return static_cast<uint8_t>(class_shaped + (first_group[syntax] + bank) * shape_count + operand.shape);
}

constexpr uint8_t class_of_vector_address(const Operand& operand) {
    Bank base = bank_of(operand.reg), index = bank_of(operand.index);
    unsigned wide = operand.shape - static_cast<unsigned>(Shape::s);
    if (wide > 1 || operand.flags & write_back || (index == Bank::none ? operand.shift : operand.value != Value{}))
        return class_invalid;
    if (base == Bank::x && index == Bank::z)
        return class_z_index + wide;
    if (base != Bank::z)
        return class_invalid;
    return index == Bank::none ? class_z_offset + wide
           : index == Bank::x  ? class_z_x_index + wide
           : index == Bank::z  ? class_z_z_index + wide
                               : +class_invalid;
}

constexpr uint8_t class_of_address(const Operand& operand) {
    if (bank_of(operand.reg) != Bank::x || operand.shape) [[unlikely]]
        return class_of_vector_address(operand);
    bool updates = operand.flags & write_back;
    Bank index = bank_of(operand.index);
    if (index == Bank::none) {
        if (!operand.shift) [[likely]]
            return updates ? class_pre_index : class_offset;
        return shift_of(operand) == Shift::mul_vl && !updates ? class_vl_offset : class_invalid;
    }
    if (updates || operand.value != Value{})
        return class_invalid;
    return index == Bank::x ? class_x_index : index == Bank::w ? class_w_index : class_invalid;
}

/// Gives the class of the operands that most instructions are made of, if they have no flags. False for the others.
[[gnu::always_inline]] constexpr bool find_common_class(const Operand& operand, unsigned& found) {
    if (operand.kind == OperandKind::reg && operand.shape == 0) [[likely]] {
        found = operand.reg.bank;
        return found - 1 < static_cast<unsigned>(Bank::p);
    }
    if (operand.kind == OperandKind::immediate) {
        found = class_immediate;
        return true;
    }
    if (operand.kind == OperandKind::memory) {
        found = class_offset;
        return bank_of(operand.reg) == Bank::x && !(operand.shape | operand.index.bank | operand.shift);
    }
    if (operand.kind == OperandKind::reg) {
        found = class_shaped + operand.shape;
        return bank_of(operand.reg) == Bank::v && operand.shape < shape_count;
    }
    found = operand.kind == OperandKind::shift ? class_shift : class_condition;
    return operand.kind == OperandKind::shift || operand.kind == OperandKind::condition;
}

[[gnu::always_inline]] constexpr uint8_t class_of(const Operand& operand) {
    if (unsigned common = 0; !operand.flags && find_common_class(operand, common))
        return static_cast<uint8_t>(common);
    switch (operand.kind) {
    case OperandKind::reg:
    case OperandKind::list: return class_of_shaped(operand);
    case OperandKind::memory: return class_of_address(operand);
    case OperandKind::immediate: return operand.flags & in_pool ? class_literal : class_immediate;
    case OperandKind::real: return class_real;
    case OperandKind::keyword: return class_keyword;
    default: return class_invalid;
    }
}

/// A key starts as the mnemonic, and takes in the operands' classes one by one.
constexpr uint64_t key_with(uint64_t key, unsigned position, unsigned operand_class) {
    return key | uint64_t{operand_class} << (16 + 8 * position);
}
constexpr uint8_t class_in_key(uint64_t key, unsigned position) {
    return position < Instruction::max_operands ? static_cast<uint8_t>(key >> (16 + 8 * position)) : 0;
}

inline constexpr unsigned form_slot_bits = 14;
constexpr unsigned slot_of_key(uint64_t key) { return key * 0x9e3779b97f4a7c15 >> (64 - form_slot_bits); }

// ---- Fields

/// How an operand is checked and packed. forms/README.md gives the notation of each.
// clang-format off
enum class Codec : uint8_t {
    reg, tied, lane, list,
    offset, index, exact_index, extended_index, vector_index, updated_base,
    number, shift, extend, absorbed, condition, keyword, label, literal,
    arithmetic, bitmask, inverted_bitmask, move_mask, wide, move_wide, move_inverted, byte_mask, sve_unsigned, sve_signed,
    left_shift, insert_position, insert_width, extract_width,
    float8, float_zero, half_or_one, half_or_two, zero_or_one,
};
// clang-format on

/// What an instruction does with a symbol, which decides the relocation.
// clang-format off
enum class Use : uint8_t {
    none, jump, call, branch_if, branch, test_branch, load_literal, adr, adrp, add, movz, movk,
    access8, access16, access32, access64, access128,
};
// clang-format on

struct Field {
    struct Run {
        uint8_t at = 0, width = 0;
    };

    Codec codec = Codec::reg;
    /// The log of an element's size, the length of a list, the operand that is repeated, a Use or a KeywordSet.
    uint8_t detail = 0;
    /// Where a number goes, lowest bits first, or the bit that tells `sxtw` from `uxtw`.
    Run runs[3] = {};
    /// A register's number or a shift's type is multiplied by this, which can put it in several places.
    uint32_t spread = 0;
    /// A number from `low` to `high` is stored as `(number - bias) / step`, or if `reversed` as `bias - number`.
    int16_t low = 0;
    uint16_t high = 0;
    uint8_t bias = 0, step = 1;
    bool reversed = false;
    /// Most numbers need only be rotated left and masked. For the others, `mask` is 0.
    uint8_t rotation = 0;
    uint32_t mask = 0;
    /// The register numbers or shifts that fit, or the traits that a keyword must have.
    uint64_t allowed = 0;
};

/// Combinations of registers whose effect the architecture leaves open.
enum class Hazard : uint8_t {
    none,
    write_back,
    load_pair,
    load_pair_write_back,
    store_status,
    distinct,
    reads,
    writes
};

struct Form {
    static constexpr uint8_t no_place = 255;

    uint64_t key;
    uint64_t needs;
    uint32_t bits;
    /// A short cut past the field: the bit at which a register from 0 to 30 goes, where that is all there is to it.
    uint8_t places[4];
    /// Indexes into `field_table`.
    uint16_t fields[Instruction::max_operands];
    Hazard hazard;
};

/// What the parser looks for at one position of a mnemonic's operands. Any other name there is a symbol.
enum Syntax : uint16_t {
    syntax_keyword_set = 31, ///< The low bits are a KeywordSet.
    syntax_register = 32,
    syntax_bare_sve_register = 64,
    syntax_number = 128,
    syntax_real = 256,
    syntax_shift = 512,
    syntax_condition = 1024,
    syntax_address = 2048,
    syntax_flags = 4096, ///< `NzCv`
};

/// One spelling. The first ones are the mnemonics in order, and the rest are branches with their conditions.
struct MnemonicName {
    std::string_view name;
    uint16_t mnemonic;
    uint8_t condition;
    uint16_t syntax[Instruction::max_operands];
};

struct Keyword {
    enum Traits : uint8_t { read_only = 1, write_only = 2, with_register = 4, alone = 8, one_bit = 16, four_bits = 32 };

    std::string_view name;
    uint64_t needs;
    KeywordSet set;
    uint8_t traits;
    uint16_t number;
};

/// Forms with the same key are neighbours. The first and last entries are empty.
extern const Form form_table[];
extern const Field field_table[];
extern const uint16_t form_slots[];
std::span<const Form> all_forms();
std::span<const MnemonicName> all_mnemonic_names();
/// Null for none.
const MnemonicName* find_mnemonic(std::string_view name);
std::string suggest_mnemonic(std::string_view name);
std::span<const Keyword> keywords_of(KeywordSet set);
const Keyword* find_keyword(KeywordSet set, std::string_view name);
const Keyword* find_keyword(KeywordSet set, int64_t number);

/// The first form with this key, or else one with another key.
inline const Form* first_form(uint64_t key) {
    for (unsigned slot = slot_of_key(key);; slot = (slot + 1) % (1 << form_slot_bits)) {
        const Form* form = form_table + form_slots[slot];
        if (form->key == key || form == form_table) [[likely]]
            return form;
    }
}

} // namespace tenon::aarch64
