// The tables of relocations that the loader applies.
#include "link/messages.h"
#include "link/passes.h"
#include "link/site.h"

#include <algorithm>

namespace tenon::linker {
namespace {

using Base = DynamicRelocation::Base;

void fill_relocation_table(Link& link, InputSection& table, const std::vector<DynamicRelocation>& relocations) {
    table.header->entry_size = link.records().relocation_size();
    Link::fill(table, relocations.size() * link.records().relocation_size(), [&link, &relocations](uint8_t* out) {
        constexpr size_t lead = 12;
        for (const DynamicRelocation& relocation : relocations) {
            if (size_t(&relocations.back() - &relocation) > 2 * lead) {
                __builtin_prefetch((&relocation)[2 * lead].symbol);
                if (const Symbol* next = (&relocation)[lead].symbol; next && next->section)
                    __builtin_prefetch(&next->section->contents);
            }
            uint32_t symbol = relocation.base == Base::by_name ? link.slots(*relocation.symbol).dynamic_symbol : 0;
            bool is_in_place = relocation.base == Base::address && link.traits().relative_adds_in_place;
            out = link.records().store(
                out, Object::Relocation{relocation.section->address_at(relocation.offset), relocation.type, symbol,
                                        is_in_place ? 0 : int64_t(addend_for_loader(link, relocation))});
        }
    });
}

bool is_relative(const Link& link, const DynamicRelocation& relocation) {
    return relocation.type == link.traits().dynamic.relative && relocation.base != Base::by_name;
}

bool is_packed(const Link& link, const DynamicRelocation& relocation) {
    const InputSection& section = *relocation.section;
    return link.options.pack_relative_relocations && is_relative(link, relocation) &&
           section.role == InputSection::Role::plain && !section.is_code() &&
           (section.header->alignment | relocation.offset) % link.word_size == 0;
}

// An address, and then bitmaps of which of the next words need the same.
std::vector<uint64_t> packed_relocations(const Link& link) {
    std::vector<uint64_t> places, words;
    for (const DynamicRelocation& relocation : link.tables.packed)
        places.push_back(relocation.section->address_at(relocation.offset));
    std::sort(places.begin(), places.end());
    places.erase(std::unique(places.begin(), places.end()), places.end());
    uint64_t span = (8 * link.word_size - 1) * link.word_size;
    for (size_t i = 0; i < places.size();) {
        words.push_back(places[i]);
        for (uint64_t start = places[i++] + link.word_size; i < places.size() && places[i] - start < span;
             start += span) {
            uint64_t& bitmap = words.emplace_back(1);
            for (; i < places.size() && places[i] - start < span; ++i)
                bitmap |= uint64_t{2} << (places[i] - start) / link.word_size;
        }
    }
    return words;
}

} // namespace

uint64_t addend_for_loader(const Link& link, const DynamicRelocation& relocation) {
    switch (relocation.base) {
    case Base::address: return relocation.symbol->address(relocation.addend);
    case Base::tls_offset:
        return relocation.symbol->section ? relocation.symbol->address(relocation.addend) - link.tls_start : 0;
    case Base::tls_ie_entry: return link.got_entry({relocation.symbol, Referent::tls_ie_entry, relocation.addend});
    case Base::resolver: {
        const Slots& slots = link.slots(*relocation.symbol);
        return slots.resolver_section->address_at(slots.resolver_offset);
    }
    default:
        if (relocation.section == link.tables.got_plt && link.has_marked_plt())
            return link.call_address(*relocation.symbol, *link.traits().marked_plt_jump);
        return relocation.addend;
    }
}

void fill_relocation_tables(Link& link) {
    // The loader has a quick loop for relative relocations that come first. Those of ifuncs stay last.
    Tables& tables = link.tables;
    std::vector<DynamicRelocation> relative, others;
    size_t count = tables.at_load.size();
    for (const ObjectFile* file : link.objects)
        count += file->dynamic_relocations.size();
    relative.reserve(count);
    auto sort_out = [&](const std::vector<DynamicRelocation>& relocations) {
        for (const DynamicRelocation& relocation : relocations) {
            // A program's pointer to a weak name stays zero unless something else has the name looked up.
            if (relocation.base == Base::by_name && !(relocation.symbol->needs & Symbol::dynamic_symbol))
                continue;
            (is_packed(link, relocation)     ? tables.packed
             : is_relative(link, relocation) ? relative
                                             : others)
                .push_back(relocation);
        }
    };
    for (const ObjectFile* file : link.objects)
        sort_out(file->dynamic_relocations);
    sort_out(tables.at_load);
    tables.relative_count = relative.size();
    tables.at_load = std::move(relative);
    tables.at_load.insert(tables.at_load.end(), others.begin(), others.end());

    tables.parts_set_apart = set_relocations_apart(link);
    for (const RelocationPart& part : tables.parts_set_apart) {
        fill_relocation_table(link, *part.table, part.relocations);
        tables.relative_count = 0;
    }
    fill_relocation_table(link, *tables.dynamic_relocations, tables.at_load);
    fill_relocation_table(link, *tables.plt_relocations, tables.for_plt);
    fill_relocation_table(link, *tables.ifunc_relocations, tables.for_ifuncs);
    Link::fill(*tables.packed_relocations, tables.packed.empty() ? 0 : link.word_size, [&link](uint8_t* out) {
        std::vector<uint64_t> words = packed_relocations(link);
        words.resize(link.tables.packed_relocations->size / link.word_size, 1); // An empty bitmap does nothing.
        for (size_t i = 0; i < words.size(); ++i)
            store_sized(out + i * link.word_size, words[i], link.word_size);
    });
}

void clear_loaded_words(const Link& link, const InputSection& section, uint8_t* out) {
    if (!link.explicit_addends || link.traits().relative_adds_in_place || section.relocations().empty())
        return;
    const std::vector<DynamicRelocation>& all = section.file->dynamic_relocations;
    auto next = std::partition_point(all.begin(), all.end(),
                                     [&](const DynamicRelocation& earlier) { return earlier.section < &section; });
    for (; next != all.end() && next->section == &section; ++next)
        if (is_relative(link, *next) && !is_packed(link, *next))
            store_sized(out + (section.address_at(next->offset) - section.address), 0, link.word_size);
}

void report_relative_relocations(Link& link) {
    const Tables& tables = link.tables;
    for (const auto* list : {&tables.packed, &tables.at_load, &tables.for_plt, &tables.for_ifuncs})
        for (const DynamicRelocation& relocation : *list)
            if (is_relative(link, relocation) || relocation.base == Base::resolver)
                append(
                    link.result.report, "{}: {} (offset: {:#x}, addend: {:#x}) against '{}' for section '{}' in {}\n",
                    link.options.output, link.kind(relocation.type).name,
                    relocation.section->address_at(relocation.offset), addend_for_loader(link, relocation),
                    display_name(link, *relocation.symbol), relocation.section->name(), relocation.section->file->name);
}

bool pack_relative_relocations(Link& link) {
    uint64_t &size = link.tables.packed_relocations->size, needed = packed_relocations(link).size() * link.word_size;
    return std::exchange(size, std::max(size, needed)) < needed;
}

} // namespace tenon::linker
