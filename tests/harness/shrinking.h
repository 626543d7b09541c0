// Random cases that shrink by themselves when they fail. A case is a list of parts, such as the lines of a source.
#pragma once

#include "harness/harness.h"
#include "harness/random.h"

#include <functional>

namespace tenon::test {

using CaseMaker = std::function<Words(Random& random)>;
/// Says what is wrong with a case, or nothing. It is also asked about cases that have lost some of their parts.
using FaultFinder = std::function<std::string(const Words& parts)>;

/// A failure shows the fewest parts that still have a fault.
testing::AssertionResult no_random_case_fails(int rounds, const CaseMaker& make, const FaultFinder& find_fault);

} // namespace tenon::test
