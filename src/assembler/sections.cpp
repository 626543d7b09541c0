// Finding and making sections.
#include "assembler/sections.h"

#include <algorithm>

namespace tenon {
namespace {

struct StandardSection {
    std::string_view name;
    SectionKind type;
    uint64_t flags;
    /// Which longer names are like it: none, `name.anything`, or all.
    enum Family : uint8_t { alone, dotted, any } family = dotted;
};

constexpr uint64_t code_flags = SectionFlag::allocated | SectionFlag::code,
                   data_flags = SectionFlag::allocated | SectionFlag::writable;

constexpr StandardSection standard_sections[] = {
    {".text", SectionKind::bytes, code_flags},
    {".data", SectionKind::bytes, data_flags},
    {".rodata", SectionKind::bytes, SectionFlag::allocated},
    {".bss", SectionKind::zeros, data_flags},
    {".tdata", SectionKind::bytes, data_flags | SectionFlag::per_thread},
    {".tbss", SectionKind::zeros, data_flags | SectionFlag::per_thread},
    {".init_array", SectionKind::init_array, data_flags},
    {".fini_array", SectionKind::fini_array, data_flags},
    {".preinit_array", SectionKind::preinit_array, data_flags},
    {".noinit", SectionKind::zeros, data_flags},
    {".persistent.bss", SectionKind::zeros, data_flags, StandardSection::alone},
    {".persistent", SectionKind::bytes, data_flags},
    {".gnu.linkonce.b", SectionKind::zeros, data_flags},
    {".gnu.linkonce.n", SectionKind::zeros, data_flags},
    {".gnu.linkonce.p", SectionKind::bytes, data_flags},
    {".gnu.lto_", SectionKind::bytes, SectionFlag::excluded, StandardSection::any},
    {".init", SectionKind::bytes, code_flags, StandardSection::alone},
    {".fini", SectionKind::bytes, code_flags, StandardSection::alone},
    {".plt", SectionKind::bytes, code_flags, StandardSection::alone},
    {".got", SectionKind::bytes, data_flags, StandardSection::alone},
    {".data1", SectionKind::bytes, data_flags, StandardSection::alone},
    {".rodata1", SectionKind::bytes, SectionFlag::allocated, StandardSection::alone},
    {".note.GNU-stack", SectionKind::bytes, 0, StandardSection::alone},
    {".note", SectionKind::note, 0, StandardSection::any},
};

uint32_t identity_hash(const SectionSpec& spec) {
    return hash_mix(hash_name(spec.name), hash_name(spec.group) + spec.unique + spec.linked_to + spec.info);
}

bool same_identity(const SectionSpec& a, const SectionSpec& b) {
    return a.name == b.name && a.group == b.group && a.unique == b.unique && a.linked_to == b.linked_to &&
           a.info == b.info && !((a.flags ^ b.flags) & SectionFlag::retained);
}

} // namespace

SectionSpec standard_section(std::string_view name, std::span<const SectionSpec> of_target) {
    auto matches = [&](std::string_view stem, StandardSection::Family family) {
        return name.starts_with(stem) && (name.size() == stem.size() || family == StandardSection::any ||
                                          (family == StandardSection::dotted && name[stem.size()] == '.'));
    };
    for (const SectionSpec& standard : of_target)
        if (matches(standard.name, StandardSection::dotted))
            return {name, standard.type, standard.flags};
    for (const StandardSection& standard : standard_sections)
        if (matches(standard.name, standard.family))
            return {name, standard.type, standard.flags};
    constexpr uint64_t stab_size = 12;
    return {name, SectionKind::bytes, 0, name.starts_with(".stab") && !name.ends_with("str") ? stab_size : 0};
}

// Section 0 and stream 0 take whatever comes before the first `switch_to`.
SectionTable::SectionTable() {
    section_ = sections_.emplace_back(std::make_unique<Section>()).get();
    section_->discarded = true;
    stream_ = streams_.emplace_back(std::make_unique<Stream>()).get();
}

SectionId SectionTable::find_section(const SectionSpec& spec) const {
    SectionId id =
        section_index_.find(identity_hash(spec), [&](SectionId at) { return same_identity(*sections_[at], spec); });
    return sections_[id]->stale ? 0 : id;
}

SectionId SectionTable::find_or_add(const SectionSpec& spec) {
    SectionId& id =
        section_index_.claim(identity_hash(spec), [&](SectionId at) { return same_identity(*sections_[at], spec); });
    if (id && !sections_[id]->stale)
        return id;

    Section fresh{spec};
    if (!spec.group.empty())
        fresh.flags |= SectionFlag::grouped;
    if (id) {
        Section& old = *sections_[id];
        fresh.name = old.name;
        fresh.group = old.group;
        fresh.streams = std::move(old.streams);
        fresh.symbol = old.symbol;
        old = std::move(fresh);
        return id;
    }
    id = sections_.size();
    fresh.name = names_.copy(spec.name);
    fresh.group = spec.group.empty() ? spec.group : names_.copy(spec.group);
    fresh.streams = {static_cast<StreamId>(streams_.size())};
    streams_.emplace_back(std::make_unique<Stream>())->section = id;
    sections_.push_back(std::make_unique<Section>(std::move(fresh)));
    return id;
}

void SectionTable::join_group(std::string_view group) {
    section_->group = names_.copy(group);
    section_->flags |= SectionFlag::grouped;
    SectionId& id = section_index_.claim(identity_hash(*section_),
                                         [&](SectionId at) { return same_identity(*sections_[at], *section_); });
    id = id ? id : current_section();
}

void SectionTable::order_subsections() {
    for (const auto& [place, stream] : subsections_)
        sections_[place.first]->streams.clear();
    for (const auto& [place, stream] : subsections_)
        sections_[place.first]->streams.push_back(stream);
}

StreamId SectionTable::stream_for(SectionId id, int32_t subsection) {
    std::vector<StreamId>& streams = sections_[id]->streams;
    StreamId first = streams.front();
    if (laid_out_ || (subsection == streams_[first]->subsection && streams.size() == 1))
        return first;
    subsections_.try_emplace({id, streams_[first]->subsection}, first);
    auto [place, is_new] = subsections_.try_emplace({id, subsection}, streams_.size());
    if (is_new) {
        streams.push_back(place->second);
        Stream& added = *streams_.emplace_back(std::make_unique<Stream>());
        added.section = id;
        added.subsection = subsection;
    }
    // What came last in the section says nothing about what precedes this place.
    sections_[id]->mode = &unknown_mode;
    return place->second;
}

void SectionTable::empty_sections() {
    for (const std::unique_ptr<Section>& section : sections_)
        section->stale = true;
    for (const std::unique_ptr<Stream>& stream : streams_) {
        stream->bytes.truncate(0);
        stream->fixups.clear();
        stream->reserved = 0;
    }
}

std::span<const uint8_t> SectionTable::contents(SectionId section) const { return first_stream(section).bytes.span(); }

std::vector<Fixup>& SectionTable::fixups(SectionId section) { return first_stream(section).fixups; }

void SectionTable::truncate(uint64_t size) {
    stream_->bytes.truncate(std::min<uint64_t>(size, stream_->bytes.size()));
    stream_->reserved = std::min(size, stream_->reserved);
    while (!stream_->fixups.empty() && stream_->fixups.back().offset >= size)
        stream_->fixups.pop_back();
}

bool SectionTable::is_only_padding(Position from, Position to) const {
    if (from.stream != to.stream || from.offset != to.offset)
        return false;
    const Stream& part = stream_at(to.stream);
    const std::vector<Item>& all = first_stream(part.section).items;
    if (part.first_item + to.items > all.size()) // The section is written already.
        return false;
    auto items = all.begin() + part.first_item;
    return std::all_of(items + from.items, items + to.items, [](const Item& item) {
        return item.kind == ItemKind::align || item.kind == ItemKind::align_code;
    });
}

} // namespace tenon
