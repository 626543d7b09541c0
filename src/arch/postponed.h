// Instructions whose form depends on a number that only layout can give. Each is kept whole, and a fixup brings it
// back to be encoded. Its number is in that fixup's flags, and what does not fit there is in the bytes that wait for
// it.
#pragma once

#include "assembler/core.h"

namespace tenon {

/// `Context` is what the target must remember of its settings at the instruction.
template <typename Context>
class PostponedInstructions {
public:
    struct Entry {
        Instruction instruction;
        Context context;
    };

    explicit PostponedInstructions(Recorder line) : line_(line) {}

    /// Lays down `size` bytes with a fixup of this type and value.
    void add(const Entry& entry, unsigned size, uint16_t type, Value awaited = {}) const {
        size_t number = entries_->size();
        entries_->push_back(entry);
        line_.put(number >> 16, size);
        line_.fixup(type, awaited, size, entry.instruction.location, uint16_t(number));
    }

    /// The instruction that the fixup is for, with its operands reduced.
    Entry recall(const Fixup& fixup, unsigned size) const {
        size_t number = load_sized(as_->place_of(fixup), size) << 16 | fixup.flags;
        if (number >= entries_->size())
            fail(fixup.location, "this instruction was overwritten before its operands were known");
        Entry entry = (*entries_)[number];
        for (Operand& operand : std::span(entry.instruction.operands, entry.instruction.operand_count))
            operand.value = as_->reduce(operand.value);
        return entry;
    }

private:
    const Recorder line_;
    const Unrecorded<AssemblerCore&> as_{line_};
    Unrecorded<std::vector<Entry>> entries_{line_};
};

} // namespace tenon
