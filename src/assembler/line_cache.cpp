#include "assembler/line_cache.h"

#include "assembler/line_table.h"

#include <algorithm>

namespace tenon {

constinit const LineCache::Entry LineCache::no_entry = {};
constinit const uint16_t LineCache::no_slot = 0;

void LineCache::expect_source(size_t size) {
    if (size_t room = std::min(size / 96, most_entries); room > std::max(room_, fewest_entries))
        resize(room);
}

// Only the slots that were used are touched, so this can be called often.
void LineCache::clear() {
    for (size_t i = 1; i < entry_count_; ++i)
        slot_memory_[entries_[i].key.hash() & mask_] = 0;
    entry_count_ = 1;
    details_.clear();
}

// The table grows with the source, so that a short one touches little memory. When it is full, it starts again.
void LineCache::make_room() {
    if (room_ == most_entries)
        return clear();
    resize(std::clamp(4 * room_, fewest_entries, most_entries));
}

void LineCache::resize(size_t room) {
    auto memory = std::make_unique_for_overwrite<Entry[]>(room);
    std::copy_n(entries_, entry_count_, memory.get());
    entry_memory_ = std::move(memory);
    entries_ = entry_memory_.get();
    room_ = room;
    slot_memory_.assign(std::min(std::bit_ceil(slots_per_entry * room), most_slots), 0);
    slots_ = slot_memory_.data();
    mask_ = slot_memory_.size() - 1;
    for (size_t i = 1; i < entry_count_; ++i)
        slot_memory_[entries_[i].key.hash() & mask_] = i;
}

void LineCache::note_seen(Line line, const char* text) {
    if (!find(line, text))
        add(line, text, Kind::none, as_.encoder_->state, 0);
}

bool LineCache::prepare_for_run(bool is_code, const char* text) {
    if (!as_.has_bytes() || as_.lines_->describes_source())
        return false;
    while (is_space(*text))
        ++text;
    as_.statement_ = text;
    is_code ? as_.begin_instruction() : as_.begin_data();
    return true;
}

void LineCache::note_definition(std::string_view text) {
    as_.recording_.is_spoiled = true;
    if (text.find(".L") != text.npos && std::exchange(labels_are_alike_, false))
        clear();
}

void Recorder::forget_lines() const {
    LineCache& cache = *spoil().line_cache_;
    ++cache.edits_;
    cache.clear();
}

// The call itself is repeated, so what it reads and does is no concern of the recording.
void LineCache::record_call(const Action& call, auto run) {
    Recording recording = as_.recording_;
    bytes_before_call_ = as_.code().size();
    run();
    bytes_after_call_ = as_.code().size();
    call_ = call;
    as_.recording_ = recording;
    ++as_.recording_.calls;
}

void Recorder::align(const Alignment& alignment, Location location) const {
    as_->line_cache_->record_call(LineCache::PlacedAlignment{alignment, location},
                                  [&] { as_->align(alignment, location); });
}

void Recorder::unwind(const UnwindRule& rule) const {
    as_->line_cache_->record_call(rule, [&] { as_->unwind(rule); });
}

// What the statement did besides adding bytes. Empty if that cannot be repeated.
std::optional<LineCache::Action> LineCache::only_action(const Before& before) const {
    const Stream& stream = as_.stream();
    SymbolId used = as_.recording_.symbol;
    unsigned references = as_.recording_.references;
    if (as_.recording_.calls) {
        bool is_all = as_.recording_.calls == 1 && !references && !used && !before.is_instruction &&
                      bytes_before_call_ == before.bytes && bytes_after_call_ == stream.bytes.size();
        return is_all ? std::optional(call_) : std::nullopt;
    }
    if (!before.is_prepared || (used && !(references && keeps_symbols_)))
        return std::nullopt;
    if (!references)
        return std::monostate();
    // Where items are placed at once, their bytes depend on where they are.
    if (references != 1 || as_.places_at_once())
        return std::nullopt;
    auto is_about_used = [&](Value value) { return value.plus == used && !value.minus; };
    if (stream.items.size() > before.items) {
        const Item& item = stream.items.back();
        return is_about_used(item.value) && item.offset == as_.offset() ? std::optional<Action>(item) : std::nullopt;
    }
    if (stream.fixups.size() == before.fixups)
        return std::nullopt;
    Fixup fixup = stream.fixups.back();
    fixup.offset = stream.bytes.size() - fixup.offset;
    return is_about_used(fixup.value) ? std::optional<Action>(fixup) : std::nullopt;
}

void LineCache::remember_details(Line line, const char* text, const Before& before) {
    const char* end = text + line.text_size;
    size_t size = as_.code().size() - before.bytes;
    std::optional<Action> action = size <= sizeof(Details::bytes) ? only_action(before) : std::nullopt;
    if (!action)
        return;
    bool is_placed = std::visit(
        [&](const auto& taken) {
            if constexpr (requires { taken.location; })
                return taken.location >= text && taken.location <= text + line.key_size;
            return true;
        },
        *action);
    size_t label = line.mark == Line::before_label ? line.key_size - 2 : 0;
    SymbolId used = as_.recording_.symbol;
    bool ends_in_used = label && used && as_[used].name() == std::string_view(text + label, end);
    if (!is_placed || !(line.is_whole() || (ends_in_used && labels_are_alike_)))
        return;
    Entry& entry = add(line, text, Kind::detailed, before.state, size);
    store<uint32_t>(entry.bytes, details_.size());
    Details& details = details_.emplace_back();
    std::memcpy(details.bytes, as_.code().data() + before.bytes, sizeof details.bytes);
    details.action = *action;
    details.text = text;
    details.state_after = as_.encoder_->state;
    details.indent = Scanner(text, end).location() - text;
    details.label = label;
    details.is_instruction = before.is_instruction;
}

bool LineCache::replay_any(const Entry& entry, const char* text, const char* end) {
    if (entry.kind == Kind::code) {
        as_.statement_ = as_.options.passes ? as_.statement_ : Scanner(text, end).location();
        as_.begin_instruction();
        put<sizeof(ByteVector)>(entry.bytes, entry.size);
        return true;
    }
    if (entry.kind != Kind::detailed)
        return false;
    const Details& details = details_[load<uint32_t>(entry.bytes)];
    if (!as_.options.passes)
        as_.statement_ = text + details.indent;
    if (const auto* rule = std::get_if<UnwindRule>(&details.action))
        as_.unwind(*rule);
    else if (const auto* placed = std::get_if<PlacedAlignment>(&details.action))
        as_.align(placed->alignment, text + (placed->location - details.text));
    else
        return replay_reference(entry, details, text, end);
    return true;
}

[[gnu::always_inline]] inline bool LineCache::replay_reference(const Entry& entry, const Details& details,
                                                               const char* text, const char* end) {
    if (!details.is_instruction && !as_.plain_data_)
        return false;
    const auto* item = std::get_if<Item>(&details.action);
    const auto* fixup = std::get_if<Fixup>(&details.action);
    SymbolId id = item ? item->value.plus : fixup ? fixup->value.plus : 0;
    if (details.label && !(id = as_.numbered_label({text + details.label, end})))
        return false;
    if (id) {
        Symbol& symbol = as_[id];
        if (!symbol.stands_for_itself()) [[unlikely]]
            return false;
        symbol.flags |= Symbol::used;
    }
    if (details.is_instruction)
        as_.begin_instruction();
    put<sizeof details.bytes>(details.bytes, entry.size);
    if (std::exchange(as_.encoder_->state, details.state_after) != details.state_after)
        as_.state_changed_at_ = as_.statement_;
    if (item) {
        Value value = item->value;
        value.plus = id;
        as_.item(
            {value, text + (item->location - details.text), 0, 0, item->kind, item->form, item->state, item->bits});
    } else if (fixup) {
        Value value = fixup->value;
        value.plus = id;
        as_.fixup(fixup->type, value, fixup->offset, text + (fixup->location - details.text), fixup->flags);
    }
    return true;
}

} // namespace tenon
