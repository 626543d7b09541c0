#include "assembler/layout.h"

#include "assembler/line_table.h"

#include <algorithm>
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
            if (bool(section.flags & SectionFlag::code) != code)
                continue;
            Values values = fix_values(section);
            section.settled = values != Values::entangled;
            select(id);
            if (values == Values::numbers)
                size_numbers();
            else
                estimate();
            if (values == Values::places)
                relax();
            else if (values == Values::entangled)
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
        if (!changed && !widen_alignments(entangled))
            break;
        if (round == as_.options.limits.passes)
            fail_to_settle();
    }

    as_.finish_layout();
    as_.forget_evaluations();
    for (SectionId id : waiting) {
        select(id);
        write();
    }
}

// A LEB128 number that measures across an alignment may find no size that is right, and is then padded. One more step
// of that alignment gives it a value that needs its bytes.
bool Layout::widen_alignments(std::span<const SectionId> sections) {
    bool any_widened = false;
    for (SectionId id : sections) {
        select(id);
        Item* swinging = nullptr;
        for (Item& item : items_) {
            if ((item.kind == ItemKind::uleb || item.kind == ItemKind::sleb) && item.state > most_shrinks)
                swinging = &item;
            if (item.kind != ItemKind::align || !swinging)
                continue;
            if (Item* number = std::exchange(swinging, nullptr); !item.state) {
                item.state = 1;
                number->state = watched_ = 0;
                any_widened = true;
            }
        }
    }
    return any_widened;
}

void Layout::join_subsections(Section& section) {
    Stream& whole = as_.stream_at(section.streams.front());
    for (StreamId id : std::span(section.streams).subspan(1)) {
        Stream& part = as_.stream_at(id);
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
        as_.stream_at(id).growth = section.growth.data() + as_.stream_at(id).first_item;
}

// Reduces the items' values for good. Unless they are entangled, each is now a constant or a plain symbol.
Layout::Values Layout::fix_values(Section& section) {
    bool are_numbers = true, is_entangled = false;
    as_.forget_evaluations();
    std::vector<Item>& items = as_.stream_at(section.streams.front()).items;
    for (Item& item : items) {
        as_.prefetch(items, &item);
        if (!item.value.is_constant())
            item.value = as_.reduce(item.value);
        SymbolKind kind = as_[item.value.plus].kind;
        bool is_instruction = item.kind == ItemKind::target;
        bool may_become_constant = !is_instruction && item.value.plus && kind == SymbolKind::undefined;
        is_entangled |= item.value.minus || kind == SymbolKind::expression || may_become_constant;
        are_numbers &= item.value.is_constant() && !is_instruction && item.kind != ItemKind::org;
    }
    return is_entangled ? Values::entangled : are_numbers ? Values::numbers : Values::places;
}

void Layout::select(SectionId id) {
    Section& section = as_.section_at(id);
    as_.select_stream(section.streams.front());
    id_ = id;
    items_ = as_.stream().items;
    growth_ = section.growth.data();
}

// Nothing looks ahead, so one pass is exact.
void Layout::size_numbers() {
    for (uint32_t i = 0; i < items_.size(); ++i) {
        Item& item = items_[i];
        item.size = as_.item_size(item, {wrapping_add(item.offset, growth_[i]), false, item.value.constant});
        growth_[i + 1] = growth_[i] + item.size;
    }
}

void Layout::watch_items() {
    watched_ = id_;
    alignments_.resize(items_.size());
    alignments_before_.resize(items_.size() + 1);
    largest_alignment_ = 1;
    uint32_t count = 0;
    for (uint32_t i = 0; i < items_.size(); ++i) {
        bool aligns = is_alignment(items_[i]);
        largest_alignment_ = std::max<uint64_t>(largest_alignment_, items_[i].value.constant & -int64_t{aligns});
        alignments_[count] = i;
        alignments_before_[i + 1] = count += aligns | (items_[i].kind == ItemKind::org);
    }
    alignments_.resize(count);

    uint64_t instructions = 0; // Each takes a byte at least.
    watches_.assign(items_.size(), {});
    blocks_.assign((items_.size() + Block::size - 1) / Block::size + 1, {UINT64_MAX / 2, sweep_number_ + 1});
    for (uint32_t i = 0; i < items_.size(); ++i) {
        blocks_[i / Block::size].always |= uint32_t{1} << i % Block::size;
        if (i % Block::size == 0)
            blocks_[i / Block::size].start = items_[i].offset + instructions;
        instructions += watch_item(i) == Watch::jump;
    }
}

inline Layout::Watch::Kind Layout::watch_item(uint32_t index) {
    const Item& item = items_[index];
    Watch& watch = watches_[index];
    watch.target = index;
    if (item.kind != ItemKind::target) {
        if (item.value.is_constant() && item.kind != ItemKind::org)
            watch.kind = is_alignment(item) ? Watch::alignment : Watch::number;
        return watch.kind;
    }
    const Symbol& symbol = as_[item.value.plus];
    if (item.value.minus || symbol.kind == SymbolKind::expression)
        return watch.kind;
    if (as_.section_of(symbol) != id_)
        return watch.kind = Watch::jump_elsewhere;
    const Stream& stream = as_.stream_at(symbol.position.stream);
    int64_t gap = wrapping_add(wrapping_add(symbol.value, item.value.constant),
                               int64_t{stream.first_offset} + symbol.position.offset - item.offset);
    if (!fits_signed(gap, 32))
        return watch.kind;
    watch.target = stream.first_item + symbol.position.items;
    watch.gap = static_cast<int32_t>(gap);
    return watch.kind = Watch::jump;
}

inline int64_t Layout::growth_before(uint32_t index) const {
    uint64_t growth = growth_[index];
    if (changes_.empty())
        return static_cast<int64_t>(growth + (index > current_ ? stretch_ : 0));
    for (; index; index &= index - 1)
        growth += changes_[index];
    return static_cast<int64_t>(growth);
}

inline int64_t Layout::place_of(const Symbol& label) const {
    const Stream& stream = as_.stream_at(label.position.stream);
    if (stream.section != id_)
        return static_cast<int64_t>(as_.offset_of(label));
    uint64_t fixed = uint64_t(label.value) + stream.first_offset + label.position.offset;
    return wrapping_add(fixed, growth_before(stream.first_item + label.position.items));
}

int64_t Layout::distance_so_far(const Symbol& to, const Symbol& from) const {
    return wrapping_subtract(place_of(to), place_of(from));
}

// Fills in what the item's value comes to. For a place in this section, gives the number of items before it.
[[gnu::always_inline]] inline uint32_t Layout::find_target(Item& item, Reach& reach) {
    Value value = as_.reduce(item.value);
    if (as_.is_laid_out())
        item.value = value;
    reach.target = value.constant;
    if (!value.plus && !value.minus)
        return 0;
    const Symbol& symbol = as_[value.plus ? value.plus : value.minus];
    reach.symbol = &symbol;
    reach.in_section = !value.minus && as_.section_of(symbol) == id_;
    if (!reach.in_section)
        return 0;
    reach.target = wrapping_add(reach.target, place_of(symbol));
    return as_.stream_at(symbol.position.stream).first_item + symbol.position.items;
}

[[gnu::always_inline]] inline Reach Layout::reach_of(uint32_t index) {
    Item& item = items_[index];
    const Watch& watch = watches_[index];
    Reach reach{.address = wrapping_add(item.offset, growth_before(index)),
                .target = item.value.constant,
                .stretch = stretch_,
                .aligned_stretch = stretch_,
                .alignment = largest_alignment_,
                .estimating = estimating_};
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

// For a target that does not say: an item that was asked while nothing moved, and did not change, stays so until
// something does move.
void Layout::relax_with_default(Item& item, const Reach& reach, int64_t distance, Steadiness& steady) const {
    Item before = item;
    item.size = as_.encoder_->relax(item, reach, steady);
    if (stretch_ || estimating_ || before.size != item.size || before.state != item.state || before.form != item.form ||
        before.bits != item.bits)
        return;
    auto far = static_cast<int32_t>(reach_of_change());
    auto near = static_cast<int32_t>(std::clamp<int64_t>(distance, -far, far));
    steady = {near == -far ? Steadiness::nearest : near, near == far ? Steadiness::furthest : near, 0, -1};
}

// Gives the change in size.
[[gnu::always_inline]] inline int64_t Layout::resize(uint32_t index) {
    Item& item = items_[index];
    Watch& watch = watches_[index];
    Steadiness& steady = watch.steady;
    uint64_t old_size = item.size;
    int64_t distance = 0;
    current_ = index;
    // A size that will be refused need not be exact, and the targets are spared addresses that overflow.
    auto bounded = [&](uint64_t size) {
        uint64_t limit = as_.options.limits.section_size;
        return size > limit && as_.has_bytes() ? limit + 1 : size;
    };
    if (watch.kind == Watch::alignment) {
        item.size = bounded(padding_size(item, wrapping_add(item.offset, growth_before(index))));
        steady.low = Steadiness::nearest, steady.high = Steadiness::furthest;
        steady.stretch_bits = static_cast<int8_t>(item.value.constant > 128 ? -1 : item.value.constant - 1);
    } else if (watch.kind <= Watch::jump_elsewhere) {
        Reach reach = reach_of(index);
        distance = watch.kind == Watch::jump ? wrapping_subtract(reach.target, reach.address) : 0;
        steady = {};
        if (as_.encoder_->traits.stretch == TargetTraits::Stretch::matters)
            relax_with_default(item, reach, distance, steady);
        else
            item.size = as_.encoder_->relax(item, reach, steady);
    } else {
        item.size = bounded(as_.item_size(item, reach_of(index)));
        steady = watch.kind == Watch::number ? Steadiness::always() : Steadiness();
    }
    if (!as_.options.shortcuts) [[unlikely]]
        steady = {};
    watch.phase = static_cast<uint8_t>(distance);

    Block& block = blocks_[index / Block::size];
    auto set = [bit = uint32_t{1} << index % Block::size](uint32_t& bits, bool wanted) {
        bits = (bits & ~bit) | (bit & -uint32_t{wanted});
    };
    set(block.when_busy, (steady.low != Steadiness::nearest) | (steady.high != Steadiness::furthest));
    set(block.when_stretched, steady.stretch_bits);
    set(block.always, (steady.waiting != Steadiness::no) | (steady.low > steady.high) |
                          (!estimating_ && (distance < steady.low || distance > steady.high)));

    auto change = static_cast<int64_t>(item.size - old_size);
    stretch_ = wrapping_add(stretch_, change);
    last_changed_ = change ? index : last_changed_;
    return change;
}

void Layout::estimate() {
    watch_items();
    estimating_ = true;
    as_.forget_evaluations();
    for (uint32_t i = 0; i < items_.size(); ++i) {
        if (uint8_t size = as_.encoder_->traits.starting_size; size && items_[i].kind == ItemKind::target)
            stretch_ = wrapping_add(stretch_, items_[i].size = size);
        else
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
    as_.forget_evaluations();
    for (uint32_t block = 0; block + 1 < blocks_.size(); ++block)
        any_changed |= sweep_block(block, telling_bits);
    stretch_ = 0;
    return any_changed;
}

uint64_t Layout::reach_of_change() const {
    const TargetTraits& traits = as_.encoder_->traits;
    return uint64_t{traits.relaxation_reach} << (traits.stretch == TargetTraits::Stretch::matters);
}

// The jumps from before an item see its change in the next sweep.
void Layout::wake_blocks_before(uint32_t index) {
    uint32_t own = index / Block::size;
    uint64_t place = blocks_[own].start + (items_[index].offset - items_[own * Block::size].offset);
    for (uint32_t near = own + 1; near-- > 0 && blocks_[near + 1].start + reach_of_change() >= place;)
        blocks_[near].busy_until = sweep_number_ + 1;
}

// Those from after it see it in this one.
void Layout::wake_blocks_after(uint32_t index) {
    uint32_t next = index / Block::size + 1;
    if (next + 1 == blocks_.size())
        return;
    uint64_t place = blocks_[next].start - (items_[next * Block::size].offset - items_[index].offset);
    for (uint64_t end = place + reach_of_change(); next + 1 < blocks_.size() && blocks_[next].start <= end; ++next)
        blocks_[next].busy_until = std::max(blocks_[next].busy_until, sweep_number_);
}

// Says whether any size changed.
inline bool Layout::sweep_block(uint32_t number, int64_t telling_bits) {
    const Block& block = blocks_[number];
    const uint32_t first = number * Block::size;
    uint64_t* growth = growth_;
    int64_t stretch = stretch_;
    // `growth` lacks the stretch past this index.
    uint32_t updated = first;
    auto update = [&](uint32_t last) {
        for (; updated < last; ++updated)
            growth[updated + 1] += stretch;
    };
    auto worth_a_look = [&] {
        return block.always | (block.busy_until >= sweep_number_ ? block.when_busy : 0) |
               (stretch & telling_bits ? block.when_stretched : 0);
    };
    bool changed = false;
    for (uint32_t left = worth_a_look(); left;) {
        uint32_t bit = std::countr_zero(left), i = first + bit;
        left &= left - 1;
        const Watch& watch = watches_[i];
        uint64_t between = growth[watch.target] - growth[i] + (stretch & -int64_t{watch.target > updated}) -
                           (stretch & -int64_t{i > updated});
        if (watch.holds(wrapping_add(between, watch.gap), stretch))
            continue;
        update(i);
        if (resize(i)) {
            if (!std::exchange(changed, true))
                wake_blocks_before(i);
            stretch = stretch_;
            left = worth_a_look() & ~uint32_t{1} << bit;
        }
    }
    if (changed)
        wake_blocks_after(last_changed_);
    if (updated == first && first + Block::size <= items_.size()) // With a fixed count, it is compiled to vectors.
        std::for_each_n(growth + first + 1, Block::size, [=](uint64_t& one) { one += stretch; });
    else
        update(std::min<size_t>(first + Block::size, items_.size()));
    return changed;
}

// Says whether anything changed.
bool Layout::relax() {
    if (watched_ != id_)
        watch_items();
    for (uint64_t count = 0;; ++count) {
        if (!sweep())
            return count != 0;
        if (count == as_.options.limits.passes)
            fail_to_settle();
        as_.options.limits.watch({});
        if (count == full_sweeps_before_work_list)
            sweep_work_list();
    }
}

void Layout::sweep_work_list() {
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

    // Each item can grow a few times, each time in a sweep of its own. Beyond that, sizes are swinging. Where most
    // items are far-sighted, these sweeps cost as much as full ones, and have the same limit.
    uint64_t passes = std::min<uint64_t>(as_.options.limits.passes, UINT32_MAX);
    uint64_t sweeps_left =
        std::min(4 * uint64_t{count} + passes, passes * count / std::max<size_t>(far_sighted.size(), 1));
    changes_.assign(count + 1, 0);
    while (!next.empty()) {
        if (sweeps_left-- == 0)
            fail_to_settle();
        as_.options.limits.watch({});
        as_.forget_evaluations();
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
    for (uint32_t i = 0; i < count; ++i) {
        watches_[i].steady = {};
        blocks_[i / Block::size].always |= uint32_t{1} << i % Block::size;
    }
    stretch_ = 0;
    for (uint32_t i = 0; i < count; ++i)
        growth_[i + 1] = growth_[i] + items_[i].size;
}

void Layout::fail_to_settle() const {
    throw Error{items_[std::min<size_t>(last_changed_, items_.size() - 1)].location, "the size of this never settles",
                "it depends on itself, or on a longer chain of other sizes than `--limit passes=N` allows"};
}

void Layout::write() {
    Stream& stream = as_.stream();
    // From here on the stream's offsets are final, and a new label in it counts no items.
    std::vector<Item> items = std::move(stream.items);
    ByteBuffer fixed = std::exchange(stream.bytes, {});
    uint64_t fixed_size = fixed.size() + std::exchange(stream.reserved, 0);
    bool has_bytes = as_.has_bytes();
    if (!as_.has_room(fixed_size + growth_[items.size()])) {
        auto by_size = [](const Item& a, const Item& b) { return a.size < b.size; };
        as_.fail_room(std::max_element(items.begin(), items.end(), by_size)->location);
    }
    if (has_bytes)
        stream.bytes.reserve(fixed_size + growth_[items.size()]);

    // Each step takes the next item or the next fixup, without a branch to mispredict.
    size_t before = 0;
    for (Fixup *fixup = stream.fixups.data(), *end = fixup + stream.fixups.size(); fixup != end;) {
        while (before > 0 && items[before - 1].offset > fixup->offset)
            [[unlikely]]-- before;
        bool passes_item = before < items.size() && items[before].offset <= fixup->offset;
        fixup->offset += growth_[before] & (uint64_t{passes_item} - 1);
        before += passes_item;
        fixup += !passes_item;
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
    current_ = items.size();
    for (Item& item : items) {
        copy_up_to(item.offset);
        Reach reach{.address = static_cast<int64_t>(as_.offset())};
        uint64_t end = reach.address + item.size;
        size_t fixup_count = stream.fixups.size();
        try {
            find_target(item, reach);
            if (item.kind == ItemKind::target)
                as_.encoder_->emit_item(item, reach);
            else
                as_.write_item(item, reach);
            if (as_.offset() != end)
                fail({}, "internal error: the size of this changed after layout");
        } catch (Error& error) {
            as_.statement_ = item.location;
            as_.report(std::move(error));
            // Not `truncate`, which would drop the fixups that lie ahead.
            stream.bytes.truncate(std::min<uint64_t>(end, stream.bytes.size()));
            stream.reserved = std::min(end, stream.reserved);
            stream.fixups.resize(fixup_count);
            as_.lay_fill(end - as_.offset(), 1, 0, item.location);
        }
    }
    copy_up_to(fixed_size);
}

} // namespace tenon
