// The assembler's life, from its first section to the Object.
#include "assembler/assembler.h"

#include "assembler/layout.h"
#include "assembler/line_cache.h"
#include "assembler/line_table.h"
#include "assembler/literal_pools.h"
#include "assembler/object_builder.h"
#include "assembler/shortcut_check.h"
#include "assembler/unwind_table.h"

namespace tenon {

Assembler::Assembler(AssemblerOptions chosen, EncoderFactory factory, Diagnostics& messages)
    : options(std::move(chosen)), diagnostics(messages), symbols_(1), sizes_(1), factory_(factory) {
    // Section 0 and stream 0 take whatever comes before the first `switch_to`.
    section_ = sections_.emplace_back(std::make_unique<Section>()).get();
    section_->discarded = true;
    stream_ = streams_.emplace_back(std::make_unique<Stream>()).get();
    if (options.canonical_order) // They get their numbers now, and stay stale until they are asked for.
        for (std::string_view name : {".text", ".data", ".bss", ".note.GNU-stack"})
            section({name});
    begin_pass();
}

Assembler::~Assembler() = default;

void Assembler::expect_source(size_t size) {
    // Memory that is reserved but never touched costs nothing, while growing copies.
    symbols_.reserve(std::min(size / (size < 4 << 20 ? 96 : 64), most_symbols));
    symbol_index_.expect_source(size);
}

std::array<std::span<const std::byte>, 4> Assembler::spare_room() const {
    return {tenon::spare_room(symbols_), tenon::spare_room(stream_->items), tenon::spare_room(stream_->fixups),
            lines_->spare_room()};
}

void Assembler::add_observer(Observer& observer) {
    observers_.push_back(&observer);
    observed_ = true;
    line_cache_->clear();
    update_fast_paths();
}

void Assembler::notify_statement() { notify(&Observer::on_statement, statement_); }

void Assembler::report(Error error) {
    if (!error.span.begin)
        error.span = statement_;
    diagnostics.error(std::move(error));
}

void Assembler::warn(Span span, std::string message) {
    diagnostics.warning({span.begin ? span : statement_, std::move(message)});
}

void Assembler::begin_pass() {
    for (Symbol& symbol : symbols_) {
        symbol.flags &= ~(Symbol::predicted | Symbol::used | Symbol::always_written);
        if (symbol.kind != SymbolKind::undefined && !(symbol.flags & Symbol::of_section))
            symbol.flags |= Symbol::stale;
        symbol.size = 0;
    }
    for (const std::unique_ptr<Section>& section : sections_)
        section->stale = true;
    for (const std::unique_ptr<Stream>& stream : streams_) {
        stream->bytes.truncate(0);
        stream->fixups.clear();
        stream->reserved = 0;
    }
    sizes_.resize(1);
    versions_.clear();
    file_names_.clear();
    mode_changes_.clear();
    explicit_relocations_.clear();
    nameless_used_ = 0;
    unsettled_.reset();
    line_pending_ = has_instructions_ = false;
    statement_ = nullptr;
    line_cache_ = std::make_unique<LineCache>(*this);
    literals_ = std::make_unique<LiteralPools>();
    unwind_ = std::make_unique<UnwindTable>(*this);
    lines_ = std::make_unique<LineTable>(*this);
    select_stream(0);
    encoder_ = factory_(*this);
}

void Assembler::end_source() {
    notify(&Observer::on_end_of_source);
    Mute mute(*this);
    diagnostics.attempt([&] { edit_encoder().on_end_of_source(); });
    statement_ = nullptr;
    diagnostics.attempt([&] { flush_all_literals(); });
    order_subsections();
    diagnostics.attempt([&] { pad_section_ends(); });
}

void Assembler::mark_stack() {
    if (options.stack == AssemblerOptions::Stack::unmarked)
        return;
    Section& note = section_at(section({".note.GNU-stack", SectionKind::bytes}));
    if (options.stack == AssemblerOptions::Stack::executable)
        note.flags |= SectionFlag::code;
}

Object Assembler::finish() {
    if (check_) [[unlikely]]
        return check_->finish(*this);
    return lay_out_and_build();
}

Object Assembler::lay_out_and_build() {
    if (!pass_number_)
        end_source();
    Mute mute(*this);
    source_ended_ = true;
    statement_ = nullptr;
    settle_symbols();
    bool has_all_bytes = false;
    diagnostics.attempt([&] {
        Layout(*this, *lines_).run();
        has_all_bytes = true;
    });
    if (!has_all_bytes)
        return {};
    settle_symbols();

    diagnostics.attempt([&] { unwind_->write(); });
    diagnostics.attempt([&] { lines_->write(); });
    diagnostics.attempt([&] { edit_encoder().on_layout_done(); });
    mark_stack();
    for (SectionId id = 1; id < sections_.size(); ++id) {
        const Stream& stream = *streams_[sections_[id]->streams.front()];
        sections_[id]->size = stream.bytes.size() + stream.reserved;
    }
    for (SectionId id = 1; id < sections_.size(); ++id)
        resolve_fixups(id);
    place_explicit_relocations();
    return ObjectBuilder(*this).build();
}

void Assembler::unwind(const UnwindRule& rule) {
    notify(&Observer::on_unwind, rule);
    Mute mute(*this);
    unwind_->add(rule);
    if (unwind_log)
        unwind_log->push_back(rule);
}

void Assembler::source_file(const SourceFile& file) {
    notify(&Observer::on_source_file, file);
    lines_->add_file(file);
    update_fast_paths();
}

void Assembler::source_line(const SourceLine& line) {
    notify(&Observer::on_source_line, line);
    line_pending_ = lines_->add_line(line);
    update_fast_paths();
}

void Assembler::file_name(std::string_view name) {
    notify(&Observer::on_file_name, name);
    file_names_.push_back(names_.copy(name));
}

} // namespace tenon
