// Each file in accept/ must give the reference's object. Each in refuse/ must get an error on its last line.
// A file's name starts with its target.
#include "harness/harness.h"

#include <algorithm>
#include <filesystem>

namespace tenon::test {
namespace {

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

Target target_of(const std::string& path) { return find_target(file_name(path)).value(); }

Words nasm_format(const std::string& path) { return {"-f", is_64_bit(target_of(path)) ? "elf64" : "elf32"}; }

Words tenon_for(const std::string& path) {
    Target target = target_of(path);
    return path.ends_with(".asm")
               ? Words{"tenon", "nasm"} + nasm_format(path)
               : Words{"tenon", "as", "--target", std::string(target_name(target))} + default_flags(target);
}

std::string case_name(const testing::TestParamInfo<std::string>& info) {
    std::string name = file_name(info.param);
    std::replace_if(
        name.begin(), name.end(), [](char c) { return c == '-' || c == '.'; }, '_');
    return name;
}

// Whatever their names, so that none is passed over.
Words cases_in(const std::string& folder) {
    Words paths;
    for (const auto& entry : std::filesystem::directory_iterator(source_path("tests/cases/" + folder)))
        paths.push_back(entry.path());
    std::sort(paths.begin(), paths.end());
    return paths;
}

class Accepted : public testing::TestWithParam<std::string> {};

TEST_P(Accepted, GivesTheReferencesObject) {
    const std::string& path = GetParam();
    Scratch folder;
    Words reference = path.ends_with(".asm") ? Words{"nasm"} + nasm_format(path) : gnu_tool(target_of(path), "as");
    folder.check(reference + Words{path, "-o", "reference.o"});
    folder.check(tenon_for(path) + Words{path, "-o", "ours.o"});
    EXPECT_EQ(object_difference(folder.path("reference.o"), folder.path("ours.o")), "");
}

INSTANTIATE_TEST_SUITE_P(Case, Accepted, testing::ValuesIn(cases_in("accept")), case_name);

class Refused : public testing::TestWithParam<std::string> {};

TEST_P(Refused, OnItsLastLine) {
    const std::string& path = GetParam();
    Scratch folder;
    std::string source = folder.read(path);
    Outcome outcome = folder.run(tenon_for(path) + Words{path, "-o", "ours.o"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(
        outcome.err.starts_with(path + ":" + std::to_string(std::count(source.begin(), source.end(), '\n')) + ":"))
        << outcome.err;
    EXPECT_FALSE(folder.has("ours.o"));
}

INSTANTIATE_TEST_SUITE_P(Case, Refused, testing::ValuesIn(cases_in("refuse")), case_name);

} // namespace
} // namespace tenon::test
