// `format ELF executable`: fasm lays the segments out itself, one after another in the file and with no section table.
#pragma once

#include "dialect/fasm/output.h"

namespace tenon::fasm {

class Executable {
public:
    struct Header {
        Target target;
        bool is_dynamic = false;
        uint8_t abi = 0;
        /// The address of the file's first byte.
        Number base;
    };

    /// The headers come first, so the number of segments has to be guessed.
    Executable(Assembler& assembler, Output& output, const Header& header, size_t expected_segments);

    void open_segment(uint32_t type, uint32_t flags);
    /// Writes the headers if the guess was right. Gives the number of segments.
    size_t finish();

    uint64_t entry;

private:
    struct Place {
        uint64_t offset = 0, address = 0;
    };
    struct Segment : Place {
        uint32_t type = 0, flags = 0;
        uint64_t file_size = 0, memory_size = 0;
    };

    Place close_segment();
    void go_to(uint64_t address);
    void write_headers();

    Assembler& as_;
    Output& output_;
    const Header header_;
    const size_t expected_segments_;
    std::vector<Segment> segments_;
    /// The start of what the loader needs in memory and no loaded segment covers yet. The next one will.
    std::optional<Place> unloaded_;
    uint64_t headers_size_;
    /// Whether the only segment is the one that a source without `segment` gets.
    bool is_implicit_ = true;
};

} // namespace tenon::fasm
