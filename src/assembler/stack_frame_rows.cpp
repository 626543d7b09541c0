#include "assembler/stack_frame_rows.h"

#include "assembler/dwarf.h"

namespace tenon {
namespace {

// An expression that is a register plus a number, and perhaps a load.
std::optional<FrameValue> read_simple_expression(ByteReader& rules) {
    ByteReader expression(rules.take(rules.uleb()));
    FrameValue value{.base = expression.number(1) - dwarf::op_breg0, .offset = expression.sleb()};
    value.is_loaded = expression.size() != 0;
    bool is_simple = value.base < 32 && (!value.is_loaded || expression.number(1) == dwarf::op_deref);
    return is_simple && !expression.size() && !expression.failed() ? std::optional(value) : std::nullopt;
}

} // namespace

StackFrameRows::StackFrameRows(const FrameRegisters& registers)
    : registers_(registers), row_{.return_address = registers.usual_return()} {}

bool StackFrameRows::run(ByteReader rules) {
    while (rules.size())
        if (!run_one(rules) || rules.failed())
            return false;
    return true;
}

void StackFrameRows::advance(uint64_t offset) {
    if (offset != row_.start && std::exchange(has_changed_, false))
        rows_.push_back(row_);
    row_.start = offset;
}

// As in GNU as, the last place with a rule gets a row even if the rule changes nothing here.
std::vector<StackFrameRow> StackFrameRows::finish() {
    if (has_changed_ || !row_.frame.is_absent())
        rows_.push_back(row_);
    return std::move(rows_);
}

bool StackFrameRows::is_followed(uint64_t reg) const {
    return reg == registers_.stack_pointer || reg == registers_.frame_pointer || reg == registers_.return_address;
}

bool StackFrameRows::keep(uint64_t reg, FrameValue value) {
    if (reg == registers_.frame_pointer)
        row_.frame_pointer = value;
    else if (reg == registers_.return_address)
        row_.return_address = value, row_.is_outermost = false;
    else
        return reg != registers_.stack_pointer || value.base == FrameValue::from_frame;
    return has_changed_ = true;
}

bool StackFrameRows::restore(uint64_t reg) {
    return keep(reg, reg == registers_.return_address ? registers_.usual_return() : FrameValue());
}

bool StackFrameRows::run_one(ByteReader& rules) {
    using namespace dwarf;
    auto factored = [&](bool is_signed) {
        return int64_t((is_signed ? uint64_t(rules.sleb()) : rules.uleb()) * registers_.data_factor);
    };
    auto code = uint8_t(rules.number(1));
    if ((code & 0xc0) == cfa_offset)
        return keep(code & 63, {.offset = factored(false), .is_loaded = true});
    if ((code & 0xc0) == cfa_restore)
        return restore(code & 63);

    switch (code) {
    case cfa_nop: return true;
    case cfa_offset_extended:
    case cfa_offset_extended_sf: {
        uint64_t reg = rules.uleb();
        return keep(reg, {.offset = factored(code == cfa_offset_extended_sf), .is_loaded = true});
    }
    case cfa_val_offset:
    case cfa_val_offset_sf: {
        uint64_t reg = rules.uleb();
        int64_t offset = factored(code == cfa_val_offset_sf);
        return !is_followed(reg) || (reg == registers_.stack_pointer && offset == 0);
    }
    case cfa_restore_extended:
    case cfa_same_value: return restore(rules.uleb());
    case cfa_register: {
        uint64_t reg = rules.uleb();
        return keep(reg, {.base = rules.uleb()});
    }
    case cfa_expression:
    case cfa_val_expression: {
        uint64_t reg = rules.uleb();
        std::optional<FrameValue> place = read_simple_expression(rules);
        return !is_followed(reg) ||
               (code == cfa_expression && place && !place->is_loaded && keep(reg, {place->base, place->offset, true}));
    }
    case cfa_args_size: return rules.uleb() == 0 || row_.frame.base == registers_.frame_pointer;
    case cfa_remember_state: remembered_.push_back(row_); return true;
    case cfa_undefined:
        if (uint64_t reg = rules.uleb(); reg != registers_.return_address)
            return !is_followed(reg);
        row_.is_outermost = true;
        break;
    case cfa_restore_state:
        if (remembered_.empty())
            return false;
        remembered_.back().start = row_.start;
        row_ = remembered_.back();
        remembered_.pop_back();
        break;
    case cfa_window_save:
        if (!registers_.signs_returns)
            return false;
        row_.is_signed = !row_.is_signed;
        break;
    case cfa_def_cfa: row_.frame = {rules.uleb(), int64_t(rules.uleb())}; break;
    case cfa_def_cfa_sf: row_.frame = {rules.uleb(), factored(true)}; break;
    case cfa_def_cfa_register: row_.frame = {rules.uleb(), row_.frame.offset}; break;
    case cfa_def_cfa_offset: row_.frame.offset = int64_t(rules.uleb()); break;
    case cfa_def_cfa_offset_sf: row_.frame.offset = factored(true); break;
    case cfa_def_cfa_expression:
        if (std::optional<FrameValue> frame = read_simple_expression(rules)) {
            row_.frame = *frame;
            break;
        }
        return false;
    default: return false;
    }
    return has_changed_ = true;
}

} // namespace tenon
