// What libFuzzer calls.
#include "fuzz/fuzz.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <random>

// NOLINTBEGIN: libFuzzer chooses these names.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    static const char* const name = std::getenv("TENON_FUZZ_TARGET");
    tenon::test::fuzz(name ? name : "gnu", {reinterpret_cast<const char*>(data), size});
    return 0;
}

// Changing bytes seldom spells a number at the edge of its range, so half of the changes to text put one in.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
    constexpr const char* digits = "0123456789";
    std::mt19937_64 random(seed);
    std::string text(data, data + size);
    size_t at = text.find_first_of(digits, 1 + random() % (size + 1));
    if (random() % 2 || at == text.npos || text.find('\0') != text.npos)
        return LLVMFuzzerMutate(data, size, max_size);
    constexpr unsigned widths[] = {0, 8, 16, 31, 32, 62, 63, 63};
    uint64_t edge = (uint64_t{1} << widths[random() % std::size(widths)]) - random() % 2;
    text.replace(at, text.find_first_not_of(digits, at) - at, (random() % 3 ? "" : "-") + std::to_string(edge));
    return text.copy(reinterpret_cast<char*>(data), max_size);
}
// NOLINTEND
