// The memory that BASIC and machine code share. From the first call on, it is one sparse file in which an address
// is an offset. The interpreter maps all of it somewhere, writable and never executable; a runner maps the areas at
// their addresses.
#pragma once

#include "basic/language/value.h"
#include "tenon/target.h"

#include <functional>
#include <map>
#include <set>

namespace tenon::basic {

inline constexpr int64_t address_limit = int64_t{1} << 31;
/// What a runner keeps for its own code and stack. It is below 1 GiB, where Xtensa's user space ends.
inline constexpr int64_t runner_start = 0x3e000000, runner_end = 0x3f000000;

class Heap;

/// What an area stands for, if it only shows variables at an address.
struct Mirror {
    /// Of an element, in bytes.
    unsigned stride = 1;
    std::function<uint64_t(size_t index)> get = {};
    std::function<void(size_t index, uint64_t bits)> set = {};
};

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
    /// Some of that calls the C library.
    bool has_imports = false;
    /// The last DIM left the cursor here, so `stored` notes the bytes that BASIC stores.
    bool is_guarded = false;
    std::vector<bool> stored = {};
    std::shared_ptr<Mirror> mirror = {};
    /// It has code, is guarded or is a mirror.
    bool notices_stores = false;

    bool holds(int64_t address, int64_t size) const { return address >= start && address <= end - size; }
    /// The first of these bytes that BASIC has stored.
    std::optional<int64_t> first_stored(int64_t address, int64_t size) const;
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
    /// Most of a page, as close to the address as there is one free.
    Area& allocate_near(int64_t address);
    /// Makes this the area whose stores are noted. What is not zero by now counts as stored.
    void guard(int64_t address, bool has_been_used);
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
    template <typename T>
    T read(int64_t address) {
        return load<T>(readable(address, sizeof(T)));
    }
    /// A store by BASIC, which `edit` makes at the pointer that it is given.
    template <typename Edit>
    void change(int64_t address, int64_t size, Edit edit) {
        Area& area = recent_->holds(address, size) ? *recent_ : select(address, size);
        area.used = std::max(area.used, address + size);
        bool is_noticed = area.notices_stores;
        edit(base_ + address);
        if (is_noticed) [[unlikely]]
            note_store(area, address, size);
    }
    template <typename T>
    void write(int64_t address, T value) {
        change(address, sizeof value, [value](uint8_t* to) { store(to, value); });
    }
    /// A store by a block.
    void lay_down(int64_t address, std::span<const uint8_t> bytes);
    std::string_view string_at(int64_t address, char terminator);

    /// A new area that shows `count` elements.
    Area& add_mirror(size_t count, Mirror mirror);
    /// Before and after machine code runs.
    void refresh_mirrors();
    void write_back_mirrors();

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
    /// `reset` makes another.
    std::shared_ptr<Heap> heap;

private:
    int64_t page_of(int64_t address) const { return address & -page_size; }
    int64_t round_up(int64_t address) const { return page_of(address + page_size - 1); }
    void map_all(int descriptor);
    Area& add(int64_t start, int64_t end);
    int64_t first_room(int64_t start, int64_t size) const;
    int64_t next_obstacle(int64_t address) const;
    Area& select(int64_t address, int64_t size);
    void note_store(Area& area, int64_t address, int64_t size);
    void refresh(Area& area, int64_t from, int64_t to);
    void write_back(Area& area, int64_t from, int64_t to);
    void note_change(int64_t address, int64_t size);
    void note_pages(int64_t start, int64_t end);

    int descriptor_ = -1;
    uint8_t* base_ = nullptr;
    std::map<int64_t, Area> areas_;
    /// Never a mirror, so that each use of one goes the long way.
    Area* recent_ = nullptr;
    Area* guarded_ = nullptr;
    std::vector<Area*> mirrors_;
    int64_t next_free_ = 0;
    std::set<int64_t> code_pages_;
    /// For each target that has had a runner: the start and end of the pages that it must map again.
    std::map<Target, std::map<int64_t, int64_t>> changes_;
};

} // namespace tenon::basic
