// Tells those outside the process of loaded code.
#pragma once

#include "jit/loader.h"

namespace tenon::jit {

/// Shows gdb an ELF file of the image for as long as it lives.
class GdbRegistration {
public:
    GdbRegistration(const Object& object, const Image& image);
    GdbRegistration(const GdbRegistration&) = delete;
    ~GdbRegistration();

    /// A link in the list that gdb reads.
    struct Entry {
        Entry* next = nullptr;
        Entry* previous = nullptr;
        const uint8_t* file = nullptr;
        uint64_t size = 0;
    };

private:
    std::vector<uint8_t> file_;
    Entry entry_;
};

void announce_to_perf(const Object& object, const Image& image);

} // namespace tenon::jit
