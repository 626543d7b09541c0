#pragma once

#include "support/bits.h"

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

namespace tenon {

/// Bytes that grow at the end. There is always room for `slack` more, so a short write needs no check before it.
class ByteBuffer {
public:
    static constexpr size_t slack = 32;

    ByteBuffer() { grow(0); }
    ByteBuffer(ByteBuffer&& other) noexcept { swap(other); }
    ByteBuffer& operator=(ByteBuffer&& other) noexcept {
        swap(other);
        return *this;
    }
    ~ByteBuffer() { ::operator delete(begin_); }

    uint8_t* data() { return begin_; }
    const uint8_t* data() const { return begin_; }
    size_t size() const { return end_ - begin_; }
    std::span<const uint8_t> span() const { return {begin_, end_}; }

    /// Where the next byte goes. Write up to `slack` bytes there, then `commit` the new end.
    uint8_t* tail() { return end_; }
    void commit(uint8_t* end) {
        end_ = end;
        if (end > limit_) [[unlikely]]
            grow(0);
    }

    /// Appends the low `size` bytes of `value`.
    void put(uint64_t value, unsigned size) {
        uint8_t* at = end_;
        store(at, value);
        commit(at + size);
    }
    void put(std::span<const uint8_t> bytes) {
        if (!bytes.empty())
            std::memcpy(extend(bytes.size()), bytes.data(), bytes.size());
    }
    void put(std::string_view text) { put({reinterpret_cast<const uint8_t*>(text.data()), text.size()}); }
    /// Appends `text` and a zero byte.
    void put_string(std::string_view text) {
        put(text);
        put(0, 1);
    }
    void put_uleb(uint64_t value) {
        uint8_t* at = end_;
        for (; value >= 0x80; value >>= 7)
            *at++ = static_cast<uint8_t>(value | 0x80);
        *at++ = static_cast<uint8_t>(value);
        commit(at);
    }
    void put_sleb(int64_t value) {
        uint8_t* at = end_;
        for (; !fits_signed(value, 7); value >>= 7)
            *at++ = static_cast<uint8_t>(value | 0x80);
        *at++ = value & 0x7f;
        commit(at);
    }
    void fill(size_t count, uint8_t byte) { std::memset(extend(count), byte, count); }

    /// Appends `count` bytes for the caller to fill.
    uint8_t* extend(size_t count) {
        reserve(count);
        return std::exchange(end_, end_ + count);
    }
    /// Makes room for `count` more bytes.
    void reserve(size_t count) {
        if (count > static_cast<size_t>(limit_ - end_)) [[unlikely]]
            grow(count);
    }
    void truncate(size_t size) { end_ = begin_ + size; }

private:
    void grow(size_t extra);
    void swap(ByteBuffer& other) {
        std::swap(begin_, other.begin_);
        std::swap(end_, other.end_);
        std::swap(limit_, other.limit_);
    }

    uint8_t* begin_ = nullptr;
    uint8_t* end_ = nullptr;
    uint8_t* limit_ = nullptr; ///< `slack` bytes before the end of the allocation.
};

constexpr unsigned uleb_size(uint64_t value) { return (std::bit_width(value | 1) + 6) / 7; }
constexpr unsigned sleb_size(int64_t value) { return std::bit_width(uint64_t(value < 0 ? ~value : value)) / 7 + 1; }

} // namespace tenon
