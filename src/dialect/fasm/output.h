// Where a pass's bytes go. An area is a run of bytes: a flat file, a section or a virtual block. An addressing space
// gives addresses to a part of one.
//
// Reserved space is only counted until something follows it, since at the end of a file or segment it is left out.
// So a structure's layout in a virtual block, or a large buffer, costs no memory and no call to the assembler.
#pragma once

#include "assembler/assembler.h"
#include "dialect/fasm/number.h"

namespace tenon::fasm {

class Output {
public:
    /// A byte of some area.
    struct Place {
        uint32_t area = 0;
        uint64_t offset = 0;
    };
    /// A virtual block that the source asked to have written, to a file with this extension.
    struct SideFile {
        std::string extension;
        std::vector<uint8_t> bytes;
    };

    /// Addresses that are relative to `image` are fixed within the file.
    Output(Assembler& assembler, SymbolId image) : as_(assembler), image_(image) {}

    /// Goes on in an empty section, whose first address is `base`.
    void open_section(SectionId section, const Number& base);
    /// Ends a section of an object. One that only reserves space becomes SectionKind::zeros.
    void close_section();
    /// Ends a file or a segment without the reserved space at its end.
    void drop_reserved();
    /// Starts a new addressing space.
    void org(const Number& base);

    void open_virtual(const Number& base, std::string extension, Location opener);
    void reopen_virtual(uint32_t space, Location opener);
    void close_virtual();
    bool is_virtual() const { return !outer_.empty(); }
    /// Of the innermost virtual block.
    Location opener() const { return outer_.back().opener; }
    /// The number by which the current space can be found for the rest of the pass.
    uint32_t name_space();
    std::vector<SideFile> side_files();

    const Number& base() const { return space_.base; }
    Number here() const {
        Number address = space_.base;
        address.value += size() - space_.start;
        return address;
    }
    /// Of the current area, with reserved space.
    uint64_t size() const { return ready_ ? area().stored.size() + as_.offset() : size_of(space_.area); }
    /// Of the file so far, with or without the reserved space at its end.
    uint64_t file_size(bool with_reserved) const;

    /// Comes before bytes are given to the assembler.
    void prepare() {
        if (!ready_) [[unlikely]]
            make_ready();
    }
    /// Brings the assembler to the current place for a label. False if that would store space which may be left out.
    bool reach_here();
    void reserve(uint64_t count, uint8_t fill);

    /// Empty if `size` bytes at this address do not lie in the space, which is the current one if `space` is 0.
    std::optional<Place> find(uint32_t space, const Number& address, unsigned size) const;
    std::optional<Place> find_in_file(Wide offset, unsigned size) const;
    uint64_t load(Place place, unsigned size);
    void store(Place place, uint64_t value, unsigned size);

private:
    struct Run {
        uint64_t count;
        uint8_t fill;
    };
    struct Area {
        /// 0 for a virtual block. Its bytes are `stored`, and while it is current also the scratch section's.
        SectionId section = 0;
        std::vector<uint8_t> stored;
        /// Reserved space that has not been laid down.
        std::vector<Run> pending;
        uint64_t pending_size = 0;
        /// Where the reserved space at the end starts.
        std::optional<uint64_t> reserved_from;
        std::string extension;
        bool named = false;
    };
    struct Space {
        Number base;
        uint32_t area = 0;
        /// Its number, if it has a name.
        uint32_t number = 0;
        uint64_t start = 0;
        /// Set once another space has followed it in its area.
        std::optional<uint64_t> end;
    };
    struct Outer {
        Space space;
        Location opener;
    };

    Area& area() { return areas_[space_.area]; }
    const Area& area() const { return areas_[space_.area]; }
    std::span<const uint8_t> assembled(uint32_t area) const;
    uint64_t size_of(uint32_t area) const;
    void select();
    void make_ready();
    void lay_pending(uint32_t area, uint64_t up_to);
    void leave_area();
    void count_stored(uint64_t size);

    Assembler& as_;
    SymbolId image_;
    std::vector<Area> areas_;
    Space space_;
    std::vector<Space> named_{1};
    /// The spaces that virtual blocks have interrupted.
    std::vector<Outer> outer_;
    SectionId scratch_ = 0;
    uint64_t stored_size_ = 0;
    /// The assembler is at the current place, and no reserved space comes before it.
    bool ready_ = false;
};

} // namespace tenon::fasm
