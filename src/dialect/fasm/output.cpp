#include "dialect/fasm/output.h"

#include "dialect/fasm/open_fields.h"

#include <algorithm>

namespace tenon::fasm {

// The part of an area that the assembler holds.
std::span<const uint8_t> Output::assembled(uint32_t id) const {
    SectionId section = areas_[id].section ? areas_[id].section : id == space_.area ? scratch_ : 0;
    return section ? as_.contents(section) : std::span<const uint8_t>();
}

uint64_t Output::size_of(uint32_t id) const {
    return areas_[id].stored.size() + assembled(id).size() + areas_[id].pending_size;
}

uint64_t Output::file_size(bool with_reserved) const {
    uint32_t file = is_virtual() ? outer_.front().space.area : space_.area;
    return with_reserved ? size_of(file) : areas_[file].reserved_from.value_or(size_of(file));
}

void Output::open_section(SectionId section, const Number& base) {
    space_ = {base, static_cast<uint32_t>(areas_.size())};
    areas_.emplace_back().section = section;
    ready_ = false;
    select();
}

void Output::close_section() {
    select();
    drop_filled_fields(as_, area().section);
    if (area().reserved_from != 0u)
        return make_ready();
    uint64_t size = this->size();
    as_.truncate(0);
    as_.section_at(area().section).type = SectionKind::zeros;
    as_.switch_to(area().section);
    as_.fill(static_cast<int64_t>(size), 1, 0, nullptr);
}

void Output::drop_reserved() {
    select();
    Area& current = area();
    if (current.reserved_from)
        as_.truncate(*current.reserved_from);
    current.reserved_from.reset();
    current.pending.clear();
    current.pending_size = 0;
    ready_ = false;
}

void Output::org(const Number& base) {
    if (space_.number)
        named_[space_.number].end = size();
    space_ = {base, space_.area, 0, size()};
    ready_ = false;
}

// ---- Virtual blocks

void Output::count_stored(uint64_t size) {
    if (uint64_t limit = as_.options.limits.section_size; (stored_size_ += size) > limit)
        exceed_limit(as_.statement(), "the size of the virtual blocks", "section-size", limit);
}

// The scratch section is shared, so a virtual block takes its bytes with it.
void Output::leave_area() {
    if (std::span<const uint8_t> bytes = assembled(space_.area); !area().section && !bytes.empty()) {
        count_stored(bytes.size());
        area().stored.insert(area().stored.end(), bytes.begin(), bytes.end());
        show_open_fields(as_, scratch_, 0, std::span(area().stored).last(bytes.size()));
        as_.switch_to(scratch_); // This tells the target that the run of instructions has ended.
        as_.truncate(0);
    }
    ready_ = false;
}

void Output::open_virtual(const Number& base, std::string extension, Location opener) {
    if (outer_.size() >= as_.options.limits.nesting)
        exceed_limit(opener, "virtual blocks", "nesting", as_.options.limits.nesting);
    leave_area();
    outer_.push_back({space_, opener});
    space_ = {base, static_cast<uint32_t>(areas_.size())};
    areas_.emplace_back().named = !extension.empty();
    area().extension = std::move(extension);
}

void Output::reopen_virtual(uint32_t number, Location opener) {
    const Space& space = named_[number];
    auto is_open = [&](const Outer& outer) { return outer.space.area == space.area; };
    if (areas_[space.area].section || space.end || space.area == space_.area ||
        std::any_of(outer_.begin(), outer_.end(), is_open))
        fail(opener, "only a virtual block that has ended can be continued");
    leave_area();
    outer_.push_back({space_, opener});
    space_ = space;
}

void Output::close_virtual() {
    leave_area();
    if (!area().named) {
        stored_size_ -= area().stored.size();
        if (space_.area + 1 == areas_.size())
            areas_.pop_back();
        else
            area() = {};
    }
    space_ = outer_.back().space;
    outer_.pop_back();
}

uint32_t Output::name_space() {
    if (!space_.number) {
        space_.number = named_.size();
        named_.push_back(space_);
        area().named = true;
    }
    return space_.number;
}

std::vector<Output::SideFile> Output::side_files() {
    std::vector<SideFile> files;
    for (Area& block : areas_) {
        if (!block.extension.empty()) {
            block.stored.resize(block.reserved_from.value_or(block.stored.size()));
            files.push_back({std::move(block.extension), std::move(block.stored)});
        }
    }
    return files;
}

// ---- Laying bytes down

void Output::select() {
    if (!area().section && !scratch_) {
        scratch_ = as_.section(
            {.name = "virtual", .type = SectionKind::bytes, .flags = SectionFlag::allocated, .unique = ~uint32_t{0}});
        as_.section_at(scratch_).discarded = true;
    }
    if (SectionId section = area().section ? area().section : scratch_; section != as_.current_section())
        as_.switch_to(section);
}

void Output::lay_pending(uint32_t id, uint64_t up_to) {
    Area& target = areas_[id];
    uint64_t laid = size_of(id) - target.pending_size;
    if (laid >= up_to)
        return;
    if (id == space_.area)
        select();
    else if (target.section)
        as_.switch_to(target.section);
    auto run = target.pending.begin();
    for (; laid < up_to; run += run->count == 0) {
        uint64_t count = std::min(run->count, up_to - laid);
        if (target.section || id == space_.area) {
            as_.fill(static_cast<int64_t>(count), 1, run->fill, nullptr);
        } else {
            count_stored(count);
            target.stored.insert(target.stored.end(), count, run->fill);
        }
        run->count -= count;
        target.pending_size -= count;
        laid += count;
    }
    target.pending.erase(target.pending.begin(), run);
    if (id != space_.area && target.section)
        select();
}

void Output::make_ready() {
    select();
    lay_pending(space_.area, size());
    area().reserved_from.reset();
    if (area().section && space_.base.plus && space_.base.plus != image_)
        as_.section_at(area().section).origin.reset();
    else
        as_.set_origin(static_cast<uint64_t>(here().value));
    ready_ = true;
}

bool Output::reach_here() {
    // An object stores all of a section that has any bytes.
    bool is_stored = area().section && space_.base.plus && space_.base.plus != image_ && area().reserved_from != 0u;
    if (is_stored || (!area().reserved_from && area().section))
        prepare();
    return ready_;
}

void Output::reserve(uint64_t count, uint8_t fill) {
    if (!count)
        return;
    Area& current = area();
    uint64_t start = size();
    if (count > INT64_MAX - start)
        fail({}, "this is more space than any address can reach");
    if (!current.reserved_from)
        current.reserved_from = start;
    if (current.pending.empty() || current.pending.back().fill != fill)
        current.pending.push_back({0, fill});
    current.pending.back().count += count;
    current.pending_size += count;
    ready_ = false;
}

// ---- `load` and `store`

std::optional<Output::Place> Output::find(uint32_t number, const Number& address, unsigned size) const {
    const Space& space = number ? named_[number] : space_;
    Number offset = address;
    if (calculate(Op::subtract, offset, space.base) || !offset.is_absolute() || offset.value < 0 ||
        space.start + offset.value + size > space.end.value_or(size_of(space.area)))
        return std::nullopt;
    return Place{space.area, space.start + static_cast<uint64_t>(offset.value)};
}

std::optional<Output::Place> Output::find_in_file(Wide offset, unsigned size) const {
    if (offset < 0 || offset + size > file_size(true))
        return std::nullopt;
    return Place{is_virtual() ? outer_.front().space.area : space_.area, static_cast<uint64_t>(offset)};
}

uint64_t Output::load(Place place, unsigned size) {
    lay_pending(place.area, place.offset + size);
    const Area& source = areas_[place.area];
    uint8_t bytes[8] = {}, *next = bytes;
    uint64_t at = place.offset, end = at + size;
    for (; at < std::min<uint64_t>(end, source.stored.size()); ++at)
        *next++ = source.stored[at];
    if (at < end) {
        uint64_t offset = at - source.stored.size();
        std::copy_n(&assembled(place.area)[offset], end - at, next);
        show_open_fields(as_, source.section ? source.section : scratch_, offset, {next, end - at});
    }
    return tenon::load<uint64_t>(bytes);
}

void Output::store(Place place, uint64_t value, unsigned size) {
    uint64_t at = place.offset, end = at + size;
    lay_pending(place.area, end);
    Area& target = areas_[place.area];
    if (target.reserved_from)
        target.reserved_from = std::max(*target.reserved_from, end);
    for (; at < std::min<uint64_t>(end, target.stored.size()); ++at, value >>= 8)
        target.stored[at] = static_cast<uint8_t>(value);
    if (at < end)
        patch_open_fields(as_, target.section ? target.section : scratch_, at - target.stored.size(),
                          {reinterpret_cast<const uint8_t*>(&value), end - at});
}

} // namespace tenon::fasm
