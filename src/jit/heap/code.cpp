#include "tenon/code_heap.h"

#include "jit/heap/heap.h"

namespace tenon {
namespace {

// Even code of no bytes has an address of its own.
size_t room_for(size_t size) { return std::max<size_t>(size, 1); }

jit::Room allocate_code(jit::LockedHeap& heap, size_t size, const JitCodeOptions& options) {
    return heap.allocate({{room_for(size)}, {options.alignment, 1, 1}, uintptr_t(options.near), options.observable});
}

} // namespace

// Delegating makes the destructor run if the write fails.
JitCode::JitCode(std::span<const uint8_t> bytes, const JitCodeOptions& options) : JitCode() {
    jit::LockedHeap heap;
    jit::Room room = allocate_code(heap, bytes.size(), options);
    chunk_ = room.chunk, data_ = room.starts[jit::code_zone], size_ = bytes.size();
    chunk_->pages.write(data_, bytes);
}

JitCode JitCode::reserve(size_t size, const JitCodeOptions& options) {
    JitCode code;
    jit::LockedHeap heap;
    jit::Room room = allocate_code(heap, size, options);
    code.chunk_ = room.chunk, code.data_ = room.starts[jit::code_zone], code.size_ = size;
    return code;
}

void JitCode::write(std::span<const uint8_t> bytes, size_t offset) {
    if (offset > size_ || bytes.size() > size_ - offset)
        jit::refuse(std::to_string(bytes.size()) + " bytes at offset " + std::to_string(offset) +
                    " do not fit in code of " + std::to_string(size_));
    if (jit::LockedHeap heap; chunk_)
        chunk_->pages.write(data_ + offset, bytes);
}

void JitCode::shrink(size_t size) {
    if (size > size_)
        jit::refuse("code of " + std::to_string(size_) + " bytes cannot shrink to " + std::to_string(size));
    if (jit::LockedHeap heap; chunk_)
        chunk_->shrink_code(data_, room_for(size_), room_for(size));
    size_ = size;
}

void JitCode::release() noexcept { jit::LockedHeap().release({chunk_, {data_}, {room_for(size_)}}); }

} // namespace tenon
