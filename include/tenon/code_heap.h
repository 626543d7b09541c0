// The code heap: executable memory for finished machine code, on x86-64, AArch64 and RISC-V 64 hosts.
//
// Many functions share a page, and no address is ever both writable and executable. Any thread may add, patch or free
// code while others run the rest. After `fork`, each process has a heap of its own.
// A program that uses only this header links nothing of the assembler. What fails throws a Failure.
// See docs/jit.md.
#pragma once

#include "tenon/diagnostic.h"

#include <span>
#include <utility>

namespace tenon {

namespace jit {
class Chunk;
}

struct JitCodeOptions {
    /// A power of two, up to the size of a page. Code is always aligned to at least 16.
    size_t alignment = 16;
    /// The code is placed within a gigabyte of this address, if there is room.
    const void* near = nullptr;
    /// Lets a debugger set breakpoints in it, and perf look up its name. Each write then makes system calls.
    bool observable = false;
};

/// A piece of the code heap, which is freed with this object. No thread may still be running it then.
class JitCode {
public:
    JitCode() = default;
    /// Copies in code that can run at any address.
    explicit JitCode(std::span<const uint8_t> bytes, const JitCodeOptions& options = {});
    /// Room for code that has to know its address. Fill it with `write`.
    static JitCode reserve(size_t size, const JitCodeOptions& options = {});

    JitCode(JitCode&& other) noexcept { swap(other); }
    JitCode& operator=(JitCode&& other) noexcept {
        JitCode(std::move(other)).swap(*this);
        return *this;
    }
    ~JitCode() {
        if (chunk_)
            release();
    }

    /// Copies bytes in, ready to run. No thread may be running those that they replace.
    void write(std::span<const uint8_t> bytes, size_t offset = 0);
    /// Gives back the room after the first `size` bytes.
    void shrink(size_t size);

    /// Where the code runs. It can be read there, but not written.
    const uint8_t* data() const { return data_; }
    size_t size() const { return size_; }

    /// As in `function<int(int)>()`.
    template <typename Signature>
    Signature* function(size_t offset = 0) const {
        return reinterpret_cast<Signature*>(data_ + offset);
    }

private:
    void release() noexcept;
    void swap(JitCode& other) noexcept {
        std::swap(chunk_, other.chunk_);
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
    }

    jit::Chunk* chunk_ = nullptr;
    uint8_t* data_ = nullptr;
    size_t size_ = 0;
};

// These change a JitCode, or a JitModule's code or constants, while other threads run it. Each thread sees the old
// version or the new one, and never a mixture. What cannot be changed at one stroke is refused.

/// Sends the call or jump at `site` to any address. On x86-64 it has a 32-bit distance, which lies within an aligned
/// 8 bytes. On AArch64 it is `b` or `bl`, and on RISC-V a `jal` that is aligned to 4.
void patch_branch(const void* site, const void* destination);

/// Replaces bytes that lie within an aligned 8.
void patch_bytes(const void* place, std::span<const uint8_t> bytes);

template <typename Value>
requires(std::is_trivially_copyable_v<Value> && sizeof(Value) <= 8) void patch_constant(const void* place,
                                                                                        Value value) {
    patch_bytes(place, {reinterpret_cast<const uint8_t*>(&value), sizeof value});
}

/// Other threads see a patch soon, and for certain once this has returned. It interrupts each that is running.
void publish_patches();

} // namespace tenon
