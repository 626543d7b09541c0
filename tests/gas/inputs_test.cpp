// GNU as's own tests are a wide sample of source that tenon was not written for. Their inputs come from Debian's
// binutils-source. What those tests expect is not read: each object is compared with the one that GNU as gives.
#include "harness/lines.h"

#include "support/format.h"

#include <algorithm>
#include <filesystem>
#include <future>
#include <iterator>
#include <set>

namespace tenon::test {
namespace {

namespace fs = std::filesystem;

struct Sample {
    Target target;
    const char* folder;
    /// Fewer inputs than this means that they have not been found.
    size_t least;
};

constexpr Sample samples[] = {{Target::x86_64, "i386", 350},     {Target::i386, "i386", 400},
                              {Target::aarch64, "aarch64", 250}, {Target::arm, "arm", 300},
                              {Target::riscv64, "riscv", 170},   {Target::xtensa, "xtensa", 150}};
constexpr const char* common_folders[] = {"all", "cfi", "elf", "lns", "macros", "symver"};

struct Tally {
    size_t same = 0;
    /// The names of the inputs, with what went wrong.
    std::map<std::string, std::string> differing, refused;
};

std::vector<fs::path> inputs_for(const Sample& sample, const Scratch& unpacked) {
    std::vector<fs::path> inputs;
    for (const std::string& folder : Words(std::begin(common_folders), std::end(common_folders)) + Words{sample.folder})
        for (const fs::path& path : fs::directory_iterator(unpacked.path(folder))) {
            bool is_wide = path.filename().string().find("64") != std::string::npos;
            if (path.extension() == ".s" && (folder != "i386" || is_wide == is_64_bit(sample.target)))
                inputs.push_back(path);
        }
    return inputs;
}

Tally compare_inputs(const Sample& sample, const Scratch& unpacked) {
    Scratch folder;
    Tally tally;
    const Words gnu = {gnu_tool(sample.target, "as")[0]};
    const Words tenon = {"tenon", "as", "--target", std::string(target_name(sample.target))};
    auto compare = [&] { return object_difference(folder.path("gnu.o"), folder.path("ours.o")); };
    for (const fs::path& path : inputs_for(sample, unpacked)) {
        Words files = {"-I", path.parent_path(), path, "-o"};
        Outcome theirs = folder.run(gnu + files + Words{"gnu.o"});
        if (theirs.status || !theirs.err.empty())
            continue;
        std::string name = path.lexically_relative(unpacked.path());
        Outcome ours = folder.run(tenon + files + Words{"ours.o"});
        std::string difference = ours.status == 0 ? compare() : ours.status == 1 ? "" : ours.err + "and a crash";
        if (!difference.empty())
            tally.differing[name] = difference;
        else if (ours.status)
            tally.refused[name] = ours.err.substr(0, ours.err.find('\n'));
        else
            ++tally.same;
    }
    return tally;
}

std::set<std::string> deliberate_differences(Target target) {
    std::set<std::string> names;
    for (const TextCase& group : text_cases("tests/gas/differences.txt")) {
        EXPECT_NE(group.remark, "") << "a difference needs its reason";
        std::istringstream targets(group.name), words(group.text);
        for (std::string name; std::getline(targets, name, ',');)
            if (find_target(name).value() == target)
                names.insert(std::istream_iterator<std::string>(words), {});
    }
    return names;
}

// One test for all targets, since unpacking takes seconds.
TEST(GnuAsInputs, GiveTheSameObjectsOrAnError) {
    Scratch unpacked;
    unpacked.check({"tar", "-xf", "/usr/src/binutils/binutils-2.40.tar.xz", "--strip-components=4",
                    "binutils-2.40/gas/testsuite/gas"});
    std::vector<std::future<Tally>> tallies;
    for (const Sample& sample : samples)
        tallies.push_back(std::async(std::launch::async, compare_inputs, sample, std::cref(unpacked)));

    for (const Sample& sample : samples) {
        SCOPED_TRACE(target_name(sample.target));
        Tally tally = tallies[&sample - samples].get();
        size_t count = tally.same + tally.differing.size() + tally.refused.size();
        fmt::print("{}: {} inputs, {} the same, {} different, {} refused\n", target_name(sample.target), count,
                   tally.same, tally.differing.size(), tally.refused.size());
        EXPECT_GE(count, sample.least);
        std::string refusals;
        for (const auto& [name, message] : tally.refused)
            append(refusals, "{}\n", message);
        EXPECT_GE(100 * tally.same, 95 * count) << refusals;
        for (const std::string& name : deliberate_differences(sample.target))
            EXPECT_EQ(tally.differing.erase(name), 1) << name << " is listed in differences.txt, but does not differ";
        for (const auto& [name, difference] : tally.differing)
            ADD_FAILURE() << name << " gives another object:\n" << difference;
    }
}

} // namespace
} // namespace tenon::test
