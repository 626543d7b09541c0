#pragma once

#include "link/site.h"

#include <array>

namespace tenon::x86 {

constexpr uint8_t mov_load = 0x8b, add_load = 0x03, sub_load = 0x2b, lea = 0x8d;
constexpr uint8_t direct_call = 0xe8, direct_jump = 0xe9;

/// An instruction that ends with the offset of a GOT entry. Where the linker knows what the entry would hold, it writes
/// another of the same length that does without it.
class GotInstruction {
public:
    /// `length` bytes of it lie before the site, as the relocation's type tells.
    GotInstruction(const linker::Site& site, unsigned length);

    uint8_t modrm() const { return code_[modrm_at]; }
    bool is(uint8_t opcode) const { return prefix_ != Prefix::unknown && !is_escaped_ && code_[opcode_at] == opcode; }
    bool is_addition() const;
    bool is_branch() const;
    /// Whether it works on 64 bits, to which an immediate is sign-extended.
    bool is_wide() const;
    bool has_immediate_form() const;

    void write_with(uint8_t opcode);
    void write_immediate();
    /// `add slot, %reg` becomes `lea value(%reg), %reg` where it can, as in GNU ld.
    void write_addition();
    /// Gives how far the field moves.
    int write_direct_branch() const;

private:
    enum class Prefix : uint8_t { unknown, none, rex, rex2, evex };
    // Places in `code_`. A REX prefix, or the second byte of REX2, is at `rex_at`.
    enum : uint8_t { evex_at, evex_p0_at, evex_p1_at, rex_at, opcode_at, modrm_at, longest };
    static constexpr uint8_t evex_p2_at = rex_at;

    uint8_t reg() const { return bits(modrm(), 3, 3); }
    bool is_push() const;
    bool is_multiplication() const;
    bool is_arithmetic() const;
    bool has_new_destination() const;
    void read_shared_load();
    void move_register_to_rm(bool stays_in_reg);
    void move_destination_to_reg();
    void write() const;

    const linker::Site& site_;
    std::array<uint8_t, longest> code_ = {};
    unsigned length_;
    Prefix prefix_ = Prefix::unknown;
    /// REX2 stands for the escape byte 0x0f.
    bool is_escaped_ = false;
};

} // namespace tenon::x86
