#include "jit/heap/pages.h"

#include "jit/heap/host_code.h"
#include "tenon/diagnostic.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utility>

namespace tenon::jit {
namespace {

constexpr int executable = PROT_READ | PROT_EXEC, writable = PROT_READ | PROT_WRITE;

void check_call(bool succeeded) {
    if (!succeeded)
        refuse(std::string("cannot get memory for code: ") + std::strerror(errno));
}

rlim_t limit_of(int resource) {
    rlimit limit = {};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

void* map_private(uintptr_t address, size_t size, int protection) {
    return mmap(reinterpret_cast<void*>(address), size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// The kernel keeps the addresses that it chooses away from the main stack, but grants any that it is asked for.
bool blocks_stack(uintptr_t start, size_t size) {
    constexpr uintptr_t spare = 128 << 20; // For the guard, and in case the limit is raised.
    uintptr_t top = getauxval(AT_EXECFN), room = std::min<rlim_t>(limit_of(RLIMIT_STACK), top / 8) + spare;
    return start < top && start + size + room > top;
}

// Free places are sought at scattered distances below and above, so that one is found soon however many are taken.
void* find_addresses(size_t size, uintptr_t near) {
    constexpr uint64_t step = 1 << 16, attempts = 200;
    uint64_t seed = __builtin_bswap64(std::chrono::steady_clock::now().time_since_epoch().count());
    for (uint64_t i = 0; near && i < attempts; ++i) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        uint64_t choices = 2 * near_reach - step - std::min<uint64_t>(size, near_reach);
        uint64_t address = (near - near_reach + step + (seed >> 33) % choices) & -step;
        // Below a host that lies low, the address has wrapped.
        if (address < step || address > near + near_reach || blocks_stack(address, size))
            continue;
        void* memory = map_private(address, size, PROT_READ);
        if (uintptr_t(memory) == address)
            return memory;
        if (memory != MAP_FAILED)
            munmap(memory, size);
    }
    return map_private(0, size, PROT_READ);
}

template <typename Word>
bool store_whole(uint8_t* place, std::span<const uint8_t> bytes) {
    if (bytes.size() != sizeof(Word) || uintptr_t(place) % sizeof(Word))
        return false;
    Word word;
    std::memcpy(&word, bytes.data(), sizeof word);
    __atomic_store_n(reinterpret_cast<Word*>(place), word, __ATOMIC_RELEASE);
    return true;
}

} // namespace

void refuse(const std::string& message) {
    throw Failure({{.message = message, .text = "tenon: error: " + message + "\n"}});
}

size_t page_size() { return getauxval(AT_PAGESZ); }

Pages::Mapping::Mapping(void* start, size_t bytes) : data(static_cast<uint8_t*>(start)), size(bytes) {
    check_call(start != MAP_FAILED);
}

Pages::Mapping::~Mapping() {
    if (data)
        munmap(data, size);
}

Pages::Pages(Ends ends, Writing writing, uintptr_t near)
    : ends_(ends), writing_(writing), memory_(find_addresses(ends.all, near), ends.all) {
    check_call(mprotect(data() + ends.constants, ends.all - ends.constants, writable) == 0);
    if (writing == Writing::through_alias)
        map_new_shared_memory();
    else
        check_call(mprotect(data(), ends.code, executable) == 0);
}

// Other threads go on running the code meanwhile: a mapping is replaced at one stroke, by one with the same bytes.
void Pages::map_new_shared_memory() {
    struct File {
        ~File() { close(number); }
        int number;
    } file{memfd_create("tenon-code", MFD_CLOEXEC)};
    check_call(file.number >= 0 && ftruncate(file.number, off_t(ends_.constants)) == 0);
    Mapping alias(mmap(nullptr, ends_.constants, writable, MAP_SHARED, file.number, 0), ends_.constants);
    auto move = [&](size_t start, size_t written, size_t end, int protection) {
        std::memcpy(alias.data + start, data() + start, written - start);
        check_call(start == end || mmap(data() + start, end - start, protection, MAP_SHARED | MAP_FIXED, file.number,
                                        off_t(start)) != MAP_FAILED);
    };
    move(0, code_written_, ends_.code, executable);
    move(ends_.code, constants_written_, ends_.constants, PROT_READ);
    std::swap(alias_.data, alias.data);
    alias_.size = alias.size;
    is_shared_with_fork_ = false;
}

void Pages::replace_pages(size_t offset, std::span<const uint8_t> bytes) {
    size_t page = page_size(), start = offset & -page, size = ((offset + bytes.size() + page - 1) & -page) - start;
    Mapping copy(map_private(0, size, writable), size);
    std::memcpy(copy.data, data() + start, size);
    std::memcpy(copy.data + (offset - start), bytes.data(), bytes.size());
    check_call(mprotect(copy.data, size, offset < ends_.code ? executable : PROT_READ) == 0 &&
               mremap(copy.data, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, data() + start) != MAP_FAILED);
    copy.data = nullptr;
}

void Pages::write(uint8_t* place, std::span<const uint8_t> bytes) {
    if (bytes.empty())
        return;
    size_t offset = place - data();
    bool is_code = offset < ends_.code;
    if (is_shared_with_fork_) [[unlikely]]
        map_new_shared_memory();
    if (writing_ == Writing::by_replacing) [[unlikely]]
        replace_pages(offset, bytes);
    else if (uint8_t* alias = alias_.data + offset;
             !store_whole<uint32_t>(alias, bytes) && !store_whole<uint64_t>(alias, bytes))
        std::memcpy(alias, bytes.data(), bytes.size());
    size_t& written = is_code ? code_written_ : constants_written_;
    written = std::max(written, offset + bytes.size());
    // Nothing on x86, cache instructions on AArch64, and on RISC-V a system call that reaches every core.
    if (is_code)
        __builtin___clear_cache(reinterpret_cast<char*>(place), reinterpret_cast<char*>(place + bytes.size()));
}

// An emulator keeps its translation of code until the address that the code runs at is written or mapped again.
bool Pages::aliases_work() try {
    if (limit_of(RLIMIT_FSIZE) != RLIM_INFINITY) // Shared memory counts as a file, and passing the limit kills.
        return false;
    size_t page = page_size();
    Pages pages({page, page, page}, Writing::through_alias, 0);
    uint8_t* function = pages.data() + page / 2;
    return std::ranges::all_of(std::array{1, 2}, [&](int number) {
        pages.write(function, bytes_of(code_returning(number)));
        return reinterpret_cast<int (*)()>(function)() == number;
    });
} catch (const Failure&) {
    return false;
}

} // namespace tenon::jit
