// Statements that choose a place or name it.
#include "assembler/core.h"

#include "assembler/line_cache.h"
#include "assembler/line_table.h"
#include "assembler/literal_pools.h"
#include "assembler/unwind_table.h"

namespace tenon {

void Encoder::resolve(const Fixup& fixup) const { as->resolve(fixup); }

AssemblerCore::AssemblerCore(AssemblerOptions chosen, Diagnostics& messages)
    : AssemblerContext(std::move(chosen), messages), Passes(static_cast<AssemblerContext&>(*this)),
      SymbolTable(*this, *this, *this), FixupResolver(*this, *this, *this) {}

AssemblerCore::~AssemblerCore() = default;

SectionId AssemblerCore::section(const SectionSpec& spec) {
    if (spec.type == SectionKind::libraries) // The linker would open them.
        diagnostics.sources.require_trust(statement_, "name libraries");
    SectionId id = find_or_add(spec);
    if (Section& made = section_at(id); !made.symbol) {
        made.symbol = add_symbol(made.name, Symbol::temporary | Symbol::of_section);
        Symbol& start = (*this)[made.symbol];
        start.kind = SymbolKind::label;
        start.type = SymbolType::section;
        start.position = {made.streams.front()};
    }
    return id;
}

void AssemblerCore::switch_to(SectionId id, int32_t subsection) {
    notify(&Observer::on_section, id, subsection);
    Mute mute(*this);
    if (stream_id() && !source_ended_) {
        encoder_->on_leave_section();
        encoder_->on_enter_section(id);
    }
    select_stream(stream_for(id, subsection));
}

void AssemblerCore::select_stream(StreamId id) {
    move_to(id);
    update_fast_paths();
}

void AssemblerCore::label(SymbolId id, Span location) {
    Symbol definition;
    if (open_section().origin) {
        definition.kind = SymbolKind::constant;
        definition.value = wrapping_add(*open_section().origin, offset());
    } else {
        definition.kind = SymbolKind::label;
        definition.position = position();
        definition.value = static_cast<int64_t>(offset() - definition.position.offset);
    }
    define(id, definition, location);
    notify(&Observer::on_label, id);
    if (encoder_->traits.watches_labels && (*this)[id].name_size) {
        Mute mute(*this);
        encoder_->on_label(id);
    }
}

SymbolId AssemblerCore::label_here() {
    SymbolId id = new_symbol();
    label(id);
    return id;
}

Value AssemblerCore::here() {
    return open_section().origin ? wrapping_add(*open_section().origin, offset()) : Value::of(label_here());
}

void AssemblerCore::unwind(const UnwindRule& rule) {
    notify(&Observer::on_unwind, rule);
    Mute mute(*this);
    unwind_->add(rule);
    if (unwind_log)
        unwind_log->push_back(rule);
}

void AssemblerCore::patch(SectionId section, uint64_t offset, std::span<const uint8_t> bytes) {
    ByteBuffer& buffer = first_stream(section).bytes;
    if (offset > buffer.size() || bytes.size() > buffer.size() - offset)
        fail({}, "this is outside the bytes that have been assembled");
    notify(&Observer::on_patch, section, offset, bytes);
    std::copy(bytes.begin(), bytes.end(), buffer.data() + offset);
}

void AssemblerCore::update_fast_paths() {
    plain_data_ = !observed_ && !open_section().mode && has_bytes() && !options.limits.sections_share_size;
    plain_code_ = !line_pending_ && !lines_->describes_source();
}

} // namespace tenon
