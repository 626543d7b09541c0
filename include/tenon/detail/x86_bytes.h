// The pieces of an instruction, and their bytes. The assembler's Writer and the inline encoders share them.
#pragma once

#include "tenon/detail/x86_layout.h"
#include "tenon/instruction.h"

namespace tenon::x86 {

/// A field whose value is not known yet.
struct Hole {
    enum Kind : uint8_t {
        number,
        signed_number, ///< The processor widens it.
        relative,      ///< From the end of the instruction.
        branch,
        marker, ///< No bytes, only a relocation at the instruction's start.
    };

    const Operand* operand;
    const uint8_t* place;
    uint8_t size;
    Kind kind;
};

struct Holes {
    unsigned count = 0;
    /// The bytes of a REX or REX2 prefix.
    uint8_t rex_size;
    Hole items[3];

    void add(const Operand& operand, const uint8_t* place, unsigned size, Hole::Kind kind) {
        items[count++] = {&operand, place, uint8_t(size), kind};
    }
};

/// The bits of a REX prefix, and above them the fifth bits of register numbers, which only EVEX has.
enum Extension : unsigned { rex_b = 1, rex_x = 2, rex_r = 4, rex_w = 8, high_reg = 0x100, high_index = 0x200 };

/// A ModRM byte without its middle field, and any SIB byte and displacement.
struct ModRM {
    uint64_t bytes = 0;
    unsigned size = 0;
    unsigned extension = 0;
    /// The size of a displacement that is still to be filled in.
    unsigned open = 0;
};

inline ModRM register_modrm(unsigned number) { return {0xc0u | (number & 7), 1, number >> 3}; }

inline void add_displacement(ModRM& modrm, const Value& value, unsigned size) {
    if (value.is_constant())
        modrm.bytes |= uint64_t(uint32_t(value.constant)) << 8 * modrm.size;
    else
        modrm.open = size;
    modrm.size += size;
}

/// `[base + index * scale]` with 32- or 64-bit registers.
inline ModRM based_modrm(unsigned base, bool indexed, unsigned index, unsigned scale_shift) {
    if (indexed)
        return {4 | (scale_shift << 6 | (index & 7) << 3 | (base & 7)) << 8, 2, base >> 3 | (index >> 2 & rex_x)};
    return (base & 7) == 4 ? ModRM{0x2404, 2, base >> 3} : ModRM{base & 7, 1, base >> 3};
}

/// In as few bytes as hold it. EVEX counts a one-byte displacement in units of `1 << shift`.
inline void add_shortest_displacement(ModRM& modrm, const Value& value, bool required, unsigned shift,
                                      unsigned widest) {
    if (value.is_constant()) [[likely]] {
        int64_t units = value.constant >> shift;
        if (value.constant == 0 && !required)
            return;
        if (fits_signed(units, 8) && units * (1 << shift) == value.constant) {
            modrm.bytes |= 0x40 | uint64_t(uint8_t(units)) << 8 * modrm.size++;
            return;
        }
    }
    modrm.bytes |= 0x80;
    add_displacement(modrm, value, widest);
}

inline uint8_t* put_if(uint8_t* out, bool wanted, uint8_t byte) {
    *out = byte;
    return out + wanted;
}

/// For a legacy encoding that has one.
inline uint8_t mandatory_prefix(const Form& form) { return uint8_t(0xf2f36600 >> 8 * form.prefix); }

inline uint8_t* put_vex(uint8_t* out, const Form& form, unsigned extension, unsigned vvvv, bool three_bytes) {
    unsigned last = (~vvvv & 15) << 3 | unsigned{form.length} << 2 | form.prefix;
    if (form.map == 1 && !(extension & (rex_w | rex_x | rex_b)) && !three_bytes) {
        store(out, uint16_t(0xc5 | ((~extension & rex_r) << 5 | last) << 8));
        return out + 2;
    }
    unsigned middle = (~extension & 7) << 5 | form.map;
    store<uint32_t>(out, (form.encoding == Encoding::xop ? 0x8f : 0xc4) | middle << 8 |
                             ((extension & rex_w) << 4 | last) << 16);
    return out + 3;
}

/// `control` has the last byte's zeroing, length, broadcast and mask.
inline uint8_t* put_evex(uint8_t* out, const Form& form, unsigned extension, unsigned vvvv, unsigned control) {
    unsigned first = (~extension & 7) << 5 | (extension & high_reg ? 0 : 0x10) | form.map;
    unsigned second = (extension & rex_w) << 4 | (~vvvv & 15) << 3 | 4 | form.prefix;
    unsigned third = control | (vvvv & 16 || extension & high_index ? 0 : 8);
    store<uint32_t>(out, 0x62 | first << 8 | second << 16 | third << 24);
    return out + 4;
}

inline unsigned reg_extension(unsigned number) { return (number >> 1 & rex_r) | (number & 16) << 4; }

inline uint8_t* put_immediate(uint8_t* out, const Form& form, const Operand& operand, unsigned size, bool relative,
                              Holes& holes) {
    if (operand.value.is_constant() && !relative) [[likely]] {
        store(out, operand.value.constant);
    } else {
        store<uint64_t>(out, 0);
        holes.add(operand, out, size,
                  relative                              ? Hole::branch
                  : form.flags & Form::signed_immediate ? Hole::signed_number
                                                        : Hole::number);
    }
    return out + size;
}

/// Room for the longest instruction that prefixes can make, and for the eight-byte store at its end.
inline constexpr size_t instruction_room = 32;

} // namespace tenon::x86
