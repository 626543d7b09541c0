// The way out for the forms that a CodeBuffer does not encode by itself.
#pragma once

#include "assembler/assembler.h"

namespace tenon::emit {

/// An assembler that holds one instruction at a time.
class LoneEncoder {
    Diagnostics diagnostics_;

public:
    explicit LoneEncoder(Target target);
    /// This thread's.
    static LoneEncoder& of(Target target);

    /// The bytes are good until the next call. Throws an Error, also for what would be a warning in a source.
    std::span<const uint8_t> encode(const Instruction& instruction);

    Assembler as;

private:
    Assembler::Checkpoint empty_;
    /// It may have a literal waiting, which cannot be taken back.
    bool is_spoilt_ = false;
};

} // namespace tenon::emit
