// Branches and alignment. A branch takes 2 or 4 bytes, or becomes the opposite branch around a jump.
#include "arch/riscv/encoder.h"

namespace tenon::riscv {
namespace {

constexpr uint8_t unconditional = 1;
// Following GNU as for longer would make layout quadratic, as its own is.
constexpr unsigned sweeps_followed_closely = 16;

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

void RiscvEncoder::put_branch(uint32_t word, bool is_jump, const Operand& target) const {
    bool compressed = size_of_word(word) == 2;
    if (compressed ? !widened(word) : is_jump) {
        put(word);
        uint16_t type = !compressed ? R_RISCV_JAL : is_jump ? R_RISCV_RVC_JUMP : R_RISCV_RVC_BRANCH;
        line.fixup(type, target.value, size_of_word(word), target.location);
    } else {
        line.item({.value = target.value, .location = target.location, .form = uint8_t(is_jump), .bits = word});
    }
    end_run(false);
}

void RiscvEncoder::on_label(SymbolId label) const {
    const Section& section = as->section_at(as->current_section());
    if (!(section.flags & SectionFlag::code))
        return;
    Symbol& symbol = as[label];
    symbol.target_flags = 1 + runs_->shortenings % 255;
    // Only the target of an earlier branch needs this. Reserved space ends a run too.
    if (!(symbol.flags & Symbol::used) || !section.mode || symbol.position.stream != runs_->start.stream)
        return;
    if (label >= runs_->offsets.size())
        runs_->offsets.resize(2 * size_t{label});
    runs_->offsets[label] = std::min<uint32_t>(symbol.position.offset - runs_->start.offset, UINT16_MAX);
}

// Works out a difference of labels in code, if the linker cannot change it.
Value RiscvEncoder::settled(Value value) const {
    Value reduced = as->reduce(value);
    if (reduced.plus || reduced.minus)
        return value;
    // The flags tell counts apart only where fewer than 255 such places fit between the labels.
    const Symbol &to = as[value.plus], &from = as[value.minus];
    int64_t distance = wrapping_subtract(reduced.constant, value.constant);
    bool open = to.target_flags && from.target_flags &&
                (to.target_flags != from.target_flags || distance >= 255 * 2 || distance <= -255 * 2);
    return open && runs_->shortenings ? value : reduced;
}

// A forward branch may fit only because it is short itself, so the way that layout takes decides where it settles.
// This is the way of GNU as: it starts as if the target's run were at the start of the section, and it does not see
// that a target ahead has moved. Where code shrinks, that only takes more sweeps to the same end, unless there is
// padding.
unsigned RiscvEncoder::relax(Item& item, const Reach& reach, Steadiness& /*steady*/) const {
    bool placed = reach.symbol ? reach.in_section && reach.symbol->binding != Binding::weak : has_origin();
    if (reach.unknown)
        return branch_size(item, linker_relaxes_ && !has_origin() ? wrapping_subtract(0, reach.address) : 0);
    if (!placed)
        return item.form & unconditional ? 4 : 8;
    int64_t target = reach.target;
    if (reach.ahead && reach.estimating)
        target = item.value.plus < runs_->offsets.size() ? runs_->offsets[item.value.plus] : 0;
    else if (reach.ahead && (reach.stretch > 0 || (runs_->pads_here && item.state++ < sweeps_followed_closely)))
        target = wrapping_subtract(target, reach.stretch);
    return branch_size(item, wrapping_subtract(target, reach.address));
}

void RiscvEncoder::emit_item(const Item& item, const Reach& /*reach*/) const {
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
    line.fixup(types[item.size == 2][is_jump], item.value, size_of_word(word), item.location);
}

void RiscvEncoder::pad_code(std::span<uint8_t> padding, uint8_t style) const {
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
bool RiscvEncoder::align_code(const Alignment& wanted, Location location) const {
    if (!linker_relaxes_ || has_origin() || as->section_at(as->current_section()).type == SectionKind::zeros)
        return false;
    uint64_t alignment = wanted.boundary;
    // Compressed code from before `.option norvc` may have ended half way through a word.
    bool may_be_halfway =
        alignment == 4 && follows_compressed_code_ && as->section_at(as->current_section()).has_instructions;
    uint64_t step = declared_.has_any(feature::zca) || may_be_halfway ? 2 : 4;
    if (alignment > step && !options_.relax) {
        runs_->pads_here = true;
        end_run(false);
        return false;
    }
    // The linker counts on the padding to start where an instruction could, which data may have spoilt.
    if (!as->section_at(as->current_section()).mode && as->position().offset)
        as->align({std::min(alignment, step), 0}, location);
    if (alignment <= step)
        return true;
    size_t size = alignment - step;
    as->begin_code_padding();
    as->check_room(size, location);
    pad_code({as->code().extend(size), size}, pad_with_nops);
    line.fixup(R_RISCV_ALIGN, int64_t(size), size, location);
    end_run(true);
    return true;
}

} // namespace tenon::riscv
