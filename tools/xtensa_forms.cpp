// Turns src/target/xtensa/forms.txt into the table that forms.h declares.
#include "table.h"
#include "target/xtensa/forms.h"

namespace tenon::xtensa {
namespace {

size_t operand_index(const tools::Row& row, const std::string& name) {
    for (size_t i = 0; i < std::size(operand_types); ++i)
        if (operand_types[i].name == name)
            return i;
    row.fail("unknown operand " + name);
}

std::string form_of(const tools::Row& row) {
    std::string bits(row[2]), needs(row[3].empty() ? "none" : row[3]);
    if (bits.size() != 2 * size_of_word(std::stoul(bits, nullptr, 16)))
        row.fail("op0 gives another length than these digits");
    std::vector<std::string> operands = tools::split(row[1], ',');
    std::string text =
        "{\"" + row.columns[0] + "\",0x" + bits + ",Option::" + needs + "," + std::to_string(operands.size()) + ",{";
    for (const std::string& operand : operands)
        text += std::to_string(operand_index(row, operand)) + ",";
    return text + "}},\n";
}

tools::Outputs generate_tables(const std::vector<tools::Row>& rows) {
    std::string table, names;
    for (const auto& [name, group] : tools::group_by_mnemonic(rows)) {
        if (group.size() > 1)
            group[1].fail("a second row for " + name);
        table += form_of(group[0]);
        names += "    " + tools::identifier(name) + ",\n";
    }
    return {{"xtensa/forms.inc",
             "constexpr Form forms[] = {\n" + table + "};\nconstexpr uint16_t form_count = std::size(forms);\n"},
            {"tenon/xtensa_mnemonics.h", "#pragma once\n\n#include <cstdint>\n\nnamespace tenon::xtensa {\n\n"
                                         "enum class Mnemonic : uint16_t {\n" +
                                             names + "};\n\n} // namespace tenon::xtensa\n"}};
}

} // namespace
} // namespace tenon::xtensa

int main(int argc, char** argv) { return tenon::tools::run_generator(argc, argv, tenon::xtensa::generate_tables); }
