#include "harness/harness.h"

#include "tenon/code_heap.h"

#include <algorithm>
#include <fstream>
#include <random>
#include <sys/auxv.h>
#include <sys/resource.h>

namespace tenon::test {
namespace {

size_t heap_mappings() {
    std::ifstream maps("/proc/self/maps");
    size_t count = 0;
    for (std::string line; std::getline(maps, line);) {
        EXPECT_EQ(line.find(" rwx"), line.npos) << line;
        count += line.find("tenon-code") != line.npos;
    }
    return count;
}

TEST(CodeHeap, FunctionsTakeTheirAlignedSizeAndGiveItBack) {
    std::vector<JitCode> functions;
    size_t adjacent = 0;
    for (int i = 0; i < 100'000; ++i) {
        functions.emplace_back(std::vector<uint8_t>(40));
        adjacent += i && functions[i].data() == functions[i - 1].data() + 48;
    }
    EXPECT_GT(adjacent, 99'900);
    EXPECT_GT(heap_mappings(), 20);
    EXPECT_LT(heap_mappings(), 50);
    functions.clear();
    EXPECT_EQ(heap_mappings(), 3); // One chunk is kept.
}

TEST(CodeHeap, PiecesOfAnySizeKeepTheirBytesAndReuseRoom) {
    std::mt19937 random(1);
    std::vector<JitCode> pieces(400);
    for (int step = 0; step < 8000; ++step) {
        size_t index = random() % pieces.size(), alignment = size_t{1} << random() % 13;
        std::vector<uint8_t> bytes(random() % (step % 500 ? 4000 : 400'000), uint8_t(index));
        JitCode& piece = pieces[index];
        ASSERT_EQ(size_t(std::count(piece.data(), piece.data() + piece.size(), uint8_t(index))), piece.size());
        piece = JitCode::reserve(bytes.size() + random() % 100, {alignment});
        piece.write(bytes);
        piece.shrink(bytes.size());
        ASSERT_EQ(uintptr_t(piece.data()) % std::max<size_t>(alignment, 16), 0);
    }
    EXPECT_LT(heap_mappings(), 30);
}

TEST(CodeHeap, RefusesWhatItCannotDo) {
    const uint8_t bytes[4] = {1, 2, 3, 4};
    JitCode code(bytes);
    EXPECT_THROW(code.write(bytes, 1), Failure);
    EXPECT_THROW(code.write(bytes, SIZE_MAX), Failure);
    EXPECT_THROW(code.shrink(5), Failure);
    EXPECT_THROW(JitCode::reserve(SIZE_MAX), Failure);
    for (size_t alignment : {0, 48, 1 << 20})
        EXPECT_THROW(JitCode::reserve(1, {alignment}), Failure);
    EXPECT_EQ(hex({reinterpret_cast<const char*>(code.data()), code.size()}), "01 02 03 04");
}

// A debugger writes its breakpoints as this does.
TEST(CodeHeap, ObservableCodeTakesBreakpointsAndKeepsThem) {
    const uint8_t bytes[4] = {1, 2, 3, 4};
    JitCode code(bytes, {.observable = true});
    std::ofstream("/proc/self/mem", std::ios::in).seekp(intptr_t(code.data())).put(9);
    patch_constant(code.data() + 3, uint8_t{5});
    EXPECT_EQ(hex({reinterpret_cast<const char*>(code.data()), code.size()}), "09 02 03 05");
}

TEST(CodeHeap, GoesNearTheStackButLeavesItRoom) {
    rlimit limit = {};
    getrlimit(RLIMIT_STACK, &limit);
    rlimit larger = {std::min<rlim_t>(limit.rlim_max, 512 << 20), limit.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_STACK, &larger), 0);
    uintptr_t top = getauxval(AT_EXECFN);
    for (int i = 0; i < 100; ++i) {
        JitCode code = JitCode::reserve(1 << 20, {.near = reinterpret_cast<void*>(top)});
        int64_t depth = int64_t(top - uintptr_t(code.data()));
        EXPECT_LE(std::abs(depth), 1 << 30);
        EXPECT_TRUE(depth < 0 || depth - code.size() > larger.rlim_cur) << depth;
    }
    setrlimit(RLIMIT_STACK, &limit);
}

TEST(CodeHeap, SharesPagesWhereItCannotGoNear) {
    JitCodeOptions nowhere = {.near = reinterpret_cast<void*>(uint64_t{1} << 62)};
    JitCode first = JitCode::reserve(16, nowhere), second = JitCode::reserve(16, nowhere);
    EXPECT_EQ(second.data(), first.data() + 16);
}

} // namespace
} // namespace tenon::test
