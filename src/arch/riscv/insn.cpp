// `.insn`, which spells out an instruction that the assembler has no name for.
#include "arch/riscv/encoder.h"
#include "arch/statements.h"
#include "support/name_table.h"

namespace tenon::riscv {
namespace {

struct FunctionField {
    uint8_t width = 0, at = 0;
};

/// The operands after the function fields are those of a row in forms/base.txt.
struct InsnFormat {
    std::string_view name, row;
    FunctionField fields[2] = {};
};

// clang-format off
constexpr InsnFormat insn_formats[] = {
    {"r",  ".r",  {{3, 12}, {7, 25}}}, {"r4", ".r4", {{3, 12}, {2, 25}}},
    {"i",  ".i",  {{3, 12}}},          {"s",  ".s",  {{3, 12}}},
    {"b",  ".b",  {{3, 12}}},          {"sb", ".b",  {{3, 12}}},
    {"u",  ".u"},                      {"j",  ".j"},                      {"uj",  ".j"},
    {"cr", ".cr", {{4, 12}}},          {"ci", ".ci", {{3, 13}}},          {"ciw", ".ciw", {{3, 13}}},
    {"cl", ".cl", {{3, 13}}},          {"cs", ".cs", {{3, 13}}},          {"css", ".css", {{3, 13}}},
    {"ca", ".ca", {{6, 10}, {2, 5}}},  {"cb", ".cb", {{3, 13}}},          {"cj",  ".cj",  {{3, 13}}},
};
// clang-format on
constexpr NameTable insn_format_table(insn_formats);

constexpr unsigned longest_instruction = 22;

// The low bits of an instruction give its length. 0 is for the one pattern that is reserved.
constexpr unsigned encoded_length(uint64_t word) {
    return (word & 0x3) != 0x3      ? 2
           : (word & 0x1f) != 0x1f  ? 4
           : (word & 0x3f) == 0x1f  ? 6
           : (word & 0x7f) == 0x3f  ? 8
           : bits(word, 12, 3) != 7 ? 10 + 2 * bits(word, 12, 3)
                                    : 0;
}

} // namespace

void RiscvEncoder::insn_directive(Scanner& operands) const {
    Scanner ahead = operands;
    std::string_view name = ahead.name();
    const InsnFormat* format = insn_format_table.find(name);
    // Each format has three operands or more.
    if (!format || (is_defined_symbol(*as, name) && std::count(ahead.at, ahead.end, ',') < 2))
        return raw_insn(operands);
    operands = ahead;

    Location where = operands.location();
    name = ahead.name();
    const isa::Keyword* named = keywords::opcode.find(name);
    bool is_named = named && named->name == name && ahead.peek() == ',';
    if (is_named)
        operands = ahead;
    int64_t opcode = is_named ? named->number : line.read_constant(operands);
    if (format->name[0] == 'c')
        check_range(where, "the opcode of a compressed instruction", opcode, 0, 2);
    else if (!fits_unsigned(opcode, 7) || size_of_word(opcode) != 4)
        fail(where, "an opcode has seven bits, and the low two are set");
    auto word = uint32_t(opcode);
    for (FunctionField field : format->fields)
        if (field.width) {
            operands.expect(',');
            where = operands.location();
            word |= check_range(where, "this field", line.read_constant(operands), 0, low_mask(field.width))
                    << field.at;
        }
    operands.expect(',');

    const isa::MnemonicRow& row = *Isa::find_mnemonic(format->row);
    Instruction instruction{.mnemonic = uint16_t(&row - Isa::mnemonics), .location = line.statement()};
    parse_operands(operands, row, instruction);
    if (instruction.operand_count == 4 && word >> 27)
        fail(where, "with three source registers, this field must be between 0 and 3");
    Match found = choose(instruction);
    found.word |= word;
    as->begin_instruction();
    lay_down(found, instruction);
}

// `.insn WORD` or `.insn LENGTH, WORD`.
void RiscvEncoder::raw_insn(Scanner& operands) const {
    std::array<uint8_t, longest_instruction> bytes = {};
    auto read_number = [&] {
        if (!take_long_number(operands, bytes))
            store(bytes.data(), line.read_constant(operands));
        return load<int64_t>(bytes.data());
    };
    Location first = operands.location(), where = first;
    int64_t word = read_number();
    std::optional<int64_t> given_length;
    if (operands.accept(',')) {
        given_length = word;
        bytes = {};
        where = operands.location();
        word = read_number();
    }
    operands.expect_end();
    unsigned length = encoded_length(word);
    if (!length)
        fail(where, "the low bits of this instruction give it more than {} bytes", longest_instruction);
    if (given_length && *given_length != length)
        fail(first, "the low bits of {:#x} say that it is {} bytes long, not {}", word, length, *given_length);
    if (std::any_of(bytes.begin() + length, bytes.end(), [](uint8_t byte) { return byte != 0; }))
        fail(where, "this instruction does not fit in the {} bytes that its low bits give it", length);
    as->begin_instruction();
    as->code().put(std::span<const uint8_t>(bytes).first(length));
}

} // namespace tenon::riscv
