// A target's page of the manual lists the extensions that its tables have.
#include "aarch64/tables.h"
#include "arch/riscv/forms.h"
#include "arm/tables.h"
#include "harness/lines.h"

#include <fstream>
#include <set>

namespace tenon::test {
namespace {

// The words in backquotes between the two marks.
std::set<std::string> listed_extensions(const std::string& target) {
    std::ifstream file(source_path("docs/targets/" + target + ".md"));
    std::string page(std::istreambuf_iterator<char>(file), {}), word;
    std::set<std::string> words;
    bool is_quoted = false;
    for (size_t at = page.find("<!-- extensions -->"), end = page.find("<!-- end -->", at); at < end; ++at) {
        if (is_quoted && page[at] != '`' && !std::isspace(static_cast<unsigned char>(page[at])))
            word += page[at];
        else if (!word.empty())
            words.insert(std::exchange(word, {}));
        is_quoted ^= page[at] == '`';
    }
    return words;
}

void expect_page_lists(const std::string& target, const isa::FeatureTable& table) {
    std::set<std::string> listed = listed_extensions(target);
    Words missing;
    for (const isa::FeatureRow& row : table.rows())
        if (row.kind == "extension" && !listed.erase(std::string(row.name)))
            missing.emplace_back(row.name);
    EXPECT_EQ(joined(missing, " "), "") << target << ".md lacks these";
    EXPECT_EQ(joined({listed.begin(), listed.end()}, " "), "") << "the tables of " << target << " lack these";
}

TEST(Manual, ListsTheExtensionsOfTheTables) { expect_page_lists("aarch64", aarch64::feature_table); }
TEST(Manual, ListsTheExtensionsOfRiscv) { expect_page_lists("riscv", riscv::feature_table); }
TEST(Manual, ListsTheExtensionsOfArm) { expect_page_lists("arm", arm::feature_table); }

} // namespace
} // namespace tenon::test
