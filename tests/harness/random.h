// Seeded choices for the property tests. The same ones are made in every run, unless TENON_TEST_SEED asks for others.
#pragma once

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <random>
#include <string>

namespace tenon::test {

class Random {
public:
    explicit Random(uint64_t seed = chosen_seed()) : engine_(seed) {}

    static uint64_t chosen_seed() {
        const char* chosen = std::getenv("TENON_TEST_SEED");
        return chosen ? std::stoull(chosen, nullptr, 0) : 0;
    }

    uint64_t word() { return engine_(); }
    unsigned below(unsigned limit) { return word() % limit; }
    bool one_in(unsigned count) { return below(count) == 0; }

    /// `low` plus a multiple of `step`. Encodings change near 0 and near powers of two, so those come up often.
    int64_t between(int64_t low, int64_t high, int64_t step = 1) {
        uint64_t span = uint64_t(high) - uint64_t(low), widths = std::bit_width(span | 1);
        uint64_t power = uint64_t{1} << below(widths), size = one_in(2) ? word() % power : power + below(3) - 1;
        uint64_t above_low = (one_in(2) ? size : -size) - uint64_t(low);
        if (above_low > span || one_in(3))
            above_low = span == UINT64_MAX ? word() : word() % (span + 1);
        return int64_t(uint64_t(low) + above_low - above_low % step);
    }

    /// The number of one of the bits that are set.
    unsigned bit_of(uint64_t set) {
        for (unsigned skipped = below(std::popcount(set)); skipped > 0; --skipped)
            set &= set - 1;
        return std::countr_zero(set);
    }

    template <typename Choices>
    auto pick(const Choices& choices) {
        return std::data(choices)[below(std::size(choices))];
    }
    template <typename Choice>
    Choice pick(std::initializer_list<Choice> choices) {
        return choices.begin()[below(choices.size())];
    }

private:
    std::mt19937_64 engine_;
};

} // namespace tenon::test
