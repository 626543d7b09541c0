// ELF's compressed sections.
#pragma once

#include "object/elf/writer.h"

namespace tenon {

/// The section's bytes in the file, with their header. Empty if that is no smaller than `plain`.
std::vector<uint8_t> compress_section(std::span<const uint8_t> plain, uint64_t alignment, DebugCompression compression,
                                      unsigned word_size);

/// What a `.debug_` section is called after `zlib_gnu`.
inline std::string old_compressed_name(std::string_view name) { return ".z" + std::string(name.substr(1)); }

/// `method` is the header's `ch_type`. Says whether `packed` gave exactly the bytes of `plain`.
bool expand_section(uint32_t method, std::span<const uint8_t> packed, std::span<uint8_t> plain);

} // namespace tenon
