// The transformations that depend on layout: branches, loops, long calls and padding that can be executed.
#include "arch/targets.h"
#include "arch/xtensa/encoder.h"

namespace tenon::xtensa {
namespace {

// For `Item::state`.
enum ItemFlags : uint16_t {
    may_be_narrow = 1,
    /// A taken branch to the end of a loop leaves the loop, so the one around a jump needs something to land on.
    in_loop = 2,
    outgrew_narrow = 4,
    outgrew_wide = 8,
};

constexpr uint32_t register_s = 0xf00;
constexpr unsigned far_loop_size = 27, loop_guard_size = 6;

uint32_t bits_of(Mnemonic mnemonic) { return form_of(mnemonic).bits; }

constexpr bool tests_zero(uint32_t word) { return (word & 0xbf) == 0x16; }
// `beqz` and `bnez` differ in bit 6, and so do their narrow twins.
constexpr uint32_t narrow_twin(uint32_t word) { return 0x8c | (word & (register_s | 0x40)); }

constexpr uint32_t opposite(uint32_t word) {
    return word ^ ((word & 0xf) == 7 ? 0x8000 : (word & 0xff) == 0x76 ? 0x1000 : 0x40);
}

const isa::Field& reach_of(uint32_t word) { return *relative_field(reinterpret_cast<const uint8_t*>(&word)); }
bool reaches(uint32_t word, int64_t distance) { return reach_of(word).fits(distance); }

uint32_t aimed(uint32_t word, int64_t distance) {
    xtensa::relocation_table(Target::xtensa)[R_XTENSA_SLOT0_OP].field->insert(reinterpret_cast<uint8_t*>(&word),
                                                                              distance);
    return word;
}

// The first instruction of a loop must lie within one aligned word, which a two-byte no-op can always arrange.
constexpr unsigned loop_padding(uint64_t body) { return body & 2 ? 2 : 0; }

} // namespace

void XtensaEncoder::put_transformed_jump(const Instruction& instruction, uint32_t word, const Operand& target) const {
    const auto mnemonic = Mnemonic(instruction.mnemonic);
    if (mnemonic == Mnemonic::j_l)
        return put_long_jump(word, bits_of(Mnemonic::jx) | instruction.operands[1].reg.number << 8, target);
    bool is_call = (word & 0xf) == 5;
    if (is_call && state & long_calls) {
        // The register that gets the return address is free until then.
        uint32_t window = bits(word, 4, 2);
        return put_long_jump(word, bits_of(Mnemonic::callx0) | window << 4 | 4 * window << 8, target);
    }
    if (is_call || mnemonic == Mnemonic::j || mnemonic == Mnemonic::l32r || target.value.modifier)
        return put_relative(word, target.value, target.location);

    Item item{.value = target.value, .location = target.location, .form = uint8_t(Variable::branch), .bits = word};
    if (Isa::needs[form_of(mnemonic).needs] == feature::loops) {
        item.form = uint8_t(Variable::loop);
        *loop_end_ = target.value;
        section().alignment = std::max<uint64_t>(section().alignment, 4);
        return line.item(item);
    }
    if (size_of_word(word) == 2)
        item.bits = wide_zero_test(word);
    if (size_of_word(word) == 2 || (narrows_ && tests_zero(word)))
        item.state |= may_be_narrow;
    if (std::optional<Value> end = *loop_end_;
        end && (!end->plus || !as[end->plus].is_defined() || as[end->plus].flags & Symbol::stale))
        item.state |= in_loop;
    line.item(item);
}

void XtensaEncoder::put_long_jump(uint32_t direct, uint32_t indirect, const Operand& target) const {
    if (line.options().passes) {
        put_literal_load(bits(indirect, 8, 4), target.value, target.location);
        return put(indirect);
    }
    LiteralPools::Reservation word = literals_->reserve(target.location);
    long_jumps_->push_back({target.value, as->position(), word, target.location, direct, indirect});
    line.item({.location = target.location, .form = uint8_t(Variable::long_jump), .bits = long_jumps_->size() - 1});
}

// Literals must exist before layout, so this goes by an estimate of the distance, and keeps half the reach in hand.
void XtensaEncoder::settle_long_jumps() const {
    for (LongJump& jump : *long_jumps_) {
        Value target = as->reduce(jump.target);
        const Symbol& symbol = as[target.plus];
        bool near = symbol.kind == SymbolKind::label && symbol.binding != Binding::weak && !target.minus &&
                    !target.modifier && fits_signed(target.constant, 32) &&
                    symbol.position.stream == jump.position.stream &&
                    reaches(jump.direct, 2 * (int64_t{symbol.position.offset} - jump.position.offset + target.constant +
                                              6 * (int64_t{symbol.position.items} - jump.position.items)));
        if (!near)
            jump.literal = literals_->take(jump.word, jump.target);
    }
}

unsigned XtensaEncoder::relax(Item& item, const Reach& reach, Steadiness& /*steady*/) const {
    switch (Variable(item.form)) {
    case Variable::branch: return branch_size(item, reach);
    case Variable::loop: return loop_size(item, reach);
    case Variable::long_jump: return (*long_jumps_)[item.bits].literal ? 6 : 3;
    case Variable::pool: return literals_->pool_size(item, reach);
    case Variable::reserved_literal: return literals_->reserved_size(item);
    case Variable::padding: break;
    }
    uint64_t size = align_up(reach.address, item.bits) - reach.address, max_skip = item.value.constant;
    if (max_skip && size > max_skip)
        return 0;
    // No instruction is one byte long.
    return size == 1 ? 1 + item.bits : size;
}

// Sizes only grow, which is what makes layout settle.
unsigned XtensaEncoder::branch_size(Item& item, const Reach& reach) const {
    auto word = uint32_t(item.bits);
    bool placed = reach.symbol ? reach.in_section && reach.symbol->binding != Binding::weak : has_origin();
    if (!reach.unknown && !(reach.estimating && placed)) {
        int64_t distance = wrapping_subtract(reach.target, reach.address);
        if (!placed || !reaches(word, distance))
            item.state |= outgrew_wide;
        else if (item.state & may_be_narrow && !reaches(narrow_twin(word), distance))
            item.state |= outgrew_narrow;
    }
    bool narrow = item.state & may_be_narrow;
    if (item.state & outgrew_wide)
        return (narrow ? 5 : 6) + (item.state & in_loop ? 2 : 0);
    return narrow && !(item.state & outgrew_narrow) ? 2 : 3;
}

void XtensaEncoder::emit_branch(const Item& item, const Reach& reach) const {
    auto word = uint32_t(item.bits);
    if (reach.in_section)
        outline_->add_branch_target(reach.target);
    if (item.size <= 3)
        return put_relative(item.size == 2 ? narrow_twin(word) : word, item.value, item.location);
    uint32_t skip = opposite(item.state & may_be_narrow ? narrow_twin(word) : word);
    uint32_t end = reach.address + size_of_word(skip) + 3;
    outline_->add_skipped_jump(end);
    if (describes_code_to_linker() && !section().origin && !(state & distances_are_final))
        put_relative(skip, Value::of(section().symbol, end), item.location);
    else
        put(aimed(skip, size_of_word(skip) + 3));
    put_relative(bits_of(Mnemonic::j), item.value, item.location);
    if (item.state & in_loop)
        put(bits_of(Mnemonic::nop_n));
}

unsigned XtensaEncoder::loop_size(Item& item, const Reach& reach) const {
    bool placed = reach.symbol ? reach.in_section : has_origin();
    uint64_t address = reach.address;
    if (placed && !reach.estimating && !reach.unknown &&
        wrapping_subtract(reach.target, address + loop_padding(address + 3)) > reach_of(item.bits).high)
        item.state |= outgrew_wide;
    bool guarded = (item.bits & ~register_s) != bits_of(Mnemonic::loop);
    unsigned size = item.state & outgrew_wide ? far_loop_size + (guarded ? loop_guard_size : 0) : 3;
    return size + loop_padding(address + size);
}

// A loop whose end is out of reach starts as an empty one, and then has its bounds moved. The count register serves
// for that, and gets its value back from LCOUNT.
void XtensaEncoder::emit_loop(const Item& item, const Reach& reach) const {
    using enum Mnemonic;
    if (item.size % 3)
        put(nop_n, {});
    if (item.size < far_loop_size)
        return put_relative(item.bits, item.value, item.location);
    int64_t count = bits(item.bits, 8, 4), length = wrapping_subtract(reach.target, reach.address + item.size);
    check_range(item.location, "the length of a loop", length, 0, 32639);
    outline_->keep_range(as->current_section(), reach.address, reach.target);
    if (uint32_t kind = item.bits & ~register_s; kind != bits_of(loop)) {
        put(aimed(pack(form_of(kind == bits_of(loopnez) ? bnez : bgei), {count, kind == bits_of(loopgtz)}).word, 6));
        put_relative(bits_of(j), item.value, item.location);
    }
    put(aimed(bits_of(loop) | count << 8, far_loop_size));
    put(rsr, {count, lend.value.constant});
    put(wsr, {count, lbeg.value.constant});
    put(addi, {count, count, sign_extend(length, 8)});
    put(addmi, {count, count, length - sign_extend(length, 8)});
    put(wsr, {count, lend.value.constant});
    put(isync, {});
    put(rsr, {count, lcount.value.constant});
    put(addi, {count, count, 1});
}

void XtensaEncoder::emit_long_jump(const LongJump& jump) const {
    if (!jump.literal)
        return put_relative(jump.direct, jump.target, jump.location);
    put_relative(bits_of(Mnemonic::l32r) | bits(jump.indirect, 8, 4) << 4, *jump.literal, jump.location);
    // This lets a linker go back to a direct call.
    if (jump.direct != bits_of(Mnemonic::j) && describes_code_to_linker() && jump.target.plus && !jump.target.modifier)
        line.fixup(R_XTENSA_ASM_EXPAND, jump.target, 3, jump.location);
    put(jump.indirect);
}

void XtensaEncoder::emit_padding(uint64_t size) const {
    for (; size % 3; size -= 2)
        put(bits_of(Mnemonic::nop_n));
    for (; size; size -= 3)
        put(bits_of(Mnemonic::nop));
}

void XtensaEncoder::emit_item(const Item& item, const Reach& reach) const {
    switch (Variable(item.form)) {
    case Variable::branch: return emit_branch(item, reach);
    case Variable::loop: return emit_loop(item, reach);
    case Variable::long_jump: return emit_long_jump((*long_jumps_)[item.bits]);
    case Variable::pool: return literals_->emit_pool(item);
    case Variable::reserved_literal: return literals_->emit_reserved(item);
    case Variable::padding: return emit_padding(item.size);
    }
}

void XtensaEncoder::pad_code(std::span<uint8_t> padding, uint8_t /*style*/) const {
    std::fill(padding.begin(), padding.end(), 0);
}

// Zeros are an illegal instruction, so they do only where nothing runs into them.
bool XtensaEncoder::align_code(const Alignment& wanted, Location location) const {
    outline_->mark(CodeOutline::Mark::padding, wanted.boundary);
    if (!(state & transforms) || state & unreachable || !section().mode)
        return false;
    line.item(
        {.value = wanted.max_skip, .location = location, .form = uint8_t(Variable::padding), .bits = wanted.boundary});
    return true;
}

// A compiler's labels for debug information, such as `.LFE3`, must not change the code.
void XtensaEncoder::on_label(SymbolId label) const {
    Symbol& symbol = as[label];
    std::string_view name = symbol.name();
    if (name == final_distances_label)
        state |= distances_are_final;
    // The linker may change the width of any instruction, so no distance in code is a plain number.
    symbol.target_flags = leaves_distances_to_linker() && section().flags & SectionFlag::code;
    bool for_debugger = name.size() > 2 && name.starts_with(".L") && name[2] >= 'A' && name[2] <= 'Z';
    if (symbol.flags & Symbol::used || !(for_debugger || name.empty()))
        state &= ~unreachable;
}

void XtensaEncoder::on_change_of_mode(bool is_code) const {
    outline_->mark(is_code ? CodeOutline::Mark::instructions : CodeOutline::Mark::data);
}

void XtensaEncoder::mark_verbatim(bool is_verbatim) const {
    if (is_verbatim == bool(state & in_verbatim_run))
        return;
    state ^= in_verbatim_run;
    outline_->mark(is_verbatim ? CodeOutline::Mark::verbatim : CodeOutline::Mark::transformed);
}

// The bits are about one section. What another was last doing is not known.
void XtensaEncoder::on_leave_section() const {
    state &= ~unreachable;
    mark_verbatim(false);
}

} // namespace tenon::xtensa
