// The memory under the code heap: how it is placed, and how it is written without ever being writable where it runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace tenon::jit {

/// Throws a Failure, without the assembler's means of wording one.
[[noreturn, gnu::cold]] void refuse(const std::string& message);

size_t page_size();

/// How far from `near` the pages that are placed near it may lie.
inline constexpr uint64_t near_reach = 1 << 30;

/// One range of addresses: executable pages, then read-only ones, then ordinary ones.
class Pages {
public:
    /// How the first two parts are written.
    enum class Writing : uint8_t {
        /// They are shared memory, which has a writable mapping elsewhere. A write needs no system call.
        through_alias,
        /// They are private memory, and a changed copy of a page is moved over it. That is slow, but a debugger can
        /// set breakpoints only in such memory, perf looks up names only for it, and emulators notice the change.
        by_replacing,
    };

    /// Where each part ends. All are multiples of the page size.
    struct Ends {
        size_t code, constants, all;
    };

    /// `near` may be 0.
    Pages(Ends ends, Writing writing, uintptr_t near);

    uint8_t* data() const { return memory_.data; }
    size_t size() const { return memory_.size; }
    Writing writing() const { return writing_; }

    /// The bytes lie within the code or within the constants. An aligned 4 or 8 of them change at one stroke.
    void write(uint8_t* place, std::span<const uint8_t> bytes);

    /// Another process now has the same shared memory. Neither writes to it again: the next write makes a copy.
    void note_fork() { is_shared_with_fork_ = writing_ == Writing::through_alias; }

    /// Whether code that is changed through an alias takes effect here. Under qemu-user and Valgrind it may not.
    static bool aliases_work();

private:
    struct Mapping {
        Mapping(void* start, size_t bytes);
        Mapping() = default;
        Mapping(const Mapping&) = delete;
        ~Mapping();

        uint8_t* data = nullptr;
        size_t size = 0;
    };

    void map_new_shared_memory();
    void replace_pages(size_t offset, std::span<const uint8_t> bytes);

    Ends ends_;
    Writing writing_;
    bool is_shared_with_fork_ = false;
    Mapping memory_, alias_;
    /// Where what has been written ends, in the code and in the constants.
    size_t code_written_ = 0, constants_written_ = ends_.code;
};

} // namespace tenon::jit
