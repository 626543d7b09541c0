// Turns src/target/xtensa/forms.txt into the table that forms.h declares.
#include "table.h"
#include "target/xtensa/forms.h"

namespace tenon::xtensa {
namespace {

using namespace tools;

std::string form_text(const Row& row) {
    std::string bits(row[2]), needs(row[3].empty() ? "none" : row[3]), types;
    if (bits.size() != 2 * size_of_word(std::stoul(bits, nullptr, 16)))
        row.fail("op0 gives another length than these digits");
    std::vector<std::string> operands = split(row[1], ',');
    for (const std::string& operand : operands) {
        int type = index_named(operand_types, operand);
        if (type < 0)
            row.fail("unknown operand " + operand);
        types += listed(type);
    }
    return braced(quoted(row.columns[0]) + "0x" + bits + ",Option::" + needs + "," + listed(operands.size()) +
                  braced(types));
}

Outputs generate_tables(const std::vector<Row>& rows) {
    std::string table;
    std::vector<std::string> names;
    for (const auto& [name, group] : group_by_mnemonic(rows)) {
        if (group.size() > 1)
            group[1].fail("a second row for " + name);
        table += form_text(group[0]) + "\n";
        names.push_back(name);
    }
    return {{"xtensa/forms.inc",
             array("constexpr Form forms", table) + "constexpr uint16_t form_count = std::size(forms);\n"},
            {"tenon/xtensa_mnemonics.h", mnemonics_header("xtensa", names)}};
}

} // namespace
} // namespace tenon::xtensa

int main(int argc, char** argv) { return tenon::tools::run_generator(argc, argv, tenon::xtensa::generate_tables); }
