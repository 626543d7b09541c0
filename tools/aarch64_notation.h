// Reads the operands of one AArch64 row. src/target/aarch64/forms/README.md describes the notation.
#pragma once

#include "table.h"
#include "target/aarch64/form.h"

#include <bit>

namespace tenon::aarch64 {

/// One of the element sizes and vector lengths that a row stands for.
struct Variant {
    unsigned size = 3; ///< The log of the element's bytes.
    bool full = true;  ///< 128 bits, not 64.
};

/// One way to write an operand: an example of its class, and its field.
struct Spelling {
    Operand sample;
    Field field;
    /// Bits that this spelling sets.
    uint32_t bits = 0;
    /// What the parser looks for besides the sample's kind of operand.
    uint16_t syntax = 0;
};

class Notation {
public:
    Notation(const tools::Row& row, Variant variant) : row_(row), variant_(variant) {}

    /// Reads the next operand.
    std::vector<Spelling> read(std::string_view text) {
        text_ = text;
        std::vector<Spelling> spellings = operand();
        if (!text_.empty())
            row_.fail("cannot read `" + std::string(text_) + "`");
        ++position_;
        return spellings;
    }

private:
    static constexpr uint64_t any_register = 0xffffffff, general = any_register >> 1,
                              just_sp = uint64_t{1} << stack_pointer;

    bool take(std::string_view prefix) {
        if (!text_.starts_with(prefix))
            return false;
        text_.remove_prefix(prefix.size());
        return true;
    }
    void expect(std::string_view prefix) {
        if (!take(prefix))
            row_.fail("expected `" + std::string(prefix) + "` at `" + std::string(text_) + "`");
    }
    std::string_view run_of(std::string_view characters) {
        std::string_view run = text_.substr(0, text_.find_first_not_of(characters));
        text_.remove_prefix(run.size());
        return run;
    }
    int integer() { return std::stoi(std::string(run_of("0123456789"))); }
    std::string_view word() { return run_of("abcdefghijklmnopqrstuvwxyz_0123456789"); }
    bool at_digit() const { return !text_.empty() && text_[0] >= '0' && text_[0] <= '9'; }
    template <typename Names>
    uint8_t choose(const Names& names, std::string_view name) const {
        int position = tools::index_in(names, name);
        if (position < 0)
            row_.fail("`" + std::string(name) + "` is unknown");
        return static_cast<uint8_t>(position);
    }

    // `[20:16,12]`, highest bits first. Gives the width.
    unsigned places(Field& field) {
        std::vector<Field::Run> runs;
        unsigned width = 0;
        expect("[");
        do {
            int high = integer(), low = take(":") ? integer() : high;
            runs.push_back({static_cast<uint8_t>(low), static_cast<uint8_t>(high - low + 1)});
            width += runs.back().width;
        } while (take(","));
        expect("]");
        if (runs.size() > std::size(field.runs))
            row_.fail("a number is in too many pieces");
        std::copy(runs.rbegin(), runs.rend(), field.runs);
        return width;
    }

    void number(Field& field) {
        if (at_digit()) {
            int unit = 1, count = integer();
            if (take("V"))
                unit = variant_.full ? 16 : 8;
            else if (take("E"))
                unit = 1 << variant_.size;
            field.low = field.high = field.bias = static_cast<uint8_t>(count * unit);
            if (!(field.reversed = take("-")))
                return;
        }
        std::string_view sign = run_of("use");
        int count = 1 << places(field);
        field.step = static_cast<uint8_t>(take("*") ? integer() : 1);
        if (take("+"))
            field.bias = static_cast<uint8_t>(integer());
        int low = field.reversed ? 1 - count : sign == "u" ? 0 : -count / 2;
        int high = field.reversed ? 0 : sign == "s" ? count / 2 - 1 : count - 1;
        field.low = low * field.step + field.bias;
        field.high = high * field.step + field.bias;
        if (!field.bias && !field.runs[1].width && std::has_single_bit(field.step)) {
            field.rotation = (field.runs[0].at - std::countr_zero(field.step)) & 31;
            field.mask = (count - 1) << field.runs[0].at;
        }
    }

    Shape shape(Bank bank) {
        if (take("/"))
            return static_cast<Shape>(choose(shape_names, "/" + std::string(word())));
        if (!take("."))
            return Shape::none;
        std::string_view letter = run_of("TEWPHQB");
        if (letter.empty())
            return static_cast<Shape>(choose(shape_names, "." + std::string(word())));
        unsigned size = variant_.size;
        size = letter == "W" || letter == "P" ? size + 1
               : letter == "B"                ? 0
                                              : size - (letter == "H") - 2 * (letter == "Q");
        if (bank != Bank::v || letter == "E")
            return static_cast<Shape>(static_cast<unsigned>(Shape::b) + size);
        return static_cast<Shape>(static_cast<unsigned>(Shape::b8) + 2 * size + (letter == "W" || variant_.full));
    }

    Bank bank() {
        char letter = text_.at(0);
        text_.remove_prefix(1);
        if (letter == 'R')
            return variant_.size == 3 ? Bank::x : Bank::w;
        if (letter == 'F' || letter == 'L')
            return static_cast<Bank>(static_cast<unsigned>(Bank::b) + variant_.size + (letter == 'L'));
        size_t found = bank_letters.find(static_cast<char>(letter + 'a' - 'A'));
        if (found == bank_letters.npos)
            row_.fail(std::string("no register bank is called ") + letter);
        return static_cast<Bank>(found);
    }

    Spelling plain_register() {
        static const std::map<char, int> places = {{'d', 0},  {'t', 0},  {'n', 5},  {'a', 10}, {'u', 10},
                                                   {'g', 10}, {'v', 10}, {'m', 16}, {'s', 16}};
        Bank letter = bank();
        std::string_view roles = run_of("dtnaugvms");
        Field field{.allowed = letter != Bank::p ? any_register : roles == "g" ? 0xff : 0xffff};
        for (char role : roles)
            field.spread |= 1u << places.at(role);
        if (take("+sp"))
            field.allowed = general | just_sp;
        else if (take("=sp"))
            field.allowed = just_sp;
        else if (take("-zr"))
            field.allowed = general;
        else if (take("+even"))
            field.allowed = 0x55555555;
        else if (take("+eight"))
            field.allowed = 0x00555555;
        if (auto [first, is_new] = roles_.emplace(roles, position_); !is_new)
            field = {.codec = Codec::tied, .detail = first->second, .bias = take("+1")};
        Spelling spelling{reg(make_register(letter, 0), shape(letter)), field};
        if (take("!"))
            spelling.sample.flags = write_back;
        return spelling;
    }

    // A lane takes its bits from the register's number where they overlap.
    void lane_index(Spelling& spelling) {
        Field& field = spelling.field;
        spelling.sample.flags = has_lane;
        if (take("[=")) {
            number(field);
            return expect("]");
        }
        field.high = (1 << places(field)) - 1;
        for (Field::Run run : field.runs)
            if (int room = run.at - std::countr_zero(field.spread); run.width && room > 0 && room < 5)
                field.allowed &= (uint64_t{1} << (1 << room)) - 1;
    }

    std::vector<Spelling> register_list() {
        int count = at_digit() ? integer() : 1;
        take(" ");
        Spelling bare = plain_register(), spelling = bare;
        expect("}");
        spelling.sample.kind = OperandKind::list;
        spelling.field.codec = Codec::list;
        spelling.field.detail = static_cast<uint8_t>(count);
        if (!text_.empty())
            lane_index(spelling);
        if (count == 1 && bank_of(bare.sample.reg) == Bank::z)
            return {spelling, bare};
        return {spelling};
    }

    std::vector<Spelling> address() {
        Spelling base = plain_register();
        Spelling spelling{shaped(mem(base.sample.reg), shape_of(base.sample)), {.codec = Codec::offset}};
        Field& field = spelling.field;
        if (take("]!")) {
            base.field.codec = Codec::updated_base;
            return {{pre(x0, 0), base.field}};
        }
        if (take("]"))
            return {spelling};
        expect(", ");
        if (!take("#"))
            return indexed_address(spelling);
        Spelling without_offset = spelling;
        bool takes_operators = take("lo12 ");
        number(field);
        if (takes_operators)
            field.detail = static_cast<uint8_t>(static_cast<int>(Use::access8) + std::countr_zero(field.step));
        if (take(", mul vl]")) {
            spelling.sample.shift = static_cast<uint8_t>(Shift::mul_vl);
            return {spelling, without_offset};
        }
        expect("]");
        if (take("!"))
            spelling.sample.flags = write_back;
        return {spelling};
    }

    std::vector<Spelling> indexed_address(Spelling spelling) {
        Spelling without_index = spelling, index = plain_register();
        without_index.bits = zero_register << 16;
        bool optional = take("?");
        Field& field = spelling.field;
        spelling.sample.index = index.sample.reg;
        spelling.sample.shape |= index.sample.shape;
        field = {.codec = Codec::exact_index, .allowed = index.field.allowed};
        if (take(", extend #")) {
            field.codec = Codec::index;
            field.detail = static_cast<uint8_t>(integer());
            expect("]");
            Spelling narrow = spelling;
            narrow.sample.index = w0;
            return {spelling, narrow};
        }
        if (take(", xtw@")) {
            field.codec = Codec::extended_index;
            field.runs[0].at = static_cast<uint8_t>(integer());
            expect(" #");
            field.detail = static_cast<uint8_t>(integer());
        } else if (take(", ")) {
            uint8_t kind = choose(shift_names, word());
            expect(" #");
            field.detail = at_digit() ? static_cast<uint8_t>(integer()) : kind;
            if (!text_.starts_with("]")) {
                field.codec = Codec::vector_index;
                number(field);
            }
        }
        expect("]");
        if (optional)
            return {spelling, without_index};
        return {spelling};
    }

    std::vector<Spelling> immediate() {
        // In the order of Codec.
        constexpr std::string_view names[] = {"arithmetic",   "bitmask",       "inverted_bitmask", "move_mask",
                                              "wide",         "move_wide",     "move_inverted",    "byte_mask",
                                              "sve_unsigned", "sve_signed",    "left_shift",       "insert_position",
                                              "insert_width", "extract_width", "float8",           "float_zero",
                                              "half_or_one",  "half_or_two",   "zero_or_one"};
        Field field{.codec = Codec::number};
        if (bool are_flags = take("nzcv "); at_digit() || text_.find('[') == 1) {
            number(field);
            return {{imm(0), field, 0, are_flags ? syntax_flags : Syntax{}}};
        }
        field.codec = static_cast<Codec>(static_cast<int>(Codec::arithmetic) + choose(names, word()));
        field.detail = static_cast<uint8_t>(variant_.size);
        if (!text_.empty())
            places(field);
        if (field.codec >= Codec::float8)
            return {{real(0), field}, {imm(0), field}};
        return {{imm(0), field}};
    }

    Spelling keyword_operand() {
        constexpr std::string_view traits[] = {"", "", "with_register", "alone", "one_bit", "four_bits"};
        Field field{.codec = Codec::keyword, .detail = choose(keyword_set_names, word())};
        if (text_.starts_with("["))
            places(field);
        if (take(" "))
            field.allowed = 1 << choose(traits, word());
        return {keyword(static_cast<KeywordSet>(field.detail), 0), field};
    }

    // A label, a condition or a shift.
    Spelling named_operand() {
        constexpr std::string_view uses[] = {"",       "jump",    "call", "branch_if", "branch", "test_branch",
                                             "nearby", "address", "page"};
        std::string_view name = word();
        if (int use = tools::index_in(uses, name); use > 0)
            return {imm(0), {.codec = Codec::label, .detail = static_cast<uint8_t>(use)}};
        if (name == "cond" || name == "inverse")
            return {cond(Condition::eq), {.codec = Codec::condition, .runs = {{12, 4}}, .reversed = name == "inverse"}};
        if (name == "extend" || name == "absorbed")
            return {lsl(0), {name == "extend" ? Codec::extend : Codec::absorbed, static_cast<uint8_t>(variant_.size)}};
        Field field{.codec = Codec::shift};
        bool several = name == "shift" || name == "rotate";
        field.allowed = !several ? 1u << choose(shift_names, name) : name == "shift" ? 0b1110 : 0b11110;
        field.spread = several << 22;
        expect(" #");
        number(field);
        return {lsl(0), field};
    }

    std::vector<Spelling> operand() {
        if (take("["))
            return address();
        if (take("{"))
            return register_list();
        if (take("#"))
            return immediate();
        if (take("%"))
            return {keyword_operand()};
        if (take("="))
            return {{literal(0), {.codec = Codec::literal, .detail = static_cast<uint8_t>(integer())}}};
        if (text_.at(0) >= 'a')
            return {named_operand()};
        Spelling spelling = plain_register();
        if (!text_.empty()) {
            spelling.field.codec = Codec::lane;
            lane_index(spelling);
        }
        return {spelling};
    }

    const tools::Row& row_;
    Variant variant_;
    std::string_view text_;
    uint8_t position_ = 0;
    /// The operand that first named each register field.
    std::map<std::string, uint8_t> roles_;
};

} // namespace tenon::aarch64
