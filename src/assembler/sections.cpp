// Finding and switching sections.
#include "assembler/assembler.h"

#include "assembler/line_table.h"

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

SectionId Assembler::find_section(const SectionSpec& spec) const {
    SectionId id =
        section_index_.find(identity_hash(spec), [&](SectionId at) { return same_identity(*sections_[at], spec); });
    return sections_[id]->stale ? 0 : id;
}

SectionId Assembler::section(const SectionSpec& spec) {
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
    fresh.symbol = add_symbol(fresh.name, Symbol::temporary | Symbol::of_section);
    Symbol& start = symbols_[fresh.symbol];
    start.kind = SymbolKind::label;
    start.type = SymbolType::section;
    start.position = {fresh.streams.front()};
    streams_.emplace_back(std::make_unique<Stream>())->section = id;
    sections_.push_back(std::make_unique<Section>(std::move(fresh)));
    return id;
}

void Assembler::join_group(std::string_view group) {
    section_->group = names_.copy(group);
    section_->flags |= SectionFlag::grouped;
    SectionId& id = section_index_.claim(identity_hash(*section_),
                                         [&](SectionId at) { return same_identity(*sections_[at], *section_); });
    id = id ? id : current_section();
}

void Assembler::switch_to(SectionId id, int32_t subsection) {
    notify(&Observer::on_section, id, subsection);
    Mute mute(*this);
    if (stream_id_ && !source_ended_) {
        encoder_->on_leave_section();
        encoder_->on_enter_section(id);
    }
    std::vector<StreamId>& streams = sections_[id]->streams;
    if (laid_out_)
        return select_stream(streams.front());
    StreamId stream = streams.front();
    if (subsection != streams_[stream]->subsection || streams.size() > 1) {
        subsections_.try_emplace({id, streams_[stream]->subsection}, stream);
        auto [place, is_new] = subsections_.try_emplace({id, subsection}, streams_.size());
        stream = place->second;
        if (is_new) {
            streams.push_back(stream);
            Stream& added = *streams_.emplace_back(std::make_unique<Stream>());
            added.section = id;
            added.subsection = subsection;
        }
        // What came last in the section says nothing about what precedes this place.
        sections_[id]->mode = &unknown_mode;
    }
    select_stream(stream);
}

void Assembler::order_subsections() {
    for (const auto& [place, stream] : subsections_)
        sections_[place.first]->streams.clear();
    for (const auto& [place, stream] : subsections_)
        sections_[place.first]->streams.push_back(stream);
}

void Assembler::select_stream(StreamId id) {
    stream_id_ = id;
    stream_ = streams_[id].get();
    section_ = sections_[stream_->section].get();
    update_fast_paths();
}

void Assembler::update_fast_paths() {
    plain_data_ = !observed_ && !section_->mode && has_bytes();
    plain_code_ = !line_pending_ && !lines_->describes_source();
}

void Assembler::pad_section_ends() {
    for (SectionId id = 1; id < sections_.size(); ++id) {
        Section& section = *sections_[id];
        uint64_t boundary = 1;
        if (section.flags & SectionFlag::code)
            boundary = std::min<uint64_t>(section.alignment, encoder_->traits.end_padding);
        if ((section.flags & SectionFlag::mergeable) && section.entry_size)
            boundary = std::max(boundary, section.entry_size & -section.entry_size);
        if (boundary > 1 && !section.stale && !section.origin) {
            select_stream(section.streams.back());
            section.end_padding = position();
            lay_padding({boundary}, nullptr);
        }
    }
}

} // namespace tenon
