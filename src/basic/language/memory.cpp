#include "basic/language/memory.h"

#include "basic/language/heap.h"

#include <sys/mman.h>
#include <unistd.h>
#include <utility>

namespace tenon::basic {

std::optional<int64_t> Area::first_stored(int64_t address, int64_t size) const {
    for (int64_t at = address; at < std::min(address + size, start + int64_t(stored.size())); ++at)
        if (stored[at - start])
            return at;
    return std::nullopt;
}

bool Area::is_thumb(int64_t address) const {
    auto after = thumb.upper_bound(address);
    return after != thumb.begin() && std::prev(after)->second;
}

void Area::set_thumb(int64_t from, int64_t to, bool is_set) {
    if (thumb.empty() && !is_set)
        return;
    thumb[to] = is_thumb(to);
    thumb.erase(thumb.lower_bound(from), thumb.find(to));
    if (is_thumb(from) != is_set)
        thumb[from] = is_set;
}

Memory::Memory() : page_size(sysconf(_SC_PAGESIZE)) { reset(); }

Memory::~Memory() {
    munmap(base_, address_limit);
    if (descriptor_ >= 0)
        close(descriptor_);
}

// Replaces the whole mapping, with a file's or with zeros.
void Memory::map_all(int descriptor) {
    int flags = (descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) | MAP_NORESERVE | (base_ ? MAP_FIXED : 0);
    void* mapping = mmap(base_, address_limit, PROT_READ | PROT_WRITE, flags, descriptor, 0);
    if (mapping == MAP_FAILED)
        fault(Fault::fatal, "Cannot reserve 2 GiB of addresses: {}", std::strerror(errno));
    base_ = static_cast<uint8_t*>(mapping);
    if (descriptor_ >= 0)
        close(descriptor_);
    descriptor_ = descriptor;
}

int Memory::share() {
    if (descriptor_ >= 0)
        return descriptor_;
    int file = memfd_create("tenon-basic", MFD_CLOEXEC);
    bool copied = ftruncate(file, address_limit) == 0;
    for (const auto& [start, area] : areas_) {
        int64_t size = std::max(area.used, area.used_ahead) - start;
        copied = copied && (size <= 0 || pwrite(file, at(start), size, start) == size);
    }
    if (!copied) {
        std::string reason = std::strerror(errno);
        close(file);
        fault(Fault::machine_code, "Cannot share 2 GiB of addresses with machine code: {}", reason);
    }
    map_all(file);
    return file;
}

void Memory::reset() {
    heap = std::make_shared<Heap>(*this);
    map_all(-1);
    guarded_ = nullptr;
    mirrors_.clear();
    areas_.clear();
    code_pages_.clear();
    changes_.clear();
    next_free_ = default_start;
    allocate_through(default_size - 1);
}

void Memory::begin_run() {
    for (auto& [start, area] : areas_)
        area.used_ahead = std::exchange(area.used, start);
}

Area& Memory::add(int64_t start, int64_t end) {
    note_pages(start, end);
    return *(recent_ = &(areas_[start] = {start, end, start}));
}

// Where the first thing after `address` starts.
int64_t Memory::next_obstacle(int64_t address) const {
    auto next = areas_.upper_bound(address);
    int64_t obstacle = next == areas_.end() ? address_limit : next->first;
    return address < runner_end ? std::min(obstacle, runner_start) : obstacle;
}

// A spare byte keeps the end of one area from being the start of the next, so that a cursor there is in no doubt.
int64_t Memory::first_room(int64_t start, int64_t size) const {
    for (;;) {
        if (size >= address_limit - start)
            fault(Fault::no_room_for_dim, "No room for this DIM: all areas lie below 2 GiB");
        auto after = areas_.lower_bound(round_up(start + size + 1));
        if (after != areas_.begin() && std::prev(after)->second.end >= start)
            start = round_up(std::prev(after)->second.end + 1);
        else if (start < runner_end && start + size >= runner_start)
            start = runner_end;
        else
            return start;
    }
}

Area& Memory::allocate_near(int64_t address) {
    constexpr int64_t lowest_usable = 0x10000;
    int64_t size = page_size - 1;
    address = std::clamp(address, lowest_usable, address_limit - default_size - 2 * page_size);
    // An area that grows is left some room to do so.
    const Area* here = find(address);
    int64_t above = first_room(page_of(address) + (here && !here->grows ? 0 : default_size), size);
    for (int64_t below = page_of(address) - page_size; below >= lowest_usable && address - below < above - address;
         below -= page_size)
        if (auto after = areas_.lower_bound(below + page_size);
            (after == areas_.begin() || std::prev(after)->second.end < below) &&
            (below < runner_start || below >= runner_end))
            return add(below, below + size);
    return add(above, above + size);
}

int64_t Memory::allocate_through(int64_t last) {
    if (last < -1)
        fault(Fault::bad_dim, "Bad DIM: the size is negative");
    int64_t size = std::min(last, address_limit) + 1, start = first_room(next_free_, size);
    if (size > 0)
        next_free_ = round_up(add(start, start + size).end + 1);
    return start;
}

Area* Memory::find(int64_t address) {
    auto after = areas_.upper_bound(address);
    return after != areas_.begin() && address < std::prev(after)->second.end ? &std::prev(after)->second : nullptr;
}

Area& Memory::area_for_block(int64_t address) {
    if (address < 0 || address >= address_limit || (address >= runner_start && address < runner_end))
        throw BasicError{Fault::address, fmt::format("There can be no area at &{:X}", uint64_t(address)),
                         fmt::format("areas lie below 2 GiB, and not from &{:X} to &{:X}; OPT 4 assembles for any P%, "
                                     "and stores at O%",
                                     runner_start, runner_end - 1)};
    // The rest of a DIM's last page is past its end, not a place for another area.
    if (auto after = areas_.upper_bound(address); after != areas_.begin()) {
        Area& before = std::prev(after)->second;
        if (address < (before.grows ? before.end : round_up(before.end + 1)))
            return before;
    }
    Area& area = add(address, address);
    area.grows = true;
    extend(area, address);
    return area;
}

void Memory::extend(Area& area, int64_t end) {
    if (area.grows && end >= area.end && end <= next_obstacle(area.start)) {
        int64_t new_end = std::min(round_up(end + 1), next_obstacle(area.start));
        note_pages(area.end, new_end);
        area.end = new_end;
    }
    if (end > area.end)
        throw BasicError{Fault::assembler_limit,
                         fmt::format("This runs past the end of the area at &{:X}, which has {} bytes", area.start,
                                     area.end - area.start),
                         area.grows ? "another area follows it"
                                    : "the last DIM moves the cursor to its own area; make that larger, or set P%"};
}

Area& Memory::select(int64_t address, int64_t size) {
    Area* area = find(address);
    if (!area)
        fault(Fault::address, "Address &{:X} is outside every area", uint64_t(address));
    if (!area->holds(address, size))
        fault(Fault::address, "The {} bytes at &{:X} run past the end of their area", size, address);
    if (area->mirror)
        refresh(*area, address, address + size);
    else
        recent_ = area;
    return *area;
}

void Memory::note_store(Area& area, int64_t address, int64_t size) {
    if (area.has_code)
        note_change(address, size);
    if (area.mirror)
        write_back(area, address, address + size);
    if (!area.is_guarded)
        return;
    size_t from = address - area.start, to = from + size;
    if (area.stored.size() < to)
        area.stored.resize(std::min<size_t>(2 * to, area.end - area.start));
    for (; from < to; ++from)
        area.stored[from] = true;
}

void Memory::guard(int64_t address, bool has_been_used) {
    if (guarded_) {
        guarded_->is_guarded = false;
        guarded_->notices_stores = guarded_->has_code || guarded_->mirror;
        guarded_->stored = {};
    }
    if (!(guarded_ = find(address)))
        return;
    guarded_->is_guarded = guarded_->notices_stores = true;
    for (; has_been_used && address < guarded_->used; ++address)
        if (*at(address))
            note_store(*guarded_, address, 1);
}

void Memory::lay_down(int64_t address, std::span<const uint8_t> bytes) {
    int64_t size = int64_t(bytes.size());
    Area& area = select(address, size);
    area.used = std::max(area.used, address + size);
    note_change(address, size);
    std::copy(bytes.begin(), bytes.end(), at(address));
}

std::string_view Memory::string_at(int64_t address, char terminator) {
    Area& area = recent_->holds(address, 1) ? *recent_ : select(address, 1);
    if (area.mirror)
        refresh(area, address, area.end);
    std::string_view rest(reinterpret_cast<const char*>(at(address)), area.end - address);
    size_t size = rest.find(terminator);
    if (size == rest.npos)
        fault(Fault::address, "No {} ends the string at &{:X} within its area", terminator ? "carriage return" : "zero",
              address);
    check_string_size(size);
    return rest.substr(0, size);
}

Area& Memory::add_mirror(size_t count, Mirror mirror) {
    Area* ordinary = recent_;
    Area& area = *find(allocate_through(int64_t(count * mirror.stride) - 1));
    recent_ = ordinary;
    area.used = area.end;
    area.notices_stores = true;
    area.mirror = std::make_shared<Mirror>(std::move(mirror));
    return *mirrors_.emplace_back(&area);
}

void Memory::refresh(Area& area, int64_t from, int64_t to) {
    const Mirror& mirror = *area.mirror;
    for (from -= (from - area.start) % mirror.stride; from < to; from += mirror.stride)
        store_sized(at(from), mirror.get((from - area.start) / mirror.stride), mirror.stride);
}

// Only what has changed goes back, since an element may have more bits than it shows.
void Memory::write_back(Area& area, int64_t from, int64_t to) {
    const Mirror& mirror = *area.mirror;
    for (from -= (from - area.start) % mirror.stride; from < to; from += mirror.stride) {
        size_t index = (from - area.start) / mirror.stride;
        uint64_t bits = load_sized(at(from), mirror.stride);
        if (bits != (mirror.get(index) & low_mask(8 * mirror.stride)))
            mirror.set(index, bits);
    }
}

// By index, since showing a string's address may add a mirror.
void Memory::refresh_mirrors() {
    for (size_t i = 0; i < mirrors_.size(); ++i)
        refresh(*mirrors_[i], mirrors_[i]->start, mirrors_[i]->end);
}

void Memory::write_back_mirrors() {
    for (size_t i = 0, count = mirrors_.size(); i < count; ++i)
        write_back(*mirrors_[i], mirrors_[i]->start, mirrors_[i]->end);
}

void Memory::note_pages(int64_t start, int64_t end) {
    for (auto& [target, ranges] : changes_) {
        int64_t& known_end = ranges[page_of(start)];
        known_end = std::max(known_end, round_up(end));
    }
}

void Memory::note_change(int64_t address, int64_t size) {
    auto page = code_pages_.lower_bound(page_of(address));
    if (page != code_pages_.end() && *page < address + size)
        note_pages(address, address + size);
}

void Memory::mark_code(Area& area, int64_t address, int64_t size) {
    area.has_code = area.notices_stores = true;
    for (int64_t page = page_of(address); page < address + size; page += page_size)
        code_pages_.insert(page);
    note_pages(address, address + size);
}

std::vector<PageRun> Memory::page_runs(int64_t start, int64_t end) const {
    std::vector<PageRun> runs;
    auto code = code_pages_.lower_bound(page_of(start));
    for (start = page_of(start), end = round_up(end); start < end; start = runs.back().end) {
        PageRun run{start, start, code != code_pages_.end() && *code == start};
        for (; code != code_pages_.end() && *code == run.end && run.end < end; ++code)
            run.end += page_size;
        if (!run.is_code)
            run.end = code == code_pages_.end() ? end : std::min(end, *code);
        runs.push_back(run);
    }
    return runs;
}

std::vector<PageRun> Memory::take_changes(Target target) {
    std::vector<PageRun> runs;
    std::map<int64_t, int64_t>& ranges = changes_[target];
    for (auto range = ranges.begin(); range != ranges.end();) {
        auto [start, end] = *range;
        for (; range != ranges.end() && range->first <= end; ++range)
            end = std::max(end, range->second);
        for (PageRun run : page_runs(start, end))
            runs.push_back(run);
    }
    ranges.clear();
    return runs;
}

void Memory::forget_mappings(Target target) {
    std::map<int64_t, int64_t>& ranges = changes_[target];
    for (const auto& [start, area] : areas_)
        ranges[page_of(start)] = round_up(area.end);
}

} // namespace tenon::basic
