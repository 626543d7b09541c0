// Branches and alignment. A branch takes 2 or 4 bytes, or becomes the opposite branch around a jump.
#include "target/riscv/encoder.h"

namespace tenon::riscv {
namespace {

constexpr uint8_t unconditional = 1;

constexpr uint32_t jal_opcode = 0x6f, nop_word = 0x13, compressed_nop = 0x1;

// The 32-bit twin of `c.j`, `c.jal`, `c.beqz` or `c.bnez`, or 0 for something else that `.insn` made.
constexpr uint32_t widened(uint32_t word) {
    uint32_t rs1 = (8 + bits(word, 7, 3)) * at_rs1;
    switch (word & 0xe003) {
    case 0xa001: return jal_opcode;
    case 0x2001: return jal_opcode | at_rd;
    case 0xc001: return 0x0063 | rs1;
    case 0xe001: return 0x1063 | rs1;
    default: return 0;
    }
}

// The opposite branch, over itself and the jump that follows.
constexpr uint32_t skip_of(uint32_t word) {
    return size_of_word(word) == 2 ? (word ^ 0x2000) | 3 << 3 : (word ^ 0x1000) | 4 << 8;
}

unsigned branch_size(const Item& item, int64_t distance) {
    bool compressed = size_of_word(item.bits) == 2;
    if (item.form & unconditional)
        return compressed && fits_signed(distance, 12) ? 2 : 4;
    if (compressed && fits_signed(distance, 9))
        return 2;
    return fits_signed(distance, 13) ? 4 : compressed ? 6 : 8;
}

} // namespace

void RiscvEncoder::put_branch(uint32_t word, bool is_jump, const Operand& target) {
    bool compressed = size_of_word(word) == 2;
    if (compressed ? !widened(word) : is_jump) {
        put(word);
        return as.fixup(!compressed ? R_RISCV_JAL
                        : is_jump   ? R_RISCV_RVC_JUMP
                                    : R_RISCV_RVC_BRANCH,
                        target.value, size_of_word(word), target.location);
    }
    as.item({.value = target.value, .location = target.location, .form = uint8_t(is_jump), .bits = word});
}

// A forward branch may fit only because it is short itself, so the size that it starts from decides where it settles.
// GNU as starts as if the target were at the start of the section.
unsigned RiscvEncoder::relax(Item& item, const Reach& reach) {
    bool placed = reach.symbol ? reach.in_section && reach.symbol->binding != STB_WEAK : has_origin();
    if (reach.unknown || (reach.estimating && placed && reach.ahead))
        return branch_size(item, linker_relaxes_ && !has_origin() ? -reach.address : 0);
    if (!placed)
        return item.form & unconditional ? 4 : 8;
    return branch_size(item, wrapping_subtract(reach.target, reach.address));
}

void RiscvEncoder::emit_item(const Item& item, const Reach& /*reach*/) {
    auto word = uint32_t(item.bits);
    if (size_of_word(word) == 2 && item.size % 4 == 0)
        word = widened(word);
    bool is_jump = item.form & unconditional;
    if (item.size > 4) {
        put(skip_of(word));
        word = jal_opcode;
        is_jump = true;
    }
    constexpr uint16_t types[2][2] = {{R_RISCV_BRANCH, R_RISCV_JAL}, {R_RISCV_RVC_BRANCH, R_RISCV_RVC_JUMP}};
    put(word);
    as.fixup(types[item.size == 2][is_jump], item.value, size_of_word(word), item.location);
}

void RiscvEncoder::pad_code(std::span<uint8_t> padding, uint8_t style) {
    std::fill(padding.begin(), padding.end(), 0);
    if (style == pad_with_zeros)
        return;
    size_t at = padding.size() % 2;
    if (padding.size() & 2) {
        store<uint16_t>(&padding[at], compressed_nop);
        at += 2;
    }
    for (; at < padding.size(); at += 4)
        store(&padding[at], nop_word);
}

// Lays down the most padding that could be needed. The linker removes what is not.
bool RiscvEncoder::align_code(uint64_t alignment, Location location) {
    if (!linker_relaxes_ || has_origin())
        return false;
    uint64_t step = declared_ & rvc ? 2 : 4;
    if (alignment > step && !options_.relax)
        return false;
    // The linker counts on the padding to start where an instruction could, which data may have spoilt.
    if (!as.section_at(as.current_section()).mode && as.position().offset)
        as.align({std::min(alignment, step), 0}, location);
    if (alignment <= step)
        return true;
    size_t size = alignment - step;
    as.begin_instruction();
    pad_code({as.code().extend(size), size}, pad_with_nops);
    as.fixup(R_RISCV_ALIGN, int64_t(size), size, location);
    return true;
}

} // namespace tenon::riscv
