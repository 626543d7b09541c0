#include "support/limits.h"

#include <charconv>

namespace tenon {

void Limits::set(std::string_view setting) {
    struct Named {
        std::string_view name;
        uint64_t Limits::*limit;
        uint64_t most;
    };
    // Offsets into a section's fixed bytes have 32 bits.
    static constexpr Named names[] = {{"nesting", &Limits::nesting, 20'000},
                                      {"expansion", &Limits::expansion, UINT64_MAX},
                                      {"repeats", &Limits::repeats, UINT64_MAX},
                                      {"section-size", &Limits::section_size, 0xf0000000},
                                      {"passes", &Limits::passes, UINT32_MAX}};
    size_t equals = setting.find('=');
    for (const Named& named : names) {
        if (equals == setting.npos || setting.substr(0, equals) != named.name)
            continue;
        const char* end = setting.data() + setting.size();
        auto [stop, failure] = std::from_chars(setting.data() + equals + 1, end, this->*named.limit);
        if (failure != std::errc() || stop != end || this->*named.limit > named.most)
            fail({}, "the limit `{}` takes a whole number up to {}", named.name, named.most);
        return;
    }
    fail({}, "`--limit {}`: expected nesting, expansion, repeats, section-size or passes, then `=` and a number",
         setting);
}

void exceed_limit(Span span, std::string_view what, std::string_view name, uint64_t limit) {
    throw FatalError{{span, fmt::format("{}: past the limit of {}", what, limit),
                      fmt::format("if this is meant, raise the limit with `--limit {}=N`", name)}};
}

} // namespace tenon
