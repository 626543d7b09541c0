// The memory that BASIC and machine code share. From the first call on, it is one sparse file in which an address
// is an offset. The interpreter maps all of it somewhere, writable and never executable; a runner maps the areas at
// their addresses.
#pragma once

#include "basic/value.h"
#include "tenon/target.h"

#include <map>
#include <set>

namespace tenon::basic {

inline constexpr int64_t address_limit = int64_t{1} << 31;
/// What a runner keeps for its own code and stack. It is below 1 GiB, where Xtensa's user space ends.
inline constexpr int64_t runner_start = 0x3e000000, runner_end = 0x3f000000;

struct Area {
    int64_t start = 0, end = 0;
    /// The end of what was assembled or stored.
    int64_t used = 0;
    /// The same for what was assembled ahead of the run.
    int64_t used_ahead = 0;
    /// Opened by a block rather than by DIM, so it has no set size.
    bool grows = false;
    /// Of its code, once it has any.
    std::optional<Target> target = {};
    /// TARGET chose it, so it holds whichever brackets a block has.
    bool target_is_named = false;
    /// The target's own directives, such as THUMB, by address. They hold for the blocks after them.
    std::multimap<int64_t, std::string> directives = {};
    /// The addresses at which ARM code changes to Thumb, or back.
    std::map<int64_t, bool> thumb = {};
    /// P% less O%, for code that was assembled to run elsewhere.
    int64_t displacement = 0;
    /// Of the label `entry`.
    std::optional<int64_t> entry = {};
    /// Whether any of its instructions jumps through a register, or is a system call.
    bool may_return = false, may_exit = false;
    bool has_code = false;

    bool holds(int64_t address, int64_t size) const { return address >= start && address <= end - size; }
    bool is_thumb(int64_t address) const;
    void set_thumb(int64_t from, int64_t to, bool is_set);
};

/// Pages in a row that machine code may use in the same way.
struct PageRun {
    int64_t start, end;
    bool is_code;
};

class Memory {
public:
    Memory();
    Memory(const Memory&) = delete;
    ~Memory();

    /// Leaves only an empty default area.
    void reset();
    /// Moves what each area has used so far to its `used_ahead`.
    void begin_run();
    /// DIM: bytes 0 to `last`. With -1 it gives the next free address and reserves nothing.
    int64_t allocate_through(int64_t last);
    /// The area in which a block at `address` goes, which may be a new one.
    Area& area_for_block(int64_t address);
    /// Checks that the area has room up to `end`, or makes it.
    void extend(Area& area, int64_t end);
    /// Null outside every area.
    Area* find(int64_t address);

    const uint8_t* readable(int64_t address, int64_t size) {
        if (!recent_->holds(address, size)) [[unlikely]]
            select(address, size);
        return base_ + address;
    }
    uint8_t* writable(int64_t address, int64_t size) {
        readable(address, size);
        recent_->used = std::max(recent_->used, address + size);
        if (recent_->has_code) [[unlikely]]
            note_change(address, size);
        return base_ + address;
    }
    /// Up to a carriage return.
    std::string_view string_at(int64_t address);

    void mark_code(Area& area, int64_t address, int64_t size);
    bool is_code(int64_t address) const { return code_pages_.contains(page_of(address)); }
    /// The pages between two addresses, whether or not areas fill them.
    std::vector<PageRun> page_runs(int64_t start, int64_t end) const;

    // For runners.
    /// Moves the memory into its file, if it is not there yet, and gives the descriptor.
    int share();
    uint8_t* at(int64_t address) { return base_ + address; }
    /// The pages that were added or whose code changed since the last call for this target.
    std::vector<PageRun> take_changes(Target target);
    /// Makes every area a change, for a runner that has just started.
    void forget_mappings(Target target);

    static constexpr int64_t default_start = 0x1000000, default_size = 0x40000;
    const int64_t page_size;

private:
    int64_t page_of(int64_t address) const { return address & -page_size; }
    int64_t round_up(int64_t address) const { return page_of(address + page_size - 1); }
    void map_all(int descriptor);
    Area& add(int64_t start, int64_t end);
    int64_t next_obstacle(int64_t address) const;
    void select(int64_t address, int64_t size);
    void note_change(int64_t address, int64_t size);
    void note_pages(int64_t start, int64_t end);

    int descriptor_ = -1;
    uint8_t* base_ = nullptr;
    std::map<int64_t, Area> areas_;
    Area* recent_ = nullptr;
    int64_t next_free_ = 0;
    std::set<int64_t> code_pages_;
    /// For each target that has had a runner: the start and end of the pages that it must map again.
    std::map<Target, std::map<int64_t, int64_t>> changes_;
};

} // namespace tenon::basic
