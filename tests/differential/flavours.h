// What random sources are made of, for each target and dialect.
#pragma once

#include "harness/harness.h"
#include "harness/random.h"

#include "tenon/tenon.h"

namespace tenon::test {

using Patterns = std::vector<std::string_view>;

/// In a pattern, {0} and {1} are registers' numbers, {2} is a small number, {3} a label nearby and {4} any symbol.
struct Flavour {
    const char* name;
    Target target;
    std::string_view preamble;
    Patterns plain, references;
    /// Each changes the target's state, and then takes the change back.
    std::vector<std::pair<std::string_view, std::string_view>> episodes;
    Dialect dialect = Dialect::gnu;
    Words flags = {};
};

void PrintTo(const Flavour& given, std::ostream* out);

std::vector<Flavour> gnu_flavours();
std::vector<Flavour> all_flavours();

std::string filled(std::string_view pattern, Random& random, std::string_view number, std::string_view label,
                   std::string_view symbol);

} // namespace tenon::test
