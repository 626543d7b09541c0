#pragma once

#include "tenon/object.h"

#include <deque>
#include <span>
#include <vector>

#include "support/byte_buffer.h"

namespace tenon {

/// `zlib_gnu` is the older form, which a section's name tells instead of a flag.
enum class DebugCompression : uint8_t { none, zlib, zlib_gnu, zstd };

/// An Object as a relocatable ELF file. The pieces point into the Object, so that nothing large is copied.
class ElfImage {
public:
    explicit ElfImage(const Object& object, DebugCompression compression = DebugCompression::none);

    std::span<const std::span<const uint8_t>> pieces() const { return pieces_; }
    std::vector<uint8_t> bytes() const;

private:
    std::deque<ByteBuffer> tables_;
    std::vector<std::span<const uint8_t>> pieces_;
};

void write_elf_file(const std::string& path, const Object& object,
                    DebugCompression compression = DebugCompression::none);

} // namespace tenon
