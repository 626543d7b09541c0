// Unwind frames for the code that the linker makes, so that a profiler or a signal handler can unwind from inside a
// PLT.
#pragma once

#include "link/model.h"
#include "support/byte_buffer.h"

namespace tenon::linker {

/// One CIE and its FDEs. They follow the last object's frames.
class OwnFrames {
public:
    /// Where an FDE is among these bytes, and what it describes.
    struct Entry {
        const InputSection* code;
        uint32_t offset;
    };

    /// `rules` are the CIE's instructions, which hold at the start of each section.
    OwnFrames(unsigned word_size, uint8_t return_column, std::span<const uint8_t> rules);

    /// An empty section gets no FDE.
    void describe(const InputSection& code, std::span<const uint8_t> rules);

    uint64_t size() const { return bytes_.size(); }
    std::span<const Entry> entries() const { return entries_; }
    void write(const Link& link, uint64_t address, uint8_t* out) const;

private:
    void end_record(uint32_t start, std::span<const uint8_t> rules);

    ByteBuffer bytes_;
    std::vector<Entry> entries_;
};

} // namespace tenon::linker
