// `.eh_frame` is a list of records: one FDE for each function, and CIEs with what FDEs share. The linker drops the FDEs
// of functions that are gone and all but the first of equal CIEs, and indexes the rest by address.
#pragma once

#include "link/context.h"
#include "link/layout/own_frames.h"

namespace tenon::linker {

class UnwindFrames final : public Contents {
public:
    struct Record {
        static constexpr uint32_t dropped = UINT32_MAX;

        uint32_t offset, size;
        uint32_t first_relocation, end_relocation;
        /// The index of its CIE, or its own if it is one.
        uint32_t cie;
        uint32_t new_offset = dropped;
        /// For an FDE, the code that it describes. For a CIE, the section that has the copy which is kept.
        const InputSection* section = nullptr;
        /// For a CIE, the index of that copy among its section's records.
        uint32_t kept_index = 0;
        uint32_t new_size = 0;
    };

    UnwindFrames(const Link& link, InputSection& section);
    static UnwindFrames& of(const InputSection& section) { return static_cast<UnwindFrames&>(*section.contents); }

    bool is_cie(const Record& record) const { return &records[record.cie] == &record; }
    /// Without the instructions at its end that do nothing. `address_size` is that of an FDE's first address.
    uint32_t unpadded_size(const InputSection& section, const Record& record, unsigned address_size) const;
    /// Writes the records that are kept, but applies no relocation.
    void copy_records(const InputSection& section, uint8_t* out) const;
    uint64_t address_at(const InputSection& section, uint64_t offset) const override;
    void write(Link& link, const InputSection& section, uint8_t* out) const override;

    std::vector<Record> records;
    bool had_terminator = false, gets_terminator = false;
    /// They lie between the records and the terminator.
    std::unique_ptr<OwnFrames> own;
    uint64_t own_offset(const InputSection& section) const { return section.size - 4 * gets_terminator - own->size(); }
};

/// Calls `visit(first, last)` for each range of a section's relocations that is not in a dropped record.
template <typename Visit>
void for_each_kept_range(const InputSection& section, const Visit& visit) {
    if (section.role != InputSection::Role::unwind_frames)
        return visit(0, section.relocations().size());
    for (const UnwindFrames::Record& record : UnwindFrames::of(section).records)
        if (record.new_offset != record.dropped)
            visit(record.first_relocation, record.end_relocation);
}

/// Safe on any thread.
void read_unwind_frames(const Link& link, InputSection& section);
/// Also sizes `.eh_frame_hdr`.
void trim_unwind_frames(Link& link);
/// Runs once the PLT has its size. An output whose objects have no frames gets none.
void add_own_frames(Link& link, OwnFrames frames);

} // namespace tenon::linker
