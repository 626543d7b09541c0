// The sections and their streams, and the current place in them. It knows nothing of symbols but where a label is.
#pragma once

#include "assembler/section.h"
#include "support/name_map.h"

#include <map>
#include <memory>

namespace tenon {

class Layout;

class SectionTable {
public:
    /// 0 if there is none yet.
    SectionId find_section(const SectionSpec& spec) const;
    /// Puts the current section in a group. Its name alone then no longer finds it.
    void join_group(std::string_view group);
    Section& section_at(SectionId id) { return *sections_[id]; }
    const Section& section_at(SectionId id) const { return *sections_[id]; }
    /// One more than the last SectionId.
    SectionId section_count() const { return sections_.size(); }
    /// 0 unless the symbol is a label.
    SectionId section_of(const Symbol& symbol) const {
        return symbol.kind == SymbolKind::label ? streams_[symbol.position.stream]->section : 0;
    }
    /// A section's bytes so far.
    std::span<const uint8_t> contents(SectionId section) const;
    /// Its fields that are still to be filled.
    std::vector<Fixup>& fixups(SectionId section);

    // ---- The current place

    SectionId current_section() const { return stream_->section; }
    int32_t current_subsection() const { return stream_->subsection; }
    Position position() const {
        return {stream_id_, static_cast<uint32_t>(offset()), static_cast<uint32_t>(stream_->items.size())};
    }
    /// The size of the current section so far.
    uint64_t offset() const { return stream_->bytes.size() + stream_->reserved; }
    /// The address of the current section's start, if the source has fixed it.
    const std::optional<uint64_t>& origin() const { return section_->origin; }
    /// The current section's fixed bytes.
    ByteBuffer& code() { return stream_->bytes; }
    std::vector<Fixup>& fixups() { return stream_->fixups; }

    // ---- Layout

    /// Set while layout runs, when it can give distances across items.
    const Layout* layout() const { return layout_; }
    bool is_laid_out() const { return laid_out_; }
    /// A label's offset in its section.
    uint64_t offset_of(const Symbol& label) const { return offset_of(label.position) + label.value; }
    uint64_t offset_of(Position position) const {
        const Stream& stream = *streams_[position.stream];
        return stream.growth[position.items] + stream.first_offset + position.offset;
    }
    /// During layout: whether nothing but alignment lies between two places in one section.
    bool is_only_padding(Position from, Position to) const;

protected:
    SectionTable();

    /// A section that is new has no `symbol` yet.
    SectionId find_or_add(const SectionSpec& spec);
    /// Makes the subsection if need be.
    StreamId stream_for(SectionId section, int32_t subsection);
    Stream& stream_at(StreamId id) const { return *streams_[id]; }
    Stream& first_stream(SectionId section) const { return stream_at(sections_[section]->streams.front()); }

    void move_to(StreamId id) {
        stream_id_ = id;
        stream_ = streams_[id].get();
        section_ = sections_[stream_->section].get();
    }
    StreamId stream_id() const { return stream_id_; }
    Stream& stream() const { return *stream_; }
    Section& open_section() const { return *section_; }
    bool has_bytes() const { return section_->type != SectionKind::zeros; }
    /// Drops the current section's bytes from `size` on.
    void truncate(uint64_t size);

    /// For the next pass, which finds each section empty and under its old number.
    void empty_sections();
    void order_subsections();
    void set_layout(const Layout* layout) { layout_ = layout; }
    void finish_layout() { layout_ = nullptr, laid_out_ = true; }

private:
    Stream* stream_ = nullptr;
    Section* section_ = nullptr;
    StreamId stream_id_ = 0;
    bool laid_out_ = false;
    const Layout* layout_ = nullptr;
    std::vector<std::unique_ptr<Section>> sections_;
    std::vector<std::unique_ptr<Stream>> streams_;
    HashIndex section_index_;
    /// The streams of the sections that have several.
    std::map<std::pair<SectionId, int32_t>, StreamId> subsections_;
    Arena names_;
};

} // namespace tenon
