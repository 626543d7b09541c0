// The linkers, each on the command line that a compiler gives it.
#include "bench.h"

#include "object/target_info.h"
#include "support/files.h"
#include "support/format.h"
#include "support/process.h"

#include <chrono>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace tenon::bench {
namespace {

Command link_arguments(const Command& driver) {
    std::string plan;
    run_program(driver + Command{"-o", scratch_file("program"), "-wrapper", "printf,%s\\n"}, "g++", &plan);
    Command flags;
    std::istringstream words(plan.substr(plan.find('\n') + 1));
    for (std::string word; std::getline(words, word);)
        flags.push_back(word);
    return flags;
}

Command gtest_with_debug() {
    Command objects;
    for (std::string part : {"", "_main", "-assertion-result", "-death-test", "-filepath", "-matchers", "-port",
                             "-printers", "-test-part", "-typed-test"})
        objects.push_back(cached("gtest" + part + ".o", [&](const std::string& path) {
            run({"g++", "-g", "-c", std::string("-I") + gtest_root,
                 std::string(gtest_root) + "/src/gtest" + part + ".cc", "-o", path});
        }));
    return objects;
}

// The copies repeat their strings and inline functions, as the objects of a C++ program do.
Command forty_copies() {
    Command originals = gtest_with_debug(), objects = originals;
    for (size_t i = 0; i < 40 * originals.size(); ++i)
        objects.push_back(cached(fmt::format("copies/{}.o", i), [&](const std::string& path) {
            run({"objcopy", "--weaken", "-R", ".init_array", originals[i % originals.size()], path});
        }));
    return objects;
}

// Debian's static libraries, but for those that belong to other programs.
Command llvm_and_clang() {
    Command inputs = {cached("main.o",
                             [](const std::string& path) {
                                 run({"gcc", "-c", empty_program(), "-o", path});
                             }),
                      "-Wl,--whole-archive"};
    for (const char* pattern : {"/usr/lib/llvm-19/lib/libLLVM*.a", "/usr/lib/llvm-19/lib/libclang[A-Z]*.a"})
        for (const std::string& path : matching_paths(pattern))
            if (!matches(
                    "TableGen|Exegesis|FuzzerCLI|Debuginfod|BOLT|OptDriver|Tidy|Daemon|Main|Plugin|Doc|Pseudo|Handle",
                    path))
                inputs.push_back(path);
    return inputs + Command{"-Wl,--no-whole-archive,--unresolved-symbols=ignore-all", "-lz", "-lzstd", "-ledit"};
}

// What no linker can avoid, on one processor: reading the files that are named, and writing as much as the output.
double floor_seconds(const Command& flags) {
    std::vector<char> block(256 << 10);
    auto size = std::streamsize(block.size());
    std::string output = scratch_file("program"), copy = scratch_file("floor");
    auto start = std::chrono::steady_clock::now();
    for (const std::string& word : flags)
        for (std::ifstream input(word == output ? "" : word); input.read(block.data(), size);)
            continue;
    std::ofstream written(copy);
    for (uintmax_t done = 0, total = std::filesystem::file_size(output); done < total; done += size)
        written.write(block.data(), size);
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::filesystem::remove(copy);
    return elapsed.count();
}

struct LinkJob {
    std::string name;
    std::function<Command()> driver;
    int rounds = 9;
    /// Empty for the quicker of mold and lld.
    std::string peer = {};
};

// tenon and mold leave work to another process, which would hide its time and memory.
Cost with_whole_process(Cost raced, const Command& command) {
    Cost whole = run(command + Command{"--no-fork"});
    return {raced.seconds, whole.processor_seconds, whole.peak_mebibytes};
}

void compare_link(Bench& bench, const LinkJob& job) {
    if (!bench.wants("ld", job.name))
        return;
    Command flags = link_arguments(job.driver()), ours = Command{program, "ld"} + flags;
    std::vector<Command> peers = {{recent_peer("mold")}, {recent_peer("ld.lld")}};
    if (!job.peer.empty())
        peers = {{job.peer}};
    std::vector<std::function<Cost()>> rivals = {running(ours)};
    for (const Command& peer : peers)
        rivals.push_back(running(peer + flags));
    std::vector<Cost> costs = race(rivals, job.rounds);
    size_t best = costs.size() > 2 && costs[2].seconds < costs[1].seconds ? 2 : 1;
    const Command& peer = peers[best - 1];
    std::string name = std::filesystem::path(peer[0]).filename();
    bench.add({"ld", job.name, with_version(name == "mold" ? name : "lld", peer[0]), with_whole_process(costs[0], ours),
               name == "mold" ? with_whole_process(costs[best], peer + flags) : costs[best],
               costs[0].seconds > 0.05 && job.peer.empty()
                   ? fmt::format("the floor is {:.0f} ms", 1e3 * floor_seconds(flags))
                   : "",
               ratio_on_one_processor({rivals[0], rivals[best]}, (job.rounds + 2) / 3)});
}

std::string numbered_lines(std::string_view start, std::string_view line, std::string_view end) {
    std::string text(start);
    for (int i = 0; i < 5000; ++i)
        text += fmt::format(fmt::runtime(line), i);
    return text.append(end);
}

} // namespace

void compare_linkers(Bench& bench) {
    auto on = [](Command (*inputs)(), const Command& flags) {
        return [=] { return Command{"g++", "-fno-use-linker-plugin"} + flags + inputs(); };
    };
    std::string patterns = text_file("patterns.ld", numbered_lines("SECTIONS { .hot : {\n", "*(.text._ZN7testing{}*)\n",
                                                                   "} } INSERT BEFORE .text;\n"));
    std::string globs = text_file("globs.map", numbered_lines("V1 { global:\n", "_ZN7testing{}*;\n", "local: *; };\n"));
    std::vector<LinkJob> jobs = {
        {"GoogleTest -static", on(gtest_with_debug, {"-static"}), 21},
        {"GoogleTest -pie", on(gtest_with_debug, {"-pie"}), 21},
        {"GoogleTest, 40 copies", on(forty_copies, {"-pie"})},
        {"LLVM and clang", on(llvm_and_clang, {"-pie"}), 5},
        {"LLVM and clang --gc-sections", on(llvm_and_clang, {"-Wl,--gc-sections"}), 5},
        {"GoogleTest -r", on(gtest_with_debug, {"-r"})},
        {"GoogleTest --emit-relocs", on(gtest_with_debug, {"-Wl,--emit-relocs"})},
        {"GoogleTest --icf=all", on(gtest_with_debug, {"-static", "-Wl,--icf=all"})},
        {"GoogleTest --gdb-index", on(gtest_with_debug, {"-Wl,--gdb-index"})},
        {"GoogleTest -Map", on(gtest_with_debug, {"-static", "-Wl,-Map," + scratch_file("program.map")})},
        {"5,000 globs of versions", on(gtest_with_debug, {"-rdynamic", "-Wl,--version-script," + globs})},
        {"5,000 patterns in a script", on(gtest_with_debug, {"-static", "-Wl,-T," + patterns}), 3,
         recent_peer("ld.lld")}};
    // All of libstdc++ gives RISC-V's relaxation and ARM's unwind index and veneers something to do.
    for (Target target : {Target::aarch64, Target::arm, Target::riscv64}) {
        std::string compiler = fmt::format("{}-g++", info_of(target).triple);
        jobs.push_back({fmt::format("{} libstdc++ -static", target_name(target)), [=] {
                            std::string main = cached(compiler + "-main.o", [&](const std::string& path) {
                                run({compiler, "-c", empty_program(), "-o", path});
                            });
                            return Command{compiler,   "-fno-use-linker-plugin", "-static", main, "-Wl,--whole-archive",
                                           "-lstdc++", "-Wl,--no-whole-archive"};
                        }});
    }
    for (const LinkJob& job : jobs)
        compare_link(bench, job);
}

} // namespace tenon::bench
