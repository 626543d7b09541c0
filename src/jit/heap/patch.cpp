// Changes code while it runs. Each change is one aligned store, which a processor fetches whole.
#include "tenon/code_heap.h"

#include "jit/heap/heap.h"
#include "jit/heap/host_code.h"
#include "support/bits.h"

#include <cerrno>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tenon {
namespace {

/// A branch whose distance may be changed while it runs.
struct PatchableBranch {
    Target host;
    /// Of its first four bytes.
    uint32_t mask, opcode;
    /// Where the four bytes with the distance are, and where it is measured from.
    uint8_t word_offset, origin;
    uint8_t width, multiple;
    uint32_t (*place_bits)(uint64_t distance);
};

constexpr uint32_t whole_word(uint64_t distance) { return uint32_t(distance); }
constexpr uint32_t aarch64_branch_bits(uint64_t distance) { return uint32_t(bits(distance, 2, 26)); }
constexpr uint32_t riscv_jump_bits(uint64_t distance) {
    return uint32_t(bits(distance, 20, 1) << 31 | bits(distance, 1, 10) << 21 | bits(distance, 11, 1) << 20 |
                    bits(distance, 12, 8) << 12);
}

// AArch64's conditional branches are not here, since not every processor allows them to change while they run.
constexpr auto patchable_branches() {
    return std::to_array<PatchableBranch>({
        {Target::x86_64, 0xfe, 0xe8, 1, 5, 32, 1, whole_word},                       // call, jmp
        {Target::x86_64, 0xf0ff, 0x800f, 2, 6, 32, 1, whole_word},                   // jcc
        {Target::aarch64, 0x7c000000, 0x14000000, 0, 0, 28, 4, aarch64_branch_bits}, // b, bl
        {Target::riscv64, 0x7f, 0x6f, 0, 0, 21, 2, riscv_jump_bits},                 // jal
    });
}

jit::Chunk& chunk_to_patch(const jit::LockedHeap& heap, const uint8_t* place, size_t size) {
    jit::Chunk* chunk = heap.chunk_at(place);
    if (!chunk || !chunk->protects(place, size))
        jit::refuse("only code and constants in the code heap can be patched");
    return *chunk;
}

void store_at_once(jit::Chunk& chunk, const uint8_t* place, std::span<const uint8_t> bytes) {
    size_t size = uintptr_t(place) % 4 + bytes.size() <= 4 ? 4 : 8, offset = uintptr_t(place) % size;
    if (offset + bytes.size() > size)
        jit::refuse("the bytes to patch cross a multiple of 8, so another thread could see half of them: align them");
    uint8_t word[8], *start = chunk.pages.data() + (place - offset - chunk.pages.data());
    std::memcpy(word, start, size);
    std::ranges::copy(bytes, word + offset);
    chunk.pages.write(start, {word, size});
}

} // namespace

void patch_bytes(const void* place, std::span<const uint8_t> bytes) {
    const auto* start = static_cast<const uint8_t*>(place);
    jit::LockedHeap heap;
    store_at_once(chunk_to_patch(heap, start, std::max<size_t>(bytes.size(), 1)), start, bytes);
}

void patch_branch(const void* site, const void* destination) {
    const auto* start = static_cast<const uint8_t*>(site);
    jit::LockedHeap heap;
    chunk_to_patch(heap, start, 4);
    for (const PatchableBranch& branch : patchable_branches()) {
        if (branch.host != host_target || (load<uint32_t>(start) & branch.mask) != branch.opcode)
            continue;
        if (host_target != Target::x86_64 && uintptr_t(site) % 4)
            jit::refuse("a branch to patch must be aligned to 4");
        if (uintptr_t(destination) % branch.multiple)
            jit::refuse("no instruction can start at this destination");
        const uint8_t* word = start + branch.word_offset;
        jit::Chunk& chunk = chunk_to_patch(heap, word, 4);
        auto distance_to = [&](const void* to) { return int64_t(uintptr_t(to) - uintptr_t(start + branch.origin)); };
        int64_t distance = distance_to(destination);
        if (!fits_signed(distance, branch.width))
            distance = distance_to(chunk.stub_for(uintptr_t(destination)));
        if (!fits_signed(distance, branch.width))
            jit::refuse("this branch lies too deep in large code to reach a stub for its destination");
        uint32_t patched = (load<uint32_t>(word) & ~branch.place_bits(UINT64_MAX)) | branch.place_bits(distance);
        return store_at_once(chunk, word, jit::bytes_of(patched));
    }
    jit::refuse(std::string("a branch to patch must be ") +
                jit::for_host("a call or jump with a 32-bit distance: write `{disp32}` before a jump", "`b` or `bl`",
                              "an uncompressed `jal` or `j`"));
}

// On RISC-V, each write has interrupted the other cores already.
void publish_patches() {
    for (int command :
         {MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE})
        if (host_target != Target::riscv64 && syscall(SYS_membarrier, command, 0, 0) != 0)
            jit::refuse(std::string("cannot interrupt the other threads: ") + std::strerror(errno));
}

} // namespace tenon
