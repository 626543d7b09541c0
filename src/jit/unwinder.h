// Tells the process's unwinder of loaded functions, in whichever way leaves its other exceptions quick.
//
// libgcc from version 13 keeps registered tables in a tree, and LLVM's libunwind looks at them only for addresses
// outside every file. Both are simply given each module's own records.
//
// An older libgcc walks a list of all tables for each frame of each exception, and a table cannot safely be swapped
// for a larger one while other threads throw. So it is given one table for a whole chunk of the heap, once: a sorted
// row of empty slots, which modules fill and clear in place. A slot has a fixed size, so a function's rules go into a
// CIE of its own, whose rules the unwinder runs first.
#pragma once

#include "jit/frames.h"
#include "jit/heap/heap.h"

namespace tenon::jit {

/// Adds to a request what its functions will need. Gives the size of the spare constants that are to be registered.
size_t prepare_for_frames(Request& request, std::span<const Frame> frames);

/// The functions are known to the unwinder for as long as this object lives.
class UnwindRegistration {
public:
    /// `tables` are relocated, lie in the room, and are followed by a zero word. Throws an Error.
    UnwindRegistration(const Room& room, std::span<const std::span<const uint8_t>> tables, uint8_t* spare_constants);
    UnwindRegistration(const UnwindRegistration&) = delete;
    ~UnwindRegistration();

private:
    const Room& room_;
    std::vector<const uint8_t*> registered_;
    bool uses_slots_ = false;
};

} // namespace tenon::jit
