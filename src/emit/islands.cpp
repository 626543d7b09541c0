#include "emit/islands.h"

#include "emit/emitter_state.h"

#include <algorithm>

namespace tenon::emit {
namespace {

// For the jump over an island, its alignment, and a call that makes more code than it said.
constexpr uint64_t island_slack = 96;

} // namespace

Islands::Islands(Emitter::State& state, Register spare)
    : state_(state), as_(state.as), rules_(state.processor.islands), spare_(spare), interval_(rules_.interval) {}

// An item is taken to have two bytes, which is the least for an instruction.
uint64_t Islands::bytes_still_held() const {
    Position now = as_.position();
    uint64_t passed = now.offset - held_from_.offset + 2 * uint64_t{now.items - held_from_.items};
    return now.stream == held_from_.stream && passed < held_size_ ? held_size_ - passed : 0;
}

void Islands::hold(uint64_t size) {
    held_size_ = std::max(size, bytes_still_held());
    held_from_ = as_.position();
}

void Islands::keep_out() {
    if (bytes_still_held())
        return;
    if (function_has_one_)
        throw Error{{},
                    "this counts bytes, but the function is so long that it has islands of literals or jumps",
                    "use a label, or call `keep_together` before the code that is counted"};
    are_kept_out_ = true;
}

Value& Islands::value_of(const Reference& reference) const {
    return reference.is_item ? as_.stream().items[reference.index].value : as_.fixups()[reference.index].value;
}

void Islands::consider(Watch& watch, Reference reference, Value value, uint16_t relocation) {
    const Symbol& symbol = as_[value.plus];
    if (!relocation || !value.plus || value.minus || !(symbol.flags & Symbol::temporary))
        return;
    bool is_branch = std::ranges::count(rules_.branches, relocation);
    reference.reach = std::min<int64_t>((*as_.encoder().traits.relocations)[relocation].range.high, INT32_MAX);
    reference.is_literal = !is_branch && !symbol.is_defined() && !symbol.name_size && value.plus != state_.address_zero;
    if (!reference.is_literal && (!is_branch || value.constant != (reference.is_item ? 0 : rules_.bias)))
        return;
    uint64_t place = watch.at_most(reference.place);
    if (symbol.is_defined()) {
        reference.is_too_far = symbol.kind == SymbolKind::label && symbol.position.stream == reference.place.stream &&
                               place + 8 > watch.at_most(symbol.position) + reference.reach;
        if (!reference.is_too_far || (!rules_.far_jump.text.empty() && !spare_))
            return;
    }
    if (reference.is_literal)
        shortest_literal_reach_ = std::min<uint64_t>(shortest_literal_reach_, reference.reach);
    watch.literal_count += reference.is_literal;
    watch.has_too_far |= reference.is_too_far;
    watch.deadline = std::min(watch.deadline, place + reference.reach);
    watch.waiting.push_back(reference);
}

Islands::Watch& Islands::scan() {
    StreamId id = as_.position().stream;
    Watch& watch = watches_[id];
    const Stream& stream = as_.stream();
    uint32_t first_item = watch.growth.size() - 1;
    for (const Item& item : std::span(stream.items).subspan(first_item)) {
        bool pads = item.kind == ItemKind::align || item.kind == ItemKind::align_code;
        watch.growth.push_back(watch.growth.back() + (pads ? item.value.constant : rules_.largest_item));
    }
    for (uint32_t index = first_item; index < stream.items.size(); ++index)
        if (const Item& item = stream.items[index]; item.kind == ItemKind::target)
            consider(watch, {{id, item.offset, index}, index, 0, true}, item.value,
                     rules_.item_relocation ? rules_.item_relocation : item.state);
    for (uint32_t index = std::exchange(watch.fixups_seen, stream.fixups.size()); index < stream.fixups.size();
         ++index) {
        const Fixup& fixup = stream.fixups[index];
        uint32_t items = std::ranges::upper_bound(stream.items, fixup.offset, {}, &Item::offset) - stream.items.begin();
        consider(watch, {{id, fixup.offset, items}, index}, fixup.value, fixup.type);
    }
    return watch;
}

void Islands::drop_settled(Watch& watch) const {
    std::erase_if(watch.waiting, [&](const Reference& reference) {
        return !reference.is_too_far && as_[value_of(reference).plus].is_defined();
    });
    watch.literal_count = std::ranges::count(watch.waiting, true, &Reference::is_literal);
    watch.deadline = UINT64_MAX;
    for (const Reference& reference : watch.waiting)
        watch.deadline = std::min(watch.deadline, watch.at_most(reference.place) + reference.reach);
}

// Each reference adds at most two words to an island. A new literal comes last in its pool, so the pool itself must
// stay within a load's reach.
bool Islands::is_urgent(const Watch& watch, uint64_t room) const {
    uint64_t entry_size = 2 * as_.address_size(), margin = island_slack + interval_;
    return watch.at_most(as_.position()) + room + margin + entry_size * watch.waiting.size() >= watch.deadline ||
           2 * margin + entry_size * watch.literal_count >= shortest_literal_reach_;
}

void Islands::look(uint64_t room) {
    const Section& section = as_.section_at(as_.current_section());
    if (section.flags & SectionFlag::code) {
        Watch& watch = scan();
        if (is_urgent(watch, room))
            drop_settled(watch);
        if (is_urgent(watch, room) && !are_kept_out_) {
            // Neither an IT block nor data may be cut in two, so the next call looks again.
            if (as_.encoder().state & rules_.open_block || (!section.mode && as_.position() != end_of_data_) ||
                is_held())
                return;
            lay(watch);
        }
    }
    looked_at_ = progress();
}

void Islands::expect_real_literal() {
    if (!rules_.real_literal_reach || shortest_literal_reach_ <= rules_.real_literal_reach)
        return;
    shortest_literal_reach_ = rules_.real_literal_reach;
    looked_at_ = progress() - interval_;
}

void Islands::lay_last() {
    if (!(as_.section_at(as_.current_section()).flags & SectionFlag::code))
        return;
    if (Watch& watch = scan(); watch.has_too_far) {
        state_.lasting = Emitter::State::Lasting::done;
        drop_settled(watch);
        lay(watch);
    }
}

void Islands::lay(Watch& watch) {
    if (state_.log)
        state_.log->close();
    function_has_one_ = true;
    Instruction waiting = state_.next; // A typed call has put its operands there already.
    SymbolId past = as_.new_symbol("(an island's end)");
    state_.emit_idiom(state_.processor.jump, {as_.use(past)});
    // In a large island, those with the shortest reach need the first places.
    std::ranges::stable_sort(watch.waiting, {}, &Reference::reach);
    bool has_pool = false;
    std::map<SymbolId, SymbolId> jumps;
    for (const Reference& reference : std::exchange(watch.waiting, {})) {
        if (reference.is_literal && !std::exchange(has_pool, true))
            as_.target_directive(".ltorg");
        if (reference.is_literal)
            continue;
        SymbolId target = value_of(reference).plus;
        SymbolId& jump = jumps[target];
        if (!jump) {
            as_.label(jump = as_.new_symbol("(a jump in an island)"));
            if (reference.is_too_far && !rules_.far_jump.text.empty())
                state_.emit_idiom(rules_.far_jump, {Value::of(target), spare_});
            else
                state_.emit_idiom(state_.processor.jump, {Value::of(target)});
        }
        value_of(reference).plus = as_.use(jump).plus;
        if (state_.printer)
            state_.printer->redirect(reference.place, jump);
    }
    as_.label(past);
    state_.next = waiting;
    watch.deadline = UINT64_MAX;
    watch.has_too_far = false;
    watch.literal_count = 0;
}

} // namespace tenon::emit
