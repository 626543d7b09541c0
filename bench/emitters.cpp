// Races the emitters on the jobs in emitters/.
#include "bench.h"
#include "emitters/rivals.h"

#include <chrono>
#include <filesystem>
#include <random>

namespace tenon::bench {
namespace {

constexpr int rounds = 21;

// So many that a branch predictor cannot learn them.
std::vector<Choice> random_choices() {
    std::mt19937 random(1);
    auto any_register = [&] { return static_cast<uint8_t>(5 + random() % 11); };
    std::vector<Choice> table(20'000);
    for (Choice& choice : table)
        choice = {any_register(), any_register(), any_register(), int32_t(8 * (random() % 64)),
                  int32_t(1 + random() % 500)};
    return table;
}

// Gives each run of the job `length` choices, and divides its time by `units`.
std::function<Cost()> timing(Job job, Choices table, size_t length, size_t units) {
    size_t runs = table.size() / length;
    return [=] {
        auto start = std::chrono::steady_clock::now();
        for (Choices rest = table; !rest.empty(); rest = rest.subspan(length))
            if (job(rest.first(length)) == 0)
                throw std::runtime_error("an emitter made nothing, or the wrong code");
        return Cost{std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
                    double(runs * units)};
    };
}

std::string both(size_t theirs, size_t ours, const std::string& unit) {
    return std::to_string(theirs) + " / " + std::to_string(ours) + " " + unit;
}

void compare_minimal_programs(Bench& bench) {
    const std::string ours = TENON_BUILD "/bench/minimal_tenon", theirs = TENON_BUILD "/bench/minimal_asmjit";
    std::vector<Cost> costs = race({[&] { return run({ours}); }, [&] { return run({theirs}); }}, rounds);
    using std::filesystem::file_size;
    bench.add({"emit", "a minimal program", "AsmJit", costs[0], costs[1],
               both(file_size(theirs) >> 10, file_size(ours) >> 10, "KiB, stripped")});
}

} // namespace

void compare_emitters(Bench& bench) {
    const std::vector<Choice> table = random_choices();
    auto compare = [&](const Match& match, size_t length, size_t units, const std::string& remark) {
        if (!bench.wants("emit", match.name))
            return;
        std::vector<Cost> costs =
            race({timing(match.ours, table, length, units), timing(match.theirs, table, length, units)}, rounds);
        bench.add({"emit", match.name, match.peer, costs[0], costs[1], remark});
    };
    constexpr size_t groups = 100, kept = 1000;
    for (const std::vector<Match>& mixes : {x86_64_mixes(), aarch64_mixes()})
        for (const Match& match : mixes)
            compare(match, groups, groups * group_size, "per instruction");
    if (host_target != Target::x86_64)
        return;
    for (const Match& match : small_jobs())
        compare(match, group_size, 1, "per function");
    if (Match match = kept_functions(); bench.wants("emit", match.name))
        compare(match, kept, kept + 1 - group_size,
                both(match.theirs(table), match.ours(table), "bytes for each function"));
    if (bench.wants("emit", "a minimal program"))
        compare_minimal_programs(bench);
}

} // namespace tenon::bench
