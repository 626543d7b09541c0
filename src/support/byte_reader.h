#pragma once

#include "support/bits.h"

#include <span>
#include <string_view>

namespace tenon {

/// Reads a table that may be corrupt. Past the end it gives zeros, and remembers that it failed.
class ByteReader {
public:
    explicit ByteReader(std::span<const uint8_t> bytes) : rest_(bytes) {}

    bool at_end() const { return rest_.empty(); }
    bool failed() const { return failed_; }
    size_t size() const { return rest_.size(); }

    std::span<const uint8_t> take(uint64_t count) {
        if (count > rest_.size()) {
            failed_ = true;
            return rest_ = {};
        }
        std::span<const uint8_t> taken = rest_.first(count);
        rest_ = rest_.subspan(count);
        return taken;
    }
    uint64_t number(unsigned size) {
        std::span<const uint8_t> bytes = take(size);
        return bytes.size() > 8 ? 0 : load_sized(bytes.data(), bytes.size());
    }
    uint64_t uleb() { return leb(false); }
    int64_t sleb() { return int64_t(leb(true)); }
    std::string_view string() {
        std::string_view text(reinterpret_cast<const char*>(rest_.data()), rest_.size());
        text = text.substr(0, text.find('\0'));
        take(text.size() + 1);
        return text;
    }

private:
    uint64_t leb(bool is_signed) {
        uint64_t value = 0;
        for (unsigned shift = 0;; shift += 7) {
            uint64_t byte = number(1);
            value |= shift < 64 ? (byte & 0x7f) << shift : 0;
            if (!(byte & 0x80))
                return is_signed && shift < 57 ? sign_extend(value, shift + 7) : value;
        }
    }

    std::span<const uint8_t> rest_;
    bool failed_ = false;
};

} // namespace tenon
