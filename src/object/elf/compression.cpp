#include "object/elf/compression.h"

#include <elf.h>
#include <zlib.h>
#include <zstd.h>

namespace tenon {
namespace {

constexpr uint32_t zstd_method = 2;

} // namespace

std::vector<uint8_t> compress_section(std::span<const uint8_t> plain, uint64_t alignment, DebugCompression compression,
                                      unsigned word_size) {
    bool is_zlib = compression != DebugCompression::zstd, is_old_form = compression == DebugCompression::zlib_gnu;
    size_t word = is_old_form ? 4 : word_size, header = 3 * word;
    std::vector<uint8_t> packed(header + plain.size());
    if (is_old_form) {
        std::memcpy(packed.data(), "ZLIB", 4);
        store<uint64_t>(&packed[4], __builtin_bswap64(plain.size()));
    } else {
        store<uint32_t>(packed.data(), is_zlib ? ELFCOMPRESS_ZLIB : zstd_method);
        store_sized(&packed[word], plain.size(), word);
        store_sized(&packed[2 * word], alignment, word);
    }
    uint8_t* out = packed.data() + header;
    uLongf size = plain.size();
    bool fits = is_zlib
                    ? compress2(out, &size, plain.data(), plain.size(), Z_BEST_SPEED) == Z_OK
                    : !ZSTD_isError(size = ZSTD_compress(out, size, plain.data(), plain.size(), ZSTD_CLEVEL_DEFAULT));
    packed.resize(fits && header + size < plain.size() ? header + size : 0);
    return packed;
}

bool expand_section(uint32_t method, std::span<const uint8_t> packed, std::span<uint8_t> plain) {
    uLongf size = plain.size();
    if (method == ELFCOMPRESS_ZLIB)
        return uncompress(plain.data(), &size, packed.data(), packed.size()) == Z_OK && size == plain.size();
    return method == zstd_method && ZSTD_decompress(plain.data(), size, packed.data(), packed.size()) == size;
}

} // namespace tenon
