// Runs a function's DWARF unwind rules, to get the rows that `.sframe` lists outright: at each place, where the frame
// is, and where the caller's frame pointer and return address are.
#pragma once

#include "support/byte_reader.h"

#include <vector>

namespace tenon {

/// How to get a value: add `offset` to a base, and perhaps load from there.
struct FrameValue {
    static constexpr uint64_t from_frame = UINT64_MAX;

    /// A DWARF register, or the frame's address.
    uint64_t base = from_frame;
    int64_t offset = 0;
    bool is_loaded = false;

    bool operator==(const FrameValue&) const = default;
    /// There is no rule, so the register still has its value.
    bool is_absent() const { return *this == FrameValue(); }
    bool is_in_frame() const { return base == from_frame && is_loaded; }
};

struct StackFrameRow {
    uint64_t start = 0;
    FrameValue frame, return_address, frame_pointer;
    bool is_outermost = false, is_signed = false;
};

struct FrameRegisters {
    uint64_t stack_pointer, frame_pointer, return_address;
    int data_factor;
    /// Where a call leaves the return address, from the frame's address. 0 for a register.
    int return_offset;
    bool signs_returns;

    FrameValue usual_return() const { return {.offset = return_offset, .is_loaded = return_offset != 0}; }
};

class StackFrameRows {
public:
    explicit StackFrameRows(const FrameRegisters& registers);

    /// False if a rule says what no row can.
    bool run(ByteReader rules);
    /// The rules that follow hold from this offset in the function.
    void advance(uint64_t offset);
    std::vector<StackFrameRow> finish();

private:
    bool run_one(ByteReader& rules);
    bool keep(uint64_t reg, FrameValue value);
    bool restore(uint64_t reg);
    bool is_followed(uint64_t reg) const;

    FrameRegisters registers_;
    StackFrameRow row_;
    bool has_changed_ = false;
    std::vector<StackFrameRow> rows_, remembered_;
};

} // namespace tenon
