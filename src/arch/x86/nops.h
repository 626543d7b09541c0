// The bytes of padding and of jumps, for the assembler and for code buffers.
#pragma once

#include "tenon/detail/x86_bytes.h"

#include <algorithm>
#include <array>
#include <span>

namespace tenon::x86 {

/// The `CodeMode::padding_style`s.
enum Padding : uint8_t { lea16_padding, lea32_padding, long_nop_padding };

inline constexpr uint8_t short_jmp = 0xeb, near_jmp = 0xe9;

/// One byte for `jmp`, and two for a conditional jump.
constexpr uint16_t long_jump_opcode(uint8_t short_opcode) {
    return short_opcode == short_jmp ? near_jmp : 0x0f | (short_opcode + 0x10) << 8;
}

/// Code that does nothing, by size from one byte up.
struct Nops {
    std::array<std::string_view, 11> by_size;
    unsigned longest;
    /// Padding that needs more of the longest than this is jumped over.
    size_t most_in_a_row;
};

using std::string_view_literals::operator""sv;

// In the order of Padding.
// clang-format off
inline constexpr Nops nops[] = {
    {{"\x90", "\x66\x90", "\x8d\x74\0"sv, "\x8d\xb4\0\0"sv}, 4, 2},
    {{"\x90", "\x66\x90", "\x8d\x76\0"sv, "\x8d\x74\x26\0"sv, "\x8d\x74\x26\0\x90"sv, "\x8d\xb6\0\0\0\0"sv,
      "\x8d\xb4\x26\0\0\0\0"sv}, 7, 2},
    {{"\x90", "\x66\x90", "\x0f\x1f\0"sv, "\x0f\x1f\x40\0"sv, "\x0f\x1f\x44\0\0"sv, "\x66\x0f\x1f\x44\0\0"sv,
      "\x0f\x1f\x80\0\0\0\0"sv, "\x0f\x1f\x84\0\0\0\0\0"sv, "\x66\x0f\x1f\x84\0\0\0\0\0"sv,
      "\x66\x2e\x0f\x1f\x84\0\0\0\0\0"sv, "\x66\x66\x2e\x0f\x1f\x84\0\0\0\0\0"sv}, 11, 7},
};
// clang-format on

// Gives how many bytes the jump to the end of `padding` takes.
inline size_t put_jump_over(std::span<uint8_t> padding, bool in_16_bit_mode) {
    if (padding.size() - 2 <= INT8_MAX) {
        padding[0] = short_jmp;
        padding[1] = padding.size() - 2;
        return 2;
    }
    uint8_t* out = put_if(padding.data(), in_16_bit_mode, 0x66);
    size_t size = 5 + in_16_bit_mode;
    *out = near_jmp;
    store<uint32_t>(out + 1, padding.size() - size);
    return size;
}

inline void put_nops(std::span<uint8_t> padding, uint8_t style, size_t longest) {
    const Nops& table = nops[style];
    if (padding.size() / table.longest > table.most_in_a_row)
        padding = padding.subspan(put_jump_over(padding, style == lea16_padding));
    while (!padding.empty()) {
        std::string_view nop = table.by_size[std::min(padding.size(), longest) - 1];
        std::memcpy(padding.data(), nop.data(), nop.size());
        padding = padding.subspan(nop.size());
    }
}

/// As 64-bit code is padded.
inline void put_long_nops(std::span<uint8_t> padding) {
    put_nops(padding, long_nop_padding, nops[long_nop_padding].longest);
}

} // namespace tenon::x86
