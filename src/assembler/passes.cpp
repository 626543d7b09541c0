// Assembling in passes. A symbol keeps its last definition, marked stale, as the prediction for uses that come before
// its definition in the next pass. The source has settled when every prediction that was used came true.
#include "assembler/assembler.h"

#include <algorithm>

namespace tenon {

void Assembler::run_passes(const std::function<void()>& pass) {
    Diagnostics::Mark before = diagnostics.mark();
    for (pass_number_ = 1;; ++pass_number_) {
        notify(&Observer::on_pass);
        pass();
        end_source();
        end_pass();
        if (!unsettled_)
            return;
        diagnostics.rewind(before);
        if (pass_number_ >= options.limits.passes) {
            unsettled_->note =
                fmt::format("it was still changing after {} passes; `--limit passes=N` allows more", pass_number_);
            throw FatalError{std::move(*unsettled_)};
        }
        begin_pass();
    }
}

void Assembler::end_pass() {
    for (Symbol& symbol : symbols_) {
        if (!(symbol.flags & Symbol::stale))
            continue;
        if (symbol.flags & Symbol::predicted)
            unsettle(symbol.name(), symbol.name());
        symbol.kind = SymbolKind::undefined;
        symbol.flags &= ~Symbol::stale;
    }
}

void Assembler::unsettle(std::string_view what, Span location) {
    if (!unsettled_)
        unsettled_ =
            Error{location.begin ? location : statement_,
                  what.empty() ? "an address never settles" : fmt::format("the value of `{}` never settles", what)};
}

Value Assembler::use_in_pass(SymbolId id) {
    Symbol& symbol = symbols_[id];
    symbol.flags |= Symbol::used;
    if (symbol.kind == SymbolKind::undefined || (symbol.flags & Symbol::stale))
        symbol.flags |= Symbol::predicted;
    if (symbol.kind == SymbolKind::constant)
        return symbol.value;
    // A variable is assigned in place, so no Value may name it.
    return symbol.kind == SymbolKind::expression ? nodes_[symbol.value].left : Value::of(id);
}

bool Assembler::predict_defined(SymbolId id) {
    use_in_pass(id);
    return symbols_[id].is_defined();
}

void Assembler::set_origin(uint64_t address) {
    if (!*has_origins_)
        has_origins_.edit() = true;
    section_->origin = address - offset();
}

std::span<const uint8_t> Assembler::contents(SectionId section) const {
    return streams_[sections_[section]->streams.front()]->bytes.span();
}

std::vector<Fixup>& Assembler::fixups(SectionId section) {
    return streams_[sections_[section]->streams.front()]->fixups;
}

void Assembler::patch(SectionId section, uint64_t offset, std::span<const uint8_t> bytes) {
    ByteBuffer& buffer = streams_[sections_[section]->streams.front()]->bytes;
    if (offset > buffer.size() || bytes.size() > buffer.size() - offset)
        fail({}, "this is outside the bytes that have been assembled");
    notify(&Observer::on_patch, section, offset, bytes);
    std::copy(bytes.begin(), bytes.end(), buffer.data() + offset);
}

void Assembler::truncate(uint64_t size) {
    stream_->bytes.truncate(std::min<uint64_t>(size, stream_->bytes.size()));
    stream_->reserved = std::min(size, stream_->reserved);
    while (!stream_->fixups.empty() && stream_->fixups.back().offset >= size)
        stream_->fixups.pop_back();
}

// A field whose result is known is filled at once, so that the source can read it back. The rest wait for `finish`.
void Assembler::resolve_in_pass() {
    Fixup fixup = stream_->fixups.back();
    if (!section_->origin || fixup.value.plus || fixup.value.minus || laid_out_)
        return;
    stream_->fixups.pop_back();
    size_t relocations = section_->relocations.size();
    try {
        encoder_->resolve(fixup);
    } catch (Error& error) { // The bytes stay, so that later addresses do not swing with this error.
        report(std::move(error));
    }
    if (section_->relocations.size() != relocations) {
        section_->relocations.resize(relocations);
        stream_->fixups.push_back(fixup);
    }
}

} // namespace tenon
