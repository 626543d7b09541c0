#include "harness/shrinking.h"

#include "harness/lines.h"

#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

namespace tenon::test {
namespace {

// Without each half, then each quarter, and so on. RapidCheck's own way tries every run of parts, which is too many
// where a try starts programs.
rc::Seq<Words> shorter_cases(const Words& parts) {
    std::vector<std::pair<size_t, size_t>> cuts;
    for (size_t size = parts.size() / 2; size > 0; size /= 2)
        for (size_t start = 0; start < parts.size(); start += size)
            cuts.emplace_back(start, std::min(start + size, parts.size()));
    return rc::seq::map(rc::seq::fromContainer(std::move(cuts)), [parts](std::pair<size_t, size_t> cut) {
        return Words(parts.begin(), parts.begin() + cut.first) + Words(parts.begin() + cut.second, parts.end());
    });
}

} // namespace

testing::AssertionResult no_random_case_fails(int rounds, const CaseMaker& make, const FaultFinder& find_fault) {
    rc::Gen<Words> cases = [&](rc::Random seed, int /*size*/) {
        Random random(seed.next());
        return rc::shrinkable::shrinkRecur(make(random), &shorter_cases);
    };
    // A long source may never get short, so the search has an end.
    int tries_left = 600;
    std::string last_fault;
    auto property = [&] {
        Words parts = *cases;
        std::string fault = last_fault.empty() || tries_left-- > 0 ? find_fault(parts) : "";
        if (!fault.empty())
            last_fault = fault + "\nwith:\n" + joined(parts).substr(0, 8000);
        return fault.empty();
    };
    rc::detail::TestListenerAdapter silent;
    rc::detail::TestResult result = rc::detail::checkTestable(
        property, rc::detail::TestMetadata(), rc::detail::TestParams{Random::chosen_seed(), rounds}, silent,
        std::unordered_map<std::string, rc::detail::Reproduce>());
    if (result.is<rc::detail::SuccessResult>())
        return testing::AssertionSuccess();
    std::ostringstream thrown;
    rc::detail::printResultMessage(result, thrown);
    return testing::AssertionFailure() << (last_fault.empty() ? thrown.str().substr(0, 8000) : last_fault);
}

} // namespace tenon::test
