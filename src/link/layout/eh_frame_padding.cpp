// A record of `.eh_frame` is padded with instructions that do nothing, which are zeros. An operand may be zero too, so
// finding where the padding starts takes reading all the instructions.
#include "link/layout/eh_frame.h"
#include "support/byte_reader.h"

namespace tenon::linker {
namespace {

// The operands of DWARF's call frame instructions, by opcode: a size in bytes, `l` for LEB128, `b` for a block with its
// length, and `a` for an address.
std::optional<std::string_view> frame_operands(uint8_t opcode) {
    static constexpr std::string_view standard[] = {"",   "a", "1", "2", "4",  "ll", "l",  "l", "l",  "ll", "",  "",
                                                    "ll", "l", "l", "b", "lb", "ll", "ll", "l", "ll", "ll", "lb"};
    static constexpr std::string_view gnu[] = {"", "l", "ll"};
    constexpr uint8_t first_gnu = 0x2d, with_offset = 2;
    if (opcode >> 6)
        return opcode >> 6 == with_offset ? "l" : "";
    if (opcode < std::size(standard))
        return standard[opcode];
    if (opcode >= first_gnu && opcode < first_gnu + std::size(gnu))
        return gnu[opcode - first_gnu];
    return std::nullopt;
}

// Reads a CIE up to its instructions. Says whether its FDEs have data of their own before theirs.
bool skip_cie_header(ByteReader& cie) {
    cie.take(8);
    uint64_t version = cie.number(1);
    bool has_data = cie.string().starts_with('z');
    cie.take(version >= 4 ? 2 : 0);
    cie.uleb();
    cie.sleb();
    version == 1 ? cie.number(1) : cie.uleb();
    cie.take(has_data ? cie.uleb() : 0);
    return has_data;
}

} // namespace

uint32_t UnwindFrames::unpadded_size(const InputSection& section, const Record& record, unsigned address_size) const {
    const Record& cie = records[record.cie];
    ByteReader reader(section.bytes().subspan(cie.offset, cie.size));
    bool has_data = skip_cie_header(reader);
    if (!is_cie(record)) {
        reader = ByteReader(section.bytes().subspan(record.offset, record.size));
        reader.take(8 + 2 * address_size);
        reader.take(has_data ? reader.uleb() : 0);
    }
    size_t padding = reader.size();
    while (!reader.at_end()) {
        uint8_t opcode = reader.number(1);
        std::optional<std::string_view> operands = frame_operands(opcode);
        if (!operands)
            return record.size;
        for (char operand : *operands) {
            uint64_t number = operand == 'l' || operand == 'b' ? reader.uleb() : 0;
            reader.take(operand == 'l' ? 0 : operand == 'b' ? number : operand == 'a' ? address_size : operand - '0');
        }
        padding = opcode ? reader.size() : padding;
    }
    uint32_t size = record.size - padding;
    bool is_relocated = record.end_relocation > record.first_relocation &&
                        section.relocations()[record.end_relocation - 1].offset >= record.offset + size;
    return reader.failed() || is_relocated ? record.size : size;
}

} // namespace tenon::linker
