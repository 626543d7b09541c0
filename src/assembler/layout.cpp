#include "assembler/layout.h"

#include "assembler/line_table.h"

#include <algorithm>
#include <elf.h>
#include <set>

namespace tenon {
namespace {

constexpr int full_sweeps_before_work_list = 100;

bool is_alignment(const Item& item) { return item.kind == ItemKind::align || item.kind == ItemKind::align_code; }

} // namespace

void Layout::run() {
    // Most sections depend only on themselves, or on code. Those that depend on each other are left for last.
    std::vector<SectionId> waiting, entangled;
    for (SectionId id = 1; id < as_.section_count(); ++id) {
        Section& section = as_.section_at(id);
        join_subsections(section);
        section.settled = section.growth.empty();
        if (!section.settled)
            waiting.push_back(id);
    }
    bool has_views = false;
    for (bool code : {true, false}) {
        for (SectionId id : waiting) {
            Section& section = as_.section_at(id);
            if (bool(section.flags & SHF_EXECINSTR) != code)
                continue;
            section.settled = fix_values(section);
            select(id);
            estimate();
            if (section.settled && !has_only_numbers())
                relax();
            else if (!section.settled)
                entangled.push_back(id);
            id_ = 0;
        }
        if (code && entangled.empty()) {
            lines_.number_views();
            has_views = true;
        }
    }
    provisional_ = true;
    for (uint64_t round = 0; !entangled.empty(); ++round) {
        if (!has_views)
            lines_.number_views();
        bool changed = false;
        for (SectionId id : entangled) {
            select(id);
            changed |= relax();
        }
        if (!changed)
            break;
        if (round == as_.options.limits.passes)
            fail_to_settle();
    }

    as_.layout_ = nullptr;
    as_.laid_out_ = true;
    ++as_.stamp_;
    for (SectionId id : waiting) {
        select(id);
        write();
    }
}

void Layout::join_subsections(Section& section) {
    Stream& whole = *as_.streams_[section.streams.front()];
    for (StreamId id : std::span(section.streams).subspan(1)) {
        Stream& part = *as_.streams_[id];
        uint64_t size = whole.bytes.size() + whole.reserved;
        if (size + part.bytes.size() + part.reserved > UINT32_MAX)
            fail({}, "the subsections of `{}` are too large together", section.name);
        part.first_offset = size;
        part.first_item = whole.items.size();
        for (const Item& item : std::exchange(part.items, {}))
            whole.items.emplace_back(item).offset += part.first_offset;
        for (const Fixup& fixup : std::exchange(part.fixups, {}))
            whole.fixups.emplace_back(fixup).offset += part.first_offset;
        whole.bytes.put(part.bytes.span());
        whole.reserved += part.reserved;
    }
    as_[section.symbol].position = {section.streams.front()};
    if (whole.items.empty())
        return;
    section.growth.resize(whole.items.size() + 1);
    for (StreamId id : section.streams)
        as_.streams_[id]->growth = section.growth.data() + as_.streams_[id]->first_item;
}

// Reduces the items' values for good. Says whether each is now a constant or a plain symbol.
bool Layout::fix_values(Section& section) {
    bool all = true;
    for (Item& item : as_.streams_[section.streams.front()]->items) {
        item.value = as_.reduce(item.value);
        const Symbol& symbol = as_[item.value.plus];
        bool may_become_constant =
            item.kind != ItemKind::target && item.value.plus && symbol.kind == SymbolKind::undefined;
        all &= !item.value.minus && symbol.kind != SymbolKind::expression && !may_become_constant;
    }
    return all;
}

void Layout::select(SectionId id) {
    Section& section = as_.section_at(id);
    as_.select_stream(section.streams.front());
    id_ = id;
    if (as_.stream_->items.data() == items_.data())
        return;
    items_ = as_.stream_->items;
    growth_ = section.growth.data();
    alignments_.clear();
    alignments_before_.resize(items_.size() + 1);
    largest_alignment_ = 1;
    for (uint32_t i = 0; i < items_.size(); ++i) {
        if (is_alignment(items_[i]) || items_[i].kind == ItemKind::org)
            alignments_.push_back(i);
        if (is_alignment(items_[i]))
            largest_alignment_ = std::max<uint64_t>(largest_alignment_, items_[i].value.constant);
        alignments_before_[i + 1] = alignments_.size();
    }
    uint64_t instructions = 0; // Each takes a byte at least.
    watches_.resize(items_.size());
    blocks_.assign((items_.size() + Block::size - 1) / Block::size + 1, {UINT64_MAX / 2, sweep_number_ + 1});
    for (uint32_t i = 0; i < items_.size(); ++i) {
        watches_[i] = watch_for(i);
        if (i % Block::size == 0)
            blocks_[i / Block::size].start = items_[i].offset + instructions;
        instructions += watches_[i].kind == Watch::jump;
    }
}

Layout::Watch Layout::watch_for(uint32_t index) const {
    using Stretch = TargetTraits::Stretch;
    const Item& item = items_[index];
    Watch watch{.target = index, .offset = static_cast<uint8_t>(item.offset)};
    if (item.value.is_constant() && item.kind != ItemKind::target && item.kind != ItemKind::org) {
        uint64_t mask = is_alignment(item) ? item.value.constant - 1 : 0;
        watch.kind = mask <= UINT8_MAX ? Watch::padding : Watch::other;
        watch.address_mask = static_cast<uint8_t>(mask);
        return watch;
    }
    const Symbol& symbol = as_[item.value.plus];
    Stretch stretch = as_.encoder_->traits.stretch;
    if (item.kind != ItemKind::target || item.value.minus || symbol.kind == SymbolKind::expression)
        return watch;
    if (as_.section_of(symbol) != id_) {
        watch.kind = stretch == Stretch::matters ? Watch::other : Watch::jump_elsewhere;
        return watch;
    }
    const Stream& stream = *as_.streams_[symbol.position.stream];
    int64_t gap = wrapping_add(wrapping_add(symbol.value, item.value.constant),
                               int64_t{stream.first_offset} + symbol.position.offset - item.offset);
    if (!fits_signed(gap, 32))
        return watch;
    watch.kind = Watch::jump;
    watch.gap = static_cast<int32_t>(gap);
    watch.target = stream.first_item + symbol.position.items;
    bool crosses = alignments_before_[watch.target] > alignments_before_[index];
    watch.address_mask = stretch == Stretch::is_rounded ? 3 : 0;
    if (stretch == Stretch::matters || (stretch == Stretch::is_rounded && crosses))
        watch.stretch_mask =
            static_cast<int8_t>(stretch == Stretch::matters || largest_alignment_ > 128 ? -1 : largest_alignment_ - 1);
    return watch;
}

inline int64_t Layout::growth_before(uint32_t index) const {
    uint64_t growth = growth_[index];
    if (changes_.empty())
        return static_cast<int64_t>(growth + (index > current_ ? stretch_ : 0));
    for (; index; index &= index - 1)
        growth += changes_[index];
    return static_cast<int64_t>(growth);
}

int64_t Layout::place_of(const Symbol& label) const {
    const Stream& stream = *as_.streams_[label.position.stream];
    if (stream.section != id_)
        return static_cast<int64_t>(as_.offset_of(label));
    uint64_t fixed = uint64_t(label.value) + stream.first_offset + label.position.offset;
    return wrapping_add(fixed, growth_before(stream.first_item + label.position.items));
}

std::optional<int64_t> Layout::distance(const Symbol& to, const Symbol& from) const {
    if (!provisional_ && !as_.section_at(as_.section_of(to)).settled)
        return std::nullopt;
    return wrapping_subtract(place_of(to), place_of(from));
}

// Fills in what the item's value comes to. For a place in this section, gives the number of items before it.
uint32_t Layout::find_target(const Item& item, Reach& reach) {
    Value value = as_.reduce(item.value);
    reach.target = value.constant;
    if (!value.plus && !value.minus)
        return 0;
    const Symbol& symbol = as_[value.plus ? value.plus : value.minus];
    reach.symbol = &symbol;
    reach.in_section = !value.minus && as_.section_of(symbol) == id_;
    if (!reach.in_section)
        return 0;
    reach.target = wrapping_add(reach.target, place_of(symbol));
    return as_.streams_[symbol.position.stream]->first_item + symbol.position.items;
}

[[gnu::always_inline]] inline Reach Layout::reach_of(uint32_t index) {
    const Item& item = items_[index];
    const Watch& watch = watches_[index];
    Reach reach{.address = wrapping_add(item.offset, growth_before(index)),
                .target = item.value.constant,
                .stretch = stretch_,
                .aligned_stretch = stretch_,
                .estimating = estimating_};
    if (watch.kind == Watch::padding)
        return reach;
    uint32_t items_before = watch.target;
    if (watch.kind == Watch::jump) [[likely]] {
        reach.in_section = true;
        reach.symbol = &as_[item.value.plus];
        reach.target = wrapping_add(int64_t{item.offset} + watch.gap, growth_before(items_before));
    } else {
        items_before = find_target(item, reach);
    }
    reach.ahead = items_before > index;
    reach.crosses_alignment = alignments_before_[items_before] > alignments_before_[index];
    if (stretch_ && reach.crosses_alignment && as_.encoder_->traits.stretch == TargetTraits::Stretch::is_rounded)
        reach.aligned_stretch = aligned_stretch(index, items_before);
    return reach;
}

int64_t Layout::aligned_stretch(uint32_t index, uint32_t target) const {
    // More alignments than this put the target out of any short form's reach.
    constexpr uint32_t most_alignments = 256;
    uint32_t first = alignments_before_[index], end = std::min(alignments_before_[target], first + most_alignments);
    uint64_t boundary = 1;
    for (uint32_t i = first; i < end && boundary < largest_alignment_; ++i)
        if (const Item& between = items_[alignments_[i]]; is_alignment(between))
            boundary = std::max<uint64_t>(boundary, between.value.constant);
    return stretch_ < 0 ? -int64_t(-uint64_t(stretch_) & -boundary) : int64_t(stretch_ & -boundary);
}

// Whether a jump would stay as it is if nothing were moving.
bool Layout::is_calm(uint32_t index) {
    current_ = index;
    Reach reach = reach_of(index);
    reach.stretch = reach.aligned_stretch = 0;
    const Item& item = items_[index];
    Item tried = item;
    return as_.encoder_->relax(tried, reach) == item.size && tried.state == item.state && tried.form == item.form &&
           tried.bits == item.bits;
}

// Gives the change in size.
int64_t Layout::resize(uint32_t index) {
    Item& item = items_[index];
    current_ = index;
    uint64_t size = as_.item_size(item, reach_of(index));
    int64_t change = static_cast<int64_t>(size - std::exchange(item.size, size));
    stretch_ = wrapping_add(stretch_, change);
    if (change)
        last_changed_ = index;
    return change;
}

// Then the estimate is exact.
bool Layout::has_only_numbers() const {
    return std::all_of(watches_.begin(), watches_.end(),
                       [](const Watch& watch) { return watch.kind == Watch::padding; });
}

void Layout::estimate() {
    estimating_ = true;
    for (uint32_t i = 0; i < items_.size(); ++i) {
        resize(i);
        growth_[i + 1] = stretch_;
    }
    stretch_ = 0;
    estimating_ = false;
}

bool Layout::sweep() {
    // The items' addresses matter only up to the largest alignment, unless the target says otherwise.
    int64_t telling_bits = as_.encoder_->traits.stretch == TargetTraits::Stretch::matters
                               ? -1
                               : std::max<int64_t>(largest_alignment_, 4) - 1;
    bool any_changed = false;
    ++sweep_number_;
    for (uint32_t block = 0; block + 1 < blocks_.size(); ++block) {
        uint32_t first = block * Block::size, end = std::min<size_t>(first + Block::size, items_.size());
        if (blocks_[block].busy_until < sweep_number_ && !(stretch_ & telling_bits)) {
            for (uint64_t& growth : std::span(growth_ + first + 1, stretch_ ? end - first : 0))
                growth += stretch_;
            continue;
        }
        bool changed = false;
        if (!sweep_block(first, end, changed))
            blocks_[block].busy_until = sweep_number_ + 1;
        if (changed)
            wake_blocks_near(block);
        any_changed |= changed;
    }
    stretch_ = 0;
    return any_changed;
}

void Layout::wake_blocks_near(uint32_t block) {
    uint64_t reach = 2 * as_.encoder_->traits.relaxation_reach;
    for (uint32_t near = block + 1; near-- > 0 && blocks_[near + 1].start + reach >= blocks_[block].start;)
        blocks_[near].busy_until = sweep_number_ + 1;
    for (uint32_t near = block + 1;
         near + 1 < blocks_.size() && blocks_[near].start <= blocks_[block + 1].start + reach; ++near)
        blocks_[near].busy_until = sweep_number_ + 1;
}

// Says whether all the items are calm.
bool Layout::sweep_block(uint32_t first, uint32_t end, bool& changed) {
    const int64_t far = 2 * as_.encoder_->traits.relaxation_reach;
    uint64_t* growth = growth_;
    Watch* watches = watches_.data();
    int64_t stretch = stretch_;
    bool all_calm = true;
    for (uint32_t i = first; i < end; growth[++i] += stretch) {
        Watch& watch = watches[i];
        int64_t distance =
            static_cast<int64_t>(growth[watch.target] - growth[i] + watch.gap + (stretch & -int64_t{watch.target > i}));
        uint32_t seen =
            uint16_t(std::clamp(distance, -far, far)) << 8 | ((watch.offset + growth[i]) & watch.address_mask);
        bool sees_clearly = !(stretch & watch.stretch_mask);
        if (seen == watch.calm && sees_clearly) [[likely]]
            continue;
        watch.calm = seen;
        if (Item& item = items_[i]; watch.address_mask && watch.kind == Watch::padding) {
            uint64_t size = padding_size(item, item.offset + growth[i]);
            changed |= size != item.size;
            stretch_ = stretch = wrapping_add(stretch, size - std::exchange(item.size, size));
        } else if (watch.kind > Watch::jump_elsewhere || !sees_clearly || !is_calm(i)) {
            watch.calm = watch.kind == Watch::padding ? seen : Watch::never;
            all_calm &= watch.kind == Watch::padding;
            changed |= resize(i) != 0;
            stretch = stretch_;
        }
    }
    return all_calm;
}

// Says whether anything changed.
bool Layout::relax() {
    // Each item can grow a few times, each time in a sweep of its own. Beyond that, sizes are swinging.
    uint64_t sweeps_left = 4 * items_.size() + as_.options.limits.passes;
    for (uint64_t count = 0;; ++count) {
        if (!sweep())
            return count != 0;
        if (count == as_.options.limits.passes)
            fail_to_settle();
        if (count == full_sweeps_before_work_list)
            sweep_work_list(sweeps_left);
    }
}

void Layout::sweep_work_list(uint64_t& sweeps_left) {
    uint32_t count = items_.size();
    std::vector<uint32_t> far_sighted; // Items that a change at any distance can affect.
    std::set<uint32_t> now, next;
    for (uint32_t i = 0; i < count; ++i) {
        next.insert(next.end(), i);
        const Item& item = items_[i];
        if (item.kind == ItemKind::org || item.value.minus || as_[item.value.plus].kind == SymbolKind::expression)
            far_sighted.push_back(i);
    }
    auto start_of = [&](uint32_t index) { return items_[index].offset + growth_[index]; };
    uint64_t reach = as_.encoder_->traits.relaxation_reach;

    changes_.assign(count + 1, 0);
    while (!next.empty()) {
        if (sweeps_left-- == 0)
            fail_to_settle();
        now = std::exchange(next, {});
        now.insert(far_sighted.begin(), far_sighted.end());
        for (stretch_ = 0; !now.empty();) {
            uint32_t i = now.extract(now.begin()).value();
            if (int64_t change = resize(i)) {
                for (uint32_t at = i + 1; at <= count; at += at & -at)
                    changes_[at] += change;
                for (uint32_t near = i + 1; near-- > 0 && start_of(i) - start_of(near) <= reach;)
                    next.insert(near);
                for (uint32_t near = i + 1; near < count && start_of(near) - start_of(i + 1) <= reach; ++near)
                    now.insert(near);
            }
            if ((stretch_ & (largest_alignment_ - 1)) && alignments_before_[i + 1] < alignments_.size())
                now.insert(alignments_[alignments_before_[i + 1]]);
        }
    }
    changes_.clear();
    for (Watch& watch : watches_)
        watch.calm = Watch::never;
    for (Block& block : blocks_)
        block.busy_until = sweep_number_ + 1;
    stretch_ = 0;
    for (uint32_t i = 0; i < count; ++i)
        growth_[i + 1] = growth_[i] + items_[i].size;
}

void Layout::fail_to_settle() const {
    fail(items_[std::min<size_t>(last_changed_, items_.size() - 1)].location,
         "the size of this never settles, because it depends on itself");
}

void Layout::write() {
    Stream& stream = *as_.stream_;
    // From here on the stream's offsets are final, and a new label in it counts no items.
    std::vector<Item> items = std::move(stream.items);
    ByteBuffer fixed = std::exchange(stream.bytes, {});
    uint64_t fixed_size = fixed.size() + std::exchange(stream.reserved, 0);
    bool has_bytes = as_.has_bytes();
    auto largest =
        std::max_element(items.begin(), items.end(), [](const Item& a, const Item& b) { return a.size < b.size; });
    as_.check_room(largest->size, largest->location);
    as_.check_room(fixed_size + growth_[items.size()], largest->location);
    if (has_bytes)
        stream.bytes.reserve(fixed_size + growth_[items.size()]);

    size_t before = 0;
    for (Fixup& fixup : stream.fixups) {
        while (before < items.size() && items[before].offset <= fixup.offset)
            ++before;
        while (before > 0 && items[before - 1].offset > fixup.offset)
            --before;
        fixup.offset += growth_[before];
    }

    uint64_t copied = 0;
    auto copy_up_to = [&](uint64_t offset) {
        if (has_bytes && offset - copied <= ByteBuffer::slack) { // Both buffers have that much to spare.
            std::memcpy(stream.bytes.tail(), fixed.data() + copied, ByteBuffer::slack);
            stream.bytes.commit(stream.bytes.tail() + (offset - copied));
        } else if (has_bytes)
            stream.bytes.put(fixed.span().subspan(copied, offset - copied));
        else
            stream.reserved += offset - copied;
        copied = offset;
    };
    for (current_ = 0; current_ < items.size(); ++current_) {
        Item& item = items[current_];
        copy_up_to(item.offset);
        uint64_t end = as_.offset() + item.size;
        try {
            if (watches_[current_].kind == Watch::other)
                item.value = as_.reduce(item.value);
            as_.write_item(item, reach_of(current_));
            if (as_.offset() != end)
                fail({}, "internal error: the size of this changed after layout");
        } catch (Error& error) {
            as_.statement_ = item.location;
            as_.report(std::move(error));
            as_.truncate(end);
            as_.lay_fill(end - as_.offset(), 1, 0, item.location);
        }
    }
    copy_up_to(fixed_size);
}

} // namespace tenon
